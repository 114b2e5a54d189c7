"""What the workers do. Each step gives the same again when it is repeated."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pyarrow as pa

from labelsift.auditing.engine import judge_part
from labelsift.auditing.judgement import Judgement
from labelsift.cluster.shards import Shard, Shards
from labelsift.common.progress import silent
from labelsift.data import Column, Kind, arrow, row_keys
from labelsift.data.columns import make_column
from labelsift.data.dataset import Style
from labelsift.data.nested import unnest_to, with_outers
from labelsift.data.spelling import without_missing
from labelsift.data.table import Table
from labelsift.denoiser import Denoiser
from labelsift.features import Featurizer

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Job:
    """What the driver has settled, so that all workers read and embed alike."""

    shards: Shards
    kinds: dict[str, Kind]
    styles: dict[str, Style]
    missing_vectors: Arrays
    """For each column of vectors, one row of NaN."""
    featurizer: Featurizer
    denoiser: Denoiser | None
    n_classes: int

    def keys(self, shard: Shard) -> bytes:
        table = self.shards.joined([self.shards.read(shard)])
        return row_keys(self._columns(table), table.rows).tobytes()

    def pieces(self, shard: Shard, parts: int, known: Arrays) -> list[tuple[bytes, bytes]]:
        """Embed a shard, and deal it out: for each part its cells, and its arrays.

        `known` has `home` and `guest` from the plan, and whatever else should go with the rows.
        """
        wanted = np.flatnonzero((known["home"] >= 0) | known["guest"])
        table = self.shards.joined([self.shards.read(shard).take(wanted)])
        arrays = {name: values[wanted] for name, values in known.items()}
        arrays["row"] = shard.rows.start + wanted
        raw = self._columns(table, ("text", "image")) if len(wanted) else []
        for number, vectors in enumerate(self.featurizer.encode(raw)):
            arrays[f"encoded {number}"] = vectors.astype(np.float16)  # as the cache holds them
        # Objects travel whole, since their keys may have other types in another shard.
        read = with_outers(name for name, kind in self.kinds.items() if kind != "image")
        cells = pa.table({name: each for name, each in table.cells.items() if name in read})

        def piece(part: int) -> tuple[bytes, bytes]:
            rows = np.flatnonzero((arrays["home"] == part) | arrays["guest"])
            taken = cells.take(rows) if cells.num_columns else cells
            return pack_table(taken), pack_arrays({n: v[rows] for n, v in arrays.items()})

        return [piece(part) for part in range(parts)]

    def judge(self, pieces: Sequence[tuple[bytes, bytes]]) -> bytes:
        """Put a part together from the pieces of all shards, and judge it."""
        unpacked = [(unpack_table(cells), unpack_arrays(arrays)) for cells, arrays in pieces]
        unpacked = sorted((p for p in unpacked if len(p[1]["row"])), key=lambda p: p[1]["row"][0])
        arrays = {name: np.concatenate([a[name] for _, a in unpacked]) for name in unpacked[0][1]}
        cells = pa.concat_tables([cells for cells, _ in unpacked])
        table = replace(self.shards.joined([]), rows=len(arrays["row"]))
        table.cells = dict(zip(cells.column_names, cells.columns, strict=True))

        columns = self._columns(table, ("number", "date", "category", "text", "vector"))
        encoded = [v.astype(np.float32) for name, v in arrays.items() if name.startswith("encoded")]
        views = self.featurizer.fit_part(columns, encoded=encoded)
        views = replace(views, groups=arrays.get("groups"))
        judgement = judge_part(views, arrays["codes"], self.n_classes, self.denoiser, silent)
        return pack_arrays({name: getattr(judgement, name) for name in _JUDGED})

    def _columns(self, table: Table, kinds: Sequence[Kind] | None = None) -> list[Column]:
        chosen = [(n, kind) for n, kind in self.kinds.items() if kinds is None or kind in kinds]
        table = replace(table, cells=dict(table.cells), originals={}, excerpt=True)
        unnest_to(table, [name for name, _ in chosen])
        return [self._column(table, name, kind) for name, kind in chosen]

    def _column(self, table: Table, name: str, kind: Kind) -> Column:
        cells: Any = table.cells[name]
        if kind == "vector" and not isinstance(cells, Column):
            cells = without_missing(arrow.whole(cells)) if arrow.is_text(cells.type) else cells
            if cells.null_count == table.rows:  # nothing here tells its width
                return Column(name, kind, np.repeat(self.missing_vectors[name], table.rows, axis=0))
        return make_column(table, name, kind, self.styles.get(name))


_JUDGED = [field.name for field in fields(Judgement) if field.default is not None]


def unpack_judgement(packed: bytes) -> Judgement:
    found: dict = {n: v if v.ndim else v.item() for n, v in unpack_arrays(packed).items()}
    found["noise_rate_interval"] = tuple(found["noise_rate_interval"].tolist())
    return Judgement(**found)


def sample(shards: Shards, shard: Shard, rows: np.ndarray) -> bytes:
    """Those of `rows` that the shard has."""
    return pack_table(shards.read(shard).take(shard.places(rows)))


# Cells travel as bytes, since Ray Data would convert some types and drop the schema's metadata.
def pack_table(table: pa.Table) -> bytes:
    with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def unpack_table(packed: bytes) -> pa.Table:
    return pa.ipc.open_stream(packed).read_all()


def pack_arrays(arrays: Arrays) -> bytes:
    np.savez(sink := io.BytesIO(), **arrays)
    return sink.getvalue()


def unpack_arrays(packed: bytes) -> Arrays:
    return dict(np.load(io.BytesIO(packed), allow_pickle=False))
