import json
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import Request, urlopen

import numpy as np
import pytest

from labelsift import InputError
from labelsift.auditing import save_assessment
from labelsift.data import Source
from labelsift.review.decisions import Decision, read_decisions
from labelsift.review.server import ReviewServer, create_app

TOKEN = "?token=secret"
KEEP = [{"row": 3, "action": "keep"}]


@pytest.fixture
def audit(made_up_audit):
    return made_up_audit()[0]


@pytest.fixture
def client(audit, made_up_data, tmp_path):
    return create_app(audit, made_up_data(audit, "image"), tmp_path, "secret").test_client()


@pytest.mark.parametrize("path", ["/", "/page.js", "/report", "/picture/0/1/112", "/api/about"])
def test_nothing_is_served_without_the_token_or_to_a_foreign_host(client, path):
    assert client.get(path + TOKEN).status_code == 200
    for query in ("", "?token=", "?token=secre", "?token=sécret"):
        assert client.get(path + query).status_code == 403
    assert client.get(path + TOKEN, headers={"Host": "other.example"}).status_code in (400, 403)


def test_writes_need_the_token_and_the_pages_own_origin(client, audit, tmp_path):
    assert client.post("/api/decisions", json=KEEP).status_code == 403
    for origin in ("http://other.example", "http://localhost:1", "null"):
        answer = client.post("/api/decisions" + TOKEN, json=KEEP, headers={"Origin": origin})
        assert answer.status_code == 403
    assert read_decisions(tmp_path, audit) == {}
    client.post("/api/decisions" + TOKEN, json=KEEP, headers={"Origin": "http://localhost"})
    assert read_decisions(tmp_path, audit) == {3: Decision("keep")}


@pytest.mark.parametrize(
    "path",
    ["/picture/1/0/112", "/picture/0/400/112", "/picture/0/0/9999", "/../server.py", "/page.css"],
)
def test_only_the_data_sets_pictures_are_served(client, path):
    assert client.get(path + TOKEN).status_code == 404


def test_a_file_that_is_no_picture_is_not_passed_on(audit, made_up_data, tmp_path):
    dataset = made_up_data(audit, "image")
    (tmp_path / "notes.png").write_text("private")
    dataset.columns[0].values[0] = tmp_path / "notes.png"
    client = create_app(audit, dataset, tmp_path, "secret").test_client()
    assert client.get("/picture/0/0/112" + TOKEN).status_code == 404


def test_the_token_stays_out_of_the_report_and_the_folder(client, tmp_path):
    client.post("/api/decisions" + TOKEN, json=KEEP)
    assert "secret" not in client.get("/report" + TOKEN).text
    assert not any(b"secret" in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("decisions", {}),
        ("decisions", [1]),
        ("decisions", [{"row": 400, "action": "keep"}]),
        ("decisions", [{"row": 1, "action": ["burn"]}]),
        ("decisions", [{"row": 1, "action": "relabel"}]),
        ("decisions", [{"row": 1, "action": "relabel", "code": -1}]),
        ("rows", {"without": ["1"]}),
        ("rows", {"count": 10**9}),
        ("rows", {"show": "all"}),
        ("undo", {}),
    ],
)
def test_a_bad_request_gets_a_sentence(client, path, body):
    answer = client.post(f"/api/{path}{TOKEN}", json=body)
    assert answer.status_code == 400
    assert answer.json["error"].endswith(".")


def test_a_port_in_use_is_an_input_error(audit, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        ReviewServer(audit, None, tmp_path, taken.getsockname()[1])


@contextmanager
def running(folder):
    words = [sys.executable, "-m", "labelsift", "review", str(folder), "--no-browser"]
    with subprocess.Popen(
        words,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a runner may ignore it
    ) as process:
        try:
            url = next(word for line in process.stdout for word in line.split() if "token=" in word)

            def call(path, body=None):
                data = None if body is None else json.dumps(body).encode()
                address = url.replace("/?", f"/api/{path}?")
                return json.load(
                    urlopen(Request(address, data, {"Content-Type": "application/json"}))
                )

            assert url.startswith("http://127.0.0.1:")
            yield process, call
        finally:
            process.kill()


def test_a_confirmed_decision_survives_a_kill_even_with_the_input_gone(made_up_audit, tmp_path):
    audit = made_up_audit(source=Source(str(tmp_path / "gone.csv"), "content", "label"))[0]
    save_assessment(audit, tmp_path)
    with running(tmp_path) as (_, call):
        assert "is gone" in call("about")["notice"]
        row = call("rows", {})["rows"][0]["row"]
        call("decisions", [{"row": row, "action": "drop"}])
    assert read_decisions(tmp_path, audit) == {row: Decision("drop")}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_stopping_brings_the_folders_files_up_to_date(audit, tmp_path, ending):
    save_assessment(audit, tmp_path)
    with running(tmp_path) as (process, call):
        call("decisions", KEEP)
        process.send_signal(ending)
        assert "labelsift fix" in process.stdout.read()
        assert process.wait() == 0
    assert "Kept in review" in (tmp_path / "findings.csv").read_text()


def test_a_folder_that_is_no_audit_gets_one_line(command):
    done = command("review", "nowhere", "--no-browser")
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "not an audit folder" in done.stderr


def test_skipped_rows_and_the_lack_of_spot_checks_change_the_advice(client, audit):
    def advice(**asked):
        return client.post(f"/api/rows{TOKEN}", json=asked).json["progress"]["advice"]

    likely = np.flatnonzero(audit.p_wrong > 0.01).tolist()
    assert f"likely wrong: {np.sum(audit.p_wrong > 0.5)}." in advice(without=likely)
    client.post(f"/api/decisions{TOKEN}", json=[{"row": row, "action": "drop"} for row in likely])
    assert "Few suspects are left" in advice(grid=True) != advice()


def test_a_filter_finds_a_chosen_class_and_gives_no_advice_on_the_whole(client, audit):
    row = int(np.argmin(audit.p_wrong))
    given = int(audit.labels.codes[row])
    chosen = 3 - given - int(audit.alternative[row])
    wanted = {"given": given, "proposed": chosen}
    likely = np.flatnonzero(audit.p_wrong > 0.01).tolist()
    view = client.post(f"/api/rows{TOKEN}", json=wanted | {"without": likely}).json
    assert view["progress"]["advice"] == "Few are left under this filter."
    client.post(f"/api/decisions{TOKEN}", json=[{"row": row, "action": "relabel", "code": chosen}])
    listed = client.post(f"/api/rows{TOKEN}", json=wanted | {"show": "decided"}).json
    assert [each["row"] for each in listed["rows"]] == [row]
