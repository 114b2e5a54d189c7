"""The three loops. Each runs one epoch, and a method supplies the loss."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat

import torch
from torch import Tensor

from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.losses import cross_entropy, entropy
from labelsift.deep.recording import Trajectories, TrajectoryRecorder
from labelsift.deep.run import Run
from labelsift.denoiser.trajectories import LEAST_EPOCHS

Loss = Callable[[Learner, Batch], Tensor]
PairLoss = Callable[[Batch], Iterable[Tensor]]
SemiLoss = Callable[[Learner, Batch, Batch | None], Tensor]
"""Gets a batch of trusted rows and one of the others, or None if there are no others."""


def plain_loss(learner: Learner, batch: Batch) -> Tensor:
    return cross_entropy(learner(batch.inputs), batch.labels)


def modest_loss(learner: Learner, batch: Batch) -> Tensor:
    """With a penalty on confidence, which delays the learning of one-sided noise."""
    logits = learner(batch.inputs)
    return cross_entropy(logits, batch.labels) - entropy(logits)


def single(
    run: Run,
    learner: Learner,
    loss: Loss = plain_loss,
    *,
    mask: Tensor | None = None,
    views: Sequence[str] = (),
    size: int | None = None,
) -> None:
    """One network, on the rows of `mask` or on all."""
    rows = None if mask is None else _trusted_rows(run, mask)
    learner.train()
    for batch in run.batches(views, rows, size):
        learner.step(loss(learner, batch))


def warm(run: Run, learners: Sequence[Learner], asymmetric: bool) -> None:
    """An epoch of warm-up for each network, on all labels."""
    for learner in learners:
        single(run, learner, modest_loss if asymmetric else plain_loss)


def pair(
    run: Run, learners: Sequence[Learner], losses: PairLoss, *, views: Sequence[str] = ()
) -> None:
    """Two networks see each batch, and each steps on its own of the two losses."""
    for learner in learners:
        learner.train()
    for batch in run.batches(views):
        for learner, loss in zip(learners, losses(batch), strict=True):
            learner.step(loss)


def semi(
    run: Run,
    learner: Learner,
    mask: Tensor,
    loss: SemiLoss,
    *,
    views: Sequence[str] = ("weak", "weak"),
    sizes: tuple[int, int] | None = None,
    steps: int | None = None,
) -> None:
    """One network, on paired batches of the trusted rows and of the others.

    By default each is half a batch, and the epoch is one pass over the trusted rows.
    """
    trusted = _trusted_rows(run, mask)
    if trusted is None:
        return single(run, learner)
    sizes = sizes or (run.batch_size // 2,) * 2
    steps = steps or math.ceil(len(trusted) / sizes[0])
    others: Iterable[Batch | None] = repeat(None, steps)
    if len(trusted) < run.size:
        others = run.batches(views, torch.where(~mask)[0], sizes[1], steps)
    else:
        run.note("In some epochs every label was trusted, so nothing was learnt without labels.")
    learner.train()
    for batches in zip(run.batches(views, trusted, sizes[0], steps), others, strict=True):
        learner.step(loss(learner, *batches))


def record_trajectories(
    run: Run, count: int, eval_mode: bool = False, final: bool = False
) -> Trajectories:
    """Train a new network with cross entropy for `count` epochs, only to record it."""
    learner, recorder = run.learner(), run.keep(TrajectoryRecorder(run.labels))

    def loss(learner: Learner, batch: Batch) -> Tensor:
        logits = learner(batch.inputs)
        if not eval_mode:
            recorder.update(batch.index, logits)
        return cross_entropy(logits, batch.labels)

    count = max(count, LEAST_EPOCHS)
    for _ in run.epochs(learner, stage="recording", count=count, final=final):
        single(run, learner, loss)
        if eval_mode:
            recorder.update(torch.arange(run.size), run.logits(learner))
        recorder.end_epoch()
    return recorder.trajectories()


def _trusted_rows(run: Run, mask: Tensor) -> Tensor | None:
    rows = torch.where(mask)[0]
    if len(rows):
        return rows
    run.note("In some epochs no label was trusted, so those trained on all labels as they are.")
    return None
