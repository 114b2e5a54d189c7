"""The binary versions of CIFAR-10, CIFAR-100 and STL-10. Their Python versions are pickles."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from labelsift.data.public.files import Archive, damaged
from labelsift.data.public.sets import Part, PublicSet

_BATCHES = tuple(f"data_batch_{number}.bin" for number in range(1, 6))

ARCHIVES = {
    "cifar10": Archive(
        "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
        "c32a1d4ab5d03f1284b67883e8d87530",
        "cifar-10-batches-bin",
        (*_BATCHES, "test_batch.bin", "batches.meta.txt"),
    ),
    "cifar100": Archive(
        "https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz",
        "03b5dce01913d631647c71ecec9e9cb8",
        "cifar-100-binary",
        ("train.bin", "test.bin", "fine_label_names.txt"),
    ),
    "stl10": Archive(
        "http://ai.stanford.edu/~acoates/stl10/stl10_binary.tar.gz",
        "91f7769df0f17e558f3565bffb0c7dfb",
        "stl10_binary",
        ("train_X.bin", "train_y.bin", "test_X.bin", "test_y.bin"),
    ),
}

Files = dict[str, bytes]
Parsed = tuple[Part, Part, tuple[str, ...]]


def read_binary(name: str, source: Path) -> PublicSet:
    files = ARCHIVES[name].read(source)
    try:
        train, test, classes = _PARSERS[name](files)
    except ValueError as error:
        raise damaged(source, str(error)) from error
    for labels in (train.labels, test.labels):
        if labels is not None and not 0 <= labels.min() <= labels.max() < len(classes):
            raise damaged(source, f"it has labels outside its {len(classes)} classes")
    return PublicSet(train, test, classes, source)


def _cifar10(files: Files) -> Parsed:
    train, test = _cifar(files, _BATCHES, 1), _cifar(files, ("test_batch.bin",), 1)
    return train, test, tuple(files["batches.meta.txt"].decode().split())


def _cifar100(files: Files) -> Parsed:
    train, test = _cifar(files, ("train.bin",), 2), _cifar(files, ("test.bin",), 2)
    return train, test, tuple(files["fine_label_names.txt"].decode().split())


def _cifar(files: Files, names: tuple[str, ...], n_labels: int) -> Part:
    """A record is its labels, of which the last is the finest, and then three planes by rows."""
    records = np.concatenate([_records(files, name, n_labels + 3 * 32 * 32) for name in names])
    planes = records[:, n_labels:].reshape(-1, 3, 32, 32)
    return Part(planes.transpose(0, 2, 3, 1), records[:, n_labels - 1].astype(np.int64))


def _stl10(files: Files) -> Parsed:
    """The planes are stored by columns, and the labels count from 1."""

    def part(split: str) -> Part:
        planes = _records(files, f"{split}_X.bin", 3 * 96 * 96).reshape(-1, 3, 96, 96)
        labels = _records(files, f"{split}_y.bin", 1)[:, 0].astype(np.int64) - 1
        if len(planes) != len(labels):
            raise ValueError(f"it has {len(planes)} {split} images and {len(labels)} labels")
        return Part(planes.transpose(0, 3, 2, 1), labels)

    classes = ("airplane", "bird", "car", "cat", "deer", "dog", "horse", "monkey", "ship", "truck")
    return part("train"), part("test"), classes


def _records(files: Files, name: str, size: int) -> np.ndarray:
    if not files[name] or len(files[name]) % size:
        raise ValueError(f"{name} is cut short")
    return np.frombuffer(files[name], np.uint8).reshape(-1, size)


_PARSERS: dict[str, Callable[[Files], Parsed]] = {
    "cifar10": _cifar10,
    "cifar100": _cifar100,
    "stl10": _stl10,
}
