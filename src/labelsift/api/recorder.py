"""Find wrong labels from the user's own training loop."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from labelsift.api.recorded_labels import (
    check_order,
    labels_by_column,
    match_columns,
    rows_of_files,
    without_sigmoid,
)
from labelsift.api.recorded_verdicts import assess_run
from labelsift.api.result import Audit
from labelsift.common.errors import InputError
from labelsift.data import read_dataset
from labelsift.data.frames import is_path
from labelsift.deep import require_torch
from labelsift.denoiser.trajectories import LEAST_EPOCHS, Trajectories

_SORTED = (
    "The recorded rows were taken to be the folder's files in sorted order. In any other order the "
    "verdicts fall on the wrong files, so give your data set's paths as files=."
)


class Recorder:
    """Watches a PyTorch model train, and then audits its labels.

    Call `update` in each step and `end_epoch` after each epoch, or `attach` it to a trainer.

    Args:
        labels: One for each row of the training set: a list, array, tensor or series. Whole
            numbers are columns of the logits. Other labels take the columns in sorted order.
            None, NaN, -1 and -100 mean that a row has no label.
        classes: The class of each column of the logits. It sets the order, or names the numbers.
    """

    def __init__(self, labels: Any, classes: Sequence[Any] | None = None) -> None:
        require_torch("The recorder")
        import torch

        from labelsift.deep.recording import TrajectoryRecorder

        if isinstance(labels, torch.Tensor):
            labels = (labels.double() if labels.is_floating_point() else labels).numpy(force=True)
        bare = read_dataset(None, labels, as_classes=True)
        self._labels = labels_by_column(bare.labels, classes)
        self._form: dict[str, Any] = {"backend": bare.backend, "index": bare.index}
        self._recorder = TrajectoryRecorder(self._labels.codes)

    @property
    def classes(self) -> list[Any]:
        """The class of each column of the logits."""
        return list(self._labels.values)

    @property
    def epochs(self) -> int:
        """How many epochs have been recorded."""
        return self._recorder.epochs

    def update(self, indices: Any, logits: Any) -> None:
        """Note a batch: its rows' positions among the labels, and logits of (rows, classes).

        Two classes may share a single logit. This never waits for the logits' device.
        """
        self._recorder.update(indices, logits)

    def end_epoch(self) -> None:
        """Close the epoch. Under `torch.distributed`, every process must call this."""
        self._recorder.end_epoch()

    def numbered(self, loader: Any) -> Any:
        """A copy of a `DataLoader` that yields `(indices, batch)`."""
        from labelsift.api.adapters.loaders import numbered

        return numbered(loader, len(self._recorder))

    def attach(self, trainer: Any) -> Self:
        """Record a transformers or Lightning `Trainer`, and go into its checkpoints."""
        from labelsift.api import adapters

        adapters.attach(self._recorder, trainer, len(self.classes))
        return self

    def state_dict(self) -> dict[str, Any]:
        """A flat dict of tensors, to go in a checkpoint."""
        return self._recorder.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._recorder.load_state_dict(state)

    def trajectories(self) -> Trajectories:
        """Each row's loss, mismatch, margin and rival class in each epoch."""
        return without_sigmoid(self._recorder.trajectories(), self._labels.codes)

    def audit(
        self,
        data: Any = None,
        label: str | None = None,
        *,
        files: Sequence[Path | str] | None = None,
        **reading: Any,
    ) -> Audit:
        """Judge the labels by the epochs so far. Nothing is written until the result is saved.

        Args:
            data: The same rows in the same order, in any form that `labelsift.audit` takes. They
                are not judged, but let the report and the review show rows, and the fix write them.
            label: The column of `data` that holds the labels.
            files: If `data` is a folder, the path of each recorded row. Without them the rows are
                taken to be in sorted order. The result is in the folder's order.
            reading: How to read `data`: `sheet`, `encoding`, `text`, `images`, `ignore`, `keep`.
        """
        if self.epochs < LEAST_EPOCHS:
            raise InputError(
                f"An audit needs {LEAST_EPOCHS} epochs, and the recorder has {self.epochs}. "
                "Call update in each step and end_epoch after each epoch. An epoch does not count "
                "if all of its logits are NaN or infinite."
            )
        if data is None and (label is not None or reading):
            raise InputError("label and the reading options describe the data. Give the data too.")
        run, in_class_order = self.trajectories(), self._recorder.in_class_order
        if not in_class_order:  # or each class may pass for the one before it
            check_order(run, self._labels)
        reading |= {"as_classes": True}
        if data is None:
            dataset = replace(read_dataset(None, self._labels.given, **reading), **self._form)
        elif label is None and not is_path(data):
            dataset = read_dataset(data, self._labels.given, **reading)
        else:
            dataset = read_dataset(data, label=label, **reading)
        recorded = self._labels
        if files is not None:
            rows = rows_of_files(dataset, files, len(recorded.codes))
            run = run.take(rows)
            recorded = replace(recorded, codes=recorded.codes[rows], given=recorded.given[rows])
        elif dataset.files is not None:
            warnings.warn(_SORTED, stacklevel=2)
            dataset = replace(dataset, notes=[*dataset.notes, _SORTED])
        labels, code_of_column = match_columns(recorded, dataset.labels)
        dataset = replace(dataset, labels=labels)
        assessment = assess_run(run, recorded.codes, code_of_column, dataset, in_class_order)
        return Audit(assessment, dataset)

    def __repr__(self) -> str:
        return f"<Recorder of {len(self._recorder):,} rows: {self.epochs} epochs>"
