from dataclasses import replace

import numpy as np
import pytest

from labelsift.review.decisions import Decision
from labelsift.review.learning import Learner, updated
from labelsift.review.queue import Outlook, Queue


def answers(audit, truth, rows):
    names, codes = audit.labels.classes, audit.labels.codes
    return {
        int(row): Decision("keep")
        if truth[row] == codes[row]
        else Decision("relabel", names[truth[row]])
        for row in rows
    }


def reviewed(audit, truth, count):
    learner, queue, decisions = Learner(audit), Queue(audit), {}
    while len(decisions) < count:
        decisions |= answers(audit, truth, queue.next_rows(learner.estimate(decisions), 10))
    return decisions


def test_no_decisions_change_nothing(made_up_audit):
    audit = made_up_audit()[0]
    assert updated(audit, {}) is audit


def test_decided_rows_are_settled_and_the_audit_is_untouched(made_up_audit):
    audit = made_up_audit()[0]
    before = audit.p_wrong.copy(), audit.verdict.copy()
    kept, dropped, relabelled = audit.p_wrong.argmax(), *np.argsort(audit.p_wrong)[:2]
    other = (audit.labels.codes[relabelled] + 1) % 3
    relabel = Decision("relabel", audit.labels.classes[other])
    now = updated(audit, {kept: Decision("keep"), dropped: Decision("drop"), relabelled: relabel})
    assert now.p_wrong[[kept, dropped, relabelled]].tolist() == [0, 1, 1]
    assert now.verdict[[kept, dropped, relabelled]].tolist() == ["ok", "wrong", "wrong"]
    assert now.suggested[[kept, relabelled]].tolist() == [audit.labels.codes[kept], other]
    assert now.noise_rate == pytest.approx(now.p_wrong.mean())
    np.testing.assert_equal((audit.p_wrong, audit.verdict), before)


@pytest.mark.parametrize("bias", [-3, 3])
def test_fifty_decisions_halve_the_error_of_a_biased_audit(made_up_audit, bias):
    before, after, covered = [], [], []
    for seed in range(6):
        audit, truth = made_up_audit(2000, rate=0.3, bias=bias, seed=seed)
        rate = np.mean(truth != audit.labels.codes)
        now = updated(audit, reviewed(audit, truth, 50))
        before.append(abs(audit.noise_rate - rate))
        after.append(abs(now.noise_rate - rate))
        covered.append(now.noise_rate_interval[0] <= rate <= now.noise_rate_interval[1])
    assert np.mean(after) < np.mean(before) / 2
    assert sum(covered) >= 4


def test_reviewing_only_the_worst_rows_does_not_inflate_the_rate(made_up_audit):
    audit, truth = made_up_audit(3000)
    now = updated(audit, answers(audit, truth, np.argsort(-audit.p_wrong)[:200]))
    assert now.noise_rate == pytest.approx(np.mean(truth != audit.labels.codes), abs=0.02)


def test_a_confusion_that_proves_to_be_overlap_sinks_and_the_others_stay(made_up_audit):
    audit, truth = made_up_audit(3000)
    flagged, codes = audit.verdict != "ok", audit.labels.codes
    overlap = flagged & (codes == 0) & (audit.alternative == 1)
    noise = flagged & (codes != 0)
    truth[overlap] = 0
    seen = [*np.flatnonzero(overlap)[:20], *np.flatnonzero(noise)[:20]]
    now = updated(audit, answers(audit, truth, seen))
    overlap[seen] = noise[seen] = False
    assert now.p_wrong[overlap].mean() < 0.3 < 0.6 < now.p_wrong[noise].mean()
    cleared = overlap & (now.verdict == "ok")
    assert cleared.sum() > overlap.sum() / 2
    assert (now.suggested[cleared] == 0).all()
    assert "review" in now.reason[cleared][0]


def test_drops_and_stale_decisions_teach_nothing(made_up_audit):
    audit = made_up_audit()[0]
    decisions = dict.fromkeys(range(20), Decision("drop"))
    decisions |= dict.fromkeys(range(20, 99), Decision("keep", teaches=False))
    np.testing.assert_allclose(
        updated(audit, decisions).p_wrong[99:], audit.p_wrong[99:], atol=1e-5
    )


def test_one_decision_hardly_moves_the_interval(made_up_audit):
    audit, truth = made_up_audit(3000)
    now = updated(audit, answers(audit, truth, [audit.p_wrong.argmax()]))
    assert now.noise_rate_interval == pytest.approx(audit.noise_rate_interval, abs=0.01)


def test_with_every_row_decided_the_rate_is_exact(made_up_audit):
    audit, truth = made_up_audit(60)
    now = updated(audit, reviewed(audit, truth, 60))
    rate = np.mean(truth != audit.labels.codes)
    assert (now.noise_rate, *now.noise_rate_interval) == pytest.approx([rate] * 3)


def test_unlabelled_and_unreadable_rows_keep_their_verdicts(made_up_audit):
    audit, truth = made_up_audit()
    audit.labels.codes[0], audit.p_wrong[0], audit.verdict[0] = -1, np.nan, "unlabelled"
    audit.p_wrong[1], audit.verdict[1], audit.suggested[1] = 0.01, "check", audit.labels.codes[1]
    now = updated(audit, {0: Decision("relabel", "fox")} | answers(audit, truth, range(2, 30)))
    assert now.verdict[:2].tolist() == ["unlabelled", "check"]
    assert now.suggested[0] == 2
    assert now.noise_rate == pytest.approx(np.nanmean(now.p_wrong))


def test_without_any_signal_the_review_still_finds_the_rate(made_up_audit):
    audit, truth = made_up_audit(2000, rate=0.1)
    blind = {"p_wrong": np.full(2000, 0.45), "doubt": np.zeros(2000), "signal": "none"}
    audit = replace(audit, noise_rate=0.45, noise_rate_interval=(0, 1), **blind)
    audit = replace(audit, sketch=np.random.default_rng(0).normal(size=(2000, 6)))
    low, high = updated(audit, reviewed(audit, truth, 100)).noise_rate_interval
    assert 0.02 < low < 0.1 < high < 0.25


def test_the_outlook_forecasts_the_finds_and_says_when_to_stop(made_up_audit):
    audit, truth = made_up_audit(2000, rate=0.1)
    wrong, queue = truth != audit.labels.codes, Queue(audit)
    for count, advice in [(100, "going on"), (600, "stop")]:
        estimate = Learner(audit).estimate(reviewed(audit, truth, count))
        outlook = queue.outlook(estimate)
        assert advice in outlook.advice
        found = wrong[list(queue.next_rows(estimate, 50))].sum()
        assert outlook.next_finds == pytest.approx(found, abs=8)
        assert outlook.left == pytest.approx(wrong[estimate.open_rows].sum(), abs=25)


@pytest.mark.parametrize(("most", "advice"), [(40, "40 may be left"), (6, "good place to stop")])
def test_stopping_is_not_advised_while_many_may_be_left(most, advice):
    outlook = Outlook(0, 0, 2.0, (0, most), 50, 1.0, 2 / 700, (0, most / 700))
    assert advice in outlook.advice


def test_stopping_is_not_advised_before_a_sure_find():
    outlook = Outlook(0, 0, 3.0, (2, 4), 48, 3.0, 3 / 48, (2 / 48, 4 / 48), likeliest=0.95)
    assert "going on" in outlook.advice


def test_stopping_is_not_advised_before_enough_rows_were_checked(made_up_audit):
    audit, truth = made_up_audit(2000, rate=1e-4)
    sure = {"p_wrong": np.full(2000, 1e-4), "noise_rate": 1e-4, "noise_rate_interval": (0, 1e-3)}
    audit = replace(audit, **sure)
    for count, advice in [(0, "to check: 50"), (40, "to check: 10"), (50, "good place to stop")]:
        estimate = Learner(audit).estimate(reviewed(audit, truth, count))
        assert advice in Queue(audit).outlook(estimate).advice


def test_one_sure_find_that_is_kept_may_be_a_slip_but_several_are_not(made_up_audit):
    audit = made_up_audit()[0]
    surest = np.argsort(-audit.p_wrong).tolist()
    after_one, after_six = (
        updated(audit, dict.fromkeys(surest[:count], Decision("keep"))) for count in (1, 6)
    )
    assert after_one.noise_rate == pytest.approx(audit.noise_rate, abs=0.01)
    assert after_six.noise_rate < audit.noise_rate - 0.04
