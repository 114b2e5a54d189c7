"""The summary of an audit that fits one screen."""

from pathlib import Path

from labelsift.api import Audit
from labelsift.cli.console import aligned, paragraph, printable, quoted, screen_width
from labelsift.data.writing import default_output
from labelsift.review.queue import worst_rows

_WORST_ROWS = 5
_MOST_NOTES = 3
_MOST_SPLITS = 6


def audit_screen(result: Audit, data: Path, folder: Path) -> str:
    width = screen_width()
    prose = [*_answer(result), *result.assessment.notes[:_MOST_NOTES]]
    if result.ignored_columns:
        prose.append(printable(f"Left out: {', '.join(result.ignored_columns)}", width))
    paragraphs = [
        list(map(paragraph, prose)),
        aligned(_splits(result), width),
        aligned(_worst_rows(result), width),
        _next_steps(result, data, folder),
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def over_the_limit(result: Audit, limit: float) -> str:
    if result.signal == "none":
        return (
            "Too noisy: the inputs say nothing about the labels, so the noise rate cannot be shown "
            f"to be within {limit:.2%}. Check that the labels belong to these rows."
        )
    if result.assessment.has_many_unread:
        return (
            "Too noisy: many rows are empty or cannot be read, so the noise rate cannot be shown "
            f"to be within {limit:.2%}."
        )
    if result.noise_rate <= limit:
        return (
            f"Too noisy: the signal is weak, and the noise rate may be as high as "
            f"{result.noise_rate_interval[1]:.0%}; the limit is {limit:.2%}. A review would tell."
        )
    return f"Too noisy: the noise rate is about {result.noise_rate:.2%}; the limit is {limit:.2%}."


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


def _splits(result: Audit) -> list[list[str]]:
    table = [["split", "rows", "wrong", "check", "noise rate"]]
    for name, noise in list(result.splits.items())[:_MOST_SPLITS]:
        counts = (noise.rows, noise.counts["wrong"], noise.counts["check"])
        table.append([printable(name, 20), *(f"{n:,}" for n in counts), noise.in_words])
    if (unlisted := len(result.splits) - _MOST_SPLITS) > 0:
        table.append(["...", "", "", "", f"{unlisted:,} more are in summary.json"])
    return table


def _worst_rows(result: Audit) -> list[list[str]]:
    found, classes = result.assessment, result.assessment.labels.classes
    flagged = result.wrong | result.check
    flagged[list(result.decisions)] = False
    table = [["row", "label", "suggested", "p_wrong", "reason"]]
    for row in worst_rows(found.p_wrong, found.doubt, flagged, _WORST_ROWS):
        names = [classes[found.labels.codes[row]], classes[found.suggested[row]]]
        chance = f"{min(found.p_wrong[row], 0.999):.3f}"
        table.append(
            [str(row), *(printable(name, 20) for name in names), chance, found.reason[row]]
        )
    return table


def _next_steps(result: Audit, data: Path, folder: Path) -> list[str]:
    audit = quoted(folder)
    fixed = quoted(default_output(data.resolve()))
    steps = [f"Wrote findings.csv, summary.json and report.html to {folder}"]
    if (result.wrong | result.check).any():
        steps.append(f"  Review the finds:  labelsift review {audit}")
    elif result.summary["counts"]["unlabelled"] and result.signal != "none":
        steps.append(f"  Label the rest:    labelsift review {audit}")
    if result.wrong.any():
        steps.append(f"  Fix the sure ones: labelsift fix {audit} --auto relabel --out {fixed}")
    return steps
