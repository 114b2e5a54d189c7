from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.datasets import load_digits, load_wine, make_blobs, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from labelsift import RobustClassifier, noise
from labelsift.auditing.judgement import Beliefs
from labelsift.common.arrays import logit
from labelsift.common.views import Views
from labelsift.data import read_dataset
from labelsift.train import selection
from labelsift.train.cleaning import KEPT_PER_CLASS, Cleaner
from labelsift.train.holdout import hold_out, holding_keys


def test_cleaning_helps_a_model_that_memorises_and_the_report_says_so(trees):
    X, noisy, _ = trees(1_000)
    new, _, truth = trees(2_000, seed=1)
    model = RobustClassifier(DecisionTreeClassifier(random_state=0), try_all=True)
    model.fit(X.iloc[:, :3], noisy)
    plain = DecisionTreeClassifier(random_state=0).fit(X.iloc[:, :3], noisy)
    accuracy, report = model.score(new.iloc[:, :3], truth), model.report_
    assert accuracy > plain.score(new.iloc[:, :3], truth) + 0.15
    assert report.helped
    assert str(report).startswith("Did cleaning help? Yes.")
    assert report.clean_accuracy.value == pytest.approx(accuracy, abs=0.07)
    assert not report.warnings
    names = [candidate.name for candidate in report.candidates]
    assert names == ["as is", "reweight", "drop", "relabel", "student"]


def test_overlap_that_the_audit_takes_for_noise_does_not_inflate_the_estimate(monkeypatch):
    monkeypatch.setattr(selection, "judge", partial(selection.judge, noise_rate=0.15))
    X, y = make_blobs(3_000, centers=[[0, 0], [1.7, 0]], random_state=0)
    model = RobustClassifier(LogisticRegression()).fit(X[:1_000], y[:1_000])
    report = model.report_
    assert report.random_noise.value < report.noise_rate.value
    assert report.clean_accuracy.value == pytest.approx(model.score(X, y), abs=0.04)
    assert "how much of that can be random" in " ".join(str(report).split())


def test_where_half_of_the_rows_show_the_audit_nothing_it_gets_more(trees, monkeypatch):
    X, noisy, _ = trees()
    judge = selection.judge

    def short_sighted(views, codes, *arguments, **options):
        judgement = judge(views, codes, *arguments, **options)
        return judgement if len(codes) > 400 else replace(judgement, signal="none")

    monkeypatch.setattr(selection, "judge", short_sighted)
    report = RobustClassifier(DecisionTreeClassifier()).fit(X.iloc[:, :3], noisy).report_
    assert report.chosen != "as is"
    assert 110 < report.validation_rows <= 120


@pytest.mark.parametrize(
    ("estimator", "rows", "efforts"),
    [
        (DecisionTreeClassifier(), 600, ["quick", "full"]),
        (DecisionTreeClassifier(), 3_200, ["full", "full"]),
        (make_pipeline(StandardScaler(), LogisticRegression()), 3_200, ["least", "least"]),
    ],
)
def test_the_audits_take_the_effort_that_the_estimator_can_use(
    estimator, rows, efforts, monkeypatch
):
    X, y = make_blobs(rows, n_features=4, random_state=0)
    asked, judge = [], selection.judge

    def spy(*arguments, effort, **options):
        asked.append(effort)
        return judge(*arguments, effort=effort, **options)

    monkeypatch.setattr(selection, "judge", spy)
    model = RobustClassifier(estimator).fit(X, noise.corrupt(y, noise.pair_flip(3, 0.25)).labels)
    assert asked == efforts
    assert model.score(X, y) > 0.97


def test_numbers_with_decimal_commas_reach_an_estimator_as_numbers():
    X, y = make_blobs(90, centers=2, cluster_std=0.3, random_state=0)
    table = pd.DataFrame(X, columns=["a", "b"]).map(lambda x: f"{x:.2f}".replace(".", ","))
    assert RobustClassifier(LogisticRegression()).fit(table, y).score(table, y) == 1


def test_clean_data_are_trained_on_as_they_are():
    X, y = load_wine(return_X_y=True)
    model = RobustClassifier(DecisionTreeClassifier(random_state=0)).fit(X, y)
    assert model.report_.chosen == "as is"
    assert not model.report_.helped
    assert model.estimator_.tree_.n_node_samples[0] == len(y)


def test_validation_rows_reach_neither_the_audit_nor_a_candidate(trees, monkeypatch):
    X, noisy, _ = trees()
    X = X[["height", "girth"]].to_numpy()
    audited, fitted, scored, answers, judge = [], [], [], [], selection.judge

    def spy(views, codes, *arguments, **options):
        audited.append(views.table + np.median(X, axis=0))
        return judge(views, codes, *arguments, **options)

    def rows(points):
        return set(np.abs(points[:, None] - X).sum(axis=2).argmin(axis=1))

    class Watched(DecisionTreeClassifier):
        def fit(self, X, y, sample_weight=None):
            fitted.append(X)
            return super().fit(X, y, sample_weight)

        def predict(self, X):
            scored.append(X)
            answers.append(super().predict(X))
            return answers[-1]

    monkeypatch.setattr(selection, "judge", spy)
    model = RobustClassifier(Watched()).fit(X, noisy)
    validation = rows(scored[0])
    assert len(validation) == model.report_.validation_rows > 250
    for seen in [audited[0], *fitted[: len(model.report_.candidates)]]:
        assert validation.isdisjoint(rows(seen))
    on_given_labels = np.mean(answers[0] == noisy[sorted(validation)])
    assert model.report_.candidates[0].accuracy.value == on_given_labels


def test_a_clean_rare_class_that_overlaps_keeps_its_recall():
    def sample(rows, seed):
        return make_blobs([19 * rows, rows], centers=[[0, 0], [2.5, 0]], random_state=seed)

    trees, (new, truth) = HistGradientBoostingClassifier(max_iter=40), sample(1_000, 1)
    ours = recall_score(truth, RobustClassifier(trees).fit(*sample(100, 0)).predict(new))
    assert ours >= recall_score(truth, trees.fit(*sample(100, 0)).predict(new)) - 0.02


def test_a_class_of_only_suspect_rows_stays_and_is_named(trees):
    X, noisy, _ = trees(900)
    noisy[:12] = "ghost"
    model = RobustClassifier(DecisionTreeClassifier()).fit(X.iloc[:, :2], noisy)
    assert model.report_.chosen != "as is"
    assert "ghost" in model.estimator_.classes_
    assert "Nearly every row of 'ghost'" in " ".join(model.report_.notes)


@pytest.mark.parametrize("name", ["reweight", "drop", "relabel"])
def test_no_cleaning_empties_a_class_or_touches_a_reviewed_row(name):
    codes, reviewed = np.arange(60) % 3, np.arange(60) == 59
    all_wrong = SimpleNamespace(
        p_wrong=np.full(60, 0.99),
        doubt=np.full(60, 5),
        verdict=np.full(60, "wrong"),
        alternative=(codes + 1) % 3,
        signal="strong",
        noise_rate=0.99,
        noise_rate_interval=(0.9, 1),
        beliefs=Beliefs((codes[:, None] + 1) % 3, np.ones((60, 1))),
    )
    lesson = Cleaner(codes, all_wrong, reviewed).lesson(name)
    untouched = (lesson.weight_on(codes) == 1) & (lesson.weights.sum(axis=0) == 1)
    assert untouched[59]
    assert np.bincount(codes[untouched & ~reviewed]).tolist() == [KEPT_PER_CLASS] * 3


def test_reweighting_moves_weight_to_a_likely_rival_and_spares_a_rare_class():
    codes, p_wrong = np.repeat([0, 1], [90, 10]), np.zeros(100)
    rows = [0, 1, 2, 99]
    p_wrong[rows] = 0.75, 0.99, 0, 0.75
    verdict = np.where(p_wrong > 0, "check", "ok")
    audit = SimpleNamespace(p_wrong=p_wrong, verdict=verdict, alternative=1 - codes, signal="weak")
    audit.doubt, audit.noise_rate = logit(p_wrong, 1e-9), 0.1
    audit.beliefs = Beliefs(1 - codes[:, None], np.ones((100, 1)))

    def weights_on(classes):
        return Cleaner(codes, audit, np.zeros(100, bool)).lesson("reweight").weight_on(classes)

    assert weights_on(codes)[rows] == pytest.approx([0.25**2, 0, 1, 1])
    assert weights_on(1 - codes)[rows] == pytest.approx([0.75**2, 0.99**2, 0, 0])
    audit.noise_rate, audit.noise_rate_interval = 0.3, (0.2, 0.4)
    assert weights_on(codes)[99] == 1
    audit.signal = "strong"
    assert weights_on(1 - codes)[99] == pytest.approx(0.75**2)
    audit.doubt[0] += 4 * np.log(3)  # which triples the odds
    assert weights_on(1 - codes)[0] == pytest.approx(0.9**2)
    audit.beliefs = Beliefs(np.c_[codes, 1 - codes], np.tile([0.2, 0.8], (100, 1)))
    assert weights_on(1 - codes)[0] == pytest.approx(0.9**2 * 0.8)


@pytest.mark.parametrize(
    ("signal", "highest", "bolder"),
    [("strong", 0.25, True), ("strong", 0.06, False), ("weak", 0.25, False)],
)
def test_reweighting_allows_for_noise_that_the_audit_may_have_missed(signal, highest, bolder):
    X, codes = make_blobs(400, centers=[[0, 0], [3, 0]], random_state=0)
    audit = selection.judge(Views(dense=X.astype("f4")), codes, 2).given_rate(0.06)

    def weight_taken(highest):
        told = replace(audit, signal=signal, noise_rate_interval=(0, highest))
        lesson = Cleaner(codes, told, np.zeros(400, bool)).lesson("reweight")
        return 1 - lesson.weight_on(codes).mean()

    assert (weight_taken(highest) > 1.5 * weight_taken(0.01)) == bolder


@pytest.mark.parametrize(("rate", "chosen"), [(0.01, "as is"), (0.12, "reweight")])
def test_a_little_noise_in_half_of_the_rows_is_looked_at_in_all(rate, chosen, monkeypatch):
    X, y = make_blobs(600, centers=[[0, 0], [3, 0]], random_state=0)
    judge = selection.judge

    def told(views, codes, *arguments, **options):
        found = judge(views, codes, *arguments, **options)
        found = replace(found, p_wrong=found.p_wrong.clip(0.01, 0.02))  # so nothing is proved
        return found.given_rate(rate if len(codes) == len(y) else 0.03)

    monkeypatch.setattr(selection, "judge", told)
    assert RobustClassifier(LogisticRegression()).fit(X, y).report_.chosen == chosen


def hits(wins, losses):
    """A candidate that differs so from one that gets the first 700 of 1,000 rows right."""
    return (np.arange(1_000) >= losses) & (np.arange(1_000) < 700 + wins)


@pytest.mark.parametrize(
    ("rate", "proven", "reweight", "relabel", "chosen"),
    [
        (0.01, False, (25, 20), (30, 20), "as is"),
        (0.01, False, (60, 20), (62, 20), "reweight"),
        (0.01, False, (25, 20), (90, 20), "relabel"),
        (0.10, False, (25, 20), (27, 20), "reweight"),
        (0.10, False, (18, 20), (18, 20), "reweight"),
        (0.10, False, (5, 40), (5, 40), "as is"),
        (0.20, True, (18, 20), (18, 20), "reweight"),
        (0.20, True, (5, 40), (5, 40), "as is"),
    ],
)
def test_only_a_win_beyond_chance_displaces_the_safer_choice(
    rate, proven, reweight, relabel, chosen
):
    right = {"as is": hits(0, 0), "reweight": hits(*reweight), "relabel": hits(*relabel)}
    audit = SimpleNamespace(
        drains_a_class=False,
        noise_is_proven=proven,
        judgement=SimpleNamespace(signal="strong", noise_rate=rate),
    )
    assert selection.choose(right, np.zeros(1_000, bool), audit, np.arange(1_000)) == chosen


@pytest.mark.parametrize(("rate", "chosen"), [(0.1, "as is"), (0.3, "reweight")])
def test_an_unproven_gain_at_a_rare_classs_cost_is_taken_only_in_heavy_noise(rate, chosen):
    audit = SimpleNamespace(
        drains_a_class=False,
        noise_is_proven=False,
        judgement=SimpleNamespace(signal="strong", noise_rate=rate),
    )
    right = {"as is": hits(0, 0), "reweight": hits(25, 20)}
    assert selection.choose(right, np.arange(1_000) < 50, audit, np.arange(1_000)) == chosen


@pytest.mark.parametrize(("wins", "chosen"), [(18, "as is"), (25, "drop")])
def test_dropping_for_unproven_noise_must_be_ahead(wins, chosen):
    audit = SimpleNamespace(
        drains_a_class=False,
        noise_is_proven=False,
        judgement=SimpleNamespace(signal="strong", noise_rate=0.1),
    )
    right = {"as is": hits(0, 0), "drop": hits(wins, 20)}
    assert selection.choose(right, np.zeros(1_000, bool), audit, np.arange(1_000)) == chosen


def test_copies_stay_together_and_tiny_classes_are_not_held_out():
    keys = np.r_[np.arange(200), np.arange(50), 300, 301, 302]
    codes = np.r_[keys[:250] % 2, 2, 2, 2]
    held = hold_out(codes, keys, seed=0)
    assert (held[:50] == held[200:250]).all()
    assert held[:200].sum() == 100
    assert not held[250:].any()


def test_too_few_rows_are_said_to_be_so(trees):
    X, noisy, _ = trees(24)
    report = RobustClassifier().fit(X, noisy).report_
    assert (report.chosen, report.outcome) == ("as is", "untested")
    assert "too few rows" in str(report)


def test_inputs_that_say_nothing_give_no_estimate():
    rng = np.random.default_rng(0)
    report = RobustClassifier().fit(rng.random((400, 5)), rng.integers(3, size=400)).report_
    assert (report.chosen, report.clean_accuracy) == ("as is", None)
    assert "no link between the inputs and the labels" in report.warnings[0]


@pytest.mark.parametrize("levels, distinct", [(1_000, 100), (2, 300)])
def test_copies_stay_together_however_many_unless_the_inputs_are_coarse(levels, distinct):
    rng = np.random.default_rng(0)
    X, y = rng.integers(levels, size=(100, 3)) / 7, rng.integers(2, size=100)
    keys = holding_keys(read_dataset(X.repeat(3, axis=0), y.repeat(3)))
    assert len(set(keys)) == distinct


@pytest.mark.parametrize("seed", [0, 7])
def test_the_final_fit_is_cleaned_as_boldly_as_the_trial_that_won(seed):
    X, truth = make_classification(
        6_000, 10, n_informative=6, weights=[0.92], flip_y=0, class_sep=1.3, random_state=1
    )
    noisy = truth ^ (np.random.default_rng(seed).random(6_000) < 0.05)
    model = RobustClassifier(LogisticRegression(class_weight="balanced"))
    report = model.fit(X[:3_000], noisy[:3_000]).report_
    assert report.helped
    assert model.score(X[3_000:], truth[3_000:]) > report.clean_accuracy.low


def test_missed_positives_are_cleaned_although_they_are_few_of_all_rows():
    X, digit = load_digits(return_X_y=True)
    X, truth = X / 16, digit == 4
    labels = truth & (np.random.default_rng(0).random(len(X)) > 0.3)
    model = RobustClassifier(LogisticRegression()).fit(X, labels)
    plain = LogisticRegression().fit(X, labels)
    assert model.report_.noise_rate.value < 0.05
    assert recall_score(truth, model.predict(X)) > recall_score(truth, plain.predict(X)) + 0.05


def test_cleaning_gets_a_full_audit_where_the_model_outdoes_the_quick_one():
    rng = np.random.default_rng(0)
    cells = rng.integers(6, size=(3_000, 6))
    truth = (cells[:, 0] < 3) ^ (cells[:, 1] < 3)
    X, noisy = np.eye(6)[cells].reshape(3_000, -1), truth ^ (rng.random(3_000) < 0.15)
    trees = LGBMClassifier(n_estimators=50, num_leaves=15, n_jobs=1, verbosity=-1)
    model = RobustClassifier(trees).fit(X[:1_500], noisy[:1_500])
    assert model.report_.chosen != "as is"
