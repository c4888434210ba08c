"""Messages whose remedy is spelled one way in Python and another in a command."""


class Advice(str):
    """A message for a Python caller, which carries its wording for a command too."""

    for_command: str


def advice(cause: str, *, python: str, command: str) -> Advice:
    message = Advice(f"{cause} {python}".strip())
    message.for_command = f"{cause} {command}".strip()
    return message


def for_command(problem: Exception) -> str:
    """Return the text of an error or a warning, with no Python argument in it."""
    if isinstance(problem, OSError) and problem.filename:
        return f"{problem.strerror}: {problem.filename}"
    message = problem.args[0] if problem.args else None
    return message.for_command if isinstance(message, Advice) else str(problem)


def prefixed(prefix: str, problem: Exception) -> Advice:
    """Return a problem's message, with both of its wordings, after ``prefix``."""
    return advice(prefix, python=str(problem), command=for_command(problem))
