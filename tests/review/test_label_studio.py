"""Label Studio's exports as inputs, and the suspects as its tasks."""

import base64
import io
import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import labelsift
from labelsift import InputError
from labelsift.api.exporting import from_label_studio, to_label_studio
from labelsift.cli.export import app
from labelsift.data import Column, Dataset, Schema, read_dataset, read_inputs, reread

CLASSES = ('<b>&"cat"', "over $50", "bell\x07")


def annotation(label, by=1, day=1, name="pet", **more):
    item = {"from_name": name, "to_name": "view", "type": "choices", "value": {"choices": [label]}}
    return {"completed_by": by, "result": [item], "updated_at": f"2024-01-0{day}T10:00:00Z", **more}


@pytest.fixture
def tasks():
    sizes = np.random.default_rng(0).normal(size=40) + np.arange(40) % 2 * 9
    return [
        {"id": row, "annotations": [annotation(["cat", "dog"][row % 2])], "data": {"size": size}}
        for row, size in enumerate(sizes.tolist())
    ]


@pytest.fixture
def saved(tmp_path):
    def save(tasks):
        (tmp_path / "export.json").write_text(json.dumps(tasks, indent=1))
        return tmp_path / "export.json"

    return save


def test_the_label_is_the_majority_and_on_a_tie_the_latest(tasks, saved):
    for task, annotations in zip(
        tasks,
        [
            [annotation("cat", 1), annotation("cat", 2), annotation("dog", 10, day=2)],
            [annotation("dog", {"id": 2, "email": "a@example.org"}, day=3), annotation("cat")],
            [annotation("dog"), annotation("dog", day=2), annotation("cat", day=3)],
            [annotation("cat", was_cancelled=True)],
            [],
        ],
        strict=False,
    ):
        task["annotations"] = annotations
    dataset = read_dataset(path := saved(tasks))
    assert dataset.labels.given[:6].tolist() == ["cat", "dog", "cat", None, None, "dog"]
    assert [column.name for column in dataset.columns] == ["size"]
    assert list(dataset.ignored) == ["annotator 1", "annotator 2", "annotator 10"]
    (second,) = read_inputs(path, Schema({"annotator 2": "category"}))
    assert second.values[:3].tolist() == ["cat", "dog", None]
    assert reread(dataset.source).ignored == dataset.ignored


def test_several_questions_need_a_choice(tasks, saved):
    for row, task in enumerate(tasks):
        task["annotations"][0]["result"] += annotation("ab"[row % 3 > 0], name="mood")["result"]
        task["data"]["mood"] = row % 5
    with pytest.raises(InputError, match="Likely ones: 'mood', 'pet'"):
        read_dataset(saved(tasks))
    dataset = read_dataset(saved(tasks), label="Mood")
    assert dataset.labels.classes == ["a", "b"] and list(dataset.ignored) == ["pet"]
    assert read_dataset(saved(tasks), label="data.mood").labels.values == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("value", "message"),
    [({"choices": ["a", "b"]}, "several labels"), ({"choices": ["a"], "x": 1}, "not regions")],
)
def test_other_kinds_of_annotation_are_refused(tasks, saved, value, message):
    for task in tasks:
        task["annotations"][0]["result"][0]["value"] = value
    with pytest.raises(InputError, match=message):
        read_dataset(saved(tasks))


def test_images_are_found_beside_the_export_or_where_label_studio_has_them(
    tasks, saved, tmp_path, monkeypatch
):
    monkeypatch.setenv("LABEL_STUDIO_BASE_DATA_DIR", str(tmp_path / "home"))
    monkeypatch.setenv("LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT", str(tmp_path / "root"))
    places = {
        "/data/upload/1/a.png": tmp_path / "home/media/upload/1/a.png",
        "/data/local-files/?d=pets/b%20c.png": tmp_path / "pets/b c.png",
        "/data/local-files/?d=d.png": tmp_path / "root/d.png",
    }
    for row, task in enumerate(tasks):
        task["data"]["image"] = list(places)[row % 3]
    assert read_dataset(saved(tasks)).ignored == {"image": "its images were not found"}
    for place in places.values():
        place.parent.mkdir(parents=True)
        place.touch()
    assert read_dataset(saved(tasks)).columns[1].values[:3].tolist() == list(places.values())


def test_the_short_export_loses_its_records(tasks, saved):
    records = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")
    rows = [t["data"] | dict.fromkeys(records, t["id"] % 7) | {"pet": t["id"] % 2} for t in tasks]
    assert tuple(read_dataset(saved(rows), label="pet").ignored) == records


def test_a_fixed_export_differs_in_the_decided_tasks_only(tasks, saved, tmp_path):
    tasks[1]["annotations"] += [annotation("dog", 2)]
    tasks[2]["annotations"] = []
    result = labelsift.audit(saved(tasks)).decide(relabel={1: "cat", 2: "cat"}, drop=[39])
    labelsift.fix(result.save(tmp_path / "audit"), tmp_path / "fixed.json")
    tasks[1]["annotations"] = [annotation("cat"), annotation("cat", 2)]
    tasks[2]["annotations"] = [{"result": annotation("cat")["result"]}]
    assert json.loads((tmp_path / "fixed.json").read_text()) == tasks[:39]


@pytest.mark.parametrize(
    ("kind", "tag"), [("table", "Table"), ("text", "Text"), ("image", "Image")]
)
def test_tasks_fit_their_config(made_up_audit, made_up_data, tmp_path, kind, tag):
    audit = made_up_audit(rows=100, classes=CLASSES)[0]
    table = Dataset([Column("size", "number", audit.doubt)], audit.labels)
    result = labelsift.Audit(audit, table if kind == "table" else made_up_data(audit, kind))
    rows = to_label_studio(result, tmp_path / "out", limit=5)
    assert rows == np.argsort(-audit.p_wrong)[:5].tolist()
    config = ElementTree.parse(tmp_path / "out" / "config.xml").getroot()
    choices = config.find("Choices")
    assert config.find(f"{tag}[@name='{choices.get('toName')}']") is not None
    assert not any("$" in choice.get("value") for choice in choices)
    offered = [choice.get("alias") or choice.get("value") for choice in choices]
    assert offered == [*CLASSES[:2], "bell\\x07"]
    tasks = json.loads((tmp_path / "out" / "tasks.json").read_text())
    for row, task in zip(rows, tasks, strict=True):
        assert all(
            task["data"][each.get("value")[1:]] for each in config.findall("*[@name][@value]")
        )
        (item,) = task["predictions"][0]["result"]
        assert (item["from_name"], item["to_name"]) == (choices.get("name"), choices.get("toName"))
        assert item["value"]["choices"] == [offered[audit.suggested[row]]]
    if kind == "image":
        encoded = base64.b64decode(task["data"]["image_1"].removeprefix("data:image/jpeg;base64,"))
        assert Image.open(io.BytesIO(encoded)).format == "JPEG"


def test_the_review_comes_back_as_decisions(made_up_audit, made_up_data, saved, tmp_path):
    audit = made_up_audit(rows=100, classes=CLASSES)[0]
    folder = labelsift.Audit(audit, made_up_data(audit, "text")).save(tmp_path / "audit")
    words = ["export", str(folder), "--to", "label-studio", "--out", str(tmp_path / "out")]
    assert "tasks.json" in CliRunner().invoke(app, words).output
    assert "exists already" in str(CliRunner().invoke(app, words).exception)
    tasks = json.loads((tmp_path / "out" / "tasks.json").read_text())
    with pytest.raises(InputError, match="has been annotated"):
        from_label_studio(folder, saved(tasks))

    wanted = {}
    for task in tasks[3:]:
        task["annotations"] = [{"completed_by": 1, "result": task["predictions"][0]["result"]}]
        wanted[task["data"]["row"]] = ("relabel", task["data"]["suggested"])
    tasks[0]["annotations"] = [annotation(offered(tasks[0]["data"]["given"]), name="label")]
    tasks[1]["annotations"] = [annotation("Drop this row", name="action")]
    wanted |= {tasks[0]["data"]["row"]: ("keep", None), tasks[1]["data"]["row"]: ("drop", None)}
    done = CliRunner().invoke(app, ["import", str(folder), str(saved(tasks))])
    assert "1 to keep" in done.output and "1 to drop" in done.output
    assert {r: (d.action, d.label) for r, d in labelsift.load(folder).decisions.items()} == wanted
    assert not wanted.keys() & set(to_label_studio(folder, tmp_path / "again"))
    with pytest.raises(InputError, match="not that of this audit"):
        from_label_studio(labelsift.Audit(replace(audit, keys=~audit.keys)), saved(tasks))


@pytest.fixture
def exported(tmp_path):
    """An audit folder of a file, and the task of its worst row, a dog that looks like a cat."""
    sizes = np.random.default_rng(0).normal(size=(120, 2)) + np.arange(120)[:, None] % 2 * 9
    pets = ["dog", *["dog", "cat"] * 60][:120]
    lines = (f"{a},{b},{pet}" for (a, b), pet in zip(sizes, pets, strict=True))
    (tmp_path / "pets.csv").write_text("\n".join(["a,b,pet", *lines]))
    folder = labelsift.audit(tmp_path / "pets.csv", label="pet").save(tmp_path / "audit")
    assert to_label_studio(folder, tmp_path / "out")[0] == 0
    return folder, json.loads((tmp_path / "out" / "tasks.json").read_text())[0]


def vote(label, by=1, day=1, drop=False):
    own = annotation(label, by, day, "label")
    own["result"] += annotation("Drop this row", name="action")["result"] * drop
    return own


@pytest.mark.parametrize(
    ("votes", "action"),
    [
        ([vote("cat", drop=True), vote("dog", day=2)], "keep"),
        ([vote("dog"), vote("cat", by=2, day=2, drop=True)], "keep"),
        ([vote("dog"), vote("cat", day=2, drop=True)], "drop"),
    ],
)
def test_each_reviewer_s_latest_annotation_is_one_vote(exported, saved, votes, action):
    folder, task = exported
    export = saved([task | {"annotations": votes}])
    assert from_label_studio(folder, export).decisions[0].action == action


def test_a_second_import_does_not_undo_a_later_decision(exported, saved):
    folder, task = exported
    words = ["import", str(folder), str(saved([task | {"annotations": [vote("cat")]}]))]
    assert "1 to relabel" in CliRunner().invoke(app, words).output
    labelsift.load(folder).decide(keep=[0]).save(folder)
    assert "overruled" in CliRunner().invoke(app, words).output
    assert labelsift.load(folder).decisions[0].action == "keep"
    anew = saved([task | {"annotations": [vote("cat") | {"updated_at": "2999-01-01T00:00:00Z"}]}])
    assert from_label_studio(folder, anew).decisions[0].action == "relabel"


def test_tasks_come_back_after_an_audit_of_other_columns(exported, saved, tmp_path):
    folder, task = exported
    labelsift.audit(tmp_path / "pets.csv", label="pet", ignore="b").save(folder)
    export = saved([task | {"annotations": [vote("cat")]}])
    assert from_label_studio(folder, export).decisions[0].label == "cat"


def test_a_project_may_hold_tasks_whose_rows_have_moved_or_gone(exported, saved, tmp_path):
    folder, task = exported
    header, *lines = (path := tmp_path / "pets.csv").read_text().splitlines()
    path.write_text("\n".join([header, *lines[::-1]]))
    labelsift.audit(path, label="pet").save(folder)
    gone = {"data": task["data"] | {"row_key": "k" + "0" * 16}}
    twin = {"data": task["data"] | {"unique": False}}
    export = saved([each | {"annotations": [vote("cat")]} for each in (task, gone, twin)])
    with pytest.warns(UserWarning, match="left out: 2"):
        assert [*from_label_studio(folder, export).decisions] == [119]


@pytest.mark.parametrize(("label", "answer"), [("puppy", "cat"), ("dog", "wolf")])
def test_an_earlier_task_is_left_out_once_its_classes_have_changed(
    exported, saved, tmp_path, label, answer
):
    folder, task = exported
    path = tmp_path / "pets.csv"
    path.write_text(path.read_text().replace("dog", label, 10) + "\n0,0,cat")
    labelsift.audit(path, label="pet").save(folder)
    with pytest.raises(InputError, match="not that of this audit"):
        from_label_studio(folder, saved([task | {"annotations": [vote(answer)]}]))


def test_a_round_that_was_fixed_teaches_nothing(exported, saved, tmp_path):
    folder, task = exported
    export = saved([task | {"annotations": [vote("cat")]}])
    assert from_label_studio(folder, export).decisions[0].teaches
    (path := tmp_path / "pets.csv").write_text(path.read_text().replace("dog", "cat", 1))
    decision = from_label_studio(labelsift.audit(path, label="pet"), export).decisions[0]
    assert decision.action == "keep" and not decision.teaches


def test_the_rounds_of_a_table_in_memory_are_told_apart(exported, saved, tmp_path):
    pets, tasks = pd.read_csv(tmp_path / "pets.csv"), []
    for number, table in enumerate([pets[::-1], pd.concat([pets, pets[:1]], ignore_index=True)]):
        audit = labelsift.audit(table, label="pet")
        rows = to_label_studio(audit, out := tmp_path / f"round {number}")
        tasks += json.loads((out / "tasks.json").read_text())
    with pytest.warns(UserWarning, match="left out"):
        found = from_label_studio(audit, saved([t | {"annotations": [vote("cat")]} for t in tasks]))
    assert {0, 120} <= {*rows} == {*found.decisions}


def offered(name):
    return name.replace("\x07", "\\x07")
