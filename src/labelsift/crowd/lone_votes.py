"""Where hardly any item has two votes, only the models can dispute one.

Nothing then tells their errors from the annotators', so the audit's estimate must.
"""

import numpy as np

from labelsift.auditing.judgement import shifted_to
from labelsift.auditing.verdicts import PROOF
from labelsift.common.arrays import logit, sigmoid
from labelsift.crowd.inference import Inference
from labelsift.crowd.votes import Votes

_LEAST_SHARED = 30  # items with several votes


def as_cautious_as(p_wrong: np.ndarray, votes: Votes, found: Inference) -> Inference:
    """Lone votes are doubted no more, on average, than by an audit's `p_wrong` for each item, and
    stand unless that doubt would make them `wrong` there."""
    items, codes = _unchecked(votes)
    if not len(items):
        return found
    own, probability = found.classes[items] == codes[:, None], found.probability.copy()
    doubt = (probability[items] * ~own).sum(axis=1, keepdims=True)
    milder = sigmoid(shifted_to(logit(doubt), min(doubt.mean(), p_wrong[items].mean())))
    probability[items] = np.where(own, 1 - milder, milder * probability[items] / doubt.clip(1e-12))
    standing = np.zeros(probability.shape, bool)
    standing[items] = own & (milder < PROOF)
    return Inference(found.classes, probability, probability).ranked(standing)


def lone_vote_notes(votes: Votes, found: Inference) -> list[str]:
    items, codes = _unchecked(votes)
    if not (overruled := np.count_nonzero(found.classes[items, 0] != codes)):
        return []
    return [
        f"Hardly any item has two votes, so the annotators are judged by the inputs alone. Votes "
        f"that those overruled: {overruled:,}. To check them first, use an audit and its review."
    ]


def _unchecked(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """The items with one vote, and that vote. None, if enough others have several."""
    counts = np.bincount(votes.item)
    shared = np.count_nonzero(counts > 1) >= min(_LEAST_SHARED, np.count_nonzero(counts) / 2)
    lone = (counts[votes.item] == 1) & (not shared)
    return votes.item[lone], votes.code[lone]
