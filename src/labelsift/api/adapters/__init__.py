"""Feed a recorder from other libraries' training loops, with no change to the data set."""

from typing import Any

from labelsift.common.errors import InputError
from labelsift.deep.recording import TrajectoryRecorder


def attach(recorder: TrajectoryRecorder, trainer: Any, n_classes: int) -> None:
    """The trainer's class tells its library, so that the other is never imported."""
    homes = [each.__module__ for each in type(trainer).__mro__ if each.__name__ == "Trainer"]
    home = homes[-1] if homes else ""
    if home != "transformers.trainer" and not home.startswith(("lightning.", "pytorch_lightning.")):
        raise InputError(
            f"attach takes a transformers or Lightning Trainer, not a {type(trainer).__name__}. "
            "In any other loop, call update and end_epoch."
        )
    if getattr(trainer, "_labelsift_recorded", False):
        raise InputError("This trainer has a recorder already. Make a new trainer for a new one.")
    trainer._labelsift_recorded = True
    if home == "transformers.trainer":
        from labelsift.api.adapters import huggingface

        huggingface.attach(recorder, trainer)
    else:
        from labelsift.api.adapters import lightning

        lightning.attach(recorder, trainer, home.partition(".trainer")[0], n_classes)
