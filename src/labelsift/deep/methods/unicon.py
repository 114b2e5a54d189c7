"""UniCon (Karim et al., CVPR 2022): DivideMix with a class-balanced split, strong views, and
contrastive learning on the doubted rows.

Departure: a class with too few rows leaves its quota unfilled, where the code pads it with row 0.
"""

from functools import partial

import torch
from torch import Tensor, nn

from labelsift.deep import selectors
from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import semi, warm
from labelsift.deep.losses import simclr
from labelsift.deep.mixing import MixMatch
from labelsift.deep.run import Run

_VIEWS = ("weak", "weak", "autoaugment", "autoaugment")


def unicon(
    run: Run, strength: float = 30, contrast: float = 0.025, asymmetric: bool = False
) -> None:
    learners = [run.learner(extra_head=_projection), run.learner(extra_head=_projection)]
    warm_up, half = run.early(run.by_classes(10, 30), of=350), run.batch_size // 2

    def loss(step: MixMatch, learner: Learner, trusted: Batch, others: Batch | None) -> Tensor:
        total = step(learner, trusted, others)
        if others is None:
            return total
        points = learner.extra_head(learner.features(torch.cat([*others.views[2:]])))
        return total + contrast * simclr(*points.chunk(2))

    for epoch in run.epochs(*learners):
        if epoch < warm_up:
            warm(run, learners, asymmetric)
            continue
        for learner, peer in (learners, learners[::-1]):
            probs = (run.logits(learner).softmax(dim=1) + run.logits(peer).softmax(dim=1)) / 2
            split = run.selected(peer, selectors.jsd((probs + 1e-12).log(), run.labels, run.prior))
            step = MixMatch(run, strength, epoch - warm_up, 4, peer, split.weight, prior=True)
            # Sizes in steps of 8 keep the number of shapes that a GPU must tune for small.
            others = 8 * max(round(half / (2 * max(split.mask.float().mean().item(), 0.1)) / 8), 1)
            semi(run, learner, split.mask, partial(loss, step), views=_VIEWS, sizes=(half, others))


def _projection(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 128), nn.BatchNorm1d(128))
