from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from labelsift import InputError, noise
from labelsift.denoiser import transfer
from labelsift.denoiser.published import MetaDenoiser
from labelsift.denoiser.trajectories import Trajectories, resample
from labelsift.signals.trajectory import train_and_record


def noisy_run(n_classes, rate, epochs=8, seed=0, rows=900):
    rng = np.random.default_rng(seed)
    gold = rng.integers(n_classes, size=rows)
    points = rng.normal(size=(n_classes, 12))[gold] + 0.7 * rng.normal(size=(rows, 12))
    labels = noise.corrupt(gold, noise.symmetric(n_classes, rate), seed).labels
    mismatch, margin = train_and_record(points.astype(np.float32), labels, n_classes, epochs)[:2]
    return Trajectories(np.logaddexp(0, -margin), mismatch, margin), labels, labels == gold


@pytest.fixture(scope="module")
def source():
    return noisy_run(10, 0.4)


@pytest.fixture(scope="module")
def target():
    return noisy_run(4, 0.3, seed=1)


@pytest.fixture(scope="module")
def denoiser(source):
    return MetaDenoiser.fit(source[0], source[2])


@pytest.mark.parametrize("feature", ["mismatch", "loss"])
@pytest.mark.parametrize("model", ["logistic", "tuned-logistic", "svm", "network"])
def test_a_saved_denoiser_ranks_a_set_with_other_classes(source, target, feature, model, tmp_path):
    options = {"feature": feature, "model": model, "standardise": feature == "loss"}
    fitted = MetaDenoiser.fit(source[0], source[2], mode="eval", source="blobs", **options)
    fitted.save(tmp_path / "mede")
    loaded = MetaDenoiser.load(tmp_path / "mede")
    assert (loaded.mode, loaded.source, loaded.epochs) == ("eval", "blobs", 8)
    assert np.array_equal(loaded.p_clean(target[0]), fitted.p_clean(target[0]))
    assert roc_auc_score(target[2], loaded.p_clean(target[0])) > 0.97
    assert loaded.p_clean(source[0]).mean() == pytest.approx(source[2].mean(), abs=0.02)


def test_the_default_is_scikit_learns_logistic_regression_on_raw_mismatch(source, target, denoiser):
    plain = LogisticRegression(max_iter=1_000).fit(source[0].mismatch, source[2])
    expected = plain.predict_proba(target[0].mismatch)[:, 1]
    assert denoiser.p_clean(target[0]) == pytest.approx(expected, abs=1e-5)


def test_a_given_tau_keeps_the_best_rows_overall_or_in_each_class(target, denoiser):
    run, labels, _ = target
    mask, weights, tau, estimated = denoiser.select(run, labels, tau=0.25)
    assert (mask.sum(), tau, estimated) == (225, 0.25, False)
    assert weights[mask].min() >= weights[~mask].max()
    mask = denoiser.select(run, labels, tau=0.8, per_class=True).mask
    for rows in (labels == code for code in range(4)):
        assert mask[rows].sum() == round(0.8 * rows.sum())
        assert weights[rows & mask].min() >= weights[rows & ~mask].max()


def test_ties_go_to_the_earlier_row(denoiser):
    flat = Trajectories(*np.zeros((3, 4, 8), np.float32))
    assert denoiser.select(flat, [1, 0, 1, 0], tau=0.5).mask.tolist() == [1, 1, 0, 0]


def test_tau_is_estimated_from_standard_scores(source, target):
    denoiser, (run, labels, clean) = MetaDenoiser.fit(*source[::2], feature="loss"), target
    selection = denoiser.select(run._replace(loss=run.loss * 10 + 5), labels)
    assert selection.estimated
    assert selection.tau == pytest.approx(clean.mean(), abs=0.05)
    assert selection.mask.mean() == pytest.approx(selection.tau)


def test_runs_are_pooled(source, target):
    both = Trajectories(*(np.vstack(pair) for pair in zip(source[0][:3], target[0], strict=False)))
    joined = MetaDenoiser.fit(both, np.append(source[2], target[2]))
    pooled = MetaDenoiser.fit([source[0], target[0]], [source[2], target[2]])
    assert pooled.p_clean(both) == pytest.approx(joined.p_clean(both))


def test_another_length_needs_interpolation(denoiser):
    run, _, clean = noisy_run(4, 0.3, epochs=5)
    with pytest.raises(InputError, match="8 epochs, but this run has 5"):
        denoiser.p_clean(run)
    assert roc_auc_score(clean, denoiser.p_clean(run, interpolate=True)) > 0.97
    assert resample(np.float32([[2, 4]]), 4).tolist() == [[2, 2, 3, 4]]
    assert resample(np.float32([[1, 2, 3, 4]]), 2).tolist() == [[2, 4]]


def test_a_denoiser_of_format_1_opens(target):
    stored = MetaDenoiser.load(Path(__file__).with_name("mede_format1.safetensors"))
    assert (stored.feature, stored.model, stored.epochs) == ("mismatch", "logistic", 8)
    assert np.mean(stored.select(*target[:2]).mask == target[2]) > 0.9


def test_bad_input_is_refused(source, denoiser):
    run, labels, clean = source
    shorter = Trajectories(*(each[:, :3] for each in run[:3]))
    for message, call in {
        "model must be one of": lambda: MetaDenoiser.fit(run, clean, model="forest"),
        "both right and wrong": lambda: MetaDenoiser.fit(run, clean | True),
        "True or False": lambda: MetaDenoiser.fit(run, labels),
        "one length": lambda: MetaDenoiser.fit([run, shorter], [clean, clean]),
        "share from 0 to 1": lambda: denoiser.select(run, labels, tau=60),
        "900 rows": lambda: denoiser.select(run, labels[:5]),
        "Cannot read": lambda: MetaDenoiser.load(Path(__file__).with_name("format1.safetensors")),
        "Each must have as many": lambda: transfer.divergence(run, shorter),
        "Each must have 50": lambda: transfer.tsne_figure({"a": (run, clean)}, epochs=50),
        "15 of each": lambda: transfer.distinctiveness(run, clean | True),
        "delta": lambda: transfer.excess_risk_bound(10, 0, 0, delta=0),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("classifier", ["logistic", "neighbours"])
def test_distinctiveness_is_held_out(source, classifier):
    run, _, clean = source
    real = transfer.distinctiveness(run, clean, classifier=classifier)
    shuffled = transfer.distinctiveness(run, np.roll(clean, 1), classifier=classifier)
    assert real.accuracy > 0.93 and real.auroc > 0.97
    assert real.majority == pytest.approx(clean.mean(), abs=0.01)
    assert shuffled.auroc == pytest.approx(0.5, abs=0.12)


def test_transferability_runs_from_alike_to_separable(source):
    run = source[0]
    assert transfer.transferability(run.take(slice(400)), run.take(slice(400, None))) > 0.85
    assert transfer.transferability(run, run._replace(loss=run.loss + 50), feature="loss") == 0


def test_theorem_1():
    assert transfer.excess_risk_bound(50_000, 0, 0) == pytest.approx(0.010947, abs=1e-6)
    assert transfer.excess_risk_bound(50_000, 0.1, 0.01) == pytest.approx(0.150947, abs=1e-6)
    wider = transfer.excess_risk_bound(50_000, 0, 0.01, lipschitz=2, largest_loss=3, joint_risk=0.5)
    assert wider == pytest.approx(0.08 + 3 * 0.010947 + 0.5, abs=1e-5)


def test_the_picture_sets_wrong_labels_apart(source, target):
    figure = transfer.tsne_figure({"ten": source[::2], "four": target[::2]}, epochs=6, rows=40)
    groups = {dots.get_label(): dots.get_offsets().data for dots in figure.axes[0].collections}
    assert sum(map(len, groups.values())) == 80
    centre = {name: points.mean(axis=0) for name, points in groups.items()}
    away = {name: np.linalg.norm(at - centre["ten, wrong labels"]) for name, at in centre.items()}
    assert away["four, wrong labels"] < min(away["four, right labels"], away["ten, right labels"])
