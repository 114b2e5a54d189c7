import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import labelsift
from labelsift import InputError
from labelsift.auditing import save_assessment
from labelsift.data import read_dataset, row_keys
from labelsift.data.screening import COPY
from labelsift.review.changes import plan_changes
from labelsift.review.decisions import Decision, DecisionStore

CLASSES = ("=SUM(A1)", "cat", "dog")


@pytest.fixture
def audited(tmp_path, made_up_audit):
    """pets.csv and its audit in the test's folder."""
    assessment, _ = made_up_audit(rows=200, classes=CLASSES)
    table = pd.DataFrame({"size": np.arange(200) / 7, "species": assessment.labels.given})
    table.to_csv(tmp_path / "pets.csv", index=False)
    source = read_dataset(tmp_path / "pets.csv", label="species").source
    save_assessment(assessment := replace(assessment, source=source), tmp_path / "audit")
    return assessment


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_command_applies_decisions_and_lists_them(audited, command, tmp_path):
    first, second, third = np.flatnonzero(audited.labels.codes == 1)[:3].tolist()
    decisions = {
        first: Decision("relabel", CLASSES[0]),
        second: Decision("drop"),
        third: Decision("keep"),
    }
    DecisionStore(tmp_path / "audit", audited).record(decisions)
    wanted = rows_of(tmp_path / "pets.csv")
    done = command("fix", "audit", "--out", "fixed.csv")
    assert done.returncode == 0, done.stderr
    assert "1 relabelled, 1 dropped" in done.stdout and "--auto" in done.stdout
    assert rows_of(tmp_path / "pets.csv") == wanted
    wanted[first]["species"] = CLASSES[0]
    del wanted[second]
    assert rows_of(tmp_path / "fixed.csv") == wanted
    assert [list(row.values())[:5] for row in rows_of(tmp_path / "fixed.csv.changes.csv")] == [
        [str(first), "relabel", "cat", "'=SUM(A1)", "review"],
        [str(second), "drop", "cat", "", "review"],
    ]


def test_auto_changes_the_wrong_rows(audited, tmp_path):
    wrong = audited.verdict == "wrong"
    result = labelsift.fix(tmp_path / "audit", tmp_path / "fixed.csv", auto="relabel")
    codes = read_dataset(result.data, label="species").labels.codes
    assert result.relabelled == wrong.sum() > 0
    assert (codes == np.where(wrong, audited.suggested, audited.labels.codes)).all()
    result = labelsift.fix(tmp_path / "audit", tmp_path / "fixed.csv", auto="drop")
    assert len(rows_of(result.data)) == 200 - wrong.sum()


def test_a_copy_of_the_label_that_goes_stale_is_named(audited):
    audited = replace(audited, ignored_columns={"id": "it is an id", "species_id": COPY})
    assert "still in 'species_id', and" in plan_changes(audited, {}, "relabel")[1][0]
    assert not plan_changes(audited, {}, "drop")[1]


def test_auto_never_overrules_the_reviewer(audited):
    worst = int(audited.p_wrong.argmax())
    changes, _ = plan_changes(audited, {worst: Decision("keep")}, "drop")
    assert changes and worst not in [change.row for change in changes]


@pytest.mark.parametrize("auto", ["relabel", "drop"])
def test_auto_never_removes_a_class(audited, auto):
    dogs = audited.labels.codes == 2
    doomed = replace(audited, verdict=np.where(dogs, "wrong", "ok"), suggested=np.ones(200, int))
    changes, notes = plan_changes(doomed, {}, auto)
    assert changes == [] and "'dog'" in notes[0]


def test_a_class_that_the_reviewer_removes_is_named(audited):
    dogs = np.flatnonzero(audited.labels.codes == 2).tolist()
    changes, notes = plan_changes(audited, dict.fromkeys(dogs, Decision("relabel", "cat")), None)
    assert len(changes) == len(dogs) and "no row has the class 'dog'" in notes[-1]


def test_a_changed_input_is_refused(audited, command, tmp_path):
    with (tmp_path / "pets.csv").open("a") as file:
        file.write("1.5,cat\n")
    done = command("fix", "audit", "--out", "fixed.csv", "--auto", "drop")
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert "has changed since the audit" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit", "pets.csv"]


@pytest.mark.parametrize(
    ("out", "auto", "message"),
    [
        ("pets.csv", "drop", "change the input"),
        ("audit/findings.csv", "drop", "part of the audit"),
        ("fixed.csv", None, "nothing to apply"),
        ("fixed.csv", "yes", "'relabel' or 'drop'"),
    ],
)
def test_refusals(audited, tmp_path, out, auto, message):
    with pytest.raises(InputError, match=message):
        labelsift.fix(tmp_path / "audit", tmp_path / out, auto=auto)


def test_a_table_in_memory(audited, tmp_path):
    table = pd.read_csv(tmp_path / "pets.csv")
    save_assessment(replace(audited, source=None), tmp_path / "audit")
    with pytest.raises(InputError, match="fix_table"):
        labelsift.fix(tmp_path / "audit", tmp_path / "fixed.csv", auto="drop")
    result = labelsift.fix_table(tmp_path / "audit", table, label="species", auto="drop")
    assert result.data.equals(table[audited.verdict != "wrong"])
    audit = labelsift.Audit(audited).decide(drop=[0])
    assert labelsift.fix_table(audit, table, label="species").data.equals(table[1:])
    with pytest.raises(InputError, match="changed since the audit"):
        labelsift.fix_table(audit, table[::-1], label="species", auto="drop")


def test_rows_that_changed_places_within_their_class_are_refused(tmp_path):
    rng = np.random.default_rng(0)
    kind = np.repeat([0, 1], 40)
    table = pd.DataFrame({"id": range(80), "x": rng.normal(5 * kind), "kind": kind})
    for audit in (labelsift.audit(table[["x"]].to_numpy(), kind), labelsift.audit(table, "kind")):
        audit = audit.decide(drop=[0])
        assert labelsift.fix_table(audit, table, label="kind").dropped == 1
    moved = table.sort_values(["kind", "x"], ignore_index=True)
    with pytest.raises(InputError, match="another order"):
        labelsift.fix_table(audit, moved, label="kind")

    table.to_csv(tmp_path / "p.csv", index=False)
    unsaved = labelsift.audit(tmp_path / "p.csv", label="kind").decide(drop=[0])
    assert len(rows_of(labelsift.fix(unsaved, tmp_path / "fixed.csv").data)) == 79


def test_an_image_that_changed_behind_its_path_is_not_relabelled(made_up_audit, tmp_path):
    audit = made_up_audit(rows=60)[0]
    names = [f"{row}.png" for row in range(60)]
    for row, name in enumerate(names):
        Image.new("L", (4, 4), row).save(tmp_path / name)
    pd.DataFrame({"photo": names, "pet": audit.labels.given}).to_csv(
        tmp_path / "p.csv", index=False
    )
    dataset = read_dataset(tmp_path / "p.csv", label="pet")
    audit = replace(audit, source=dataset.source, keys=row_keys(dataset.columns, 60))
    decided = labelsift.Audit(audit).decide(drop=[3])
    assert labelsift.fix(decided, tmp_path / "one.csv").dropped == 1
    Image.new("L", (4, 4), 200).save(tmp_path / "3.png")
    with pytest.raises(InputError, match="row 3 has changed"):
        labelsift.fix(decided, tmp_path / "two.csv")
