"""The engine under the methods."""

import io
import json
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from labelsift import InputError, noise
from labelsift.deep import fit, inputs
from labelsift.deep.loops import record_trajectories, single
from labelsift.deep.mixing import MixMatch
from labelsift.deep.report import NetworkReport
from labelsift.deep.schedules import Cosine, Linear, Steps
from labelsift.denoiser.published import MetaDenoiser


def accuracy(networks, digits):
    return np.mean(networks.predict(digits.test) == digits.gold)


def test_the_teacher_is_the_earliest_best_epoch_and_beats_the_last(digits):
    fitted = fit(digits.X, digits.noisy, nts=True, watch=(digits.test, digits.gold))
    teacher, student = fitted.log[:30], fitted.log[30:]
    for name, log in (("NT", teacher), ("NS", student)):
        best = max(log, key=lambda epoch: epoch.validation)
        assert fitted.report.accuracy[name].value == best.validation
        assert accuracy(fitted.networks[name], digits) == best.test
    last, nt, ns = (accuracy(each, digits) for each in fitted.networks.values())
    assert min(nt, ns) > last + 0.04
    assert fitted.report.chosen == "NS"


def test_held_out_rows_never_reach_a_method_and_watched_ones_decide_nothing(digits):
    seen = []

    def spy(run):
        seen.append(run.labels.numpy())
        learner = run.learner()
        for _ in run.epochs(learner):
            single(run, learner)

    plain = fit(digits.X, digits.noisy, spy, epochs=2)
    watched = fit(digits.X, digits.noisy, spy, epochs=2, watch=(digits.test, digits.gold))
    assert 140 <= plain.held_out.sum() <= 150
    assert np.array_equal(seen[0], digits.noisy[~plain.held_out])
    assert np.array_equal(plain.predict_proba(digits.test), watched.predict_proba(digits.test))


def test_reviewed_labels_are_trusted_and_survive_the_teacher(digits):
    wrong, seen = digits.noisy != digits.truth, []

    def spy(run):
        from labelsift.deep.selectors import Split

        nothing = Split.of(torch.zeros(run.size, dtype=bool))
        seen.append((run.labels.numpy(), run.selected(None, nothing).mask.numpy()))
        learner = run.learner()
        for _ in run.epochs(learner):
            single(run, learner)

    kept = ~fit(digits.X, digits.noisy, spy, epochs=2, nts=True, reviewed=wrong).held_out
    assert np.array_equal(seen[0][1], wrong[kept])
    assert np.array_equal(seen[1][0][wrong[kept]], digits.noisy[kept & wrong])
    assert not np.array_equal(seen[1][0], seen[0][0])


def test_a_checkpoint_is_chosen_over_the_last_only_beyond_chance():
    last = np.arange(200) < 100
    about = {"method": "", "network": "", "epochs": 1}

    def chosen(lead, robust):
        right = {"Last": last, "NT": np.arange(200) < 100 + lead}
        return NetworkReport.judging(right, robust, **about).chosen

    assert [chosen(2, True), chosen(20, True), chosen(2, False)] == ["Last", "NT", "NT"]


def test_batches_have_one_shape_and_cover_every_row(digits):
    def spy(run):
        batches = list(run.batches())
        assert {len(batch) for batch in batches} == {32}
        assert set(torch.cat([batch.index for batch in batches]).tolist()) == set(range(100))
        for batch in batches:
            assert np.allclose(batch.inputs, digits.X[batch.index], atol=1e-6)
            assert np.array_equal(batch.labels, digits.noisy[batch.index])
        record_trajectories(run, 3, final=True)

    fit(digits.X[:100], digits.noisy[:100], spy, batch_size=32, augment="none")


def test_the_mixmatch_step_against_a_naive_one(digits):
    def spy(run):
        learner, peer, trust = run.learner(), run.learner(), torch.rand(run.size)
        x, u = (next(run.batches(["weak", "weak"], size=size)) for size in (6, 4))
        run.chance.restart(1)
        ours = MixMatch(run, 25, 1, peer=peer, trust=trust, prior=True)(learner, x, u)

        def mean(network, batch):
            return sum(network(view).softmax(1) for view in batch.views).detach() / 2

        w = trust[x.index, None]
        tx = (w * torch.eye(10)[x.labels] + (1 - w) * mean(learner, x)) ** 2
        tu = (mean(learner, u) + mean(peer, u)) ** 2
        targets = torch.cat([tx, tx, tu, tu])
        targets, stack = targets / targets.sum(1, keepdim=True), torch.cat([*x.views, *u.views])
        run.chance.restart(1)
        share, order = run.chance.beta(4), run.chance.permutation(20)
        share = max(share, 1 - share)
        p = learner(share * stack + (1 - share) * stack[order]).softmax(1)
        targets = share * targets + (1 - share) * targets[order]
        naive = -(targets * p.log())[:12].sum() / 12 + (0.1 * (0.1 / p.mean(0)).log()).sum()
        naive += 25 / 16 * (p - targets)[12:].square().mean()
        assert ours.item() == pytest.approx(naive.item(), rel=1e-5)
        record_trajectories(run, 3, final=True)

    fit(digits.X[:100], digits.noisy[:100], spy, network="linear", epochs=300, balanced=True)


@pytest.mark.parametrize("final", ["supervised", "ascent", "mixmatch"])
def test_mede_with_a_denoiser_from_another_set(final, digits, tmp_path):
    rng, recorded = np.random.default_rng(0), []
    truth = np.arange(600) % 4
    source = 1.5 * rng.normal(size=(4, 30))[truth] + rng.normal(size=(600, 30))
    noisy = np.where(rng.random(600) < 0.4, (truth + rng.integers(1, 4, 600)) % 4, truth)
    fit(
        source,
        noisy,
        lambda run: recorded.append(record_trajectories(run, 8, final=True)),
        validation=0,
    )
    MetaDenoiser.fit(recorded[0], noisy == truth).save(tmp_path / "mede-c")
    choices = {"denoiser": tmp_path / "mede-c", "tau": 0.55, "final": final, "epochs": 15}
    fitted = fit(digits.X, digits.noisy, "mede", **choices)
    assert sum(epoch.stage == "recording" for epoch in fitted.log) == 8
    assert "trusted 55.0%" in str(fitted.report)
    assert accuracy(fitted.networks["Last"], digits) > 0.9


def test_streamed_images_train_as_resident_ones(squares, monkeypatch):
    images, noisy, truth = squares()
    cells = np.empty(len(images), object)
    for row, image in enumerate(images):
        Image.fromarray(image).save(file := io.BytesIO(), "png")
        cells[row] = file.getvalue()
    resident = inputs.Images.from_files(cells, 16)
    monkeypatch.setattr(inputs, "RESIDENT_BYTES", 1_000)
    streamed = inputs.Images.from_files(cells, 16)
    assert streamed.streamed and not resident.streamed
    runs = [fit(each, noisy, "elr", epochs=8, batch_size=16) for each in (resident, streamed)]
    assert np.array_equal(*(run.predict_proba(images) for run in runs))
    assert np.mean(runs[0].predict(images) == truth) > 0.9


def test_bfloat16_learns_too(squares):
    images, noisy, truth = squares()
    fitted = fit(images, noisy, "gce", epochs=5, batch_size=16, precision="bfloat16")
    assert np.mean(fitted.predict(images) == truth) > 0.9


def test_a_users_module_is_left_as_it_was(digits):
    module = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 10))
    before = [parameter.clone() for parameter in module.parameters()]
    fitted = fit(digits.X, digits.noisy, "coteaching", network=module, noise_rate=0.45, epochs=25)
    assert all(map(torch.equal, before, module.parameters(), strict=True))
    first, second = (network.head.weight for network in fitted.networks["Last"].networks)
    assert not torch.allclose(first, second, atol=0.01)
    assert accuracy(fitted, digits) > 0.8


WORKER = """
import json, os, sys
import numpy as np
from torch import nn
from labelsift.deep import fit

rng = np.random.default_rng(0)
X, y = rng.normal(size=(101, 6)), rng.integers(3, size=101)
smooth = lambda: nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 3))
results = {
    method: fit(X, y, method, network=smooth, epochs=4, batch_size=15, nts=True).predict_proba(X)
    for method in ("ce", "sop", "dmi", "dividemix", "promix", "mede")
}
results["batch norm"] = fit(X, y, "elr", epochs=2, checkpoints="checkpoints").predict_proba(X)
with open(f"{os.environ.get('RANK', 'alone')}.json", "w") as file:
    json.dump({name: probs.tolist() for name, probs in results.items()}, file)
"""


def test_two_processes_train_as_one_does(tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run(
        [sys.executable, *launcher, "--nproc-per-node=2", "worker.py"], cwd=tmp_path, check=True
    )
    assert len(list((tmp_path / "checkpoints").iterdir())) == 1
    subprocess.run([sys.executable, "worker.py"], cwd=tmp_path, check=True)
    first, second, alone = (
        json.loads((tmp_path / f"{n}.json").read_text()) for n in (0, 1, "alone")
    )
    assert first == second
    for name in alone:
        assert np.allclose(first[name], alone[name], atol=1e-3), name


def test_other_settings_or_data_do_not_take_up_a_checkpoint(digits, tmp_path):
    ran = []
    choices = {"checkpoints": tmp_path, "on_epoch": ran.append, "epochs": 1}
    X, y = digits.X[:50], digits.noisy[:50]
    for arguments in ((X, y), (X, y), (X + 1, y), (X, y[::-1]), (X, y, "gce")):
        fit(*arguments, **choices)
    fit(X, y, "gce", q=0.5, **choices)
    assert len(ran) == len(list(tmp_path.iterdir())) == 5

    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="Delete it to start again"):
        fit(X, y, **choices)


def test_schedules():
    assert [Cosine(0.01)(done) for done in (0, 0.5, 1)] == pytest.approx([1, 0.505, 0.01])
    assert [Cosine(0, 0.2, 0.6)(done) for done in (0.1, 0.2, 0.9)] == pytest.approx([0.5, 1, 0])
    assert [Steps((0.3, 0.6), 0.2)(done) for done in (0, 0.3, 0.7)] == pytest.approx([1, 0.2, 0.04])
    assert [Linear(0.4)(done) for done in (0.2, 0.7)] == pytest.approx([1, 0.5])


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"method": "dividmix"}, "Did you mean dividemix"),
        ({"method": "elr", "q": 1}, "no option 'q'. Its own: beta, strength"),
        ({"method": "gce", "q": "high"}, "cannot be the text"),
        ({"method": "elr", "selector": "meta"}, "no use for a selector"),
        ({"method": "ce", "noise_rate": 0.2}, "coteaching, sigua, mede"),
        ({"method": "mede", "final": "other"}, "mixmatch, supervised, ascent"),
        ({"method": "mede", "gamma": 0.1}, "only for final=ascent"),
        ({"method": "mede", "final": "supervised", "strength": 5}, "only for final=mixmatch"),
        ({"method": "mede", "tau": 0.9, "noise_rate": 0.5}, "only one of the two"),
        ({"method": "dividemix", "alpha": -1}, "alpha is 0, for no mixing, or more"),
        ({"optimiser": "adam", "momentum": 0.5}, "no use for a momentum"),
        ({"balanced": "no"}, "true or false"),
        ({"compile": "off"}, "true or false"),
        ({"keys": range(10)}, "100 rows, but keys"),
        ({"reviewed": [3, 5]}, "100 rows, but reviewed"),
        ({"reviewed": range(100)}, "True or False"),
        ({"held_out": (np.zeros((1, 64)), [10])}, "label 10, but there are only 10 classes"),
        ({"epochs": 0}, "between 1 and"),
        ({"epochs": "many"}, "between 1 and"),
        ({"augment": "wild"}, "one of none, weak"),
        ({"network": "resnet18"}, "is for images"),
        ({"device": "abacus"}, "cannot use the device"),
        ({"nts": True, "validation": 0}, "NTS needs held-out rows"),
        ({"rate": 100, "network": "linear", "decay": 5}, "diverged"),
    ],
)
def test_refusals(choices, message, digits):
    with pytest.raises(InputError, match=message):
        fit(digits.X[:100], digits.noisy[:100], **choices)


@pytest.mark.parametrize(
    "choices",
    [
        {"method": "dividemix", "alpha": 0},
        {"method": "gce", "q": 0},
        {"method": "gce", "reviewed": [0, 1] * 20},
    ],
)
def test_edge_values_and_plain_lists_are_taken(choices, digits):
    fitted = fit(digits.X[:40], digits.noisy[:40], epochs=3, **choices)
    assert np.isfinite(fitted.predict_proba(digits.test)).all()


def test_bad_arrays(digits):
    X, y = digits.X[:50], digits.noisy[:50]
    cases = {
        "50 rows but 49": (X, y[1:]),
        "class numbers from 0": (X, y.astype(str)),
        "gaps": (X * np.nan, y),
        "not all numbers": (X.astype(str), y),
        "uint8 images": (X.reshape(50, 8, 8), y),
        "two classes": (X, y * 0),
    }
    for message, arguments in cases.items():
        with pytest.raises(InputError, match=message):
            fit(*arguments)


def test_noise_simulated_with_the_same_seed_is_held_out_like_any_other():
    noisy = noise.corrupt(np.arange(2_000) % 4, noise.symmetric(4, 0.2), seed=0)
    held = fit(np.zeros((2_000, 3)), noisy.labels, network="linear", epochs=1, seed=0).held_out
    assert noisy.wrong[held].mean() == pytest.approx(0.2, abs=0.08)


@pytest.mark.parametrize("method", ["mede", "jnpl", "coteaching"])
def test_a_users_head_is_redrawn_only_for_the_second_of_a_pair(method, digits):
    module, still = nn.Linear(64, 10), {"rate": 1e-12, "decay": 0, "epochs": 1}
    fitted = fit(digits.X[:40], digits.noisy[:40], method, network=module, **still)
    kept = [torch.allclose(n.head.weight, module.weight) for n in fitted.networks["Last"].networks]
    assert kept == [True, False][: 1 + (method == "coteaching")]


def test_a_second_batch_size_leaves_compiled_networks_with_fixed_shapes(digits, monkeypatch):
    fixed = []

    def backend(graph, inputs):
        fixed.append(not any(isinstance(each, torch.SymInt) for each in inputs))
        return graph

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    for size in (20, 30):
        fit(digits.X[:60], digits.noisy[:60], epochs=1, batch_size=size, compile=True, device="cpu")
    assert fixed == [True, True]
