"""New rows too few to show how they are spelt."""

from datetime import time

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import labelsift
from labelsift import InputError
from labelsift.data import Schema, read_dataset, read_inputs
from labelsift.data.formats import csv_pieces
from labelsift.data.schema import column_styles
from labelsift.data.units import column_spans
from labelsift.features.tables import level_codes

# In 4 March and 3 April, swapping day and month also swaps the class.
NEW_DAYS, SEASONS = pd.to_datetime(["2020-03-04", "2020-04-03"]), ["early", "late"]


def trained(spelling, tmp_path):
    days = pd.Timestamp("2020-02-01") + pd.to_timedelta(
        np.random.default_rng(0).integers(100, size=300), "D"
    )
    labels = np.where(days < "2020-03-20", "early", "late")
    table = pd.DataFrame({"day": days.strftime(spelling), "season": labels})
    return labelsift.load_model(labelsift.train_model(table, label="season").save(tmp_path / "m"))


@pytest.mark.parametrize("spelling", ["%m/%d/%Y", "%d/%m/%Y"])
def test_new_dates_that_fit_both_orders_are_read_as_the_training_rows_were(spelling, tmp_path):
    model = trained(spelling, tmp_path)
    assert list(model.predict(pd.DataFrame({"DAY": NEW_DAYS.strftime(spelling)}))) == SEASONS
    # Dates that prove their own order keep it.
    assert list(model.predict(pd.DataFrame({"day": ["04/03/2020", "25/04/2020"]}))) == SEASONS


def test_they_are_refused_if_the_training_rows_do_not_tell(tmp_path):
    with pytest.raises(InputError, match="day or the month first"):
        trained("%Y-%m-%d", tmp_path).predict(pd.DataFrame({"day": NEW_DAYS.strftime("%m/%d/%Y")}))


def prices(spell):
    amounts = np.random.default_rng(0).uniform(0, 2000, 120)
    return pd.DataFrame({"price": map(spell, amounts)}), np.where(amounts > 600, "dear", "cheap")


def test_a_lone_number_is_read_as_the_training_rows_were(command, tmp_path):
    X, y = prices(lambda amount: f"{amount:,.2f}".translate(str.maketrans(",.", ".,")))
    labelsift.train_model(X, y).save(tmp_path / "model")
    (tmp_path / "new.csv").write_text("Prices\n\nid,price,shop\n1,1.634,a\n2,on request,b\n")
    shown = " ".join(command("predict", "model", "new.csv").stdout.split())
    assert pd.read_csv(tmp_path / "predictions.csv")["predicted"][0] == "dear"
    assert "1 above the header" in shown and "count as missing: 1, as 'on request'" in shown


def test_also_for_an_estimator_that_gets_our_features():
    X, y = prices(lambda amount: f"{amount:.2f}".replace(".", ","))
    model = labelsift.RobustClassifier(LogisticRegression()).fit(X.assign(shop=["a", "b"] * 60), y)
    assert list(model.predict(pd.DataFrame({"price": ["1,634"], "shop": ["a"]}))) == ["cheap"]


@pytest.mark.parametrize(
    ("old", "new", "expected", "guess"),
    [
        ("1,234.5", "x;z\n1,234;7", 1234, None),
        ("12,5", 'x,z\n"1,234",7', 1.234, None),
        ("1.234,5", "x,z\n1.234,7", 1234, None),
        ("12.5", "x;z\n1.234;7", 1.234, None),
        ("12", "x,z\n1.234,7", 1.234, None),
        # The training rows had no such mark.
        ("12.5", "x;z\n1,234;7", 1.234, "',' of numbers like 1,234 was taken to set off decimals"),
        ("12", "x;z\n1.234;7", 1234, "'.' of numbers like 1.234 was taken to set off thousands"),
        # The column itself, or another, proves that this file is spelt the other way.
        ("1.234,5", "x,z\n1.234,7\n2.5,7", 1.234, None),
        ("12,5", 'x,z\n"1,234",7.5', 1234, "set off thousands"),
    ],
)
def test_what_settles_a_doubtful_number(old, new, expected, guess, tmp_path):
    rows = {"x": [old] * 10, "z": [old] * 10}
    styles = column_styles(read_dataset(rows, [0, 1] * 5, keep=["x", "z"]).columns)
    (path := tmp_path / "new.csv").write_text(new)
    notes = []
    x, _ = read_inputs(path, Schema({"x": "number", "z": "number"}, styles), on_note=notes.append)
    assert x.values[0] == expected
    assert [guess in note for note in notes] == [True] * bool(guess)


def test_a_file_that_is_read_in_pieces_has_its_style_too(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_pieces, "PIECE_BYTES", 100)
    (path := tmp_path / "old.csv").write_text(
        "x;n;y\n" + "1,5;1;a\n2,5;2;b\n1,5;2;b\n2,5;1;a\n" * 20
    )
    assert column_styles(read_dataset(path, label="y", keep="n").columns) == {"x": "0,5"}


@pytest.mark.parametrize("columns", [["x", "y", "z"], ["x", "y"]])
def test_a_short_sheet_of_new_rows_does_not_lose_to_the_training_sheet(columns, tmp_path):
    old = pd.DataFrame(np.ones((30, 3)), columns=["x", "y", "z"])
    with pd.ExcelWriter(tmp_path / "both.xlsx") as book:
        old.to_excel(book, sheet_name="old")
        old[columns][:2].to_excel(book, sheet_name="new")
    with pytest.raises(InputError, match="Choose one with --sheet"):
        read_inputs(tmp_path / "both.xlsx", Schema(dict.fromkeys(old, "number")))


def test_a_dict_of_one_row_is_not_read_letter_by_letter():
    with pytest.raises(InputError, match="single row in a list"):
        read_inputs({"review": "a fine film"}, Schema({"review": "text"}))


def test_an_empty_text_keeps_its_place_but_a_blank_line_is_no_row(tmp_path):
    (tmp_path / "new.csv").write_text('text\nfine\n""\n\n \ndull\n""\n')
    (column,) = read_inputs(tmp_path / "new.csv", Schema({"text": "text"}))
    assert list(column.values) == ["fine", None, "dull", None]


BORN = ["1941-03-15", "1955-07-20", "1998-01-30"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["01234", "10001", "94105"], [1234, 10001, 94105]),
        (["2", "A", "B"], ["2.0", "a", "B"]),
        ([None, "red", "blue"], ["\\N", "red", "blue"]),
        (["None", "red", "blue"], [None, "red", "blue"]),
        ([True, False, None], [1, 0, None]),
        (["yes", "no", "yes"], ["T", "F", "T"]),
        ([1, 0, 1], ["True", "False", "True"]),
        (["7%", "0%", "25%"], [0.07, 0, 0.25]),
        (["7%", "0%", "25%"], [7, 0, 25]),
        ([0.07, 0, 0.25], ["7%", "0%", "25%"]),
        ([7, 0, 25], ["7%", "0%", "25%"]),
        (["13:45", "9:10", "22:00"], ["13:45:00", "09:10:00", "22:00:00"]),
        (["13:45", "9:10", "22:00"], [time(13, 45), time(9, 10), time(22)]),
        (["13:45", "9:10", "22:01"], ["0:13:45", "0:09:10", "0:22:01"]),
        (["13:45:00", "09:10:00", "22:00:00"], ["13:45", "9:10", "22:00"]),
        (["2%", "1%", "100%"], [2, 1, 100]),
        (BORN, ["03/15/41", "07/20/55", "01/30/98"]),
        (["15-Mar-41", "20-Jul-55", "30-Jan-98"], BORN),
    ],
)
def test_another_program_s_spelling_gives_the_same_features(old, new, tmp_path):
    rows = {"x": old * 10, "y": ["a", "b"] * 15}
    labelsift.train_model(rows, label="y", keep="x").save(tmp_path / "m")
    model = labelsift.load_model(tmp_path / "m")
    read = (read_inputs({"x": each}, model.schema) for each in (old, new))
    np.testing.assert_array_equal(*(model.featurizer.transform(each).table for each in read))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (["3:45", "1:05:00"], "3:45", 225),
        (["1%", "100%"], "2", 2),
        ([0.01, 1], "2%", 0.02),
        (["01-Jan-00", "01-Jan-24"], "1969-12-31", -86_400),
    ],
)
def test_a_lone_cell_is_not_moved_out_of_the_training_range(old, new, expected):
    (column,) = read_dataset({"x": old * 10}, [0] * 10 + [1] * 10, keep="x").columns
    (read,) = read_inputs({"x": [new]}, Schema({"x": column.kind}, spans=column_spans([column])))
    assert read.values[0] == expected


def test_a_letter_is_no_truth_value_among_other_categories():
    assert np.isnan(level_codes(np.array(["0", "no"], object), ["F", "M"])).all()
    with pytest.raises(InputError, match="should hold numbers"):
        read_inputs({"x": ["F", "M"]}, Schema({"x": "number"}))


def test_dotted_dates_are_not_taken_month_first_unless_they_were_in_training():
    new, kinds = {"x": ["11.03.2023"]}, {"x": "date"}
    with pytest.raises(InputError, match="day or the month"):
        read_inputs(new, Schema(kinds, {"x": "month first, no dots"}))
    styles = column_styles(
        read_dataset({"x": ["03.25.2023"] * 9 + ["04.01.2023"]}, [0, 1] * 5).columns
    )
    assert (
        read_inputs(new, Schema(kinds, styles))[0].values[0]
        == pd.Timestamp("2023-11-03").timestamp()
    )


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_the_estimator_warns_of_new_categories(estimator):
    X = pd.DataFrame({"x": ["red", "blue"] * 15})
    model = labelsift.RobustClassifier(estimator).fit(X, [0, 1] * 10 + [0] * 10)
    with pytest.warns(UserWarning, match="has not learnt"):
        model.predict(X.replace({"red": "rot", "blue": "blau"}))
