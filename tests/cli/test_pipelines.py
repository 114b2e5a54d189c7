import errno
import json
import re
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import labelsift


@pytest.fixture(autouse=True)
def table(tmp_path):
    """A tenth of `pet` is wrong, all of it in the training split."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=300)
    table = pd.DataFrame(rng.normal(5 * np.eye(3)[y], 0.5), columns=list("abc"))
    y[:30] = (y[:30] + 1) % 3
    table["pet"] = np.array(["cat", "dog", "émeu"])[y]
    table["part"] = np.repeat(["first", "second"], [200, 100])
    table["owner"] = rng.integers(100, size=300)
    table.to_csv(tmp_path / "pets.csv", index=False)
    table.assign(pet=rng.permutation(table["pet"])).to_csv(tmp_path / "mixed.csv", index=False)
    return table


def test_json_is_the_saved_summary_with_the_folders_decisions(in_process, tmp_path, table):
    labelsift.audit(tmp_path / "pets.csv", label="pet").decide(keep=[0]).save(tmp_path / "out")
    code, out, err = in_process("audit pets.csv --label pet --json --max-noise-rate 0.2 --out out")
    summary = json.loads((tmp_path / "out" / "summary.json").read_text("utf-8"))
    assert (code, err) == (0, "")
    assert json.loads(out) == {"status": "ok", "message": None, "folder": "out", **summary}
    assert summary["notes"][0].startswith("Review has settled 1")


@pytest.mark.parametrize(
    ("arguments", "code", "status", "words"),
    [
        ("pets.csv --label pet --max-noise-rate 0.05", 3, "too_noisy", "the limit is 5.00%"),
        ("mixed.csv --label pet --max-noise-rate 0.9", 3, "too_noisy", "say nothing"),
        ("pets.csv --label nothing", 1, "error", "no column 'nothing'"),
        ("pets.csv --label pet --group nobody", 1, "error", "no column 'nobody'"),
        ("pets.csv --label pet --ray --probs p.npy", 1, "error", "without y or --probs"),
        ("pets.csv --lable pet", 2, "usage", "--lable"),
        ("pets.csv --max-noise-rate 5", 2, "usage", "from 0 to 1"),
        ("pets.csv --max-noise-rate nan", 2, "usage", "from 0 to 1"),
        ("pets.csv --max-noise-rate 0.1 --noise-rate 0.2", 2, "usage", "Give one"),
    ],
)
def test_each_ending_has_its_code_and_json(in_process, tmp_path, arguments, code, status, words):
    exit_code, out, err = in_process(f"audit {arguments} --json --out out")
    assert (exit_code, json.loads(out)["status"]) == (code, status)
    assert words in json.loads(out)["message"]
    assert words in err
    assert (tmp_path / "out" / "report.html").exists() == (status == "too_noisy")


@pytest.mark.parametrize(
    ("mishap", "code", "words"),
    [
        (KeyboardInterrupt(), 130, "Interrupted."),
        (OSError(errno.ENOSPC, "No space left on device"), 1, "pets.audit: No space left"),
        (MemoryError(), 1, "out of memory"),
    ],
)
def test_a_mishap_is_one_line(in_process, tmp_path, monkeypatch, mishap, code, words):
    def fail(*arguments):
        raise mishap

    monkeypatch.setattr("labelsift.auditing.folder.write_csv", fail)
    exit_code, out, err = in_process("audit pets.csv --label pet")
    assert (exit_code, out, len(err.splitlines())) == (code, "", 1)
    assert words in err
    assert {path.name for path in tmp_path.iterdir()} == {"pets.csv", "mixed.csv"}


def test_a_real_ctrl_c_in_the_middle_of_an_audit(tmp_path):
    program = (
        "import labelsift.api.auditing as api, labelsift.cli, time\n"
        "def assess(*a, **k):\n"
        "    print('working', flush=True)\n"
        "    for _ in range(600): time.sleep(0.1)\n"  # a signal may miss one long sleep
        "api.assess = assess\n"
        "labelsift.cli.main()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, "audit", "pets.csv", "--label", "pet", "--json"],
        cwd=tmp_path,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a runner may ignore it
    ) as process:
        assert process.stderr.readline() == "working\n"  # stdout is kept for the JSON
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, json.loads(out)["status"]) == (130, "interrupted")
    assert len(err.splitlines()) == 1


def test_damaged_decisions_stop_an_audit_before_its_work(in_process, tmp_path, monkeypatch):
    monkeypatch.delattr("labelsift.api.audit")
    (tmp_path / "decisions.sqlite").write_text("no database, " * 99)
    code, _, err = in_process("audit pets.csv --label pet --out .")
    assert code == 1
    assert "decisions.sqlite: it is damaged" in err


def test_groups_and_splits_are_no_inputs_and_splits_are_shown(in_process, tmp_path):
    code, out, _ = in_process("audit pets.csv --label pet --split part --group owner")
    result = labelsift.load(tmp_path / "pets.audit")
    assert code == 0
    assert set(result.ignored_columns) == {"part", "owner"}
    assert result.splits["first"].noise_rate == pytest.approx(0.15, abs=0.02)
    assert result.splits["second"].noise_rate < 0.01
    assert all(noise.in_words in out for noise in result.splits.values())


@pytest.mark.parametrize(
    ("arguments", "address"),
    [
        ("pets.csv --label pet --ray", None),
        ("--ray pets.csv --label pet", None),
        ("pets.csv --ray --label pet", None),
        ("--ray auto pets.csv --label pet", "auto"),
        ("pets.csv --label pet --ray head:6379", "head:6379"),
        ("pets.csv --label pet --ray=head", "head"),
    ],
)
def test_rays_address_may_be_left_out(in_process, monkeypatch, arguments, address):
    def assess_on_ray(path, *, address, label, **options):
        raise labelsift.InputError(f"{path} {label} {address}")

    monkeypatch.setattr("labelsift.cluster.assess_on_ray", assess_on_ray)
    assert in_process(f"audit {arguments}")[2] == f"Error: pets.csv pet {address}\n"


def test_an_audit_from_ray_is_saved_without_reading_all_its_rows(table, tmp_path, monkeypatch):
    (shards := tmp_path / "shards").mkdir()
    for start in (0, 100, 200):
        table[start : start + 100].to_parquet(shards / f"{start:03}.parquet", index=False)
    whole = labelsift.audit(shards, label="pet", split="part", ignore="owner")
    monkeypatch.setattr("labelsift.cluster.assess_on_ray", lambda *_, **__: whole.audited)
    monkeypatch.delattr("labelsift.review.inputs.reread")

    def own_cells(result, name):
        page = (result.save(tmp_path / name) / "report.html").read_text("utf-8")
        cards = page.split("<article")[1:]
        return [sorted(re.findall(r'<th>(\w+)</th><td class="\w+">([^<]+)', c)) for c in cards]

    from_excerpt = own_cells(labelsift.audit(shards, label="pet", ray=True), "excerpt")
    assert from_excerpt == own_cells(whole, "whole")
    assert [name for name, _ in from_excerpt[0]] == ["a", "b", "c"]
