"""A small addition to a data set does not switch off what the audit does for the rest."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import labelsift
from labelsift.auditing.corrections import corrected
from labelsift.common.arrays import unit_rows
from labelsift.common.views import Views
from labelsift.data import read_dataset
from labelsift.features import Featurizer
from labelsift.signals import gather
from labelsift.signals.column_weights import weigh_columns
from labelsift.signals.meta import describe
from labelsift.train.holdout import holding_keys


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noisy(gold, rng):
    count = gold.max() + 1
    return (gold + (rng.random(len(gold)) < 0.1) * rng.integers(1, count, len(gold))) % count


def embedded(gold, rng, width=128):
    centres = 0.5 * rng.normal(size=(gold.max() + 1, width))
    return unit_rows(centres[gold] + rng.normal(size=(len(gold), width))).astype("f4")


def f1(result, wrong):
    flagged = (result.wrong | result.check)[: len(wrong)]
    return 2 * np.sum(flagged & wrong) / (flagged.sum() + wrong.sum())


def test_a_placeholder_with_mixed_labels_among_copies(rng):
    gold = np.arange(150) % 3
    vectors, labels = embedded(gold, rng).repeat(3, axis=0), noisy(gold, rng).repeat(3)
    vectors = np.vstack([vectors, embedded(gold[:1], rng).repeat(60, axis=0)])
    result = labelsift.audit(vectors, np.append(labels, gold[:60]))
    assert f1(result, labels != gold.repeat(3)) > 0.85


@pytest.mark.parametrize("copies", [6, np.where(np.arange(150) < 2, 16, 1)])
def test_an_idle_number_beside_copies(rng, copies):
    gold, rows = np.arange(150) % 3, rng.permutation(np.arange(150).repeat(copies))
    labels = np.where(np.arange(150) % 10 == 0, (gold + 1) % 3, gold)
    table = pd.DataFrame({"text": list(embedded(gold, rng)[rows]), "amount": rng.random(len(rows))})
    assert f1(labelsift.audit(table, labels[rows]), (labels != gold)[rows]) > 0.85


def related_rows(rng, spread):
    gold = np.arange(200) % 3
    rows, items = rng.permutation(np.arange(200).repeat(6)), 3 * np.eye(10)[gold]
    cells = rng.normal(rng.normal(items)[rows], spread)
    return pd.DataFrame(cells).add_prefix("m"), rows, noisy(gold, rng)[rows], gold[rows]


def test_empty_rows_among_repeated_measurements(rng):
    table, _, labels, gold = related_rows(rng, 0.05)
    result = labelsift.audit(table.reindex(range(1_350)), np.append(labels, gold[:150]))
    assert f1(result, labels != gold) > 0.75


def test_a_guest_among_customers(rng):
    table, rows, labels, _ = related_rows(rng, 0.5)
    table["customer_id"] = [f"C{row:05}" if at % 10 else "guest" for at, row in enumerate(rows)]
    assert read_dataset(table, labels).groups is not None


def words(gold, rng):
    """Rows of unit length, with ten words each, of which some tell the class."""
    telling = rng.random((len(gold), 10)) < 0.5
    used = np.where(telling, 40 * gold[:, None], 200 + 40 * rng.integers(20, size=telling.shape))
    matrix = np.zeros((len(gold), 1_000))
    np.put_along_axis(matrix, used + rng.integers(40, size=used.shape), 1, axis=1)
    return sparse.csr_matrix(unit_rows(matrix))


def test_a_price_beside_words(rng):
    gold = np.arange(600) % 3
    matrix = sparse.hstack([words(gold, rng), rng.lognormal(5, 1, (600, 2))], format="csr")
    assert f1(labelsift.audit(matrix, labels := noisy(gold, rng)), labels != gold) > 0.85


def test_words_beside_a_category_of_many_levels(rng):
    shops = np.arange(600) % 150
    columns = read_dataset(pd.DataFrame({"shop": pd.Categorical(shops)}), shops % 3).columns
    columns += read_dataset(words(shops % 2, rng), shops % 3).columns
    featurizer = Featurizer()
    assert featurizer.fit_transform(columns).sparse.shape[1] == 1_150
    del featurizer.plans["levels beside words"]  # as in a model of format 4
    assert featurizer.transform(columns).sparse.shape[1] == 1_000


def test_many_columns_that_fit_random_labels_by_chance(rng):
    assert labelsift.audit(rng.normal(size=(100, 500)), np.arange(100) % 2).signal == "none"


def test_idle_columns_among_hundreds_of_classes(rng):
    gold = np.arange(2_010) % 201
    cells = np.hstack([rng.normal(size=(201, 8))[gold] * 6, np.zeros((2_010, 30))])
    result = labelsift.audit(rng.normal(cells), labels := noisy(gold, rng))
    assert f1(result, labels != gold) > 0.85


def test_dissenters_beside_a_clear_majority_of_equal_rows(rng):
    gold, rows = np.arange(400) % 4, np.append(np.arange(400), np.arange(40).repeat(8))
    labels = noisy(gold[rows], rng)
    evidence = gather(Views(dense=embedded(gold, rng)[rows]), labels, 4)
    kept = evidence.copies.kept
    shift = corrected(np.full(len(kept), -2.0), evidence, describe(evidence)) + 2
    outvoting = evidence.copies.conflict[kept] & (labels == gold[rows])[kept]
    assert outvoting.sum() > 15 and shift[outvoting].max() < -3 and shift[~outvoting].min() > -1


@pytest.mark.parametrize("as_table", [False, True])
def test_a_common_item_that_rightly_has_two_labels(rng, as_table):
    gold, rows = np.arange(150) % 3, np.append(np.arange(150).repeat(3), np.zeros(100, int))
    labels = np.where(np.arange(550) < 515, gold[rows], 1)
    items = rng.normal(4 * np.eye(6)[gold]) if as_table else embedded(gold, rng)
    result = labelsift.audit(items[rows], labels)
    assert not result.wrong.any() and result.noise_rate < 0.05


def test_the_rows_of_a_default_text_stay_apart_where_the_table_decides_them(rng):
    gold, rows = np.arange(100) % 2, np.append(np.arange(100).repeat(4), np.zeros(400, int))
    amount = rng.normal(size=800)
    labels = np.where(rows == 0, amount > 0, gold[rows])
    table = pd.DataFrame({"text": list(embedded(gold, rng)[rows]), "amount": amount})
    dataset = read_dataset(table, labels)
    keys = holding_keys(dataset, Featurizer().fit_transform(dataset.columns))
    assert len(set(keys[rows == 0])) == 404 and len(set(keys[rows > 0])) < 100


def test_a_number_that_stands_for_a_gap(rng):
    cells, gaps = rng.normal(size=(200, 2)), rng.random((200, 2)) < 0.3
    with_nan, with_number = (
        Featurizer().fit_transform(read_dataset(np.where(gaps, gap, cells), gaps[:, 0]).columns)
        for gap in (np.nan, -999)
    )
    assert np.array_equal(with_nan.dense, with_number.dense)


def test_a_row_without_its_embedding(rng):
    vectors = embedded(gold := np.arange(90) % 3, rng)
    vectors[0] = np.nan
    assert Featurizer().fit_transform(read_dataset(vectors, gold).columns).table is None


def test_repeated_texts_that_are_named_like_the_label():
    texts = [f"please help me with the {n} things that broke" for n in range(60)] * 3
    table = pd.DataFrame({"ticket_text": texts, "ticket_type": np.arange(180) % 3})
    assert not read_dataset(table, label="ticket_type").ignored


def test_a_real_99_beside_empty_cells():
    prices = np.tile([9, 19, 29, 99, 99, np.nan], 10)[:, None]
    dense = Featurizer().fit_transform(read_dataset(prices, np.arange(60) % 2).columns).dense
    assert not np.array_equal(dense[4], dense[5])


def test_a_placeholder_row_in_a_table_of_copies(rng):
    gold = np.arange(150) % 3
    cells, labels = rng.normal(4 * np.eye(6)[gold]).repeat(3, axis=0), noisy(gold, rng).repeat(3)
    result = labelsift.audit(np.vstack([cells, np.zeros((60, 6))]), np.append(labels, gold[:60]))
    assert f1(result, labels != gold.repeat(3)) > 0.85


def test_common_rows_that_are_as_noisy_as_the_rest(rng):
    gold, rows = np.arange(600) % 2, np.append(np.arange(600), np.arange(2).repeat(100))
    wrong = rng.random(800) < 0.2
    result = labelsift.audit(rng.normal(4 * np.eye(6)[gold])[rows], gold[rows] ^ wrong)
    assert np.array_equal((result.wrong | result.check)[600:], wrong[600:])


def test_a_few_strays_among_customers(rng):
    table, rows, labels, _ = related_rows(rng, 0.5)
    labels[::60] = (labels[::60] + 1) % 3
    assert read_dataset(table.assign(customer_id=rows), labels).groups is not None


def test_a_label_that_strays_from_its_group(rng):
    gold, groups = np.arange(300) // 4 % 3, np.arange(300) // 4
    labels = np.where(np.arange(300) == 0, 1, gold)
    evidence = gather(Views(dense=embedded(gold, rng), groups=groups), labels, 3)
    shift = corrected(np.full(300, -8.0), evidence, describe(evidence)) + 8
    assert shift[evidence.copies.kept == 0] > 5 and np.median(shift) == 0


@pytest.mark.parametrize("idle", [True, False])
def test_an_idle_embedding_beside_a_table_that_tells(rng, idle):
    gold = np.arange(300) % 3
    dense = np.hstack([4 * np.eye(3)[gold], embedded(rng.permutation(gold) if idle else gold, rng)])
    views = Views(dense=dense.astype("f4"), origin=np.append([0, 1, 2], np.full(128, -1)))
    weigh_columns(views, gold, np.full(3, 1 / 3), 0.5)
    assert np.linalg.norm(views.dense[0, 3:]) == pytest.approx(0.1 if idle else 1)
