from types import SimpleNamespace

import numpy as np
import pytest

from labelsift.noise.bounds import class_margins
from labelsift.train.assumptions import doubts, random_part, sure_misses, true_accuracy
from labelsift.train.intervals import Estimate

PREDICTED = np.arange(1_000) % 2
CONFIDENCE = np.linspace(0.5, 1, 1_000)


def misses(wrong):
    return sure_misses(PREDICTED ^ wrong, PREDICTED, CONFIDENCE)


def warnings_for(wrong, transitions=((0.8, 0.2), (0.2, 0.8))):
    margins = class_margins(transitions)
    judgement = SimpleNamespace(signal="strong", noise_rate=wrong.mean(), margins=margins)
    return doubts(judgement, ["cat", "dog"], PREDICTED, misses(wrong))


def test_random_noise_raises_no_doubt():
    assert warnings_for(np.arange(1_000) % 5 == 0) == []


def test_noise_on_the_hard_rows_is_noticed():
    (warning,) = warnings_for((CONFIDENCE < 0.8) & (np.arange(1_000) % 3 == 0))
    assert "does not look random" in warning


def test_only_noise_that_strikes_the_surest_rows_counts_as_random():
    rate, every_fifth = Estimate(0.2, 0.15, 0.24), np.arange(1_000) % 5 == 0
    assert random_part(rate, misses(every_fifth)).value == pytest.approx(0.2, abs=0.01)
    assert random_part(rate, misses(every_fifth & (CONFIDENCE < 0.8))).high < 0.02


def test_a_class_without_a_margin_is_named():
    (warning,) = warnings_for(np.arange(1_000) % 5 == 0, [[0.95, 0.05], [0.48, 0.52]])
    assert "'dog'" in warning


def test_the_estimate_carries_the_error_of_the_noise_rate():
    noisy = Estimate(0.74, 0.72, 0.76)
    sure = true_accuracy(noisy, Estimate(0.2, 0.2, 0.2), 2)
    unsure = true_accuracy(noisy, Estimate(0.2, 0.1, 0.9), 2)
    assert (sure.value, sure.low, sure.high) == pytest.approx((0.9, 0.52 / 0.6, 0.56 / 0.6))
    assert unsure.low < sure.low
    assert unsure.high == 1
    assert true_accuracy(noisy, Estimate(0.5, 0.4, 0.6), 2) is None
