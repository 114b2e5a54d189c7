"""PENCIL (Yi and Wu, CVPR 2019): cross entropy, then learn the labels, then train on those.

Departure: the labels' rate grows with the number of classes, and as the run gets shorter.
"""

from torch import Tensor

from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import plain_loss, single
from labelsift.deep.losses import Pencil
from labelsift.deep.run import Run


def pencil(run: Run, alpha: float = 0.4, beta: float = 0.1, label_rate: float = 600) -> None:
    """`label_rate` is for ten classes and 130 epochs of learning the labels."""
    start, end = max(run.share(70, of=320), 1), run.share(200, of=320)
    rate = label_rate * run.n_classes / 10 * 130 / max(end - start, 1)
    learner, soft = run.learner(), run.keep(Pencil(run.labels, run.n_classes, alpha, beta, rate))
    soft.settle(run.job.reviewed, run.labels)

    def learning(learner: Learner, batch: Batch) -> Tensor:
        return soft(learner(batch.inputs), batch.labels, batch.index)

    def frozen(learner: Learner, batch: Batch) -> Tensor:
        return soft.frozen(learner(batch.inputs), batch.index)

    for epoch in run.epochs(learner):
        single(run, learner, plain_loss if epoch < start else learning if epoch < end else frozen)
