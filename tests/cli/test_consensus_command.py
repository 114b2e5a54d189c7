import json

import numpy as np
import pandas as pd
import pytest

from labelsift.cli.consensus import app


@pytest.fixture(autouse=True)
def files(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=120)
    items = pd.DataFrame({"id": [f"{n:04}" for n in range(120)], "size": rng.normal(4 * truth)})
    votes = {
        name: np.array(["small", "large"])[truth ^ (rng.random(120) < slips)]
        for name, slips in {"r1": 0.05, "r2": 0.1, "r3\x1b[2J": 0.4}.items()
    }
    items.assign(**votes).to_csv(tmp_path / "wide.csv", index=False)
    long = items[["id"]].assign(**votes).melt("id", var_name="who", value_name="said")
    long.to_csv(tmp_path / "long.csv", sep=";", index=False)
    items.to_parquet(tmp_path / "items.parquet")


def test_the_groups_go_on_to_training(in_process, tmp_path):
    wide = pd.read_csv(tmp_path / "wide.csv").assign(farm=[f"f{row // 4}" for row in range(120)])
    wide.to_csv(tmp_path / "wide.csv", index=False)
    screen = in_process("wide.csv --annotator r* --item id --group Farm", app)[1]
    assert "--label label --group farm" in screen
    written = pd.read_parquet(tmp_path / "wide.consensus" / "labelled.parquet")
    assert written["farm"].tolist() == wide["farm"].tolist()


def test_columns_and_a_long_table_with_a_second_file_agree(in_process, tmp_path):
    code, screen, _ = in_process("wide.csv --annotator r* --item id", app)
    assert code == 0
    assert "360 votes by 3 annotators on 120 items" in screen
    assert "labelsift train wide.consensus/labelled.parquet --label label" in screen
    assert "\x1b" not in screen
    line = "long.csv --annotator who --item id --label said --inputs items.parquet --json"
    answer = json.loads(in_process(line, app)[1])
    assert (answer["status"], answer["used_inputs"]) == ("ok", True)
    assert answer["annotators"][0]["annotator"].startswith("r3")
    wide, long = ((tmp_path / f"{n}.consensus/consensus.csv").read_text() for n in ("wide", "long"))
    assert wide == long
    assert wide.splitlines()[1].startswith("0000,")


def test_bad_input_is_one_line_and_writes_nothing(in_process, tmp_path):
    code, out, err = in_process("long.csv --annotator who --json", app)
    assert (code, json.loads(out)["status"], len(err.splitlines())) == (1, "error", 1)
    assert not (tmp_path / "long.consensus").exists()


def test_a_label_studio_export_has_a_column_for_each_annotator(in_process, tmp_path):
    def annotation(who, label):
        choice = {"type": "choices", "from_name": "size", "value": {"choices": [label]}}
        return {"completed_by": who, "result": [choice]}

    rows = pd.read_csv(tmp_path / "wide.csv").to_dict("records")
    tasks = [
        {"data": {"cm": row["size"]}, "annotations": [annotation(n, row[f"r{n}"]) for n in (1, 2)]}
        for row in rows
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    answer = json.loads(in_process("export.json --annotator annotator* --json", app)[1])
    assert (answer["votes"], answer["input_columns"], answer["notes"]) == (240, ["cm"], [])
