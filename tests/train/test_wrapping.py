"""A user's estimator gets the columns that it expects."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from labelsift import InputError, RobustClassifier


@pytest.mark.parametrize("seed", range(4))
def test_a_single_gap_is_met_by_the_first_fit(seed):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X.iloc[5, 0] = np.nan
    assert RobustClassifier(RidgeClassifier(), random_state=seed).fit(X, y).score(X, y) > 0.95


def test_columns_picked_by_place_are_never_swapped_for_our_features(trees):
    X, y, _ = trees()
    picking = make_pipeline(make_column_transformer((StandardScaler(), [1, 2])), RidgeClassifier())
    with pytest.raises(ValueError, match="NaN"):
        RobustClassifier(picking).fit(X, y)


def test_a_strict_encoder_inside_another_estimator_meets_every_category(trees):
    X, y, _ = trees()
    X.loc[:9, "soil"] = list("abcdefghij")
    encoding = make_column_transformer((OneHotEncoder(), ["soil"]), (StandardScaler(), ["girth"]))
    voting = VotingClassifier([("one", make_pipeline(encoding, LogisticRegression()))])
    assert len(RobustClassifier(voting).fit(X, y).predict(X)) == len(X)


@pytest.mark.parametrize("backend", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_columns_are_found_by_name_for_an_estimator_that_goes_by_place(backend):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X.columns = [f"c{place}" for place in range(X.shape[1])]
    model = RobustClassifier(LGBMClassifier(n_estimators=10, verbosity=-1, n_jobs=1)).fit(X, y)
    reordered = backend(X.iloc[:, ::-1].assign(extra=1))
    assert np.array_equal(model.predict(reordered), model.predict(X))


def test_columns_may_be_named_by_numbers_and_none_may_be_renamed():
    X, y = load_wine(return_X_y=True)
    model = RobustClassifier(LGBMClassifier(n_estimators=10, verbosity=-1, n_jobs=1)).fit(
        pd.DataFrame(X), y
    )
    reordered = pd.DataFrame(X).iloc[:, ::-1]
    assert model.score(reordered, y) > 0.95
    with pytest.raises(InputError, match="no column '3'"):
        model.predict(reordered.rename(columns={3: "three"}))
