"""Inputs that nearly give the label away are named."""

import numpy as np
import pandas as pd
import pytest

from labelsift.data import read_dataset


@pytest.fixture
def herd():
    """Eight weighings of each of 50 cows, which kept to one diet."""
    cow = np.arange(400) // 8
    weight = np.random.default_rng(0).normal(500, 30, 400)
    return pd.DataFrame({"cow": cow, "weight": weight, "diet": np.where(cow % 2, "hay", "oats")})


def test_a_column_whose_rows_were_labelled_as_one(herd):
    (note,) = read_dataset(herd, label="diet").notes
    assert note.startswith("Rows with the same 'cow' share their label, so they vouch")
    assert not read_dataset(herd, label="diet", group="cow").notes
    assert not read_dataset(herd.assign(diet=herd.weight > 500), label="diet").notes


def test_a_subject_is_an_id_and_so_a_group(herd):
    dataset = read_dataset(herd.rename(columns={"cow": "Subject"}), label="diet")
    assert list(dataset.ignored) == ["Subject"]
    assert np.array_equal(dataset.groups, herd.cow)


@pytest.mark.parametrize(("differing", "named"), [(0.1, True), (0.35, False)])
def test_a_column_that_mostly_mirrors_the_label(herd, differing, named):
    grazes = (herd.diet == "hay") ^ (np.random.default_rng(0).random(400) < differing)
    dataset = read_dataset(herd.assign(grazes=grazes), label="diet", ignore="cow")
    assert any(note.startswith("'grazes' mostly mirrors") for note in dataset.notes) == named


def test_a_subject_that_is_a_word_is_an_input(herd):
    topics = [f"{a}{b}ing" for a in "bcdfghjklm" for b in "aeiou"]
    herd["subject"] = np.take(topics, herd.pop("cow"))
    assert not read_dataset(herd, label="diet").ignored
