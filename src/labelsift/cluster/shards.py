"""Cut Parquet files into runs of rows that workers read for themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from labelsift.common.errors import InputError
from labelsift.common.parallel import blocks
from labelsift.data import arrow, frames
from labelsift.data.formats import format_name, format_of, parquet
from labelsift.data.formats.shards import shard_splits, with_keys
from labelsift.data.table import Table

_MOST_ROWS = 200_000
_MOST_BYTES = 128_000_000


@dataclass(frozen=True)
class Shard:
    name: str
    """Of its file, within the folder."""
    inside: slice
    """Its rows in the file."""
    rows: slice
    """Its rows in the whole set."""

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Where it has those of the whole set's `rows` that are its own."""
        return rows[(rows >= self.rows.start) & (rows < self.rows.stop)] - self.rows.start


@dataclass(frozen=True)
class Shards:
    path: Path
    folder: Path
    shards: list[Shard]
    blanks: dict[str, pa.Table]
    """An empty table for each different schema. Together they give the columns and their types."""
    bytes_a_row: float

    @classmethod
    def of(cls, path: Path, at_least: int) -> Self:
        """Small files are a shard each, and large ones are cut to make `at_least` so many."""
        files = parquet_files(path)
        folder = path if path.is_dir() else path.parent
        stored = {file.relative_to(folder).as_posix(): parquet.describe(file) for file in files}
        if not (rows := sum(each.num_rows for each in stored.values())):
            raise InputError(f"{path.name} has no rows.")
        groups = [each.row_group(n) for each in stored.values() for n in range(each.num_row_groups)]
        bytes_a_row = sum(group.total_byte_size for group in groups) / rows + 1
        size = max(min(_MOST_ROWS, int(_MOST_BYTES / bytes_a_row), -(-rows // at_least)), 1)

        blanks: dict[str, pa.Table] = {}
        shards, start = [], 0
        for name, each in stored.items():
            for inside in blocks(each.num_rows, size):
                shards.append(Shard(name, inside, slice(start + inside.start, start + inside.stop)))
            start += each.num_rows
            blank = with_keys(arrow.solid(each.schema.to_arrow_schema().empty_table()), name)
            if not any(blank.schema.equals(seen.schema, True) for seen in blanks.values()):
                blanks[name] = blank
        return cls(path, folder, shards, blanks, bytes_a_row)

    @property
    def rows(self) -> int:
        return self.shards[-1].rows.stop

    def read(self, shard: Shard, columns: Sequence[str] | None = None) -> pa.Table:
        """`columns` are named as in the files."""
        with parquet.opened(self.folder / shard.name) as file:
            sizes = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
            starts = np.cumsum([0, *sizes])
            first = int(np.searchsorted(starts, shard.inside.start, "right")) - 1
            groups = range(first, np.searchsorted(starts, shard.inside.stop))
            data = file.read_row_groups(list(groups), columns, use_threads=False)
        data = data.slice(shard.inside.start - starts[first], shard.rows.stop - shard.rows.start)
        data = with_keys(arrow.solid(data), shard.name)
        return (
            data if columns is None else data.select([c for c in columns if c in data.column_names])
        )

    def joined(self, pieces: Sequence[pa.Table]) -> Table:
        """Some rows, in the columns and types that reading all the files would give."""
        parts = self.blanks | {f"piece {number}": piece for number, piece in enumerate(pieces)}
        table = frames.from_parts(parts, self.path.name)
        table.folder = self.folder
        return table

    def splits(self) -> np.ndarray | None:
        sizes = [shard.rows.stop - shard.rows.start for shard in self.shards]
        return shard_splits([shard.name for shard in self.shards], sizes)


def parquet_files(path: Path) -> list[Path]:
    format_of(path)  # which says so if there is no such file
    if format_name(path) not in ("parquet", "shards"):
        raise InputError(
            f"Ray reads a Parquet file or a folder of them, and {path.name} is neither. "
            "Convert it, or leave --ray out."
        )
    return parquet.shard_files(path) if path.is_dir() else [path]
