"""SIGUA with small-loss selection (Han et al., ICML 2020): descend on the smallest losses, ascend
gently on the next ones, and ignore the largest.

Departure: an unknown noise rate is estimated.
"""

from functools import partial

import torch.nn.functional as F
from torch import Tensor

from labelsift.deep import selectors
from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import single
from labelsift.deep.losses import mean_over
from labelsift.deep.methods.forgetting import assumed_noise, kept_share
from labelsift.deep.run import Run


def sigua(run: Run, gamma: float = 0.01, bad_share: float = 0.3) -> None:
    """At `gamma` = 0 this is plain self-selection."""
    rate, learner = assumed_noise(run), run.learner()

    def loss(share: float, learner: Learner, batch: Batch) -> Tensor:
        logits = learner(batch.inputs)
        split = selectors.small_loss(run.evened(logits, batch.labels), batch.labels, share)
        good = run.selected(learner, split, batch.index).mask
        losses = F.cross_entropy(logits, batch.labels, reduction="none")
        ranks = losses.detach().masked_fill(good, float("inf")).argsort().argsort()
        bad = ranks + 1 <= bad_share * (~good).sum()
        return mean_over(losses, good) - gamma * mean_over(losses, bad)

    for epoch in run.epochs(learner):
        single(run, learner, partial(loss, kept_share(run, epoch, rate)))
