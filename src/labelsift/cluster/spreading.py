"""The steps of `work` as Ray Data pipelines."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from labelsift.auditing.judgement import Judgement
from labelsift.cluster import work
from labelsift.cluster.shards import Shard, Shards
from labelsift.common.errors import InputError
from labelsift.common.parallel import one_core
from labelsift.common.progress import Progress


def workers() -> int:
    import ray

    return max(int(ray.cluster_resources().get("CPU", 1)), 1)


def map_shards(
    shards: Shards, task: Callable[[Shard], bytes], step: str, progress: Progress
) -> list[bytes]:
    """The task's answer for each shard, in their order."""

    def answer(batch: pa.Table) -> pa.Table:
        numbers = batch["number"].to_pylist()
        return _block(numbers, answer=[task(shards.shards[number]) for number in numbers])

    answers = {}
    progress(step, 0, len(shards.shards))
    for row in _rows(_mapped(_each_shard(shards), answer)):
        answers[row["number"]] = row["answer"]
        progress(step, len(answers), len(shards.shards))
    return [answers[number] for number in range(len(shards.shards))]


def judge_parts(
    job: work.Job, parts: int, known: work.Arrays, progress: Progress
) -> Iterator[tuple[int, Judgement]]:
    """Embed by shard, shuffle the rows to their parts, and judge each part."""
    import ray

    shards = job.shards.shards

    def deal(batch: pa.Table) -> Iterator[pa.Table]:
        for row in batch.to_pylist():
            with one_core():
                pieces = job.pieces(shards[row["number"]], parts, work.unpack_arrays(row["known"]))
            cells, arrays = zip(*pieces, strict=True)
            yield _block(list(range(parts)), cells=cells, arrays=arrays)

    def judge(batch: pa.Table) -> pa.Table:
        # Sorting leaves each part in one block, and a block is one batch.
        (part,) = set(batch["number"].to_pylist())
        assert len(batch) == len(shards)
        pieces = zip(batch["cells"].to_pylist(), batch["arrays"].to_pylist(), strict=True)
        return _block([part], answer=[job.judge(list(pieces))])

    by_shard = [work.pack_arrays({n: v[shard.rows] for n, v in known.items()}) for shard in shards]
    blocks, done = [], 0
    progress(step := "Preparing shards", 0, len(shards))
    with _own_errors():
        dealt = _each_shard(job.shards, known=by_shard).map_batches(deal, **_BY_BLOCK)
        for bundle in dealt.iter_internal_ref_bundles():
            blocks += bundle.block_refs
            progress(step, (done := done + bundle.num_rows()) // parts, len(shards))
    # With one part the boundary leaves a second block, which is empty.
    gathered = ray.data.from_arrow_refs(blocks).sort(
        "number", boundaries=[*range(1, max(parts, 2))]
    )
    progress(step := "Weighing the labels", 0, parts)
    for done, row in enumerate(_rows(_mapped(gathered, judge)), 1):
        progress(step, done, parts)
        yield row["number"], work.unpack_judgement(row["answer"])


_BY_BLOCK = {"batch_size": None, "batch_format": "pyarrow", "num_cpus": 1}


def _block(numbers: list[int], **columns: Any) -> pa.Table:
    packed = {name: pa.array(values, pa.large_binary()) for name, values in columns.items()}
    return pa.table({"number": np.array(numbers, np.int64), **packed})


def _each_shard(shards: Shards, **columns: list[bytes]) -> Any:
    """A block, and so a task, for each shard."""
    import ray

    numbers = range(len(shards.shards))
    return ray.data.from_arrow(
        [_block([n], **{name: [values[n]] for name, values in columns.items()}) for n in numbers]
    )


def _mapped(data: Any, task: Callable[[pa.Table], pa.Table]) -> Any:
    def alone(batch: pa.Table) -> pa.Table:
        with one_core():
            return task(batch)

    return data.map_batches(alone, **_BY_BLOCK)


def _rows(data: Any) -> Iterator[dict[str, Any]]:
    with _own_errors():
        for batch in data.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield from batch.to_pylist()


@contextmanager
def _own_errors() -> Iterator[None]:
    """Ray wraps a worker's error in its traceback."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None and type(cause) is not InputError:
            cause = getattr(cause, "cause", None) or cause.__cause__
        if cause is None:
            raise
        raise InputError(str(cause)) from error
