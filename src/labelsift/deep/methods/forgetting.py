"""How much of each batch the small-loss methods leave out."""

from labelsift.deep import selectors
from labelsift.deep.loops import record_trajectories
from labelsift.deep.run import Run
from labelsift.deep.second_opinion import audited_rate


def assumed_noise(run: Run) -> float:
    """The user's noise rate, or else the meta denoiser's, from a short run of cross entropy."""
    rate = run.settings.noise_rate
    if rate is None:
        split = selectors.meta(record_trajectories(run, run.early(25, of=200)), run.labels)
        rate = audited_rate(run, 1 - split.weight.mean().item())
        run.note(f"It estimated that {rate:.0%} of the labels are wrong. --noise-rate sets that.")
    # A teacher's labels are far cleaner. A quarter is what NTS's code assumes on CIFAR-10.
    run.for_student["noise_rate"] = rate * run.by_classes(0.25, 0.5)
    return rate


def kept_share(run: Run, epoch: int, rate: float) -> float:
    """From everything in the first epoch to 1 - `rate` in the tenth."""
    return 1 - rate * min(max(epoch, 0) / run.early(9, of=200), 1)
