"""CIFAR-N (Wei et al. 2022): the labels that people gave to CIFAR's training images."""

import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.data.public.files import damaged, fetch
from labelsift.data.public.sets import PublicSet


@dataclass(frozen=True)
class HumanLabels:
    url: str
    size: int
    """In bytes. With the counts below, it stands in for a checksum."""
    keys: dict[str, tuple[str, int]]
    """For each of our names, the file's key and how many of its labels are wrong."""

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def read(self, path: Path, images: PublicSet) -> dict[str, np.ndarray]:
        clean, noisy = self._arrays(path)
        if images.train.labels is None or not np.array_equal(clean, images.train.labels):
            raise damaged(path, f"its clean labels are not those of {images.source}")
        for labels in noisy.values():
            if len(labels) != len(clean) or not np.isin(labels, range(len(images.classes))).all():
                raise damaged(path, "its noisy labels do not fit the images")
        return noisy

    def download(self, folder: Path) -> None:
        def is_official(path: Path) -> bool:
            if path.stat().st_size != self.size:
                return False
            try:
                clean, noisy = self._arrays(path)
                return all((noisy[k] != clean).sum() == n for k, (_, n) in self.keys.items())
            except ValueError:
                return False

        fetch(self.url, folder / self.name, is_official)

    def _arrays(self, path: Path) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        try:
            with zipfile.ZipFile(path) as archive:
                member = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
                with archive.open(member) as file:
                    stored = _ArraysOnly(file).load()
            noisy = {name: stored[key].integers() for name, (key, _) in self.keys.items()}
            return stored["clean_label"].integers(), noisy
        except Exception as error:  # a broken pickle can raise nearly anything
            raise damaged(path, "it does not hold CIFAR-N's label arrays, and only them") from error


_HOME = "https://github.com/UCSC-REAL/cifar-10-100n/raw/main/data"
HUMAN_LABELS = {
    "cifar10": HumanLabels(
        f"{_HOME}/CIFAR-10_human.pt",
        2_401_007,
        {
            "aggregate": ("aggre_label", 4505),
            "random1": ("random_label1", 8617),
            "random2": ("random_label2", 9061),
            "random3": ("random_label3", 8820),
            "worst": ("worse_label", 20_104),
        },
    ),
    "cifar100": HumanLabels(
        f"{_HOME}/CIFAR-100_human.pt", 1_000_959, {"fine": ("noisy_label", 20_100)}
    ),
}


class _Inert:
    """Stands in for a pickled NumPy array or dtype, and only keeps what it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def integers(self) -> np.ndarray:
        _, _, dtype, _, content = self.state
        order, kind = dtype.state[1], dtype.arguments[0]
        return np.frombuffer(content, order + kind).astype(np.int64, casting="safe")


class _ArraysOnly(pickle.Unpickler):
    """Hands the file nothing that acts, not even NumPy's own constructors."""

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case ("numpy", "ndarray" | "dtype") | (
                "numpy.core.multiarray" | "numpy._core.multiarray",
                "_reconstruct",
            ):
                return lambda *arguments: _Inert(*arguments)  # a class could itself be altered
            case "_codecs", "encode":  # how protocol 2 spells bytes
                return lambda text, _: text.encode("latin-1")
        raise pickle.UnpicklingError(f"{module}.{name} is not allowed")
