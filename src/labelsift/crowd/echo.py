"""How much of a vote only repeats what the models see.

If people err at random, they agree with an item's class as often whether the models are sure of it
or not. If they dissent where the models waver, both go by the same cues, and both can be misled.
"""

import numpy as np

from labelsift.common.arrays import logit, sums_by

_ECHOES = np.linspace(0, 1, 101, dtype=np.float32)
_SPREAD = 0.3  # of the prior, so that a few votes prove nothing
_MOST_VOTES = 50_000


def estimate_echo(code: np.ndarray, consensus: np.ndarray, belief: np.ndarray) -> float:
    """The slope of the log-odds that a vote agrees on the models' log-odds, within each class.

    Arrays have an entry for each vote: its class, its item's, and the models' belief in the latter.
    """
    some = slice(None, None, 1 + len(code) // _MOST_VOTES)
    consensus, odds = consensus[some], logit(belief[some], 1e-4)
    agrees = code[some] == consensus
    count = sums_by(consensus, np.ones(len(odds)))
    usual = logit((sums_by(consensus, agrees) + 1) / (count + 2))
    odds = odds - sums_by(consensus, odds) / count
    sign = np.where(agrees, -1, 1)
    losses = [np.logaddexp(0, sign * (usual + echo * odds)).sum() for echo in _ECHOES]
    return float(_ECHOES[np.argmin(losses + np.square(_ECHOES / _SPREAD) / 2)])
