"""Choose among the files of a folder, and cut the set to size."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from labelsift.common.errors import InputError
from labelsift.common.parallel import blocks
from labelsift.data.public.binary import ARCHIVES, read_binary
from labelsift.data.public.clothing import read_clothing
from labelsift.data.public.human import HUMAN_LABELS
from labelsift.data.public.parquet import read_parquet
from labelsift.data.public.sets import Part, PublicSet, Rows

PUBLIC_SETS = (*ARCHIVES, "clothing1m")


def load_public(
    name: str,
    folder: str | Path,
    *,
    download: bool = False,
    side: int | None = None,
    rows: Rows | None = None,
) -> PublicSet:
    """Read one of `PUBLIC_SETS` from `folder`, with its real noisy labels if they are there.

    `download` fetches what the folder lacks. `side` shrinks the images by area averaging.
    `rows` keeps only so many of the first training and test rows.
    """
    folder, rows = Path(folder).expanduser(), rows or (None, None)
    if name not in PUBLIC_SETS:
        raise InputError(f"There is no public set {name!r}. Choose from {', '.join(PUBLIC_SETS)}.")
    if any(count is not None and count < 0 for count in rows):
        raise InputError(f"rows is {rows}. Give two counts, of training rows and of test rows.")
    if name == "clothing1m":
        if side is not None:
            raise InputError("Clothing1M loads as paths, which cannot be shrunk. Leave side out.")
        return read_clothing(folder, rows)
    whole = _read(name, folder, download, rows)
    return replace(
        whole,
        train=_resized(whole.train.first(rows[0]), side),
        test=_resized(whole.test.first(rows[1]), side),
        noisy={key: labels[: rows[0]] for key, labels in whole.noisy.items()},
    )


def _read(name: str, folder: Path, download: bool, rows: Rows) -> PublicSet:
    archive, human = ARCHIVES[name], HUMAN_LABELS.get(name)
    source, table = archive.find(folder), folder / f"{name}n.parquet"
    if source is None and human and table.is_file():
        return read_parquet(table, rows)
    if source is None and not download:
        raise InputError(
            f"{folder} has neither {archive.name} nor all of its files. "
            f"Allow the download, or fetch {archive.url} into that folder."
        )
    images = read_binary(name, source or archive.download(folder))
    if human and download and not (folder / human.name).is_file():
        human.download(folder)
    if human and (folder / human.name).is_file():
        return replace(images, noisy=human.read(folder / human.name, images))
    return images


def _resized(part: Part, side: int | None) -> Part:
    """Always a contiguous copy, so that the files' bytes can be freed."""
    count, old = part.images.shape[:2]
    if side is None or side == old:
        return Part(part.images.copy(), part.labels)
    if not 0 < side < old:
        raise InputError(f"Images of side {old} cannot shrink to {side}. Choose from 1 to {old}.")
    # The share of each new pixel that each old one covers, along one axis.
    edges = np.linspace(0, old, side + 1)[:, None]
    covered = np.diff(np.clip(edges - np.arange(old), 0, 1), axis=0)
    weights = (covered * side / old).astype(np.float32)
    across = np.kron(weights.T, np.eye(3, dtype=np.float32))
    images = np.empty((count, side, side, 3), np.uint8)
    for block in blocks(count, 256):
        values = weights @ part.images[block].astype(np.float32, order="C").reshape(
            -1, old, old * 3
        )
        images[block] = (values @ across).round().reshape(-1, side, side, 3)
    return Part(images, part.labels)
