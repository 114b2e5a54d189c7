import numpy as np
import pandas as pd
import pytest

import labelsift


@pytest.fixture(scope="module")
def trained():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"shop": rng.choice(["north", "south"], 90), "items": rng.poisson(40, 90)})
    table["discount"] = rng.uniform(5, 40, 90)
    return table, labelsift.train_model(table.assign(sold=table.discount > 20), label="sold")


@pytest.mark.parametrize(
    ("factor", "words"), [(0.01, "100 times smaller"), (1_000, "1,000 times larger"), (3, None)]
)
def test_numbers_in_another_unit_are_pointed_out(trained, factor, words):
    (table, model), notes = trained, []
    model.predict(table.assign(discount=table.discount * factor), on_note=notes.append)
    assert [f"'discount' are about {words}" in note for note in notes] == [True] * bool(words)


def test_one_odd_row_is_no_sign_of_another_unit(trained):
    (table, model), notes = trained, []
    model.predict(table[:1].assign(discount=0.1), on_note=notes.append)
    assert not notes
