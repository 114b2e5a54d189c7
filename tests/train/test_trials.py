from types import SimpleNamespace

import numpy as np
import pytest

from labelsift.auditing.judgement import Beliefs
from labelsift.common.arrays import logit
from labelsift.common.progress import silent
from labelsift.train.cleaning import Cleaner
from labelsift.train.trials import Trials

CODES = np.arange(2_000) % 2
TRAINING, VALIDATION = np.arange(1_000), np.arange(1_000, 2_000)


class Scripted:
    """Its models get the given numbers of validation rows right, and repeat their labels."""

    takes_weights = True

    def __init__(self, scores):
        self.scores = iter(scores)

    def fit(self, rows, codes, weights):
        return next(self.scores)

    def predict(self, score, rows):
        return CODES[rows] ^ (rows >= 1_000 + score)


def tried(scores, suspects=200, try_all=False):
    """Half of the suspects are surely wrong, and half are only flagged."""
    p_wrong = np.where(suspects > TRAINING, np.where(TRAINING % 4 < 2, 0.95, 0.4), 0.0)
    audit = SimpleNamespace(
        p_wrong=p_wrong,
        doubt=logit(p_wrong, 1e-9),
        verdict=np.where(p_wrong > 0, "check", "ok"),
        alternative=1 - CODES[TRAINING],
        signal="strong",
        noise_rate=p_wrong.mean(),
        noise_rate_interval=(0, p_wrong.mean()),
        beliefs=Beliefs(1 - CODES[TRAINING, None], np.ones((1_000, 1))),
    )
    trials = Trials(Scripted(scores), CODES, TRAINING, VALIDATION, try_all)
    trials.try_cleanings(Cleaner(CODES[TRAINING], audit, np.zeros(1_000, bool)), silent)
    return list(trials.tried), " ".join(trials.notes)


@pytest.mark.parametrize(
    ("scores", "fitted"),
    [
        ([700, 701], ["reweight"]),
        ([700, 750, 740], ["reweight", "drop"]),
        ([700, 750, 751, 0], ["reweight", "drop", "relabel"]),
    ],
)
def test_bolder_ways_are_fitted_while_they_gain_and_the_rest_are_named(scores, fitted):
    names, notes = tried(scores)
    assert names == ["as is", *fitted]
    for name in ("drop", "relabel", "student"):
        assert (name in notes) != (name in fitted)


def test_all_ways_can_be_asked_for():
    names, _ = tried([700, 600, 500, 400], try_all=True)
    assert names == ["as is", "reweight", "drop", "relabel"]  # the student would repeat as is


def test_with_nothing_to_clean_there_is_one_fit():
    assert tried([700], suspects=2, try_all=True)[0] == ["as is"]
