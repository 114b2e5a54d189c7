"""Train a model on noisy labels, with what a review of them decided."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.auditing import Assessment, load_assessment
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress, silent
from labelsift.data import UNLABELLED, Dataset, read_dataset, row_keys
from labelsift.features import Featurizer
from labelsift.review.decisions import Decision, read_decisions
from labelsift.train.fitting import fit_model
from labelsift.train.model import Model


def train_model(
    data: Any,
    y: Any = None,
    *,
    label: str | None = None,
    audit: Path | str | None = None,
    seed: int = 0,
    text_model: Path | str | None = None,
    image_model: Path | str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    text: Sequence[str] = (),
    images: Sequence[str] = (),
    progress: Progress = silent,
) -> Model:
    """Train the default model, cleaning the labels if that helps. `print(model.report)` says.

    Args:
        audit: An audit folder of the same data. Its review decisions are applied, and reviewed
            rows are never cleaned. Options not given here are taken from it.
        seed: Decides which rows are held out.

    The other arguments are those of `labelsift.audit`.
    """
    assessment = None if audit is None else load_assessment(audit)
    options: dict[str, Any] = {"label": label, "sheet": sheet, "encoding": encoding}
    options |= {"ignore": ignore, "keep": keep, "text": text, "images": images}
    if assessment and (source := assessment.source) and y is None:
        audited = source.options | {"label": source.label, "sheet": source.sheet}
        options = {name: value or audited.get(name, value) for name, value in options.items()}
    dataset = read_dataset(data, y, **options)

    reviewed = np.zeros(len(dataset), bool)
    if audit is not None and assessment is not None:
        if not _same_rows(dataset, assessment):
            raise InputError(
                f"The audit in {audit} is of other rows or labels. Audit these data into that "
                "folder again; its review decisions are kept."
            )
        decisions = read_decisions(audit, assessment)
        reviewed[list(decisions)] = True
        dataset = _decided(dataset, decisions)
    featurizer = Featurizer.using(text_model, image_model)
    return fit_model(dataset, featurizer, reviewed, seed, progress)


def _same_rows(dataset: Dataset, assessment: Assessment) -> bool:
    ours, theirs = dataset.labels, assessment.labels
    if list(ours.classes) != list(theirs.classes) or not np.array_equal(ours.codes, theirs.codes):
        return False
    # The fingerprint also holds where other columns were chosen; the keys, for data in memory.
    sources = dataset.source, assessment.source
    if sources[0] and sources[1] and sources[0].fingerprint == sources[1].fingerprint:
        return True
    return np.array_equal(row_keys(dataset.columns, len(dataset)), assessment.keys)


def _decided(dataset: Dataset, decisions: Mapping[int, Decision]) -> Dataset:
    """With the reviewer's labels, and none on the rows that they dropped."""
    labels = dataset.labels
    codes, code_of = labels.codes.copy(), {name: c for c, name in enumerate(labels.classes)}
    for row, decision in decisions.items():
        if decision.action != "keep":
            codes[row] = UNLABELLED if decision.label is None else code_of[decision.label]
    counts = Counter(decision.action for decision in decisions.values())
    notes = [
        f"Review decisions used: {counts['keep']:,} kept, {counts['relabel']:,} relabelled, "
        f"{counts['drop']:,} dropped."
    ]
    return replace(dataset, labels=replace(labels, codes=codes), notes=[*dataset.notes, *notes])
