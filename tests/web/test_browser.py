import dataclasses

import polars as pl
import pytest
from playwright.sync_api import expect

from eddyline.detect.feedback.verdict import Verdict
from tests.report.states import CONTROLS, MARKUP, SPELLED, of_kind, office, run

expect.set_options(timeout=90_000)  # the first page may have to compile kernels


@pytest.fixture(params=["live", "report"])
def visit(request, page, site, state, tmp_path):
    def visit():
        if request.param == "live":
            page.goto(site.link)
        else:
            run("report", "--state", state, "-o", tmp_path / "report.html")
            page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator(".row[aria-current]")).to_be_visible()

    return visit


def shown(page):
    return page.locator(".incident:visible")


def test_a_verdict_given_in_the_page_silences_the_next_night(page, site, store, state, tmp_path):
    upload = of_kind(store, "Large upload")

    def alerts_on_repeating(night):
        rows = office().filter(label="exfiltration").drop("label")
        rows.with_columns(pl.col("ts") + night * 86_400).write_parquet(
            log := tmp_path / f"{night}.parquet"
        )
        before = store.status().alerts
        run("detect", log, "--state", state)
        return store.status().alerts - before

    page.goto(site.link)
    page.locator(".row", has_text="Large upload").click()
    expect(shown(page)).to_contain_text(upload.summary)
    page.get_by_label("Reason").fill("nightly backup")
    page.get_by_role("button", name="Benign").click()
    expect(page.locator("#count-benign")).to_have_text("1")
    expect(page.locator(".row", has_text="Large upload")).to_have_count(0)
    assert store.verdicts.all() == [Verdict.on(upload, "benign", reason="nightly backup")]
    assert alerts_on_repeating(1) == 0

    page.get_by_role("link", name="Verdicts").click()
    page.get_by_role("row", name="nightly backup").get_by_role("button", name="Undo").click()
    expect(page.locator("#verdicts")).to_contain_text("None yet")
    assert alerts_on_repeating(2) > 0


def test_the_keyboard_judges_moves_on_and_undoes(page, site, store):
    first, second, third, *_ = (stored.incident for stored in store.incidents.find())
    page.goto(site.link)
    for key, then in (("Shift", first), ("j", second), ("m", third), ("k", first)):
        page.keyboard.press(key)
        expect(shown(page)).to_contain_text(then.summary)
    assert "token" not in page.url
    assert store.verdicts.all() == [Verdict.on(second, "malicious")]
    page.keyboard.press("u")
    expect(shown(page)).to_contain_text(second.summary)
    page.keyboard.press("r")
    page.keyboard.type("jumbo b")  # in a field, keys are only letters
    expect(page.get_by_label("Reason")).to_have_value("jumbo b")
    assert store.verdicts.all() == []


def test_new_incidents_arrive_and_the_keyboard_turns_pages(page, site, store):
    page.goto(site.link)
    expect(shown(page)).to_be_visible()
    scan = of_kind(store, "Port scan")
    store.incidents.put(
        dataclasses.replace(scan, id=f"n{n:03}", severity=100.0) for n in range(101)
    )
    page.locator('.row[data-id="n099"]').click()
    page.keyboard.press("j")
    expect(shown(page)).to_have_attribute("data-id", "n100")
    expect(page.locator(".pager")).to_contain_text("101 to")


def test_search_narrows_the_list_and_a_filter_can_be_copied(page, visit, store):
    upload = of_kind(store, "Large upload")
    visit()
    page.keyboard.press("/")
    page.keyboard.type(upload.dst[0])
    expect(page.locator(".row:visible")).to_have_count(1)
    expect(shown(page)).to_contain_text(upload.summary)
    page.keyboard.press("Enter")
    page.keyboard.press("c")
    expect(shown(page)).to_contain_text("Copied")
    assert f'"{upload.dst[0]}"' in page.evaluate("navigator.clipboard.readText()")
    page.get_by_label("Search").fill("nothing like this")
    expect(page.locator("#none")).to_be_visible()
    expect(shown(page)).to_have_count(0)


def test_a_search_that_a_refresh_overtakes_still_moves_to_a_match(page, site, store):
    last = store.incidents.find()[-1].incident
    page.goto(site.link)
    expect(shown(page)).to_be_visible()
    page.evaluate("id => { filters.elements.text.value = id; refilter(); list(); }", last.id)
    expect(shown(page)).to_have_attribute("data-id", last.id)


def test_hostile_text_stays_text(page, visit, store):
    hostile, scan = CONTROLS + MARKUP, of_kind(store, "Port scan")
    texts = dict.fromkeys(["kind", "summary", "rule"], hostile)
    lists = {name: [hostile] for name in ("src", "dst", "reasons")}
    store.incidents.put([dataclasses.replace(scan, **texts, **lists)], key=hostile)
    store.verdicts.put(Verdict.on(of_kind(store, "Large upload"), "benign", reason=hostile))
    visit()
    for place in (scan.id, of_kind(store, hostile).id, "normal", "verdicts"):
        page.locator(f'a[href="#{place}"]').first.click()
        part = page.locator(f'[id="{place}"]')
        expect(part).to_be_visible()
        expect(part).to_contain_text(SPELLED + MARKUP)
        assert page.locator("#planted, img").count() == 0
        assert page.content().replace("\n", "").replace("\N{EN SPACE}", "").isprintable()


def test_no_view_is_wider_than_a_phone(page, visit, store):
    page.set_viewport_size({"width": 360, "height": 700})
    visit()
    for place in (of_kind(store, "Port scan").id, "normal", "verdicts", "incidents"):
        page.locator(f'a[href="#{place}"]').first.click()
        expect(page.locator(f'[id="{place}"] :is(h2, .row):visible').first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_without_the_token_the_page_says_what_to_do(browser, site):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"http://{site.host}/")
        expect(page.get_by_role("alert")).to_contain_text("Open the link")
        page.goto(site.link)
        expect(shown(page)).to_be_visible()
        expect(page.get_by_role("alert")).to_be_hidden()


def test_without_scripts_a_report_is_one_long_page(browser, store, state, tmp_path):
    run("report", "--state", state, "-o", tmp_path / "report.html")
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        expect(shown(page)).to_have_count(store.incidents.count())
        expect(page.get_by_text("What is taken as normal")).to_be_visible()
