"""Guards that every estimator puts around its parameters and its fit."""

from collections.abc import Callable
from functools import wraps
from numbers import Integral, Real
from typing import Concatenate, cast

import numpy as np


def all_or_nothing[Estimator, **Arguments](
    fit: Callable[Concatenate[Estimator, Arguments], Estimator],
) -> Callable[Concatenate[Estimator, Arguments], Estimator]:
    """Make a fit that fails leave its estimator as it was."""

    @wraps(fit)
    def guarded(
        self: Estimator, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Estimator:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return guarded


def check_number(
    name: str,
    value: object,
    *,
    whole: bool = False,
    zero: bool = False,
    auto: bool = False,
) -> None:
    """Require a positive, finite number, or 0 or "auto" where those are allowed."""
    if auto and isinstance(value, str) and value == "auto":
        return
    is_number = (
        isinstance(value, Integral if whole else Real) and type(value) is not bool
    )
    number = cast(float, value)
    if is_number and (0 < number < np.inf or (zero and number == 0)):
        return
    wanted = f"a {'non-negative' if zero else 'positive'} "
    wanted += ("integer" if whole else "number") + (' or "auto"' if auto else "")
    error = ValueError if is_number or isinstance(value, str) else TypeError
    raise error(f"{name} must be {wanted}, got {value!r}.")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
