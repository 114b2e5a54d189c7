"""Run cells, and keep each finished stage so that none runs twice."""

import hashlib
import json
import platform
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from labelsift.common.atomic import atomic
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress, silent
from labelsift.data.public import PublicSet, load_public
from labelsift.deep.fitted import Fitted
from labelsift.deep.hardware import choose_device
from labelsift.deep.launch import process_rank
from labelsift.deep.log import Epoch
from labelsift.deep.loops import record_trajectories
from labelsift.deep.run import Run
from labelsift.deep.training import fit
from labelsift.denoiser.published import MetaDenoiser
from labelsift.denoiser.trajectories import Trajectories
from labelsift.reproduce import recipes
from labelsift.reproduce.cells import Cell, Scale
from labelsift.reproduce.tasks import Task

FORMAT_VERSION = 1
_WATCHED = 1_000  # test images for the curves
Result = dict[str, Any]
"""A finished cell, as it is stored."""


@dataclass(frozen=True)
class Lab:
    data: Path
    """The folder of the public sets."""
    out: Path
    scale: Scale
    download: bool = False
    progress: Progress = silent
    say: Callable[[str], None] = lambda line: None
    _sets: dict[str, PublicSet] = field(default_factory=dict)

    def finished(self, cell: Cell, seed: int) -> Result | None:
        path = self._path("runs", cell, seed, ".json")
        try:
            result = json.loads(path.read_bytes()) if path.exists() else None
            if result and result["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} needs a newer labelsift.")
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise _damaged(path) from error
        return result

    def check_data(self, name: str) -> None:
        """Refuse a folder whose runs were made on other images, as on a lossy copy of the set."""
        if name == "clothing1m":  # it has one form only
            return
        first = load_public(name, self.data, download=self.download, rows=(8, 8)).test
        mark = hashlib.sha256(first.images.tobytes()).hexdigest().encode()
        if not (path := self.out / "runs" / f"{name}.sha256").exists():
            self._store(path, mark)
        elif path.read_bytes() != mark:
            raise InputError(
                f"The runs in {self.out} are of other {name} images. Name a new --out."
            )

    def recorded(self, data: str, noise: str, seed: int) -> bool:
        return self._path("trajectories", Cell(data, noise, "mede"), seed, ".safetensors").exists()

    def result(self, cell: Cell, seed: int) -> Result:
        if result := self.finished(cell, seed):
            return result
        task = self.task(cell, seed)
        given = self._handed_over(cell, seed, task)
        some = np.arange(min(len(task.test[1]), _WATCHED))
        watch = (task.test[0].take(some), task.test[1][some]) if cell.recipe == "nts" else None
        started = time.process_time()
        ran: list[Epoch] = []
        fitted = self._fit(cell, seed, task, cell.method, watch=watch, on_epoch=ran.append, **given)
        processor = time.process_time() - started if len(ran) == len(fitted.log) else None
        inputs, truth = task.test
        scores = {n: np.mean(each.predict(inputs) == truth) for n, each in fitted.networks.items()}
        result = {
            "format_version": FORMAT_VERSION,
            "cell": asdict(cell),
            "scale": asdict(self.scale),
            "seed": seed,
            "accuracy": scores,
            "share_wrong": None if task.clean is None else 1 - task.clean.mean(),
            "seconds": sum(epoch.seconds for epoch in fitted.log),
            "processor_seconds": processor,
            "settings": vars(fitted.settings) | recipes.choices(cell, self.scale),
            "notes": fitted.report.notes,
            "data": self._load(cell.data).source.name,
            "machine": _machine(),
            "log": [asdict(epoch) for epoch in fitted.log],
        }
        text = json.dumps(result, default=repr)
        self._store(self._path("runs", cell, seed, ".json"), text.encode())
        if cell.method != "ce":  # whose best checkpoint is where DMI starts
            self._discard_checkpoints(cell, seed)
        self.say(f"{cell}, seed {seed}: " + ", ".join(f"{n} {s:.1%}" for n, s in scores.items()))
        return json.loads(text)

    def trajectories(self, data: str, noise: str, seed: int) -> tuple[Trajectories, np.ndarray]:
        """Of MeDe's recorded run on a noisy set, and the mask of its right labels."""
        cell = Cell(data, noise, "mede")
        path, task = self._path("trajectories", cell, seed, ".safetensors"), self.task(cell, seed)
        clean = task.clean
        assert clean is not None
        if path.exists():
            try:
                return Trajectories(**load_file(path)), clean
            except (SafetensorError, TypeError) as error:
                raise _damaged(path) from error
        recorded: list[Trajectories] = []

        def recording(run: Run) -> None:
            recorded.append(record_trajectories(run, run.length, final=True))

        self._fit(cell, seed, task, recording)
        arrays = {name: np.ascontiguousarray(v) for name, v in recorded[0]._asdict().items()}
        self._store(path, save(arrays, {"format_version": str(FORMAT_VERSION)}))
        self._discard_checkpoints(cell, seed)
        self.say(f"{data} {noise}, seed {seed}: recorded")
        return recorded[0], clean

    def task(self, cell: Cell, seed: int) -> Task:
        share = recipes.held_share(cell, self.scale)
        return Task.of(self._load(cell.data), cell, seed, share, self.scale.side or 224)

    def _handed_over(self, cell: Cell, seed: int, task: Task) -> dict[str, Any]:
        """What a cell takes from stages that others share."""
        if cell.method == "dmi" and cell.recipe == "nts":
            self.result(first := replace(cell, method="ce"), seed)
            return {"start": self._fit(first, seed, task, "ce").networks["NT"].networks[0]}
        if cell.source is None:
            return {}
        feature: Any = cell.feature
        denoiser = MetaDenoiser.fit(*self.trajectories(*cell.source, seed), feature=feature)
        trajectories, clean = self.trajectories(cell.data, cell.noise, seed)
        return {"denoiser": denoiser, "trajectories": trajectories, "tau": float(clean.mean())}

    def _fit(self, cell: Cell, seed: int, task: Task, method: Any, **more: Any) -> Fitted:
        return fit(
            task.inputs,
            task.labels,
            method,
            nts=cell.nts,
            n_classes=task.n_classes,
            held_out=task.held_out,
            validation=0,
            seed=seed,
            checkpoints=self._path("checkpoints", cell, seed),
            progress=lambda step, done, total: self.progress(f"{cell}: {step}", done, total),
            **recipes.choices(cell, self.scale) | more,
        )

    def _load(self, name: str) -> PublicSet:
        if name not in self._sets:
            side = None if name == "clothing1m" else self.scale.side
            options: dict[str, Any] = {"side": side, "rows": self.scale.rows}
            self._sets[name] = load_public(name, self.data, download=self.download, **options)
        return self._sets[name]

    def _path(self, folder: str, cell: Cell, seed: int, suffix: str = "") -> Path:
        about = (
            cell,
            replace(self.scale, seeds=0),
            sorted(recipes.choices(cell, self.scale).items()),
        )
        key = hashlib.sha256(repr(about).encode()).hexdigest()[:10]
        return self.out / folder / f"{cell.data}-{cell.noise}-{cell.method}-{seed}-{key}{suffix}"

    def _store(self, path: Path, content: bytes) -> None:
        if process_rank() == 0:
            with atomic(path) as draft:
                draft.write_bytes(content)

    def _discard_checkpoints(self, cell: Cell, seed: int) -> None:
        if process_rank() == 0:
            shutil.rmtree(self._path("checkpoints", cell, seed), ignore_errors=True)


def _machine() -> dict[str, Any]:
    device = choose_device(None)
    return {
        **{package: version(package) for package in ("labelsift", "torch", "numpy")},
        "python": platform.python_version(),
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU",
        "threads": torch.get_num_threads(),
    }


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged. Delete it, and that one stage will run again.")
