"""Lead an audit on Ray."""

from pathlib import Path
from typing import Any

from labelsift.auditing import Assessment
from labelsift.common.progress import Progress, silent
from labelsift.denoiser import Denoiser
from labelsift.features import Featurizer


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
    raise NotImplementedError
