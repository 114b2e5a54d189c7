"""Groups and splits."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from labelsift import InputError
from labelsift.data import read_dataset, reread

PARTS = ["train"] * 30 + ["test"] * 9 + [None]


def test_named_columns_are_no_inputs_and_are_read_again(pets, save):
    rows = [row | {"wave": part and f"{part}ed"} for row, part in zip(pets, PARTS, strict=True)]
    rows[5]["town"] = None
    first = read_dataset(save(rows, "p.csv"), label="species", group="Town", split="wave")
    for dataset in (first, reread(first.source)):
        assert dataset.ignored == {"town": "it names the groups", "wave": "it names the splits"}
        assert set(dataset.groups) == {0, 1, 2, 3, 4}
        assert len({(row["town"], g) for row, g in zip(rows, dataset.groups, strict=True)}) == 5
        assert dataset.splits.tolist() == [row["wave"] for row in rows]


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pl.Series, pa.array, pd.DataFrame])
def test_values_for_each_row(pets, save, wrap):
    chosen = {"group": wrap([7 + row // 4 for row in range(40)]), "split": wrap(PARTS)}
    from_file = read_dataset(save(pets, "p.csv"), label="species", **chosen)
    assert from_file.source.options == {}
    for dataset in (from_file, read_dataset(None, [0, 1] * 20, **chosen)):
        assert dataset.groups.tolist() == [row // 4 for row in range(40)]
        assert dataset.splits.tolist() == PARTS


@pytest.mark.parametrize(
    ("name", "values", "found"),
    [
        ("Data Split", PARTS, True),
        ("set", ["Training set", "holdout"] * 20, True),
        ("set", ["train", "castle"] * 20, False),
        ("vehicle", PARTS, False),
        ("split", ["train"] * 40, False),
    ],
)
def test_a_plain_split_column_is_found_and_changes_no_input(pets, name, values, found):
    dataset = read_dataset(pd.DataFrame(pets).assign(**{name: values}), label="species")
    assert dataset.splits.tolist() == values if found else dataset.splits is None
    assert "splits" not in dataset.ignored.get(name, "")


def test_folder_levels_are_splits(photos):
    assert read_dataset(photos).splits.tolist() == ["test"] * 8 + ["train"] * 8


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"group": "species"}, "is the label"),
        ({"group": "twon"}, "nearest names are 'town'"),
        ({"group": [1, 2]}, "40 rows, but group= has 2"),
        ({"split": pd.Series(PARTS)[::-1]}, "different orders"),
        ({"split": 3}, "cannot be of type int"),
    ],
)
def test_refusals(pets, chosen, message):
    with pytest.raises(InputError, match=message):
        read_dataset(pd.DataFrame(pets), label="species", **chosen)


@pytest.mark.parametrize(
    ("rows_each", "slips", "grouped", "advice"),
    [(4, 0, True, "taken as a group"), (20, 0, False, "give that column"), (4, 0.1, False, "")],
)
def test_an_id_whose_rows_share_their_label(rows_each, slips, grouped, advice):
    rng, customer = np.random.default_rng(0), np.arange(100).repeat(rows_each)
    labels = rng.integers(2, size=100)[customer] ^ (rng.random(len(customer)) < slips)
    table = pd.DataFrame({"customer_id": customer, "spend": rng.random(len(customer))})
    dataset = read_dataset(table, labels)
    assert np.array_equal(dataset.groups, customer if grouped else None)
    assert [advice in note for note in dataset.notes] == [True] * bool(advice)


@pytest.mark.parametrize(
    ("values", "found"),
    [(["trainval", "test"], True), (["train", "holdout1"], True), (["SemEval", "HateEval"], False)],
)
def test_loosely_named_splits_need_a_plain_one_beside_them(values, found):
    table = pd.DataFrame({"dataset": np.repeat(values, 20), "x": np.arange(40) % 7})
    assert (read_dataset(table, np.arange(40) % 2).splits is not None) == found
