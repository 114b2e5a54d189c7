import numpy as np
import pandas as pd
import pytest

import labelsift


@pytest.fixture(scope="module")
def trained():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"shop": rng.choice(["north", "south"], 90), "items": rng.poisson(40, 90)})
    table["discount"] = rng.uniform(5, 40, 90)
    return table, labelsift.train_model(table.assign(sold=table.discount > 20), label="sold")


@pytest.mark.parametrize(
    ("factor", "words"), [(0.01, "100 times smaller"), (1_000, "1,000 times larger"), (3, None)]
)
def test_numbers_in_another_unit_are_pointed_out(trained, factor, words):
    (table, model), notes = trained, []
    model.predict(table.assign(discount=table.discount * factor), on_note=notes.append)
    assert [f"'discount' are about {words}" in note for note in notes] == [True] * bool(words)


def test_one_odd_row_is_no_sign_of_another_unit(trained):
    (table, model), notes = trained, []
    model.predict(table[:1].assign(discount=0.1), on_note=notes.append)
    assert not notes


def test_a_column_without_any_value_is_pointed_out(trained):
    (table, model), notes = trained, []
    model.predict(table.assign(discount=np.nan), on_note=notes.append)
    assert notes == ["The model has to do without 'discount', in which every cell is empty."]


def test_categories_are_known_in_any_letter_case(trained):
    (table, model), notes = trained, []
    shouted = model.predict_proba(table.assign(shop=table.shop.str.upper()), on_note=notes.append)
    assert np.array_equal(shouted, model.predict_proba(table)) and not notes


def test_numbers_in_a_column_of_dates_are_refused_unless_they_are_milliseconds():
    days = np.random.default_rng(0).integers(20, size=90)
    table = pd.DataFrame({"when": pd.Timestamp("2024-05-01") + pd.to_timedelta(days, "D")})
    model = labelsift.train_model(table.assign(late=days > 9), label="late")
    for numbers in (20_240_501 + days, 45_413 + days):
        with pytest.raises(labelsift.InputError, match=f"should hold dates, not {numbers[0]}"):
            model.predict(pd.DataFrame({"when": numbers}))
    as_in_json = table.astype("datetime64[ms]").astype("int64")
    assert np.array_equal(model.predict_proba(as_in_json), model.predict_proba(table))
