"""DivideMix (Li, Socher and Hoi, ICLR 2020): two networks split the data for each other by a
mixture model of the losses, and train on both parts with MixMatch.

Departure: the paper sets the weight of the unlabelled loss by the noise rate. Unless it is given,
it here follows the same table from the share of labels that the split doubts.
"""

from labelsift.common.errors import InputError
from labelsift.deep import selectors
from labelsift.deep.learner import Learner
from labelsift.deep.loops import semi, warm
from labelsift.deep.mixing import MixMatch
from labelsift.deep.run import Run


def dividemix(
    run: Run,
    strength: float | None = None,
    alpha: float = 4,
    asymmetric: bool = False,
    warm_up: int | None = None,
) -> None:
    """`asymmetric` adds the paper's penalty on confidence to the warm-up."""
    if alpha < 0:
        raise InputError(f"DivideMix's alpha is 0, for no mixing, or more, not {alpha}.")
    learners = [run.learner(), run.learner()]
    warm_up = run.early(run.by_classes(10, 30), of=300) if warm_up is None else warm_up
    for epoch in run.epochs(*learners):
        if epoch < warm_up:
            warm(run, learners, asymmetric)
        else:
            co_divide(run, learners, epoch - warm_up, strength, alpha)


def co_divide(
    run: Run, learners: list[Learner], since: int, strength: float | None, alpha: float
) -> None:
    """One epoch after the warm-up."""
    splits = [run.selected(each, selectors.gmm(run.logits(each), run.labels)) for each in learners]
    for learner, peer, split in zip(learners, learners[::-1], splits[::-1], strict=True):
        weight = strength
        if weight is None:
            light = split.mask.float().mean() > 0.68
            weight = run.by_classes(0, 25) if light else run.by_classes(25, 150)
        step = MixMatch(run, weight, since, alpha, peer, split.weight, prior=True)
        semi(run, learner, split.mask, step)
