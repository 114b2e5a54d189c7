"""Choose the mix of the default model's linear part and its trees."""

import numpy as np

from labelsift.common.views import Views
from labelsift.train.default import MANY_CLASSES, DefaultModel, Recipe, table_worth
from labelsift.train.holdout import SALT, hold_out
from labelsift.train.intervals import difference

TELLING_ROWS = 3_000
"""More would seldom change the choice."""
_ROUNDS, _MOST_TREES = 80, 8_000  # every round grows a tree for each class
_LINEAR_TRUST = 0.5  # full scores are too sure of the training rows to leave the trees any work
_LEAST_HELD = 30
_MOST_CLASSES, _LEAST_ROWS_A_CLASS = 250, 12
_LINEAR_ALONE = Recipe(rounds=0, penalty=1 / 30), Recipe(rounds=0)


def choose_recipe(views: Views, codes: np.ndarray, keys: np.ndarray, seed: int) -> Recipe:
    """The usual one, unless another clearly beats it. Rows of one key stay together."""
    recipes, share = _recipes(views, codes), min(TELLING_ROWS / len(codes), 1)
    held = hold_out(codes, keys, seed + 2 * SALT, share / 3)
    if len(recipes) == 1 or held.sum() < _LEAST_HELD:
        return recipes[0]
    training = ~hold_out(codes, keys, seed + 2 * SALT, 1 - 2 * share / 3)

    def hits(recipe: Recipe) -> np.ndarray:
        model = DefaultModel.fit(views.take(training), codes[training], None, recipe, seed)
        return model.predict_proba(views.take(held)).argmax(axis=1) == codes[held]

    usual, *others = map(hits, recipes)
    leads = [difference(right, usual, keys=keys[held]).low for right in others]
    return recipes[np.argmax([0, *leads])]


def _recipes(views: Views, codes: np.ndarray) -> list[Recipe]:
    """The usual one first. Both parts together suit most tables. But trees blur a spectrum's fine
    contrasts, and on few rows of many columns the linear part learns the labels by heart."""
    assert views.origin is not None
    n_classes, plain_table = codes.max() + 1, views.plain_table is not None
    worth = table_worth(views, codes)
    if n_classes > MANY_CLASSES:  # trees are slow there, and often worse
        worth_trying = plain_table and n_classes <= min(
            _MOST_CLASSES, len(codes) / _LEAST_ROWS_A_CLASS
        )
        trees = Recipe(_MOST_TREES // n_classes, _LINEAR_TRUST)
        return [Recipe(0, worth=worth), *[trees] * bool(worth_trying)]
    both = Recipe(round(_ROUNDS * worth), _LINEAR_TRUST**worth, worth)
    if not plain_table:
        return [both]
    wide = len(views.origin) > min(len(codes), TELLING_ROWS) / 30
    return [both, *_LINEAR_ALONE, *[both._replace(trust=0)] * wide]
