from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import load_digits

from labelsift import noise


class Killed(Exception):
    pass


@pytest.fixture
def whole_and_resumed(tmp_path):
    """Fits once without a break, and once more with a kill after every epoch."""
    from labelsift.deep import fit

    def kill(epoch):
        raise Killed

    def fit_twice(*given, **choices):
        whole = fit(*given, **choices)
        choices |= {"checkpoints": tmp_path, "on_epoch": kill}
        for _ in whole.log:
            with pytest.raises(Killed):
                fit(*given, **choices)
        return whole, fit(*given, **choices)

    return fit_twice


@pytest.fixture(scope="session")
def digits():
    """1,500 training rows with half of their labels redrawn, and the rest with true ones."""
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = ((X - X.mean(axis=0)) / (X.std(axis=0) + 1))[order], y[order]
    noisy = noise.corrupt(y[:1500], noise.uniform(10, 0.5)).labels
    return SimpleNamespace(X=X[:1500], noisy=noisy, truth=y[:1500], test=X[1500:], gold=y[1500:])


@pytest.fixture(scope="session")
def squares():
    """Makes images whose class is their brightest channel, with a fifth of the labels wrong."""

    def make(count=60, side=16, seed=0):
        rng = np.random.default_rng(seed)
        truth = np.arange(count) % 3
        images = rng.integers(120, size=(count, side, side, 3)) + 100 * np.eye(3)[truth, None, None]
        noisy = noise.corrupt(truth, noise.symmetric(3, 0.2), rng).labels
        return images.astype(np.uint8), noisy, truth

    return make
