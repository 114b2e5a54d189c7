"""The device, its precision, and the other processes of a run."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed
from torch.utils._triton import has_triton

from labelsift.common.errors import InputError
from labelsift.deep.launch import launched
from labelsift.deep.settings import Settings

_WORTH_COMPILING = 500_000  # images seen in a run; compiling takes about half a minute


@dataclass(frozen=True)
class Hardware:
    """Several processes share the network's work on each batch, and then all hold its outputs.

    So every process computes the same loss and keeps the same state for each row, and a method
    needs to know nothing about them.
    """

    device: torch.device
    dtype: torch.dtype = torch.float32
    compiled: bool = False
    rank: int = 0
    processes: int = 1

    def autocast(self) -> AbstractContextManager:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def own_part(self, batch: Tensor) -> Tensor:
        """Equally many rows for each process, and at least the two that BatchNorm needs."""
        if self.processes == 1:
            return batch
        size = max(-(-len(batch) // self.processes), 2)
        rows = torch.arange(self.rank * size, (self.rank + 1) * size, device=batch.device)
        return batch[rows % len(batch)]

    def joined(self, part: Tensor, rows: int) -> Tensor:
        """All processes' parts in order. Gradients reach this one's, scaled for `average`."""
        if self.processes == 1:
            return part
        parts = [torch.empty_like(part) for _ in range(self.processes)]
        distributed.all_gather(parts, part.detach().contiguous())
        parts[self.rank] = part.detach() + self.processes * (part - part.detach())
        return torch.cat(parts)[:rows]

    def agreed(self, mask: Tensor) -> Tensor:
        """The first process's. GPUs may settle a close call differently, and processes that then
        took different numbers of steps would wait for each other for ever."""
        if self.processes > 1:
            distributed.broadcast(mask := mask.clone(), 0)
        return mask

    def average(self, tensors: Iterable[Tensor]) -> None:
        """Replace each tensor by its mean over the processes."""
        if self.processes == 1 or not (tensors := list(tensors)):
            return
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors]) / self.processes
        distributed.all_reduce(flat)
        for tensor, mean in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(mean.view(tensor.shape))


def choose_device(name: str | None) -> torch.device:
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if str(name) == "cuda" and launched():  # NCCL refuses two processes on one GPU
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"PyTorch cannot use the device {name!r} here. Try cpu.") from error


@contextmanager
def use_hardware(settings: Settings, images: int) -> Iterator[Hardware]:
    """For a run that sees that many images. PyTorch's global state is restored afterwards."""
    device = choose_device(settings.device)
    cuda = device.type == "cuda"
    compiled = settings.compile
    if compiled is None:
        compiled = cuda and images >= _WORTH_COMPILING and has_triton()
    starts_group = launched() and not distributed.is_initialized()
    with (
        torch.cuda.device(device if cuda else -1),
        torch.random.fork_rng([device] if cuda else []),
        _tuned_convolutions(),
        torch.enable_grad(),
    ):
        if starts_group:
            distributed.init_process_group("nccl" if cuda else "gloo")
        rank, processes = (
            (distributed.get_rank(), distributed.get_world_size()) if launched() else (0, 1)
        )
        # The group stays open: a second run in these processes could not use its address again.
        yield Hardware(device, _dtype(settings, device, images), compiled, rank, processes)


@contextmanager
def _tuned_convolutions() -> Iterator[None]:
    """`cudnn.flags` would also reset the user's choices of determinism and precision."""
    cudnn = torch.backends.cudnn
    before, cudnn.benchmark = cudnn.benchmark, cudnn.benchmark or not cudnn.deterministic
    try:
        yield
    finally:
        cudnn.benchmark = before


def _dtype(settings: Settings, device: torch.device, images: int) -> torch.dtype:
    if settings.precision != "auto":
        return getattr(torch, settings.precision)
    if not images:  # casting costs an MLP more than it saves
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
