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
from labelsift.data.choosing import as_list, is_kept
from labelsift.deep import require_torch
from labelsift.deep.methods import find_method
from labelsift.features import Featurizer
from labelsift.review.decisions import Decision, read_decisions, set_aside_notes
from labelsift.train.fitting import fit_model
from labelsift.train.model import Model
from labelsift.train.splits import training_part


def train_model(
    data: Any,
    y: Any = None,
    *,
    label: str | None = None,
    audit: Path | str | None = None,
    method: Any = None,
    nts: bool = False,
    try_all: bool = False,
    seed: int = 0,
    text_model: Path | str | None = None,
    image_model: Path | str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    text: Sequence[str] = (),
    images: Sequence[str] = (),
    group: Any = None,
    split: Any = None,
    all_splits: bool = False,
    progress: Progress = silent,
    **choices: Any,
) -> Model:
    """Train the default model, cleaning the labels if that helps, or a network by `method`.

    `print(model.report)` says how it went.

    Args:
        audit: An audit folder of the same data. Its review decisions are applied, and reviewed
            rows are never cleaned. Options not given here are taken from it, and `ignore` adds to
            its own.
        method: A name from `labelsift methods`. It needs the torch extra.
        nts: Train a network, and then a student on its labels.
        try_all: Also fit the ways of cleaning that are unlikely to change the choice.
        seed: Decides which rows are held out, and all else that is random.
        group: A column, or a value for each row. A group is held out whole or not at all.
        split: A column, or a value for each row, where the data do not show their splits. Rows
            of test and validation splits are not trained on.
        all_splits: Train on those rows too.
        choices: For a network: `side`, and whatever `labelsift.deep.fit` takes.

    The other arguments are those of `labelsift.audit`.
    """
    if method is None and not nts and choices:
        raise InputError(f"{', '.join(choices)}: only for a network. Name a --method too.")
    if method is not None or nts:
        if try_all:
            raise InputError("--try-all is only for the default model. Leave out --method.")
        require_torch("Training a network")
        find_method(method := "ce" if method is None else method)
    audit = None if audit is None else Path(audit).expanduser()
    assessment = None if audit is None else load_assessment(audit)
    options: dict[str, Any] = {"label": label, "sheet": sheet, "encoding": encoding}
    options |= {"ignore": ignore, "keep": keep, "text": text, "images": images}
    if assessment and (source := assessment.source) and y is None:
        audited = source.options | {"label": source.label, "sheet": source.sheet}
        if ignore:  # a column that the audit left out may well give the label away
            back = [*as_list(keep), *as_list(text), *as_list(images)]
            earlier = [name for name in source.options.get("ignore", ()) if not is_kept(name, back)]
            options["ignore"] = [*earlier, *as_list(ignore)]
        options = {name: value or audited.get(name, value) for name, value in options.items()}
        group = source.options.get("group") if group is None else group
        split = source.options.get("split") if split is None else split
    dataset = read_dataset(data, y, group=group, split=split, **options)

    reviewed = np.zeros(len(dataset), bool)
    if audit is not None and assessment is not None:
        names = [*dataset.ignored, *(column.name for column in dataset.columns)]
        if not _same_rows(dataset, assessment) and not _same_rows(
            read_dataset(data, y, **options | assessment.column_options(names)), assessment
        ):
            raise InputError(
                f"The audit in {audit} is of other rows or labels. Audit these data into that "
                "folder again; its review decisions are kept."
            )
        decisions = read_decisions(audit, assessment)
        reviewed[list(decisions)] = True
        dataset = _decided(dataset, decisions)
        dataset = replace(dataset, notes=[*dataset.notes, *set_aside_notes(audit, assessment)])
    dataset, rows = training_part(dataset, all_splits)
    reviewed = reviewed[rows]
    featurizer = Featurizer.using(text_model, image_model)
    if method is None:
        return fit_model(dataset, featurizer, reviewed, seed, progress, try_all)
    from labelsift.deep.fitting import fit_network

    choices |= {"method": method, "nts": nts, "seed": seed}
    return fit_network(dataset, featurizer, reviewed, progress, **choices)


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
