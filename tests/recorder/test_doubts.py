"""Runs on clean labels that look like runs on noisy ones."""

import numpy as np
import pytest

from labelsift import InputError, Recorder

LABELS = np.random.default_rng(0).integers(3, size=900)


def audited(logits_by_epoch):
    record, rng = Recorder(LABELS), np.random.default_rng(1)
    for logits in logits_by_epoch:
        rows = rng.permutation(len(LABELS))
        record.update(rows, (logits + rng.normal(0, 0.3, logits.shape))[rows])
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
    result = audited([np.eye(3)[LABELS] + [0, 3, 0]] * 8)
    assert not result.wrong.any() and result.noise_rate_interval == (0, 1)
    assert any("no better than chance" in note for note in result.summary["notes"])


def test_a_model_that_starts_the_wrong_way_round_has_not_traded_classes():
    backwards = np.eye(3)[(LABELS + 1) % 3]
    assert not audited(strength * backwards for strength in (9, 6, 3)).wrong.any()
    with pytest.raises(InputError, match="another order"):
        audited(strength * backwards for strength in (3, 6, 9))
