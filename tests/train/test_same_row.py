"""A row is read alike, whatever its format and the rows beside it."""

import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from labelsift import InputError, RobustClassifier, train_model
from labelsift.data import Schema, read_dataset, read_inputs


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.fixture
def first_row(tmp_path):
    """Of new rows, as read for a model that was trained on these lines of a file."""

    def read(lines, new):
        (path := tmp_path / "old.csv").write_text("\n".join(lines))
        old = read_dataset(path, label="y").columns
        if isinstance(new, str):
            (path := tmp_path / "new.csv").write_text(new)
        found = read_inputs(path if isinstance(new, str) else new, Schema.of(old))
        return [column.values[0] for column in found]

    return read


def test_in_32_bits_or_64():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(1, 6, 400) / 10 for name in "abc"})
    model = train_model(table, (table["a"] == 0.3) ^ (table["b"] > 0.3))
    assert model.predict_proba(table.astype("f4")) == pytest.approx(
        model.predict_proba(table), abs=1e-4
    )


def test_beside_a_missing_word(first_row):
    lines = ["rate,lap,y", *(f"{n * 7 % 90 / 1.25}%,{n % 9}:{10 + n},{n % 2}" for n in range(40))]
    assert first_row(lines, "rate,lap\n0.5%,5:25\nNA,NA\n") == [0.5, 325]


def test_beside_a_clock(first_row):
    lines = ["lap;kg;y", *(f"{n % 9}:{10 + n};{n * 7 % 30 + 0.25};{n % 2}" for n in range(40))]
    assert first_row(lines, "lap;kg\n5:25;2.125\n") == [325, 2.125]


def test_in_a_workbook_after_a_german_file(first_row, tmp_path):
    lines = ["kg;n;y", *(f"{1 + n % 7}.{100 + n},5;{n % 3};{n % 2}" for n in range(40))]
    new = workbook(tmp_path / "new.xlsx", [["kg", "n"], [2.125, 1], [12, 2]])
    assert first_row(lines, new) == [2.125, 1]


def test_with_a_grade_that_is_named_like_a_total(first_row):
    grades = ["Poor", "Average", "Good"]
    lines = ["state,a,b,y", *(f"{grades[n % 3]},{n % 5},{n % 7},{n % 2}" for n in range(40))]
    assert first_row(lines, "state,a,b\nAverage,4,70\n") == ["Average", 4, 70]
    with pytest.raises(InputError, match="has no rows"):
        first_row(lines, "state,a,b\nTotal,8,140\nAverage,4,70\n")


def test_a_time_of_day_in_each_format(tmp_path):
    minutes = np.random.default_rng(0).integers(1_440, size=30).tolist()
    rows = [[datetime.time(*divmod(each, 60)), each % 2] for each in minutes]
    table = pd.DataFrame(rows, columns=["start", "y"])
    table.to_csv(tmp_path / "t.csv", index=False)
    for data in (table, tmp_path / "t.csv", workbook(tmp_path / "t.xlsx", [list(table), *rows])):
        (column,) = read_dataset(data, label="y").columns
        assert column.kind == "number" and column.values.tolist() == [60 * m for m in minutes]


def test_a_task_that_nobody_has_annotated(tmp_path):
    (path := tmp_path / "todo.json").write_text(json.dumps([{"data": {"x": 2}, "annotations": []}]))
    assert read_inputs(path, Schema({"x": "number"}))[0].values.tolist() == [2]


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_as_a_matrix_after_a_frame_with_a_column_left_out():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["a", "b"])
    table.insert(0, "constant", 1.0)
    model = RobustClassifier().fit(table, table["a"] > 0)
    assert np.array_equal(model.predict_proba(table.to_numpy()), model.predict_proba(table))
