import numpy as np
import pandas as pd

import labelsift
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


def test_only_rows_with_the_same_cells_are_called_identical():
    table = pd.DataFrame({"size": np.arange(200) % 2, "town": [f"t{r % 9}" for r in range(200)]})
    table.loc[[10, 20], "town"] = "Oslo", "Bern"  # too rare for the models to tell apart
    labels = np.where(table.index.isin([10, 30]), 1, table["size"])
    reasons = labelsift.audit(table, labels).assessment.reason
    assert "identical" in reasons[30] and "identical" not in reasons[10] + reasons[20]
