"""Audits built by hand, which is much quicker than running the models."""

import io

import numpy as np
import pytest
from PIL import Image

from labelsift.auditing import assign_verdicts
from labelsift.auditing.assessment import Assessment
from labelsift.data.dataset import Column, Dataset, Labels


def _made_up_audit(
    rows=400, classes=("cat", "dog", "fox"), rate=0.2, bias=0.0, seed=0, source=None
):
    """An assessment whose log-odds are off by `bias`, and each row's true class."""
    rng = np.random.default_rng(seed)
    count = len(classes)
    truth = rng.integers(count, size=rows)
    wrong = rng.random(rows) < rate
    other = (truth + rng.integers(1, count, size=rows)) % count
    codes = np.where(wrong, other, truth)
    doubt = rng.normal(np.where(wrong, 3.0, -3.0), 6**0.5)  # its own likelihood ratio
    p_wrong = 1 / (1 + np.exp(-(doubt + np.log(rate / (1 - rate)) + bias)))
    alternative = np.where(wrong, truth, other)
    verdict = assign_verdicts(p_wrong, doubt, "strong")
    order = np.argsort(truth, kind="stable")
    neighbours = np.empty((rows, 3), int)
    neighbours[order] = np.column_stack([np.roll(order, shift) for shift in (1, -1, 2)])
    estimate = float(p_wrong.mean())
    assessment = Assessment(
        labels=Labels(codes, list(classes), list(classes), np.array(classes, object)[codes]),
        p_wrong=p_wrong,
        suggested=np.where(verdict == "ok", codes, alternative),
        alternative=alternative,
        doubt=doubt,
        verdict=verdict,
        reason=np.where(verdict == "ok", "It fits.", "Similar rows differ.").astype(object),
        neighbours=neighbours,
        sketch=(rng.normal(size=(count, 6))[truth] + rng.normal(0, 0.3, (rows, 6))).astype("f2"),
        keys=rng.integers(2**64, size=rows, dtype=np.uint64),
        noise_rate=estimate,
        noise_rate_interval=(estimate * 0.7, estimate + 0.08),
        signal="strong",
        source=source,
    )
    return assessment, truth


@pytest.fixture(scope="session")
def made_up_audit():
    return _made_up_audit


@pytest.fixture(scope="session")
def made_up_data():
    """Inputs of one kind to go with an assessment."""

    def make(assessment, kind):
        rows = len(assessment.p_wrong)
        if kind == "image":
            Image.new("RGB", (40, 30), "teal").save(encoded := io.BytesIO(), "PNG")
            values = [encoded.getvalue()] * rows
        else:
            values = [f"the words of row {row}" for row in range(rows)]
        return Dataset([Column(kind, kind, np.array(values, object))], assessment.labels)

    return make
