"""Score one method's flags on one task."""

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.peers import Detection


def score_detection(found: Detection, wrong: np.ndarray) -> dict[str, float]:
    scores = {"flagged": found.flagged.mean(), "rate": found.flagged.mean(), "truth": wrong.mean()}
    if wrong.any():
        scores["ap"] = average_precision_score(wrong, found.score)
        scores["f1"] = 2 * (found.flagged & wrong).sum() / (found.flagged.sum() + wrong.sum())
    return scores


def score_audit(audit, wrong: np.ndarray) -> dict[str, float]:
    """`audit` is an Assessment or a Judgement."""
    proven = audit.verdict == "wrong"
    low, high = audit.noise_rate_interval
    return score_detection(Detection(audit.p_wrong, proven | (audit.verdict == "check")), wrong) | {
        "rate": audit.noise_rate,
        "low": low,
        "high": high,
        "proven": proven.mean(),
        "precision": wrong[proven].mean() if proven.any() and wrong.any() else np.nan,
        "ece": calibration_error(audit.p_wrong, wrong),
    }


def calibration_error(p_wrong: np.ndarray, wrong: np.ndarray) -> float:
    """Expected calibration error over ten bins of equal width."""
    bins = np.minimum(p_wrong * 10, 9).astype(int)
    return np.abs(np.bincount(bins, p_wrong - wrong)).sum() / len(wrong)
