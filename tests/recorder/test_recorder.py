import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from PIL import Image
from sklearn.metrics import average_precision_score

import labelsift
from labelsift import InputError, noise
from labelsift.api.recorder import Recorder
from labelsift.denoiser.trajectories import Trajectories
from labelsift.denoiser.trajectory_blend import blended
from labelsift.denoiser.trajectory_features import describe_run
from labelsift.denoiser.trajectory_model import SHIPPED, TrajectoryDenoiser, p_wrong

NAMES = np.array(["owl", "cat", "dog"])


@pytest.fixture(scope="module")
def task(blobs):
    return blobs()


@pytest.fixture(scope="module")
def record(task, train):
    return train(Recorder(task.labels), task.points, task.labels)


def replayed(record, labels, classes=None):
    """The same run, under other names for its labels."""
    other = Recorder(labels, classes)
    other.load_state_dict(record.state_dict())
    return other


@pytest.mark.parametrize(
    ("n_classes", "rate", "epochs"), [(2, 0.2, 3), (3, 0.05, 6), (10, 0.4, 30), (30, 0.2, 10)]
)
def test_planted_noise_is_found_with_no_threshold(blobs, train, n_classes, rate, epochs):
    task = blobs(900, n_classes, rate)
    result = train(Recorder(task.labels), task.points, task.labels, epochs).audit()
    flagged = result.wrong | result.check
    assert 2 * (flagged & task.wrong).sum() / (flagged.sum() + task.wrong.sum()) > 0.9
    assert task.wrong[result.wrong].mean() > 0.95
    assert np.mean(result.findings.suggested[result.wrong] == task.gold[result.wrong]) > 0.9
    low, high = result.noise_rate_interval
    assert low <= task.wrong.mean() <= high < low + 0.25
    assert result.signal == "strong"


def test_an_epoch_that_diverged_is_left_out(task, record):
    broken = replayed(record, task.labels)
    broken.update(np.arange(600), 500 * np.random.default_rng(0).normal(size=(600, 3)))
    broken.end_epoch()
    result = broken.audit()
    assert result.p_wrong == pytest.approx(record.audit().p_wrong, abs=1e-3)
    assert "diverged were left out: 1." in " ".join(result.summary["notes"])


def test_it_ranks_better_than_aum_where_one_class_leaks_into_another(blobs, train):
    points, gold, _ = blobs(1_500, 5, spread=1)
    labels = np.where((gold == 0) & (np.arange(1_500) % 5 < 2), 1, gold)
    record = train(Recorder(labels), points, labels, 12)
    aum = record.trajectories().margin[:, 1:].mean(axis=1)
    ours, theirs = (
        average_precision_score(labels != gold, s) for s in (record.audit().p_wrong, -aum)
    )
    assert ours > theirs


def test_small_classes_that_noise_has_swamped_are_told_from_rare_ones(blobs, train):
    points, gold, _ = blobs(6_000, 7, spread=2)
    shares = np.array([1, 1, 0.6, 0.1, 0.1, 0.02, 0.01])
    kept = np.random.default_rng(1).random(6_000) < shares[gold]
    points, gold = points[kept], gold[kept]
    labels = noise.corrupt(gold, noise.symmetric(7, 0.15), 0).labels
    swamped, rare = (
        train(Recorder(each), points, each, 8).audit().p_wrong[each >= 5].mean()
        for each in (labels, gold)
    )
    assert swamped > max(0.5, rare + 0.15)


def test_overlapping_classes_are_not_called_wrong(blobs, train):
    task = blobs(rate=0, spread=1.5)
    record = train(Recorder(task.labels), task.points, task.labels, 10)
    assert np.mean(record.trajectories().margin[:, -1] < 0) > 0.05
    assert record.audit().wrong.mean() < 0.005


def test_labels_that_the_inputs_do_not_predict_are_not_judged(blobs, train):
    task = blobs(3_000)  # on a few hundred rows, a run with little signal looks the same
    labels = np.roll(task.labels, 1)
    result = train(Recorder(labels), task.points, labels, 10).audit()
    assert (result.signal, result.noise_rate_interval) == ("none", (0, 1))
    assert not (result.wrong | result.check).any()


def test_a_blend_moves_from_aums_order_to_the_learnt_one_and_keeps_the_level(task, record):
    run = record.trajectories()
    meta, scores = describe_run(run, task.labels)[0], np.random.default_rng(0).normal(size=600)
    assert blended(meta, scores, 1) == pytest.approx(scores)
    like_aum = blended(meta, scores, 0)
    assert np.sort(like_aum) == pytest.approx(np.sort(scores))
    assert (like_aum.argsort() == (-run.margin[:, 1:].mean(axis=1)).argsort()).mean() > 0.98


def test_the_shipped_denoiser_ignores_the_scale_of_margins_and_needs_no_rivals(task, record):
    run = record.trajectories()
    plain = p_wrong(run, task.labels)
    assert p_wrong(run._replace(margin=run.margin * 64), task.labels) == pytest.approx(plain)
    assert average_precision_score(task.wrong, p_wrong(Trajectories(*run[:3]), task.labels)) > 0.98
    assert SHIPPED.stat().st_size < 300_000


def test_a_denoiser_of_format_1_opens(task, record):
    stored = TrajectoryDenoiser.load(Path(__file__).with_name("denoiser_format1.safetensors"))
    log_odds = stored.log_odds(describe_run(record.trajectories(), task.labels)[0])
    assert np.mean((log_odds > 0) == task.wrong) > 0.97


@pytest.mark.parametrize("epochs", [1, 3])
def test_a_model_that_gives_only_zeros_gets_finite_scores(epochs):
    record = Recorder(np.arange(20) % 2)
    for _ in range(epochs):
        record.update(range(20), torch.zeros(20, 2))
        record.end_epoch()
    assert np.isfinite(p_wrong(record.trajectories(), np.arange(20) % 2)).all()


def test_the_denoisers_import_no_torch():
    modules = ", ".join(f"labelsift.denoiser.{m}" for m in ("trajectory_model", "transfer"))
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_without_torch_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="'torch' extra"):
        Recorder([0, 1] * 10)


@pytest.mark.parametrize(
    ("labels", "classes", "columns", "codes"),
    [
        (torch.tensor([3, 0, -100]), None, [0, 1, 2, 3], [3, 0, -1]),
        (torch.tensor([[1.0], [0], [torch.nan]]).bfloat16(), None, [0, 1], [1, 0, -1]),
        (torch.eye(3), None, [0, 1, 2], [0, 1, 2]),
        (np.array([True, False]), None, [False, True], [1, 0]),
        (np.array(["b", "a", None, "B"]), None, ["B", "a", "b"], [2, 1, -1, 0]),
        (np.array(["b", "a"]), ["b", "c", "a"], ["b", "c", "a"], [0, 2]),
        (np.array([1, 0, -1]), NAMES, ["owl", "cat", "dog"], [1, 0, -1]),
        (np.array([1, 2]), torch.tensor([1, 2]), [1, 2], [0, 1]),
        (np.array([1, -1]), [-1, 1], [-1, 1], [1, 0]),
    ],
)
def test_labels_find_their_columns(labels, classes, columns, codes):
    record = Recorder(labels[np.arange(60) % len(labels)], classes)
    assert record.classes == columns
    assert record.state_dict()["labels"][: len(codes)].tolist() == codes


def test_findings_come_back_in_the_users_own_words_and_table(task, record):
    names = pd.Series(NAMES[task.labels], index=np.arange(600) * 2)
    findings = replayed(record, names, NAMES).audit().findings
    assert findings.label.equals(names.astype(findings.label.dtype))
    worst = findings.iloc[findings.p_wrong.argmax()]
    assert worst.suggested == NAMES[task.gold[worst.row]]
    assert f"put '{worst.suggested}' above this label in" in worst.reason
    assert isinstance(replayed(record, pl.Series(task.labels)).audit().findings, pl.DataFrame)


@pytest.mark.parametrize("names", [NAMES, np.array([1, 0, 2])])
def test_classes_in_another_order_than_the_columns_are_refused(task, train, names):
    record = train(Recorder(names[task.labels]), task.points, task.labels)
    with pytest.raises(InputError, match=r"another order\. Give classes="):
        record.audit()


def test_unlabelled_and_unseen_rows(task, train):
    labels = np.where(np.arange(600) < 30, -100, task.labels)
    result = train(Recorder(labels), task.points, labels, rows=torch.arange(570)).audit()
    unlabelled, unseen = result.findings[:30], result.findings[570:]
    assert set(unlabelled.verdict) == {"unlabelled"} and unlabelled.p_wrong.isna().all()
    assert np.mean(unlabelled.suggested == task.gold[:30]) > 0.9
    assert set(unseen.verdict) == {"ok"} and unseen.reason.str.contains("never seen").all()
    assert "not judged: 30" in result.summary["notes"][-1]


@pytest.mark.parametrize("in_file", [NAMES, np.array([0, 1, 2])])
def test_a_file_is_reported_reviewed_and_fixed(task, train, tmp_path, in_file):
    labels = np.where(np.arange(600) < 5, -100, task.labels)
    record = train(Recorder(labels), task.points, labels)
    table = pd.DataFrame({"text": [f"note <{row}> on an animal" for row in range(600)]})
    table["animal"] = np.where(labels < 0, "-100", in_file[task.labels].astype(str))
    table.to_csv(tmp_path / "notes.csv", index=False)

    result = record.audit(tmp_path / "notes.csv", "animal", text=["text"])
    settled, worst, *_, kept = np.argsort(-result.p_wrong)
    decided = result.decide(keep=[kept], relabel={settled: in_file[task.gold[settled]]})
    folder = decided.save(tmp_path / "audit")
    assert f"note &lt;{worst}&gt;" in (folder / "report.html").read_text()
    loaded = labelsift.load(folder)
    assert loaded.p_wrong[[kept, settled]].tolist() == [0, 1] and loaded.wrong[worst]

    labelsift.fix(folder, tmp_path / "fixed.csv", auto="relabel")
    fixed = pd.read_csv(tmp_path / "fixed.csv", dtype=str)
    assert fixed.animal[kept] == table.animal[kept] and set(fixed.animal[:5]) == {"-100"}
    assert np.mean(fixed.animal[5:] != in_file[task.gold[5:]].astype(str)) < 0.03


def test_a_table_in_memory_is_fixed(task, record):
    named = replayed(record, task.labels, NAMES)
    table = pd.DataFrame(task.points.numpy()).add_prefix("x")
    result = named.audit(table)
    fixed = labelsift.fix_table(
        result, table.assign(y=NAMES[task.labels]), label="y", auto="relabel"
    )
    assert np.mean(fixed.data.y != NAMES[task.gold]) < 0.03


def test_texts_and_images_reach_the_review_page(task, record, tmp_path):
    from urllib.request import ProxyHandler, build_opener

    texts = [f"a note on animal number {row}" for row in range(600)]
    server = record.audit(texts).review(tmp_path / "texts")
    try:
        assert build_opener(ProxyHandler({})).open(server.url).status == 200
    finally:
        server.stop()
    stored = labelsift.load(tmp_path / "texts")
    assert texts[stored.p_wrong.argmax()] in stored._repr_html_()

    for code in range(3):
        Image.new("RGB", (8, 8), (100 * code, 0, 0)).save(tmp_path / f"{code}.png")
    folder = record.audit([tmp_path / f"{code}.png" for code in task.gold]).save(
        tmp_path / "images"
    )
    assert "<img" in (folder / "report.html").read_text()


def test_a_folder_is_matched_to_the_run_by_its_paths(task, record, tmp_path):
    paths = [tmp_path / "notes" / str(code) / f"{row}.txt" for row, code in enumerate(task.labels)]
    for row, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"note {row}")
    result = record.audit(tmp_path / "notes", files=paths)
    rows = [int(Path(name).stem) for name in result.findings["file"]]
    assert result.p_wrong == pytest.approx(record.audit().p_wrong[rows], abs=1e-3)
    assert labelsift.fix(result, tmp_path / "fixed", auto="relabel").relabelled
    for message, files in {"must hold the same": paths[1:], "no path to": paths[:1] * 600}.items():
        with pytest.raises(InputError, match=message):
            record.audit(tmp_path / "notes", files=files)
    with pytest.warns(match="sorted order"), pytest.raises(InputError, match="not those recorded"):
        record.audit(tmp_path / "notes")


def test_a_column_without_rows_is_suggested_only_if_it_has_a_name(task, train):
    labels = np.where(task.gold == 2, np.arange(600) % 2, task.gold)
    for classes, proposed in ((NAMES, {"dog"}), (None, {0, 1})):
        record = train(Recorder(labels, classes), task.points, task.gold, width=4)
        findings = record.audit().findings
        flagged = findings[(findings.verdict != "ok") & (task.gold == 2)]
        assert set(flagged.suggested) == proposed
        assert classes is not None or set(flagged.verdict) == {"check"}


def test_bad_input_is_refused(task, record, train):
    table = pd.DataFrame({"x": task.points[:, 0], "y": task.labels})
    brief = train(Recorder(task.labels), task.points, task.labels, epochs=2)
    for message, call in {
        "needs 3 epochs, and the recorder has 2": brief.audit,
        "not those recorded: row": lambda: record.audit(table[::-1], "y"),
        "500 rows, but 600 were recorded": lambda: record.audit(table[:500], "y"),
        "Give the data too": lambda: record.audit(label="y"),
        "'dog' are not among the classes": lambda: Recorder(NAMES[task.labels], NAMES[:2]),
        "each column of the logits once": lambda: Recorder(task.labels, ["a", "a", "b"]),
        "-1 and -100 mean no label": lambda: Recorder([-1, 1] * 10),
        "not a Linear": lambda: record.attach(torch.nn.Linear(1, 1)),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


def test_a_sigmoids_output_gives_the_same_run_as_its_logit(blobs):
    task, generator = blobs(n_classes=2), torch.Generator().manual_seed(0)
    of_logits, of_chances = Recorder(task.labels), Recorder(task.labels)
    for _ in range(3):
        logits = torch.tensor(4.0 * task.gold - 2) + torch.randn(600, generator=generator)
        for record, outputs in ((of_logits, logits), (of_chances, logits.sigmoid())):
            record.update(torch.arange(600), outputs)
            record.end_epoch()
    assert np.allclose(of_chances.trajectories(), of_logits.trajectories(), atol=0.01)


def test_class_weights_are_taken_out_of_the_logits():
    rng = np.random.default_rng(0)
    gold = (rng.random(2_000) < 0.07).astype(int)
    wrong = rng.random(2_000) < 0.03
    labels = torch.tensor(gold ^ wrong)
    chance = torch.sigmoid(torch.tensor(rng.normal(9 * gold - 5.5, 1.5))) * 0.94 + 0.03
    audits = []
    for lift in (0, np.log(9)):
        record = Recorder(labels)
        for _ in range(4):
            record.update(range(2_000), chance.logit().numpy() + lift + rng.normal(0, 0.1, 2_000))
            record.end_epoch()
        audits.append(record.audit())
    assert ["class weights" in str(each.summary["notes"]) for each in audits] == [False, True]
    plain, weighted = (average_precision_score(wrong, each.p_wrong) for each in audits)
    assert weighted > plain - 0.03 > 0.8


def test_a_split_that_was_never_seen_has_no_rate(blobs, train):
    task = blobs()
    record = train(Recorder(task.labels), task.points, task.labels, rows=torch.arange(400))
    data = {"x": task.points[:, 0], "split": ["train"] * 400 + ["test"] * 200}
    splits = record.audit(data).splits
    assert splits["test"].noise_rate is None and splits["train"].noise_rate > 0.05


def test_tensors_can_be_compared_and_a_torch_data_set_is_refused(blobs):
    labels = torch.tensor(blobs().labels)
    assert labelsift.compare(labels, {"net": labels}).standings[0].accuracy.value == 1
    with pytest.raises(InputError, match="torch data set"):
        labelsift.audit(torch.utils.data.TensorDataset(blobs().points, labels), labels)


def test_a_run_in_class_order_proves_nothing(task, record):
    ordered, logits = Recorder(task.labels), 5 * np.eye(3)[task.gold]
    for _ in range(4):
        for rows in np.array_split(np.argsort(task.labels), 20):
            ordered.update(rows, logits[rows])
        ordered.end_epoch()
    result = replayed(ordered, task.labels).audit()
    assert result.check.any() and not result.wrong.any()
    assert "Shuffle the rows" in str(result.summary["notes"])
    assert "Shuffle the rows" not in str(record.audit().summary["notes"])


@pytest.mark.parametrize("slots", [[0, 1, 2] * 4, [0] * 4 + [1] * 4 + [2] * 4])
def test_balanced_batches_are_no_class_order(slots):
    record = Recorder(labels := np.tile(slots, 50))
    for rows in np.arange(600).reshape(50, 12):
        record.update(rows, np.eye(3)[labels[rows]])
    record.end_epoch()
    assert not record.state_dict()["in_class_order"]


def test_a_model_that_knew_the_labels_already_leaves_the_rate_open(task):
    late = Recorder(task.labels)
    for _ in range(3):
        late.update(np.arange(600), np.random.default_rng(0).normal(9 * np.eye(3)[task.labels]))
        late.end_epoch()
    result = late.audit()
    assert result.noise_rate_interval[1] >= 0.5 and "from its start" in str(result.summary["notes"])
