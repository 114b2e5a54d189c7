import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

import labelsift
from labelsift.data import read_dataset
from labelsift.features import Featurizer

WORDS = [a + b + c for a in "bdfgklmnp" for b in ("an", "el", "is", "or") for c in "aeiou"]
VERDICT = "For these reasons the court finds that the appeal must be dismissed, with costs."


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
    assert featurizer.plans["texts"]["openings"] == [[header], []]


@pytest.mark.parametrize("run", [labelsift.audit, labelsift.train_model])
def test_codes_that_never_repeat_are_refused_as_categories(run):
    table = pd.DataFrame({"product": [f"A-{1_000 + row}" for row in range(60)]})
    with pytest.raises(labelsift.InputError, match="--text"):
        run(table, np.arange(60) % 2, keep=["product"])


def found_among_the_first(data, gold):
    wrong = np.arange(len(gold)) % 10 == 3
    p_wrong = labelsift.audit(data, gold ^ wrong).p_wrong
    return wrong[np.argsort(-p_wrong)[: wrong.sum()]].mean()


def test_labels_that_say_which_column_has_something():
    gold = np.random.default_rng(0).integers(2, size=200)
    endings = np.array([" sorry, I cannot help", " here is the answer"])
    table = pd.DataFrame({"a": sentences(200, 6, 0), "b": sentences(200, 6, 1)})
    assert found_among_the_first(table + endings[np.c_[gold, 1 - gold]], gold) > 0.9


@pytest.mark.parametrize(
    ("length", "marked"), [(8, str.upper), (1_000, lambda text: f"{text} {VERDICT}")]
)
def test_capitals_and_the_end_of_a_long_text_tell(length, marked):
    gold = np.random.default_rng(0).integers(2, size=200)
    texts = [marked(t) if g else t for t, g in zip(sentences(200, length, 0), gold, strict=True)]
    assert found_among_the_first(texts, gold) > 0.8


def test_the_markup_of_a_page_still_tells():
    gold = np.random.default_rng(0).integers(2, size=200)
    forms = np.array(["<nav>home</nav>", "<form action='//evil.test'><input type=password>"])[gold]
    assert found_among_the_first(list("<html>" + forms + sentences(200, 8, 0)), gold) > 0.9


def test_links_are_read_only_if_they_are_kept_or_all_there_is():
    gold = np.random.default_rng(0).integers(2, size=200)
    paths = np.array(["news", "verify/account/login"])[gold]
    hosts = [
        f"https://{text.replace(' ', '-')}{row}.org/"
        for row, text in enumerate(sentences(200, 2, 0))
    ]
    table = pd.DataFrame({"url": hosts + paths, "age": np.arange(200) % 7})
    beside = read_dataset(table, gold)
    assert beside.ignored == {"url": "it holds links"} and "--keep" in beside.notes[0]
    assert read_dataset(table, gold, keep="url").columns[0].kind == "text"
    assert found_among_the_first(table[["url"]], gold) > 0.9
    sections = pd.DataFrame({"url": [f"https://x.org/{'ab'[g]}/{n}" for n, g in enumerate(gold)]})
    assert "gives the label away" in read_dataset(sections, gold).notes[0]
    assert "url" in read_dataset(sections.assign(age=table["age"]), gold).ignored
