"""Record a transformers `Trainer`.

No callback event sees a batch or its logits, so three methods of the one trainer are wrapped. That
leaves a subclass's own `compute_loss` in force.
"""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor
from transformers import TrainerCallback
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR, get_last_checkpoint

from labelsift.api.adapters.loaders import number_in_place
from labelsift.common.atomic import atomic
from labelsift.common.errors import InputError
from labelsift.deep.recording import TrajectoryRecorder

FILE_NAME = "labelsift_recorder.safetensors"
_INDICES = "labelsift_indices"


def attach(recorder: TrajectoryRecorder, trainer: Any) -> None:
    callback = RecorderCallback(recorder, trainer)
    trainer.get_train_dataloader = callback.get_train_dataloader
    trainer.compute_loss, trainer.train = callback.compute_loss, callback.train
    trainer.add_callback(callback)


class RecorderCallback(TrainerCallback):
    def __init__(self, recorder: TrajectoryRecorder, trainer: Any) -> None:
        self._recorder, self._args = recorder, trainer.args
        self._get_train_dataloader = trainer.get_train_dataloader
        self._compute_loss, self._train = trainer.compute_loss, trainer.train

    def get_train_dataloader(self) -> Any:
        loader = self._get_train_dataloader()
        inner = getattr(loader, "base_dataloader", loader)  # accelerate wraps it
        number_in_place(inner, len(self._recorder), _with_indices)
        return loader

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, **options: Any
    ) -> Any:
        indices = inputs.pop(_INDICES, None)
        if indices is None:  # evaluation
            return self._compute_loss(model, inputs, return_outputs=return_outputs, **options)
        result = self._compute_loss(model, inputs, return_outputs=True, **options)
        self._recorder.update(indices, _logits(result))
        return result if return_outputs else result[0]

    def train(self, resume_from_checkpoint: Any = None, *more: Any, **options: Any) -> Any:
        folder = resume_from_checkpoint
        if folder is True:
            folder = get_last_checkpoint(self._args.output_dir)
        if folder and Path(folder).is_dir():
            self._resume(Path(folder) / FILE_NAME)
        return self._train(resume_from_checkpoint, *more, **options)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # A checkpoint of the last step is saved before the epoch's end, and resumes after it.
        if float(state.epoch).is_integer():
            self._recorder.end_epoch()

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._recorder.end_epoch()

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        folder = Path(args.output_dir, f"{PREFIX_CHECKPOINT_DIR}-{state.global_step}")
        if args.should_save and folder.is_dir():
            with atomic(folder / FILE_NAME) as draft:
                draft.write_bytes(save(self._recorder.state_dict()))

    def _resume(self, path: Path) -> None:
        if not path.exists():
            message = f"{path.parent} holds no recording, so its epochs will not be in the audit."
            warnings.warn(message, stacklevel=3)
            return
        try:
            self._recorder.load_state_dict(load_file(path))
        except SafetensorError as error:
            raise InputError(f"{path} is damaged. Delete it to record from here on.") from error


def _with_indices(indices: Tensor, batch: Any) -> Any:
    batch[_INDICES] = indices
    return batch


def _logits(result: Any) -> Tensor:
    outputs = result[1] if isinstance(result, tuple) else ()
    if isinstance(outputs, Mapping):
        outputs = [outputs.get("logits")]
    for value in [outputs] if isinstance(outputs, Tensor) else outputs:
        if isinstance(value, Tensor) and value.ndim > 1:
            return value
    raise InputError(
        "The trainer gave no logits. With return_outputs=True, compute_loss must return "
        "(loss, outputs), and the outputs must hold logits."
    )
