"""Find a decided row again in a later audit. In doubt it finds none, never another."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Set
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np

from labelsift.auditing.assessment import Assessment
from labelsift.data.dataset import Labels
from labelsift.data.labels import class_key
from labelsift.data.names import loose

_LEAST_DISORDER = 0.25  # of the changes of label in a random order; sorted blocks have far fewer


class Edition(NamedTuple):
    """The data as one audit saw them."""

    label_column: str
    file: str
    """The fingerprint of the file and its sheet; empty for data in memory."""
    keys: str
    labels: str
    shuffled: bool
    """Whether the sequence of labels is irregular enough to identify the rows by itself."""


class Mark(NamedTuple):
    """One row in an edition."""

    row: int
    key: int
    given: str | None
    copies: int
    """How many rows have its inputs."""
    places: int
    """A checksum of where those are."""
    tally: int
    """A checksum of their labels, in any order."""
    twins: int
    """How many rows have its inputs and its label."""
    twin: int
    """Which of those it is."""


class RowFinder:
    def __init__(self, assessment: Assessment, left_out: Collection[str] | None = None) -> None:
        """`left_out` names the columns that are not in the keys, if not the audit's own."""
        self._source = assessment.source
        self._label_column = assessment.labels.column or (self._source and self._source.label)
        self._has_other_columns = bool(assessment.ignored_columns if left_out is None else left_out)
        self._codes = assessment.labels.codes
        self._classes, self.label = assessment.labels.classes, assessment.labels.name
        self._keys = assessment.keys.view(np.int64)  # SQLite's integers have a sign
        self._spelling = {_bare(name): name for name in self._classes}
        self._spelling |= {name: name for name in self._classes}

    def class_name(self, name: str | None) -> str | None:
        """How this audit spells a class of an earlier one; None if it has no such class."""
        return None if name is None else self._spelling.get(name, self._spelling.get(_bare(name)))

    @cached_property
    def edition(self) -> Edition:
        source = self._source
        return Edition(
            label_column=loose(self._label_column or ""),
            file=f"{source.fingerprint} {source.sheet}" if source else "",
            keys=hashlib.sha256(self._keys.tobytes()).hexdigest(),
            labels=hashlib.sha256(self._name_sums[self._codes].tobytes()).hexdigest(),
            shuffled=_is_irregular(self._codes, len(self._classes)),
        )

    def mark(self, row: int) -> Mark:
        key = int(self._keys[row])
        copies = self._copies(key)
        twins = copies[self._codes[copies] == self._codes[row]]
        twin = int(np.searchsorted(twins, row))
        group = len(copies), _checksum(copies), self._tally(copies)
        return Mark(row, key, self.label(row), *group, len(twins), twin)

    def find(self, then: Edition, marks: Set[Mark], replaceable: Set[Mark]) -> dict[Mark, int]:
        """Where the rows of an earlier edition are now. No two end up on one row.

        After a fix, a copy may stand in for a `replaceable` row, and its decision would harm that.
        """
        now = self.edition
        if then.label_column and now.label_column and then.label_column != now.label_column:
            return {}
        if self._same_rows(then, marks):
            return {mark: mark.row for mark in marks if mark.row < len(self._codes)}
        followed = ((mark, self._follow(mark, mark in replaceable)) for mark in marks)
        found = {mark: row for mark, row in followed if row is not None}
        claims = Counter(found.values())
        found = {mark: row for mark, row in found.items() if claims[row] == 1}
        if self._has_other_columns and not _in_order(found):
            # Twins may differ in a column such as their id, and only their order told which.
            decided = Counter(twin[1:] for twin in {(m.row, m.key, m.given) for m in marks})
            return {m: row for m, row in found.items() if decided[m.key, m.given] == m.twins}
        return found

    def names_are_reused(self, decided: Mapping[int, tuple[str | None, str | None]]) -> bool:
        """Whether a class's name now stands for another, as when 1, 2, 3 became 0, 1, 2.

        `decided` has each row's label then, and the reviewer's class. The file may have had either.
        """
        names = {row: [*map(self.class_name, pair)] for row, pair in decided.items()}
        for side in (0, 1):
            members = defaultdict(list)
            for row, pair in names.items():
                members[pair[side]].append(row)
            strangers = [
                sum(self.label(row) not in (None, *names[row]) for row in rows)
                for name, rows in members.items()
                if name is not None and len(set(map(self.label, rows))) == 1
            ]
            if max(strangers, default=0) > 1 or sum(strangers) > max(1, len(names) / 3):
                return True
        return False

    def _same_rows(self, then: Edition, marks: Collection[Mark]) -> bool:
        now = self.edition
        if (then.file and then.file == now.file) or (then.keys, then.labels) == (
            now.keys,
            now.labels,
        ):
            return True
        # Other columns or new probabilities change every key, and leave only the labels to go by.
        all_keys_new = not any(len(self._copies(mark.key)) for mark in marks)
        return all_keys_new and now.shuffled and then.labels == now.labels

    def _follow(self, mark: Mark, replaceable: bool) -> int | None:
        copies = self._copies(mark.key)
        if len(copies) == mark.copies == 1:
            return int(copies[0])
        if self._tally(copies) != mark.tally:
            if _checksum(copies) == mark.places:
                return mark.row  # relabelled where they stood
            if replaceable and len(copies) <= mark.copies:
                return None  # it may be fixed or gone, and a copy may have got its label
        given = self.class_name(mark.given)
        code = -1 if mark.given is None else -2 if given is None else self._classes.index(given)
        twins = copies[self._codes[copies] == code]
        new_twins = self._has_other_columns and len(twins) > mark.twins
        if new_twins and _checksum(copies[: mark.copies]) != mark.places:
            return None  # they were not appended, so one may have come before it
        # With fewer twins than before, this one may be the one that was fixed or dropped.
        return int(twins[mark.twin]) if len(twins) >= mark.twins else None

    def _tally(self, rows: np.ndarray) -> int:
        return _checksum(np.sort(self._name_sums[self._codes[rows]]))

    @cached_property
    def _name_sums(self) -> np.ndarray:
        """Stand for the classes, whose codes differ between audits."""
        return np.array([crc32(name.encode(errors="replace")) for name in [*self._classes, ""]])

    def _copies(self, key: int) -> np.ndarray:
        order, keys = self._sorted_keys
        return order[np.searchsorted(keys, key) : np.searchsorted(keys, key, "right")]

    @cached_property
    def _sorted_keys(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self._keys, kind="stable")
        return order, self._keys[order]


def as_audited(found: Labels, assessment: Assessment) -> Labels | None:
    """With any classes that only the audit's `probs` had. None if a row's label is another."""
    audited, count = assessment.labels, len(found.classes)
    same_classes = [*map(class_key, found.classes)] == [*map(class_key, audited.classes[:count])]
    if not same_classes or not np.array_equal(found.codes, audited.codes):
        return None
    return replace(found, classes=audited.classes, values=[*found.values, *audited.values[count:]])


def _bare(class_name: str) -> str:
    return loose(class_key(class_name))


def _is_irregular(codes: np.ndarray, n_classes: int) -> bool:
    """Neither sorted, as a whole or within splits or sites, nor taking the classes in turn."""
    at_random = len(codes) - np.square(np.bincount(codes + 1)).sum() / len(codes)
    least = max(2 * n_classes + 10, _LEAST_DISORDER * at_random)
    out_of_turn = np.count_nonzero(codes[n_classes:] != codes[:-n_classes])
    return bool(np.count_nonzero(np.diff(codes)) > least and out_of_turn > 10)


def _in_order(found: Mapping[Mark, int]) -> bool:
    rows = [found[mark] for mark in sorted(found, key=lambda mark: mark.row)]
    return rows == sorted(rows)


def _checksum(numbers: np.ndarray) -> int:
    return crc32(numbers.astype("<i8").tobytes())
