"""Which rows a fix changes: those of the review, and with `auto` those that the audit proves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from labelsift.auditing import Assessment
from labelsift.common.errors import InputError
from labelsift.data import Labels
from labelsift.data.names import listing
from labelsift.data.screening import COPY
from labelsift.review.decisions import Decision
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
    copies = [name for name, why in assessment.ignored_columns.items() if why == COPY]
    if copies and any(change.new is not None for change in changes):
        notes.append(
            f"The old labels are still in {listing(copies)}, and would now pass for an input. "
            "Update or remove that copy, or give it to --ignore from now on."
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
