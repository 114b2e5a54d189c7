"""MOIT and MOIT+ (Ortego et al., CVPR 2021): contrastive learning on mixed images, and a vote of
each row's neighbours on its label.

Departures: a doubted label is replaced by the prediction at the start of the epoch, not of the
step; small sets use fewer than 250 neighbours; MOIT+ raises its rate of 0.001 as far as the run is
shorter than the paper's.
"""

from functools import partial

import torch
from torch import Tensor, nn

from labelsift.deep import selectors
from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import single
from labelsift.deep.losses import cross_entropy, supervised_contrast
from labelsift.deep.mixing import Mixup, one_hot
from labelsift.deep.networks import reset
from labelsift.deep.run import Run
from labelsift.deep.schedules import Steps, haste

_WIDTH = 128


def moit(run: Run) -> None:
    _train(run)


def moit_plus(run: Run) -> None:
    first = _train(run)
    clean = run.keep(_vote(run, first, run.features(first)))
    reset(first.network.head)
    count = max(run.share(70, of=250), 2)
    rate = 1e-3 * haste(70 * 390, count * run.steps, most=10)
    learner = run.learner(first.network, rate=rate, schedule=Steps())

    def loss(own_share: float, learner: Learner, batch: Batch) -> Tensor:
        targets, mix = one_hot(run, batch.labels), Mixup.draw(run, len(batch), 1)
        if own_share:
            with torch.no_grad():
                targets = targets.lerp(one_hot(run, learner(batch.inputs).argmax(1)), own_share)
        return cross_entropy(learner(mix(batch.inputs)), mix(targets))

    for epoch in run.epochs(learner, stage="fine-tuning", count=count):
        single(run, learner, partial(loss, 0.2 * (epoch >= count * 30 / 70)), mask=clean)


def _train(run: Run) -> Learner:
    learner = run.learner(extra_head=lambda width: nn.Linear(width, _WIDTH))
    slots = max(min(200 * run.n_classes, run.size, 20_000), 2 * run.batch_size)
    memory, remembered = run.keep(torch.zeros(slots, _WIDTH)), run.keep(torch.full((slots,), -1))

    def loss(targets: Tensor, use_memory: bool, learner: Learner, batch: Batch) -> Tensor:
        mixes = [Mixup.draw(run, len(batch), 1) for _ in batch.views]

        def mixed(*values: Tensor) -> Tensor:
            return torch.cat([mix(each) for mix, each in zip(mixes, values, strict=True)])

        features, labels = learner.features(mixed(*batch.views)), batch.labels.repeat(2)
        points, given = learner.extra_head(features), mixed(*[one_hot(run, batch.labels)] * 2)
        total = cross_entropy(learner.network.head(features), mixed(*[targets[batch.index]] * 2))
        total = total + supervised_contrast(points, given, labels)
        if use_memory:
            total = total + supervised_contrast(points, given, remembered, memory)
        places = (
            torch.arange(len(labels), device=run.device) + learner.steps * len(labels)
        ) % slots
        memory[places], remembered[places] = points.detach(), labels
        return total

    for epoch in run.epochs(learner):
        targets = one_hot(run, run.labels)
        if epoch >= max(run.share(130, of=250), 1):
            features = run.features(learner)
            guesses = learner.network.head(features).detach().softmax(dim=1)
            targets = torch.where(_vote(run, learner, features)[:, None], targets, guesses)
        step = partial(loss, targets, epoch >= run.early(3, of=250))
        single(run, learner, step, views=("simclr", "simclr"))
    return learner


def _vote(run: Run, learner: Learner, features: Tensor) -> Tensor:
    count = min(max(run.size // run.n_classes // 4, 5), 250)
    split = selectors.neighbour_vote(learner.extra_head(features), run.labels, run.prior, count)
    return run.selected(learner, split).mask
