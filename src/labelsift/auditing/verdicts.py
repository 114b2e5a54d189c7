"""The one rule that turns probabilities into verdicts."""

import numpy as np

from labelsift.auditing.assessment import Signal

PROOF = 0.9
"""The least `p_wrong` of a `wrong` row."""
_LEAST_WORTH_CHECKING = 0.08
_LEAST_WITHOUT_DOUBT = 0.12
_MOST_FLAGS_A_MISTAKE = 1.5
_FAIR_SUSPECT, _FEW = 0.3, 3
_VERDICTS = np.array(["ok", "check", "wrong", "unlabelled"], object)


def assign_verdicts(p_wrong: np.ndarray, doubt: np.ndarray, signal: Signal) -> np.ndarray:
    """`p_wrong` is NaN for unlabelled rows."""
    level = np.zeros(len(p_wrong), np.intp)
    if signal != "none":
        level[p_wrong >= _best_cut(p_wrong)] = 1
        level[(doubt <= 0) & (p_wrong < _LEAST_WITHOUT_DOUBT)] = 0
        level[p_wrong >= PROOF] = 2
    level[np.isnan(p_wrong)] = 3
    return _VERDICTS[level]


def _best_cut(p_wrong: np.ndarray) -> float:
    """The cut of highest expected F1 lies at half that F1.

    It is lowered where that F1 is poor, since there the noise that models have learnt goes unseen.
    But where classes overlap, that would flag several times as many rows as are thought wrong.
    """
    ordered = np.sort(p_wrong[~np.isnan(p_wrong)])[::-1]
    f1 = 2 * ordered.cumsum() / (np.arange(1, len(ordered) + 1) + ordered.sum())
    past_the_most = ordered[int(np.ceil(_MOST_FLAGS_A_MISTAKE * ordered.sum())) :]
    cut = max(f1.max(initial=0) ** 1.5 / 2, past_the_most.max(initial=_LEAST_WORTH_CHECKING))
    # A few fair suspects cost a reviewer nothing, and in a nearly clean set they may be all.
    suspects = ordered[(ordered >= _FAIR_SUSPECT) & (ordered < cut)]
    return suspects.min(initial=cut) if len(suspects) <= _FEW else cut
