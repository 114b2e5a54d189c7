"""What a run says of each epoch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Epoch:
    stage: str
    number: int
    """From 1, within the stage."""
    of: int
    loss: float
    seconds: float
    trusted: float | None = None
    """The share of the labels that the method trusted, where it splits the whole set."""
    validation: float | None = None
    """Accuracy on the held-out noisy labels."""
    test: float | None = None
    """Accuracy on the rows given to watch, which decide nothing."""

    def __str__(self) -> str:
        shares = {"trusted": self.trusted, "validation": self.validation, "test": self.test}
        parts = [f"{name} {share:.1%}" for name, share in shares.items() if share is not None]
        return f"{self.stage} {self.number}/{self.of}: " + ", ".join(
            [f"loss {self.loss:.3f}", *parts, f"{self.seconds:.1f} s"]
        )
