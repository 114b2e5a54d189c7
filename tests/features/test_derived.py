import numpy as np
import pandas as pd
import pytest

import labelsift
from labelsift.data import Column, read_dataset
from labelsift.features import Featurizer
from labelsift.features.amounts import mixed_quantity
from labelsift.features.derived import derived_columns, plan_derived, still_read
from labelsift.features.gap_codes import gap_codes
from labelsift.features.related import matches


@pytest.fixture
def orders():
    """Late ones, and those of some shops, are refunded."""
    rng = np.random.default_rng(0)
    ordered = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(200, size=600), "D")
    days, shop = rng.integers(1, 15, 600), rng.integers(24, size=600)
    table = {"ordered": ordered, "delivered": ordered + pd.to_timedelta(days, "D")}
    return pd.DataFrame(table | {"shop_code": 1_000 + 7 * shop}), (days > 10) | (shop % 3 == 0)


def test_an_audit_sees_the_time_between_dates_and_codes_in_numbers(orders):
    table, refunded = orders
    wrong = np.arange(600) % 12 == 0
    result = labelsift.audit(table, refunded ^ wrong)
    assert wrong[np.argsort(-result.p_wrong)[:50]].mean() > 0.9


def test_a_stored_model_derives_them_for_new_rows(orders, tmp_path):
    table, refunded = orders
    model = labelsift.load_model(labelsift.train_model(table[:500], refunded[:500]).save(tmp_path))
    new = table[500:].astype({"shop_code": float})
    assert np.mean(model.predict(new[new.columns[::-1]]) == refunded[500:]) > 0.95
    assert len(model.predict(new[:2].assign(shop_code=[np.nan, 5]), on_note=print)) == 2


def test_the_few_rows_of_a_code_do_not_vouch_for_each_other():
    rng, product = np.random.default_rng(0), np.arange(600) // 4
    table = pd.DataFrame(rng.normal(4 * np.eye(2)[product % 2])).assign(product_code=product * 3)
    wrong = product % 7 == 0
    assert labelsift.audit(table, product % 2 ^ wrong).p_wrong[wrong].mean() > 0.5


def derived(**cells):
    columns = read_dataset(pd.DataFrame(cells), np.arange(300) % 2).columns
    return [column.values for column in derived_columns(columns, plan_derived(columns))]


AMOUNTS = np.random.default_rng(0).uniform(10, 5_000, (2, 300)).round(2)
SORTED = np.arange(300) // 150


@pytest.mark.parametrize(
    ("form", "count"),
    [("{} kg", 1), ("R$ {:,.2f}", 1), ("<{}", 1), ("{}/{}", 2), ("{} x {}", 2), ("({}, {})", 2)],
)
def test_the_numbers_of_measures(form, count):
    cells = [form.format(*pair) if row % 5 else "Unknown" for row, pair in enumerate(AMOUNTS.T)]
    numbers, wording = derived(size=cells)
    known = np.arange(300) % 5 > 0
    assert np.array_equal(numbers[known], AMOUNTS.T[known, :count])
    assert np.isnan(numbers[~known]).all() and len(set(wording)) == 2


def test_a_model_reads_a_lone_measure_as_its_training_rows():
    weights = [f"{amount:,.2f} kg".translate(str.maketrans(",.", ".,")) for amount in AMOUNTS[0]]
    model, notes = labelsift.train_model(pd.DataFrame({"w": weights}), AMOUNTS[0] > 900), []
    new = pd.DataFrame({"w": ["1.500 kg"] * 30})
    assert model.predict(new, on_note=notes.append).all() and not notes
    model.predict(new.assign(w="1.500 g"), on_note=notes.append)
    assert "'# g'" in notes[0]


def test_tags_in_another_case_or_as_a_list():
    has = np.random.default_rng(0).random((300, 8)) < 0.5
    lists = [np.array([*"abcdefgh"])[row].tolist() for row in has]
    model = labelsift.train_model(pd.DataFrame({"tags": map(", ".join, lists)}), has[:, 3])
    shouted = [[tag.upper() for tag in tags] for tags in lists]
    assert np.array_equal(model.predict(pd.DataFrame({"tags": shouted})), has[:, 3])


def test_codes_that_only_look_like_measures_stay_categories():
    versions = [f"1.{row % 7}.{row % 11}" if row % 5 else "other" for row in range(300)]
    assert [set(each) for each in derived(version=versions)] == [{"#", "other"}]
    columns = read_dataset(pd.DataFrame({"seat": [f"{n}A" for n in range(50)] * 6}), SORTED).columns
    assert still_read(columns, plan_derived(columns)) == columns


@pytest.mark.parametrize(
    "cells",
    [
        [f"{row % 100}/{2020 + row // 100}" for row in range(300)],
        [f"{seconds:.2f} s" for seconds in AMOUNTS[0].cumsum()],
        [f"{round(n * 100)}{('cat', 'dog')[y]}" for n, y in zip(AMOUNTS[0], SORTED, strict=True)],
        [f"P{row}({('cat', 'dog')[y]})_v1" for row, y in enumerate(SORTED)],
    ],
)
def test_ids_that_look_like_measures_stay_out(cells):
    assert "ref" in read_dataset(pd.DataFrame({"ref": cells, "x": AMOUNTS[1]}), SORTED).ignored


def test_grades_tags_and_pairs():
    rng = np.random.default_rng(0)
    answers = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "No idea"]
    np.testing.assert_equal(derived(answer=answers * 60)[0][:5], [-2, -1, 0, 1, np.nan])
    has = (rng.random((300, 8)) < 0.4) | (np.arange(8) == np.arange(300)[:, None] % 8)
    assert np.array_equal(
        derived(tags=[", ".join(np.array([*"abcdefgh"])[r]) for r in has])[0], has
    )
    short = rng.random(300) < 0.3
    assert np.array_equal(derived(due=AMOUNTS[0], paid=AMOUNTS[0] - 5 * short)[0] > 0, short)
    lands = np.array([f"land {letter}" for letter in "abcdefghijkl"])
    home = rng.integers(12, size=300)
    assert np.array_equal(derived(billed=lands[home], sent=lands[home - short])[0], ~short)
    assert not derived(one=AMOUNTS[0], other=AMOUNTS[1], billed=lands[home])


@pytest.mark.parametrize("form", ["u{1}@{0}.org", "{0}-{1}"])
def test_an_id_whose_stem_tells_is_named_and_can_be_kept(form):
    kinds = np.random.default_rng(0).integers(3, size=300)
    cells = [form.format("abc"[kind], 7 * row) for row, kind in enumerate(kinds)]
    table, labels = pd.DataFrame({"contact": cells, "idle": AMOUNTS[0]}), kinds == 0
    assert "give it to --keep" in read_dataset(table, labels).notes[0]
    views = Featurizer().fit_transform(read_dataset(table, labels, keep="contact").columns)
    assert views.dense.shape[1] == 4


def test_the_letters_of_aligned_sequences():
    letters = np.random.default_rng(0).choice([*"ACGT"], (300, 12))
    assert np.array_equal(derived(dna=[*map("".join, letters)]), letters.T)
    assert not derived(dna=["".join(row) * (1 + at % 3) for at, row in enumerate(letters)])
    assert len(derived(dna=["ACGTACGTA", *map("".join, letters[1:])])) == 12


@pytest.mark.parametrize(
    "spelt",
    [
        lambda n: f"{n // 60}h {n % 60}m" if n >= 60 else f"{n}m",
        lambda n: f"{n / 100} kg" if n >= 100 else f"{10 * n} g",
        lambda n: f"${n / 100}M" if n >= 100 else f"${10 * n}K",
        lambda n: f"{n // 7} weeks" if n % 7 == 0 else f"{n} days",
    ],
)
def test_amounts_in_mixed_units_are_put_on_one_scale(spelt):
    sizes = np.random.default_rng(0).integers(1, 200, 300)
    found = derived(size=[*map(spelt, sizes.tolist())])[0]
    assert found / sizes == pytest.approx(found[0] / sizes[0])


@pytest.mark.parametrize(
    ("cells", "quantity"),
    [(["1.7 m", "1.8"], None), (["20 cm x 1 m"], None), (["9 ms", "2 s", "N/A"], "time")],
)
def test_what_counts_as_mixed_units(cells, quantity):
    assert mixed_quantity(cells) == quantity


def test_measures_have_the_decimal_mark_of_the_tables_numbers():
    grams = np.random.default_rng(0).integers(500, 3_000, 300)
    weight = [f"{each:,} g".replace(",", ".") for each in grams]
    price = [f"{each:.2f}".replace(".", ",") for each in AMOUNTS[0]]
    assert np.array_equal(derived(weight=weight, price=price)[0][:, 0], grams)


def test_categories_match_in_any_letter_case():
    cells = np.array([["Peru", "Peru", "Peru", None], ["PERU", "Chile", "n/a", "Peru"]], object)
    assert np.array_equal(matches(*cells), [1, 0, np.nan, np.nan], equal_nan=True)


def test_pairs_that_may_have_an_order_are_kept_beside_their_tags():
    ends = np.random.default_rng(0).permuted(np.tile([*"ABCDEFGHIJKLMNOP"], (300, 1)), axis=1)
    columns = read_dataset(pd.DataFrame({"route": [*map("|".join, ends[:, :2])]}), SORTED).columns
    plan = plan_derived(columns)
    assert plan[0][0] == "tags" and still_read(columns, plan) == columns


@pytest.mark.parametrize(
    ("numbers", "codes"),
    [
        ([*range(30), -999.9, -999.9], [-999.9]),
        ([*range(30), 9998, 9999, 9999], [9998, 9999]),
        ([*range(30), -9, *[-1] * 9], [-9, -1]),
        ([*range(-1, 30)] * 5, []),
        ([*range(99), 99, 99], []),
        ([*range(30), 5_000, 5_000], []),
        ([0, 1, *[-1] * 9], []),
    ],
)
def test_numbers_that_stand_for_gaps(numbers, codes):
    assert gap_codes(np.array(numbers, float)) == codes


def test_codes_for_gaps_are_told_apart():
    column = Column("months", "number", np.array([*range(30), *[-1, -8, -9] * 9], float))
    views = Featurizer().fit_transform([column])
    assert len(np.unique(views.dense[30:], axis=0)) == len(np.unique(views.table[30:])) == 3
