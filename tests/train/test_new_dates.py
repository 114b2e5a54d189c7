import numpy as np
import pandas as pd
import pytest

import labelsift
from labelsift import InputError

# In 4 March and 3 April, swapping day and month also swaps the class.
NEW_DAYS, SEASONS = pd.to_datetime(["2020-03-04", "2020-04-03"]), ["early", "late"]


def trained(spelling, tmp_path):
    days = pd.Timestamp("2020-02-01") + pd.to_timedelta(
        np.random.default_rng(0).integers(100, size=300), "D"
    )
    labels = np.where(days < "2020-03-20", "early", "late")
    table = pd.DataFrame({"day": days.strftime(spelling), "season": labels})
    return labelsift.load_model(labelsift.train_model(table, label="season").save(tmp_path / "m"))


@pytest.mark.parametrize("spelling", ["%m/%d/%Y", "%d/%m/%Y"])
def test_new_dates_that_fit_both_orders_are_read_as_the_training_rows_were(spelling, tmp_path):
    model = trained(spelling, tmp_path)
    assert list(model.predict(pd.DataFrame({"DAY": NEW_DAYS.strftime(spelling)}))) == SEASONS
    # Dates that prove their own order keep it.
    assert list(model.predict(pd.DataFrame({"day": ["04/03/2020", "25/04/2020"]}))) == SEASONS


def test_they_are_refused_if_the_training_rows_do_not_tell(tmp_path):
    with pytest.raises(InputError, match="day or the month first"):
        trained("%Y-%m-%d", tmp_path).predict(pd.DataFrame({"day": NEW_DAYS.strftime("%m/%d/%Y")}))
