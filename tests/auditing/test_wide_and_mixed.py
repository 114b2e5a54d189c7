"""Tables with many idle columns, and tables beside an embedding."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score

from labelsift.auditing import judge
from labelsift.common.arrays import unit_rows
from labelsift.common.views import Views
from labelsift.signals import gather
from labelsift.signals.agreement import accuracy
from labelsift.signals.association import chance_of_association
from labelsift.signals.selective import selective_opinion


def views_of(table, embedding=None):
    table = table.astype(np.float32)
    parts = [table] if embedding is None else [table, unit_rows(embedding).astype(np.float32)]
    dense = np.hstack(parts)
    origin = np.arange(dense.shape[1])
    return Views(dense, table, origin=np.where(origin < table.shape[1], origin, -1))


def test_a_few_telling_columns_are_found_among_many_and_no_label_comes_back():
    rng = np.random.default_rng(0)
    labels, table = rng.integers(2, size=300), rng.normal(size=(300, 2000)).astype(np.float32)
    assert accuracy(selective_opinion(table, labels, 2), labels) < 0.58
    table[:, :3] += 1.5 * (labels[:, None] - 0.5)
    assert accuracy(selective_opinion(table, labels, 2), labels) > 0.85


def test_the_test_of_association_keeps_its_level():
    rng = np.random.default_rng(0)
    table = rng.lognormal(size=(80, 10)) + rng.normal(size=(80, 1))
    chances = [chance_of_association(table, rng.binomial(2, 0.1, 80)) for _ in range(200)]
    assert np.mean(np.less_equal(chances, 0.1)) == pytest.approx(0.1, abs=0.06)


def test_columns_that_each_tell_a_little_are_a_faint_link():
    found = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        labels = rng.integers(2, size=300)
        table = rng.normal(size=(300, 60)) + 0.115 * labels[:, None]
        found.append(judge(views_of(table), labels, 2).signal != "none")
    assert sum(found) >= 5


@pytest.mark.parametrize(("rings", "kept"), [(False, 400), (True, 500)])
def test_equal_texts_are_copies_unless_the_table_tells(rings, kept):
    rng = np.random.default_rng(0)
    rows = np.append(np.arange(400), np.arange(100))
    table, embedding = rng.normal(size=(500, 2)), rng.normal(size=(400, 16))[rows]
    labels = (np.square(table).sum(axis=1) > 1.4 if rings else embedding[:, 0] > 0).astype(int)
    labels[-20:] ^= 1  # too many conflicts for near copies
    assert len(gather(views_of(table, embedding), labels, 2).labels) == min(kept + 20, 500)


def test_rows_without_a_text_are_not_copies_of_each_other():
    rng = np.random.default_rng(0)
    embedding = rng.normal(size=(300, 16)) * (np.arange(300) >= 100)[:, None]
    views = views_of(rng.normal(size=(300, 2)), embedding)
    assert len(gather(views, rng.integers(2, size=300), 2).labels) == 300


def test_a_class_that_follows_from_a_text_and_a_column_together():
    rng = np.random.default_rng(0)
    topic, table = rng.integers(6, size=600), rng.normal(size=(600, 3))
    embedding = rng.normal(size=(6, 128))[topic] + 1.2 * rng.normal(size=(600, 128))
    truth = (table[np.arange(600), topic % 3] > 0.3).astype(int)
    wrong = rng.random(600) < 0.03
    found = judge(views_of(table, embedding), truth ^ wrong, 2)
    assert average_precision_score(wrong, found.p_wrong) > 0.75


def test_naive_bayes_is_left_out_where_siblings_mislead_it():
    rng = np.random.default_rng(0)
    labels, names = np.tile([0, 1], 150), np.eye(150).repeat(2, axis=0).repeat(12, axis=1)
    words = np.hstack([np.eye(2)[labels].repeat(3, axis=1) * 0.6, names])
    dense = rng.normal(np.eye(8)[labels] * 3).astype(np.float32)
    for columns, heeded in [(6, True), (None, False)]:
        matrix = sparse.csr_matrix(unit_rows(words[:, :columns]), dtype=np.float32)
        assert ("bayes" in gather(Views(dense, sparse=matrix), labels, 2).opinions) == heeded


def test_a_placeholder_text_is_no_copy():
    rng = np.random.default_rng(0)
    rows = np.where(np.arange(300) < 120, 0, np.arange(300))
    views = views_of(rng.normal(size=(300, 2)), rng.normal(size=(300, 16))[rows])
    assert not gather(views, rng.integers(2, size=300), 2).copies.conflict.any()
