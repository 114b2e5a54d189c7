"""Record a Lightning `Trainer`, of the package `lightning` or `pytorch_lightning`."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from torch import Tensor
from torch.nn.modules.loss import _Loss

from labelsift.api.adapters.loaders import numbered
from labelsift.common.errors import InputError
from labelsift.deep.recording import TrajectoryRecorder


def attach(recorder: TrajectoryRecorder, trainer: Any, package: str, n_classes: int) -> None:
    kind = type("RecorderCallback", (_Hooks, import_module(package).Callback), {})
    callback, process = kind(recorder, n_classes), trainer.strategy.process_dataloader
    # A callback meets the loader only after its first pass has begun. The strategy sees it before.
    trainer.strategy.process_dataloader = lambda loader: process(
        callback.watch(loader) if trainer.training else loader
    )
    trainer.callbacks.insert(0, callback)  # ahead of whatever saves checkpoints


class _Watched:
    """Stands in for a loader, and knows the indices of the batch that it gave last."""

    def __init__(self, loader: Any, count: int) -> None:
        vars(self).update(_numbered=numbered(loader, count), dataset=loader.dataset)

    def __iter__(self) -> Iterator:
        return map(self._unpack, self._numbered)

    def __len__(self) -> int:
        return len(self._numbered)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numbered, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._numbered, name, value)  # Lightning seeds the workers this way

    def _unpack(self, pair: Any) -> Any:
        self.indices, batch = pair
        return batch


class _Hooks:
    def __init__(self, recorder: TrajectoryRecorder, n_classes: int) -> None:
        self._recorder = recorder
        self._shapes = [(n_classes,), (1,)] if n_classes == 2 else [(n_classes,)]
        self._logits: Tensor | None = None
        self._handles: list = []

    def watch(self, loader: Any) -> _Watched:
        return _Watched(loader, len(self._recorder))

    def on_train_start(self, trainer: Any, module: Any) -> None:
        # A loss for each row has the shape of a single logit.
        parts = (part for part in (module, *module.children()) if not isinstance(part, _Loss))
        self._handles = [part.register_forward_hook(self._notice) for part in parts]

    def on_train_batch_end(
        self, trainer: Any, module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        loader, noticed, self._logits = trainer.train_dataloader, self._logits, None
        if not isinstance(loader, _Watched):
            raise InputError("The recorder follows one training loader, but there are several.")
        logits = outputs.get("logits", noticed) if isinstance(outputs, Mapping) else noticed
        if logits is not None:
            self._recorder.update(loader.indices, logits)
        elif outputs or not module.automatic_optimization:  # else the step skipped its batch
            raise InputError(
                "The recorder found no logits with a column for each class. Return them from "
                'training_step, as {"loss": loss, "logits": logits}.'
            )
        # A checkpoint may be saved between the last batch and the epoch's end, and resume after it.
        if batch_idx + 1 == trainer.num_training_batches:
            self._recorder.end_epoch()

    def on_train_epoch_end(self, trainer: Any, module: Any) -> None:
        self._recorder.end_epoch()

    def on_train_end(self, trainer: Any, module: Any) -> None:
        for handle in self._handles:
            handle.remove()

    def on_exception(self, trainer: Any, module: Any, exception: BaseException) -> None:
        self.on_train_end(trainer, module)

    def state_dict(self) -> dict[str, Tensor]:
        return self._recorder.state_dict()

    def load_state_dict(self, state_dict: Mapping[str, Tensor]) -> None:
        self._recorder.load_state_dict(state_dict)

    def _notice(self, part: Any, inputs: Any, output: Any) -> None:
        """Keep the step's last output that has a column for each class and is being trained."""
        output = output.get("logits") if isinstance(output, Mapping) else output
        if isinstance(output, Tensor) and output.requires_grad and output.shape[1:] in self._shapes:
            self._logits = output
