import io

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eddyline import archive
from eddyline.detect.context import CLOCK, FEATURES, SIGNS, Context
from eddyline.errors import InputError
from eddyline.flow import FLOW_SCHEMA
from eddyline.simulate import Office
from tests.reference import context as reference

HOME = "10.0.0.0/8"


def tangle(seed, count=300):
    """A few hosts that meet often, with late, absurd and missing values, and then a burst."""
    rng = np.random.default_rng(seed)

    def column(values, missing=0.04):
        return pl.Series(values).scatter(np.flatnonzero(rng.random(count) < missing), None)

    def pick(*values):
        return rng.choice(values, count, p=[0.8] + [0.2 / (len(values) - 1)] * (len(values) - 1))

    burst = np.arange(count) > 0.6 * count
    gaps = np.where(burst, 0.01, pick(60, 0.5, 20, 90, 5000, 30_000))
    others = np.char.add(rng.choice(["10.0.1.", "192.0.2."], count), pick(*"123456789"))
    targets = np.where(
        rng.random(count) < 0.2, [f"10.0.2.{row % 50}" for row in range(count)], others
    )
    return pl.DataFrame(
        {
            "ts": column(1.7e9 + gaps.cumsum() + pick(0, *[0, -30] * 5, -1.7e9, 2e9)),
            "src_ip": column(pick("10.0.0.1", "10.0.0.2", "2001:db8::1", "192.0.2.1")),
            "dst_ip": column(targets),
            "dst_port": column(pick(443, 22, 53)),
            "proto": column(pick("tcp", "udp", "icmp")),
            "state": column(pick("SF", "S0", "REJ")),
            "src_bytes": column(rng.integers(900, 1100, count), 0.1),
            "dst_bytes": column(rng.integers(800, 1100, count), 0.1),
        }
    )


def saved(context):
    archive.write(context, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def flows(**columns):
    defaults = {"src_ip": "10.0.0.1", "dst_ip": "192.0.2.1", "dst_port": 443, "proto": "tcp"}
    return pl.DataFrame(defaults | columns)


@settings(max_examples=12)
@given(st.integers(0, 10_000))
def test_features_match_their_definitions(seed):
    frame = tangle(seed)
    expected = pl.DataFrame(
        {name: np.nan if value is None else float(value) for name, value in row.items()}
        for row in reference.context(frame, HOME)
    )
    found = Context(HOME).update(frame)
    assert found.columns == expected.columns == [*FEATURES, CLOCK, "ts"]
    for name in found.columns:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-7, err_msg=name)


@pytest.mark.parametrize("size", [1, 7, 50])
def test_batches_and_restarts_change_no_bit_even_while_evicting(size):
    frame, whole, context = tangle(0, 100), Context(capacity=16), Context(capacity=16)
    parts = []
    for batch in frame.iter_slices(size):
        parts.append(context.update(batch))
        context = archive.read(saved(context))
    assert pl.concat(parts).equals(whole.update(frame))
    assert context.evictions == whole.evictions > 0


def test_peek_gives_what_update_would_and_learns_nothing():
    context, frame = Context(capacity=16), tangle(1)
    context.update(frame[:150])
    before = saved(context).getvalue()
    peeked = context.peek(frame[150:200])
    alone = [archive.read(io.BytesIO(before)).update(row) for row in frame[150:200].iter_slices(1)]
    assert peeked.equals(pl.concat(alone))
    untouched = archive.read(io.BytesIO(before))
    assert context.update(frame[150:]).equals(untouched.update(frame[150:]))
    assert context.evictions == untouched.evictions


@pytest.mark.parametrize("rows", [0, 3])
def test_empty_and_null_records_give_finite_features(rows):
    found = Context().update(pl.DataFrame(schema=FLOW_SCHEMA).clear(rows))
    assert found.shape == (rows, len(FEATURES) + 2)
    assert np.isfinite(found.drop("ts").to_numpy()).all()


def test_a_sweep_rises_above_the_floors_and_fades():
    context = Context()
    sweep = flows(ts=0.0, dst_ip=[f"192.0.2.{number}" for number in range(250)] * 4)
    assert context.update(sweep).select("source_rate", "hosts_minute").row(-1) == (1000, 250)
    context.clock.advance([60] * 5)
    later = context.update(flows(ts=60.0)).select("source_rate", "hosts_minute")
    assert later.row(0) == pytest.approx((1000 / np.e + 1, 249 / np.e + 1))


def test_a_connection_in_two_one_way_rows_counts_once():
    both = flows(ts=np.arange(500.0) / 50, src_bytes=5000, dst_bytes=300)
    halves = [
        both.with_columns(pl.lit(None, pl.Int64).alias(side)) for side in ("dst_bytes", "src_bytes")
    ]
    one_way = Context().update(
        pl.concat(halves, how="vertical_relaxed").sort("ts", maintain_order=True)
    )
    for name in "source_rate", "upload", "repeats":
        assert one_way[name][-1] == pytest.approx(Context().update(both)[name][-1], rel=0.01)


def test_forged_sources_displace_no_established_host():
    hosts = [f"10.0.0.{number}" for number in range(100)]
    usual = flows(ts=np.arange(1000.0), src_ip=hosts * 10)
    numbers = pl.int_range(1_000_000, eager=True)
    forged = "2001:db8::" + (numbers // 1000).cast(str) + ":" + (numbers % 1000).cast(str)
    calm, flooded = Context(capacity=1024), Context(capacity=1024)
    for context in calm, flooded:
        context.update(usual)
    size = len(saved(flooded).getvalue())
    flooded.update(flows(ts=1000 + numbers / 2000, src_ip=forged, dst_ip="192.0.2.2"))
    later = flows(ts=1600.0, src_ip=hosts)
    for context in calm, flooded:
        context.clock.advance([1600] * 5)
    np.testing.assert_allclose(flooded.update(later), calm.update(later))
    assert flooded.evictions > 3_900_000
    assert calm.evictions == 0
    assert len(saved(flooded).getvalue()) < size + 100


def test_beats_grow_with_a_jittered_timer_but_not_with_chance_or_one_there_from_the_start():
    rng = np.random.default_rng(0)

    def beats(gaps, start):
        other = flows(ts=np.linspace(0, start, 10), dst_port=53)
        return Context().update(pl.concat([other, flows(ts=start + gaps.cumsum())]))["beats"][10:]

    jittered = rng.uniform(40, 80, 100)
    assert (
        5 < beats(jittered, 3600)[10] < 25 < beats(jittered, 3600)[40] < beats(jittered, 3600)[99]
    )
    assert beats(rng.exponential(60, 100), 3600).max() < 10
    assert beats(jittered, 0).max() == 0


@pytest.fixture(scope="module", params=[11, 12])
def office(request):
    frame = Office(days=3, seed=request.param).flows()
    calm = Context().update(frame.filter(label="benign"))
    return Context().update(frame).with_columns(frame["label"]), calm


@pytest.mark.parametrize(
    ("kind", "feature"),
    [
        ("fast-scan", "ports_minute"),
        ("slow-scan", "dead_ends"),
        ("password-guessing", "repeats"),
        ("beacon", "beats"),
        ("exfiltration", "upload"),
        ("dns-tunnel", "heavy_use"),
        ("lateral-movement", "inside_hosts"),
        ("flood", "newcomers"),
    ],
)
def test_each_attack_stands_far_outside_benign_traffic(office, kind, feature):
    attacked, calm = office
    assert attacked.filter(label=kind)[feature].max() > 3 * calm[feature].max()


def test_benign_traffic_seldom_passes_the_ordinary_value_of_a_sign(office):
    _, calm = office
    for name, sign in SIGNS.items():
        assert (calm[name] > sign.ordinary).mean() < 0.01, name


def test_a_capacity_out_of_range_is_refused():
    with pytest.raises(InputError, match="capacity"):
        Context(capacity=0)
