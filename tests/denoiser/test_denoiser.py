import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from sklearn.datasets import make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import average_precision_score, cohen_kappa_score

import labelsift
from labelsift import InputError, noise
from labelsift.api.denoisers import read_source, train_denoiser
from labelsift.denoiser import Denoiser, generated, shipped
from labelsift.denoiser.lessons import make_lessons, many_class_lessons


def noisy_blobs(seed):
    X, y = make_blobs(250, 5, centers=4, cluster_std=2, random_state=seed)
    noisy = noise.corrupt(y, noise.symmetric(4, 0.2), seed)
    return pd.DataFrame(X, columns=list("abcde")).assign(truth=y, crowd=noisy.labels)


def precision(denoiser):
    target = noisy_blobs(99)
    result = labelsift.audit(target.drop(columns="truth"), label="crowd", denoiser=denoiser)
    return average_precision_score(target["truth"] != target["crowd"], result.p_wrong)


def test_train_on_a_folder_of_clean_sets_and_audit_with_it(command, tmp_path):
    (tmp_path / "sets").mkdir()
    for seed in range(2):
        noisy_blobs(seed).drop(columns="crowd").to_csv(
            tmp_path / "sets" / f"s{seed}.csv", index=False
        )
    options = "--label", "truth", "--generated", 2, "--out", "mine"
    assert command("denoiser", "train", "sets", *options).returncode == 0
    listed = command("denoiser", "sources", "mine").stdout
    assert listed.splitlines() == ["s0", "s1", "2 generated sets"]
    assert precision(tmp_path / "mine") > 0.9


def test_train_on_real_noisy_labels(tmp_path):
    noisy_blobs(0).to_parquet(source := tmp_path / "crowd.parquet")
    train_denoiser(source, tmp_path / "mine", label="truth", noisy=["crowd"], generated=0)
    assert precision(tmp_path / "mine") > 0.9


def test_training_never_overwrites_another_file(tmp_path):
    noisy_blobs(0).to_csv(source := tmp_path / "data.csv")
    with pytest.raises(InputError, match="not a denoiser"):
        train_denoiser(source, source, label="truth")


def test_every_feature_of_the_shipped_denoiser_is_still_computed():
    lessons = [lesson for seed in range(14) for lesson in make_lessons(None, seed)]
    lessons += many_class_lessons(0)
    for kind, scaler in (("rows", "detailed"), ("whole", "whole")):
        computed = {name for lesson in lessons for name in getattr(lesson.meta, kind)}
        assert computed == set(shipped().scalers[scaler].names)
        for lesson in lessons:
            assert all(np.isfinite(value).all() for value in getattr(lesson.meta, kind).values())


@pytest.mark.parametrize("make", [generated.generate_overlapping, generated.generate_gaussian])
def test_generated_tables_keep_the_columns_that_tell(make):
    kappas = []
    for seed in range(4):
        views, gold = make(1500, np.random.default_rng(seed))
        forest = ExtraTreesClassifier(20, max_features=None, random_state=0)
        forest.fit(views.dense[:1000], gold[:1000])
        assert views.dense.shape[1] >= 3
        kappas.append(cohen_kappa_score(forest.predict(views.dense[1000:]), gold[1000:]))
    assert np.mean(kappas) > 0.12


def test_the_shipped_denoiser_saw_no_benchmark_set(shared_data):
    *named, made_up = shipped().sources
    tables = {name for name in named if not name.startswith("docstrings_of_")}
    assert tables == {path.stem for path in (shared_data / "source").glob("*.parquet")}
    assert made_up.endswith("generated sets")


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_denoiser_still_finds_wrong_labels(version):
    assert precision(Path(__file__).with_name(f"format{version}.safetensors")) > 0.9


def test_a_denoiser_learns_the_rate_of_real_noise_that_the_data_hide(tmp_path):
    def overlapping(seed):  # the annotator misjudges rows near the border
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(700, 3)), columns=list("abc"))
        truth = table["a"] > 0
        return table.assign(truth=truth, crowd=table["a"] + rng.normal(0, 1, 700) > 0)

    overlapping(0).to_parquet(source := tmp_path / "crowd.parquet")
    train_denoiser(source, tmp_path / "mine", label="truth", noisy=["crowd"], generated=0)
    target = overlapping(1)
    result = labelsift.audit(
        target.drop(columns="truth"), label="crowd", denoiser=tmp_path / "mine"
    )
    assert result.noise_rate == pytest.approx((target["truth"] != target["crowd"]).mean(), abs=0.05)


def test_real_labels_are_matched_by_class_or_refused(tmp_path):
    def source(crowd):
        table.assign(crowd=crowd).to_csv(path := tmp_path / "source.csv", index=False)
        return read_source(path, "truth", ["crowd"], [], lambda *_: None)

    table = noisy_blobs(0)
    found = source(table.crowd.where(table.index > 2))  # with a gap, pandas writes 1.0
    assert 0.7 < np.mean(found.noisy[0] == found.gold) < 0.9
    with pytest.raises(InputError, match="hardly ever agrees"):
        source(table.crowd.map("class {}".format))
    with pytest.raises(InputError, match="classes that 'truth' lacks, such as 'ones'"):
        source(table.crowd.astype(str).replace("1", "ones"))
    table["truth"] = table.truth.where(table.index < 100)
    with pytest.raises(InputError, match="no row with a label in each"):
        source(table.crowd.where(table.index >= 100))


def test_a_partitioned_folder_is_one_source(tmp_path):
    noisy_blobs(0).to_parquet(tmp_path, partition_cols=["crowd"])
    assert len(read_source(tmp_path, "truth", [], ["crowd"], lambda *_: None).gold) == 250


def test_other_files_and_later_formats_are_refused(tmp_path):
    (path := tmp_path / "model").write_bytes(b"\x80\x04not a denoiser")
    with pytest.raises(InputError, match="Cannot read a denoiser"):
        Denoiser.load(path)
    save_file({}, path, {"labelsift_denoiser": json.dumps({"format_version": 3})})
    with pytest.raises(InputError, match="newer labelsift"):
        Denoiser.load(path)
