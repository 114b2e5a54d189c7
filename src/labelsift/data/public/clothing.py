"""Clothing1M (Xiao et al. 2015): lists of JPEG files, which are too many to hold in memory."""

from pathlib import Path

import numpy as np

from labelsift.common.errors import InputError
from labelsift.data.public.files import damaged
from labelsift.data.public.sets import Part, PublicSet, Rows

_CLASSES = (
    *("T-Shirt", "Shirt", "Knitwear", "Chiffon", "Sweater", "Hoodie", "Windbreaker"),
    *("Jacket", "Downcoat", "Suit", "Shawl", "Dress", "Vest", "Underwear"),
)


def read_clothing(folder: Path, rows: Rows) -> PublicSet:
    places = (folder, folder / "clothing1m", folder / "clothing1M")
    root = next((place for place in places if (place / "noisy_label_kv.txt").is_file()), None)
    if root is None or not (root / "images").is_dir():
        raise InputError(
            f"{folder} does not hold Clothing1M's noisy_label_kv.txt and images folder. "
            "Its authors give it out on request: unpack its images and annotations there."
        )
    noisy, clean = _labels(root / "noisy_label_kv.txt"), _labels(root / "clean_label_kv.txt")
    train, web = _listed(root / "noisy_train_key_list.txt", noisy, rows[0])
    test = Part(*_listed(root / "clean_test_key_list.txt", clean, rows[1]))
    validation = Part(*_listed(root / "clean_val_key_list.txt", clean, None))
    return PublicSet(Part(train, None), test, _CLASSES, root, {"web": web}, validation)


def _labels(path: Path) -> dict[str, int]:
    numbers = {str(number): number for number in range(len(_CLASSES))}
    labels = {}
    for line in _lines(path):
        key, _, label = line.rpartition(" ")
        if label not in numbers:
            raise damaged(path, f"the line {line[:80]!r} does not end in a label from 0 to 13")
        labels[key] = numbers[label]
    return labels


def _listed(path: Path, labels: dict[str, int], count: int | None) -> tuple[np.ndarray, np.ndarray]:
    keys, root = _lines(path)[:count], path.parent
    for key in keys:
        if not key.startswith("images/") or ".." in key.replace("\\", "/").split("/"):
            raise damaged(path, f"{key[:80]!r} is not in the images folder")
        if key not in labels:
            raise damaged(path, f"{key[:80]!r} has no label")
    images = np.fromiter((root / key for key in keys), object, len(keys))
    return images, np.array([labels[key] for key in keys], np.int64)


def _lines(path: Path) -> list[str]:
    try:
        lines = path.read_text("utf-8").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise damaged(path, "it is missing, or is not text") from error
    return [line.strip() for line in lines if line.strip()]
