"""Packed files, other workbooks, folders of shards and rows of units."""

import datetime
import gzip
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labelsift import InputError
from labelsift.data import input_files, make_edits, read_dataset, reread, write_fixed
from labelsift.data.formats import workbook_trial
from labelsift.data.formats.parquet import shard_files
from labelsift.data.writing import default_output


def fixed(dataset, out, codes, drop=()):
    """The fixed copy, read again."""
    source = dataset.source
    write_fixed(source, make_edits(source.label, dataset.labels, codes, drop), out)
    return read_dataset(out, label=source.label)


def packed(path, suffix):
    if suffix == ".gz":
        path.with_name(path.name + suffix).write_bytes(gzip.compress(path.read_bytes()))
    else:
        with zipfile.ZipFile(path.with_name(path.name + suffix), "w") as archive:
            archive.write(path, f"export/{path.name}")
            archive.writestr(f"__MACOSX/._{path.name}", "")
    return path.with_name(path.name + suffix)


@pytest.mark.parametrize(
    ("name", "suffix", "out"),
    [
        ("p.csv", ".gz", "p.fixed.csv.gz"),
        ("p.csv", ".gz", "unpacked.csv"),
        ("p.jsonl", ".gz", "p.jsonl.fixed.gz"),
        ("p.csv", ".zip", "fixed.zip"),
    ],
)
def test_a_packed_file_is_read_and_fixed_like_its_content(pets, save, content, name, suffix, out):
    plain = read_dataset(path := save(pets, name), label="species")
    dataset = read_dataset(packed(path, suffix), label="species")
    assert content(dataset) == content(plain)
    wanted = fixed(plain, path.with_stem("wanted"), {0: 1}, [2])
    assert content(fixed(dataset, path.with_name(out), {0: 1}, [2])) == content(wanted)


def test_packed_files_that_are_refused(pets, save):
    path = packed(save(pets, "p.csv"), ".gz")
    assert default_output(path).name == "p.fixed.csv.gz"
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        read_dataset(path, label="species")
    with pytest.raises(InputError, match=r"holds p\.tar\. Unpack"):
        read_dataset(packed(save(pets, "p.tar"), ".gz"))
    with zipfile.ZipFile(path := packed(save(pets, "p.csv"), ".zip"), "a") as archive:
        archive.writestr("test.csv", "")
    with pytest.raises(InputError, match="holds 2 files"):
        read_dataset(path)


@pytest.mark.parametrize("name", ["pets.xls", "pets.ods"])
def test_other_workbooks_are_read_and_fixed_as_xlsx(tmp_path, content, name):
    dataset = read_dataset(Path(__file__).parent / "samples" / name, label="species")
    assert [column.kind for column in dataset.columns] == ["number", "date", "category", "category"]
    assert dataset.columns[0].values.tolist() == [(row + 0.1) / 3 for row in range(12)]
    with pytest.raises(InputError, match=r"Name it pets\.fixed\.xlsx"):
        fixed(dataset, tmp_path / name, {0: 1})
    copy = fixed(dataset, tmp_path / "fixed.xlsx", {0: 1})
    assert content(copy)[0][1:] == content(dataset)[0][1:]
    assert copy.columns[0].values == pytest.approx(dataset.columns[0].values, rel=1e-15)
    assert copy.labels.given.tolist() == ["émeu", *dataset.labels.given[1:]]
    book = openpyxl.load_workbook(tmp_path / "fixed.xlsx")
    assert book.sheetnames == ["Legend", "Pets"] and book["Pets"]["D5"].data_type == "s"


@pytest.mark.parametrize("damage", [{3072: 187, 3541: 158, 3745: 20}, {3191: 237}])
def test_an_xls_file_on_which_its_reader_aborts_or_stalls(tmp_path, monkeypatch, capfd, damage):
    content = bytearray((Path(__file__).parent / "samples" / "pets.xls").read_bytes())
    for position, byte in damage.items():
        content[position] = byte
    (tmp_path / "p.xls").write_bytes(content)
    monkeypatch.setattr(workbook_trial, "_SECONDS", 0.5)
    with pytest.raises(InputError, match="damaged"):
        read_dataset(tmp_path / "p.xls", label="species")
    assert not capfd.readouterr().err


@pytest.mark.parametrize("size", [0, 3_700])
def test_an_xls_file_that_is_cut_short(tmp_path, size):
    content = (Path(__file__).parent / "samples" / "pets.xls").read_bytes()
    (tmp_path / "p.xls").write_bytes(content[:size])
    with pytest.raises(InputError, match="damaged"):
        read_dataset(tmp_path / "p.xls", label="species")


@pytest.fixture
def shards(pets, tmp_path):
    (folder := tmp_path / "pets" / "data").mkdir(parents=True)
    (folder.parent / "README.md").write_text("Pets")
    names = ["test-00000-of-00001", "train-00000-of-00002", "train-00001-of-00002"]
    for name, rows in zip(names, (pets[:10], pets[10:25], pets[25:]), strict=True):
        pd.DataFrame(rows).to_parquet(folder / f"{name}.parquet")
    return folder.parent


def test_shards_are_one_table_and_each_row_stays_in_its_file(pets, save, content, shards, tmp_path):
    whole = read_dataset(save(pets, "p.parquet"), label="species")
    dataset = read_dataset(shards, label="species")
    assert content(dataset) == content(whole) and input_files(shards) is None
    assert dataset.splits.tolist() == ["test"] * 10 + ["train"] * 30
    copy = fixed(dataset, out := tmp_path / "fixed", {39: 1, 25: 0}, [0])
    assert content(copy) == content(fixed(whole, tmp_path / "f.parquet", {39: 1, 25: 0}, [0]))
    assert [pq.read_metadata(file).num_rows for file in shard_files(out)] == [9, 15, 15]
    assert (out / "README.md").exists()
    pd.DataFrame(pets[:9]).to_parquet(shard_files(shards)[0])
    with pytest.raises(InputError, match="has changed"):
        reread(dataset.source)


def test_a_shard_may_lack_the_labels_but_not_be_another_table(pets, shards, tmp_path):
    pd.DataFrame(pets[:10]).drop(columns="species").to_parquet(first := shard_files(shards)[0])
    copy = fixed(read_dataset(shards, label="species"), tmp_path / "fixed", {1: 2})
    assert copy.labels.given[:11].tolist() == [None, "émeu", *[None] * 8, "dog"]
    pd.DataFrame({"price": [1]}).to_parquet(first)
    with pytest.raises(InputError, match="different columns"):
        read_dataset(shards, label="species")


def test_shards_are_in_numeric_order_and_folders_give_columns(pets, tmp_path):
    for name in ("part-10", "part-2", "_temporary/part-1"):
        (tmp_path / "a" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "a" / f"{name}.parquet").touch()
    assert [file.stem for file in shard_files(tmp_path / "a")] == ["part-2", "part-10"]
    pd.DataFrame(pets).to_parquet(tmp_path / "b", partition_cols=["species"])
    dataset = read_dataset(tmp_path / "b", label="species")
    assert sorted(dataset.labels.given) == sorted(row["species"] for row in pets)
    with pytest.raises(InputError, match="fix_table"):
        fixed(dataset, tmp_path / "fixed", {0: 1})


@pytest.mark.parametrize("name", ["p.csv", "p.xlsx"])
@pytest.mark.parametrize(
    "units", [{"weight": "kg", "visits": "1/year", "born": "date"}, {"weight": "[g]", "town": "-"}]
)
def test_a_row_of_units_is_no_row(pets, save, content, tmp_path, name, units):
    clean = read_dataset(save(pets, name), label="species")
    dataset = read_dataset(save([dict.fromkeys(pets[0]) | units, *pets], name), label="species")
    assert content(dataset) == content(reread(dataset.source)) == content(clean)
    assert "1 of units" in dataset.notes[0]
    copy = fixed(dataset, tmp_path / f"fixed {name}", {0: 2})
    assert copy.labels.codes[:2].tolist() == [2, 1] and "1 of units" in copy.notes[0]
    # An audit that counted it as a row must still find its rows where they were.
    assert len(reread(replace(dataset.source, options={}))) == 41


@pytest.mark.parametrize(
    "cells", [{"weight": "kg", "species": "cat"}, {"weight": "NA"}, {"weight": "-", "town": "Oslo"}]
)
def test_a_first_row_with_gaps_is_a_row(pets, save, cells):
    rows = [dict.fromkeys(pets[0]) | cells, *pets]
    assert len(read_dataset(save(rows, "p.csv"), label="species")) == 41


def test_a_link_into_a_store_is_read_by_its_own_name(pets, save, content, tmp_path):
    expected = content(read_dataset(path := save(pets, "p.parquet"), label="species"))
    path.symlink_to(path.rename(tmp_path / "3f9c0b"))
    dataset = read_dataset(path, label="species")
    assert content(dataset) == expected
    assert fixed(dataset, tmp_path / "fixed.parquet", {0: 1}).labels.codes[0] == 1
    for out in (path, tmp_path / "3f9c0b"):
        with pytest.raises(InputError):
            fixed(dataset, out, {0: 1})


def test_an_index_of_shards_that_would_be_stale_is_left_out(shards, tmp_path):
    (shards / "_metadata").write_bytes(b"where the bytes lie")
    fixed(read_dataset(shards, label="species"), tmp_path / "fixed", {0: 1})
    assert {file.name for file in (tmp_path / "fixed").iterdir()} == {"data", "README.md"}


def test_cells_keep_their_types_in_the_copy_of_an_ods_file(tmp_path):
    def row(code, number, label):
        text = '<table:table-cell office:value-type="string" office:string-value="{}"/>'.format
        amount = f'<table:table-cell office:value-type="float" office:value="{number}"/>'
        clock = f'<table:table-cell office:time-value="PT{number:02}H30M00S"/>'
        cells = text(code) + (amount + clock if number else text("size") + text("at")) + text(label)
        return f"<table:table-row><table:table-cell/>{cells}</table:table-row>"

    codes = ["12e3", "10115", "true"] * 4
    rows = row("code", 0, "label") + "".join(map(row, codes, range(1, 13), "ab" * 6, strict=True))
    with zipfile.ZipFile(path := tmp_path / "parts.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    dataset = read_dataset(path, label="label", keep=["at"])
    assert dataset.columns[-1].values[0] == 5_400
    fixed(dataset, tmp_path / "fixed.xlsx", {0: 1})
    assert list(openpyxl.load_workbook(tmp_path / "fixed.xlsx").active.values)[1:4] == [
        (None, code, number, datetime.time(number, 30), label)
        for code, number, label in zip(codes, (1, 2, 3), "bba", strict=False)
    ]


def test_sparks_far_dates_survive_a_fix(pets, tmp_path):
    far = pa.array([datetime.datetime(9999, 12, 31)] * len(pets), pa.timestamp("us"))
    table = pa.Table.from_pylist(pets).append_column("valid_to", far)
    path = tmp_path / "spark.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    fixed(read_dataset(path, label="species"), out := tmp_path / "fixed.parquet", {0: 1})
    assert pq.read_table(out, coerce_int96_timestamp_unit="us")["valid_to"].chunk(0) == far


def test_a_new_label_is_nested_as_the_others_are(save, tmp_path):
    rows = [{"size": row, "meta": {"kind": {"name": "ab"[row % 2]}}} for row in range(12)]
    rows += [{"size": 1}, {"size": 2, "meta": None}, {"size": 3, "meta": {}}]
    dataset = read_dataset(save(rows, "p.jsonl"), label="meta.kind.name")
    fixed(dataset, out := tmp_path / "fixed.jsonl", dict.fromkeys([12, 13, 14], 0))
    assert [json.loads(line)["meta"] for line in out.read_text().splitlines()[12:]] == [
        rows[0]["meta"]
    ] * 3


def test_a_nested_choice_of_label_studio_stays_nested(tmp_path):
    def task(size, choice):
        item = {"from_name": "kind", "type": "choices", "value": {"choices": [choice]}}
        return {"data": {"size": size}, "annotations": [{"result": [item]}]}

    tasks = [task(row, [["pet", "cat"], ["wild", "fox"]][row % 2]) for row in range(12)]
    (path := tmp_path / "export.json").write_text(json.dumps(tasks))
    fixed(read_dataset(path), out := tmp_path / "fixed.json", {0: 1})
    assert json.loads(out.read_text())[0] == task(0, ["wild", "fox"])
