"""Apply a review's decisions, and optionally the audit's own verdicts, to a copy of the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.auditing import Assessment, load_assessment
from labelsift.auditing.assess import take_rows
from labelsift.auditing.folder import EVIDENCE, FILES
from labelsift.common.destination import real_place, refuse_overlap
from labelsift.common.errors import InputError
from labelsift.data import Dataset, Labels, read_dataset, reread, row_keys, write_csv
from labelsift.data.edits import Edits, make_edits
from labelsift.data.frames import is_path
from labelsift.data.label_copies import factorize, is_label_copy
from labelsift.data.nested import unnest
from labelsift.data.pictures import picture_bytes
from labelsift.data.reading import read_labels
from labelsift.data.writing import check_output, fixed_frame, write_fixed
from labelsift.review.changes import Auto, Change, plan_changes
from labelsift.review.decisions import Decision, read_decisions, set_aside_notes
from labelsift.review.matching import as_audited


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


def fix(folder: Any, out: str | Path, *, auto: Auto | None = None) -> Fix:
    """Write the audited input to `out` with the review's decisions, and list the changes beside it.

    `auto` also relabels or drops the `wrong` rows that nobody reviewed.
    In place of the audit's folder, its `Audit` will do.
    """
    assessment, decisions, aside = _opened(folder, auto)
    if (source := assessment.source) is None:
        raise InputError(
            "That is an audit of data in memory, so there is no file to fix. "
            "In Python, give the table to labelsift.fix_table."
        )
    out = Path(out).expanduser()
    check_output(source, out)
    changes_file = Path(f"{real_place(out)}.changes.csv")
    refuse_overlap(Path(source.path), changes_file)
    if out.name in FILES and out.with_name(EVIDENCE).exists():
        raise InputError(f"{out} is part of the audit. Choose another --out.")

    dataset = reread(source)
    files, has_paths = dataset.files, _has_image_paths(dataset)
    labels = _same_labels(dataset.labels, assessment)
    changes, notes = plan_changes(assessment, decisions, auto)
    if has_paths:
        _check_same_images(dataset, assessment, [change.row for change in changes])
    edits = _edits(source.label or "", labels, changes)
    notes += _new_copies(dataset, replace(labels, codes=edits.applied_to(labels.codes)))
    del dataset  # the writer reads the input again
    written = write_fixed(source, edits, out)
    _list_changes(changes_file, changes, assessment, files, written.moved)
    if out.resolve().parent != Path(source.path).parent and has_paths:
        notes.append(
            f"Relative image paths in {out.name} still start at {Path(source.path).parent}."
        )
    return Fix(changes, [*aside, *notes, *written.notes], out, changes_file)


def fix_table(audit: Any, table: Any, *, label: str | None = None, auto: Auto | None = None) -> Fix:
    """The same for a data frame or a Hugging Face data set; the result's `data` is a fixed copy.

    `audit` is the table's `Audit`, or the folder that it was saved and reviewed in.
    """
    assessment, decisions, aside = _opened(audit, auto)
    labels, label, read = read_labels(table, label)
    labels = _same_labels(labels, assessment)
    # An audit that does not say which columns it read may have left objects whole.
    readings = [] if assessment.columns else [tuple(read.cells)]
    unnest(read, [label, *assessment.ignored_columns, *(assessment.columns or ())])
    for columns in {*readings, tuple(read.cells)}:
        _check_same_order(table, columns, label, assessment)
    changes, notes = plan_changes(assessment, decisions, auto)
    fixed = fixed_frame(table, _edits(label, labels, changes))
    return Fix(changes, [*aside, *notes], fixed)


def _opened(audit: Any, auto: Auto | None) -> tuple[Assessment, Mapping[int, Decision], list[str]]:
    if not is_path(audit):
        return audit.audited, audit.latest_decisions(), []
    assessment = load_assessment(folder := Path(audit).expanduser())
    decisions, notes = read_decisions(folder, assessment), set_aside_notes(folder, assessment)
    if notes and not decisions and auto is None:
        raise InputError(f"{notes[0]} Audit the input as it was reviewed, and they apply again.")
    return assessment, decisions, notes


def _check_same_order(
    table: Any, columns: Sequence[str], label: str, assessment: Assessment
) -> None:
    """Rows of one class can change places while the labels stay."""
    options = assessment.column_options(name for name in columns if name != label)
    dataset = read_dataset(table, label=label, as_classes=True, **options)
    # An audit of other inputs, such as embeddings, shares no key with the table.
    keys = row_keys(dataset.columns, len(dataset))
    if np.isin(keys[keys != assessment.keys], assessment.keys).any():
        raise InputError("The rows are in another order than in the audit. Restore that order.")


def _same_labels(found: Labels, assessment: Assessment) -> Labels:
    if (labels := as_audited(found, assessment)) is None:
        raise InputError("The rows or labels have changed since the audit. Audit the data again.")
    return labels


def _check_same_images(dataset: Dataset, assessment: Assessment, rows: list[int]) -> None:
    """A table's fingerprint does not cover them. Images that are gone need not stop its fix."""
    images = [column.values for column in dataset.columns if column.kind == "image"]
    present = np.array([r for r in rows if all(picture_bytes(i[r]) for i in images)], np.intp)
    keys = row_keys(take_rows(dataset.columns, present), len(present))
    if len(changed := present[keys != assessment.keys[present]]):
        raise InputError(
            f"The image of row {changed[0]} has changed since the audit. Audit again into the same "
            "folder; your decisions on the other rows are kept."
        )


def _edits(column: str, labels: Labels, changes: Sequence[Change]) -> Edits:
    code_of = {name: code for code, name in enumerate(labels.classes)}
    codes = {change.row: code_of[change.new] for change in changes if change.new is not None}
    return make_edits(column, labels, codes, [c.row for c in changes if c.new is None])


def _new_copies(dataset: Dataset, fixed: Labels) -> list[str]:
    """A very good column may agree so well with the fixed labels that it passes for their copy."""
    return [
        f"{column.name!r} now agrees with the labels so well that it passes for their copy. "
        "Give it to --keep when you audit or train on the fixed file."
        for column in dataset.columns
        if column.kind in ("number", "category")
        and is_label_copy(column, factorize(column)[0], fixed, fixed.column or "")
    ]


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
