"""Infer each item's class from its votes and, where there are any, its inputs."""

from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import softmax
from labelsift.crowd.candidates import Belief, choose_candidates, vote_shares
from labelsift.crowd.correlation import vote_weights
from labelsift.crowd.echo import estimate_echo
from labelsift.crowd.first_weights import first_weights
from labelsift.crowd.mistakes import Mistakes
from labelsift.crowd.routing import Routing

_ROUNDS, _SETTLING_ROUNDS = 15, 3
_FIRST_ACCURACY = 0.8
_MODEL_DISCOUNT = 0.85
"""The models err on the same items as people do."""
_TRUSTS = np.linspace(0.3, 1.3, 21, dtype=np.float32)
_TRUST_SPREAD = 0.15
_TRUST_ITEMS = 5_000


class Inference(NamedTuple):
    """Arrays are (items, candidates), with the consensus first and the rest by their chances."""

    classes: np.ndarray
    probability: np.ndarray
    at_face_value: np.ndarray
    """The same, if the votes were independent. Judged by the other, annotators would look worse."""

    def ranked(self, first: np.ndarray | bool = False) -> Inference:
        order = np.argsort(-(self.probability + first), axis=1, kind="stable")
        return Inference(*(np.take_along_axis(each, order, 1) for each in self))


def infer_classes(
    item: np.ndarray,
    annotator: np.ndarray,
    code: np.ndarray,
    n_classes: int,
    belief: Belief | None = None,
) -> Inference:
    """By expectation maximisation. Every item, numbered from 0, has at least one vote."""
    classes, chance = choose_candidates(item, code, n_classes, belief)
    mistakes = Mistakes(annotator, code, classes[item], n_classes)
    votes = np.bincount(item).astype(np.float32)[:, None]
    routing = Routing(annotator, classes[item], votes[item, 0] > 1)
    prior = _Prior(chance, vote_shares(code, n_classes)[classes], votes[:, 0] > 1)

    def by_item(values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(item, v) for v in values.T]).astype(np.float32)

    first_odds = _FIRST_ACCURACY / (1 - _FIRST_ACCURACY) * (n_classes - 1)
    hit = classes[item] == code[:, None]
    first = first_weights(item, annotator, classes[item], hit)[:, None]
    support = by_item(hit * first) * np.float32(np.log(first_odds))
    log_prior, trust = prior.at(1.0), 1.0
    for number in range(_ROUNDS):
        truth = softmax(log_prior + support)
        support = by_item(np.log(mistakes.likelihood(truth[item])))
        # An item's annotators are of one team, so together they tell what one does.
        support += by_item(routing.lift(truth[item])) / votes
        if belief is None:
            sizes = np.bincount(classes.ravel(), truth.ravel(), n_classes)
            log_prior = np.log1p(sizes, dtype=np.float32)[classes]
        elif number >= _SETTLING_ROUNDS:
            log_prior = prior.at(trust := prior.best_trust(support))

    plain = log_prior + support
    agrees = hit[np.arange(len(item)), plain.argmax(axis=1)[item]]
    weight = vote_weights(item, annotator, agrees, n_classes)[:, None]
    if belief is None:
        # The discount changes no label. Where the classes' sizes back the label, it spares them.
        whole, spared = softmax(weight * plain), softmax(log_prior + weight * support)
        lead = np.take_along_axis(spared - whole, plain.argmax(axis=1, keepdims=True), 1)
        return Inference(classes, np.where(lead > 0, spared, whole), softmax(plain)).ranked()
    scores = prior.at(trust * np.where(votes > 1, _MODEL_DISCOUNT, 1)) + weight * support
    # What the votes echo was counted once for the models and again for each of them.
    best, telling = scores.argmax(axis=1)[item], votes[item, 0] > 1
    at = item[telling], best[telling]
    scores /= 1 + estimate_echo(code[telling], classes[at], chance[at]) * weight * votes
    return Inference(classes, softmax(scores), softmax(plain)).ranked()


class _Prior:
    """Between the classes' shares, at a trust of 0, and the models' belief, at 1.

    The audit's models allow for wrong labels, and may take their own errors for those. Items with
    several votes show how far they do; a lone vote cannot.
    """

    def __init__(self, belief: np.ndarray, shares: np.ndarray, telling: np.ndarray) -> None:
        def with_the_rest(chance: np.ndarray) -> np.ndarray:
            rest = (1 - chance.sum(axis=1)).clip(1e-9)
            return np.log(np.column_stack([chance, rest]), dtype=np.float32)

        self._base = with_the_rest(shares)
        self._lift = with_the_rest(belief) - self._base
        self._rows = np.flatnonzero(telling)[:: 1 + telling.sum() // _TRUST_ITEMS]

    def at(self, trust: float | np.ndarray) -> np.ndarray:
        """Log-probabilities of the candidates, up to a constant."""
        return (self._base + trust * self._lift)[:, :-1]

    def best_trust(self, support: np.ndarray) -> float:
        """The trust under which the votes are likeliest."""
        base, lift, votes = self._base[self._rows], self._lift[self._rows], support[self._rows]
        votes = softmax(np.column_stack([votes, votes.min(axis=1)]).astype(float))
        fits = [np.log((softmax(base + t * lift) * votes).sum(axis=1)).sum() for t in _TRUSTS]
        return float(_TRUSTS[np.argmax(fits - np.square((_TRUSTS - 1) / _TRUST_SPREAD) / 2)])
