"""Review in Label Studio: the suspects go there as tasks, and come back as decisions."""

import base64
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from labelsift.auditing.assessment import Assessment
from labelsift.common.arrays import sums_by
from labelsift.common.atomic import atomic
from labelsift.common.destination import require_empty
from labelsift.common.errors import InputError
from labelsift.data.dataset import Column, Dataset
from labelsift.data.encoding import read_text_file
from labelsift.data.formats.jsonl import objects_in
from labelsift.data.formats.label_studio import Answer, Task, choice, majority, submissions
from labelsift.review.cards import proposal, thumbnail
from labelsift.review.cells import Cells
from labelsift.review.decisions import Decision
from labelsift.review.matching import RowFinder

TASKS, CONFIG = "tasks.json", "config.xml"

_LABEL, _ACTION, _DROP = "label", "action", "Drop this row"
_SIDE = 512
_MAX_CELLS = 300
_MAX_BUTTONS = 20
_NOT_IN_XML = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")


def write_tasks(audit: Assessment, dataset: Dataset, rows: Sequence[int], out: Path) -> None:
    """Fill a new folder with a task for each of the rows, and with the labelling config."""
    require_empty(out)
    shown, cells = _shown(dataset), Cells(dataset)
    target = next(iter(shown), "cells" if cells.columns else "reason")
    unique = sums_by(audit.keys, np.ones(len(audit.keys))) == 1
    file_key = _file_key(audit)
    with atomic(out) as draft:
        draft.mkdir()
        config = _config(audit.labels.classes, shown, bool(cells.columns), target)
        (draft / CONFIG).write_text(config, encoding="utf-8")
        with (draft / TASKS).open("w", encoding="ascii") as file:
            file.write("[")
            for number, row in enumerate(rows):
                file.write(",\n" if number else "\n")
                task = _task(audit, row, shown, cells, target)
                task["data"] |= {"file_key": file_key, "unique": bool(unique[row])}
                file.write(json.dumps(task))
            file.write("\n]\n")


def read_review(audit: Assessment, export: Path) -> dict[int, tuple[Decision, Task]]:
    """The decisions in a JSON export of the tasks that `write_tasks` made, each with its task."""
    if not export.is_file():
        raise InputError(f"There is no file {export}.")
    tasks = [task for task in objects_in(read_text_file(export)) if "data.row_key" in task]
    if not tasks:
        raise InputError(
            f"{export.name} has no task that `labelsift export` made. Export the project as JSON, "
            "not as JSON-MIN."
        )
    class_of = {_in_xml(name): name for name in audit.labels.classes}
    by_file = _by_file(tasks)
    present = by_file.pop(_file_key(audit), [])
    rounds = [
        [(row, t) for row, t in _rows_now(audit, own) if not _is_outdated(audit, row, t, class_of)]
        for own in by_file.values()
    ]
    rounds.append([(task["data.row"], task) for task in present])
    if not (placed := sum(map(len, rounds))):
        raise InputError(
            f"Row {tasks[0].get('data.row')} of {export.name} is not that of this audit. Give the "
            "audit that the tasks were exported from, or audit the data again as they were then."
        )
    if strays := len(tasks) - placed:
        note = f"Tasks whose rows have since changed or gone were left out: {strays:,}."
        warnings.warn(note, stacklevel=3)
    decisions = {}
    for own in rounds:
        # Once the wrong ones are fixed, the rest would teach that every flag is a false alarm.
        unfixed = all(audit.labels.name(row) == task.get("data.given") for row, task in own)
        for row, task in own:
            if decision := _decision(task, class_of):
                decisions[row] = replace(decision, teaches=unfixed), task
    if not decisions:
        raise InputError(f"No task in {export.name} has been annotated. Submit some, and export.")
    return decisions


def _by_file(tasks: Sequence[Task]) -> dict[str, list[Task]]:
    """A project may also hold the tasks of earlier files."""
    found: dict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        if isinstance(task.get("data.row"), int):
            found[str(task.get("data.file_key"))].append(task)
    return found


def _rows_now(audit: Assessment, tasks: Sequence[Task]) -> list[tuple[int, Task]]:
    """Those of one earlier file that can be found again, with their rows."""
    in_place = all(task["data.row_key"] == _row_key(audit, task["data.row"]) for task in tasks)
    rows = (task["data.row"] if in_place else _moved_row(audit, task) for task in tasks)
    return [(row, task) for row, task in zip(rows, tasks, strict=True) if row is not None]


def _is_outdated(audit: Assessment, row: int, task: Task, class_of: Mapping[str, str]) -> bool:
    """Whether the answer's class is gone or the row has got a third, as by the split of a class."""
    answer = decision.label if (decision := _decision(task, class_of)) else None
    gone = answer is not None and _in_xml(answer) not in class_of
    return gone or (audit.labels.name(row) or "") not in (task.get("data.given"), answer)


def _decision(task: Task, class_of: Mapping[str, str]) -> Decision | None:
    labels, drops = _votes(task)
    if drops > len(labels):
        return Decision("drop")
    chosen = majority(labels)
    return Decision("relabel", class_of.get(chosen[0], chosen[0])) if len(chosen) == 1 else None


def _moved_row(audit: Assessment, task: Task) -> int | None:
    """It must have been, and still be, the only one with those inputs, and have the same label."""
    if not (task.get("data.unique") and re.fullmatch("k[0-9a-f]{16}", str(task["data.row_key"]))):
        return None
    rows = np.flatnonzero(audit.keys == np.uint64(int(task["data.row_key"][1:], 16)))
    found = len(rows) == 1 and audit.labels.name(rows[0]) == task.get("data.given")
    return int(rows[0]) if found else None


def _votes(task: Task) -> tuple[list[Answer], int]:
    """Of each reviewer's latest annotation: the classes, oldest first, and how many are drops.

    A drop outweighs the class that stays ticked.
    """
    latest: dict[str | int, dict[str, tuple[str, ...]]] = {}
    for voter, submitted in submissions(task):
        if submitted.get(_ACTION) or submitted.get(_LABEL):
            latest.pop(voter, None)
            latest[voter] = submitted
    labels = [Answer(None, each[_LABEL]) for each in latest.values() if not each.get(_ACTION)]
    return labels, len(latest) - len(labels)


def _shown(dataset: Dataset) -> dict[str, Column]:
    """The images and texts, by names of our own: the config cannot refer to just any name."""
    columns = [c for kind in ("image", "text") for c in dataset.columns if c.kind == kind]
    return {f"{column.kind}_{number}": column for number, column in enumerate(columns, 1)}


def _task(
    audit: Assessment, row: int, shown: dict[str, Column], cells: Cells, target: str
) -> dict[str, Any]:
    classes, code, rival = audit.labels.classes, audit.labels.codes[row], proposal(audit, row)
    p_wrong = round(float(audit.p_wrong[row]), 4)
    data: dict[str, Any] = {name: _content(column, row) for name, column in shown.items()}
    if cells.columns:
        telling = cells.ranked(row, code, rival)[0][:_MAX_CELLS].tolist()
        data["cells"] = [
            {
                "column": cells.columns[column].name,
                "this row": cells.value(column, row),
                "usual for its label": cells.usual(column, code),
                "usual for the suggestion": cells.usual(column, rival),
            }
            for column in telling
        ]
    data |= {
        "row": row,
        "given": classes[code],
        "suggested": classes[rival],
        "p_wrong": p_wrong,
        "reason": f"Labelled '{classes[code]}'. {audit.reason[row]}",
        "row_key": _row_key(audit, row),
    }
    result = [choice(_LABEL, target, _in_xml(classes[rival]))]
    prediction = {"model_version": "labelsift", "score": p_wrong, "result": result}
    return {"data": data, "predictions": [prediction]}


def _content(column: Column, row: int) -> str:
    """An image travels inside its task, so that Label Studio needs no access to the files."""
    if column.kind == "text":
        return column.values[row] or ""
    jpeg = thumbnail(column.values[row], _SIDE)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else ""


def _row_key(audit: Assessment, row: int) -> str | None:
    """Text, since JavaScript would round so long a number."""
    return f"k{np.uint64(audit.keys[row]):016x}" if 0 <= row < len(audit.keys) else None


def _file_key(audit: Assessment) -> str:
    """While the file is the same, so are its rows, whichever columns are read."""
    if source := audit.source:
        return f"{source.fingerprint} {source.sheet} {source.label}"
    edition = RowFinder(audit).edition
    return f"{edition.keys} {edition.labels}"


def _config(classes: Sequence[str], shown: dict[str, Column], table: bool, target: str) -> str:
    view = Element("View")
    for name, column in shown.items():
        SubElement(view, "Header", value=_literal(column.name), size="5")
        SubElement(view, "Image" if column.kind == "image" else "Text", name=name, value=f"${name}")
    if table:
        SubElement(view, "Table", name="cells", value="$cells")
    SubElement(view, "Text", name="reason", value="$reason")
    layout = "inline" if len(classes) <= _MAX_BUTTONS else "select"
    labels = SubElement(view, "Choices", name=_LABEL, toName=target, choice="single", layout=layout)
    for name in classes:
        option = SubElement(labels, "Choice", value=_literal(name))
        if "$" in name:
            option.set("alias", _in_xml(name))
    SubElement(SubElement(view, "Choices", name=_ACTION, toName=target), "Choice", value=_DROP)
    indent(view)
    return tostring(view, encoding="unicode") + "\n"


def _in_xml(text: str) -> str:
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)


def _literal(text: str) -> str:
    """Label Studio would take $50 for the name of a task's field."""
    return _in_xml(text).replace("$", "＄")
