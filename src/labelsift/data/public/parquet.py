"""CIFAR with its CIFAR-N labels, as one Parquet table.

The columns are `image`, `split`, `gold` and `noisy_<name>`; labels are class names.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelsift.common.errors import InputError
from labelsift.data.pictures import open_picture
from labelsift.data.public.sets import Part, PublicSet, Rows


def read_parquet(path: Path, rows: Rows) -> PublicSet:
    try:
        with pq.ParquetFile(path) as file:  # `pq.read_table` would import pandas
            return _from_table(file.read(), path, rows)
    except InputError:
        raise
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read. It must be a Parquet table of 32×32 images with the columns "
            "image, split (train or test) and gold, and with class names for labels."
        ) from error


def _from_table(table: pa.Table, path: Path, rows: Rows) -> PublicSet:
    classes = tuple(sorted(table["gold"].unique().to_pylist()))  # CIFAR's order is the alphabet's
    numbers = {name: number for number, name in enumerate(classes)}
    splits = np.array(table["split"].to_pylist())
    train = np.flatnonzero(splits == "train")[: rows[0]]
    test = np.flatnonzero(splits == "test")[: rows[1]]

    def labels(column: str, chosen: np.ndarray) -> np.ndarray:
        names = table[column].to_pylist()
        return np.array([numbers[names[row]] for row in chosen], np.int64)

    def part(chosen: np.ndarray) -> Part:
        cells, images = table["image"], np.empty((len(chosen), 32, 32, 3), np.uint8)
        for at, row in enumerate(chosen):
            picture = open_picture(cells[row]["bytes"].as_py(), 32)
            if picture is None:
                raise InputError(f"The image in row {row} of {path} is damaged. Replace the file.")
            images[at] = np.asarray(picture)
        return Part(images, labels("gold", chosen))

    noisy = {
        column.removeprefix("noisy_"): labels(column, train)
        for column in table.column_names
        if column.startswith("noisy_")
    }
    return PublicSet(part(train), part(test), classes, path, noisy)
