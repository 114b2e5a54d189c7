"""Past a limit the answer is a refusal, within little memory and processor time."""

import gzip
import re
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from labelsift import InputError
from labelsift.data import read_dataset
from labelsift.data.formats import csv_pieces

CAPPED = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from labelsift import InputError
from labelsift.data import pictures, read_dataset
for path in sys.argv[2:]:
    try:
        read_dataset(path, label="y")
    except InputError as error:
        print(error)
print(pictures.open_picture(Path(sys.argv[1]), 224))
"""


def far_cell_and_no_stated_size(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "y"
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, re.sub(rb"<dimension[^>]*>", b"", part))


def many_rows(path):
    part = pa.table({"y": pa.nulls(51_000_000)})
    pq.write_table(part, path)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not hold to the caps")
def test_huge_inputs_are_refused_under_caps(tmp_path):
    def holding(content):
        return lambda path: path.write_bytes(content)

    inputs = {
        "rows.parquet": (many_rows, "51,000,000 rows"),
        "columns.csv": (holding(b"y" + b",x" * 200_000), "200,001 columns"),
        "cells.jsonl": (holding(b"".join(b'{"%d":1}' % n for n in range(50_000))), "000 cells"),
        "classes.csv": (
            holding(b"y\n" + b"".join(b"c%d\n" % n * 2 for n in range(100_001))),
            "001 classes",
        ),
        "deep.jsonl": (holding(b'{"y":' * 1_000_000), "levels deep"),
        "far.xlsx": (far_cell_and_no_stated_size, "cells up to its last one"),
        "endless.csv.gz": (holding(gzip.compress(bytes(10_000_000)) * 1_000), "500 times"),
    }
    for name, (make, _) in inputs.items():
        make(tmp_path / name)
    Image.new("1", (13_000, 12_000)).save(tmp_path / "huge.png")
    words = [sys.executable, "-c", CAPPED, "huge.png", *inputs]
    *errors, picture = subprocess.check_output(words, cwd=tmp_path, text=True).splitlines()
    assert picture == "None"
    for error, (_, message) in zip(errors, inputs.values(), strict=True):
        assert message in error


def test_the_lines_of_a_large_file_are_counted_before_any_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_pieces, "PIECE_BYTES", 100)
    monkeypatch.setattr(csv_pieces, "MAX_ROWS", 100)
    (path := tmp_path / "p.csv").write_text("x,y\n" + "1,a,too many\n" * 300)
    with pytest.raises(InputError, match="301 lines, and the limit is 100"):
        read_dataset(path, label="y")


def test_a_million_rows_of_5000_classes_are_within_the_limits(tmp_path):
    rows = np.arange(1_000_000)
    pa.csv.write_csv(pa.table({"x": rows % 977 / 1024, "y": rows * 7 % 5_000}), tmp_path / "p.csv")
    dataset = read_dataset(tmp_path / "p.csv", label="y")
    assert (dataset.labels.codes == rows * 7 % 5_000).all()
    assert (dataset.columns[0].values == rows % 977 / 1024).all()
