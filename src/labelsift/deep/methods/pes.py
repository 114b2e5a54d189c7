"""Progressive early stopping, PES and PES (semi) (Bai et al., NeurIPS 2021): the last layers
memorise most, so they are trained anew, briefly, on top of the early-stopped rest.

As in the authors' code, the new layers then stay frozen, unless `thaw`. Departure: their rate of
1e-4 rises as far as their epochs have fewer steps than CIFAR's.
"""

from functools import partial

import torch
from torch import Tensor, nn

from labelsift.deep import selectors
from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import semi, single
from labelsift.deep.losses import cross_entropy
from labelsift.deep.mixing import MixMatch, one_hot
from labelsift.deep.networks import reset
from labelsift.deep.run import Run
from labelsift.deep.schedules import Steps, haste


def pes(run: Run, thaw: bool = False) -> None:
    learner, stop = run.learner(), run.early(run.by_classes(25, 30), of=200)
    head, last = learner.network.head, learner.network.last_stage()
    _stop_early(run, learner, stop, [([last, head], 7), ([head], 5)], thaw)

    def loss(weights: Tensor, learner: Learner, batch: Batch) -> Tensor:
        return cross_entropy(learner(batch.inputs), batch.labels, weights[batch.labels])

    for _ in run.epochs(learner, part=slice(stop, None)):
        mask, weights = _confident(run, learner)
        single(run, learner, partial(loss, weights), mask=mask)


def pes_semi(run: Run, strength: float | None = None, thaw: bool = False) -> None:
    learner, stop = run.learner(), run.early(run.by_classes(20, 35), of=300)
    _stop_early(run, learner, stop, [([learner.network.head], 5)], thaw)
    strength = run.by_classes(5, 75) if strength is None else strength
    for epoch in run.epochs(learner, part=slice(stop, None)):
        mask, weights = _confident(run, learner)
        alpha = 4 if epoch < run.length / 2 else 0.75
        step = MixMatch(run, strength, epoch - stop, alpha, class_weights=weights.clamp(max=3))
        others = max(round(run.batch_size * min(1 - mask.float().mean().item(), 0.5)), 2)
        semi(run, learner, mask, step, sizes=(run.batch_size - others, others), steps=run.steps)


def _stop_early(
    run: Run, learner: Learner, stop: int, tails: list[tuple[list[nn.Module], int]], thaw: bool
) -> None:
    network = learner.network
    trainable = [parameter for parameter in network.parameters() if parameter.requires_grad]
    for _ in run.epochs(learner, part=slice(stop)):
        single(run, learner)
    for parts, published in tails:
        network.requires_grad_(False)
        reset(nn.ModuleList(parts).requires_grad_())
        count = run.early(published, of=200)
        rate = 1e-4 * haste(published * 390, count * run.steps, most=30)
        tail = run.learner(network, optimiser="adam", rate=rate, decay=0, schedule=Steps())
        for _ in run.epochs(tail, stage="last layers", count=count):
            single(run, tail)
    new = set(nn.ModuleList(tails[0][0]).parameters())
    thaw = thaw or new.issuperset(trainable)  # or nothing would be left to train
    for parameter in trainable:
        parameter.requires_grad_(thaw or parameter not in new)


def _confident(run: Run, learner: Learner) -> tuple[Tensor, Tensor]:
    """The labels that two views agree with, and class weights that restore the expected shares."""
    probs = run.logits(learner, "weak").softmax(dim=1) + run.logits(learner, "weak").softmax(dim=1)
    mask = run.selected(learner, selectors.agreement(probs, run.labels)).mask
    counts = mask.float() @ one_hot(run, run.labels)
    expected = run.prior * counts.sum() / (run.prior * (counts > 0)).sum().clamp(min=1e-9)
    return mask, torch.where(counts > 0, expected / counts, 1)
