"""Record how a network's view of each label changes as it trains."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed

from labelsift.common.errors import InputError
from labelsift.deep.measuring import measure
from labelsift.deep.sending import send
from labelsift.deep.visiting_order import VisitingOrder
from labelsift.denoiser.trajectories import Trajectories, fill_gaps

__all__ = ["Trajectories", "TrajectoryRecorder"]

FORMAT_VERSION = 1
_MOST_WAITING_LOGITS, _MOST_WAITING_BATCHES = 1 << 20, 256


class TrajectoryRecorder:
    """Keeps loss, mismatch, margin and the rival class for each row and epoch: 16 bytes in all.

    `update` only copies its arguments. The statistics are computed for many batches at once, on
    the logits' device, and only `end_epoch` reads from it. Visits of a row within an epoch are
    averaged, and a visit whose logits overflowed does not count.

    Rows with a negative label are unlabelled. The prediction stands in as their label and rival.

    Sums and waiting logits change in place, so they are never made in inference mode.
    """

    def __init__(self, labels: Any) -> None:
        self._labels = _integers(labels, "labels").cpu().long()
        self._least_width = int(self._labels.max()) + 1 if len(self._labels) else 0
        self._device_labels = self._labels
        self.n_classes = 0
        """How many classes the logits have, or 0 before the first."""
        self.in_class_order = False
        """Whether the latest epoch met the classes one after another."""
        self._layout: tuple | None
        self._waiting: int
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
        layout = scores.shape, scores.dtype, scores.device, rows.shape, rows.device
        if layout != self._layout:
            self._prepare(rows, scores)
            self._layout = layout
        if self._waiting + layout[0][0] > self._room:
            self._digest()
        # Copies, since a CUDA graph or a loader may write the next batch into the same memory.
        self._rows.append(rows)
        start, self._waiting = self._waiting, self._waiting + layout[0][0]
        self._logits[start : self._waiting] = scores

    def end_epoch(self) -> None:
        """Close the epoch, unless it saw no row.

        Under `torch.distributed` every process must call this, and each then holds all the rows.
        """
        self._digest()
        sums, rivals, order = self._sums, self._rival, self._order
        self._open_epoch()
        if distributed.is_available() and distributed.is_initialized():
            sums, rivals = self._merged(sums, rivals)
        sums, rivals = sums.cpu(), rivals.cpu()
        if strays := int(sums[-1, -1]):
            raise InputError(
                f"{strays:,} of this epoch's indices lay outside 0 to {len(self._labels) - 1:,}. "
                "Pass each row's position among the labels that the recorder was given."
            )
        if sums[-1].any():
            self._statistics.append((sums[:-1, :-1] / sums[-1, :-1].clamp(min=1)).T)
            self._rivals.append(rivals[:-1])
            self.in_class_order = order.by_class(self._labels, sums[-1, :-1])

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
            "in_class_order": torch.tensor(self.in_class_order),
            "statistics": statistics,
            "rivals": rivals,
            "open_sums": self._sums.T.contiguous().to("cpu", copy=True),
            "open_rival": self._rival.to("cpu", copy=True),
        }

    @torch.inference_mode(False)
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
        self._sums, self._rival = sums.T.contiguous(), rival
        self.n_classes = int(n_classes)
        self.in_class_order = bool(state.get("in_class_order", False))

    @torch.inference_mode(False)
    def _open_epoch(self) -> None:
        self._rows: list[Tensor] = []
        self._logits, self._room, self._waiting = torch.empty(0, device="cpu"), 0, 0
        self._layout, self._order = None, VisitingOrder()
        # Three statistics and the visits. One more slot collects the indices that are out of range.
        slots = len(self._labels) + 1
        self._sums = torch.zeros((4, slots), dtype=torch.float32, device="cpu")
        self._rival = torch.full((slots,), -1, dtype=torch.int32, device="cpu")

    @torch.inference_mode(False)
    def _prepare(self, rows: Tensor, logits: Tensor) -> None:
        """Make room for batches of this form. Reused memory spares a copy, and page faults."""
        self._check(rows, logits)
        form = logits.shape[1:]
        alike = (form, logits.device) == (self._logits.shape[1:], self._logits.device)
        if not alike or len(rows) > self._room:
            self._digest()
            most = min(_MOST_WAITING_LOGITS // form.numel(), _MOST_WAITING_BATCHES * len(rows))
            self._room = max(min(most, len(self)), len(rows))
            self._logits = logits.new_empty((self._room, *form), dtype=torch.float32)
        elif self._rows and rows.device != self._rows[0].device:
            self._digest()

    def _check(self, rows: Tensor, logits: Tensor) -> None:
        if logits.shape[:1] != rows.shape:
            raise InputError(
                f"The recorder got {len(rows)} indices but logits of shape {tuple(logits.shape)}. "
                "Pass one row of logits for each index."
            )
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

    @torch.inference_mode(False)
    def _digest(self) -> None:
        """Add the waiting batches to the open epoch, without reading from the device."""
        if not self._rows:
            return
        logits, count = self._logits[: self._waiting], len(self._labels)
        rows, batch_size = send(torch.cat(self._rows), logits.device), len(self._rows[0])
        self._rows, self._waiting = [], 0
        self._device_labels = send(self._device_labels, logits.device)
        nearest = rows.clamp(0, count - 1)
        self._order.note(labels := self._device_labels.index_select(0, nearest), batch_size)
        visits, rival = measure(logits, labels)
        strays = nearest != rows
        visits[-1].masked_fill_(strays, 1)
        slots = rows.masked_fill_(strays, count)
        self._sums = send(self._sums, logits.device).scatter_add_(1, slots.expand(4, -1), visits)
        self._rival = send(self._rival, logits.device).scatter_reduce_(0, slots, rival, "amax")

    def _merged(self, sums: Tensor, rivals: Tensor) -> tuple[Tensor, Tensor]:
        # All must use one backend, even a process that had no batch and so knows no device.
        kinds = [each.partition(":")[0] for each in distributed.get_backend_config().split(",")]
        device = torch.device("cpu" if "cpu" in kinds else kinds[0])
        if self._device_labels.device.type == device.type:
            device = self._device_labels.device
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
