"""The classifiers of MeDe's denoiser. Each ends as a `Network` that gives log-odds."""

from collections.abc import Callable

import numpy as np

from labelsift.common.arrays import sigmoid
from labelsift.common.network import Network
from labelsift.common.parallel import blocks

_NETWORK_STEPS = 3_000


def logistic(inputs: np.ndarray, targets: np.ndarray, alpha: float = 1) -> Network:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(alpha=alpha, max_iter=1_000).fit(inputs, targets)
    return Network([fitted.coef_.T.astype(np.float32), fitted.intercept_.astype(np.float32)])


def tuned_logistic(inputs: np.ndarray, targets: np.ndarray) -> Network:
    """With the penalty that ranks the source's held-out rows best.

    Neighbouring epochs are nearly alike, so at alpha = 1 a small source teaches mostly their noise.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV

    grid = {"alpha": np.logspace(4, 0, 5)}
    search = GridSearchCV(LogisticRegression(max_iter=1_000), grid, scoring="roc_auc", refit=False)
    return logistic(inputs, targets, search.fit(inputs, targets).best_params_["alpha"])


def svm(inputs: np.ndarray, targets: np.ndarray) -> Network:
    """Linear, with a sigmoid fitted to its scores."""
    from sklearn.svm import LinearSVC

    fitted = LinearSVC(dual=False).fit(inputs, targets)
    slope, offset = logistic(fitted.decision_function(inputs)[:, None], targets).parameters
    weights, bias = fitted.coef_.T * slope, fitted.intercept_ * slope[0] + offset
    return Network([weights.astype(np.float32), bias.astype(np.float32)])


def network(inputs: np.ndarray, targets: np.ndarray) -> Network:
    """One hidden layer of 64, trained by Adam at 1e-3 for about 3,000 steps or one epoch."""
    rng, batches = np.random.default_rng(0), blocks(len(inputs), 256)
    fitted = Network.fresh([inputs.shape[1], 64, 1], rng)
    for _ in range(int(np.clip(_NETWORK_STEPS / len(batches), 1, 500))):
        order = rng.permutation(len(inputs))
        for rows in (order[batch] for batch in batches):
            layers = fitted.forward(inputs[rows])
            fitted.step(layers, sigmoid(layers[-1]) - targets[rows, None], 1e-3, decay=0)
    return fitted


MODELS: dict[str, Callable[[np.ndarray, np.ndarray], Network]] = {
    "logistic": logistic,
    "tuned-logistic": tuned_logistic,
    "svm": svm,
    "network": network,
}
