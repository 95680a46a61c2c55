from hypothesis import given
from hypothesis import strategies as st

from eddyline.detect.incidents.incident import Evidence
from eddyline.report.figures import Plot, strip
from eddyline.store import Timeline

numbers = st.floats(-1e100, 1e100)


@given(st.sets(st.integers(0, 1400), min_size=1), st.booleans())
def test_the_bars_hold_every_record_and_fit(minutes, timed):
    stretches = [(60 * minute, 1 + minute, minute % 2, minute / 7) for minute in sorted(minutes)]
    plot = Plot(Timeline(timed, 60, stretches), 1.0, None)
    assert sum(bar.stretch.records for bar in plot.bars) == sum(minutes) + len(minutes)
    assert plot.bars[0].x == 0
    assert abs(plot.bars[-1].x + plot.width - 100) < 1e-9
    assert max(bar.records for bar in plot.bars) == 1
    assert all(0 <= x < 100 for x, _, _ in plot.ticks)


def test_a_record_with_a_wrong_clock_does_not_squeeze_the_rest():
    day = [(1.7e9 + 60 * minute, 10, 0, 0.5) for minute in range(1440)]
    plot = Plot(Timeline(True, 60, [(0, 1, 0, 0.5), *day, (4e9, 1, 0, 0.5)]), None, None)
    assert plot.end - plot.start < 90_000


@given(numbers, numbers, numbers)
def test_a_strip_keeps_its_numbers_in_order_and_in_view(one, other, value):
    low, high = sorted([one, other])
    drawn = strip(Evidence("", "", value, [low, high], "", "", ""))
    assert 0 <= min(drawn) <= max(drawn) <= 100
    assert drawn.low <= drawn.high
    assert drawn.value >= drawn.high if value >= high else drawn.value <= drawn.high
