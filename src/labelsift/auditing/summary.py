"""The figures of an audit as a whole."""

from typing import Any

import numpy as np

from labelsift.auditing.assessment import Assessment

FORMAT_VERSION = 1
_CONFUSIONS = 20


def summarise(assessment: Assessment) -> dict[str, Any]:
    """The content of summary.json."""
    labels, verdict = assessment.labels, assessment.verdict
    codes, classes, labelled = labels.codes, labels.classes, labels.codes >= 0
    masks = {name: verdict == name for name in ("wrong", "check", "ok", "unlabelled")}

    def per_class(weights: np.ndarray) -> np.ndarray:
        return np.bincount(codes[labelled], weights[labelled], len(classes))

    rows, expected = per_class(labelled), per_class(assessment.p_wrong)
    wrong, check = per_class(masks["wrong"]), per_class(masks["check"])
    flagged = (masks["wrong"] | masks["check"]) & (assessment.suggested != codes)
    pairs, counts = np.unique(
        np.stack([codes[flagged], assessment.suggested[flagged]]), axis=1, return_counts=True
    )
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
            for code in np.flatnonzero(rows)
        ],
        "confusions": [
            {
                "label": classes[pairs[0, i]],
                "suggested": classes[pairs[1, i]],
                "rows": int(counts[i]),
            }
            for i in np.argsort(-counts, kind="stable")[:_CONFUSIONS]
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
    }
