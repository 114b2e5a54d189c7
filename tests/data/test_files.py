"""Files as people save them read like clean ones, or the message names the cause."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

from labelsift import InputError
from labelsift.data import read_dataset, reread, row_keys
from labelsift.data.formats import workbook


@pytest.fixture
def clean(pets, save, content):
    return content(read_dataset(save(pets, "clean.csv"), label="species"))


def test_kinds_and_values(pets, save):
    dataset = read_dataset(save(pets, "pets.csv"), label="species")
    kinds = ["number", "number", "category", "date", "category", "text"]
    assert [column.kind for column in dataset.columns] == kinds
    weight, _, town, born, _, note = (column.values for column in dataset.columns)
    assert weight[0] == pets[0]["weight"] and np.isnan(weight[3]) and town[4] is None
    assert born[0] == pd.Timestamp(pets[0]["born"]).timestamp()
    assert note[7] == pets[7]["note"]
    assert not dataset.notes


@pytest.mark.parametrize("name", ["p.xlsx", "p.parquet", "p.jsonl"])
def test_every_format_gives_the_same(pets, save, content, clean, name):
    assert content(read_dataset(save(pets, name), label="species")) == clean


@pytest.mark.parametrize("load", [pd.read_parquet, pl.read_parquet, pq.read_table])
def test_every_data_frame_gives_the_same(pets, save, content, clean, load):
    table = load(save(pets, "p.parquet"))
    dataset = read_dataset(table, label="species")
    assert content(dataset) == clean
    assert dataset.backend == type(table).__module__.partition(".")[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
def test_encodings_and_separators(pets, save, content, clean, encoding, delimiter):
    path = save(pets, "p.csv", encoding, delimiter=delimiter, lineterminator="\r\n")
    assert content(read_dataset(path, label="species")) == clean


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: str(x).replace(".", ","),
        lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")) + " €",
        lambda x: f"${x:,.2f}",
        lambda x: f" {x:,.2f}".replace(",", "\xa0"),
    ],
)
def test_numbers_as_people_write_them(pets, save, content, clean, spell):
    rows = [row | {"weight": spell(row["weight"]) if row["weight"] else "n/a"} for row in pets]
    assert content(read_dataset(save(rows, "p.csv", delimiter=";"), label="species")) == clean


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%B %d, %Y", "%Y/%m/%d"])
def test_dates_as_people_write_them(pets, save, content, clean, pattern):
    rows = [row | {"born": row["born"].strftime(pattern)} for row in pets]
    assert content(read_dataset(save(rows, "p.csv"), label="species")) == clean


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["01/02/2024", "03/04/2024", "01/02/2024"], "day/month/year"),
        (["850", "1.234", "2.500"], "decimals"),
        ([*"123456789" * 2, "about 3"], "'about 3'"),
    ],
)
def test_doubtful_cells_are_stated(save, cells, note):
    rows = [{"x": cells[row % len(cells)], "y": "ab"[row % 2]} for row in range(40)]
    assert note in " ".join(read_dataset(save(rows, "p.csv"), label="y").notes)


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: ["Pets, 2024", "species", "", *lines],
        lambda lines: [*lines[:5], "", ",,,,,,", "  ", *lines[5:], ""],
        lambda lines: [line + "," for line in lines],
        lambda lines: [lines[0], *(line + "," for line in lines[1:])],
        lambda lines: [*lines[:9], lines[0], *lines[9:]],
        lambda lines: [*lines, "Total,120,,,,,", "Source: the vet"],
    ],
)
def test_lines_that_are_no_rows(pets, save, content, clean, change):
    path = save(pets, "p.csv")
    path.write_text("\n".join(change(path.read_text().splitlines())))
    assert content(read_dataset(path, label="species")) == clean


def test_quoted_line_breaks_stay_in_one_row(pets, save):
    pets[2]["note"] = 'first "line"\r\nsecond, line'
    dataset = read_dataset(save(pets, "p.csv"), label="species")
    assert len(dataset) == 40
    assert dataset.columns[-1].values[2] == 'first "line"\nsecond, line'


def test_stray_quotes_in_tsv_swallow_no_row(tmp_path):
    lines = [f'"oh, a fine film number {row}\t{row % 2}' for row in range(20)]
    (path := tmp_path / "p.tsv").write_text("\n".join(["text\ty", *lines]))
    assert read_dataset(path, label="y").columns[0].values[19] == '"oh, a fine film number 19'

    lines = [f"a fine film number {row}\t{row % 2}" for row in range(20)]
    lines[3], lines[9] = '"oh, it opens\t1', 'and it closes"\t1'
    path.write_text("\n".join(["text\ty", *lines]))
    assert len(read_dataset(path, label="y")) == 20


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        (6, "1,2,3,4,5,6,7,8", "line 7: 8 cells, but the header has 7"),
        (6, '1,2,"Oslo,4,5,6,cat', "line 7: a cell opens a quote"),
        (0, "a,b,c,d,e,a,species", "line 1: two columns are named 'a'"),
    ],
)
def test_broken_lines_are_named(pets, save, line, text, message):
    lines = (path := save(pets, "p.csv")).read_text().splitlines()
    path.write_text("\n".join([*lines[:line], text, *lines[line + 1 :]]))
    with pytest.raises(InputError, match=message):
        read_dataset(path, label="species")


def test_finding_the_label_column(pets, save):
    path = save([{f"{name} ": value for name, value in row.items()} for row in pets], "p.csv")
    assert read_dataset(path, label="Species").source.label == "species"
    with pytest.raises(InputError, match="nearest names are 'species'"):
        read_dataset(path, label="speceis")
    with pytest.raises(InputError, match="no column 'cat'"):
        read_dataset(path, label="cat")
    with pytest.raises(InputError, match="Likely ones: 'species'"):
        read_dataset(path)


def test_another_encoding_can_be_named(save):
    path = save([{"x": row % 3, "y": "猫犬"[row % 2]} for row in range(12)], "p.csv", "shift_jis")
    dataset = read_dataset(path, label="y", encoding="shift_jis")
    assert reread(dataset.source).labels.classes == ["犬", "猫"]


def test_the_sheet_with_the_label_is_used(pets, save, content, clean):
    book = openpyxl.load_workbook(path := save(pets, "p.xlsx"))
    data = book.active
    data.insert_rows(1, 3), data.insert_cols(1, 2)
    data["B2"] = "Our pets"
    book.create_sheet("Legend", 0).append(["species", "meaning"])
    book.create_sheet("Empty")
    book.save(path)
    assert content(read_dataset(path, label="species")) == clean

    book.copy_worksheet(data).title = "Older"
    book.save(path)
    with pytest.raises(InputError, match=r"'Older'.*--sheet"):
        read_dataset(path, label="species")
    assert read_dataset(path, label="species", sheet="older").source.sheet == "Older"


def test_workbook_cells_keep_their_detail(save):
    rows = [{"x": (row + 0.1) * 1e-12, "y": [1, "NA", "007"][row % 3]} for row in range(12)]
    dataset = read_dataset(save(rows, "p.xlsx"), label="y")
    assert dataset.labels.classes == ["007", "1", "NA"]
    np.testing.assert_allclose(dataset.columns[0].values, [row["x"] for row in rows], rtol=1e-14)


def test_workbook_limits(pets, save, monkeypatch):
    book = openpyxl.load_workbook(path := save(pets, "p.xlsx"))
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    assert len(read_dataset(path, label="species")) == 40
    book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(InputError, match="cells up to its last one"):
        read_dataset(path, label="species")
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match="unpacked"):
        read_dataset(path, label="species")


def test_nested_json_and_vectors(save):
    rows = [{"v": [row, 0.5], "meta": {"label": row % 2, "size": row % 5}} for row in range(12)]
    dataset = read_dataset(save(rows, "p.jsonl"), label="meta.label")
    assert [(c.name, c.kind) for c in dataset.columns] == [("v", "vector"), ("meta.size", "number")]
    assert dataset.labels.values == [0, 1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.csv", "", "empty"),
        ("p.csv", "x,y", "Too few rows"),
        ("p.csv", "x,y\n" + "a" * 16_000_001 + ",1\n" + "b,0\n" * 9, "bytes in one cell"),
        ("p.csv", ",".join(map(str, range(100_001))), "columns, and the limit"),
        ("p.parquet", "x,y", "cannot be read as Parquet"),
        ("p.xlsx", "x,y", "no workbook"),
        ("p.docx", "x,y", ".docx files cannot be read"),
        ("p.jsonl", '{"y": 1}\n{"y": }', "line 2"),
        ("p.jsonl", '{"y": 1, "y": 2}', "same name"),
        ("p.jsonl", '{"a":' * 40 + "1" + "}" * 40, "levels deep"),
        ("p.jsonl", '{"a":' + "[" * 100_000, "levels deep"),
    ],
    ids=range(11),
)
def test_unreadable_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path / name, label="y")


def test_a_zip_file_is_no_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "p.xlsx", "w") as archive:
        archive.writestr("a.txt", "a")
    with pytest.raises(InputError, match="no workbook"):
        read_dataset(tmp_path / "p.xlsx", label="y")


def test_reread_repeats_the_options_and_notices_a_change(pets, save, content):
    first = read_dataset(
        path := save(pets, "p.csv"), label="species", ignore="Visits", text=["town"]
    )
    assert first.ignored.keys() == {"visits"} and first.columns[1].kind == "text"
    assert content(reread(first.source)) == content(first)
    save(pets[1:], "p.csv")
    with pytest.raises(InputError, match="has changed since the audit"):
        reread(first.source)
    path.unlink()
    with pytest.raises(InputError, match="is gone"):
        reread(first.source)


def test_reading_is_light_and_keys_are_the_same_in_another_process(pets, save):
    paths = [save(pets, name) for name in ("p.csv", "p.parquet", "p.xlsx", "p.jsonl")]
    script = (
        "import sys; from labelsift.data import read_dataset, row_keys\n"
        "for path in sys.argv[1:]:\n"
        "    print(row_keys(read_dataset(path, label='species').columns, 40).tolist())\n"
        "assert not {'pandas', 'scipy', 'sklearn', 'polars', 'openpyxl'} & set(sys.modules)"
    )
    lines = subprocess.check_output([sys.executable, "-c", script, *paths], text=True).splitlines()
    keys = row_keys(read_dataset(paths[0], label="species").columns, 40).tolist()
    assert list(map(json.loads, lines)) == [keys] * 4
