"""From a user's data set to a `Model` with a network in it."""

from dataclasses import replace
from typing import Any

import numpy as np

from labelsift.auditing.assess import check_request
from labelsift.common.arrays import place_in_class
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress
from labelsift.data import Dataset
from labelsift.data.names import listing
from labelsift.data.pictures import survey_pictures
from labelsift.data.shading import Shading
from labelsift.deep.classifier import NetworkClassifier
from labelsift.deep.columns import as_rows, fit_columns
from labelsift.deep.inputs import Images, Inputs
from labelsift.deep.networks import input_statistics
from labelsift.deep.settings import ONLY_FOR_ARRAYS
from labelsift.deep.training import fit
from labelsift.features import Featurizer
from labelsift.train.fitting import left_out, without_empty_classes
from labelsift.train.holdout import holding_keys
from labelsift.train.model import Model

_ON_FEATURES = (None, "mlp", "linear")
_LOST = 0.25
_LARGEST_SIDE = {"resnet50": 224, "small-cnn": 48}


def fit_network(
    dataset: Dataset,
    featurizer: Featurizer,
    reviewed: np.ndarray,
    progress: Progress,
    /,
    *,
    side: int | None = None,
    **choices: Any,
) -> Model:
    """`choices` are those of `fit`, but for the ones that describe its arrays."""
    if refused := [name for name in ONLY_FOR_ARRAYS if name in choices]:
        raise InputError(
            f"{', '.join(refused)}: only for `labelsift.deep.fit`, on prepared arrays. "
            "Here there are validation, group and audit."
        )
    check_request(dataset)
    dataset = without_empty_classes(dataset)
    codes, classes, network = dataset.labels.codes, dataset.labels.classes, choices.get("network")
    columns = list(dataset.columns)
    pictures = [column for column in columns if column.kind == "image"]
    notes = [*dataset.notes, *left_out(dataset)]
    inputs: Inputs
    if pictures and network not in _ON_FEATURES:
        columns, cells = pictures[:1], pictures[0].values
        usual, shading = survey_pictures(cells)
        side = side or _side(usual, network)
        inputs = Images.from_files(cells, side, shading or Shading(), progress)
        views, blank = None, inputs.unreadable(cells)
    elif side:
        raise InputError("--side is for a network that reads pixels. Name one with --network.")
    else:
        views = featurizer.fit_transform(columns, progress)
        notes += fit_columns(views, columns, featurizer, codes)
        inputs = as_rows(views, columns, featurizer)
        blank = views.without_input(codes)

    rows = np.flatnonzero((codes >= 0) & ~blank)
    inputs = inputs if len(rows) == len(codes) else inputs.take(rows)
    choices |= {"n_classes": len(classes), "reviewed": reviewed[rows], "progress": progress}
    # Copies of an image are copies to the network, whatever the columns that it does not read say.
    keys = holding_keys(replace(dataset, columns=columns), views)
    fitted = fit(inputs, codes[rows], keys=keys[rows], **choices)

    notes = [*fitted.report.notes, *notes]
    if len(rows) < len(codes):
        notes.append(f"Rows without a label or an input were left out: {len(codes) - len(rows):,}.")
    if len(columns) < len(dataset.columns):
        notes.append(f"The network reads only the images in {columns[0].name!r}.")
    if len(lost := _lost_classes(fitted.chosen.predict, inputs, codes[rows])):
        advice = "Methods for noisy labels can lose a small class: try ce, or no --method."
        if fitted.report.method == "ce":
            advice = "It may be too rare, or need more --epochs. Try also without --method."
        notes.append(
            f"Warning: the model predicts {listing((classes[code] for code in lost), 3)} for few "
            f"or none of the rows labelled so. {advice}"
        )
    classifier = NetworkClassifier.of(fitted.chosen, fitted.settings.network, fitted.log)
    report = replace(fitted.report, notes=tuple(notes))
    return Model.of(dataset.labels.values, columns, featurizer, classifier, report)


def _side(usual: int, network: Any) -> int:
    """A backbone's own side; otherwise the images' usual one, within what the network suits."""
    if expected := input_statistics(network):
        return expected[2]
    largest = _LARGEST_SIDE.get(network, 64) if isinstance(network, str) else 64
    return int(np.clip(usual, 32 if network == "cnn9" else 16, largest))


def _lost_classes(predict: Any, inputs: Inputs, codes: np.ndarray) -> np.ndarray:
    """Those whose recall is far below the usual one, on up to 200 rows of each."""
    rows = np.flatnonzero(place_in_class(codes, np.arange(len(codes))) < 200)
    sizes = np.bincount(codes[rows])
    recall = np.bincount(codes[rows], predict(inputs.take(rows)) == codes[rows]) / sizes.clip(1)
    return np.flatnonzero((sizes > 0) & (recall <= _LOST * recall[sizes > 0].mean()))
