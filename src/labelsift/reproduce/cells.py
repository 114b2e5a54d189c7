"""What one run of an experiment is, and at what size it runs."""

from dataclasses import dataclass

_CONVENTIONS = {
    "s": "sN: N% of the labels move evenly to the other classes, never to their own.",
    "a": "aN: N% of some classes move to a similar one (CIFAR-10 and STL-10, so N/2% are wrong), "
    "or of all classes to the next in their block of five (CIFAR-100).",
    "p": "pN: N% of each class move to the next class.",
}


@dataclass(frozen=True)
class Cell:
    data: str
    """One of the public sets."""
    noise: str
    """A letter and a percentage, such as "s40", or the name of real noisy labels."""
    method: str
    recipe: str = "own"
    """At the papers' scale, "own" follows the method's paper and "nts" the NTS paper. "default"
    does too, but tells the method nothing about the noise, as a user could not."""
    nts: bool = False
    source: tuple[str, str] | None = None
    """The data and noise that MeDe's denoiser learns from."""
    feature: str | None = None
    """Its meta feature."""
    clean_validation: bool = False
    choices: tuple[tuple[str, object], ...] = ()
    """Settings that take precedence over the recipe."""

    @property
    def kind(self) -> str:
        """The letter of simulated noise, and otherwise "real"."""
        return self.noise[0] if self.noise[1:].isdigit() else "real"

    @property
    def rate(self) -> float:
        return int(self.noise[1:]) / 100 if self.kind != "real" else 0.0

    @property
    def convention(self) -> str:
        return _CONVENTIONS.get(self.kind, "Named labels are those that people really gave.")

    def __str__(self) -> str:
        extras = [self.feature, "nts" * self.nts, *(f"{name}={v}" for name, v in self.choices)]
        return " ".join(filter(None, [self.data, self.noise, self.method, *extras]))


@dataclass(frozen=True)
class Scale:
    name: str
    rows: tuple[int | None, int | None] = (None, None)
    """Of the training set, before any are held out, and of the test set."""
    side: int | None = None
    network: str | None = None
    """If given, it and the default settings take the place of the published ones."""
    epochs: int | None = None
    seeds: int = 3

    def __str__(self) -> str:
        if self.network is None:
            cuts = f", but {self.epochs} epochs" * bool(self.epochs)
            cuts += f", on {self.rows[0]} images" * bool(self.rows[0])
            return f"the published networks and settings{cuts}"
        return (
            f"{self.network} for {self.epochs} epochs on {self.rows[0]:,} images of {self.side} "
            f"pixels, a fifth held out; up to {self.rows[1]:,} test images"
        )


SCALES = {
    # Few rows and many epochs, since a network that cannot memorise has nothing to withstand.
    "small": Scale("small", (2_500, 10_000), side=16, network="small-cnn", epochs=60, seeds=1),
    "medium": Scale("medium", (50_000, 10_000), 32, "preact-resnet18", epochs=50, seeds=1),
    "paper": Scale("paper"),
}
