"""The figures of an audit as a whole."""

from dataclasses import asdict
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from labelsift.auditing.assessment import VERDICTS, Assessment
from labelsift.auditing.splits import noise_by_split

FORMAT_VERSION = 1
_SUMMARISED_CONFUSIONS = 20


class Confusion(NamedTuple):
    given: int
    proposed: int
    rows: int


def confusions(audit: Assessment, most: int = 2_000) -> list[Confusion]:
    """The pairs of class codes among the flagged rows, commonest first."""
    codes, count = audit.labels.codes.astype(np.int64), len(audit.labels.classes)
    flagged = (codes >= 0) & (audit.suggested != codes)
    pairs, rows = np.unique(codes[flagged] * count + audit.suggested[flagged], return_counts=True)
    commonest = np.argsort(-rows, kind="stable")[:most]
    return [Confusion(*divmod(int(pairs[i]), count), int(rows[i])) for i in commonest]


def title(audit: Assessment) -> str:
    """The input's name without its folder, since a report is passed around."""
    return PurePath(audit.source.path).name if audit.source else "data in memory"


def summarise(assessment: Assessment) -> dict[str, Any]:
    """The content of summary.json."""
    labels, verdict = assessment.labels, assessment.verdict
    codes, classes, labelled = labels.codes, labels.classes, labels.codes >= 0
    masks = {name: verdict == name for name in VERDICTS}

    def per_class(weights: np.ndarray) -> np.ndarray:
        return np.bincount(codes[labelled], weights[labelled], len(classes))

    rows, expected = per_class(labelled), per_class(assessment.p_wrong)
    wrong, check = per_class(masks["wrong"]), per_class(masks["check"])
    return {
        "format_version": FORMAT_VERSION,
        "rows": len(codes),
        "counts": {name: int(mask.sum()) for name, mask in masks.items()},
        "noise_rate": assessment.noise_rate,
        "noise_rate_interval": list(assessment.noise_rate_interval),
        "signal": assessment.signal,
        "notes": list(assessment.notes),
        "ignored_columns": assessment.ignored_columns,
        "merged_labels": labels.merged,
        "noise_by_class": [
            {
                "label": classes[code],
                "rows": int(rows[code]),
                "noise_rate": round(float(expected[code] / rows[code]), 4),
                "wrong": int(wrong[code]),
                "check": int(check[code]),
            }
            for code in np.flatnonzero(rows).tolist()
        ],
        "noise_by_split": [
            {"split": name, **asdict(noise), "noise_rate_interval": list(noise.noise_rate_interval)}
            for name, noise in noise_by_split(assessment).items()
        ],
        "confusions": [
            {"label": classes[given], "suggested": classes[proposed], "rows": count}
            for given, proposed, count in confusions(assessment, _SUMMARISED_CONFUSIONS)
        ],
    }


def findings(assessment: Assessment) -> dict[str, np.ndarray]:
    """The columns of findings.csv, with labels as the user's own values."""
    labels = assessment.labels
    values = np.array(labels.values, object)[assessment.suggested]
    return {
        "row": np.arange(len(labels.codes)),
        "label": labels.given,
        "suggested": np.where(assessment.suggested == labels.codes, labels.given, values),
        "p_wrong": assessment.p_wrong,
        "verdict": assessment.verdict,
        "reason": assessment.reason,
    } | ({} if assessment.files is None else {"file": assessment.files})
