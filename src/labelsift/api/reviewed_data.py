"""Read data as an audit of them did, with the labels that its review settled."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.auditing import Assessment, load_assessment
from labelsift.common.errors import InputError
from labelsift.data import UNLABELLED, Dataset, Labels, read_dataset, row_keys
from labelsift.data.choosing import PARTITIONS, as_list, asked_out, is_kept
from labelsift.review.decisions import Decision, read_decisions, set_aside_notes
from labelsift.review.matching import as_audited


def read_reviewed(
    data: Any, y: Any, folder: Path, given: dict[str, Any]
) -> tuple[Dataset, np.ndarray]:
    """With a mask of the reviewed rows. Options that are not `given` are the audit's."""
    assessment = load_assessment(folder)
    source, audited = assessment.source, {}
    if y is None:
        audited = {"label": assessment.labels.column}
        audited |= source.options | {"label": source.label, "sheet": source.sheet} if source else {}
    options = _merged(given, audited)
    dataset = read_dataset(data, y, **options)
    names = assessment.as_named([*dataset.ignored, *(column.name for column in dataset.columns)])
    # Of data in memory no options are stored, but the reasons tell them.
    left_out = {name: why for name, why in assessment.ignored_columns.items() if name in names}
    if not (source and y is None) and (asked := asked_out(left_out)):
        options = _merged(given, audited | asked)
        dataset = read_dataset(data, y, **options)

    labels = as_audited(dataset.labels, assessment)
    if labels is None or not (
        _same_inputs(dataset, assessment)
        or _same_inputs(
            read_dataset(data, y, **options | assessment.column_options(names)), assessment
        )
    ):
        raise InputError(
            f"The audit in {folder} is of other rows or labels. Audit these data into that "
            "folder again; its review decisions are kept."
        )
    decisions = read_decisions(folder, assessment)
    counts = Counter(decision.action for decision in decisions.values())
    used = (
        f"Review decisions used: {counts['keep']:,} kept, {counts['relabel']:,} relabelled, "
        f"{counts['drop']:,} dropped."
    )
    decided = replace(
        dataset,
        labels=_decided(labels, decisions, len(dataset.labels.classes)),
        notes=[*dataset.notes, used, *set_aside_notes(folder, assessment)],
        splits=assessment.splits if dataset.splits is None else dataset.splits,
    )
    return decided, np.isin(np.arange(len(dataset)), list(decisions))


def _merged(given: dict[str, Any], audited: dict[str, Any]) -> dict[str, Any]:
    """`ignore` adds to the audit's: a column that it left out may well give the label away."""
    back = [name for option in ("keep", "text", "images") for name in as_list(given[option])]
    earlier = [name for name in audited.get("ignore", ()) if not is_kept(name, back)]
    merged = dict(given)
    for name, value in given.items():
        if value is None or (name not in PARTITIONS and not value):
            merged[name] = audited.get(name, value)
    return merged | {"ignore": [*earlier, *as_list(given["ignore"])]}


def _same_inputs(dataset: Dataset, assessment: Assessment) -> bool:
    """The fingerprint also holds where other columns were chosen; the keys, for data in memory."""
    ours, theirs = dataset.source, assessment.source
    if ours and theirs and ours.fingerprint == theirs.fingerprint:
        return True
    return np.array_equal(row_keys(dataset.columns, len(dataset)), assessment.keys)


def _decided(labels: Labels, decisions: Mapping[int, Decision], own_classes: int) -> Labels:
    """With the reviewer's labels, and none on the rows that they dropped."""
    codes, code_of = labels.codes.copy(), {name: c for c, name in enumerate(labels.classes)}
    for row, decision in decisions.items():
        if decision.action != "keep":
            codes[row] = UNLABELLED if decision.label is None else code_of[decision.label]
    count = max(own_classes, codes.max() + 1)  # any others are of the audit's `probs` alone
    return replace(
        labels, codes=codes, classes=labels.classes[:count], values=labels.values[:count]
    )
