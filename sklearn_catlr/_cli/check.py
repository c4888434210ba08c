"""``catlr check``."""

from collections import Counter
from pathlib import Path

from ..photos.checking import Finding, check
from ..photos.preparing import Reading
from ..photos.report import check_report, draw_findings
from ..photos.sources import Source
from .records import write_records
from .terminal import padded, printable, say, width_of

FIELDS = ("problem", "path", "label", "detail", "other_path")


def _write_table(findings: list[Finding]) -> None:
    if not findings:
        return
    problems = width_of("Problem", *(finding.problem for finding in findings))
    paths = width_of("Path", *(finding.path for finding in findings))
    say(f"{'Problem':{problems}}  {'Path':{paths}}  Detail", "bold")
    for finding in findings:
        detail = ": ".join(filter(None, (finding.detail, finding.other_path)))
        start = f"{finding.problem:{problems}}  {padded(finding.path, paths)}"
        print(f"{start}  {printable(detail)}")


def run(
    source: Source, reading: Reading, format: str, report: Path | None, overwrite: bool
) -> None:
    if report:
        check_report(report, overwrite)
    if not reading.embeds(source.is_photos):
        say(
            "Pixels are a poor guide to wrong labels. Try --features embedding.",
            stderr=True,
        )
    checked = check(source, reading)
    if format == "table":
        _write_table(checked.findings)
    else:
        write_records(
            format, FIELDS, (each[: len(FIELDS)] for each in checked.findings)
        )
    counts = Counter(finding.problem for finding in checked.findings)
    found = ", ".join(f"{problem}: {count:,}" for problem, count in counts.items())
    found = found.capitalize() or "Nothing is amiss"
    say(f"Checked {checked.n_images:,} images. {found}.", stderr=True)
    if report:
        draw_findings(report, overwrite, checked)
        say(f"Drew the report in {report}", stderr=True)
