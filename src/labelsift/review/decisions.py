"""What a reviewer decided, kept in SQLite in the audit folder."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby
from numbers import Integral
from pathlib import Path
from typing import Literal, get_args

from labelsift.auditing.assessment import Assessment
from labelsift.common.errors import InputError
from labelsift.review.decision_file import DecisionFile
from labelsift.review.matching import Edition, Mark, RowFinder

Action = Literal["keep", "relabel", "drop"]

_MARK = ", ".join(Mark._fields)
_MARK_SLOTS = ", ".join("?" * len(Mark._fields))
_EDITION = ", ".join(Edition._fields)


@dataclass(frozen=True)
class Decision:
    """Keep a row's label, relabel the row as the class `label`, or drop it."""

    action: Action
    label: str | None = None
    teaches: bool = field(default=True, compare=False, repr=False)
    """False where it settles its own row but says nothing about the others."""
    stored: bool = field(default=False, compare=False, repr=False)
    """Whether it was read from an audit folder."""

    def __post_init__(self) -> None:
        if self.action not in get_args(Action):
            raise InputError(f"A decision is 'keep', 'relabel' or 'drop', not {self.action!r}.")
        if (self.action == "relabel") != (self.label is not None):
            raise InputError("A decision names a label if, and only if, its action is 'relabel'.")


def checked(assessment: Assessment, decisions: Mapping[int, Decision]) -> dict[int, Decision]:
    """The decisions with each label as its class's name. Relabelling to no effect is keeping."""
    labels = assessment.labels
    code_of = {value: code for code, value in enumerate(labels.values)}
    code_of |= {name: code for code, name in enumerate(labels.classes)}
    result: dict[int, Decision] = {}
    for row, decision in decisions.items():
        if (
            isinstance(row, bool)
            or not isinstance(row, Integral)
            or not 0 <= int(row) < len(labels.codes)
        ):
            raise InputError(f"There is no row {row!r}: rows go from 0 to {len(labels.codes) - 1}.")
        if decision.action == "relabel":
            if (code := code_of.get(decision.label, code_of.get(str(decision.label)))) is None:
                raise InputError(f"Row {row}: there is no class {decision.label!r} in this audit.")
            name = None if code == labels.codes[row] else labels.classes[code]
            decision = Decision("keep" if name is None else "relabel", name, decision.teaches)
        result[int(row)] = decision
    return result


def read_decisions(folder: str | Path, assessment: Assessment) -> dict[int, Decision]:
    """The stored decisions by row of `assessment`, oldest first, whichever audit they came from."""
    return DecisionStore(folder, assessment).read()


def set_aside_notes(folder: str | Path, assessment: Assessment) -> list[str]:
    """A sentence, if the folder holds decisions that no longer apply."""
    count = DecisionStore(folder, assessment).set_aside()
    note = f"Earlier decisions that fit no row of this audit are set aside: {count:,}."
    return [note] if count else []


class DecisionStore:
    """Each call is one transaction, so threads and processes can share the file."""

    def __init__(self, folder: str | Path, assessment: Assessment) -> None:
        self._file = DecisionFile(Path(folder))
        self._assessment = assessment
        self._rows = RowFinder(assessment)

    def read(self) -> dict[int, Decision]:
        if not self._file.exists():
            return {}
        with self._file.reading() as db:
            return {row: decision for _, row, decision in self._placed(db)}

    def overruled(self) -> set[tuple[int, Decision]]:
        """The rows' earlier decisions, where a different one has taken their place."""
        if not self._file.exists():
            return set()
        with self._file.reading() as db:
            log = [(row, decision) for _, row, decision in self._placed(db)]
        return set(log) - dict(log).items()

    def set_aside(self) -> int:
        """How many stored decisions fit no row of this audit. They stay in the file."""
        if not self._file.exists():
            return 0
        with self._file.reading() as db:
            placed = {entry for entry, _, _ in self._placed(db)}
            latest = db.execute("SELECT max(id) FROM decisions GROUP BY edition, row")
            return sum(entry not in placed for (entry,) in latest)

    def revision(self) -> tuple[int, int]:
        """Changes whenever the decisions do."""
        if not self._file.exists():
            return 0, 0
        with self._file.reading() as db:
            return db.execute("SELECT count(*), total(id) FROM batches").fetchone()

    def record(self, decisions: Mapping[int, Decision]) -> int:
        """Store the decisions for good, and return the number by which `undo` knows them."""
        decisions = checked(self._assessment, decisions)
        with self._file.writing() as db:
            batch = db.execute("INSERT INTO batches DEFAULT VALUES").lastrowid or 0
            edition = self._edition(db)
            for row, decision in decisions.items():
                mark = self._rows.mark(row)
                truth = mark.given if decision.action == "keep" else decision.label
                db.execute(
                    f"INSERT INTO decisions (batch, dropped, truth, teaches, edition, {_MARK}) "
                    f"VALUES (?, ?, ?, ?, ?, {_MARK_SLOTS})",
                    (batch, decision.action == "drop", truth, decision.teaches, edition, *mark),
                )
        return batch

    def undo(self, batch: int) -> None:
        with self._file.writing() as db:
            db.execute("DELETE FROM decisions WHERE batch = ?", (batch,))
            db.execute("DELETE FROM batches WHERE id = ?", (batch,))

    def carry_over(self, finder: RowFinder | None = None) -> None:
        """Describe the decided rows as they are now, so that small changes never add up.

        A `finder` has the same rows, with the keys by which the decisions know them.
        """
        if not self._file.exists():
            return
        with self._file.writing() as db:
            edition = self._edition(db)
            for entry, row, decision in self._placed(db, finder):
                db.execute(
                    f"UPDATE decisions SET (teaches, edition, {_MARK}) = (?, ?, {_MARK_SLOTS}) "
                    "WHERE id = ?",
                    (decision.teaches, edition, *self._rows.mark(row), entry),
                )

    def _edition(self, db: sqlite3.Connection) -> int:
        values = self._rows.edition
        db.execute(f"INSERT OR IGNORE INTO editions ({_EDITION}) VALUES (?, ?, ?, ?, ?)", values)
        query = f"SELECT id FROM editions WHERE ({_EDITION}) = (?, ?, ?, ?, ?)"
        edition = db.execute(query, values).fetchone()[0]
        names = json.dumps(list(self._assessment.labels.classes))
        db.execute("INSERT OR IGNORE INTO classes VALUES (?, ?)", (edition, names))
        return edition

    def _new_classes(self, db: sqlite3.Connection, edition: int) -> set[str]:
        """Those that the reviewer of that edition could not choose, as far as is known."""
        if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'classes'").fetchone():
            for (names,) in db.execute("SELECT names FROM classes WHERE edition = ?", (edition,)):
                known = set(map(self._rows.class_name, json.loads(names)))
                return {*self._assessment.labels.classes} - known
        return set()

    def _split_off(self, entries: list, rows: Mapping[Mark, int], new: set[str]) -> set[int]:
        """The entries whose rows are now in a `new` part of the class that the reviewer chose.

        Rows that were kept show which class it is part of. Without any, it may be every class.
        """
        moved = [
            (entry, truth, mark.given, part)
            for entry, _, truth, _, mark in entries
            if mark in rows
            and (part := self._rows.label(rows[mark])) in new
            and self._rows.class_name(mark.given)  # or the class only has a new name
        ]
        splits = {(truth, part) for _, truth, given, part in moved if truth == given}
        unexplained = new - {part for _, part in splits}
        return {
            entry
            for entry, truth, _, part in moved
            if (truth, part) in splits or part in unexplained
        }

    def _placed(
        self, db: sqlite3.Connection, finder: RowFinder | None = None
    ) -> list[tuple[int, int, Decision]]:
        """The log's entries that fit a row of this audit, in order, each with that row."""
        editions = {
            number: Edition(*values)
            for number, *values in db.execute(f"SELECT id, {_EDITION} FROM editions")
        }
        log = db.execute(
            f"SELECT edition, id, dropped, truth, teaches, {_MARK} FROM decisions "
            "ORDER BY edition, id"
        )
        placed = []
        for number, group in groupby(log, key=lambda entry: entry[0]):
            entries: list = [(*entry[1:5], Mark(*entry[5:])) for entry in group]
            marks = {mark for *_, mark in entries}
            rows = (finder or self._rows).find(editions[number], marks, _replaceable(entries))
            # Once the wrong ones are fixed, the rest would teach that every flag is a false alarm.
            unfixed = all(
                self._rows.label(row) == self._rows.class_name(mark.given)
                for mark, row in rows.items()
            )
            renamed = self._rows.names_are_reused(
                {
                    rows[mark]: (mark.given, truth)
                    for _, dropped, truth, _, mark in entries
                    if mark in rows and not dropped
                }
            )
            overtaken = self._split_off(entries, rows, self._new_classes(db, number))
            for entry, dropped, truth, teaches, mark in entries:
                if (row := rows.get(mark)) is None:
                    continue
                if (renamed or entry in overtaken) and not dropped:
                    continue
                teaches = bool(teaches) and unfixed
                if dropped:
                    placed.append((entry, row, Decision("drop", None, teaches, stored=True)))
                elif (name := self._rows.class_name(truth)) == self._rows.label(row):
                    placed.append((entry, row, Decision("keep", None, teaches, stored=True)))
                elif name is not None:
                    placed.append((entry, row, Decision("relabel", name, teaches, stored=True)))
        return sorted(placed)


def _replaceable(entries: list) -> set[Mark]:
    """The rows to drop, and those to relabel whose label one of their copies is to get."""
    relabelled = [(mark, truth) for _, _, truth, _, mark in entries if truth != mark.given]
    gained = {(mark.key, truth) for mark, truth in relabelled}
    dropped = {mark for _, is_dropped, _, _, mark in entries if is_dropped}
    return dropped | {mark for mark, _ in relabelled if (mark.key, mark.given) in gained}
