"""Rank models by their predictions on a test set whose labels are partly wrong."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from labelsift.noise.bounds import clean_accuracy
from labelsift.train import intervals
from labelsift.train.intervals import Estimate


@dataclass(frozen=True)
class Standing:
    name: str
    accuracy: Estimate
    """Against the noisy labels."""
    behind: Estimate | None = None
    """The leader's accuracy minus this one's, on the same rows. None for the leader."""
    rows_needed: int | None = None
    """The test rows at which a gap of this size shows four times in five. None if there is none."""
    clean_accuracy: Estimate | None = None
    """Only where a noise rate was given."""

    @property
    def beaten(self) -> bool:
        """Whether it trails the leader by more than chance."""
        return self.behind is not None and self.behind.low > 0


@dataclass(frozen=True, repr=False)
class Comparison:
    """Print it for the table and the plain words. Intervals are 90% ones."""

    standings: tuple[Standing, ...]
    """Best first."""
    rows: int
    notes: tuple[str, ...] = ()

    @property
    def winner(self) -> str | None:
        """The leader's name, if it beats every other model by more than chance."""
        leader, *others = self.standings
        return leader.name if all(other.beaten for other in others) else None

    def __repr__(self) -> str:
        table = [["model", "accuracy", "true accuracy", "leader's lead", "rows needed"]]
        table += [
            [
                "".join(c if c.isprintable() else " " for c in standing.name),
                standing.accuracy.percent(),
                standing.clean_accuracy.percent() if standing.clean_accuracy else "",
                standing.behind.points() if standing.behind else "",
                f"{standing.rows_needed:,}" if standing.rows_needed else "",
            ]
            for standing in self.standings
        ]
        columns = [column for column in zip(*table, strict=True) if any(column[1:])]
        padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
        lines = [f"Accuracy on {self.rows:,} noisy labels, with 90% intervals:"]
        lines += ["  " + "  ".join(row).rstrip() for row in zip(*padded, strict=True)]
        words = [textwrap.fill(text, 88) for text in (*self._conclusions(), *self.notes)]
        return "\n".join([*lines, "", *words])

    def _conclusions(self) -> list[str]:
        leader, *others = self.standings
        if not others:
            return []
        if self.winner is not None:
            said = [f"{leader.name!r} is best, by more than chance."]
        else:
            said = [_unsettled(leader, other) for other in others if not other.beaten]
        return [
            *said,
            "The order holds for the true labels too, if labels went wrong at random and alike in "
            "every class. A model that makes the same mistakes as the test labels is flattered, as "
            "when both miss a rare class.",
        ]


def _unsettled(leader: Standing, other: Standing) -> str:
    pair = f"{leader.name!r} and {other.name!r}"
    if other.rows_needed is None:
        return f"{pair} are level, so no number of rows is known to separate them."
    rows = round(other.rows_needed, 2 - len(str(other.rows_needed)))
    return (
        f"{pair} are within chance. About {rows:,} rows would separate them, if the gap seen here "
        "is the true one."
    )


def rank(
    right: Mapping[str, np.ndarray],
    n_classes: int,
    noise_rate: float | None = None,
    groups: np.ndarray | None = None,
) -> tuple[Standing, ...]:
    """`right` holds for each model a mask of the rows on which it agrees with the label."""
    names = sorted(right, key=lambda name: -right[name].mean())
    # The leader is picked after the fact, so any pair could have been the one compared.
    pairs = len(names) * (len(names) - 1) // 2

    def standing(name: str) -> Standing:
        noisy, clean = intervals.accuracy(right[name], groups), None
        if noise_rate is not None:
            ends = noisy.value, noisy.low, noisy.high
            clean = Estimate(*(clean_accuracy(end, noise_rate, n_classes) for end in ends))
        if name == names[0]:
            return Standing(name, noisy, clean_accuracy=clean)
        pair = right[names[0]], right[name], pairs, groups
        behind, needed = intervals.difference(*pair), intervals.rows_to_separate(*pair)
        return Standing(name, noisy, behind, needed, clean)

    return tuple(map(standing, names))
