"""Signs that a model's predictions do not line up with the labels."""

import numpy as np

_LEAST_ROWS, _SURE_ERRORS = 50, 2


def agreement_if_renamed(given: np.ndarray, predicted: np.ndarray) -> float | None:
    """The share of rows that agree once the predicted classes are renamed, if that is far more."""
    width = int(predicted.max()) + 1
    pairs, counts = np.unique(given * width + predicted, return_counts=True)
    partner: dict[int, int] = {}
    taken, best = set(), 0
    for at in np.argsort(-counts, kind="stable"):
        code, guess = divmod(int(pairs[at]), width)
        if code not in partner and guess not in taken:
            partner[code], best = guess, best + int(counts[at])
            taken.add(guess)
    moved = [code for code, guess in partner.items() if guess != code]
    affected, agreeing = np.isin(given, moved), given == predicted
    gain, now = best - agreeing.sum(), agreeing[affected].sum()
    clear = gain > max(0.1 * len(given), 0.4 * affected.sum(), 2 * now, 8)
    return best / len(given) if clear else None


def agree_by_chance(given: np.ndarray, predicted: np.ndarray) -> bool:
    """Whether varied predictions would do as well in any order."""
    width = max(given.max(), predicted.max()) + 1
    ours, theirs = (np.bincount(each, minlength=width) / len(given) for each in (given, predicted))
    chance = ours @ theirs
    # Of the agreement under shuffling (Fleiss, Cohen and Everitt 1969).
    variance = max(chance + chance**2 - (ours * theirs) @ (ours + theirs), 0) / len(given)
    varied = len(given) >= _LEAST_ROWS and theirs.max() < 1
    return bool(varied and np.mean(given == predicted) < chance + _SURE_ERRORS * variance**0.5)
