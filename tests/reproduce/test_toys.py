import doctest
from pathlib import Path

import numpy as np
import pytest

from labelsift.reproduce import toys

ROOT = Path(__file__).parents[2]


def test_the_table():
    assert toys.table_accuracy(4)[1] < 0.75
    assert toys.table_accuracy(8) == (1, 0.75)
    assert toys.table_accuracy(32) == (0.75, 1)


@pytest.mark.parametrize("shape", ["moons", "circles"])
def test_the_three_regimes(shape):
    def accuracy(rows, seeds):
        fits = (toys.fit_shape(shape, rows, seed) for seed in range(seeds))
        return np.mean([toys.shape_accuracy(shape, *fit) for fit in fits], axis=0)

    assert accuracy(8, 1)[0] == 1
    training, clean = accuracy(100, 2)
    assert training > 0.93
    assert 0.65 < clean < 0.85
    training, clean = accuracy(5_000, 1)
    assert 0.72 < training < 0.78
    assert clean > 0.97


def test_the_examples_in_the_theory_page():
    failed, tried = doctest.testfile(str(ROOT / "docs" / "theory.md"), module_relative=False)
    assert tried > failed == 0
