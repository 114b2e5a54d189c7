"""The changes that a writer makes to a copy of the user's data."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from labelsift.common.errors import InputError
from labelsift.data import arrow
from labelsift.data.dataset import UNLABELLED, Labels


@dataclass(frozen=True)
class NewLabel:
    code: int
    value: Any
    like: int | None
    """A row that has this label, so that its cell can be copied with its type and spelling."""


@dataclass(frozen=True)
class Edits:
    column: str
    relabel: Mapping[int, NewLabel]
    drop: Set[int]

    def kept(self, rows: int) -> np.ndarray:
        stays = np.ones(rows, bool)
        stays[list(self.drop)] = False
        return stays

    def applied_to(self, codes: np.ndarray) -> np.ndarray:
        """A dropped row stays in its place, unlabelled."""
        fixed = np.where(self.kept(len(codes)), codes, UNLABELLED)
        fixed[list(self.relabel)] = [new.code for new in self.relabel.values()]
        return fixed


@dataclass(frozen=True)
class Written:
    notes: list[str] = field(default_factory=list)
    moved: dict[int, str] = field(default_factory=dict)
    """For a folder, the new file of each relabelled row."""


def make_edits(column: str, labels: Labels, codes: Mapping[int, int], drop: Iterable[int]) -> Edits:
    """`codes` has the new class of each row that gets one."""
    new = {}
    for code in set(codes.values()):
        value = labels.values[code]
        rows = np.flatnonzero(labels.codes == code).tolist()
        new[code] = NewLabel(
            code, value, next((r for r in rows if str(labels.given[r]) == str(value)), None)
        )
    return Edits(column, {row: new[code] for row, code in codes.items()}, frozenset(drop))


def splice[Text: (bytes, str)](content: Text, parts: Iterable[tuple[int, int, Text]]) -> Text:
    """Put each part's text in place of what lies from its start to its end."""
    pieces: list[Text] = []
    done = 0
    for start, end, text in sorted(parts):
        pieces += [content[done:start], text]
        done = end
    pieces.append(content[done:])
    return content[:0].join(pieces)


def edit_arrow(
    data: pa.Table, position: int, edits: Edits, class_names: list[str] | None
) -> pa.Table:
    """The table with the column at `position` relabelled, and with its schema as it was."""
    cells = relabelled(data.column(position), edits, class_names)
    data = data.set_column(position, data.field(position), cells)
    return arrow.filter_rows(data, edits.kept(len(data)))


def relabelled(cells: Any, edits: Edits, class_names: list[str] | None) -> pa.ChunkedArray:
    """An Arrow column of the same type and length, with the new labels."""
    if (solid := arrow.without_views(cells.type)) != cells.type:
        return relabelled(cells.cast(solid), edits, class_names).cast(cells.type)
    unseen, origins = [], np.arange(len(cells))
    for row, new in edits.relabel.items():
        if new.like is None:
            unseen.append(class_names.index(new.value) if class_names else new.value)
        origins[row] = len(cells) + len(unseen) - 1 if new.like is None else new.like
    if unseen:
        try:
            cells = pa.chunked_array([*cells.chunks, pa.array(unseen).cast(cells.type)])
        except pa.ArrowException as error:
            raise InputError(
                f"Column {edits.column!r} holds {cells.type}, so it cannot take {unseen[0]!r}."
            ) from error
    return cells.take(arrow.from_numpy(origins))
