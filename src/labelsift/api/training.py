"""Train a model on noisy labels, with what a review of them decided."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.api.reviewed_data import read_reviewed
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress, silent
from labelsift.data import read_dataset
from labelsift.deep import require_torch
from labelsift.deep.methods import find_method
from labelsift.features import Featurizer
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
        choices: For a network: `side`, and whatever `labelsift.deep.fit` takes but `held_out`,
            `watch`, `keys`, `reviewed` and `n_classes`.

    The other arguments are those of `labelsift.audit`.
    """
    if method is None and not nts and choices:
        raise InputError(f"{', '.join(choices)}: only for a network. Name a --method too.")
    if method is not None or nts:
        if try_all:
            raise InputError("--try-all is only for the default model. Leave out --method.")
        require_torch("Training a network")
        find_method(method := "ce" if method is None else method)
    if isinstance(y, str) and label is None:
        y, label = None, y
    options: dict[str, Any] = {"label": label, "sheet": sheet, "encoding": encoding}
    options |= {"ignore": ignore, "keep": keep, "text": text, "images": images}
    options |= {"group": group, "split": split}
    if audit is None:
        dataset = read_dataset(data, y, **options)
        reviewed = np.zeros(len(dataset), bool)
    else:
        dataset, reviewed = read_reviewed(data, y, Path(audit).expanduser(), options)
    dataset, rows = training_part(dataset, all_splits)
    reviewed = reviewed[rows]
    featurizer = Featurizer.using(text_model, image_model)
    if method is None:
        return fit_model(dataset, featurizer, reviewed, seed, progress, try_all)
    from labelsift.deep.fitting import fit_network

    choices |= {"method": method, "nts": nts, "seed": seed}
    return fit_network(dataset, featurizer, reviewed, progress, **choices)
