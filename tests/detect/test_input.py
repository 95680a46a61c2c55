"""What the detector takes, what it leaves out, and what it refuses."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from eddyline import Detector, InputError
from eddyline.detect.settings import MEMBERS
from tests.detect.traffic import alike, office, ordinary, run


@pytest.mark.parametrize("convert", ["to_pandas", "to_arrow", "to_dicts"])
def test_every_kind_of_table_gives_the_same_scores(convert):
    records = ordinary(400).with_columns(pl.when(pl.col("sent") > 70).then("seconds"))
    detector = Detector(warmup=300)
    assert_frame_equal(
        detector.process(getattr(records, convert)()), Detector(warmup=300).process(records)
    )


def test_a_square_array_is_read_by_rows():
    records = ordinary(3).drop("service")
    assert_frame_equal(Detector(warmup=3).process(records.to_numpy()), run(records)[1])


def test_labels_and_identifiers_are_never_features():
    records, random = ordinary(600), np.random.default_rng(0)
    leaky = records.with_columns(
        Label=random.integers(2, size=600),
        attack_cat=random.choice(["a", "b"], 600),
        uid=random.choice(["a", "b"], 600),
        peer=random.choice(["10.0.0.1", "fe80::1"], 600),
        token=random.random(600).astype(str),
        counter=np.arange(600),
        secret=random.random(600),
    )
    detector, scores = run(leaky, detector=Detector(ignore=["secret"]))
    assert detector.features == records.columns
    assert_frame_equal(scores, run(records)[1])


def test_a_flow_log_is_judged_without_its_labels():
    flows = office()[1][:6000]
    assert_frame_equal(run(flows)[1], run(flows.drop("label", "uid", "src_port"))[1])


def test_a_column_may_show_its_type_late():
    rows = [{"size": size, "service": None if size < 3 else "dns"} for size in (1, 2, 5, 4, 1)]
    detector = Detector(warmup=4)
    singly = pl.concat(detector.process([row]) for row in rows)
    assert_frame_equal(singly, Detector(warmup=4).process(rows))


@pytest.mark.parametrize("warmup", [100, 1000])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: f.with_columns(f["sent"].clone().scatter(7, np.nan)), "row 7 .* nan in 'sent'"),
        (lambda f: f.with_columns(seconds=-np.inf), "row 0 .* -inf in 'seconds'"),
        (lambda f: f.drop("received"), "'received' is missing"),
        (lambda f: f.with_columns(sent=pl.lit("many")), "'sent' holds String"),
        (lambda f: np.ones(5), "two dimensions"),
        (lambda f: object(), "not a table"),
        (lambda f: "conn.log", "read_flows"),
    ],
)
def test_a_refused_batch_leaves_no_trace(damage, message, warmup):
    records, detector = ordinary(1200), Detector(warmup=warmup)
    first = detector.process(records[:200])
    with pytest.raises(InputError, match=message):
        detector.process(damage(records[200:300]))
    scores = pl.concat([first, detector.process(records[200:])])
    assert_frame_equal(scores, Detector(warmup=warmup).process(records))


def test_a_refused_baseline_leaves_the_old_one():
    detector = Detector().fit(ordinary(300))
    before = detector.score(alike(2))
    for unusable in (ordinary(0), ordinary(9).with_columns(sent=np.nan), {"label": [0, 1]}):
        with pytest.raises(InputError):
            detector.fit(unusable)
    assert (detector.score(alike(2)) == before).all()


def test_a_misspelt_ignored_column_is_refused():
    with pytest.raises(InputError, match=r"cannot ignore 'snet'.*'sent'"):
        Detector(ignore="snet").process(ordinary(5))


@pytest.mark.parametrize(
    "settings",
    [
        *({"warmup": 0}, {"warmup": 1.5}, {"budget": True}, {"theta": 2}, {"lambda_": 4}),
        *({"members": []}, {"members": ["forest"]}, {"home_net": "office"}, {"ignore": [1]}),
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        Detector(**settings)


@pytest.mark.parametrize("rows", [1, 2, 7, 10_000])
def test_identical_rows_and_extremes_get_finite_scores(rows):
    detector, scores = run(pl.DataFrame({"a": [3.0] * rows, "b": [0] * rows, "c": ["x"] * rows}))
    extreme = detector.process(pd.DataFrame({"a": [1.7e308, -1e-320], "b": [0, None], "c": "y"}))
    assert not scores["alert"].any()
    assert extreme["alert"].all()
    assert extreme["score"].is_finite().all()
    assert detector.incidents()[0].to_json()


@pytest.mark.parametrize("members", [*([name] for name in MEMBERS), MEMBERS])
def test_any_members_tell_a_far_record_from_ordinary_ones(members):
    detector = Detector(members=members).fit(ordinary(2000))
    scores = detector.process(pl.concat([ordinary(500, seed=1), alike(1)]))
    assert scores.row(-1, named=True)["votes"] == len(members)
    assert scores["alert"][-1]
    assert scores["alert"].mean() < 0.03


def test_theta_and_lambda_are_the_papers():
    def outcome(**settings):
        detector = Detector(members=["dbscan", "kmeans"], **settings).fit(ordinary(2000))
        return detector.process(ordinary(2000, seed=1).filter(service="smtp"))["votes"].min()

    assert outcome(theta=0.05) == 0
    assert outcome(theta=0.2) == 1  # a tenth of the traffic is too small a cluster

    records = ordinary(3000, seed=1).with_columns(pl.col("sent") * 3)
    lenient, strict = (Detector(lambda_=n).fit(ordinary(2000)).process(records) for n in (0, 3))
    assert (strict["alert"] == (lenient["alert"] & (lenient["votes"] > 3))).all()
    assert 0 < strict["alert"].sum() < lenient["alert"].sum()


def test_a_column_with_no_value_in_the_warm_up_is_left_out_whatever_the_batches():
    rows = [{"size": n % 7, "note": "late" if n > 20 else None} for n in range(30)]
    detector = Detector(warmup=10)
    parts = pl.concat(detector.process(rows[n : n + 5]) for n in range(0, 30, 5))
    assert_frame_equal(parts, Detector(warmup=10).process(rows))
    assert detector.features == ["size"]


def test_an_array_of_another_width_is_refused():
    detector = Detector().fit(np.eye(3).astype(object))
    for width in (2, 4):
        with pytest.raises(InputError):
            detector.process(np.eye(width))


def test_times_may_be_milliseconds_or_dates():
    flows = office()[1][:500].with_columns(pl.col("ts").round())
    for ts in (pl.col("ts") * 1000, pl.from_epoch(pl.col("ts").cast(int))):
        assert_frame_equal(run(flows.with_columns(ts=ts))[1], run(flows)[1])


def test_a_score_before_any_learning_says_so():
    with pytest.raises(ValueError, match="not fitted"):
        Detector().score(ordinary(1))


def test_a_tables_column_may_have_the_name_of_a_sign():
    records = ordinary(600).select(upload="sent")
    assert_frame_equal(run(records)[1], run(records.rename({"upload": "sent"}))[1])


def test_a_port_is_not_taken_for_a_counter_because_a_scan_went_through_in_order():
    detector, _ = run(office()[1][:300].with_columns(dst_port=pl.int_range(300)))
    assert "dst_port" in detector.features


def test_a_column_named_clock_is_a_feature():
    table = pl.DataFrame(np.random.default_rng(0).random((200, 2)), ["clock", "load"])
    assert Detector().fit(table).features == ["clock", "load"]


def test_columns_may_be_numbered_from_one_as_in_a_file_with_no_header():
    values = ordinary(400).drop("service").to_numpy()
    names = [f"column_{place + 1}" for place in range(values.shape[1])]
    numbered = pl.DataFrame(values, names, orient="row")
    assert_frame_equal(Detector(warmup=300).process(numbered), Detector(warmup=300).process(values))


def test_a_name_that_polars_takes_for_a_pattern_is_refused_unless_ignored():
    records = ordinary(400).with_columns(pl.Series("^a$", np.ones(400)))
    with pytest.raises(InputError, match="rename or ignore"):
        Detector().process(records)
    assert_frame_equal(run(records, detector=Detector(ignore="^a$"))[1], run(ordinary(400))[1])


def test_a_tables_text_may_have_the_name_of_a_sign_that_bars_trust():
    named, plain = ordinary(600).select(dead_ends="service"), ordinary(600).select("service")
    assert_frame_equal(Detector(warmup=300).process(named), Detector(warmup=300).process(plain))


@pytest.mark.parametrize("name", ["dst_port", "proto"])
def test_a_flows_field_of_lists_counts_as_absent(name):
    flows = office()[1][:400]
    assert_frame_equal(run(flows.with_columns(pl.concat_list(name)))[1], run(flows.drop(name))[1])


@pytest.mark.parametrize("ticks", [10**3, 10**6, 10**9])
def test_the_unit_of_epoch_times_changes_no_incident(ticks):
    flows = office(hosts=5)[1].with_columns(pl.col("ts").cast(pl.Int64))
    plain, scaled = (run(flows.with_columns(pl.col("ts") * unit))[0] for unit in (1, ticks))
    assert scaled.incidents() == plain.incidents() != []
