"""What a model remembers of its input columns, to read new rows in the same way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from labelsift.data.dataset import Column, Kind, Style
from labelsift.data.units import Span, column_spans


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, Kind]
    """The columns, in their order."""
    styles: dict[str, Style] = field(default_factory=dict)
    """How dates and numbers were spelt, for new rows that leave it open."""
    spans: dict[str, Span] = field(default_factory=dict)
    gaps: dict[str, float] = field(default_factory=dict)
    """For the columns that had empty cells, their share."""
    widths: dict[str, int] = field(default_factory=dict)
    """For each column of vectors, their length."""

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Self:
        cells = (column for column in columns if column.kind not in ("image", "vector"))
        return cls(
            {column.name: column.kind for column in columns},
            column_styles(columns),
            column_spans(columns),
            {column.name: float(share) for column in cells if (share := column.gaps().mean())},
            vector_widths(columns),
        )

    def to_json(self) -> dict[str, Any]:
        def styles_of(kind: Kind) -> dict[str, Style]:
            return {name: style for name, style in self.styles.items() if self.kinds[name] == kind}

        return {
            "columns": list(self.kinds.items()),
            "widths": self.widths,
            "date_orders": styles_of("date"),
            "number_styles": styles_of("number"),
            "spans": self.spans,
            "gaps": self.gaps,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Only the columns and widths must be there. Without date orders the day comes first."""
        kinds = dict(stored["columns"])
        day_first = {name: "day first" for name, kind in kinds.items() if kind == "date"}
        styles = stored.get("date_orders", day_first) | stored.get("number_styles", {})
        spans = {name: Span(*each) for name, each in stored.get("spans", {}).items()}
        return cls(kinds, styles, spans, stored.get("gaps", {}), stored["widths"])


def column_styles(columns: Iterable[Column]) -> dict[str, Style]:
    return {column.name: column.style for column in columns if column.style}


def vector_widths(columns: Iterable[Column]) -> dict[str, int]:
    return {column.name: column.values.shape[1] for column in columns if column.kind == "vector"}
