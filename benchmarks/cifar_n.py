"""CIFAR-N by the practical route: a pretrained encoder, the audit, and a robust head.

    python -m benchmarks.cifar_n

Embedding the 120,000 images takes most of the time, and happens once.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.publishing import RESULTS, markdown, replace_section
from benchmarks.tasks import DATA
from labelsift import audit
from labelsift.deep import fit
from labelsift.features.images import PHOTO_MODEL, choose_frame, embed_images

BEST_PUBLISHED = {
    ("cifar10n", "noisy_aggregate"): 97.7,
    ("cifar10n", "noisy_worst"): 96.3,
    ("cifar100n", "noisy_fine"): 73.8,
}


def embedded(name):
    frame = pd.read_parquet(DATA / f"{name}.parquet")
    cells = [cell["bytes"] for cell in frame.pop("image")]
    vectors = embed_images(cells, choose_frame(cells, PHOTO_MODEL), PHOTO_MODEL)
    training = (frame.split == "train").to_numpy()
    vectors -= vectors[training].mean(axis=0)
    vectors /= vectors[training].std()
    return (
        frame[training],
        vectors[training],
        frame.gold[~training].to_numpy(str),
        vectors[~training],
    )


def heads(vectors, noisy, gold):
    """Each route's name, and a function from vectors to probabilities."""

    def logistic(labels, weights=None):
        model = LogisticRegression(alpha=1 / 0.003, tol=1e-3)
        return model.fit(vectors, labels, weights).predict_proba

    yield "Logistic regression on the noisy labels", logistic(noisy)
    yield "MLP, ce", fit(vectors, noisy, "ce", epochs=15).predict_proba
    result = audit(vectors, noisy)
    yield "The audit, then weighted logistic regression", logistic(noisy, (1 - result.p_wrong) ** 2)
    fixed = np.where(result.p_wrong > 0.5, result.assessment.alternative, noisy)
    assert result.assessment.labels.codes.tolist() == noisy.tolist()
    yield "The audit, then MLP, elr", fit(vectors, fixed, "elr", epochs=15).predict_proba
    yield "*MLP, ce, on the true labels*", fit(vectors, gold, "ce", epochs=15).predict_proba


def evening(probs):
    """Factors for the classes under which the training images fall evenly into them.

    Annotators favour some classes. ProMix too assumes that the true ones are equally large.
    """
    factors = np.ones(probs.shape[1])
    for _ in range(50):
        sharp = (probs * factors) ** 3
        shares = (sharp / sharp.sum(axis=1, keepdims=True)).mean(axis=0)
        factors /= (shares * len(shares)) ** (1 / 3)
    return factors


def main():
    rows = []
    for (name, column), best in BEST_PUBLISHED.items():
        frame, vectors, truth, test = embedded(name)
        classes, gold = np.unique(frame.gold.to_numpy(str), return_inverse=True)
        noisy = np.searchsorted(classes, frame[column].to_numpy(str))
        task = f"{name} {column.removeprefix('noisy_')}"
        for route, predict in heads(vectors, noisy, gold):
            both = predict(test), predict(test) * evening(predict(vectors).astype(np.float64))
            scores = (100 * np.mean(classes[probs.argmax(axis=1)] == truth) for probs in both)
            rows.append((route, task, "{:.1f} / {:.1f}".format(*scores)))
            print(*rows[-1], flush=True)
        rows.append(("Best published (ProMix, no pretraining)", task, str(best)))
    results = pd.DataFrame(rows, columns=["Route", "task", "accuracy"])
    results.to_csv(RESULTS / "cifar_n.csv", index=False)
    table = results.pivot_table("accuracy", "Route", "task", "first", sort=False).reset_index()
    replace_section("reproducing.md", "cifar-n", markdown(table))


if __name__ == "__main__":
    main()
