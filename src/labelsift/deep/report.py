"""How Last, NT and NS compare, as data and in words."""

import textwrap
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from labelsift.train.intervals import Estimate, accuracy, difference

LAST, TEACHER, STUDENT = "Last", "NT", "NS"
_MEANINGS = {LAST: "the last epoch", TEACHER: "the best epoch", STUDENT: "the best student"}


@dataclass(frozen=True, repr=False)
class NetworkReport:
    """Print it for the plain words. Intervals are 90% ones."""

    method: str
    network: str
    epochs: int
    chosen: str
    accuracy: Mapping[str, Estimate]
    """Of "Last", "NT" and "NS", against the held-out noisy labels."""
    gain: Mapping[str, Estimate]
    """Their accuracy minus that of "Last", on the same rows."""
    validation_rows: int
    notes: tuple[str, ...] = ()

    @classmethod
    def judging(
        cls,
        right: Mapping[str, np.ndarray],
        robust: bool,
        keys: np.ndarray | None = None,
        **about: Any,
    ) -> Self:
        """`right` says for each checkpoint which held-out labels it predicts.

        The best of many epochs is partly just lucky. So the student is kept, or else a `robust`
        method's last epoch, unless another checkpoint beats it by more than chance.
        """
        order = [name for name in (STUDENT, *[LAST] * robust, TEACHER) if name in right]
        chosen = order[0] if order else LAST
        for rival in order[1:]:
            if difference(right[rival], right[chosen], keys=keys).low > 0:
                chosen = rival
        return cls(
            chosen=chosen,
            accuracy={name: accuracy(each, keys) for name, each in right.items()},
            gain={name: difference(each, right[LAST], keys=keys) for name, each in right.items()},
            validation_rows=len(right.get(LAST, ())),
            **about,
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        tables: dict[str, Any] = {
            table: {name: Estimate(**values) for name, values in stored[table].items()}
            for table in ("accuracy", "gain")
        }
        return replace(cls(**stored | tables), notes=tuple(stored["notes"]))

    def __repr__(self) -> str:
        parts = [
            f"Trained {self.network} with {self.method} for {self.epochs:,} epochs, and kept "
            f"{_MEANINGS[self.chosen]}."
        ]
        if self.accuracy:
            parts.append(self._table())
        if self.notes:
            parts.append("\n".join(textwrap.fill(note, 88) for note in self.notes))
        return "\n\n".join(parts)

    def _table(self) -> str:
        lines = [
            f"Accuracy on {self.validation_rows:,} held-out noisy labels, with 90% intervals:",
            f"  {'':24}{'accuracy':24}points over Last",
        ]
        for name, estimate in self.accuracy.items():
            mark, gain = "*" if name == self.chosen else " ", self.gain[name].points()
            cells = f"{name:6}{_MEANINGS[name]:18}{estimate.percent():24}"
            lines.append(f"{mark} {cells}{gain * (name != LAST)}".rstrip())
        lines.append(
            "Wrong labels lower these figures. A best epoch was picked here, so it looks too good."
        )
        return "\n".join(lines)
