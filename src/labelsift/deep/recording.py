"""Record how a network's view of each label changes as it trains."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed

from labelsift.common.errors import InputError
from labelsift.deep.sending import send
from labelsift.denoiser.trajectories import Trajectories, fill_gaps

__all__ = ["Trajectories", "TrajectoryRecorder"]

FORMAT_VERSION = 1
_MOST_WAITING_LOGITS = 1 << 21
_MOST_WAITING_BATCHES = 512
_LARGEST = 1e4  # masked logits are often the least float32, whose sums would overflow


class TrajectoryRecorder:
    """Keeps loss, mismatch, margin and the rival class for each row and epoch: 16 bytes in all.

    `update` only copies its arguments. The statistics are computed for many batches at once, on
    the logits' device, and only `end_epoch` reads from it. Visits of a row within an epoch are
    averaged, and a visit whose logits overflowed does not count.

    Rows with a negative label are unlabelled. The prediction stands in as their label and rival.
    """

    def __init__(self, labels: Any) -> None:
        self._labels = _integers(labels, "labels").cpu().long()
        self._least_width = int(self._labels.max()) + 1 if len(self._labels) else 0
        self._device_labels = self._labels
        self.n_classes = 0
        """How many classes the logits have, or 0 before the first."""
        self._layout: tuple | None = None
        self._statistics: list[Tensor] = []
        self._rivals: list[Tensor] = []
        self._open_epoch()

    def __len__(self) -> int:
        return len(self._labels)

    @property
    def epochs(self) -> int:
        """How many epochs have ended."""
        return len(self._rivals)

    def update(self, indices: Any, logits: Any) -> None:
        """Note a batch: its rows' positions among the labels, and logits of (rows, classes).

        A single logit a row is that of class 1 against class 0.
        """
        rows = _integers(indices, "indices")
        scores = logits.detach() if isinstance(logits, Tensor) else _tensor(logits, "logits")
        shape = scores.shape
        if shape[:1] != rows.shape:
            raise InputError(
                f"The recorder got {len(rows)} indices but logits of shape {tuple(shape)}. "
                "Pass one row of logits for each index."
            )
        layout = shape[1:], scores.dtype, scores.device, rows.device
        if layout != self._layout:
            self._check(scores)
            self._digest()
            self._layout = layout
        # Copies, since a CUDA graph or a loader may write the next batch into the same memory.
        self._rows.append(rows)
        self._logits.append(scores.clone() if scores.dtype is torch.float32 else scores.float())
        self._waiting += shape.numel()
        if self._waiting >= _MOST_WAITING_LOGITS or len(self._rows) >= _MOST_WAITING_BATCHES:
            self._digest()

    def end_epoch(self) -> None:
        """Close the epoch, unless it saw no row.

        Under `torch.distributed` every process must call this, and each then holds all the rows.
        """
        self._digest()
        sums, rivals = self._sums, self._rival
        self._open_epoch()
        if distributed.is_available() and distributed.is_initialized():
            sums, rivals = self._merged(sums, rivals)
        sums, rivals = sums.cpu(), rivals.cpu()
        if strays := int(sums[-1, -1]):
            raise InputError(
                f"{strays:,} of this epoch's indices lay outside 0 to {len(self._labels) - 1:,}. "
                "Pass each row's position among the labels that the recorder was given."
            )
        if sums[:, -1].any():
            self._statistics.append(sums[:-1, :-1] / sums[:-1, -1:].clamp(min=1))
            self._rivals.append(rivals[:-1])

    def trajectories(self) -> Trajectories:
        """The epochs that have ended. Where a row missed one, `rival` is -1 and the rest filled."""
        statistics, rival = (np.moveaxis(each.numpy(), 0, 1) for each in self._history())
        loss, mismatch, margin = (fill_gaps(statistics[..., i], rival >= 0) for i in range(3))
        return Trajectories(loss, mismatch, margin, np.ascontiguousarray(rival))

    def state_dict(self) -> dict[str, Tensor]:
        """All that is recorded, with this process's part of an unfinished epoch, on the CPU."""
        self._digest()
        statistics, rivals = self._history()
        return {
            "format_version": torch.tensor(FORMAT_VERSION),
            "labels": self._labels.clone(),
            "n_classes": torch.tensor(self.n_classes),
            "statistics": statistics,
            "rivals": rivals,
            "open_sums": self._sums.to("cpu", copy=True),
            "open_rival": self._rival.to("cpu", copy=True),
        }

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Go back to `state`, forgetting whatever was recorded since."""
        names = ("labels", "n_classes", "statistics", "rivals", "open_sums", "open_rival")
        if "format_version" in state and int(state["format_version"]) > FORMAT_VERSION:
            raise InputError("This recorder state needs a newer labelsift.")
        if any(name not in state for name in names):
            raise InputError("This is not a recorder's state. Pass what `state_dict` returned.")
        labels, n_classes, statistics, rivals, sums, rival = (
            state[name].to("cpu", copy=True) for name in names
        )
        if not torch.equal(labels, self._labels):
            raise InputError(
                "The state was recorded with other labels. Resume with the same rows in the same "
                "order, or start a new recorder."
            )
        self._open_epoch()
        self._statistics, self._rivals = list(statistics), list(rivals)
        self._sums, self._rival = sums, rival
        self.n_classes, self._layout = int(n_classes), None

    def _open_epoch(self) -> None:
        self._rows: list[Tensor] = []
        self._logits: list[Tensor] = []
        self._waiting = 0
        # Three statistics and the visits. One more row collects the indices that are out of range.
        slots = len(self._labels) + 1
        self._sums = torch.zeros((slots, 4), dtype=torch.float32, device="cpu")
        self._rival = torch.full((slots,), -1, dtype=torch.int32, device="cpu")

    def _check(self, logits: Tensor) -> None:
        if logits.ndim > 2 or not logits.is_floating_point():
            raise InputError(
                f"The recorder got {logits.dtype} of shape {tuple(logits.shape)}. Pass the "
                "model's raw scores, as floats of shape (rows, classes)."
            )
        width = 2 if logits.shape[1:] in ((), (1,)) else logits.shape[1]
        if width < max(self._least_width, 2) or self.n_classes not in (0, width):
            raise InputError(
                f"The logits have shape {tuple(logits.shape)}, but there are "
                f"{self.n_classes or self._least_width} classes. Pass a column for each class."
            )
        self.n_classes = width

    def _digest(self) -> None:
        """Add the waiting batches to the open epoch, without reading from the device."""
        if not self._rows:
            return
        logits, count = torch.cat(self._logits), len(self._labels)
        rows = send(torch.cat(self._rows), logits.device)
        self._rows, self._logits, self._waiting = [], [], 0
        self._device_labels = send(self._device_labels, logits.device)
        inside = (rows >= 0) & (rows < count)
        values, rival = _measure(logits, self._device_labels[rows.clamp(0, count - 1)])
        usable = values.sum(dim=0).abs().lt(torch.inf) & inside
        values = values.clamp_(-_LARGEST, _LARGEST).where(usable, 0)
        visits = torch.cat([values, (usable | ~inside)[None].float()]).T
        slots, rival = rows.where(inside, count), rival.where(usable, -1).int()
        self._sums = send(self._sums, logits.device).scatter_add(
            0, slots[:, None].expand(-1, 4), visits
        )
        self._rival = send(self._rival, logits.device).scatter_reduce(0, slots, rival, "amax")

    def _merged(self, sums: Tensor, rivals: Tensor) -> tuple[Tensor, Tensor]:
        # A process may have had no batch, so the backend names the device.
        device = torch.device("cuda") if "nccl" in distributed.get_backend() else sums.device
        sums, rivals = sums.to(device, copy=True), rivals.to(device, copy=True)
        rivals[-1] = self.n_classes
        distributed.all_reduce(sums)
        distributed.all_reduce(rivals, distributed.ReduceOp.MAX)
        self.n_classes = int(rivals[-1])
        return sums, rivals

    def _history(self) -> tuple[Tensor, Tensor]:
        if self._rivals:
            return torch.stack(self._statistics), torch.stack(self._rivals)
        count = len(self._labels)
        return torch.empty((0, count, 3)), torch.empty((0, count), dtype=torch.int32)


def _measure(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Loss, mismatch and margin as (3, rows), and the rival class. It overwrites `logits`."""
    if logits.shape[1:] in ((), (1,)):
        logits = torch.nn.functional.pad(logits.reshape(-1, 1), (1, 0))
    given, labelled = labels.clamp(min=0)[:, None], labels >= 0
    own = logits.gather(1, given)[:, 0]
    logits.scatter_(1, given, own.masked_fill(labelled, -torch.inf)[:, None])
    other, rival = logits.max(dim=1)
    rest = logits.sub_(other[:, None]).clamp_(min=-80).exp_().sum(dim=1).log()  # no subnormals
    margin = (own - other).where(labelled, 0)
    total = torch.logaddexp(margin, rest).where(labelled, rest)
    mismatch = (margin.clamp(min=0) - total).exp() - (margin - total).exp()
    return torch.stack([total - margin, mismatch, margin]), rival


def _tensor(values: Any, name: str) -> Tensor:
    try:
        return torch.from_numpy(np.array(values, order="C"))
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"The {name} must be a tensor, an array or a list of numbers, and this "
            f"{type(values).__name__} is not."
        ) from error


def _integers(values: Any, name: str) -> Tensor:
    """A copy as a tensor, on the device where they are."""
    tensor = values.clone() if isinstance(values, Tensor) else _tensor(values, name)
    if tensor.dtype is torch.int64 and tensor.ndim == 1:
        return tensor
    if tensor.ndim != 1 or (
        len(tensor) and (tensor.is_floating_point() or tensor.dtype is torch.bool)
    ):
        raise InputError(
            f"The {name} must be whole numbers, one for each row, not {tensor.dtype} of shape "
            f"{tuple(tensor.shape)}."
        )
    return tensor.long()
