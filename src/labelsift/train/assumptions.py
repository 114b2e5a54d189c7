"""From noisy to true accuracy, and the signs that this step, or the choice itself, is unsound."""

import math
from collections.abc import Sequence
from dataclasses import astuple
from itertools import compress

import numpy as np

from labelsift.auditing import Judgement
from labelsift.common.arrays import place_in_class
from labelsift.data.names import listing
from labelsift.noise import bounds
from labelsift.train import intervals
from labelsift.train.intervals import Estimate

_LEAST_MARGIN = 0.1
_LEAST_CLASS = 20
_LEAST_RATE = 0.03


def sure_misses(
    labels: np.ndarray,
    predicted: np.ndarray,
    confidence: np.ndarray,
    keys: np.ndarray | None = None,
) -> Estimate:
    """The share of labels that disagree with the surest quarter of each class's predictions."""
    surest = place_in_class(predicted, -confidence) < np.bincount(predicted)[predicted] / 4
    return intervals.accuracy((predicted != labels)[surest], None if keys is None else keys[surest])


def random_part(rate: Estimate, misses: Estimate) -> Estimate:
    """Of the noise rate. Random noise strikes the surest rows too, so `misses` bounds it."""
    return Estimate(*map(min, astuple(rate), astuple(misses), strict=True))


def true_accuracy(noisy: Estimate, rate: Estimate, n_classes: int) -> Estimate | None:
    """Theorem 1, with the errors of both inputs. None where the noise leaves no margin."""
    highest = (1 - _LEAST_MARGIN) * (n_classes - 1) / n_classes
    if rate.value > highest:
        return None

    def clean(accuracy: float, noise: float) -> float:
        return bounds.clean_accuracy(accuracy, min(noise, highest), n_classes)

    value = clean(noisy.value, rate.value)
    lows = clean(noisy.low, rate.value), clean(noisy.value, rate.low)
    highs = clean(noisy.high, rate.value), clean(noisy.value, rate.high)
    below, above = (math.hypot(*(end - value for end in ends)) for ends in (lows, highs))
    return Estimate(value, max(value - below, 0.0), min(value + above, 1.0))


def doubts(
    judgement: Judgement, classes: Sequence[str], predicted: np.ndarray, misses: Estimate
) -> list[str]:
    """Sentences on broken assumptions. `predicted` and `misses` are of the validation rows."""
    if judgement.signal == "none":
        return [
            "The audit finds no link between the inputs and the labels, so it cannot tell wrong "
            "labels from right ones, and accuracy on true labels is unknown."
        ]
    found = []
    margins = judgement.margins
    sizes = np.bincount(predicted, minlength=len(classes))
    swamped = (margins < _LEAST_MARGIN) & (sizes >= _LEAST_CLASS)
    if names := listing(compress(classes, swamped), 3):
        found.append(
            f"Rows that look like {names} get some "
            "other label about as often as their own. There, noisy labels cannot choose a model."
        )

    # Under Theorem 1, no rows that are picked by their inputs can beat one minus the noise rate.
    if (rate := judgement.noise_rate) >= _LEAST_RATE and misses.high < rate:
        found.append(
            f"The noise does not look random. The audit puts it at {rate:.0%}, yet where the model "
            f"is surest only {misses.value:.0%} of labels disagree. Either hard rows are "
            "mislabelled more often, or the classes overlap. The estimate for true labels may then "
            "be too high, and only reviewing some rows can settle it."
        )
    return found
