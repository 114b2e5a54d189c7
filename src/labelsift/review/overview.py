"""What the report and the review page both say of an audit as a whole."""

from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from labelsift.auditing.assessment import Assessment

_MAX_CONFUSIONS = 2000


class Confusion(NamedTuple):
    given: int
    proposed: int
    rows: int


def title(audit: Assessment) -> str:
    """The input's name without its folder, since a report is passed around."""
    return PurePath(audit.source.path).name if audit.source else "data in memory"


def confusions(audit: Assessment) -> list[Confusion]:
    """The pairs of class codes among the flagged rows, commonest first."""
    codes, count = audit.labels.codes.astype(np.int64), len(audit.labels.classes)
    flagged = (codes >= 0) & (audit.suggested != codes)
    pairs, rows = np.unique(codes[flagged] * count + audit.suggested[flagged], return_counts=True)
    commonest = np.argsort(-rows, kind="stable")[:_MAX_CONFUSIONS]
    return [Confusion(*divmod(int(pairs[i]), count), int(rows[i])) for i in commonest]
