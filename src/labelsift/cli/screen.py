"""The summary of an audit that fits one screen."""

import shlex
import shutil
import textwrap
from pathlib import Path

import numpy as np

from labelsift.api import Audit
from labelsift.cli.console import printable

_WORST_ROWS = 5
_MOST_NOTES = 3


def audit_screen(result: Audit, data: Path, folder: Path) -> str:
    width = max(shutil.get_terminal_size((100, 24)).columns, 60)
    prose = [*_answer(result), *result.assessment.notes[:_MOST_NOTES]]
    if result.ignored_columns:
        prose.append(printable(f"Left out: {', '.join(result.ignored_columns)}", width))
    paragraphs = [
        [textwrap.fill(printable(line, 3 * width), width) for line in prose],
        [printable(f".{line}", width + 1)[1:] for line in _worst_rows(result)],
        _next_steps(result, data, folder),
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _answer(result: Audit) -> list[str]:
    counts, (low, high) = result.summary["counts"], result.noise_rate_interval
    labelled = result.summary["rows"] - counts["unlabelled"]
    tally = f"{counts['wrong']:,} wrong, {counts['check']:,} to check, {counts['ok']:,} ok"
    tally += f", {counts['unlabelled']:,} unlabelled" * (counts["unlabelled"] > 0)
    headline = (
        f"About {result.noise_rate * labelled:,.0f} of {labelled:,} labels are wrong: "
        f"{result.noise_rate:.1%} (90% interval {low:.1%} to {high:.1%})."
    )
    if result.signal == "none":
        headline = f"None of the {labelled:,} labels can be judged."
    return [headline, f"Verdicts: {tally}. Signal: {result.signal}."]


def _worst_rows(result: Audit) -> list[str]:
    found, classes = result.assessment, result.assessment.labels.classes
    flagged = np.flatnonzero(result.wrong | result.check)
    table = [["row", "label", "suggested", "p_wrong", "reason"]]
    for row in flagged[np.argsort(-found.p_wrong[flagged], kind="stable")[:_WORST_ROWS]]:
        names = [classes[found.labels.codes[row]], classes[found.suggested[row]]]
        chance = f"{min(found.p_wrong[row], 0.999):.3f}"
        table.append(
            [str(row), *(printable(name, 20) for name in names), chance, found.reason[row]]
        )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, cells, widths)) for cells in table]
    return lines if len(flagged) else []


def _next_steps(result: Audit, data: Path, folder: Path) -> list[str]:
    quoted = shlex.quote(str(folder))
    fixed = shlex.quote(f"{data.resolve().stem}.fixed{data.suffix}")
    steps = [f"Wrote findings.csv, summary.json and report.html to {folder}"]
    if (result.wrong | result.check).any():
        steps.append(f"  Review the finds:  labelsift review {quoted}")
    if result.wrong.any():
        steps.append(f"  Fix the sure ones: labelsift fix {quoted} --auto relabel --out {fixed}")
    return steps
