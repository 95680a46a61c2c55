import numpy as np
import pandas as pd
import polars as pl
import pytest

from eddyline.cluster.fading import Clock

DATES = np.array(["1970-01-01T00:01:00", "1970-01-01T00:01:01.5"], "datetime64[ms]")


@pytest.mark.parametrize(
    "dates",
    [
        DATES,
        pd.Series(DATES.astype("M8[ns]")),
        pl.Series(DATES.astype("M8[us]")),
        DATES.view("m8[ms]"),
    ],
)
def test_dates_count_in_seconds_whatever_their_unit(dates):
    assert Clock().advance(2, dates)[1].tolist() == [60, 61.5]


def test_a_missing_date_is_refused():
    with pytest.raises(ValueError, match="timestamps"):
        Clock().advance(1, np.array(["NaT"], "M8[s]"))
