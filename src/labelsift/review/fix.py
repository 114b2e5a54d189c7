"""Apply a review's decisions, and optionally the audit's own verdicts, to a copy of the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from labelsift.auditing import Assessment, load_assessment
from labelsift.auditing.folder import FILES
from labelsift.common.destination import refuse_overlap
from labelsift.common.errors import InputError
from labelsift.data import Dataset, Labels, reread, write_csv
from labelsift.data.edits import Edits, make_edits
from labelsift.data.names import listing
from labelsift.data.reading import read_labels
from labelsift.data.writing import check_output, fixed_frame, write_fixed
from labelsift.review.decisions import Decision, read_decisions
from labelsift.review.learning import updated

Auto = Literal["relabel", "drop"]


@dataclass(frozen=True)
class Change:
    row: int
    """Its position in the input, from 0."""
    old: str | None
    new: str | None
    """None if the row was dropped."""
    by: Literal["review", "auto"]


@dataclass(frozen=True)
class Fix:
    changes: Sequence[Change]
    notes: Sequence[str]
    """Sentences that the user should see, such as a class that no row has any more."""
    data: Any
    """The path of the fixed copy, or the fixed table."""
    changes_file: Path | None = None

    @property
    def dropped(self) -> int:
        return sum(change.new is None for change in self.changes)

    @property
    def relabelled(self) -> int:
        return len(self.changes) - self.dropped


def fix(folder: str | Path, out: str | Path, *, auto: Auto | None = None) -> Fix:
    """Write the audited input to `out` with the review's decisions, and list the changes beside it.

    `auto` also relabels or drops the `wrong` rows that nobody reviewed.
    """
    assessment = load_assessment(folder := Path(folder).expanduser())
    if (source := assessment.source) is None:
        raise InputError(
            f"{folder} is an audit of data in memory, so there is no file to fix. "
            "In Python, give the table to labelsift.fix_table."
        )
    out = Path(out).expanduser()
    check_output(source, out)
    changes_file = out.resolve().with_name(f"{out.resolve().name}.changes.csv")
    refuse_overlap(Path(source.path), changes_file)
    if out.resolve() in [(folder / name).resolve() for name in FILES]:
        raise InputError(f"{out} is part of the audit. Choose another --out.")

    dataset = reread(source)
    labels, files, has_paths = dataset.labels, dataset.files, _has_image_paths(dataset)
    del dataset  # the writer reads the input again
    _check_same_labels(labels, assessment)
    changes, notes = plan_changes(assessment, read_decisions(folder, assessment), auto)
    written = write_fixed(source, _edits(source.label or "", labels, assessment, changes), out)
    _list_changes(changes_file, changes, assessment, files, written.moved)
    if out.resolve().parent != Path(source.path).parent and has_paths:
        notes.append(
            f"Relative image paths in {out.name} still start at {Path(source.path).parent}."
        )
    return Fix(changes, [*notes, *written.notes], out, changes_file)


def fix_table(audit: Any, table: Any, *, label: str | None = None, auto: Auto | None = None) -> Fix:
    """The same for a data frame or a Hugging Face data set; the result's `data` is a fixed copy.

    `audit` is the table's `Audit`, or the folder that it was saved and reviewed in.
    """
    if isinstance(audit, str | Path):
        assessment = load_assessment(audit := Path(audit).expanduser())
        decisions = read_decisions(audit, assessment)
    else:
        assessment, decisions = audit.audited, audit.decisions
    labels, label = read_labels(table, label)
    _check_same_labels(labels, assessment)
    changes, notes = plan_changes(assessment, decisions, auto)
    return Fix(changes, notes, fixed_frame(table, _edits(label, labels, assessment, changes)))


def plan_changes(
    assessment: Assessment, decisions: Mapping[int, Decision], auto: Auto | None
) -> tuple[list[Change], list[str]]:
    """The changes in row order, and what the user should know about them."""
    if auto not in (None, "relabel", "drop"):
        raise InputError(f"--auto is 'relabel' or 'drop', not {auto!r}.")
    if not decisions and auto is None:
        raise InputError(
            "No row has been reviewed, so there is nothing to apply. Review some first, "
            "or add --auto relabel or --auto drop."
        )
    labels, current = assessment.labels, updated(assessment, decisions)
    changes = [
        Change(row, _class_of(labels, row), decision.label, "review")
        for row, decision in decisions.items()
        if decision.action != "keep"
    ]
    wrong = [
        row for row in np.flatnonzero(current.verdict == "wrong").tolist() if row not in decisions
    ]
    notes = []
    if auto is not None:
        for row in wrong:
            new = labels.classes[current.suggested[row]] if auto == "relabel" else None
            changes.append(Change(row, _class_of(labels, row), new, "auto"))
    elif wrong:
        notes.append(f"Unreviewed wrong rows left as they are: {len(wrong):,}. See --auto.")

    spared: set[str] = set()
    while at_risk := _emptied(labels, changes) & {c.old or "" for c in changes if c.by == "auto"}:
        spared |= at_risk
        changes = [c for c in changes if c.by == "review" or c.old not in at_risk]
    if spared:
        notes.append(
            f"--auto left the rows of {listing(sorted(spared))} as they are, since no row of the "
            "class would remain. Review them to change them."
        )
    if removed := _emptied(labels, changes):
        notes.append(
            f"After the review's decisions no row has the class {listing(sorted(removed))}."
        )
    if sum(change.new is None for change in changes) == len(labels.codes):
        raise InputError("Every row would be dropped. Undo some decisions in the review.")
    return sorted(changes, key=lambda change: change.row), notes


def _class_of(labels: Labels, row: int) -> str | None:
    return labels.classes[labels.codes[row]] if labels.codes[row] >= 0 else None


def _emptied(labels: Labels, changes: Sequence[Change]) -> set[str]:
    unchanged = np.delete(labels.codes, [change.row for change in changes])
    left = {labels.classes[code] for code in set(unchanged.tolist()) if code >= 0}
    return {c.old for c in changes if c.old is not None} - left - {c.new for c in changes if c.new}


def _check_same_labels(found: Labels, assessment: Assessment) -> None:
    audited = assessment.labels
    same_classes = list(found.classes) == list(audited.classes[: len(found.classes)])
    if not same_classes or not np.array_equal(found.codes, audited.codes):
        raise InputError("The rows or labels have changed since the audit. Audit the data again.")


def _edits(column: str, found: Labels, assessment: Assessment, changes: Sequence[Change]) -> Edits:
    labels = replace(assessment.labels, given=found.given)
    code_of = {name: code for code, name in enumerate(labels.classes)}
    codes = {change.row: code_of[change.new] for change in changes if change.new is not None}
    return make_edits(column, labels, codes, [c.row for c in changes if c.new is None])


def _has_image_paths(dataset: Dataset) -> bool:
    images = [column for column in dataset.columns if column.kind == "image"]
    return dataset.files is None and any(isinstance(c, Path) for i in images for c in i.values[:20])


def _list_changes(
    path: Path,
    changes: Sequence[Change],
    assessment: Assessment,
    files: Sequence[str] | None,
    moved: Mapping[int, str],
) -> None:
    rows = [change.row for change in changes]
    columns: dict[str, Any] = {
        "row": rows,
        "action": ["drop" if change.new is None else "relabel" for change in changes],
        "old_label": assessment.labels.given[rows],
        "new_label": [change.new for change in changes],
        "by": [change.by for change in changes],
        "p_wrong": assessment.p_wrong[rows].round(4),
    }
    if files is not None:
        columns |= {"file": [files[row] for row in rows], "new_file": [moved.get(r) for r in rows]}
    write_csv(path, list(columns), list(columns.values()))
