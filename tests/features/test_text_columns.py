import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

import labelsift
from labelsift.data import read_dataset
from labelsift.features import Featurizer

WORDS = [a + b + c for a in "bdfgklmnp" for b in ("an", "el", "is", "or") for c in "aeiou"]


@pytest.fixture(autouse=True)
def encoder(monkeypatch):
    """It reads the beginning of a text, as the real ones do."""

    def embed(texts, model, progress):
        counts = HashingVectorizer(n_features=128).transform(text[:500] for text in texts)
        return counts.toarray().astype(np.float32)

    monkeypatch.setattr("labelsift.features.featurizer.embed_texts", embed)


def sentences(count, length, seed):
    return [" ".join(row) for row in np.random.default_rng(seed).choice(WORDS, (count, length))]


def test_a_long_column_does_not_hide_a_short_one_in_either_order():
    gold = np.arange(200) % 2
    asked = np.array(["my card was stolen ", "where is the parcel "])[gold] + sentences(200, 2, 0)
    table = pd.DataFrame({"context": sentences(200, 900, 1), "question": asked})
    first, second = (
        Featurizer().fit_transform(read_dataset(table[order], gold).columns).dense
        for order in (["context", "question"], ["question", "context"])
    )
    assert np.array_equal(first, second)
    model = labelsift.train_model(table[:150], gold[:150])
    assert np.mean(model.predict(table[150:]) == gold[150:]) > 0.85


def test_labels_that_say_whether_two_texts_are_alike():
    gold, first, other = np.arange(300) % 2, sentences(300, 8, 0), sentences(300, 8, 1)
    second = [a[:25] + b[25:] if same else b for a, b, same in zip(first, other, gold, strict=True)]
    wrong = np.arange(300) < 24
    result = labelsift.audit(pd.DataFrame({"a": first, "b": second}), gold ^ wrong)
    assert np.mean((result.wrong | result.check) == wrong) > 0.97


def test_a_header_in_the_longer_column_is_skipped():
    header = "This message is confidential, and meant for the support team alone. " * 10
    table = pd.DataFrame({"body": sentences(40, 30, 0), "subject": sentences(40, 4, 1)})
    table["body"] = header + table["body"]
    (featurizer := Featurizer()).prepare(read_dataset(table, np.arange(40) % 2).columns)
    assert featurizer.plans["texts"]["openings"] == [header, ""]


@pytest.mark.parametrize("run", [labelsift.audit, labelsift.train_model])
def test_codes_that_never_repeat_are_refused_as_categories(run):
    table = pd.DataFrame({"product": [f"A-{1_000 + row}" for row in range(60)]})
    with pytest.raises(labelsift.InputError, match="--text"):
        run(table, np.arange(60) % 2, keep=["product"])
