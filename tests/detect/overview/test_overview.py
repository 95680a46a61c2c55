import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eddyline import Detector
from eddyline.detect.overview import Overview
from eddyline.detect.overview.chart import HEIGHT, WIDTH
from eddyline.detect.overview.rules import kinds_of


def traffic(rows, seed=0):
    """Web requests of two sizes, and small lookups."""
    random = np.random.default_rng(seed)
    kind = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    sizes = np.array([1e3, 1e6, 80])[kind] * random.uniform(1, 1.5, rows)
    service = np.array(["web", "web", "dns"])[kind]
    return pl.DataFrame({"service": service, "bytes": sizes, "wait": random.uniform(1, 2, rows)})


def test_the_rules_name_the_planted_regions_in_the_users_units():
    web, dns = kinds_of(traffic(4000), flows=False)
    assert (web.name, dns.name) == ("web", "dns")
    assert [rule.ranges[0].text for rule in web.rules] == [
        "1,000 to 1,500",
        "1,000,000 to 1,500,000",
    ]
    assert [rule.share for rule in web.rules] == pytest.approx([0.5, 0.3], abs=0.03)


@given(st.integers(1, 400), st.integers(1, 12), st.sampled_from([1e-6, 1, 1e9]), st.integers(0, 99))
def test_a_share_is_that_of_the_records_that_meet_the_rule_first(rows, columns, unit, seed):
    random = np.random.default_rng(seed)
    values = unit * (random.lognormal(0, 2, (rows, columns)).round(seed % 3) - seed % 2)
    table = pl.DataFrame(values, orient="row").with_columns(proto=random.choice(["a", "b"], rows))
    for kind in kinds_of(table, flows=False):
        left = table.filter(**kind.categories)
        assert kind.share == len(left) / rows
        for rule in kind.rules:
            met = pl.all_horizontal(pl.col(r.column).is_between(r.low, r.high) for r in rule.ranges)
            assert rule.share == len(left.filter(met)) / rows > 0
            left = left.filter(~met)


def test_a_stranger_record_is_pinned_farther_from_its_own_kind():
    chart = Overview(Detector().fit(traffic(3000)).model).chart
    pins = chart.pins([{"service": "dns", "bytes": 100.0, "wait": w} for w in (1.5, 3.0, 1e9)])
    lengths = [np.hypot(pin.x - pin.anchor_x, pin.y - pin.anchor_y) for pin in pins]
    assert lengths[0] < lengths[1] < lengths[2]
    assert {pin.neighbour for pin in pins} == {"dns"}
    assert all(0 < pin.x < WIDTH and 0 < pin.y < HEIGHT for pin in pins)
    assert {cluster.name for cluster in chart.clusters} == {"web", "dns"}
    assert chart.pins([{"other": 1.0}]) == []


def test_new_traffic_is_listed_on_probation_and_then_as_trusted():
    detector = Detector().fit(traffic(3000))
    stream = traffic(40_000, seed=1).with_columns(
        service=pl.when(pl.int_range(40_000) % 100 == 0).then(pl.lit("ntp")).otherwise("service")
    )
    stream = stream.with_columns(
        pl.when(service="ntp").then(76.0).otherwise(name).alias(name) for name in ("bytes", "wait")
    )
    detector.process(stream[:10_000])
    [first, *_], _ = Overview(detector.model).probation()
    assert (first.name, first.alerts) == ("ntp", 100)
    assert 0 < first.served < 1
    detector.process(stream[10_000:])
    overview = Overview(detector.model)
    assert overview.earned == {"ntp": 1}
    assert overview.chart.pins([stream.row(0, named=True)])[0].neighbour == "ntp"


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame({"x": [1.0]}),
        pl.DataFrame({"x": [5.0] * 100, "y": [None] * 100}),
        pl.DataFrame({"only": ["a", "b", None] * 50}),
        pl.DataFrame({"x": np.random.default_rng(0).lognormal(0, 9, 2000)}),
        pl.DataFrame(np.random.default_rng(0).normal(size=(60, 300)), orient="row"),
    ],
    ids=["one record", "constant", "text", "one column", "wide"],
)
def test_any_baseline_can_be_described(table):
    overview = Overview(Detector().fit(table).model)
    assert json.loads(json.dumps(overview.to_dict(), allow_nan=False))["kinds"]
    [pin] = overview.chart.pins([table.row(0, named=True)])
    assert 0 < pin.x < WIDTH
    assert 0 < pin.y < HEIGHT
