"""What always holds of the detector."""

import io
import itertools

import numpy as np
import polars as pl
import pytest
from numba import config
from polars.testing import assert_frame_equal

from eddyline import Detector, archive
from eddyline.detect import profile
from eddyline.detect.incidents import docket
from eddyline.detect.sample import Sample
from tests.detect.traffic import alike, mixed, office, ordinary, run

STREAMS = {
    "table": lambda: mixed(ordinary(50_000), pl.concat([alike(900), alike(300, service="x")]))[0],
    "flows": lambda: office()[1],
}


@pytest.fixture(scope="module", params=STREAMS)
def stream(request):
    records = STREAMS[request.param]()
    return records, *run(records)


def saved(detector):
    file = io.BytesIO()
    archive.write(detector, file)
    return file.getvalue()


def assert_same(found, expected):
    assert_frame_equal(found[1], expected[1], check_exact=True)
    assert found[0].incidents() == expected[0].incidents() != []
    assert found[0].evictions == expected[0].evictions


# Judge, then learn


def test_a_score_does_not_depend_on_later_records(stream):
    records, _, scores = stream
    assert_frame_equal(run(records[:20_001])[1], scores[:20_001], check_exact=True)


def test_warm_up_records_are_held_and_come_back_marked():
    detector, records = Detector(warmup=300), ordinary(400)
    assert detector.process(records[:299]).is_empty()
    assert (detector.held, detector.threshold) == (299, np.inf)
    scores = detector.process(records[299:])
    assert scores["row"].to_list() == list(range(400))
    assert scores["warmup"].to_list() == [True] * 300 + [False] * 100
    assert detector.finish().is_empty()


def test_warm_up_records_are_judged_against_each_other():
    records = pl.concat([ordinary(400), alike(1), ordinary(400, seed=1)])
    scores = run(records)[1]
    assert scores["warmup"].all()
    assert scores["score"].arg_max() == 400
    assert scores["alert"][400]


def test_with_a_baseline_there_is_no_warm_up():
    scores = Detector().fit(ordinary(500)).process(ordinary(3, seed=1))
    assert scores.select("row", "warmup").rows() == [(0, False), (1, False), (2, False)]


def test_asking_changes_nothing(stream):
    records, *unbroken = stream
    detector, parts = Detector(), []
    for part in records.iter_slices(7000):
        parts.append(detector.process(part))
        assert (detector.score(part[:50]) == detector.score(part[:50])).all()
        detector.incidents()
    assert_same((detector, pl.concat(parts)), unbroken)


# The same records give the same output


@pytest.mark.parametrize("batch", [137, 1000])
def test_batch_size_does_not_matter(stream, batch):
    records, *whole = stream
    assert_same(run(records, batch), whole)


def test_nor_does_reading_ahead(stream):
    records, *whole = stream
    ahead = Detector()
    found = pl.concat(ahead.process_all([records[:0], *records.iter_slices(3001)]))
    assert_same((ahead, found), whole)


def test_an_early_appraisal_is_dropped_when_the_profile_changes(monkeypatch):
    monkeypatch.setattr("eddyline.detect.epochs.EPOCH_RECORDS", 256)
    monkeypatch.setattr("eddyline.detect.probation.Probation.graduate", lambda self: self.pending())
    records, _ = mixed(ordinary(2000), alike(20))
    ahead, stepwise = (Detector().fit(ordinary(500, seed=1)) for _ in range(2))
    found = pl.concat(ahead.process_all([records]))
    assert len(ahead.model.profile.newcomers[0])
    assert_same((ahead, found), run(records, 64, stepwise))


def test_nor_do_batches_of_one(stream):
    records, whole, scores = stream
    onset = max(whole.incidents()[0].first_row, 5100)
    singles = [*range(4990, 5010), *range(16_380, 16_390), *range(onset - 50, onset + 250)]
    cuts = sorted({0, *singles, len(records)})
    detector = Detector()
    parts = [detector.process(records[a:b]) for a, b in itertools.pairwise(cuts)]
    assert_same((detector, pl.concat(parts)), (whole, scores))


def test_thread_count_does_not_matter(stream, monkeypatch):
    records, *expected = stream
    for threads in (1, 3):
        monkeypatch.setitem(vars(config), "NUMBA_NUM_THREADS", threads)
        assert_same(run(records), expected)
        monkeypatch.undo()


def test_restarts_do_not_matter(stream):
    records, *unbroken = stream
    detector, parts = Detector(), []
    for part in (records[:1], records[1:3000], *records[3000:].iter_slices(11_111)):
        detector = archive.read(io.BytesIO(saved(detector)))
        parts.append(detector.process(part))
    assert_same((detector, pl.concat(parts)), unbroken)


# Volume never earns trust


def test_a_flood_is_flagged_to_its_last_record():
    detector, scores = run(pl.concat([ordinary(5000), alike(200_000)]))
    assert scores["alert"][5000:].all()
    assert detector.incidents()[0].count == 200_000


def test_so_is_one_that_shares_the_stream_with_ordinary_traffic():
    records, flood = mixed(ordinary(120_000, seed=1), alike(30_000))
    assert Detector().fit(ordinary(5000)).process(records)["alert"].filter(flood).all()


@pytest.mark.parametrize("start", [0, 1500, 3000])
def test_a_burst_in_the_warm_up_is_not_the_baseline(start):
    usual = ordinary(3000)
    records = pl.concat([usual[:start], alike(2000), usual[start:], ordinary(500, 1), alike(5)])
    alerts = run(records)[1]["alert"]
    assert alerts[start : start + 2000].all()
    assert alerts[-5:].all()
    assert alerts[5000:5500].mean() < 0.02


def test_a_new_service_is_reported_once_and_then_trusted():
    records, new = mixed(ordinary(80_000, seed=1), alike(1600))
    detector = Detector().fit(ordinary(5000))
    alerts = detector.process(records)["alert"].filter(new)
    assert alerts[:400].all()
    assert not alerts[-400:].any()
    assert detector.incidents()[0].count == alerts.sum()
    assert detector.process(alike(1, service="telnet", sent=1, received=9e9))["alert"].item()


@pytest.mark.parametrize("factor", [1e3, 1e6])
def test_an_attack_that_drifts_away_slowly_is_never_trusted(factor):
    creep = alike(6000, service="http", sent=500, received=20_000, seconds=1)
    growth = pl.Series(np.geomspace(1, factor, 6000))
    records, attack = mixed(ordinary(300_000, 1), creep.with_columns(pl.col("sent") * growth))
    alerts = Detector().fit(ordinary(5000)).process(records)["alert"].filter(attack)
    assert alerts[alerts.arg_max() + 1000 :].all()
    assert alerts[3000:].all()


# No tuning


@pytest.mark.parametrize(("unit", "offset"), [(1e-4, 0), (1, 0), (1, 1000), (1e6, 0)])
@pytest.mark.parametrize("columns", [2, 40])
def test_the_defaults_serve_any_scale(unit, offset, columns):
    values = np.random.default_rng(0).normal(size=(9000, columns))
    values[-20:, :2] += 40
    records = unit * values + offset
    alerts = Detector().fit(records[:3000]).process(records[3000:])["alert"]
    assert alerts[-20:].all()
    assert alerts[:-20].mean() < 0.02


# Bounded memory


def test_state_stops_growing_and_evictions_are_counted(monkeypatch):
    monkeypatch.setattr(docket, "CAPACITY", 5)
    random = np.random.default_rng(0)
    detector, sizes = Detector().fit(random.normal(size=(2000, 8))), []
    for _ in range(8):
        detector.process(random.standard_cauchy(size=(16_384, 8)) ** 3)
        sizes.append(len(saved(detector)))
    assert max(sizes[4:]) < 1.1 * max(sizes[:4])
    assert min(detector.evictions["micro_clusters"], detector.evictions["incidents"]) > 0


def test_the_oldest_newcomers_make_room(monkeypatch):
    monkeypatch.setattr(profile, "NEWCOMERS", 8)
    model = Detector().fit(ordinary(500)).model
    examples = pl.concat(alike(1, sent=10.0**power) for power in range(6, 15))
    for example in examples.iter_slices(1):
        model.profile.admit(model.encoder.encode(example), np.array([30.0]), example)
    assert_frame_equal(model.profile.newcomers[0], examples[3:])
    assert model.evictions["profile"] == 3


def test_a_long_baseline_is_sampled_evenly():
    sample, rows = Sample(), pl.DataFrame({"row": np.arange(100_000)})
    for part in rows.iter_slices(777):
        sample.add(part)
    kept = sample.records["row"].to_numpy()
    assert abs(len(kept) - 100_000 / 8) < 5
    assert np.diff(kept).max() < 16
    assert np.ptp(np.bincount(kept % 4)) < 20  # records that take turns are all represented


# Every record is accounted for


def test_every_record_gets_one_finite_score_in_order(stream):
    records, detector, scores = stream
    assert scores["row"].to_list() == list(range(len(records)))
    assert scores["score"].is_finite().all()
    assert detector.rows == len(records)
    assert scores.filter("alert")["votes"].min() >= 2


# Faults of a warm-up


@pytest.mark.parametrize("factor", [25, 1e6])
@pytest.mark.parametrize("columns", [6, 20])
def test_a_burst_in_one_of_many_columns_does_not_set_that_columns_range(columns, factor):
    random = np.random.default_rng(0)
    records = random.lognormal(5, 0.3, (7000, columns))
    for burst in (slice(2000, 2500), slice(6500, None)):
        records[burst] = np.exp(5) * random.lognormal(0, 0.01, (500, columns))
        records[burst, 0] *= factor
    alerts = Detector().process(records)["alert"]
    assert min(alerts[2000:2500].mean(), alerts[6500:].mean()) > 0.95
    assert alerts[5000:6500].mean() < 0.02


def test_one_wild_value_does_not_blind_its_column():
    records = np.random.default_rng(0).lognormal(5, 0.3, (3001, 20))
    records[10, 0], records[-1, 0] = 2**32 - 1, records[-1, 0] * 1000
    assert Detector().fit(records[:-1]).process(records[-1:])["alert"].item()


def test_a_clean_table_has_few_alerts_and_fewer_incidents():
    random = np.random.default_rng(0)
    assert run(pl.DataFrame(random.normal(size=(200, 2))))[1]["alert"].sum() <= 6
    assert len(run(pl.DataFrame(random.lognormal(size=(40_000, 6))))[0].incidents()) <= 3
