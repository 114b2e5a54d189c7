"""Columns that look like ids and stamps, but tell of the labels."""

import numpy as np
import pandas as pd
import pytest

import labelsift
from labelsift.data import read_dataset

ROWS = 1_500
rng = np.random.default_rng(0)
OPENED = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(3e7, size=ROWS), "s")
HOURS = rng.uniform(0, 48, ROWS)
TICKETS = pd.DataFrame(
    {"opened": OPENED, "closed": OPENED + pd.to_timedelta(HOURS, "h"), "size": rng.random(ROWS)}
)
FLIPPED = rng.random(ROWS) < 0.05
PLACE = OPENED.argsort().argsort()


@pytest.mark.parametrize("labels", [HOURS > 24, OPENED.hour < 7, OPENED.day_of_week > 4])
def test_a_stamp_that_tells_by_the_clock_is_named(labels):
    for each in (labels, labels ^ FLIPPED):
        dataset = read_dataset(TICKETS, each)
        assert "opened" in dataset.ignored
        assert "'opened' was left out because it is a time stamp, yet" in dataset.notes[-1]


@pytest.mark.parametrize("labels", [FLIPPED, PLACE * 3 // ROWS, PLACE // 4 % 3 * (PLACE < 12)])
def test_an_idle_or_a_sorted_stamp_is_left_out_without_a_word(labels):
    dataset = read_dataset(TICKETS, labels)
    assert (list(dataset.ignored), dataset.notes) == (["opened", "closed"], [])


def test_a_trend_is_named():
    dataset = read_dataset(TICKETS[["opened", "size"]], (PLACE > 900) ^ FLIPPED)
    assert list(dataset.ignored) == ["opened"]
    assert "yet it tells of the labels" in dataset.notes[0]


def test_the_classifier_warns_of_a_telling_id_and_can_keep_it():
    branch = rng.integers(4, 8, ROWS)
    table = TICKETS[["size"]].assign(account=branch * 10**9 + rng.integers(10**9, size=ROWS))
    with pytest.warns(UserWarning, match="'account' was left out because it is an id, yet"):
        labelsift.RobustClassifier().fit(table, branch % 2 ^ FLIPPED)
    kept = labelsift.RobustClassifier(keep=["account"]).fit(table[:1_000], branch[:1_000] % 2)
    assert kept.score(table[1_000:], branch[1_000:] % 2) > 0.95


def test_a_code_whose_letters_tell_is_named():
    kinds = rng.choice(["AX", "BR", "CT"], ROWS)
    table = TICKETS[["size"]].assign(code=[f"{kind}-{row:05}" for row, kind in enumerate(kinds)])
    assert "give it to --keep" in read_dataset(table, (kinds == "AX") ^ FLIPPED).notes[0]
