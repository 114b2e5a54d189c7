"""What first-time users hand over: it works, or the message says what to do."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from labelsift import InputError, consensus
from labelsift.cluster.shards import Shards
from labelsift.data import fixed_frame, make_edits, read_dataset
from labelsift.data.pictures import open_picture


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


MOMENTS = pd.date_range("2024-03-27", periods=120, freq="97min")


@pytest.mark.parametrize(
    "cells, reason",
    [
        (MOMENTS.strftime("%a %b %d %H:%M:%S +0000 %Y"), "it is a time stamp"),
        (MOMENTS.strftime("%Y/%m/%d %I:%M:%S %p GMT+1"), "it is a time stamp"),
        (MOMENTS.strftime("%B %d, %Y at %I:%M %p"), "it is a time stamp"),
        (MOMENTS.strftime("%d. März %Y, %H:%M Uhr"), "it is a time stamp"),
        (45_322.011 + np.arange(120) ** 1.5 / 7, "it is a time stamp"),
        ([f"{row**2 // 60}:{row**2 % 60:02}" for row in range(120)], "it is a time stamp"),
        ([f"{row * 7 % 120}.5 kg" for row in range(120)], "used"),
        ([f"{'good' if row % 3 else 'bad'} film number {row}" for row in range(120)], "used"),
        (MOMENTS.strftime("%Y-%m-%d %H:%M the disk of the second server was full"), "used"),
    ],
)
def test_stamps_that_read_like_sentences(cells, reason):
    table = pd.DataFrame({"Date": cells, "x": np.arange(120) % 7, "y": np.arange(120) // 60})
    assert read_dataset(table, label="y").ignored.get("Date", "used").startswith(reason)


@pytest.mark.parametrize("name, form", [("id", "Order No. {}"), ("File name", "IMG {:04} (1).CR2")])
def test_ids_with_spaces(name, form):
    table = pd.DataFrame({name: map(form.format, range(120)), "y": np.arange(120) // 60})
    assert read_dataset(table, label="y").ignored == {name: "it is an id"}


@pytest.mark.parametrize("form", [list, np.array])
def test_vectors_that_pandas_wrote_into_a_csv_file(form, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(20, 30)).round(3)
    cells = [None, *(form(row) for row in vectors[1:].tolist())]
    pd.DataFrame({"v": cells, "y": [0, 1] * 10}).to_csv(tmp_path / "v.csv", index=False)
    (column,) = read_dataset(tmp_path / "v.csv", label="y").columns
    assert np.isnan(column.values[0]).all() and np.array_equal(column.values[1:], vectors[1:])


def test_classes_that_look_like_several_labels_can_be_insisted_on():
    table = pd.DataFrame({"x": range(12), "y": ["Home", "Garden", "Home, Garden"] * 4})
    with pytest.raises(InputError, match="--keep 'y'"):
        read_dataset(table, label="y")
    assert len(read_dataset(table, label="y", keep="y").labels.classes) == 3


def test_one_class_that_comes_of_merging_names_the_spellings():
    with pytest.raises(InputError, match="'NO', which 'No', 'no' also spell"):
        read_dataset(np.eye(12), ["NO", "No", "no"] * 4)


def test_genotypes_differ_in_case_alone():
    assert read_dataset(np.eye(12), ["AA", "Aa", "aa"] * 4).labels.classes == ["AA", "Aa", "aa"]
    assert read_dataset(np.eye(12), ["AA", "aa", "BB"] * 4).labels.classes == ["AA", "BB"]


def test_split_folders_with_longer_names(photos):
    (photos / "train").rename(photos / "Training Data")
    (photos / "test").rename(photos / "Testing Data")
    assert list(read_dataset(photos).labels.classes) == ["cat", "dog"]


def test_folders_above_the_classes_that_are_no_known_splits_are_pointed_out(photos):
    (photos / "train").rename(photos / "batch0")
    (photos / "test").rename(photos / "batch1")
    assert "each holds the folders 'cat', 'dog'" in read_dataset(photos).notes[0]


def test_a_test_folder_inside_its_namesake_is_no_class(photos):
    shutil.rmtree(photos / "test" / "dog")
    shutil.copytree(photos / "train", photos / "val")
    (photos / "test" / "cat").rename(photos / "test" / "test")
    labels = read_dataset(photos).labels
    assert list(labels.classes) == ["cat", "dog"] and (labels.codes < 0).sum() == 4


def test_a_signed_scan_with_a_gap_keeps_its_shades():
    ramp, saved = np.linspace(-1_000, 1_000, 8, dtype=np.float32)[None].repeat(2, 0), io.BytesIO()
    ramp[1, 0] = np.nan
    Image.fromarray(ramp).save(saved, "TIFF")
    shades = np.asarray(open_picture(saved.getvalue(), 8))[0, :, 0]
    assert np.allclose(shades, np.linspace(0, 255, 8), atol=1)


def test_text_files_in_a_guessed_encoding_are_pointed_out(tmp_path):
    for number in range(12):
        (tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        (tmp_path / "ab"[number % 2] / f"{number}.txt").write_text("Café für alle", "cp1252")
    (note,) = read_dataset(tmp_path).notes
    assert "Windows-1252" in note


@pytest.mark.parametrize(
    ("name", "ignored"), [("predicted", True), ("status_old", True), ("previous_status", False)]
)
def test_another_version_of_the_labels_is_left_out(name, ignored):
    status = np.arange(300) % 3
    table = pd.DataFrame({name: np.where(np.arange(300) < 30, 0, status), "status": status})
    assert (name in read_dataset(table, label="status").ignored) == ignored


def test_tags_in_one_cell_are_words():
    rng = np.random.default_rng(0)
    tags = ["|".join(f"sku{n}" for n in rng.choice(20, 4)) for _ in range(100)]
    (column,) = read_dataset(pd.DataFrame({"tags": tags}), np.arange(100) % 2).columns
    assert column.kind == "text"


def test_times_of_day_on_either_clock():
    moments = pd.date_range("2024-01-01", periods=40, freq="37min")
    both = {"us": moments.strftime("%I:%M %p"), "eu": moments.strftime("%H:%M:%S")}
    both["us"] = ["12 AM", "12:37:00 a.m.", *both["us"][2:]]
    twelve, twenty_four = read_dataset(pd.DataFrame(both), np.arange(40) % 2, keep="eu").columns
    assert np.array_equal(twelve.values, twenty_four.values)


@pytest.mark.parametrize("name", ["annotator", "WorkerId", "labelled_by"])
def test_who_gave_the_label_is_no_input(name):
    table = pd.DataFrame({name: np.arange(60) % 5, "inter_rater_score": np.arange(60) % 7})
    assert list(read_dataset(table, np.arange(60) % 2).ignored) == [name]


@pytest.mark.parametrize(("classes", "noted"), [([-1, 0, 1, 2], True), ([-1, 1], False)])
def test_minus_one_may_mean_no_label(classes, noted):
    assert bool(read_dataset(None, classes * 10).notes) == noted


@pytest.mark.parametrize(
    ("form", "is_text"),
    [
        ("{shop} {number}", True),
        ("2023-11-20 10:{minute:02}:{second:02} ERROR {shop} is down", True),
        ("{shop} cannot open /data/{number}.csv", True),
        ("{shop} {word}", True),
        ("C1C(=O)N{shop}{word}{site}", True),
        ("{shop} {row}", False),
        ("{site} {number}", False),
        ("02 January 2023 03:{minute:02}:{second:02} {zone} Time", False),
        ("{pet} {number}", False),
    ],
)
def test_short_entries_are_texts_unless_they_are_ids(form, is_text):
    shops, rng = ["tesco", "aldi", "shell", "boots", "asda", "lidl"], np.random.default_rng(0)
    pets, words = ["cat", "dog", "fox", "owl"], [f"{letter}ay" for letter in "bdghjlmprsw"]
    cells = [
        form.format(
            shop=shops[row % 6],
            site=shops[row // 50],
            zone=["Pacific", "Eastern", "Central"][row % 3],
            word=words[row % 11],
            pet=pets[row % 4],
            number=rng.integers(1_000, 9_999),
            minute=row // 60,
            second=row % 60,
            row=row,
        )
        for row in range(300)
    ]
    columns = read_dataset(pd.DataFrame({"entry": cells}), np.arange(300) % 4).columns
    assert [column.kind for column in columns] == ["text"] * is_text
