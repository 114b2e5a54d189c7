"""MeDe as its paper has it: a classifier of whole trajectories, and the top share kept as clean.

Where the paper is silent: features are raw, but an unknown τ is estimated from each epoch's
standard scores within the data set, since a raw score of 0.5 means little on another set.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from labelsift.common.arrays import place_in_class, sigmoid
from labelsift.common.atomic import atomic
from labelsift.common.errors import InputError
from labelsift.common.network import Network
from labelsift.denoiser.published_models import MODELS
from labelsift.denoiser.trajectories import Trajectories, resample

FORMAT_VERSION = 1
Feature = Literal["mismatch", "loss"]
_CHOICES = {"feature": ("mismatch", "loss"), "model": tuple(MODELS), "mode": ("train", "eval")}
_FACTS = ("feature", "model", "standardise", "mode", "source")


class Selection(NamedTuple):
    mask: np.ndarray
    """The rows kept as clean."""
    weights: np.ndarray
    """Each row's probability of being clean, by which the rows were ranked."""
    tau: float
    """The share to keep."""
    estimated: bool
    """Whether `tau` was estimated rather than given."""


@dataclass(frozen=True, eq=False)
class MetaDenoiser:
    """Learns on runs whose wrong labels are known, and ranks the rows of any other run."""

    networks: dict[str, Network]
    """Log-odds of a clean label from "standard" scores and, unless `standardise`, "raw" ones."""
    feature: Feature
    """"mismatch" is MeDe-C, and "loss" is MeDe-L."""
    model: str
    standardise: bool
    """Whether rows are ranked by standard scores too."""
    mode: str
    """Whether the source was recorded in the "train" pass or in an "eval" pass after each epoch."""
    source: str

    @classmethod
    def fit(
        cls,
        trajectories: Trajectories | Sequence[Trajectories],
        clean: Any,
        *,
        feature: Feature = "mismatch",
        model: str = "logistic",
        standardise: bool = False,
        mode: str = "train",
        source: str = "",
    ) -> Self:
        """Learn from a run and a mask of its right labels, or from a sequence of each."""
        for name, value in (("feature", feature), ("model", model), ("mode", mode)):
            if value not in _CHOICES[name]:
                raise InputError(
                    f"{name} must be one of {', '.join(_CHOICES[name])}, not {value!r}."
                )
        if isinstance(trajectories, Trajectories):
            trajectories, clean = [trajectories], [clean]
        runs = [features(run, feature) for run in trajectories]
        if not runs or len(runs) != len(clean):
            raise InputError(
                f"There are {len(runs)} runs and {len(clean)} masks. Give one of each."
            )
        if len(lengths := sorted({run.shape[1] for run in runs})) > 1:
            raise InputError(f"The runs have {lengths} epochs. Pool only runs of one length.")
        targets = np.concatenate([clean_mask(*pair) for pair in zip(clean, runs, strict=True)])
        if targets.all() or not targets.any():
            raise InputError("The source needs both right and wrong labels. Add noise to it.")
        inputs = {"standard": [standard_scores(run) for run in runs]}
        if not standardise:
            inputs["raw"] = runs
        networks = {kind: MODELS[model](np.vstack(each), targets) for kind, each in inputs.items()}
        return cls(networks, feature, model, standardise, mode, source)

    @property
    def epochs(self) -> int:
        return len(self.networks["standard"].parameters[0])

    def p_clean(self, trajectories: Trajectories, *, interpolate: bool = False) -> np.ndarray:
        """`interpolate` admits a run of another length than the source's."""
        return sigmoid(self._log_odds(trajectories, self.standardise, interpolate))

    def select(
        self,
        trajectories: Trajectories,
        labels: Any,
        *,
        tau: float | None = None,
        per_class: bool = False,
        interpolate: bool = False,
    ) -> Selection:
        """Keep the best share `tau` of all rows, or of each class. Ties go to the earlier row."""
        log_odds = self._log_odds(trajectories, self.standardise, interpolate)
        labels, estimated = np.asarray(labels), tau is None
        if labels.shape != log_odds.shape:
            raise InputError(f"The run has {len(log_odds):,} rows, but the labels {labels.shape}.")
        if tau is None:
            tau = float(np.mean(self._log_odds(trajectories, True, interpolate) >= 0))
        if not 0 <= tau <= 1:
            raise InputError(f"tau is a share from 0 to 1, such as 0.6, not {tau}.")
        groups = np.unique(labels, return_inverse=True)[1] * per_class
        mask = place_in_class(groups, -log_odds) < np.round(tau * np.bincount(groups))[groups]
        return Selection(mask, sigmoid(log_odds), float(tau), estimated)

    def _log_odds(
        self, trajectories: Trajectories, standard: bool, interpolate: bool
    ) -> np.ndarray:
        values = features(trajectories, self.feature)
        if values.shape[1] != self.epochs:
            if not interpolate:
                raise InputError(
                    f"The denoiser learnt from {self.epochs} epochs, but this run has "
                    f"{values.shape[1]}. Record as many, or ask for interpolation."
                )
            values = resample(values, self.epochs)
        network = self.networks["standard" if standard else "raw"]
        return network(standard_scores(values) if standard else values)[:, 0].astype(np.float64)

    def save(self, path: Path | str) -> None:
        arrays = {
            f"{kind}.{index}": np.ascontiguousarray(values)
            for kind, network in self.networks.items()
            for index, values in enumerate(network.parameters)
        }
        about = {"format_version": FORMAT_VERSION} | {name: getattr(self, name) for name in _FACTS}
        with atomic(Path(path)) as draft:
            draft.write_bytes(save(arrays, {"labelsift_meta_denoiser": json.dumps(about)}))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads(file.metadata()["labelsift_meta_denoiser"])
                if about["format_version"] > FORMAT_VERSION:
                    raise InputError(f"The denoiser {path} needs a newer labelsift.")
                depth = 4 if about["model"] == "network" else 2
                networks = {
                    kind: Network([file.get_tensor(f"{kind}.{index}") for index in range(depth)])
                    for kind in (["standard"] if about["standardise"] else ["standard", "raw"])
                }
            return cls(networks, **{name: about[name] for name in _FACTS})
        except (OSError, SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
            raise InputError(
                f"Cannot read a MeDe denoiser from {path}. `MetaDenoiser.save` writes one."
            ) from error


def features(trajectories: Trajectories, feature: Feature) -> np.ndarray:
    """The (rows, epochs) matrix that a denoiser reads."""
    if feature not in _CHOICES["feature"]:
        raise InputError(f"feature must be mismatch or loss, not {feature!r}.")
    values = np.asarray(getattr(trajectories, feature), np.float32)
    if values.ndim != 2 or not values.size or not np.isfinite(values).all():
        raise InputError(
            f"The {feature} must be finite numbers of shape (rows, epochs), and has shape "
            f"{values.shape}. Record at least one whole epoch."
        )
    return values


def clean_mask(clean: Any, values: np.ndarray) -> np.ndarray:
    mask = np.asarray(clean)
    if mask.shape != values.shape[:1] or not np.isin(mask, (0, 1)).all():
        raise InputError(f"clean must be True or False for each of the run's {len(values):,} rows.")
    return mask.astype(bool)


def standard_scores(values: np.ndarray) -> np.ndarray:
    """Each epoch's z-scores."""
    mean, deviation = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)
    return (values - mean.astype(np.float32)) / (deviation + 1e-6).astype(np.float32)
