"""What a GPU would object to, as far as that shows without one."""

import sys
from contextlib import nullcontext
from traceback import walk_stack
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from labelsift.deep import METHODS, Run, chance, fit, hardware
from labelsift.deep.sending import send

aten, DEVICE = torch.ops.aten, torch.device("meta")
READS = (aten._local_scalar_dense, aten.nonzero, aten.bincount, aten.equal, aten._unique2)
READS += (aten.masked_select, aten._linalg_check_errors)
INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class Away(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, content):
        form = {"strides": content.stride(), "dtype": content.dtype, "device": DEVICE}
        tensor = torch.Tensor._make_wrapper_subclass(cls, content.shape, **form)
        tensor.content = content
        return tensor

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise AssertionError("used outside of PretendGpu")

    def tolist(self):
        return self.cpu().tolist()

    def __format__(self, spec):
        return format(self.cpu(), spec)


class PretendGpu(TorchDispatchMode):
    """A second device that computes on the CPU, under the name "meta". Like CUDA it refuses to mix
    its tensors with the host's, and it notes the operations that would make the host wait."""

    def __init__(self):
        super().__init__()
        self.waits, self.in_steps = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, kind = dict(kwargs or {}), operation.overloadpacket
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        away = any(isinstance(each, Away) for each in tensors)
        ends_away = (kwargs.get("device") or (DEVICE if away else None)) == DEVICE
        if not away and not ends_away:
            return operation(*args, **kwargs)

        indices = [each for each in args[1] if each is not None] if kind in INDEXING else []
        home = [each for each in tensors if not isinstance(each, Away) and each.ndim]
        if kind is not aten.copy_ and kind is not aten._to_copy:
            # The host's tensors may index the device's, but nothing else.
            assert all(any(each is index for index in indices) for each in home), operation
        sent = home and any(frame.f_code is send.__code__ for frame, _ in walk_stack(None))
        crosses = not ends_away or (home and not sent)
        if kind in READS or crosses or any(index.dtype == torch.bool for index in indices):
            self.waits.append(str(operation))

        if "device" in kwargs:
            kwargs["device"] = torch.device("cpu")
        inner_args, inner_kwargs = tree_map_only(Away, lambda t: t.content, (args, kwargs))
        result = operation(*inner_args, **inner_kwargs)
        if inner_args and result is inner_args[0] and operation._schema.is_mutable:
            return args[0]
        return tree_map_only(torch.Tensor, Away, result) if ends_away else result


class AwayGenerator(torch.Generator):
    device = DEVICE


@pytest.fixture
def gpu(monkeypatch):
    """Its `in_steps` are the waits between the first batch of a pass and the end of the last."""
    gpu, batches = PretendGpu(), Run.batches

    def watched(run, views=(), rows=None, *more):
        def each(rows):
            before = len(gpu.waits)
            yield from batches(run, views, rows, *more)
            gpu.in_steps += gpu.waits[before:]

        return each(None if rows is None else rows.cpu())

    def generator(device="cpu"):
        return AwayGenerator() if device == DEVICE else torch.Generator()

    monkeypatch.setattr(Run, "batches", watched)
    monkeypatch.setattr(chance, "torch", SimpleNamespace(Generator=generator, rand=torch.rand))
    monkeypatch.setattr(hardware.Hardware, "autocast", nullcontext)
    for name in ("torch.optim.sgd", "torch.optim.adam"):
        monkeypatch.setattr(sys.modules[name], "_device_dtype_check_for_fused", lambda _: None)
    return gpu


def tiny_cnn():
    layers = nn.Conv2d(3, 4, 3, 3), nn.BatchNorm2d(4), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(16, 3))


# Each of those left out is a part of another.
@pytest.mark.parametrize("method", sorted(set(METHODS) - {"ce", "cores", "moit", "sop"}))
def test_no_method_mixes_devices_or_waits_within_an_epoch(method, gpu, squares):
    images, noisy, _ = squares(12, side=8)
    choices = {"network": tiny_cnn, "epochs": 3, "batch_size": 12, "held_out": (images, noisy)}
    with gpu:
        fitted = fit(images, noisy, method, device="meta", augment="none", **choices)
        assert np.isfinite(fitted.predict_proba(images)).all()
    assert gpu.waits and not gpu.in_steps


@pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")
def test_a_run_on_a_table_resumes_on_the_device(gpu, digits, tmp_path):
    X, y, ran = digits.X[:20], digits.noisy[:20], []
    choices = {"network": "linear", "epochs": 3, "selector": "meta", "augment": "strong"}
    choices |= {"device": "meta", "held_out": (X, y), "nts": True, "checkpoints": tmp_path}

    def kill(epoch):
        raise KeyboardInterrupt

    with gpu:
        with pytest.raises(KeyboardInterrupt):
            fit(X, y, "gce", on_epoch=kill, **choices)
        fit(X, y, "gce", on_epoch=ran.append, **choices)
    assert len(ran) == 5 and not gpu.in_steps


def test_a_run_in_float16_resumes_with_its_loss_scale(digits, tmp_path):
    X, y = 30 * digits.X[:40], digits.noisy[:40]  # so large that the first scales overflow
    choices = {"network": "mlp", "epochs": 2, "precision": "float16", "batch_size": 4}

    def kill(epoch):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(X, y, checkpoints=tmp_path, on_epoch=kill, **choices)
    resumed, whole = fit(X, y, checkpoints=tmp_path, **choices), fit(X, y, **choices)
    assert np.array_equal(resumed.predict_proba(X), whole.predict_proba(X))


def test_each_launched_process_takes_its_own_gpu(monkeypatch):
    for name, value in {"WORLD_SIZE": "4", "MASTER_ADDR": "127.0.0.1", "LOCAL_RANK": "3"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "empty", lambda _, device: SimpleNamespace(device=device))
    chosen = [hardware.choose_device(name) for name in (None, "cuda", "cuda:1", "cpu")]
    assert chosen == ["cuda:3", "cuda:3", "cuda:1", "cpu"]


@pytest.mark.parametrize("deterministic", [False, True])
def test_cudnn_is_tuned_unless_the_user_wants_it_deterministic(deterministic, digits, monkeypatch):
    cudnn, seen = torch.backends.cudnn, []
    monkeypatch.setattr(cudnn, "deterministic", deterministic)

    def look(epoch):
        seen.append((cudnn.deterministic, cudnn.benchmark))

    fit(digits.X[:20], digits.noisy[:20], network="linear", epochs=1, on_epoch=look)
    assert seen == [(deterministic, not deterministic)] and not cudnn.benchmark
