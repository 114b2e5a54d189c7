"""Ctrl-C, a full disk and damaged files: a clear message, and no decision lost."""

import errno
import resource
import shutil
import sqlite3
import sys
from contextlib import closing, contextmanager
from itertools import count

import numpy as np
import pandas as pd
import pytest

import labelsift
from labelsift import Audit, InputError
from labelsift.auditing.folder import DECISIONS, EVIDENCE, FINDINGS, REPORT, ROWS, SUMMARY
from labelsift.review.decision_file import BACKUP
from labelsift.review.decisions import Decision, DecisionStore
from labelsift.review.inputs import find_inputs
from labelsift.review.server import create_app

DECIDED = {0: Decision("keep"), 1: Decision("drop")}


@pytest.fixture(scope="module")
def originals(made_up_audit, made_up_data, tmp_path_factory):
    """Two unrelated results, each with the folder that it was reviewed in."""
    audits = [made_up_audit(40, seed=seed)[0] for seed in (0, 1)]
    results = [Audit(audit, made_up_data(audit, "text")) for audit in audits]
    return [(r, r.decide(keep=[0], drop=[1]).save(tmp_path_factory.mktemp("a"))) for r in results]


@pytest.fixture
def result(originals):
    return originals[0][0]


@pytest.fixture
def folder(originals, tmp_path):
    return shutil.copytree(originals[0][1], tmp_path / "audit")


@pytest.fixture(params=["halved", "end cut", "emptied", "zeroed", "swapped", "missing"])
def damage(request, originals):
    def apply(path):
        content = path.read_bytes()
        half = len(content) // 2
        stranger = originals[1][1] / (DECISIONS if path.name == EVIDENCE else path.name)
        contents = {
            "halved": content[:half],
            "end cut": content[:-10],
            "emptied": b"",
            "zeroed": content[:half] + bytes(len(content) - half),
            "swapped": stranger.read_bytes(),
        }
        path.unlink()
        if request.param in contents:
            path.write_bytes(contents[request.param])

    return apply


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_damaged_decisions_are_refused_and_the_backup_brings_them_back(result, folder, damage):
    damage(folder / DECISIONS)
    before = contents(folder)
    for attempt in (
        lambda: labelsift.load(folder),
        lambda: result.save(folder),
        lambda: DecisionStore(folder, result.audited).record({5: Decision("keep")}),
    ):
        with pytest.raises(InputError, match=f"copy {BACKUP} to {DECISIONS}"):
            attempt()
    assert contents(folder) == before
    shutil.copy(folder / BACKUP, folder / DECISIONS)
    assert labelsift.load(folder).decisions == DECIDED


def test_damaged_evidence_is_named_and_a_new_audit_keeps_the_decisions(result, folder, damage):
    damage(folder / EVIDENCE)
    with pytest.raises(InputError, match=f"{EVIDENCE} is (damaged|missing). Audit into"):
        labelsift.load(folder)
    assert labelsift.load(result.save(folder)).decisions == DECIDED


def test_what_is_only_written_is_written_again(folder, damage):
    before = contents(folder)
    for name in (FINDINGS, SUMMARY, REPORT):
        damage(folder / name)
    labelsift.load(folder).save(folder)
    assert all(contents(folder)[name] == before[name] for name in (FINDINGS, SUMMARY, REPORT))


def test_a_damaged_copy_of_the_rows_is_never_shown(result, folder, damage):
    damage(folder / ROWS)
    dataset, notice = find_inputs(result.audited, folder)
    assert dataset is None
    assert "by number and label only" in notice


@pytest.mark.parametrize("content", [b"", b"no database, " * 99, None])
def test_a_damaged_backup_is_made_again(result, folder, content):
    (folder / BACKUP).unlink()
    if content is not None:
        (folder / BACKUP).write_bytes(content)
    DecisionStore(folder, result.audited).record({5: Decision("keep")})
    (folder / BACKUP).replace(folder / DECISIONS)
    assert labelsift.load(folder).decisions == DECIDED | {5: Decision("keep")}


def test_another_audits_evidence_sets_the_decisions_aside(originals, result, folder):
    shutil.copy(originals[1][1] / EVIDENCE, folder)
    app = create_app(labelsift.load(folder).audited, None, folder, "token")
    assert "set aside: 2" in app.config["NOTICE"]
    assert labelsift.load(result.save(folder)).decisions == DECIDED


def test_a_database_that_is_not_ours_is_left_alone(result, tmp_path):
    with closing(sqlite3.connect(tmp_path / DECISIONS)) as db:
        db.execute("CREATE TABLE mine (x)")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not this review's file"):
        result.decide(keep=[0]).save(tmp_path)
    assert contents(tmp_path) == before


@contextmanager
def files_of_at_most(size):
    """Python ignores SIGXFSZ, so a longer write fails as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("room", [0, 3_000, 20_000])
def test_a_full_disk_leaves_the_folder_as_it_was(result, folder, room):
    before = contents(folder)
    for target in (folder, folder.with_name("new")):
        with pytest.raises(OSError, match=target.name) as caught, files_of_at_most(room):
            result.save(target)
        assert caught.value.errno == errno.EFBIG
    assert contents(folder) == before
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("room", [0, 5_000, 40_000])
def test_a_decision_that_finds_no_room_is_refused_on_the_page(result, folder, room):
    client = create_app(result.audited, None, folder, "token").test_client()
    many = [{"row": row, "action": "drop"} for row in range(40)]
    accepted = dict(DECIDED)
    with files_of_at_most(room):
        while (answer := client.post("/api/decisions?token=token", json=many)).status_code == 200:
            accepted = dict.fromkeys(range(40), Decision("drop"))
    assert "free some space" in answer.json["error"]
    assert labelsift.load(folder).decisions == accepted
    assert client.post("/api/decisions?token=token", json=many).status_code == 200


def test_a_first_decision_without_room_does_not_spoil_the_file(result, tmp_path):
    store = DecisionStore(tmp_path, result.audited)
    with pytest.raises(InputError, match="free some space"), files_of_at_most(5_000):
        store.record(DECIDED)
    assert store.read() == {}
    store.record(DECIDED)
    assert store.read() == DECIDED


def interrupt(work, moment):
    """Ctrl-C after the given number of steps on disk. False if `work` was over by then."""
    steps = count()

    def watch(frame, event, function):
        on_disk = event == "c_return" and function.__name__ in (
            "execute",
            "replace",
            "open",
            "mkdir",
        )
        if on_disk and not isinstance(function.__self__, str) and next(steps) == moment:
            raise KeyboardInterrupt

    sys.setprofile(watch)
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


def test_ctrl_c_at_any_step_of_a_save(originals, result, tmp_path, monkeypatch):
    monkeypatch.setattr("labelsift.review.report.report_html", lambda audit, rows: "new")
    monkeypatch.setattr("labelsift.review.folder.updated", lambda audit, decisions: audit)
    later, before, outcomes = result.decide(drop=[7]), contents(originals[0][1]), set()
    for moment in count():
        folder = shutil.copytree(originals[0][1], tmp_path / str(moment))
        if not interrupt(lambda: later.save(folder), moment):  # noqa: B023
            break
        decisions = labelsift.load(folder).decisions
        assert decisions in (DECIDED, DECIDED | {7: Decision("drop")})
        new = {(folder / n).read_bytes() != before[n] for n in (FINDINGS, SUMMARY, REPORT)}
        outcomes.add((len(decisions), *new))
    assert outcomes == {(2, False), (3, False), (3, True)}


def test_saving_again_leaves_later_decisions_in_the_folder_alone(tmp_path):
    result = labelsift.audit(np.arange(40.0)[:, None], np.arange(40) // 20).decide(keep=[3])
    result.save(tmp_path)
    labelsift.load(tmp_path).decide(drop=[3]).save(tmp_path)
    result.decide(keep=[4]).save(tmp_path)
    actions = {row: each.action for row, each in labelsift.load(tmp_path).decisions.items()}
    assert actions == {3: "drop", 4: "keep"}


def test_audit_and_fix_say_that_decisions_were_set_aside(command, tmp_path):
    table = pd.DataFrame({"x": np.arange(40) ** 2 % 37, "y": np.arange(40) // 20})
    table.to_csv(tmp_path / "t.csv", index=False)
    labelsift.audit(tmp_path / "t.csv", label="y").decide(keep=[3]).save(tmp_path / "t.audit")
    table.assign(x=table.x + 0.5)[1:].to_csv(tmp_path / "t.csv", index=False)
    assert "set aside: 1" in command("audit", "t.csv", "--label", "y").stderr
    with pytest.raises(InputError, match="set aside: 1"):
        labelsift.fix(tmp_path / "t.audit", tmp_path / "f.csv")
    assert (
        "set aside" in labelsift.fix(tmp_path / "t.audit", tmp_path / "f.csv", auto="drop").notes[0]
    )
