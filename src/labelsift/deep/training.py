"""Train a network on noisy labels by any method."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from labelsift.common.errors import InputError
from labelsift.common.progress import Progress, silent
from labelsift.deep.checkpoints import format_in
from labelsift.deep.ensemble import Ensemble
from labelsift.deep.fitted import Fitted
from labelsift.deep.hardware import use_hardware
from labelsift.deep.inputs import Images, Inputs, as_inputs, check_shape
from labelsift.deep.log import Epoch
from labelsift.deep.methods import METHODS, Method
from labelsift.deep.networks import input_statistics
from labelsift.deep.nts import School
from labelsift.deep.plan import Plan
from labelsift.deep.referee import Labelled
from labelsift.deep.report import LAST, STUDENT, TEACHER, NetworkReport
from labelsift.deep.run import Job
from labelsift.deep.settings import Settings
from labelsift.train.holdout import SALT, hold_out
from labelsift.train.intervals import difference

_LEAST_ROWS, _LEAST_HELD_OUT, _MOST_HELD_OUT = 10, 20, 5_000


def fit(
    inputs: Any,
    labels: Any,
    method: str | Method | Callable[..., None] = "ce",
    *,
    nts: bool = False,
    n_classes: int | None = None,
    held_out: tuple[Any, Any] | None = None,
    watch: tuple[Any, Any] | None = None,
    reviewed: np.ndarray | None = None,
    keys: np.ndarray | None = None,
    checkpoints: Path | str | None = None,
    progress: Progress = silent,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    **choices: Any,
) -> Fitted:
    """Train on arrays. `labelsift.train_model` does the same from files and tables.

    Args:
        inputs: A matrix of standardised numbers, or uint8 images of (rows, height, width, 3).
        labels: Class numbers from 0.
        method: A name from `labelsift methods`, or a function of your own.
        nts: Also train a student on the best checkpoint's labels.
        held_out: Inputs and labels to validate on, in place of a share of these.
        watch: Inputs and labels whose accuracy is logged after each epoch. They decide nothing.
        reviewed: A mask of the labels that are known to be right.
        keys: A number for each row. Rows that share one are held out together or not at all.
        checkpoints: A folder. The run is saved there after each epoch, and resumes from there.
        on_epoch: Called with each epoch's entry in the log.
        choices: Any of `Settings`, and the method's own options.
    """
    plan, (everything, codes) = Plan.of(method, choices), _labelled(inputs, labels)
    if len(codes) < _LEAST_ROWS or len(codes.unique()) < 2:
        raise InputError(f"Training needs two classes and {_LEAST_ROWS} labelled rows or more.")
    if (n_classes := n_classes or int(codes.max()) + 1) <= codes.max():
        raise InputError(f"There is a label {int(codes.max())}, but only {n_classes} classes.")
    keys, reviewed = _per_row("keys", keys, len(codes)), _per_row("reviewed", reviewed, len(codes))
    if reviewed is not None and not np.isin(reviewed, (0, 1)).all():
        raise InputError("reviewed must be True or False for each row.")
    settings = plan.settings.suited(everything.shape, len(codes))
    plan, everything = replace(plan, settings=settings), _prepared(everything, settings)
    version = format_in(folder := Path(checkpoints).expanduser() if checkpoints else None)
    held = np.zeros(len(codes), bool)
    if not held_out:
        held = _held_out(codes.numpy(), keys, settings, nts, salted=version > 1)
    if held.any():
        held_out = everything.take(np.flatnonzero(held)), codes[torch.from_numpy(held)]
    elif nts and not held_out:
        raise InputError(
            "NTS needs held-out rows: more than 5 in some class, and --validation above 0."
        )
    training = everything.take(np.flatnonzero(~held)) if held.any() else everything
    settled = torch.from_numpy((np.zeros_like(held) if reviewed is None else reviewed == 1)[~held])

    images = len(training) * (settings.epochs or 0) * isinstance(training, Images)
    with use_hardware(settings, images) as hardware:
        training, settled = training.on(hardware), settled.to(hardware.device)
        job = Job(training, n_classes, settled, hardware, progress, on_epoch)
        validation, watched = (_beside(job, rows) for rows in (held_out, watch))
        school = School(job, validation, watched, folder, version, plan)
        runs = [teacher := school.train(plan, codes[torch.from_numpy(~held)])]
        teams = {LAST: teacher.last} | ({TEACHER: teacher.best()} if validation else {})
        if nts:
            runs += school.teach(teacher)
            teams[STUDENT] = [network for student in runs[1:] for network in student.best()]

    networks = {name: Ensemble.trained_on(training, team) for name, team in teams.items()}
    right = {
        name: each.predict(validation.inputs) == validation.labels.numpy()
        for name, each in networks.items()
        if validation
    }
    keys = keys[held] if keys is not None and held.any() else None
    if validation:
        commonest = (validation.labels == codes.bincount().argmax()).numpy()
        if all(difference(each, commonest, keys=keys).low <= 0 for each in right.values()):
            teacher.note(
                f"Always naming the commonest class would score {commonest.mean():.1%}, and the "
                "held-out labels cannot show that the network does better."
            )
    elif settings.validation:
        teacher.note(
            "No accuracy was measured, as too few rows or groups of each class could be held out. "
            "A larger --validation may help."
        )
    report = NetworkReport.judging(
        right,
        robust=plan.method is not METHODS["ce"],
        keys=keys,
        method=plan.name,
        network=settings.network if isinstance(settings.network, str) else "your own network",
        epochs=settings.epochs,
        notes=tuple(teacher.notes),
    )
    log = [epoch for run in runs for epoch in run.log]
    return Fitted(networks, report, log, settings, held)


def _labelled(inputs: Any, labels: Any) -> Labelled:
    inputs, codes = as_inputs(inputs), _as_array(labels)
    if codes.ndim != 1 or codes.dtype.kind not in "iub" or codes.min(initial=0) < 0:
        raise InputError(
            "Give the labels as a flat array of class numbers from 0, or use "
            "`labelsift.train_model`, which takes any labels."
        )
    if len(codes) != len(inputs):
        raise InputError(f"There are {len(inputs):,} rows but {len(codes):,} labels.")
    return Labelled(inputs, torch.from_numpy(codes).long())


def _per_row(name: str, values: Any, rows: int) -> np.ndarray | None:
    if values is None:
        return None
    if (array := _as_array(values)).shape != (rows,):
        raise InputError(f"There are {rows:,} rows, but {name} has the shape {array.shape}.")
    return array


def _as_array(values: Any) -> np.ndarray:
    return np.array(values.tolist() if hasattr(values, "cpu") else values)


def _prepared(inputs: Inputs, settings: Settings) -> Inputs:
    if not isinstance(inputs, Images):
        return inputs
    inputs = replace(inputs, mirror=settings.augment != "none")
    expected = input_statistics(settings.network)
    return replace(inputs, statistics=expected[:2]) if expected else inputs.measured()


def _held_out(
    codes: np.ndarray, keys: np.ndarray | None, settings: Settings, needed: bool, salted: bool
) -> np.ndarray:
    """Too few rows would choose at random, so then there are none, unless they are `needed`."""
    share = min(settings.validation, _MOST_HELD_OUT / len(codes))
    if needed and share:
        share = max(share, min(max(2 * _LEAST_HELD_OUT, 2 * codes.max()) / len(codes), 0.3))
    keys = np.arange(len(codes)) if keys is None else keys
    held = hold_out(codes, keys, settings.seed + SALT * salted, share)
    return held & (needed or held.sum() >= _LEAST_HELD_OUT)


def _beside(job: Job, rows: tuple[Any, Any] | None) -> Labelled | None:
    """Further rows, prepared as the training rows are."""
    if rows is None:
        return None
    inputs, labels = _labelled(*rows)
    check_shape(inputs, job.inputs.shape)
    if (labels >= job.n_classes).any():
        raise InputError(
            f"held_out or watch has a label {int(labels.max())}, but there are only "
            f"{job.n_classes} classes. Set n_classes to cover it."
        )
    if isinstance(inputs, Images):
        inputs = replace(inputs, statistics=job.inputs.statistics)
    return Labelled(inputs.on(job.hardware), labels)
