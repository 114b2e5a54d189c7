"""Runs on clean labels that look like runs on noisy ones."""

import numpy as np
import pytest

from labelsift import InputError, Recorder

RNG = np.random.default_rng(0)
LABELS = RNG.integers(3, size=900)


def audited(logits_by_epoch, labels=LABELS):
    record = Recorder(labels)
    for logits in logits_by_epoch:
        rows = RNG.permutation(len(labels))
        record.update(rows, (logits + RNG.normal(0, 0.3, logits.shape))[rows])
        record.end_epoch()
    return record.audit()


def test_a_group_beyond_another_class_is_not_called_wrong():
    beyond = np.arange(900) < 55
    looks = np.eye(3)[(LABELS + beyond) % 3] * np.where(beyond, 2.3, 1)[:, None]
    result = audited(strength * looks for strength in (1, 2, 3, 3, 3))
    assert not result.wrong.any() and result.check[beyond].all()
    assert result.noise_rate_interval[0] == 0
    assert any("where it was surest" in note for note in result.summary["notes"])


def test_a_model_that_collapsed_to_one_class_proves_nothing():
    collapsed = np.tile([0.0, 1.5, 0.0], (900, 1))
    result = audited([2 * np.eye(3)[LABELS] + collapsed] * 2 + [collapsed] * 10)
    assert not result.wrong.any() and result.noise_rate_interval == (0, 1)


def test_a_model_that_starts_the_wrong_way_round_has_not_traded_classes():
    backwards = np.eye(3)[(LABELS + 1) % 3]
    assert not audited(strength * backwards for strength in (9, 6, 3)).wrong.any()
    with pytest.raises(InputError, match="another order"):
        audited(strength * backwards for strength in (3, 6, 9))
