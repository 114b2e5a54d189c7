import csv
import datetime
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image


@pytest.fixture
def pets():
    """Forty rows with a column of every ordinary kind, and gaps."""
    rng = np.random.default_rng(0)
    return [
        {
            "weight": None if row == 3 else round(float(rng.uniform(1, 3000)), 2),
            "visits": int(rng.integers(9)),
            "town": None if row == 4 else str(rng.choice(["Köln", "Paris", "Oslo"])),
            "born": datetime.date(2020, 1, 5) + datetime.timedelta(int(rng.integers(20))),
            "tame": bool(rng.integers(2)),
            "note": f'it came, said "hello" and ate {row} biscuits',
            "species": ["cat", "dog", "émeu"][row % 3],
        }
        for row in range(40)
    ]


@pytest.fixture
def save(tmp_path):
    """Write rows in the format that the file's name says."""

    def write(rows, name, encoding="utf-8", **dialect):
        path = tmp_path / name
        if path.suffix == ".parquet":
            pd.DataFrame(rows).to_parquet(path)
        elif path.suffix == ".jsonl":
            path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
        elif path.suffix == ".xlsx":
            book = openpyxl.Workbook()
            for cells in [rows[0].keys(), *(row.values() for row in rows)]:
                book.active.append(list(cells))
            book.save(path)
        else:
            with path.open("w", newline="", encoding=encoding) as file:
                writer = csv.DictWriter(file, list(rows[0]), **{"lineterminator": "\n"} | dialect)
                writer.writeheader()
                writer.writerows(rows)
        return path

    return write


@pytest.fixture(scope="session")
def content():
    """What an audit sees of a data set, in a form that can be compared."""

    def describe(dataset):
        cells = [(c.name, c.kind, [repr(v) for v in c.values.tolist()]) for c in dataset.columns]
        return cells, dataset.labels.codes.tolist(), list(dataset.labels.classes), dataset.ignored

    return describe


@pytest.fixture
def photos(tmp_path):
    """train/ and test/ folders with four different images of each of two classes."""
    root = tmp_path / "photos"
    for shade, folder in enumerate(["test/cat", "test/dog", "train/cat", "train/dog"]):
        (root / folder).mkdir(parents=True)
        for number in range(4):
            Image.new("RGB", (8, 8), (shade, number, 0)).save(root / folder / f"{number}.png")
    return root
