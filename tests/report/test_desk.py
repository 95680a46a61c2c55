import dataclasses

from eddyline.detect.feedback.allow import AllowRule
from eddyline.detect.feedback.verdict import Verdict
from eddyline.report.desk import Allowance, Desk
from eddyline.store import Query, Store
from tests.report.states import of_kind, office, run


def ids(desk, pile):
    return {entry.incident.id for entry in desk.entries(Query(), pile, "severity", 100, 0)}


def test_an_allow_rule_hides_past_incidents_for_as_long_as_it_covers_them(store):
    upload = of_kind(store, "Large upload")
    desk = Desk(store, [rule := AllowRule(dst=f"{upload.dst[0]}/24")])
    assert ids(desk, "allowed") == {upload.id} == ids(desk, "all") - ids(desk, "open")
    assert desk.entry(upload.id).allowed == rule.describe()

    spread = dataclasses.replace(upload, dst=[*upload.dst, "203.0.113.9"])
    store.incidents.put([spread, dataclasses.replace(upload, id="later")])
    assert ids(desk, "allowed") == {"later"}
    assert desk.allowances() == [Allowance(rule.describe(), 0, 1)]

    store.verdicts.put(Verdict.on(desk.entry("later").incident, "malicious"))
    assert ids(desk, "malicious") == {"later"}
    counts = desk.piles(Query())
    assert counts == {pile: len(ids(desk, pile)) for pile in counts}
    assert counts["allowed"] == 0


def test_the_rules_of_the_last_run_apply_and_count_what_they_silence(store, state, tmp_path):
    upload, desk = of_kind(store, "Large upload"), Desk(store)
    assert desk.piles(Query())["allowed"] == 0
    (config := tmp_path / "rules.toml").write_text(f'[[allow]]\ndst = "{upload.dst[0]}"')
    again = office().filter(label="exfiltration")
    again.with_columns(again["ts"] + 86_400).write_parquet(log := tmp_path / "again.parquet")
    run("detect", log, "--state", state, "--config", config)
    [(rule, alerts, incidents)] = desk.allowances()
    assert (rule, incidents) == (f"dst {upload.dst[0]}", 1)
    assert 0 < alerts <= len(again)


def test_incidents_found_elsewhere_make_a_report_without_a_detector(store, tmp_path):
    with Store(tmp_path / "shared", create=True) as shared:
        shared.incidents.put([of_kind(store, "Large upload")], key="branch office")
    run("report", "--state", tmp_path / "shared", "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "sensor branch office" in page
    assert "holds no model" in page
