"""Lead an audit on Ray. The parts, and what is done to each, are as in one process."""

from pathlib import Path
from typing import Any

import numpy as np

from labelsift.auditing import Assessment
from labelsift.auditing.assess import check_request, put_into_words
from labelsift.auditing.groups import check_groups
from labelsift.auditing.parts import merge, plan_parts
from labelsift.cluster.outline import read_outline
from labelsift.cluster.session import ray_session
from labelsift.cluster.shards import Shards, parquet_files
from labelsift.cluster.spreading import judge_parts, map_shards, workers
from labelsift.cluster.work import Job
from labelsift.common.progress import Progress, silent
from labelsift.data.reading import real_input
from labelsift.data.schema import column_styles
from labelsift.denoiser import Denoiser
from labelsift.features import Featurizer

_SHARDS_A_WORKER = 2


def assess_on_ray(
    path: Path,
    *,
    label: str | None,
    address: str | None,
    featurizer: Featurizer,
    denoiser: Denoiser | None = None,
    noise_rate: float | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> Assessment:
    """`path` is a Parquet file or a folder of them; `reading` holds options of `read_dataset`.

    With no `address`, a local Ray runs for as long as the audit does.
    """
    path = real_input(path)
    parquet_files(path)  # to refuse anything else before Ray starts
    with ray_session(address):
        shards = Shards.of(path, _SHARDS_A_WORKER * workers())
        outline = read_outline(shards, label, reading, progress)
        codes, groups = outline.labels.codes, outline.groups
        check_request(outline, noise_rate)
        check_groups(codes, groups)
        featurizer.prepare(outline.columns)
        kinds = {column.name: column.kind for column in outline.columns}
        styles = column_styles(outline.columns)
        missing = {c.name: c.values[:1] * np.nan for c in outline.columns if c.kind == "vector"}
        n_classes = len(outline.labels.classes)
        job = Job(shards, kinds, styles, missing, featurizer, denoiser, n_classes)

        hashed = map_shards(shards, job.keys, "Looking for copies", progress)
        keys = np.concatenate([np.frombuffer(piece, np.uint64) for piece in hashed])
        known = {"codes": codes} if groups is None else {"codes": codes, "groups": groups}
        if (plan := plan_parts(keys, codes, groups)) is None:
            known |= {"home": np.zeros(len(codes), np.int32), "guest": np.zeros(len(codes), bool)}
            ((_, judgement),) = judge_parts(job, 1, known, progress)
        else:
            known |= {"home": plan.home, "guest": plan.guest}
            judgement = merge(plan, judge_parts(job, plan.count, known, progress))
    return put_into_words(judgement.with_users_rate(noise_rate), outline, keys)
