"""Tables come back as the type that went in, and Hugging Face's with their features."""

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image

import labelsift
from labelsift import InputError
from labelsift.data import fixed_frame, hugging_face, make_edits, read_dataset

NAMES = ["zebra", "ant", "unused"]


@pytest.fixture(scope="module")
def animals():
    """Rows 0 to 3 have the wrong label."""
    truth = np.arange(80) % 2
    size = np.random.default_rng(0).normal(size=80) + 9 * truth
    columns = {"size": size, "label": truth ^ (np.arange(80) < 4)}
    return datasets.Dataset.from_dict(columns).cast_column(
        "label", datasets.ClassLabel(names=NAMES)
    )


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch]
)
def test_data_frames_come_back_as_they_went_in(animals, convert):
    table = convert(animals.to_dict())
    result = labelsift.audit(table, label="label").decide(relabel={0: 0}, drop=[1])
    assert type(result.findings).__module__[:6] == type(table).__module__[:6]
    fixed = labelsift.fix_table(result, table, label="label").data
    assert type(fixed) is type(table)
    assert read_dataset(fixed, label="label").labels.given[:2].tolist() == [0, 1]


def test_a_data_set_is_audited_by_class_names_and_fixed(animals):
    result = labelsift.audit(shaped := animals.with_format("numpy"))
    assert result.findings["suggested"][:4].tolist() == ["zebra", "ant"] * 2
    fixed = labelsift.fix_table(result.decide(drop=[79]), shaped, auto="relabel").data
    assert fixed.features == animals.features and fixed.format == shaped.format
    still_wrong = fixed[:]["label"] != np.arange(79) % 2
    assert result.wrong[:4].any() and (still_wrong[:4] == ~result.wrong[:4]).all()
    assert not still_wrong[4:].any()
    assert animals[0]["label"] == 1


@pytest.mark.parametrize("joinable", [1 << 30, 0])
def test_selected_shuffled_and_filtered_rows(animals, monkeypatch, joinable):
    monkeypatch.setattr(hugging_face, "_JOINABLE_BYTES", joinable)
    animals = datasets.concatenate_datasets([animals.select(range(9)), animals])
    view = animals.shuffle(seed=0).filter(lambda row: row["size"] > -1).select(range(5, 45))
    dataset = read_dataset(view)
    assert dataset.columns[0].values.tolist() == list(view["size"])
    assert dataset.labels.given.tolist() == [NAMES[code] for code in view["label"]]
    fixed = fixed_frame(view, make_edits("label", dataset.labels, {1: 0}, [0]))
    assert fixed.to_list() == [view[1] | {"label": 1}, *view.to_list()[2:]]


def test_the_keys_of_a_dict_are_its_splits(animals):
    parts = animals.train_test_split(20, seed=0)
    parts["new"] = animals.select(range(3)).remove_columns("label")
    dataset = read_dataset(parts)
    assert dataset.splits.tolist() == ["train"] * 60 + ["test"] * 20 + ["new"] * 3
    assert dataset.labels.given[80:].tolist() == [None] * 3
    other = 1 - dataset.labels.codes[60]
    fixed = fixed_frame(parts, make_edits("label", dataset.labels, {60: other}, [0]))
    assert isinstance(fixed, datasets.DatasetDict)
    assert fixed.num_rows == {"train": 59, "test": 20, "new": 3}
    assert fixed["test"][0]["label"] == 1 - parts["test"][0]["label"]
    assert fixed["test"].features == animals.features


@pytest.mark.parametrize("cell", [str, Image.open, lambda path: {"bytes": path.read_bytes()}])
def test_images_as_paths_or_bytes(photos, cell):
    paths = sorted(photos.glob("*/*/*.png"))
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=NAMES))
    columns = {"image": list(map(cell, paths)), "label": [0, 1, 0, -1] * 4}
    pictures = datasets.Dataset.from_dict(columns, features).select(range(15, -1, -1))
    dataset = read_dataset(pictures)
    assert dataset.columns[0].kind == "image" and dataset.labels.given[0] is None
    assert dataset.columns[0].values[0] in (paths[15], paths[15].read_bytes())
    fixed = fixed_frame(pictures, make_edits("label", dataset.labels, {0: 0}, []))
    assert fixed.features == features and fixed[0]["label"] == 1
    assert fixed[0]["image"].getpixel((0, 0)) == (3, 3, 0)


def test_a_stream_is_refused(animals):
    with pytest.raises(InputError, match="streaming=True"):
        read_dataset(animals.to_iterable_dataset(), label="label")


@pytest.mark.parametrize("order", [[0, 1], [1, 0], [0, 1, 2]])
def test_plain_probs_follow_the_class_numbers_or_the_sorted_names(animals, order):
    names = datasets.ClassLabel(names=NAMES[: len(order)])
    data = datasets.Dataset.from_dict(animals.to_dict()).cast_column("label", names)
    probs = np.exp(np.array(data["size"])[:, None] * [0, 1, 0] + [0, -4.5, -9])[:, order]
    result = labelsift.audit(data, label="label", probs=probs / probs.sum(axis=1, keepdims=True))
    assert np.flatnonzero(result.wrong | result.check).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("names", [NAMES, ["1", "2"]])
def test_predictions_may_be_class_numbers_or_names(animals, names):
    numbers, kind = np.arange(80) % 2, datasets.ClassLabel(names=names)
    data = datasets.Dataset.from_dict(animals.to_dict()).cast_column("label", kind)
    compared = labelsift.compare(data, {"a": numbers, "b": np.array(names)[numbers]})
    assert [each.accuracy.value for each in compared.standings] == [0.95, 0.95]
