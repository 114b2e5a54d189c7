import numpy as np
import pytest

from labelsift import InputError
from labelsift.noise import bounds

NOISE = [[0.7, 0.3], [0.2, 0.8]]


def symmetric(n_classes, rate):
    matrix = np.full((n_classes, n_classes), rate / (n_classes - 1))
    np.fill_diagonal(matrix, 1 - rate)
    return matrix


def near(value):
    return pytest.approx(value, abs=5e-7)


@pytest.mark.parametrize(
    ("rows", "delta", "options", "gap"),
    [
        (1_000, 0.01, {}, 0.047985),
        (5_000, 0.01, {}, 0.021460),
        (5_000, 0.05, {}, 0.017308),
        (14_000, 0.01, {}, 0.012825),
        (1_000, 0.01, {"two_sided": True}, 0.051470),
        (5_000, 0.01, {"models": 200}, 0.031470),
    ],
)
def test_validation_gap(rows, delta, options, gap):
    assert bounds.validation_gap(rows, delta, **options) == near(gap)


@pytest.mark.parametrize(("gap", "rows"), [(0.05, 922), (0.01, 23_026)])
def test_validation_size_is_the_smallest_that_will_do(gap, rows):
    assert bounds.validation_size(gap, 0.01) == rows
    assert bounds.validation_gap(rows, 0.01) <= gap < bounds.validation_gap(rows - 1, 0.01)


def test_a_gap_in_clean_accuracy_needs_more_rows():
    assert bounds.validation_size(0.1, 0.01, margin=0.5) == 922


@pytest.mark.parametrize(
    ("rows", "dimension", "delta", "gap"),
    [(10**4, 10, 0.05, 0.268910), (10**6, 10, 0.05, 0.033038), (10**6, 100, 0.01, 0.093652)],
)
def test_training_gap(rows, dimension, delta, gap):
    assert bounds.training_gap(rows, dimension, delta) == near(gap)


def test_theorem_one_on_two_classes():
    assert bounds.accuracy_ceiling(NOISE) == near(0.75)
    assert bounds.dominance_margin(NOISE) == near(0.4)
    assert bounds.noisy_accuracy(NOISE, [[0.9, 0.1], [0.2, 0.8]]) == near(0.67)
    assert bounds.clean_error_bound(0.67, NOISE) == near(0.20)
    assert bounds.noisy_accuracy(NOISE, np.eye(2)) == near(0.75)
    assert bounds.noisy_accuracy(NOISE, NOISE) == near(0.63)


def test_theorem_one_is_exact_under_symmetric_noise():
    noise = symmetric(10, 0.4)
    accuracy = bounds.noisy_accuracy(noise, symmetric(10, 0.1))
    assert accuracy == near(0.544444)
    assert bounds.dominance_margin(noise) == near(0.555556)
    assert bounds.clean_error_bound(accuracy, noise) == near(0.1)
    assert bounds.clean_accuracy(accuracy, 0.4, 10) == near(0.9)


def test_theorem_one_holds_for_random_noise_models_and_priors():
    rng = np.random.default_rng(0)
    for _ in range(200):
        noise = 0.55 * np.eye(4) + 0.45 * rng.dirichlet(np.ones(4), 4)
        model = 0.8 * np.eye(4) + 0.2 * rng.dirichlet(np.ones(4), 4)
        priors = rng.dirichlet(np.ones(4))
        accuracy = bounds.noisy_accuracy(noise, model, priors)
        assert accuracy < bounds.accuracy_ceiling(noise, priors)
        assert 1 - priors @ model.diagonal() <= bounds.clean_error_bound(accuracy, noise, priors)


@pytest.mark.parametrize("noise", [[[0.5, 0.5], [0, 1]], symmetric(10, 0.9), symmetric(3, 2 / 3)])
def test_noise_without_a_dominant_diagonal_is_refused(noise):
    assert bounds.is_diagonally_dominant(NOISE)
    assert not bounds.is_diagonally_dominant(noise)
    with pytest.raises(InputError, match="not diagonally dominant"):
        bounds.clean_error_bound(0.3, noise)


@pytest.mark.parametrize(
    ("call", "word"),
    [
        (lambda: bounds.validation_gap(0), "rows"),
        (lambda: bounds.validation_gap(10, 1.5), "delta"),
        (lambda: bounds.validation_size(0), "gap"),
        (lambda: bounds.training_gap(5, 10), "at least 10"),
        (lambda: bounds.dominance_margin([[0.5, 0.2], [0, 1]]), "sum to 1"),
        (lambda: bounds.dominance_margin([0.5, 0.5]), "square"),
        (lambda: bounds.noisy_accuracy(NOISE, np.eye(3)), "classes"),
        (lambda: bounds.accuracy_ceiling(NOISE, [1, 1]), "priors"),
        (lambda: bounds.clean_accuracy(80, 0.1, 2), "accuracy"),
    ],
)
def test_bad_arguments_are_named(call, word):
    with pytest.raises(InputError, match=word):
        call()
