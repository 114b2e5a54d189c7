"""Trained networks as the classifier of a `Model`: from a user's columns, and to a folder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from safetensors.torch import load, save

from labelsift.common.errors import InputError
from labelsift.common.progress import Progress
from labelsift.data import Column
from labelsift.data.shading import Shading
from labelsift.deep.checkpoints import portable
from labelsift.deep.columns import as_rows
from labelsift.deep.ensemble import Ensemble
from labelsift.deep.hardware import choose_device
from labelsift.deep.inputs import Images
from labelsift.deep.learner import within
from labelsift.deep.log import Epoch
from labelsift.deep.networks import NETWORKS, build_network
from labelsift.deep.report import NetworkReport
from labelsift.features import Featurizer
from labelsift.features.models import model_file
from labelsift.train.folder import BACKBONE, LOG, WEIGHTS

_PRETRAINED, _OWN = "pretrained", "own"


@dataclass(frozen=True)
class NetworkClassifier:
    FORMAT: ClassVar[str] = "labelsift network"
    ensemble: Ensemble
    architecture: str
    """A key of `NETWORKS`, "pretrained" or "own"."""
    log: Sequence[Epoch]
    backbone: str | None = None
    """A pretrained network's configuration, so that loading needs no download."""

    @classmethod
    def of(cls, ensemble: Ensemble, network: Any, log: Sequence[Epoch]) -> Self:
        if not isinstance(network, str):
            return cls(ensemble, _OWN, log)
        if network in NETWORKS:
            return cls(ensemble, network, log)
        config = json.loads(model_file(network, BACKBONE).read_bytes())
        return cls(ensemble, _PRETRAINED, log, json.dumps(config, indent=1))

    def probabilities(
        self, columns: Sequence[Column], featurizer: Featurizer, progress: Progress
    ) -> np.ndarray:
        if len(shape := self.ensemble.shape) == 3:
            return self.ensemble.predict_proba(Images(columns[0].values, shape), progress)
        views = featurizer.transform(columns, progress)
        return self.ensemble.predict_proba(as_rows(views, columns, featurizer))

    def stored(self) -> tuple[dict[str, Any], dict[str, bytes], dict[str, str]]:
        about = {
            "architecture": self.architecture,
            "shape": self.ensemble.shape,
            "statistics": self.ensemble.statistics,
            "shading": self.ensemble.shading,
            "members": len(self.ensemble.networks),
            "log": [astuple(epoch) for epoch in self.log],
        }
        weights = {
            f"{place}/{name}": value
            for place, network in enumerate(self.ensemble.networks)
            for name, value in network.state_dict().items()
        }
        parts = {WEIGHTS: save(portable(weights))}
        parts |= {BACKBONE: self.backbone.encode()} if self.backbone else {}
        lines = [[field.name for field in fields(Epoch)], *map(astuple, self.log)]
        log = "\n".join(",".join(map(_cell, line)) for line in lines)
        return {"network": about}, parts, {LOG: log}

    @classmethod
    def restore(
        cls, manifest: Mapping[str, Any], parts: Mapping[str, bytes], folder: Path, own: Any
    ) -> tuple[Self, NetworkReport]:
        """`own` is the user's module, for a model that was trained with one."""
        about, weights = manifest["network"], load(parts[WEIGHTS])
        architecture, shape = about["architecture"], tuple(about["shape"])
        if architecture == _OWN and own is None:
            raise InputError(
                f"The model in {folder} was trained with your own module, whose code is not "
                "stored. Open it in Python: labelsift.load_model(folder, network=module)."
            )
        recipes = {name: name for name in NETWORKS} | {
            _PRETRAINED: str(folder.resolve()),
            _OWN: own,
        }
        networks = []
        for place in range(about["members"]):
            with torch.random.fork_rng([]):
                network = build_network(
                    recipes[architecture], shape, len(manifest["classes"]), pretrained=False
                )
            try:
                network.load_state_dict(within(weights, str(place)))
            except RuntimeError as error:
                raise InputError(f"The weights in {folder} do not fit that network.") from error
            networks.append(network.to(choose_device(None), memory_format=network.layout))  # type: ignore[call-overload]
        log, backbone = [Epoch(*each) for each in about["log"]], parts.get(BACKBONE, b"").decode()
        shading = Shading(*about["shading"]) if about.get("shading") else None
        ensemble = Ensemble(networks, shape, about["statistics"], shading)
        classifier = cls(ensemble, architecture, log, backbone)
        return classifier, NetworkReport.from_json(manifest["report"])


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
