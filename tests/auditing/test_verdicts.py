import numpy as np

from labelsift.auditing import assign_verdicts


def flagged(p_wrong):
    return assign_verdicts(np.array(p_wrong), np.ones(len(p_wrong)), "weak") != "ok"


def test_a_mild_suspicion_of_many_rows_flags_only_the_likeliest():
    p_wrong = np.linspace(0.2, 0.05, 1_000)  # 125 wrong labels are expected
    found = flagged(p_wrong)
    assert found[:125].all() and not found[190:].any()


def test_a_lone_suspect_is_flagged():
    assert flagged([0.3, *[0.001] * 99]).tolist() == [True] + [False] * 99


def test_rows_with_equal_odds_share_a_verdict():
    assert flagged([0.25] * 100).all()
