from dataclasses import replace

import numpy as np
import pytest

import labelsift
from labelsift import Audit
from labelsift.review.report import report_html


@pytest.fixture(scope="module")
def uneven(made_up_audit):
    """A test split with no wrong label, a random one, and rows in no split."""
    audit, truth = made_up_audit(4000)
    wrong = truth != audit.labels.codes
    splits = np.full(4000, "train", object)
    splits[np.flatnonzero(~wrong)[:800]] = "<test>"
    splits[-200:] = None
    return Audit(replace(audit, splits=splits)), wrong, splits


def test_a_clean_split_is_not_pulled_towards_a_noisy_one(uneven):
    result, wrong, splits = uneven
    assert set(result.splits) == {"train", "<test>"}
    assert result.p_wrong[splits == "<test>"].mean() > 0.04
    assert result.splits["<test>"].noise_rate < 0.015
    train = result.splits["train"]
    assert train.noise_rate == pytest.approx(wrong[splits == "train"].mean(), abs=0.015)
    assert train.counts["wrong"] == result.wrong[splits == "train"].sum()


def test_splits_add_up_to_the_whole_and_small_ones_are_less_sure(made_up_audit):
    audit = made_up_audit(2000)[0]
    whole = Audit(replace(audit, splits=np.full(2000, "all", object))).splits["all"]
    assert whole.noise_rate_interval == pytest.approx(audit.noise_rate_interval)
    parts = Audit(replace(audit, splits=np.repeat(["a", "b"], [1950, 50]).astype(object))).splits
    assert sum(p.rows * p.noise_rate for p in parts.values()) == pytest.approx(audit.p_wrong.sum())
    assert np.ptp(parts["b"].noise_rate_interval) > np.ptp(parts["a"].noise_rate_interval)


def test_a_split_that_is_reviewed_whole_is_known_exactly(made_up_audit):
    audit = made_up_audit(400)[0]
    result = Audit(replace(audit, splits=np.repeat(["test", "train"], [20, 380]).astype(object)))
    test = result.decide(keep=range(15), drop=range(15, 20)).splits["test"]
    assert (test.noise_rate, test.noise_rate_interval) == (0.25, (0.25, 0.25))
    assert test.counts == {"wrong": 5, "check": 0, "ok": 15, "unlabelled": 0}


def test_splits_are_stored_and_reported(uneven, tmp_path):
    result = uneven[0]
    loaded = labelsift.load(result.save(tmp_path))
    assert loaded.splits == result.splits
    assert [entry["split"] for entry in loaded.summary["noise_by_split"]] == list(result.splits)
    page = report_html(loaded.assessment, None)
    assert "&lt;test&gt;" in page
    assert result.splits["train"].in_words in page


def test_a_split_without_labels_and_an_audit_without_signal_have_no_figure():
    rng = np.random.default_rng(0)
    y = [*rng.choice(["a", "b"], 180), *[None] * 20]
    split = np.repeat(["train", "val", "test"], [100, 80, 20])
    result = labelsift.audit(rng.normal(size=(200, 3)), y, split=split)
    assert result.signal == "none"
    assert result.splits["test"].noise_rate is None
    assert {noise.in_words for noise in result.splits.values()} == {"unknown"}
