"""MeDe: record a run of cross entropy, let a denoiser that was trained elsewhere choose the labels
to trust, and train a new network on that split.

With a `MetaDenoiser` this is the paper's MeDe-L or MeDe-C. Departures without one: the shipped
denoiser reads whole-run features too, and so needs neither the same number of epochs nor `tau`;
and the recorded run is half as long. Gradient ascent spares rows already far below chance.
"""

import math
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from labelsift.common.errors import InputError
from labelsift.deep import selectors
from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import record_trajectories, semi, single
from labelsift.deep.losses import mean_over
from labelsift.deep.mixing import MixMatch
from labelsift.deep.run import Run
from labelsift.deep.second_opinion import audited_rate
from labelsift.deep.selectors import Split
from labelsift.denoiser.published import MetaDenoiser
from labelsift.denoiser.trajectories import Trajectories

_FINALS = ("mixmatch", "supervised", "ascent")


def mede(
    run: Run,
    final: str | None = None,
    denoiser: MetaDenoiser | Path | str | None = None,
    tau: float | None = None,
    per_class: bool = False,
    strength: float | None = None,
    gamma: float | None = None,
    trajectories: Trajectories | None = None,
) -> None:
    """`tau` is the share to trust: by default 1 - the noise rate, if given, or else an estimate.
    `trajectories` of the same rows, if you have them, spare the recording."""
    if final is None:  # blends of a table's rows blur its small classes away
        final = "mixmatch" if len(run.job.inputs.shape) == 3 or strength else "supervised"
    if final not in _FINALS:
        raise InputError(f"MeDe's final training is one of {', '.join(_FINALS)}, not {final!r}.")
    for name, value, reader in (("strength", strength, "mixmatch"), ("gamma", gamma, "ascent")):
        if value and final != reader:
            raise InputError(f"MeDe's {name} is only for final={reader}, and here it is {final}.")
    if run.settings.noise_rate is not None:
        if tau is not None:
            raise InputError("MeDe's tau is 1 - the noise rate. Give only one of the two.")
        tau = 1 - run.settings.noise_rate
    if tau is not None and not 0 <= tau <= 1:
        raise InputError(f"tau is the share of labels to trust, from 0 to 1, not {tau}.")
    if isinstance(denoiser, Path | str):
        denoiser = MetaDenoiser.load(denoiser)
    mask = run.selected(None, _select(run, denoiser, trajectories, tau, per_class)).mask
    how = "estimated" if tau is None else "given"
    run.note(f"MeDe trusted {mask.float().mean():.1%} of the labels (a share that was {how}).")
    run.for_student |= {"trajectories": None, "tau": None, "noise_rate": None}
    weight = 0.01 if gamma is None else gamma

    def ascent(learner: Learner, batch: Batch) -> Tensor:
        losses = F.cross_entropy(learner(batch.inputs), batch.labels, reduction="none")
        doubted = ~mask[batch.index] & (losses < math.log(10 * run.n_classes))
        return mean_over(losses, mask[batch.index]) - weight * mean_over(losses, doubted)

    learner = run.learner()
    strength = run.by_classes(5, 75) if strength is None else strength
    for epoch in run.epochs(learner):
        if final == "mixmatch":
            semi(run, learner, mask, MixMatch(run, strength, epoch), steps=run.steps)
        elif final == "ascent":
            single(run, learner, ascent)
        else:
            single(run, learner, mask=mask)


def _select(
    run: Run,
    denoiser: MetaDenoiser | None,
    trajectories: Trajectories | None,
    tau: float | None,
    per_class: bool,
) -> Split:
    if denoiser is not None:
        if trajectories is None:
            trajectories = record_trajectories(run, denoiser.epochs, denoiser.mode == "eval")
        labels = run.labels.cpu().numpy()
        chosen = denoiser.select(trajectories, labels, tau=tau, per_class=per_class)
        return Split.of(torch.as_tensor(chosen.mask, device=run.device))
    if trajectories is None:
        trajectories = record_trajectories(run, run.length // 2)
    split = selectors.meta(trajectories, run.labels, tau)
    rate = 1 - split.weight.mean().item()
    if tau is None and (lower := audited_rate(run, rate)) < rate:
        split = selectors.meta(trajectories, run.labels, 1 - lower)
    if per_class:
        share = split.mask.float().mean().item() if tau is None else tau
        quotas = (share * torch.bincount(run.labels)).round()
        return Split.of(selectors.lowest_per_class(-split.weight, run.labels, quotas))
    return Split.of(split.mask)
