import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from labelsift import InputError
from labelsift.deep.recording import TrajectoryRecorder

LABELS = np.arange(12) % 3
STORED = Path(__file__).with_name("recorder_format1.safetensors")


def random_logits(*shape, seed=0):
    return 3 * torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def recorded(epochs, labels=LABELS):
    """Each epoch is a list of (indices, logits)."""
    recorder = TrajectoryRecorder(labels)
    for batches in epochs:
        for batch in batches:
            recorder.update(*batch)
        recorder.end_epoch()
    return recorder


def whole_epochs(logits, labels=LABELS):
    return recorded([[(range(len(labels)), each)] for each in logits], labels).trajectories()


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_the_check_values():
    run = whole_epochs(torch.tensor([[[2.0, 1, 0]]]), [1])
    assert [each.item() for each in run] == pytest.approx([1.407606, 0.420512, -1, 0], abs=1e-6)
    assert {each.dtype.name for each in run[:3]} == {"float32"}


def test_many_shuffled_batches_agree_with_a_naive_version():
    rng, logits = np.random.default_rng(0), random_logits(2, 1_500, 7)
    labels = rng.integers(7, size=1_500)
    batches = [[(rows, z[rows]) for rows in rng.permutation(1_500).reshape(-1, 2)] for z in logits]
    run = recorded(batches, labels).trajectories()
    for row in range(0, 1_500, 37):
        z, label = logits[1, row].tolist(), labels[row]
        p = np.exp(z) / np.exp(z).sum()
        rival = max(set(range(7)) - {label}, key=z.__getitem__)
        expected = -np.log(p[label]), p.max() - p[label], z[label] - z[rival], rival
        assert [each[row, 1] for each in run] == pytest.approx(expected, abs=1e-5)


def test_indices_and_logits_may_change_their_form_from_batch_to_batch():
    logits = random_logits(12, 3).round()
    batches = [
        ([0, 1], logits[:2].half()),
        (np.array([3, 2], np.uint8)[::-1], logits[2:4].bfloat16()),
        (torch.tensor([4, 5], dtype=torch.int32), logits[4:6].double().requires_grad_()),
        ([], logits[:0]),
        (range(6, 12), logits[6:].numpy()),
    ]
    with torch.autocast("cpu"):
        assert_same(recorded([batches]).trajectories(), whole_epochs([logits]))


def test_buffers_that_are_written_again_keep_their_first_content():
    logits, recorder = random_logits(12, 3), TrajectoryRecorder(LABELS)
    rows, buffer = torch.zeros(4, dtype=torch.long), torch.zeros(4, 3)
    for part in torch.arange(12).split(4):
        recorder.update(rows.copy_(part), buffer.copy_(logits[part]))
    recorder.end_epoch()
    assert_same(recorder.trajectories(), whole_epochs([logits]))


@pytest.mark.parametrize("resumed", [False, True])
def test_a_recording_that_began_in_inference_mode_goes_on_outside_it(resumed):
    logits = random_logits(12, 3)
    with torch.inference_mode():
        recorder = TrajectoryRecorder(LABELS)
        recorder.update(range(6), logits[:6])
        if resumed:
            recorder.load_state_dict(recorder.state_dict())
    recorder.update(range(6, 12), logits[6:])
    recorder.end_epoch()
    assert_same(recorder.trajectories(), whole_epochs([logits]))


@pytest.mark.parametrize("shape", [(12,), (12, 1)])
def test_a_single_logit_is_class_one_against_class_zero(shape):
    logits, labels = random_logits(*shape), LABELS % 2
    both = torch.column_stack([torch.zeros(12), logits])
    assert_same(whole_epochs([logits], labels), whole_epochs([both], labels))


def test_repeats_are_averaged_and_gaps_are_bridged():
    def visits(*pairs):
        return [([row], torch.tensor([float(margin)])) for row, margin in pairs]

    epochs = [
        visits((0, 1), (0, 3), (1, 0)),
        visits((0, 4), (2, 5)),
        [],
        visits((0, 4)),
        visits((0, 4), (1, 9)),
    ]
    run = recorded(epochs, [1, 1, 1, 1]).trajectories()
    assert run.margin.tolist() == [[2, 4, 4, 4], [0, 3, 6, 9], [5, 5, 5, 5], [2, 4, 5, 5]]
    assert (run.rival >= 0).sum(axis=1).tolist() == [4, 2, 1, 0]


def test_overflow_is_a_gap_but_a_masked_class_is_not():
    logits = torch.tensor([[1, 0, 0.0]] * 4).repeat(2, 1, 1).half()
    logits[1, :, 1:] = torch.tensor([[torch.inf, 0], [torch.nan, 0], [-torch.inf, -1], [-2, -2]])
    run = whole_epochs(logits, [0] * 4)
    assert run.margin[:, 1].tolist() == [1, 1, 2, 3]
    assert run.rival[:, 1].tolist() == [-1, -1, 2, 1]
    assert np.isfinite(run.loss).all()


def test_an_unlabelled_row_keeps_its_prediction():
    assert whole_epochs([torch.eye(3)], [0, -100, -1]).rival[1:, 0].tolist() == [1, 2]


def test_updates_never_read_from_the_device_and_hold_little():
    # A meta tensor has no content, so any read raises.
    recorder = TrajectoryRecorder(LABELS)
    logits, rows = torch.empty(12, 50_000, device="meta"), torch.arange(12)
    for step in range(24):
        recorder.update(rows if step < 12 else rows.to("meta"), logits)
        assert recorder._logits.nbytes <= 4 << 20


def test_resuming_in_the_middle_of_an_epoch(tmp_path):
    logits = random_logits(3, 12, 3)
    first = recorded([[(range(12), logits[0])]])
    first.update(range(5), logits[1, :5])
    torch.save(first.state_dict(), tmp_path / "state.pt")
    second = recorded([[(range(12), -logits[0])]] * 2)
    second.update(range(12), logits[0])
    second.load_state_dict(torch.load(tmp_path / "state.pt", weights_only=True))
    second.update(range(5, 12), logits[1, 5:])
    second.end_epoch()
    assert_same(second.trajectories(), whole_epochs(logits[:2]))


def test_a_state_of_format_1_opens():
    recorder = TrajectoryRecorder([1, 0])
    recorder.load_state_dict(load_file(STORED))
    recorder.end_epoch()
    assert recorder.trajectories().margin.tolist() == [[-1, 1], [3, 3]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": torch.tensor([0, 1])}, "other labels"),
        ({"format_version": torch.tensor(2)}, "newer labelsift"),
    ],
)
def test_a_foreign_state_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        TrajectoryRecorder([1, 0]).load_state_dict(load_file(STORED) | change)


@pytest.mark.parametrize(
    ("indices", "logits", "message"),
    [
        ([0, 12], torch.zeros(2, 3), "1 of this epoch's indices lay outside 0 to 11"),
        ([-1, -2], torch.zeros(2, 3), "2 of this epoch's indices"),
        ([0, 1], torch.zeros(3, 3), "2 indices but logits of shape"),
        ([0, 1], torch.tensor(0.3), "2 indices but logits of shape"),
        ([0, 1], torch.zeros(2, 2), "there are 3 classes"),
        ([0, 1], torch.zeros(2), "there are 3 classes"),
        ([0, 1], torch.zeros(2, 5, 3), "shape \\(rows, classes\\)"),
        ([0, 1], torch.tensor([2, 1]), "raw scores"),
        ([0, 1], {"logits": torch.zeros(2, 3)}, "this dict is not"),
        ([True, False], torch.zeros(2, 3), "whole numbers"),
        (torch.tensor([0.0, 1]), torch.zeros(2, 3), "whole numbers"),
        (3, torch.zeros(1, 3), "one for each row"),
    ],
)
def test_bad_batches_are_refused(indices, logits, message):
    with pytest.raises(InputError, match=message):
        recorded([[(indices, logits)]])


WORKER = """
import sys, torch
from safetensors.torch import load_file, save_file
from labelsift.deep.recording import TrajectoryRecorder

rank, folder = int(sys.argv[1]), sys.argv[2]
torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
logits, recorder = load_file(f"{folder}/logits")["logits"], TrajectoryRecorder(torch.arange(12) % 3)
# Both see row 6 in the first epoch, and one has no batch in the second.
for epoch, shards in enumerate([(range(7), range(6, 12)), (range(12), None)]):
    if shards[rank]:
        recorder.update(shards[rank], logits[epoch, list(shards[rank])])
    recorder.end_epoch()
save_file(recorder.state_dict(), f"{folder}/{rank}")
torch.distributed.destroy_process_group()
"""


def test_two_processes_each_end_with_every_row(tmp_path, monkeypatch):
    from safetensors.torch import save_file

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    logits = random_logits(2, 12, 3)
    save_file({"logits": logits}, tmp_path / "logits")
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, r, tmp_path]) for r in "01"]
    try:
        assert [worker.wait(timeout=200) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    for rank in "01":
        recorder = TrajectoryRecorder(LABELS)
        recorder.load_state_dict(load_file(tmp_path / rank))
        assert_same(recorder.trajectories(), whole_epochs(logits))
