"""Choose the mix of the default model's linear part and its trees."""

import numpy as np

from labelsift.common.views import Views
from labelsift.train.default import MAX_TREE_CLASSES, DefaultModel, Recipe, table_worth
from labelsift.train.holdout import SALT, hold_out
from labelsift.train.intervals import difference

TELLING_ROWS = 3_000
"""More would seldom change the choice."""
_ROUNDS, _MOST_TREES = 80, 8_000  # every round grows a tree for each class
_LINEAR_TRUST = 0.5  # full scores are too sure of the training rows to leave the trees any work
_LEAST_HELD = 30
_LINEAR_ALONE = Recipe(rounds=0, penalty=1 / 30)


def choose_recipe(views: Views, codes: np.ndarray, keys: np.ndarray, seed: int) -> Recipe:
    """Both parts together suit most tables. But trees blur a spectrum's fine contrasts, and on few
    rows of many columns the linear part learns the labels by heart. Rows that share one of
    `keys` are held out together."""
    worth, n_classes = table_worth(views, codes), codes.max() + 1
    rounds = round(min(_ROUNDS, _MOST_TREES / n_classes) * worth) * (n_classes <= MAX_TREE_CLASSES)
    both = Recipe(rounds, _LINEAR_TRUST**worth if rounds else 1, worth)
    assert views.origin is not None
    if not rounds or views.origin.min() < 0:
        return both

    share = min(TELLING_ROWS / len(codes), 1)
    held = hold_out(codes, keys, seed + 2 * SALT, share / 3)
    training = ~hold_out(codes, keys, seed + 2 * SALT, 1 - 2 * share / 3)
    if held.sum() < _LEAST_HELD:
        return both

    def hits(recipe: Recipe) -> np.ndarray:
        model = DefaultModel.fit(views.take(training), codes[training], None, recipe, seed)
        return model.predict_proba(views.take(held)).argmax(axis=1) == codes[held]

    wide = len(views.origin) > training.sum() / 20
    recipes = [both, _LINEAR_ALONE, *[both._replace(trust=0)] * bool(wide)]
    right = dict(zip(recipes, map(hits, recipes), strict=True))
    best = max(recipes, key=lambda recipe: difference(right[recipe], right[both]).low)
    return best if difference(right[best], right[both]).low > 0 else both
