import numpy as np
import pytest

from eddyline.detect.context import Clock

STEADY = 1.7e9 + np.arange(3000.0)


@pytest.mark.parametrize("absurd", [0, 4.07e9, np.nan, np.inf, -1e308])
@pytest.mark.parametrize("row", [0, 1, 4, 50])
def test_one_absurd_timestamp_moves_the_clock_by_a_record_at_most(absurd, row):
    readings = Clock().advance(np.insert(STEADY, row, absurd))
    assert np.abs(np.delete(readings.elapsed, row) - Clock().advance(STEADY).elapsed).max() <= 1
    assert np.abs(readings.ts[5:] - STEADY[4:]).max() <= 3


def test_late_records_neither_stop_nor_hurry_it():
    elapsed = Clock().advance(STEADY - np.random.default_rng(0).exponential(60, 3000)).elapsed
    assert (np.diff(elapsed) >= 0).all()
    assert elapsed[-1] == pytest.approx(3000, abs=100)


def test_a_gap_counts_as_a_day_at_most():
    clock = Clock()
    clock.advance(np.append(STEADY, STEADY + 1e9))
    assert clock.elapsed == pytest.approx(6000 + 86_400, abs=10)
    assert clock.now == STEADY[-3] + 1e9


@pytest.mark.parametrize("start", [STEADY + 7200, [4e9] * 5])
def test_it_runs_on_after_the_log_goes_back(start):
    clock = Clock()
    clock.advance(start)
    elapsed = clock.advance(STEADY).elapsed
    assert (np.diff(elapsed) >= 0).all()
    assert elapsed[-1] - elapsed[-1001] == 1000
