"""The denoiser: meta features in, the probability of a wrong label out."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from labelsift.common.arrays import sigmoid
from labelsift.common.atomic import atomic
from labelsift.common.errors import InputError
from labelsift.common.network import Network
from labelsift.common.parallel import blocks, thread_map
from labelsift.signals.meta import MetaFeatures

FORMAT_VERSION = 2
SHIPPED = Path(__file__).with_name("shipped.safetensors")
USUAL_SCORE, STRETCH = -1.5, 0.3
_KINDS = ("detailed", "pooled", "level", "spread", "signal")
_EVEN_TRUST_ROWS = 4_000


@dataclass(frozen=True)
class Scaler:
    """Lays named features out as standard scores. An absent one counts as average."""

    names: list[str]
    statistics: np.ndarray
    """Four rows: mean, deviation, and the least and greatest value met in training."""

    def __call__(self, features: dict, count: int) -> np.ndarray:
        mean, deviation, low, high = self.statistics[..., None]
        scores = np.empty((len(self.names), count), np.float32)
        for row, name in zip(scores, self.names, strict=True):
            row[:] = features.get(name, 0)
        scores.clip(low, high, out=scores)
        scores -= mean
        scores /= deviation
        scores[[name not in features for name in self.names]] = 0
        return scores.T


@dataclass(frozen=True)
class Denoiser:
    """Ensembles of small networks that correct the posterior of a fitted noise model."""

    scalers: dict[str, Scaler]
    """For "whole" features, and for the row features that "detailed" and "pooled" read."""
    networks: dict[str, list[Network]]
    """The "detailed" ones rank the rows by every model's opinion, and the "pooled" ones by their
    weighted pool. The "level" ones turn those scores into log-odds; format 1 has none, as its
    scores are log-odds already. The "spread" ones give the reach of the error in the rate's root.
    """
    sources: list[str]

    def inputs(self, kind: str, meta: MetaFeatures) -> np.ndarray:
        whole = self.scalers["whole"](meta.whole, 1).repeat(meta.size, axis=0)
        return np.hstack([self.scalers[kind](meta.rows, meta.size), whole])

    def log_odds(self, meta: MetaFeatures) -> np.ndarray:
        """For each row of `meta`, the log-odds that its label is wrong."""
        # A large table fits the pool's weights better than other data sets can teach them. On
        # text the pool follows whichever model has learnt the annotator's habits best.
        rows = np.exp(meta.whole["rows"])
        trust = rows / (rows + _EVEN_TRUST_ROWS) if "trees ran" in meta.whole else 0.15
        if "shortlists" in meta.whole:  # several models that the detailed ones read did not run
            trust = 0.7

        correction = self.outputs("pooled", meta)[:, 0]
        # Of a very large table the network saw only a part, and the detailed ones would miss it.
        if "late network errors" not in meta.whole or "last margin" in meta.rows:
            correction = trust * correction + (1 - trust) * self.outputs("detailed", meta)[:, 0]
        return self.levelled(meta, baseline(meta) + correction)

    def outputs(self, kind: str, meta: MetaFeatures) -> np.ndarray:
        """The networks' mean on `inputs`, with what all rows share worked out once."""
        names, statistics = self.scalers[kind].names, self.scalers[kind].statistics
        present = [place for place, name in enumerate(names) if name in meta.rows]
        scaler = Scaler([names[place] for place in present], statistics[:, present])
        shared = np.pad(self.scalers["whole"](meta.whole, 1)[0], (len(names), 0))
        networks = [network.narrowed(present, shared) for network in self.networks[kind]]

        def run(block: slice) -> np.ndarray:
            part = {name: meta.rows[name][block] for name in scaler.names}
            inputs = scaler(part, block.stop - block.start)
            return np.mean([network(inputs) for network in networks], axis=0)

        return np.vstack(list(thread_map(run, blocks(meta.size, 2_048))))

    def levelled(self, meta: MetaFeatures, scores: np.ndarray) -> np.ndarray:
        if not self.networks.get("level"):
            return scores
        shift, stretch = self._mean("level", self.set_inputs(meta, scores))[0]
        return shift + stretched(scores, stretch)

    def _mean(self, kind: str, inputs: np.ndarray) -> np.ndarray:
        return np.mean([network(inputs) for network in self.networks[kind]], axis=0)

    def set_inputs(self, meta: MetaFeatures, log_odds: np.ndarray) -> np.ndarray:
        """One row that stands for the whole set and its scores."""
        p_wrong = sigmoid(log_odds)
        own = np.sqrt([[p_wrong.mean(), np.mean(p_wrong * (1 - p_wrong))]]) * 8 - 2
        return np.hstack([self.scalers["whole"](meta.whole, 1), own], dtype=np.float32)

    def interval(
        self, meta: MetaFeatures, log_odds: np.ndarray, rate: float
    ) -> tuple[float, float]:
        """A 90% interval around `rate`, as wide as the errors were on sets like this one."""
        below, above = np.exp(self._mean("spread", self.set_inputs(meta, log_odds))[0])
        low, high = np.clip(rate**0.5 + np.array([-below, above]), 0, 1) ** 2
        # Less than one wrong label is none.
        return (float(low) if low * len(log_odds) >= 1 else 0.0), float(high)

    def save(self, path: Path) -> None:
        arrays = {kind: scaler.statistics for kind, scaler in self.scalers.items()}
        for kind, networks in self.networks.items():
            for index, layer in enumerate(zip(*(n.parameters for n in networks), strict=True)):
                arrays[f"{kind}.{index}"] = np.stack(layer).astype(np.float16)
        about = {
            "format_version": FORMAT_VERSION,
            "sources": self.sources,
            "features": {kind: scaler.names for kind, scaler in self.scalers.items()},
        }
        with atomic(path) as draft:
            draft.write_bytes(save(arrays, {"labelsift_denoiser": json.dumps(about)}))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads(file.metadata()["labelsift_denoiser"])
                arrays = {name: file.get_tensor(name).astype("f4") for name in file.keys()}  # noqa: SIM118
            if about["format_version"] > FORMAT_VERSION:
                raise InputError(f"The denoiser {path} needs a newer labelsift.")
            scalers = {
                kind: Scaler(names, arrays[kind]) for kind, names in about["features"].items()
            }
            networks = {kind: _networks(arrays, kind) for kind in _KINDS}
            return cls(scalers, networks, about["sources"])
        except (OSError, SafetensorError, KeyError, TypeError, json.JSONDecodeError) as error:
            raise InputError(
                f"Cannot read a denoiser from {path}. `labelsift denoiser train` makes one."
            ) from error


@cache
def shipped() -> Denoiser:
    return Denoiser.load(SHIPPED)


def baseline(meta: MetaFeatures) -> np.ndarray:
    """The log-odds that the networks start from, so that little training still gives sense."""
    names = ("first posterior", "final posterior", "final doubt")
    return 0.3 * np.array([meta.rows[name] for name in names], np.float32).sum(axis=0)


def stretched(scores: np.ndarray, amount: np.ndarray) -> np.ndarray:
    """About a usual score, so that the stretch leaves the level alone. The order is kept."""
    return (scores - USUAL_SCORE) * np.exp(STRETCH * amount) + USUAL_SCORE


def _networks(arrays: dict[str, np.ndarray], kind: str) -> list[Network]:
    depth = sum(name.startswith(f"{kind}.") for name in arrays)
    layers = [arrays[f"{kind}.{index}"] for index in range(depth)]
    return [Network(list(parameters)) for parameters in zip(*layers, strict=True)]
