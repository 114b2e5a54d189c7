import numpy as np
import pandas as pd
import pytest

import labelsift


@pytest.fixture
def orders():
    """Late ones, and those of some shops, are refunded."""
    rng = np.random.default_rng(0)
    ordered = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(200, size=600), "D")
    days, shop = rng.integers(1, 15, 600), rng.integers(24, size=600)
    table = {"ordered": ordered, "delivered": ordered + pd.to_timedelta(days, "D")}
    return pd.DataFrame(table | {"shop_code": 1_000 + 7 * shop}), (days > 10) | (shop % 3 == 0)


def test_an_audit_sees_the_time_between_dates_and_codes_in_numbers(orders):
    table, refunded = orders
    wrong = np.arange(600) % 12 == 0
    result = labelsift.audit(table, refunded ^ wrong)
    assert wrong[np.argsort(-result.p_wrong)[:50]].mean() > 0.9


def test_a_stored_model_derives_them_for_new_rows(orders, tmp_path):
    table, refunded = orders
    model = labelsift.load_model(labelsift.train_model(table[:500], refunded[:500]).save(tmp_path))
    new = table[500:].astype({"shop_code": float})
    assert np.mean(model.predict(new[new.columns[::-1]]) == refunded[500:]) > 0.95
    assert len(model.predict(new[:2].assign(shop_code=[np.nan, 5]), on_note=print)) == 2


def test_the_few_rows_of_a_code_do_not_vouch_for_each_other():
    rng, product = np.random.default_rng(0), np.arange(600) // 4
    table = pd.DataFrame(rng.normal(4 * np.eye(2)[product % 2])).assign(product_code=product * 3)
    wrong = product % 7 == 0
    assert labelsift.audit(table, product % 2 ^ wrong).p_wrong[wrong].mean() > 0.5
