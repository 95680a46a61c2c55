import re
from pathlib import Path

import pytest

from eddyline.report.desk import Desk
from eddyline.web.api import api
from tests.report.states import of_kind


def test_nothing_but_the_empty_frame_is_served_without_the_token(site, store):
    scan = of_kind(store, "Port scan")
    paths = [route.path.format(id=scan.id) for route in api(Desk(store)).routes]
    for path in [*paths, "/parts/list", "/parts/normal", f"/parts/detail?id={scan.id}", "/docs"]:
        for credentials in (None, "Bearer ", "Bearer wrong", "Bearer é"):
            assert site.ask(path, Authorization=credentials).status == 401
    frame = site.ask("/", Authorization=None)
    assert frame.status == 200
    assert scan.id not in frame.content
    assert "default-src 'none'" in frame.headers["Content-Security-Policy"]
    assert "unsafe" not in frame.headers["Content-Security-Policy"]


def test_foreign_hosts_and_origins_are_refused_even_with_the_token(site, store):
    path = f"/api/incidents/{of_kind(store, 'Port scan').id}/verdict"
    hosts = ["example.test", "localhost.example.test", "127.0.0.1@example.test", ""]
    origins = ["http://example.test", "null", "http://127.0.0.1:1", f"https://{site.host}"]
    for headers in [*({"Host": h} for h in hosts), *({"Origin": o} for o in origins)]:
        assert site.ask(path, "PUT", {"kind": "benign"}, **headers).status == 403
        assert site.ask("/", **headers).status == 403
    assert store.verdicts.all() == []
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert site.ask(path, "PUT", {"kind": "benign"}, **tunnel).status == 200


def test_a_verdict_moves_an_incident_between_piles_until_it_is_undone(site, store):
    upload = of_kind(store, "Large upload")
    path = f"/api/incidents/{upload.id}"
    before = site.ask("/api/incidents").content
    decision = {"kind": "benign", "reason": "backup", "expires": 2_000_000_000}
    given = site.ask(f"{path}/verdict", "PUT", decision).content
    assert (given["src"], given["reason"], given["expires"]) == (upload.src, "backup", 2e9)
    assert site.ask("/api/verdicts").content == [given] == [site.ask(path).content["verdict"]]
    benign = site.ask("/api/incidents?pile=benign").content
    assert [found["id"] for found in benign["incidents"]] == [upload.id]
    assert benign["counts"]["open"] == before["counts"]["open"] - 1
    assert site.ask(f"{path}/verdict", "DELETE").status == 204
    assert site.ask(f"{path}/verdict", "DELETE").status == 404
    assert site.ask("/api/incidents").content == before


def test_an_address_in_a_search_is_matched_as_one(site, store):
    upload = of_kind(store, "Large upload")

    def found(text):
        return [it["id"] for it in site.ask(f"/api/incidents?text={text}").content["incidents"]]

    assert found(f"{upload.dst[0]}/24+UPLOAD") == [upload.id]
    assert found(f"{upload.dst[0]}+scan") == found(upload.dst[0][:-1]) == []


def test_bad_requests_say_what_is_wrong_and_change_nothing(site, store):
    for query in ("limit=0", "order=id", "severity=nan", "pile=x", f"offset={10**30}", "colour=1"):
        response = site.ask(f"/api/incidents?{query}")
        assert response.status == 400
        assert query.partition("=")[0] in response.content["detail"]
    path = f"/api/incidents/{of_kind(store, 'Port scan').id}/verdict"
    wrong = [{"kind": "fine"}, {"expires": float("inf")}, {"everywhere": "no"}, {"al_hosts": True}]
    for fields in [*wrong, {"reason": "\ud800"}]:
        assert site.ask(path, "PUT", {"kind": "benign"} | fields).status == 400
    assert site.ask("/api/incidents/none/verdict", "PUT", {"kind": "benign"}).status == 404
    assert store.verdicts.all() == []


@pytest.mark.parametrize(
    ("name", "field"), [("status", "records"), ("timeline", "stretches"), ("profile", "kinds")]
)
def test_the_state_is_described(site, name, field):
    assert site.ask(f"/api/{name}").content[field]


def test_every_route_is_documented(store):
    page = (Path(__file__).parents[2] / "docs/triage.md").read_text("utf-8")
    routes = {(*route.methods, route.path) for route in api(Desk(store)).routes}
    assert set(re.findall(r"^\| `([A-Z]+) (/api\S+)`", page, re.MULTILINE)) == routes
