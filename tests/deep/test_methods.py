"""One suite over every method."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn

from labelsift.deep import METHODS, Run, fit, selectors
from labelsift.deep.hardware import Hardware
from labelsift.deep.learner import Learner
from labelsift.deep.networks import build_network
from labelsift.deep.settings import Settings

each_method = pytest.mark.parametrize("method", METHODS)
SELECTING = [name for name, method in METHODS.items() if "selector" in method.reads]
QUICK = {"epochs": 5, "batch_size": 32}


def tiny_cnn():
    layers = nn.Conv2d(3, 8, 3, 2), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(0.1)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3))


def test_the_list_is_that_of_the_papers():
    assert " ".join(METHODS) == (
        "ce gce dmi coteaching sigua pencil jnpl moit moit+ dividemix elr elr+ unicon sop sop+ pes "
        "pes-semi cores cores-star promix mede"
    )


@each_method
def test_it_learns_with_half_the_labels_redrawn(method, digits):
    fitted = fit(digits.X, digits.noisy, method)
    assert np.mean(fitted.predict(digits.test) == digits.gold) >= 0.85
    last = np.mean(fitted.networks["Last"].predict(digits.test) == digits.gold)
    assert last < 0.88 if method == "ce" else last >= 0.88


@each_method
def test_a_run_killed_after_every_epoch_ends_as_an_unbroken_one(method, squares, whole_and_resumed):
    images, noisy, _ = squares(48, side=8)
    choices = {"network": tiny_cnn, "nts": True, "epochs": 4, "batch_size": 24}
    whole, resumed = whole_and_resumed(images, noisy, method, **choices)
    assert [epoch.loss for epoch in resumed.log] == [epoch.loss for epoch in whole.log]
    assert list(whole.networks) == ["Last", "NT", "NS"]
    for name, networks in whole.networks.items():
        ours = resumed.networks[name].predict_proba(images)
        assert np.array_equal(ours, networks.predict_proba(images))


@each_method
def test_the_seed_matters_and_global_state_is_left_alone(method, digits):
    state = torch.get_rng_state()
    runs = [fit(digits.X[:60], digits.noisy[:60], method, epochs=1, seed=seed) for seed in (0, 1)]
    assert not np.allclose(*(run.predict_proba(digits.test) for run in runs))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("method", [*SELECTING, "mede"])
@pytest.mark.parametrize("trusted", [0, 1, 63, 64])
def test_it_copes_with_an_empty_or_tiny_part(method, trusted, digits, monkeypatch):
    def selected(run, learner, own, index=None):
        rows = torch.arange(run.size) if index is None else index
        return selectors.Split.of(rows < trusted)

    monkeypatch.setattr(Run, "selected", selected)
    fitted = fit(digits.X[:64], digits.noisy[:64], method, **QUICK)
    assert np.isfinite(fitted.predict_proba(digits.test)).all()
    if trusted == 0 and method in ("dividemix", "mede", "pes"):
        assert "no label was trusted" in str(fitted.report)


@pytest.mark.parametrize("method", SELECTING)
def test_the_meta_denoiser_can_take_the_selectors_place(method, digits):
    choices = {"epochs": 8, "batch_size": 64, "validation": 0}
    own, meta = (
        fit(digits.X[:128], digits.noisy[:128], method, selector=selector, **choices)
        for selector in ("own", "meta")
    )
    assert not np.array_equal(own.predict_proba(digits.test), meta.predict_proba(digits.test))


def test_a_pass_can_count_for_several_in_the_running_statistics():
    inputs, settings = torch.randn(8, 3, 8, 8) + 3, Settings().suited((3, 8, 8), 8)
    network = build_network("small-cnn", (3, 8, 8), 2)
    once, often = (Learner(deepcopy(network), settings, Hardware(inputs.device)) for _ in range(2))
    with once.counting(4):
        once(inputs)
    for learner in (once, *[often] * 5):
        learner(inputs)
    once.train(False)
    often.train(False)
    assert torch.allclose(once(inputs), often(inputs), atol=1e-4)


@pytest.mark.parametrize("method", ["pencil", "sop", "sop+", "elr", "elr+"])
def test_what_is_learnt_of_each_row_never_corrects_a_reviewed_label(method, digits, monkeypatch):
    kept, keep, reviewed = [], Run.keep, np.arange(60) < 30
    monkeypatch.setattr(Run, "keep", lambda run, thing: kept.append(thing) or keep(run, thing))
    fit(digits.X[:60], digits.noisy[:60], method, reviewed=reviewed, validation=0, **QUICK)
    given = torch.eye(10)[digits.noisy[:60]]
    right = {"targets": given, "label_logits": 10 * given, "u": torch.zeros(60, 1)}
    ((name, state),) = ((n, s) for n, s in kept[-1].state_dict().items() if n in right)
    moved = (state - right[name]).abs().amax(dim=1) > 1e-7
    assert moved[30:].any() and not moved[:30].any()
