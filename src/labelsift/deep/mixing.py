"""Mixup, and the one MixMatch step that the semi-supervised methods share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.losses import cross_entropy, prior_penalty, sharpen
from labelsift.deep.run import Run


class Mixup(NamedTuple):
    """Blends each row with a partner, in the same way for inputs and for targets."""

    share: float
    partners: Tensor

    @classmethod
    def draw(cls, run: Run, rows: int, alpha: float) -> Self:
        """Each row keeps the larger share, and at an `alpha` of 0 all."""
        share = run.chance.beta(alpha) if alpha else 1.0
        return cls(max(share, 1 - share), run.chance.permutation(rows))

    def __call__(self, values: Tensor) -> Tensor:
        return values.lerp(values[self.partners], 1 - self.share)


def one_hot(run: Run, labels: Tensor) -> Tensor:
    return F.one_hot(labels, run.n_classes).float()


@dataclass(frozen=True)
class MixMatch:
    """A loss for `semi` (Berthelot et al. 2019). Targets are guessed from each batch's first two
    views, and its last two are mixed and trained on. A network guesses in one pass."""

    run: Run
    strength: float
    """Of the loss on the rows without a trusted label."""
    since: int
    """Epochs since the warm-up ended. `strength` takes a while to build up."""
    alpha: float = 4
    peer: Learner | None = None
    """A second network that helps to guess."""
    trust: Tensor | None = None
    """For each row. Given this, trusted labels are refined by the network's own prediction."""
    class_weights: Tensor | None = None
    prior: bool = False
    """Penalise predictions whose mean strays from the classes' shares."""

    def __call__(self, learner: Learner, trusted: Batch, others: Batch | None) -> Tensor:
        batches = [trusted, others] if others else [trusted]
        targets = torch.cat([each.repeat(2, 1) for each in self._targets(learner, batches)])
        mix = Mixup.draw(self.run, len(targets), self.alpha)
        logits, targets = learner(mix(_stacked(batches, slice(-2, None)))), mix(targets)
        probs, cut = logits.softmax(dim=1), 2 * len(trusted)
        weights = 1 if self.class_weights is None else self.class_weights
        loss = cross_entropy(logits[:cut], targets[:cut] * weights)
        if others and self.strength:
            ramp = min((self.since + trusted.done) / self.run.early(16, of=300), 1)
            loss = loss + self.strength * ramp * F.mse_loss(probs[cut:], targets[cut:])
        return loss + prior_penalty(probs, self.run.prior) if self.prior else loss

    @torch.no_grad()
    def _targets(self, learner: Learner, batches: Sequence[Batch]) -> list[Tensor]:
        trusted, others = batches[0], batches[1:]
        given = one_hot(self.run, trusted.labels)
        guesses = _guesses(learner, others if self.trust is None else batches)
        if self.trust is not None:
            given = sharpen(guesses.pop(0).lerp(given, self.trust[trusted.index, None]))
        if others and self.peer:
            self.peer.train(False)
            guesses = [(guesses[0] + _guesses(self.peer, others)[0]) / 2]
        return [given, *map(sharpen, guesses)]


def _guesses(learner: Learner, batches: Sequence[Batch]) -> list[Tensor]:
    """For each batch, the mean probabilities over its first two views."""
    if not batches:
        return []
    # The papers' code makes a pass for each view. Those keep the running statistics near the ones
    # of unmixed inputs, which are all that the network meets later.
    with learner.counting(2 * len(batches)):
        probs = learner(_stacked(batches, slice(2))).softmax(dim=1)
    parts = probs.split([2 * len(batch) for batch in batches])
    return [part.unflatten(0, (2, -1)).mean(dim=0) for part in parts]


def _stacked(batches: Sequence[Batch], views: slice) -> Tensor:
    return torch.cat([view for batch in batches for view in batch.views[views]])
