"""What only a GPU can show. None of it needs a download."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import distributed

import labelsift
from labelsift.deep import METHODS, Run, fit
from labelsift.deep.networks import NETWORKS

pytestmark = pytest.mark.gpu
each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture
def deterministic(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)


def accuracy(squares, method, **choices):
    images, noisy, truth = squares(600, side=32)
    return np.mean(fit(images, noisy, method, **{"epochs": 6} | choices).predict(images) == truth)


@each_method
def test_it_learns(method, squares):
    assert accuracy(squares, method) > 0.9


@pytest.mark.parametrize("method", ["ce", "dividemix", "promix"])
def test_compiled(method, squares):
    assert accuracy(squares, method, compile=True) > 0.9


@pytest.mark.parametrize("method", ["ce", "unicon", "sop"])
@pytest.mark.parametrize("precision", ["float16", "float32"])
def test_other_precisions(method, precision, squares):
    assert accuracy(squares, method, precision=precision) > 0.9


@pytest.mark.parametrize("network", NETWORKS)
def test_each_network(network, squares):
    assert accuracy(squares, "ce", network=network, rate=0.003, batch_size=32) > 0.8


@each_method
def test_no_step_waits_for_the_device(method, digits, monkeypatch):
    batches = Run.batches

    def watched(run, views=(), rows=None, *more):
        return each(batches(run, views, None if rows is None else rows.cpu(), *more))

    def each(batches):
        for batch in batches:
            torch.cuda.set_sync_debug_mode("error")
            try:
                yield batch
            finally:
                torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Run, "batches", watched)
    fitted = fit(digits.X, digits.noisy, method, epochs=12)
    assert np.mean(fitted.predict(digits.test) == digits.gold) > 0.7


def test_a_killed_run_with_dropout_ends_as_an_unbroken_one(
    squares, deterministic, whole_and_resumed
):
    images, noisy, _ = squares(300, side=32)
    choices = {"network": "cnn9", "nts": True, "epochs": 3, "batch_size": 32}
    whole, resumed = whole_and_resumed(images, noisy, **choices)
    assert [epoch.loss for epoch in resumed.log] == [epoch.loss for epoch in whole.log]


def test_a_model_trained_by_the_command_opens_without_a_gpu(
    squares, command, tmp_path, monkeypatch
):
    images, noisy, _ = squares(300, side=20)
    for row, (image, label) in enumerate(zip(images, noisy, strict=True)):
        (tmp_path / "pictures" / f"c{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / "pictures" / f"c{label}" / f"{row}.png")
    line = "train pictures --method mede --network small-cnn --epochs 8 --batch-size 32 --out m"
    assert not (trained := command(*line.split())).returncode, trained.stderr
    on_gpu = labelsift.load_model(tmp_path / "m").predict(tmp_path / "pictures")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not command("predict", "m", "pictures").returncode
    assert list(pd.read_csv(tmp_path / "predictions.csv").predicted) == list(on_gpu)


@pytest.mark.parametrize("nccl", [False, True])
def test_the_recorder_never_waits_and_agrees_with_the_processor(nccl):
    generator, labels = torch.Generator().manual_seed(0), torch.arange(2_048) % 5
    logits = torch.randn((3, 2_048, 5), generator=generator).half()
    here, there = labelsift.Recorder(labels), labelsift.Recorder(labels.cuda())
    for epoch in logits:
        here.update(torch.arange(2_048), epoch)
        here.end_epoch()
    if nccl:
        distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        for epoch in logits.cuda():
            torch.cuda.set_sync_debug_mode("error")
            for start in range(0, 2_048, 4):  # a loader's indices stay on the processor
                there.update(torch.arange(start, start + 4), epoch[start : start + 4])
            torch.cuda.set_sync_debug_mode("default")
            there.end_epoch()
    finally:
        torch.cuda.set_sync_debug_mode("default")
        if nccl:
            distributed.destroy_process_group()
    assert np.allclose(there.trajectories().loss, here.trajectories().loss, atol=1e-4)
