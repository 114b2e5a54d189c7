import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import HashingVectorizer

NAMES = np.array(["ash", "birch", "cedar"], object)


@pytest.fixture(scope="session")
def trees():
    """Make (inputs, noisy labels, true labels): numbers with gaps, and a category."""

    def make(rows=600, noise=0.25, seed=0):
        rng = np.random.default_rng(seed)
        points, truth = make_blobs(rows, centers=4 * np.eye(3), random_state=seed)
        frame = pd.DataFrame(points.round(3), columns=["height", "girth", "leaf"])
        frame["soil"] = np.where(rng.random(rows) < 0.2 + 0.3 * truth, "clay", "sand")
        frame.loc[rng.random(rows) < 0.05, "leaf"] = np.nan
        noisy = (truth + (rng.random(rows) < noise) * rng.integers(1, 3, rows)) % 3
        return frame, NAMES[noisy], NAMES[truth]

    return make


@pytest.fixture
def reviews(monkeypatch):
    """(texts, noisy labels, true labels), with an encoder that needs no download."""

    def embed(texts, model, progress):
        return HashingVectorizer(n_features=64).transform(texts).toarray().astype(np.float32)

    monkeypatch.setattr("labelsift.features.featurizer.embed_texts", embed)
    rng = np.random.default_rng(0)
    words = {
        "good": ["lovely", "superb", "charming", "fine", "warm", "the", "film", "was"],
        "bad": ["dull", "awful", "tedious", "weak", "cold", "the", "film", "was"],
    }
    truth = rng.choice(list(words), 300)
    noisy = np.where(rng.random(300) < 0.3, rng.choice(list(words), 300), truth)
    return [" ".join(rng.choice(words[label], 9)) for label in truth], noisy, truth
