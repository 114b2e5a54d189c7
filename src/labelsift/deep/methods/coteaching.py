"""Co-teaching (Han et al., NeurIPS 2018): each network trains on its peer's smallest losses.

Departures: the loss is averaged once, where the authors' code divides twice; an unknown noise rate
is estimated; losses are ranked as if a row's class were no rarer than others. As in NTS, the better
single network is kept.
"""

from functools import partial

from torch import Tensor

from labelsift.deep import selectors
from labelsift.deep.batches import Batch
from labelsift.deep.loops import pair
from labelsift.deep.losses import cross_entropy
from labelsift.deep.methods.forgetting import assumed_noise, kept_share
from labelsift.deep.run import Run


def coteaching(run: Run, delay: float = 0) -> None:
    """`delay` is the share of the run before any row is left out."""
    rate, learners = assumed_noise(run), [run.learner(), run.learner()]

    def losses(share: float, batch: Batch) -> list[Tensor]:
        logits = [learner(batch.inputs) for learner in learners]
        evened = [run.evened(own, batch.labels) for own in logits]
        masks = [
            run.selected(learner, selectors.small_loss(own, batch.labels, share), batch.index).mask
            for learner, own in zip(learners, evened, strict=True)
        ]
        return [cross_entropy(logits[i], batch.labels, masks[1 - i]) for i in (0, 1)]

    for epoch in run.epochs(*learners, together=False):
        share = kept_share(run, epoch - round(delay * run.length), rate)
        pair(run, learners, partial(losses, share))
