"""What first-time users hand over: it works, or the message says what to do."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labelsift import InputError, consensus
from labelsift.cluster.shards import Shards
from labelsift.data import fixed_frame, make_edits, read_dataset


def test_columns_may_be_named_by_an_index_or_a_number(pets):
    table = pd.DataFrame(pets)
    by_index = read_dataset(table, label="species", ignore=table.columns[:2])
    by_number = read_dataset(table.set_axis(range(7), axis=1), label=6, ignore=0)
    assert (list(by_index.ignored), list(by_number.ignored)) == (["weight", "visits"], ["0"])


@pytest.mark.parametrize("orient", ["columns", "split", "table", "index"])
def test_json_that_holds_its_rows_in_one_object(pets, tmp_path, orient):
    pd.DataFrame(pets).drop(columns="born").to_json(tmp_path / "p.json", orient=orient)
    with pytest.raises(InputError, match='orient="records"'):
        read_dataset(tmp_path / "p.json", label="species")


def test_json_with_a_list_for_each_column(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps({"x": [1, 2] * 6, "y": ["a", "b"] * 6}))
    with pytest.raises(InputError, match='orient="records"'):
        read_dataset(tmp_path / "p.json", label="y")


def test_a_file_that_is_separated_by_spaces(tmp_path):
    (tmp_path / "p.txt").write_text("x z y\n" + "1 2 a\n" * 12)
    with pytest.raises(InputError, match="commas or tabs"):
        read_dataset(tmp_path / "p.txt", label="y")


def test_empty_rows_are_counted_where_they_shift_the_others(tmp_path):
    (tmp_path / "p.csv").write_text("x,y\n,\n" + "1,a\n2,b\n" * 6 + ",\n")
    assert "not rows: 1 empty." in read_dataset(tmp_path / "p.csv", label="y").notes[0]


def test_a_file_without_a_header(pets, tmp_path):
    pd.DataFrame(pets).to_csv(tmp_path / "p.csv", header=False)
    with pytest.raises(InputError, match="put a row of names above it"):
        read_dataset(tmp_path / "p.csv", label="species")


def test_arguments_of_the_wrong_sort(pets):
    table = pd.DataFrame(pets)
    with pytest.raises(InputError, match="labels themselves as y"):
        read_dataset(table, label=table["species"])
    with pytest.raises(InputError, match="StringIO"):
        read_dataset(io.StringIO(table.to_csv()), label="species")


def test_a_class_named_na_is_pointed_out():
    assert "'NA' was read as a class" in read_dataset(None, ["a", "b", "NA"] * 4).notes[0]


def test_string_views_are_fixed():
    views = pa.array(["a", "b"] * 6, pa.string_view())
    table = pa.table({"x": views, "y": views})
    fixed = fixed_frame(table, make_edits("y", read_dataset(table, "y").labels, {1: 0}, [0]))
    assert fixed.schema == table.schema
    assert fixed["y"].to_pylist()[:3] == ["a", "a", "b"]


def test_string_views_are_dealt_out_to_workers(tmp_path):
    pq.write_table(
        pa.table({"y": pa.array(list("abab"), pa.string_view())}), tmp_path / "p.parquet"
    )
    shards = Shards.of(tmp_path / "p.parquet", 1)
    assert shards.joined([shards.read(shards.shards[0]).take([1])]).cells["y"].to_pylist() == ["b"]


def test_votes_in_a_matrix():
    votes = np.array([[0, 0, np.nan], [1, 1, 0]] * 10)
    assert consensus(votes, range(3)).labels.tolist() == [0, 1] * 10


def test_a_folder_of_new_images_beside_the_splits_is_no_class(photos):
    shutil.copytree(photos / "test" / "cat", photos / "to_predict")
    dataset = read_dataset(photos)
    assert dataset.labels.classes == ["cat", "dog"]
    assert (dataset.labels.codes < 0).sum() == 4


def test_a_pattern_of_annotators_that_fits_two_sheets(tmp_path):
    votes = pd.DataFrame({"rater 1": ["a", "b"] * 6, "rater 2": ["a", "b"] * 6})
    with pd.ExcelWriter(tmp_path / "votes.xlsx") as book:
        votes.to_excel(book, sheet_name="May")
        votes.to_excel(book, sheet_name="June")
    with pytest.raises(InputError, match="Choose one with --sheet"):
        consensus(tmp_path / "votes.xlsx", "rater *")


def test_notes_on_the_votes_stay_when_inputs_are_joined(tmp_path):
    (tmp_path / "votes.csv").write_text("Votes\nann,bob,eve\n" + "a,a,b\nb,b,b\n" * 6)
    result = consensus(tmp_path / "votes.csv", ["ann", "bob", "eve"], inputs={"x": [0] * 12})
    assert "1 above the header" in result.summary["notes"][0]
