"""Hold a noise rate that was read off a short run against an audit of the same rows."""

import numpy as np

from labelsift.auditing import judge
from labelsift.common.errors import InputError
from labelsift.data import Column
from labelsift.deep.inputs import Rows, spread
from labelsift.deep.run import Run
from labelsift.features import Featurizer

_MOST_ROWS = 3_000


def audited_rate(run: Run, rate: float) -> float:
    """The audit's own, if `rate` lies above its interval: where a border is intricate, right
    labels are learnt as late as wrong ones. Images are not audited."""
    if not isinstance(inputs := run.job.inputs, Rows):
        return rate
    rows = spread(run.size, _MOST_ROWS)
    classes, codes = np.unique(run.labels.cpu()[rows].numpy(), return_inverse=True)
    column = Column("inputs", "vector", inputs.fetch(rows).cpu().numpy())
    try:
        judgement = judge(Featurizer().fit_transform([column]), codes, len(classes))
    except InputError:  # too little to go by
        return rate
    return judgement.noise_rate if rate > judgement.noise_rate_interval[1] else rate
