import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import labelsift
from labelsift.common.arrays import unit_rows
from labelsift.common.views import Views
from labelsift.data import read_dataset
from labelsift.signals.near_copies import with_near_copies
from labelsift.train.holdout import holding_keys


def items(forms, count=150, classes=3, rate=0.1):
    """Each item in several forms, which inherit its label."""
    rng = np.random.default_rng(0)
    gold = np.arange(count) % classes
    centres = 0.6 * rng.normal(size=(classes, 128))[gold] + rng.normal(size=(count, 128))
    labels = np.where(rng.random(count) < rate, (gold + 1) % classes, gold)
    vectors = centres.repeat(forms, axis=0) + rng.normal(0, 0.2, (count * forms, 128))
    return unit_rows(vectors).astype(np.float32), labels.repeat(forms), gold.repeat(forms)


def distinct(vectors, labels):
    return len(set(with_near_copies(np.arange(len(labels)), Views(dense=vectors), labels)))


@pytest.mark.parametrize("forms", [2, 6])
def test_near_copies_do_not_vouch_for_their_label(forms):
    vectors, labels, gold = items(forms)
    result = labelsift.audit(vectors, labels)
    assert np.mean((result.wrong | result.check) == (labels != gold)) > 0.98
    assert result.wrong[labels != gold].mean() > 0.8


@pytest.mark.parametrize(("count", "forms"), [(45, 4), (60, 16), (60, 50)])
def test_nor_do_the_frames_of_a_few_clips_in_any_order(count, forms):
    order = np.random.default_rng(0).permutation(count * forms)
    vectors, labels, gold = (each[order] for each in items(forms, count))
    result = labelsift.audit(vectors, labels)
    assert np.mean((result.wrong | result.check) == (labels != gold)) > 0.97


def test_nor_do_the_pasted_rows_of_a_small_table():
    gold = np.arange(45) % 3
    cells = np.random.default_rng(0).normal(size=(45, 6)) + 6 * np.eye(6)[gold]
    labels = np.where(np.arange(45) < 4, (gold + 1) % 3, gold)
    result = labelsift.audit(cells.repeat(4, axis=0), labels.repeat(4))
    assert np.flatnonzero(result.wrong | result.check).tolist() == list(range(16))


def test_near_copies_are_held_out_together():
    vectors, labels, _ = items(2)
    keys = holding_keys(read_dataset(vectors, labels), Views(dense=vectors))
    assert np.array_equal(keys[::2], keys[1::2]) and len(set(keys)) == 150


def test_near_copies_that_were_labelled_afresh_stay_apart():
    vectors, _, gold = items(2)
    assert distinct(vectors, np.where(np.arange(300) % 9, gold, (gold + 1) % 3)) == 300


@pytest.mark.parametrize("rows_each", [6, 30])
def test_tight_classes_keep_their_rows(rows_each):
    assert distinct(*items(rows_each, count=50, classes=50, rate=0)[:2]) == 50 * rows_each


def test_close_rows_in_few_dimensions_are_no_copies():
    points = np.random.default_rng(0).random((600, 2), np.float32)
    assert distinct(points, (points[:, 0] > 0.5).astype(int)) == 600


def test_near_copies_are_found_beside_a_table_column():
    vectors, labels, gold = items(4)
    channel = np.random.default_rng(1).choice(["web", "app"], len(labels))
    result = labelsift.audit(pd.DataFrame({"vector": list(vectors), "channel": channel}), labels)
    assert (result.wrong | result.check)[labels != gold].mean() > 0.9


def test_a_rougher_copy_joins_the_plain_ones():
    vectors, labels, _ = items(3)
    vectors[::3] = unit_rows(vectors[::3] + np.random.default_rng(1).normal(0, 0.1, (150, 128)))
    assert distinct(vectors, labels) < 170


def recordings(rows_each, overlap):
    """Windows that slide over 120 recordings, each of which got one label."""
    rng = np.random.default_rng(0)
    gold = np.arange(120) % 3
    labels = np.where(rng.random(120) < 0.12, (gold + 1) % 3, gold)
    centres = 1.5 * rng.normal(size=(3, 1, 8))[gold] + rng.normal(0, 0.5, (120, 1, 8))
    samples = centres + rng.normal(size=(120, rows_each + overlap, 8))
    table = sliding_window_view(samples, overlap + 1, axis=1).mean(axis=-1).reshape(-1, 8)
    return table, labels.repeat(rows_each), gold.repeat(rows_each)


@pytest.mark.parametrize(("rows_each", "shuffled"), [(4, True), (20, False)])
def test_related_rows_of_a_table_do_not_vouch_for_their_label(rows_each, shuffled):
    table, labels, gold = recordings(rows_each, overlap=50)
    rows = np.random.default_rng(0).permutation(len(gold)) if shuffled else slice(None)
    result = labelsift.audit(table[rows], labels[rows])
    assert np.mean((result.wrong | result.check) == (labels != gold)[rows]) > 0.93
    assert result.noise_rate == pytest.approx(np.mean(labels != gold), abs=0.06)


@pytest.mark.parametrize("order", ["by label", "by value", "with slips"])
def test_a_table_that_is_merely_sorted_has_no_families(order):
    values = np.sort(np.random.default_rng(0).random((600, 1), np.float32), axis=0)
    labels = (values[:, 0] * (30 if order == "with slips" else 4)).astype(int) % 2
    labels[::12] ^= order == "with slips"
    rows = np.argsort(labels, kind="stable") if order == "by label" else slice(None)
    keys, views = np.arange(600), Views(values[rows], values[rows], origin=np.zeros(1, int))
    assert with_near_copies(keys, views, labels[rows]) is keys


def test_rows_that_share_a_text_are_each_judged_by_their_own_cells():
    vectors, _, _ = items(3, count=300)
    amount = np.random.default_rng(1).random(900) + (large := np.arange(900) < 240) * 2
    amount[missed := np.arange(300, 900, 45)] += 2
    result = labelsift.audit(pd.DataFrame({"vector": list(vectors), "amount": amount}), large)
    assert set(np.argsort(-result.p_wrong)[: len(missed)]) == set(missed)
