"""Tables and probabilities that a single kind of model would misjudge."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.metrics import average_precision_score

import labelsift
from labelsift import noise
from labelsift.common.arrays import hash_rows
from labelsift.signals.copies import find_copies


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def flipped(gold):
    return noise.corrupt(gold, noise.symmetric(gold.max() + 1, 0.1)).labels


def precision(X, gold, **more):
    labels = flipped(gold)
    return average_precision_score(labels != gold, labelsift.audit(X, labels, **more).p_wrong)


@pytest.mark.parametrize(("bits", "least_precision"), [(5, 0.98), (6, 0.2)])
def test_parity_is_learnt_or_else_proves_nothing(rng, bits, least_precision):
    cells = rng.permutation(np.arange(1_024)[:, None] >> np.arange(10) & 1)
    labels = flipped(gold := cells[:, :bits].sum(axis=1) % 2)
    result = labelsift.audit(pd.DataFrame(np.array(["on", "off"])[cells]), labels)
    assert average_precision_score(labels != gold, result.p_wrong) > least_precision
    assert np.sum(result.wrong & (labels == gold)) <= 1


def test_a_small_chequerboard_beside_idle_columns(rng):
    X = rng.random((1_000, 6))
    assert precision(X, (4 * X[:, :2]).astype(int).sum(axis=1) % 2) > 0.85


def test_good_probabilities_prove_labels_wrong_beside_an_idle_table(rng):
    labels = flipped(gold := rng.integers(3, size=1_500))
    probs = softmax(rng.normal(5 * np.eye(3)[gold]), axis=1)
    assert labelsift.audit(rng.normal(size=(1_500, 4)), labels, probs=probs).wrong.sum() > 15


def test_a_category_of_many_levels(rng):
    shop = rng.integers(200, size=1_000)
    table = pd.DataFrame({"shop": [f"s{each}" for each in shop], "size": rng.normal(size=1_000)})
    assert precision(table, rng.integers(3, size=200)[shop]) > 0.9


def test_many_correlated_columns_of_which_few_matter(rng):
    X = rng.normal(size=(800, 5)) @ rng.normal(size=(5, 120)) / 3 + rng.normal(0, 0.7, (800, 120))
    assert precision(X, ((X[:, 0] > 0) & (X[:, 1] > -0.5) | (X[:, 2] > 1)).astype(int)) > 0.85


def test_grades_that_are_cut_from_one_score(rng):
    X = rng.normal(size=(1_000, 6))
    assert precision(X, np.digitize(X.sum(axis=1), [-2.4, -1, 0, 1, 2.4])) > 0.8


def test_probabilities_that_are_far_too_sure(rng):
    gold = rng.integers(10, size=1_000)
    scores = 3 * np.eye(10)[gold] + rng.normal(size=(1_000, 10))
    plain, sure = (precision(None, gold, probs=softmax(k * scores, axis=1)) for k in (1, 16))
    assert sure > plain - 0.03


def test_bare_votes_prove_nothing(rng):
    gold = rng.integers(4, size=1_000)
    result = labelsift.audit(y=gold, probs=np.eye(4)[flipped(gold)])
    assert result.check.any() and not result.wrong.any() and result.noise_rate_interval[0] == 0
    assert any("all 0 or 1" in note for note in result.summary["notes"])


def test_probabilities_that_have_seen_the_labels_are_pointed_out(rng):
    labels = rng.integers(4, size=200)
    result = labelsift.audit(y=labels, probs=0.6 * np.eye(4)[labels] + 0.1)
    assert any("cross-validated" in note for note in result.summary["notes"])


def test_rows_that_are_like_no_other_do_not_vouch_for_themselves(rng):
    shop = rng.integers(600, size=4_000)  # copies count once, which leaves a row for each shop
    table = pd.DataFrame({"shop": [f"s{each}" for each in shop]})
    assert labelsift.audit(table, rng.integers(3, size=600)[shop]).signal == "none"


def test_a_few_slips_among_rows_that_are_equal_by_chance(rng):
    levels = rng.integers(8, size=(3, 5_000))
    labels = rng.integers(3, size=(8, 8, 8))[*levels]
    labels[:6] = (labels[:6] + 1) % 3
    result = labelsift.audit(pd.DataFrame(np.array(list("abcdefgh"))[levels.T]), labels)
    assert (result.wrong | result.check)[:6].all() and not result.wrong[6:].any()


def test_pasted_rows_of_categories_still_count_once(rng):
    levels = rng.integers(4, size=(400, 8))
    gold = (levels[:, 0] > 1).astype(int)
    labels, table = flipped(gold), pd.DataFrame(np.array(list("abcd"))[levels].repeat(6, axis=0))
    result = labelsift.audit(table, labels.repeat(6))
    assert result.noise_rate == pytest.approx(np.mean(labels != gold), abs=0.03)


def test_a_sparse_matrix_with_a_few_full_columns_that_decide(rng):
    counts = rng.poisson(np.where(np.arange(400) < 4, 3, 0.03), (1_000, 400))
    assert precision(csr_matrix(counts), (counts[:, 0] >= 3) + 2 * (counts[:, 1] >= 4)) > 0.95


def test_a_label_that_many_equal_rows_have_is_not_proved_wrong():
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, 1_000))
    table, chance = pd.DataFrame({"a": a, "b": b}), rng.random(1_000)
    overlap = labelsift.audit(table, chance < np.array([0.2, 0.3, 0.7, 0.8])[2 * a + b])
    assert not overlap.wrong.any()
    assert overlap.noise_rate_interval[0] == 0
    slips = labelsift.audit(table, (a & b) ^ (chance < 0.04))
    assert slips.wrong.any()
    assert np.array_equal(slips.p_wrong > 0.75, chance < 0.04)


@pytest.mark.parametrize("graded", [True, False])
def test_equal_rows_are_separate_cases_where_the_columns_form_a_grid(graded):
    rng = np.random.default_rng(0)
    cells = rng.integers(5, size=(700, 4)).astype(float)
    if not graded:  # as many repeats, but of measurements
        cells = rng.random((700, 4))[np.unique(cells, axis=0, return_inverse=True)[1]]
    copies = find_copies(hash_rows(cells), rng.integers(2, size=700), table=cells)
    assert copies.collapsed != graded


def test_rows_without_any_input_are_not_judged_and_fail_a_limit():
    rng, kind = np.random.default_rng(0), np.arange(300) % 2
    table = pd.DataFrame({"size": rng.normal(6 * kind), "shop": rng.choice(["p", "q"], 300)})
    table.loc[200:] = None
    table.loc[:9, "size"] = None
    result = labelsift.audit(table, kind)
    assert set(result.findings.row[result.findings.reason == "The row is empty."]) == {
        *range(200, 300)
    }
    assert result.exceeds(0.2)


def test_empty_rows_that_share_a_label_are_a_class_like_any_other():
    answered = np.arange(200) % 2
    table = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
    table[answered == 0] = None
    assert set(labelsift.audit(table, answered).findings.verdict) == {"ok"}


def test_a_class_of_empty_rows_stays_and_other_empty_rows_are_to_check():
    kind = np.repeat(["cat", "dog", "none", "cat", "dog"], [150, 150, 120, 25, 25])
    table = np.random.default_rng(0).normal(5 * (kind == "dog")[:, None], 1, (len(kind), 2))
    table[300:] = np.nan
    findings = labelsift.audit(table, kind).findings
    assert set(findings.row[findings.verdict != "ok"]) == {*range(420, 470)}


def test_empty_rows_of_the_usual_class_tell_nothing():
    fraud = np.arange(1_000) % 7 == 0
    table = np.random.default_rng(0).normal(5 * fraud[:, None], 1, (len(fraud), 2))
    table[600:] = np.nan
    assert labelsift.audit(table, fraud).exceeds(0.05)


def test_unreadable_images_beside_a_table_are_named(tmp_path):
    for row in range(40):
        (tmp_path / f"{row}.png").write_text("version 1")
    table = pd.DataFrame(
        {"photo": sorted(map(str, tmp_path.iterdir())), "size": [1, 9, 2, 8, 3] * 8}
    )
    result = labelsift.audit(table, [0, 1] * 20, images=["photo"])
    assert any(
        "by their other columns: 40, such as row 0" in note for note in result.summary["notes"]
    )
