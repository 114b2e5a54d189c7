"""Generalized cross entropy, truncated (Zhang and Sabuncu, NeurIPS 2018).

Departures: the mask comes from the current network, not the best so far. The threshold `k` is
relative to the network's mean confidence, which a long run takes near 1; in a short one a fixed
0.5 would mask most right labels.
"""

import torch
from torch import Tensor

from labelsift.deep import losses, selectors
from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import single
from labelsift.deep.run import Run


def gce(run: Run, q: float = 0.7, k: float = 0.5) -> None:
    """At `k` = 0 nothing is truncated."""
    learner, mask = run.learner(), run.keep(torch.ones(run.size, dtype=torch.bool))
    start, interval = run.share(run.by_classes(40, 64), of=120), max(run.share(10, of=120), 1)

    def loss(learner: Learner, batch: Batch) -> Tensor:
        return losses.gce(learner(batch.inputs), batch.labels, q, mask[batch.index])

    for epoch in run.epochs(learner):
        if k and epoch >= max(start, 1) and (epoch - start) % interval == 0:
            split = selectors.relative_confidence(run.logits(learner), run.labels, k)
            mask.copy_(run.selected(learner, split).mask)
        single(run, learner, loss)
