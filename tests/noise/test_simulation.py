import numpy as np
import pytest

from labelsift import InputError, noise

Y10 = np.arange(20_000) % 10
Y100 = np.arange(20_000) % 100


@pytest.mark.parametrize(
    ("y", "matrix", "share"),
    [
        (Y10, noise.symmetric(10, 0.4), 0.4),
        (Y10, noise.uniform(10, 0.5), 0.45),
        (Y10, noise.pair_flip(10, 0.3), 0.3),
        (Y10, noise.cifar10_map(0.4), 0.2),
        (Y10, noise.stl10_map(0.4), 0.2),
        (Y100, noise.cifar100_superclass(0.3), 0.3),
        (Y100, noise.cifar100_blocks(0.3), 0.3),
    ],
)
def test_each_matrix_gives_its_share_of_wrong_labels(y, matrix, share):
    noisy = noise.corrupt(y, matrix, seed=1)
    assert noisy.rate == pytest.approx(share, abs=0.012)
    assert np.array_equal(noisy.wrong, noisy.labels != y)
    assert (matrix[y, noisy.labels] > 0).all()


def test_the_maps_send_classes_where_the_papers_do():
    assert noise.cifar10_map(1).argmax(axis=1).tolist() == [0, 1, 0, 5, 7, 3, 6, 7, 8, 1]
    assert noise.stl10_map(1).argmax(axis=1).tolist() == [0, 0, 2, 5, 6, 3, 6, 7, 8, 2]
    assert noise.pair_flip(3, 1).argmax(axis=1).tolist() == [1, 2, 0]
    assert noise.cifar100_blocks(1).argmax(axis=1)[:6].tolist() == [1, 2, 3, 4, 0, 6]


def test_only_six_block_flips_stay_inside_a_superclass():
    same_group = np.linalg.matrix_power(noise.cifar100_superclass(0.5), 5) > 0
    assert (same_group.sum(axis=1) == 5).all()
    assert (same_group * noise.cifar100_blocks(1)).sum() == 6


def test_the_seed_decides_the_labels_and_global_state_does_not():
    matrix = noise.symmetric(10, 0.3)
    first = noise.corrupt(Y10, matrix, seed=3).labels
    assert np.array_equal(first, noise.corrupt(Y10, matrix, seed=3).labels)
    assert not np.array_equal(first, noise.corrupt(Y10, matrix, seed=4).labels)


@pytest.mark.parametrize("shared", [False, True])
def test_instance_dependent_noise_sends_equal_rows_to_the_same_class(shared):
    kinds = np.random.default_rng(0).uniform(0, 255, (40, 50))
    kind = np.arange(len(Y10)) % 40
    noisy = noise.instance_dependent(kinds[kind], Y10, 0.3, shared=shared)
    assert noisy.rate == pytest.approx(0.3, abs=0.015)
    targets = [set(noisy.labels[noisy.wrong & (kind == k)]) for k in range(40)]
    assert np.mean([len(found) == 1 for found in targets]) > 0.9


def test_ambiguous_noise_and_weak_annotators_pick_the_hard_rows():
    y, hard = np.zeros(2_000, int), np.arange(2_000) < 1_000
    probs = np.where(hard[:, None], [0.5, 0.49, 0.01], [0.98, 0.01, 0.01])
    for noisy in (noise.ambiguous(probs, y, 0.1), noise.weak_annotator(np.log(probs), y, 0.1)):
        assert noisy.rate == pytest.approx(0.1, abs=0.002)
        assert hard[noisy.wrong].mean() > 0.9
        assert (noisy.labels[noisy.wrong] == 1).mean() > 0.9


def test_rules_vote_for_the_class_that_they_favour():
    y = np.array([0, 0, 1, 1, 1])
    cues = np.array([[1], [1], [1], [0], [0]], bool)
    assert noise.rule_votes(cues, y, fallback=y).labels.tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: noise.corrupt([0, 1], [[0.5, 0.4], [0, 1]]), "sum to 1"),
        (lambda: noise.corrupt([0, 1], [[1.5, -0.5], [0, 1]]), "0 or more"),
        (lambda: noise.corrupt([0, 1], [[1, 0]]), "square"),
        (lambda: noise.corrupt([0, 2], np.eye(2)), "only 2 classes"),
        (lambda: noise.corrupt(["a", "b"], np.eye(2)), "class numbers"),
        (lambda: noise.symmetric(3, 15), "between 0 and 1"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises(InputError, match=words):
        call()
