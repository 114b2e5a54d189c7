"""Label Studio's exports. A task's data are its inputs, and its annotations give the label."""

import base64
import binascii
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from labelsift.common.errors import InputError
from labelsift.data import arrow
from labelsift.data.dataset import Column
from labelsift.data.limits import check_shape
from labelsift.data.names import count_wanted, tidy
from labelsift.data.pictures import is_picture_name
from labelsift.data.table import Request, Table

FOUND = "Label Studio"
BY_MAJORITY = "Their label is the majority's, and on a tie the latest."

Task = dict[str, Any]
"""With nested objects flattened, so that it has keys such as `data.text`."""

_RECORDS = {"annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
_LOCAL, _UPLOADED = "/data/local-files/?d=", "/data/upload/"


class Answer(NamedTuple):
    annotator: str | None
    choices: tuple[str, ...]


def is_export(rows: Sequence[Task], request: Request) -> bool:
    """A column asked for by its full name, as `data.label`, means the file as plain JSON."""
    return (
        request.may_find(FOUND)
        and bool(rows)
        and all(isinstance(row.get("annotations"), list) for row in rows)
        and (request.new_rows or any(map(_has_result, rows)))
        and any(name.startswith("data.") for name in rows[0])
        and not count_wanted([name for name in rows[0] if "." in name], request.wanted)
    )


def read_export(tasks: Sequence[Task], name: str, request: Request) -> Table:
    answered = [answers(task) for task in tasks]
    questions = list(dict.fromkeys(question for each in answered for question in each))
    if not questions and not request.new_rows:
        raise InputError(
            f"No task in {name} has an answer from a <Choices> tag. Only whole tasks' classes can "
            "be checked, not regions or spans."
        )
    keys = dict.fromkeys(key for task in tasks for key in task if key.startswith("data."))
    check_shape(len(tasks), len(keys), name)
    table = Table(name, len(tasks), found=[FOUND])
    for key in keys:
        short = key.removeprefix("data.")
        _add(table, key if short in questions else short, [t.get(key) for t in tasks], request)
    for question in questions:
        table.add_values(question, [_cell(majority(each.get(question, []))) for each in answered])
        table.left_out[question] = "it is the answer to another question"

    asked = [question for question in questions if count_wanted([question], request.wanted[:1])]
    if len(chosen := asked or questions) == 1:
        table.label = chosen[0]
        _add_annotators(table, [each.get(table.label, []) for each in answered])
    return table


def read_short_export(table: Table, rows: Sequence[Task], request: Request) -> None:
    """JSON-MIN is a plain table with a row for each annotation, and records beside the data."""
    if table.cells.keys() >= _RECORDS and request.may_find(FOUND):
        table.found.append(FOUND)
        for name in list(table.cells):
            if name in _RECORDS or name in ("id", "agreement"):
                table.left_out[name] = "it is Label Studio's own record"
            else:
                _add(table, name, [row.get(name) for row in rows], request)


def answers(task: Task) -> dict[str, list[Answer]]:
    """By the name of each <Choices> tag, every annotator's latest answer, the oldest first."""
    found: dict[str, dict[Any, Answer]] = {}
    for voter, submitted in submissions(task):
        for question, choices in submitted.items():
            by = found.setdefault(question, {})
            by.pop(voter, None)
            if choices:
                by[voter] = Answer(voter if isinstance(voter, str) else None, choices)
    return {question: list(by.values()) for question, by in found.items()}


def submissions(task: Task) -> Iterator[tuple[str | int, dict[str, tuple[str, ...]]]]:
    """Each annotation's author, or else its number, and its choices by tag. The oldest first."""
    for number, annotation in enumerate(sorted(annotations(task), key=_when)):
        who = annotation.get("completed_by", annotation.get("completed_by.id"))
        who = annotation.get("completed_by.email") if who is None else who
        submitted = {}
        for item in _objects(annotation.get("result")):
            choices = item.get("value.choices")
            in_region = sum(key.startswith("value.") for key in item) > 1
            if item.get("type") == "choices" and isinstance(choices, list) and not in_region:
                submitted[tidy(str(item.get("from_name")))] = _texts(choices)
        yield number if who is None else str(who), submitted


def annotations(task: Task) -> list[dict[str, Any]]:
    """Without those in which the task was skipped."""
    return [each for each in _objects(task.get("annotations")) if not each.get("was_cancelled")]


def majority(given: Sequence[Answer]) -> tuple[str, ...]:
    """Of answers that tie, the latest."""
    votes = Counter(answer.choices for answer in reversed(given))
    return max(votes, key=votes.__getitem__, default=())


def target_of(tasks: Sequence[Task], question: str) -> str | None:
    """The tag that a question is asked about; None if there is no such question."""
    items = (i for task in tasks for a in annotations(task) for i in _objects(a.get("result")))
    asked = (i for i in items if tidy(str(i.get("from_name"))) == question)
    return next((str(item.get("to_name")) for item in asked if "value.choices" in item), None)


def relabel(task: dict[str, Any], question: str, target: str, label: str, like: Any) -> None:
    """Make every answer to the question in an unflattened task `label`, or add one.

    `like` is a task that has this label, perhaps as a nested choice.
    """
    spellings = (item["value"]["choices"] for item in _answering(like, question))
    spelt = next((each[0] for each in spellings if _texts(each) == (label,)), label)
    for item in (items := _answering(task, question)):
        item["value"]["choices"] = [spelt]
    if not items:
        task["annotations"].append({"result": [choice(question, target, spelt)]})


def _answering(task: dict[str, Any], question: str) -> list[dict[str, Any]]:
    return [
        item
        for annotation in annotations(task)
        for item in _objects(annotation.get("result"))
        if tidy(str(item.get("from_name"))) == question
        and list(item.get("value", ())) == ["choices"]
    ]


def choice(question: str, target: str, label: str | list[str]) -> dict[str, Any]:
    """An item of the result of an annotation or a prediction."""
    value = {"choices": [label]}
    return {"from_name": question, "to_name": target, "type": "choices", "value": value}


def _has_result(task: Task) -> bool:
    return any("result" in each for each in _objects(task["annotations"]))


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def annotated_since(task: Task, moment: datetime) -> bool:
    """Label Studio writes its times in UTC."""
    return any(_when(each) > moment.astimezone(UTC).isoformat() for each in annotations(task))


def _when(annotation: dict[str, Any]) -> str:
    """Without the Z, a time on the full second sorts before those with a fraction."""
    return str(annotation.get("updated_at") or annotation.get("created_at") or "").rstrip("Z")


def _texts(choices: list[Any]) -> tuple[str, ...]:
    """A nested choice is the list of its levels."""
    return tuple("/".join(map(str, c)) if isinstance(c, list) else str(c) for c in choices)


def _cell(choices: tuple[str, ...]) -> Any:
    return choices[0] if len(choices) == 1 else list(choices) or None


def _add_annotators(table: Table, answered: Sequence[Sequence[Answer]]) -> None:
    if not (several := sum(len(each) > 1 for each in answered)):
        return
    cells: dict[str, dict[int, Any]] = {}
    for row, each in enumerate(answered):
        for answer in each:
            if answer.annotator is not None:
                cells.setdefault(answer.annotator, {})[row] = _cell(answer.choices)
    check_shape(table.rows, len(cells), table.name)
    for who in sorted(cells, key=lambda who: (len(who), who)):
        table.add_values(name := f"annotator {who}", [*map(cells[who].get, range(table.rows))])
        table.left_out[name] = "it holds one annotator's labels"
    table.notes.append(f"Tasks with several annotations: {several:,}. {BY_MAJORITY}")


def _add(table: Table, name: str, values: list[Any], request: Request) -> None:
    known = [value for value in values if value]
    if not known or not all(map(_is_picture_address, known)):
        table.add_values(name, values)
        return
    cells = [_picture(value, request.folder) if value else None for value in values]
    if any(isinstance(cell, bytes) or (cell and cell.is_file()) for cell in cells):
        table.cells[name] = Column(name, "image", arrow.objects(cells))
    else:
        table.add_values(name, values)
        table.left_out[name] = "its images were not found"


def _is_picture_address(value: Any) -> bool:
    return isinstance(value, str) and (
        value.startswith("data:image/")
        or (value.startswith((_LOCAL, _UPLOADED)) and is_picture_name(value))
    )


def _picture(address: str, folder: Path) -> Path | bytes | None:
    """Beside the export, or where a Label Studio on this computer keeps it."""
    from platformdirs import user_data_path

    if address.startswith("data:"):
        try:
            return base64.b64decode(address.partition(",")[2])
        except binascii.Error, ValueError:
            return None
    name = unquote(address.removeprefix(_LOCAL).removeprefix("/data/")).replace("\0", "")
    if address.startswith(_LOCAL):
        home = Path(os.environ.get("LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT", os.sep))
    else:
        home = Path(os.environ.get("LABEL_STUDIO_BASE_DATA_DIR") or user_data_path("label-studio"))
        home /= "media"
    places = [folder / name, home / name]
    return next((place for place in places if place.is_file()), places[0])
