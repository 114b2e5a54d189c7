"""A fixed copy differs from its source in the chosen labels and rows alone."""

import csv
import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from labelsift import InputError
from labelsift.data import (
    Schema,
    fixed_frame,
    make_edits,
    match_probs,
    read_dataset,
    read_inputs,
    write_csv,
    write_fixed,
)

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
CLASSES = ["cat", 'a "b", c', "=SUM(A1)", "<é>;\n|&", "007", "NA"]
cells = st.text("ab é,;\t|\"\n'<&\\", max_size=8)


@st.composite
def tasks(draw):
    """Rows, the new label of some, and others to drop. Twelve rows stay, with every class twice."""
    labels = draw(st.lists(st.sampled_from([*CLASSES, ""]), min_size=1, max_size=6))
    labels = draw(st.permutations([(c, False) for c in CLASSES * 2] + [(c, True) for c in labels]))
    order = draw(st.permutations(["text", "size", "y"]))
    rows, relabel, drop = [], {}, set()
    for number, (label, free) in enumerate(labels):
        row = {"text": draw(cells), "size": number + 0.5, "y": label}
        rows.append({name: row[name] for name in order})
        if free and (new := draw(st.sampled_from([*CLASSES, None]))):
            relabel[number] = new
        elif free:
            drop.add(number)
    return rows, relabel, drop


def fixed(path, relabel, drop=(), label="y"):
    dataset = read_dataset(path, label=label)
    codes = {row: dataset.labels.values.index(new) for row, new in relabel.items()}
    out = path.with_stem("fixed")
    write_fixed(dataset.source, make_edits(label, dataset.labels, codes, drop), out)
    return out


def expected(rows, relabel, drop):
    return [row | {"y": relabel.get(n, row["y"])} for n, row in enumerate(rows) if n not in drop]


@settings(seeded, max_examples=80)
@given(
    tasks(),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["", "Our pets\n\n"]),
    st.booleans(),
)
def test_csv_keeps_every_other_byte(tmp_path, task, separator, end, encoding, title, last_end):
    rows, relabel, drop = task
    quoted = {n for n, row in enumerate(rows) if n % 2 or set(row["y"]) & {separator, '"', "\n"}}

    def saved(rows, skip=()):
        text = io.StringIO()
        text.write(title + separator.join(rows[0]) + end)
        for number, row in enumerate(rows):
            quoting = csv.QUOTE_NONNUMERIC if number in quoted else csv.QUOTE_MINIMAL
            writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
            writer.writerows([] if number in skip else [row.values()])
        cut = not last_end and len(rows) - 1 not in skip
        return text.getvalue().removesuffix(end if cut else "").encode(encoding)

    (path := tmp_path / "p.csv").write_bytes(saved(rows))
    out = fixed(path, relabel, drop)
    assert out.read_bytes() == saved(expected(rows, relabel, ()), drop)
    labels = [row["y"] or None for row in expected(rows, relabel, drop)]
    assert read_dataset(out, label="y").labels.given.tolist() == labels


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", ".xlsx"])
@settings(seeded, max_examples=20)
@given(task=tasks())
def test_read_fix_read_changes_only_the_chosen_labels(save, suffix, task):
    rows, relabel, drop = task
    if suffix == ".xlsx":  # openpyxl would save this class as a formula
        rows = [row | {"y": row["y"].lstrip("=")} for row in rows]
        relabel = {row: new.lstrip("=") for row, new in relabel.items()}
    out = fixed(save(rows, "p" + suffix), relabel, drop)
    wanted = save(expected(rows, relabel, drop), "wanted" + suffix)

    def seen(path):
        columns = read_inputs(path, Schema({"text": "text", "size": "number"}))
        return [c.values.tolist() for c in columns], list(
            read_dataset(path, label="y").labels.given
        )

    assert seen(out) == seen(wanted)
    assert suffix != ".jsonl" or out.read_bytes() == wanted.read_bytes()


def test_untidy_csv_stays_untidy(tmp_path):
    lines = [
        "x, z, y,",
        *(f'{n}, "a, b", {"ab"[n % 2]},' for n in range(12)),
        "",
        ",,,",
        "12",
        "Total,3",
    ]
    (path := tmp_path / "p.csv").write_text("\r".join(lines), newline="")
    lines[1], lines[15] = '0, "a, b", b,', "12,,a"
    assert fixed(path, {0: "b", 12: "a"}).read_bytes() == "\r".join(lines).encode()


def test_json_lists_and_absent_keys(tmp_path):
    rows = [{"x": n, "meta": {"y": n % 2}} for n in range(12)] + [{"meta": {}}, {"meta": None}, {}]
    (path := tmp_path / "p.json").write_text(json.dumps([*rows, {"x": 1}], indent=2))
    out = fixed(path, {0: 1, 12: 0, 13: 1, 14: 0}, {1, 15}, "meta.y")
    assert json.loads(out.read_text())[0] == {"x": 0, "meta": {"y": 1}}
    assert read_dataset(out, label="meta.y").labels.given.tolist() == [1, *[0, 1] * 5, 0, 1, 0]


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def ledger(tmp_path):
    """A title, a gap, a styled label, a filled-down formula with its results, another sheet."""
    book = openpyxl.Workbook()
    book.active["B1"] = "Ledger"
    for row in range(3, 16):
        values = ["x", "double", "y"] if row == 3 else [row % 5, "=0", ["=1+1", 7][row % 2]]
        for column, value in enumerate(values, 2):
            book.active.cell(row, column, value)
        book.active.cell(row, 4).data_type = "n" if values[2] == 7 else "s"
    book.active["D5"].font = openpyxl.styles.Font(bold=True)
    book.create_sheet("Other")["A1"] = "=SUM(Sheet!B4:B15)"
    book.save(path := tmp_path / "p.xlsx")

    parts, blank = parts_of(path), b"<f>0</f><v></v>"
    sheet = (
        parts["xl/worksheets/sheet1.xml"].replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
    )
    sheet = sheet.replace(blank, b'<f t="shared" ref="C4:C15" si="0">B4*2</f><v>8</v>', 1)
    parts["xl/worksheets/sheet1.xml"] = sheet.replace(blank, b'<f t="shared" si="0"/><v>6</v>')
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def test_a_workbook_changes_in_its_label_cells_only(ledger):
    out = fixed(ledger, {1: "=1+1", 2: "7"})
    before, after = parts_of(ledger), parts_of(out)
    assert [name for name in before if before[name] != after[name]] == ["xl/worksheets/sheet1.xml"]
    old, new = (openpyxl.load_workbook(path, data_only=True).active for path in (ledger, out))
    changed = [c.coordinate for row in new for c in row if c.value != old[c.coordinate].value]
    assert changed == ["D5", "D6"]
    assert (new["D5"].value, new["D5"].data_type, new["D5"].font.bold) == ("=1+1", "s", True)
    assert (new["D6"].value, new["C4"].value) == (7, 8)


def test_dropping_a_row_leaves_formulas_pointing_at_their_cells(ledger):
    out = fixed(ledger, {}, [0])
    sheet = openpyxl.load_workbook(out).active
    assert (sheet["B4"].value, sheet["C5"].value, sheet["C15"].value) == (None, "=B5*2", "=B15*2")
    assert len(read_dataset(out, label="y")) == 11


def test_a_plain_workbook_closes_the_gap(pets, save):
    out = fixed(save(pets, "p.xlsx"), {}, [1, 39], "species")
    assert pd.read_excel(out)["note"].tolist() == [row["note"] for row in [pets[0], *pets[2:39]]]


@pytest.mark.parametrize("name", ["p.csv", "p.xlsx", "p.jsonl", "p.parquet"])
def test_a_class_that_no_row_had(pets, save, name):
    dataset = read_dataset(path := save(pets, name), label="species")
    probs = pd.DataFrame(0.25, range(40), ["cat", "dog", "émeu", "=<ant>"])
    edits = make_edits("species", match_probs(probs, dataset.labels)[1], {2: 3}, [])
    write_fixed(dataset.source, edits, out := path.with_stem("fixed"))
    assert read_dataset(out, label="species").labels.given[2] == "=<ant>"


@pytest.mark.parametrize("convert", [lambda table: table, pl.from_pandas, pa.Table.from_pandas])
def test_a_table_comes_back_as_its_own_type(convert):
    frame = pd.DataFrame(
        {"x": np.arange(12) / 3, "y": pd.Categorical(["a", "b"] * 6)}, index=range(5, 17)
    )
    table = convert(frame)
    result = fixed_frame(table, make_edits("y", read_dataset(table, label="y").labels, {0: 1}, [1]))
    assert type(result) is type(table)
    assert read_dataset(result, label="y").labels.given.tolist() == ["b"] + ["a", "b"] * 5
    assert read_dataset(table, label="y").labels.given[0] == "a"
    if table is frame:
        assert result.dtypes.equals(frame.dtypes) and list(result.index[:2]) == [5, 7]
    else:
        assert result.schema == table.schema


def test_outputs_that_are_refused(pets, save, photos, tmp_path):
    table, folder = read_dataset(save(pets, "p.csv"), label="species"), read_dataset(photos)
    (tmp_path / "link.csv").symlink_to("p.csv")
    for dataset, out, message in [
        (table, "p.csv", "change the input"),
        (table, "link.csv", "change the input"),
        (table, "o.xlsx", "Name it o.csv"),
        (table, "photos", "is a folder"),
        (folder, "photos/train/fixed", "change the input"),
        (folder, ".", "exists already"),
    ]:
        with pytest.raises(InputError, match=message):
            edits = make_edits(dataset.source.label, dataset.labels, {0: 1}, [])
            write_fixed(dataset.source, edits, tmp_path / out)


def test_our_own_csv_guards_formulas_and_nothing_else(tmp_path):
    same = ["-1", "+1", "007", "NA", "-", "-0.5e3", 'a,"b"\nc', "<script>", "é"]
    formulas = ["=SUM(A1)", "+A1", "-1+A1", "@x", " =1", "\tx"]
    texts = [*same, *formulas, None]
    write_csv(
        path := tmp_path / "o.csv", ["=a", "b"], [texts, np.array([0.25] * 15 + [np.nan], "f4")]
    )
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=a", "b"]
    assert rows == [[text, "0.25"] for text in same + ["'" + f for f in formulas]] + [["", ""]]


@pytest.mark.parametrize("index", [pd.RangeIndex(40, name="patient"), pd.RangeIndex(900, 980, 2)])
def test_a_parquet_files_range_index_outlasts_a_drop(index, pets, tmp_path):
    table = pd.DataFrame(pets, index)
    table.to_parquet(tmp_path / "pets.parquet")
    out = fixed(tmp_path / "pets.parquet", {}, {3}, "species")
    pd.testing.assert_frame_equal(pd.read_parquet(out), table.drop(index[3]))


def test_a_dropped_row_leaves_merged_cells_and_a_block_beside_the_table(tmp_path):
    book = openpyxl.Workbook()
    for cells in [("site", "x", "y"), *((f"s{r}", r % 5, "ab"[r % 2]) for r in range(2, 22))]:
        book.active.append(cells)
    book.active.merge_cells("A4:A6")
    book.active["E8"] = 0.19
    book.save(tmp_path / "book.xlsx")
    sheet = openpyxl.load_workbook(fixed(tmp_path / "book.xlsx", {}, {2, 6, 9})).active
    left = {cell.coordinate: cell.value for row in (4, 8, 11) for cell in sheet[row] if cell.value}
    assert left == {"A4": "s4", "E8": 0.19}


def test_a_relabelled_image_takes_its_companion_file_along(photos):
    (photos / "test" / "cat" / "0.json").write_text("boxes")
    out = fixed(photos, {0: "dog"}, label="label")
    assert [path.relative_to(out).as_posix() for path in out.rglob("*.json")] == [
        "test/dog/0-2.json"
    ]
