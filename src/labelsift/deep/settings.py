"""The choices that all methods share."""

from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Self

from labelsift.common.errors import InputError
from labelsift.deep.schedules import Cosine, Schedule

_CHOICES = {
    "optimiser": ("sgd", "nesterov", "adam"),
    "augment": ("none", "weak", "strong", "autoaugment", "randaugment", "simclr"),
    "selector": ("own", "meta"),
    "precision": ("auto", "float32", "bfloat16", "float16"),
}
_RANGES = {
    "epochs": (1, 100_000),
    "batch_size": (4, 1 << 20),
    "rate": (1e-12, 100),
    "validation": (0, 0.5),
    "noise_rate": (0, 0.95),
    "momentum": (0, 0.9999),
    "decay": (0, 10),
    "clip": (0, 1e6),
    "seed": (0, 2**31 - 1),
}
_WHOLE = ("epochs", "batch_size", "seed")
_SWITCHES = ("balanced", "compile")
ONLY_FOR_ARRAYS = ("held_out", "watch", "keys", "reviewed", "n_classes")
"""Arguments of `fit` that describe prepared rows, which a user's data set is not."""


@dataclass(frozen=True)
class Settings:
    """Whatever is None is chosen to suit the data."""

    network: Any = None
    """A name, a Hugging Face backbone, or your own module or a function that makes it."""
    epochs: int | None = None
    """Of the main stage. Each method scales its phases to this."""
    batch_size: int | None = None
    optimiser: str | None = None
    rate: float | None = None
    momentum: float = 0.9
    decay: float = 5e-4
    clip: float | None = None
    """The largest norm of the gradient."""
    schedule: Schedule = Cosine()  # noqa: RUF009
    augment: str = "weak"
    """For the views on which a method has no demands of its own. At "none" no view is mirrored."""
    validation: float = 0.1
    """The share held out to choose a checkpoint, up to 5,000 rows. At 0 the last one is kept."""
    noise_rate: float | None = None
    """The share of wrong labels, for the methods that need it."""
    selector: str = "own"
    """With "meta", the shipped trajectory denoiser takes the place of the method's selector."""
    balanced: bool = False
    """Assume, as the papers do, that the true classes are equally large. Otherwise quotas and
    priors follow the shares of the given labels."""
    seed: int = 0
    device: str | None = None
    precision: str = "auto"
    compile: bool | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (*choices, None):
                raise InputError(f"The {name} is one of {', '.join(choices)}, not {value!r}.")
        for name, (low, high) in _RANGES.items():
            value, kind = getattr(self, name), Integral if name in _WHOLE else Real
            if value is not None and not (isinstance(value, kind) and low <= float(value) <= high):
                number = "a whole number" if name in _WHOLE else "a number"
                raise InputError(f"{name} is {number} between {low:g} and {high:g}, not {value!r}.")
        for name in _SWITCHES:
            if (value := getattr(self, name)) not in (True, False, None):
                raise InputError(f"{name} is true or false, not {value!r}.")
        if not callable(self.schedule):
            raise InputError("A schedule is a function from `labelsift.deep.schedules`.")

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    @property
    def pretrained(self) -> bool:
        from labelsift.deep.networks import NETWORKS

        return isinstance(self.network, str) and self.network not in NETWORKS

    def suited(self, shape: tuple[int, ...], rows: int) -> Self:
        """With every gap filled, for that many inputs of that shape."""
        images = len(shape) == 3
        optimiser = self.optimiser or ("adam" if self.pretrained else "sgd")
        if optimiser == "adam" and self.momentum != Settings.momentum:
            raise InputError("adam has no use for a momentum. Leave it out, or set optimiser=sgd.")
        rate = 0.05 if images else 0.02
        if optimiser == "adam" or self.pretrained:
            rate = 1e-3 if optimiser != "adam" or not self.pretrained else 2e-5
        if images:
            epochs, batch_size = (10, 32) if self.pretrained else (60, 128)
        else:
            epochs = 30 if rows <= 50_000 else 15
            batch_size = min(max(rows // 10, 16), 128 if rows <= 50_000 else 512)
        network = "small-cnn" if images else "mlp"
        return replace(
            self,
            network=network if self.network is None else self.network,
            epochs=self.epochs or epochs,
            batch_size=self.batch_size or batch_size,
            optimiser=optimiser,
            rate=self.rate or rate,
        )
