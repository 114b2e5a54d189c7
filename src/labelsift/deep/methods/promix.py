"""ProMix (Xiao et al., IJCAI 2023): keep the small losses of each class, add what the networks are
very sure of, and correct for the bias that this selection brings.

Departures: batches keep their shape, so mixup and FMix run on all rows, with partners from the
trusted ones and weight on those alone; the running class shares forget faster in a shorter run,
and are taken relative to the expected shares.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from labelsift.deep import selectors
from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import pair, warm
from labelsift.deep.losses import cross_entropy, sharpen
from labelsift.deep.mixing import Mixup, one_hot
from labelsift.deep.run import Run
from labelsift.deep.sending import send


def promix(run: Run, share: float = 0.5, asymmetric: bool = False) -> None:
    """`share` is the part of each class that small losses select."""
    learners = [run.learner(extra_head=lambda w: nn.Linear(w, run.n_classes)) for _ in range(2)]
    members = [_Member(run, each, run.keep(run.prior.repeat(2, 1))) for each in learners]
    warm_up = run.early(run.by_classes(10, 30) * 2 ** (run.length < 600), of=600)
    threshold = run.by_classes(0.99, 0.95)

    def losses(masks: list[Tensor], epoch: int, batch: Batch) -> Iterator[Tensor]:
        features = [learner.features(batch.inputs) for learner in learners]
        guesses = [member.guess(each) for member, each in zip(members, features, strict=True)]
        sureness, predicted = torch.stack(guesses).max(dim=2)
        agreed = (sureness > threshold).all(dim=0) & (predicted[0] == predicted[1])
        for own, member in enumerate(members):
            labels = batch.labels
            mask = masks[own][batch.index] | (
                (sureness[own] > threshold) & (predicted[own] == labels)
            )
            if epoch >= run.share(350, of=600):
                places = torch.where(agreed & ~mask, -sureness[own], 1).argsort().argsort()
                added = agreed & ~mask & (places + mask.sum() < 0.9 * len(batch))
                labels, mask = torch.where(added, predicted[own], labels), mask | added
            yield member.loss(batch, features[own], labels, mask, epoch)

    for epoch in run.epochs(*learners):
        if epoch < warm_up:
            warm(run, learners, asymmetric)
            continue
        splits = [
            selectors.small_loss(run.logits(e), run.labels, share, run.prior) for e in learners
        ]
        masks = [
            run.selected(each, split).mask for each, split in zip(learners, splits, strict=True)
        ]
        pair(run, learners, partial(losses, masks, epoch), views=("weak", "randaugment"))


@dataclass(frozen=True)
class _Member:
    run: Run
    learner: Learner
    shares: Tensor
    """The running mean prediction on the trusted rows, and on the others."""

    def bias(self, part: int) -> Tensor:
        ratio = (self.shares[part] + 1e-8) / (self.run.prior + 1e-8)
        return self.run.by_classes(0.8, 0.5) * ratio.log()

    @torch.no_grad()
    def guess(self, features: Tensor, part: int = 0) -> Tensor:
        return (self.learner.network.head(features) - self.bias(part)).softmax(dim=1)

    def loss(self, batch: Batch, weak: Tensor, labels: Tensor, mask: Tensor, epoch: int) -> Tensor:
        run, learner, heads = (
            self.run,
            self.learner,
            (self.learner.network.head, self.learner.extra_head),
        )
        targets, strong = one_hot(run, labels), learner.features(batch.views[1])
        ramp = min(epoch / run.early(50, of=600), 1)
        views = [(weak, targets, 1.0), (strong, targets, ramp)]
        views += [
            (learner.features(x), y, ramp) for x, y in self._mixed(batch.inputs, targets, mask)
        ]
        total = sum(
            weight * cross_entropy(head(features) + self.bias(0), wanted, mask)
            for features, wanted, weight in views
            for head in heads
        )
        if (early := epoch / max(run.share(100, of=600), 1)) < 1:
            guessed = sharpen(self.guess(weak, part=1))
            for features, _, weight in views[:2]:
                logits = learner.extra_head(features) + self.bias(1)
                total = total + 0.1 * early * weight * cross_entropy(logits, guessed, ~mask)
        parts = torch.stack([mask, ~mask]).float()
        sums, counts = parts @ heads[0](weak).detach().softmax(dim=1), parts.sum(1, keepdim=True)
        pace = 1e-4 * max(600 * 196 / (run.length * run.steps), 1)
        self.shares.lerp_(torch.where(counts > 0, sums / counts, self.shares), min(pace, 0.01))
        assert isinstance(total, Tensor)
        return total

    def _mixed(self, inputs: Tensor, targets: Tensor, mask: Tensor) -> list[tuple[Tensor, Tensor]]:
        run, chance = self.run, self.run.chance
        trusted_first = (~mask).argsort(stable=True)
        partners = trusted_first[(chance.uniform(len(mask)) * mask.sum()).long()]
        mix = Mixup.draw(run, len(mask), 4)._replace(partners=partners)
        cut = send(run.job.inputs.mask(chance.beta(1), chance.host), run.device)
        return [
            (mix(inputs), mix(targets)),
            (inputs[partners].lerp(inputs, cut), targets[partners].lerp(targets, cut.mean())),
        ]
