"""From votes, and perhaps inputs, to a consensus."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from labelsift.auditing import Judgement, judge
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress
from labelsift.crowd.candidates import Belief, vote_shares
from labelsift.crowd.inference import Inference, infer_classes
from labelsift.crowd.lone_votes import as_cautious_as
from labelsift.crowd.odd_annotators import telling_votes
from labelsift.crowd.votes import Votes
from labelsift.data import UNLABELLED, Dataset, Labels
from labelsift.data.arrow import objects
from labelsift.data.names import listing
from labelsift.features import Featurizer

_STEP = "Weighing the votes"
_KEPT_SHARE, _FEW_ITEMS, _HARDLY_ANY = 0.1, 5, 0.003


def from_votes(votes: Votes, belief: Belief | None = None) -> Inference:
    """For every item. One without a vote has the class UNLABELLED and the probability NaN."""
    voted, item = np.unique(votes.item, return_inverse=True)
    if belief is not None:
        belief = Belief(belief.classes[voted], belief.chance[voted])
    counted = telling_votes(item, votes.annotator, votes.code)
    cast = item[counted], votes.annotator[counted], votes.code[counted]
    found = infer_classes(*cast, len(votes.labels.classes), belief)
    shape = len(votes.items), found.classes.shape[1]
    result = Inference(np.full(shape, UNLABELLED), np.full(shape, np.nan), np.full(shape, np.nan))
    result.classes[voted], result.probability[voted], result.at_face_value[voted] = found
    return result


def labels_of(votes: Votes, found: Inference) -> Labels:
    """The consensus as a column of labels."""
    codes = found.classes[:, 0]
    return replace(votes.labels, codes=codes, given=objects([*votes.labels.values, None])[codes])


def vanished_classes(votes: Votes, found: Inference) -> list[str]:
    """A sentence on those that hardly any item gets, whose votes were all taken for slips."""
    classes, settled = votes.labels.classes, found.classes[:, 0]
    backing = np.bincount(votes.code, 1 / np.bincount(votes.item)[votes.item], len(classes))
    kept = np.bincount(settled[settled >= 0], minlength=len(classes))
    least = np.minimum(_KEPT_SHARE * (backing - _FEW_ITEMS), _FEW_ITEMS + _HARDLY_ANY * kept.sum())
    if not (names := listing(compress(classes, kept < least), 3)):
        return []
    return [
        f"Hardly any item ends up as {names}, since those votes look like slips. If that is a "
        "real but rare class, have the items with such a vote labelled again."
    ]


def limits_of_votes(votes: Votes) -> Iterator[str]:
    """Sentences for a consensus that had no inputs to go by."""
    yield "This rests on the votes alone, which cannot show a mistake that the annotators share."
    if len(votes.annotators) <= 3 and np.mean(np.bincount(votes.item) >= 3) < 0.5:
        yield (
            "Where two differ, only a third vote on a random sample shows who is right. Without "
            "that or inputs, the annotators' reliabilities may be far off."
        )


def with_inputs(
    votes: Votes, first: Inference, items: Dataset, featurizer: Featurizer, progress: Progress
) -> tuple[Inference, bool]:
    """Improve on what the votes alone gave, and say whether the inputs were of any use."""
    codes = first.classes[:, 0]
    if items.columns and len(np.unique(codes[codes >= 0])) > 1:
        views = replace(featurizer.fit_transform(items.columns, progress), groups=items.groups)
        judgement = judge(views, codes, len(votes.labels.classes), progress=progress)
        if judgement.signal != "none":
            progress(_STEP, 0, 1)
            found = from_votes(votes, _belief(judgement, votes))
            return as_cautious_as(judgement.p_wrong, votes, found), True
    if np.bincount(votes.item).max() < 2:
        raise InputError(
            "No item has two votes, and there are no inputs that predict the labels, so nothing "
            "tells who is right. Have some items labelled twice, or add inputs with --inputs."
        )
    return first, False


def _belief(judgement: Judgement, votes: Votes) -> Belief:
    n_classes = len(votes.labels.classes)
    assert judgement.beliefs is not None
    classes, chance = judgement.beliefs
    chance[judgement.blank] = vote_shares(votes.code, n_classes)[classes[judgement.blank]]
    return Belief(classes, chance)
