"""Plain cross entropy."""

from labelsift.deep.loops import single
from labelsift.deep.run import Run


def ce(run: Run) -> None:
    learner = run.learner()
    for _ in run.epochs(learner):
        single(run, learner)
