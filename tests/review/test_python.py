"""Reviewing from Python, with real audits."""

import json
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest

import labelsift
from labelsift.review.decisions import Decision, DecisionStore


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    truth = rng.choice([3, 7, 20], 150)
    size = truth + rng.normal(size=150)
    truth[:6] = np.where(truth[:6] == 20, 3, 20)
    return pd.DataFrame({"size": size.round(4), "age": rng.random(150).round(4), "kind": truth})


@pytest.fixture(scope="module")
def result(table):
    return labelsift.audit(table, label="kind")


def test_deciding_gives_a_new_result_that_can_be_saved_and_loaded(result, table, tmp_path):
    assert set(result.next_rows(3)) < set(range(6))
    now = result.decide(keep=[0], drop=np.array([1])).decide(relabel={2: 7, 9: table.kind[9]})
    assert not result.decisions
    assert now.findings.verdict[[0, 1, 2, 9]].tolist() == ["ok", "wrong", "wrong", "ok"]
    assert now.findings.suggested[2] == 7
    assert (now.outlook.reviewed, now.outlook.found) == (4, 2)
    assert not {0, 1, 2, 9} & set(now.next_rows(150))

    labelsift.load(now.save(tmp_path / "a")).save(tmp_path / "b")
    for folder in (tmp_path / "a", tmp_path / "b"):
        loaded = labelsift.load(folder)
        assert loaded.decisions == now.decisions
        np.testing.assert_allclose(loaded.p_wrong, now.p_wrong, atol=1e-4)
        assert pd.read_csv(folder / "findings.csv").reason[0] == "Kept in review."
        summary = json.loads((folder / "summary.json").read_text())
        assert summary["noise_rate"] == pytest.approx(now.noise_rate, abs=1e-4)


@pytest.mark.parametrize(
    "decisions",
    [
        {"keep": [150]},
        {"keep": [True]},
        {"keep": [1], "drop": [1]},
        {"relabel": {1: 5}},
        {"keep": 3},
        {"relabel": [1, 2]},
    ],
)
def test_a_decision_that_cannot_be_meant_is_refused(result, decisions):
    with pytest.raises(labelsift.InputError):
        result.decide(**decisions)


def test_a_shuffled_index_is_not_taken_for_positions(table):
    result = labelsift.audit(table[::-1], label="kind")
    found = result.findings[result.wrong]
    given = {"relabel": found["suggested"]}, {"drop": found.index}
    for decisions in (*given, {"relabel": found["suggested"].to_dict()}):
        with pytest.raises(labelsift.InputError, match="positions from 0"):
            result.decide(**decisions)
    decided = result.decide(relabel=found.set_index("row")["suggested"])
    assert set(decided.decisions) == set(found["row"]) >= {149}


def test_saving_a_loaded_result_does_not_overrule_the_page(result, tmp_path):
    loaded = labelsift.load(result.decide(keep=[0]).save(tmp_path))
    DecisionStore(tmp_path, result.audited).record({0: Decision("drop")})
    loaded.decide(keep=[1]).save(tmp_path)
    assert labelsift.load(tmp_path).decisions == {0: Decision("drop"), 1: Decision("keep")}


def test_decisions_survive_a_second_audit_of_a_changed_file(table, command, tmp_path):
    path, folder = tmp_path / "pets.csv", tmp_path / "pets.audit"
    table[:140].to_csv(path, index=False)
    labelsift.audit(path, label="kind").decide(keep=[0], relabel={1: 7}, drop=[2]).save(folder)
    table[::-1].to_csv(path, index=False)
    assert command("audit", path, "--label", "kind").returncode == 0
    assert labelsift.load(folder).decisions == {
        149: Decision("keep"),
        148: Decision("relabel", "7"),
        147: Decision("drop"),
    }
    assert pd.read_csv(folder / "findings.csv").verdict[149] == "ok"


def test_data_in_memory_show_in_a_notebook_and_on_the_page(result, table, tmp_path):
    cell = f">{table['size'][result.p_wrong.argmax()]:.5g}<"
    assert cell in result._repr_html_()
    assert len(result._repr_html_()) < 40_000
    server = result.review(tmp_path)
    try:
        assert cell in urlopen(server.url.replace("/?", "/report?")).read().decode()
    finally:
        server.stop()
    assert cell in labelsift.load(tmp_path)._repr_html_()
