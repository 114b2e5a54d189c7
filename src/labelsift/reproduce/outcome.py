"""What an experiment yields, and its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from labelsift.common.atomic import atomic
from labelsift.data import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73")


@dataclass(frozen=True)
class Outcome:
    table: Sequence[Sequence[str]]
    """The header, and then the rows."""
    figures: Mapping[str, Figure]
    notes: Sequence[str] = ()
    records: Sequence[Mapping[str, object]] = field(default_factory=list)
    """The figures behind the table, one run a line."""

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.table, strict=True)]
        lines = [self.table[0], ["-" * width for width in widths], *self.table[1:]]
        table = "\n".join(
            "| " + " | ".join(map(str.ljust, line, widths, strict=True)) + " |" for line in lines
        )
        return "\n\n".join([table, "\n".join(self.notes)]).strip()

    def save(self, folder: Path) -> None:
        with atomic(folder / "table.md") as draft:
            draft.write_text(f"{self}\n", "utf-8")
        if self.records:
            names = list(self.records[0])
            write_csv(
                folder / "runs.csv", names, [[each[n] for each in self.records] for n in names]
            )
        for name, figure in self.figures.items():
            with atomic(folder / f"{name}.png") as draft:
                figure.savefig(draft, dpi=90)
