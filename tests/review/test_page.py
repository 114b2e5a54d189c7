"""The review page in Chromium."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from labelsift.data import Column, Dataset
from labelsift.review.decisions import Decision, read_decisions
from labelsift.review.report import write_report
from labelsift.review.server import ReviewServer

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if chromium is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tabs(browser):
    """Opens addresses, and fails the test if a script on one of them does."""
    errors = []
    with browser.new_context() as context:

        def open_tab(url):
            page = context.new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(url)
            return page

        yield open_tab
    assert not errors


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(audit, dataset):
        servers.append(ReviewServer(audit, dataset, tmp_path).start())
        return servers[-1].url

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def audit(made_up_audit):
    return made_up_audit()[0]


def shown(page):
    return int(page.locator(".current").get_attribute("data-row"))


def press(page, *keys):
    """Returns the row that was on show."""
    row = shown(page)
    for key in keys:
        page.keyboard.press(key)
    return row


def settled(page, reviewed):
    expect(page.locator("#saved")).to_have_text("Saved")
    expect(page.locator("#reviewed")).to_have_text(str(reviewed))


def test_one_key_for_each_decision(tabs, serve, audit, made_up_data, tmp_path):
    page = tabs(serve(audit, made_up_data(audit, "text")))
    worst = int(audit.p_wrong.argmax())
    expect(page.locator(".text")).to_have_text(f"the words of row {worst}")
    expect(page.locator("#left")).to_have_text(f"about {audit.p_wrong.sum():.0f}")
    accepted, kept, dropped, skipped = (press(page, key) for key in "akds")
    third = audit.labels.classes[
        3 - audit.labels.codes[shown(page)] - audit.alternative[shown(page)]
    ]
    chosen = press(page, "c", *third[1:], "Enter")
    settled(page, 4)
    expected = {
        accepted: Decision("relabel", audit.labels.classes[audit.suggested[worst]]),
        kept: Decision("keep"),
        dropped: Decision("drop"),
    }
    assert read_decisions(tmp_path, audit) == expected | {chosen: Decision("relabel", third)}

    press(page, "u")
    assert shown(page) == chosen
    press(page, "u")
    assert shown(page) == skipped
    settled(page, 3)
    assert read_decisions(tmp_path, audit) == expected

    page.reload()
    press(page, "u")
    settled(page, 2)
    assert dropped not in read_decisions(tmp_path, audit)


def test_quick_keys_decide_each_row_once_and_spot_checks_say_so(tabs, serve, audit, tmp_path):
    page = tabs(serve(audit, None))
    rows = [press(page, "k") for _ in range(20)]
    settled(page, 20)
    assert list(read_decisions(tmp_path, audit)) == rows
    banners = []
    for _ in range(6):
        press(page, "k")
        shown(page)
        banners.append(page.locator("#spot-check").is_visible())
    assert any(banners)


def test_images_come_in_a_grid_with_filters_and_bulk_accept(
    tabs, serve, audit, made_up_data, tmp_path
):
    page = tabs(serve(audit, made_up_data(audit, "image")))
    expect(page.locator(".tile")).to_have_count(24)
    expect(page.locator(".tile img").first).to_have_js_property("naturalWidth", 40)
    page.select_option("#class", label="fox")
    expect(page.locator(".tile .given")).to_have_text(["fox"] * 24)
    page.select_option("#confusion", "[0,1]")
    expect(page.locator(".tile .given")).to_have_text(["cat"] * 24)
    expect(page.locator(".tile .suggested")).to_have_text(["dog"] * 24)

    page.locator(".tile").nth(1).click()
    press(page, "ArrowRight")
    kept = press(page, "k")
    assert kept == int(page.locator(".tile").nth(2).get_attribute("data-row"))
    press(page, "b")
    flagged = np.flatnonzero((audit.labels.codes == 0) & (audit.suggested == 1))
    assert 3 < len(flagged) < 24  # so the page also shows rows that must be left alone
    settled(page, len(flagged))
    accepted = dict.fromkeys(flagged.tolist(), Decision("relabel", "dog"))
    assert read_decisions(tmp_path, audit) == accepted | {kept: Decision("keep")}
    press(page, "u")
    settled(page, 1)
    assert read_decisions(tmp_path, audit) == {kept: Decision("keep")}


def test_a_bulk_accept_teaches_only_after_a_suggestion_was_overruled(
    tabs, serve, audit, made_up_data, tmp_path
):
    page = tabs(serve(audit, made_up_data(audit, "image")))
    expect(page.locator("#bulk")).to_contain_text("24 flagged")
    page.click("#bulk")
    settled(page, 24)
    assert not any(each.teaches for each in read_decisions(tmp_path, audit).values())
    expect(page.locator(".tile")).to_have_count(24)
    press(page, "k")
    settled(page, 25)
    flagged = int(page.locator("#bulk").inner_text().split()[-2])
    press(page, "b")
    settled(page, 25 + flagged)
    assert sum(each.teaches for each in read_decisions(tmp_path, audit).values()) == 1 + flagged > 1


def test_two_tabs_keep_each_others_decisions(tabs, serve, audit, tmp_path):
    url = serve(audit, None)
    one, other = tabs(url), tabs(url)
    press(other, "s")
    second, first = press(other, "k"), press(one, "d")
    expect(other.locator("#saved")).to_have_text("Saved")
    expect(one.locator("#saved")).to_have_text("Saved")
    assert read_decisions(tmp_path, audit) == {first: Decision("drop"), second: Decision("keep")}
    press(other, "u")
    settled(other, 1)
    other.select_option("#show", "decided")
    expect(other.locator(".reason")).to_have_text("Dropped in review.")
    assert shown(other) == first


def test_a_decision_that_was_not_saved_comes_back(tabs, serve, audit):
    page = tabs(serve(audit, None))
    page.route("**/api/decisions*", lambda route: route.abort())
    row = press(page, "a")
    expect(page.locator("#error")).to_contain_text("Not saved")
    assert shown(page) == row


def test_a_later_save_does_not_hide_a_failed_one(tabs, serve, audit):
    page, held = tabs(serve(audit, None)), []
    page.route("**/api/decisions*", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/decisions*"):
        press(page, "d", "k")
    held[0].abort()
    expect(page.locator("#reviewed")).to_have_text("1")
    expect(page.locator("#saved")).to_have_text("Not saved")


def test_a_tile_shows_its_decision_and_a_double_tap_accepts_one_page(
    tabs, serve, audit, made_up_data
):
    page = tabs(serve(audit, made_up_data(audit, "image")))
    tile = page.locator(f'[data-row="{press(page, "d", "ArrowLeft", "s")}"]')
    expect(tile).to_have_attribute("data-outcome", "dropped")
    press(page, "ArrowLeft", "k", "u")
    expect(tile).to_have_attribute("data-outcome", "dropped")
    # One event serves both taps, so no time lies between them however slow the machine is.
    tap = page.evaluate_handle("new KeyboardEvent('keydown', {key: 'b', bubbles: true})")
    for _ in range(2):
        expect(page.locator("#bulk")).to_be_enabled()
        tap.evaluate("tap => document.body.dispatchEvent(tap)")
        settled(page, 24)


def test_unlabelled_rows_can_be_given_their_suggestion(tabs, serve, audit, tmp_path):
    audit.labels.codes[7], audit.p_wrong[7], audit.verdict[7] = -1, np.nan, "unlabelled"
    page = tabs(serve(audit, None))
    shown(page)
    page.select_option("#show", "unlabelled")
    assert press(page, "a") == 7
    expect(page.locator("#empty")).to_be_visible()
    expect(page.locator("#advice")).to_contain_text("that are left: 0")
    assert read_decisions(tmp_path, audit)[7].label == audit.labels.classes[audit.suggested[7]]


def test_markup_in_the_data_stays_text(tabs, serve, made_up_audit, tmp_path):
    markup = "\"'><script>hit()</script><img src=x onerror=hit()>{0}"
    audit = made_up_audit(classes=(markup, "=SUM(A1)"))[0]
    cells = np.full(400, markup, object)
    audit = replace(audit, reason=cells, notes=[markup], ignored_columns={markup: markup})
    dataset = Dataset([Column(markup, kind, cells) for kind in ("text", "category")], audit.labels)
    write_report(audit, dataset, tmp_path / "report.html")
    report, page = tabs((tmp_path / "report.html").as_uri()), tabs(serve(audit, dataset))
    for tab, scripts in [(report, 0), (page, 2)]:
        expect(tab.locator(".reason").first).to_have_text(markup)
        expect(tab.locator(".text").first).to_have_text(markup * 2)
        expect(tab.locator(".card").first).to_contain_text("=SUM(A1)")
        assert tab.locator("img").count() == 0
        assert tab.locator("script").count() == scripts
    press(page, "g")
    press(page, "c")
    expect(page.locator("#matches li")).to_have_text([markup, "=SUM(A1)"])
    assert page.locator("img").count() == 0


def test_nothing_overflows_a_phone_or_loads_from_elsewhere(
    tabs, serve, made_up_audit, made_up_data, tmp_path
):
    audit = made_up_audit(2000, [f"a_rather_long_name_of_class_{i}" for i in range(150)])[0]
    dataset = made_up_data(audit, "text")
    write_report(audit, dataset, tmp_path / "report.html")
    report = tabs((tmp_path / "report.html").as_uri())
    assert report.evaluate("performance.getEntriesByType('resource')") == []
    for tab in (report, tabs(serve(audit, dataset))):
        tab.set_viewport_size({"width": 360, "height": 700})
        tab.wait_for_selector(".card")
        assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_a_bulk_accept_spares_what_another_tab_has_decided(
    tabs, serve, audit, made_up_data, tmp_path
):
    url = serve(audit, made_up_data(audit, "image"))
    first, second = tabs(url), tabs(url)
    expect(first.locator(".tile")).to_have_count(24)
    kept = press(second, "k")
    settled(second, 1)
    first.evaluate("dispatchEvent(new Event('focus'))")
    expect(first.locator("#bulk")).to_contain_text("23 flagged")
    press(first, "b")
    settled(first, 24)
    assert read_decisions(tmp_path, audit)[kept] == Decision("keep")


def test_a_double_click_or_a_held_key_decides_one_row_and_any_alphabet_works(
    tabs, serve, audit, made_up_data, tmp_path
):
    page = tabs(serve(audit, made_up_data(audit, "text")))
    shown(page)
    page.dblclick("#keep")
    page.keyboard.press("Space")  # the clicked button has let the focus go
    page.focus("#keep")
    for _ in range(4):  # all but the first are repeats
        page.keyboard.down("Enter")
    page.dispatch_event("body", "keydown", {"key": "в", "code": "KeyD"})
    settled(page, 3)
    actions = [each.action for each in read_decisions(tmp_path, audit).values()]
    assert actions == ["keep", "keep", "drop"]


@pytest.mark.parametrize(("classes", "typed"), [(("-1", "0", "1"), "1"), (("A", "A-", "B"), "A-")])
def test_the_chooser_puts_the_very_name_first(tabs, serve, made_up_audit, classes, typed):
    page = tabs(serve(made_up_audit(classes=classes)[0], None))
    press(page, "c", *typed)
    expect(page.locator("#matches [aria-selected=true]")).to_have_text(typed)


def test_typing_into_a_filter_decides_nothing(tabs, serve, audit, tmp_path):
    page = tabs(serve(audit, None))
    shown(page)
    page.focus("#class")
    press(page, *"dog", "Escape")
    expect(page.locator(".current header .given")).to_have_text("dog")
    kept = press(page, "k")
    settled(page, 1)
    assert read_decisions(tmp_path, audit) == {kept: Decision("keep")}


def test_a_filter_opens_by_mouse(tabs, serve, audit):
    page = tabs(serve(audit, None))
    shown(page)
    page.click("#class")
    expect(page.locator("#class")).to_be_focused()


def test_a_choice_stays_with_its_row_when_an_earlier_save_fails(tabs, serve, audit, tmp_path):
    page, held = tabs(serve(audit, None)), []
    page.route("**/api/decisions*", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/decisions*"):
        unsaved = press(page, "d")
    chosen = press(page, "c", *"fox")
    held[0].abort()
    expect(page.locator("#error")).to_contain_text("Not saved")
    page.keyboard.press("Enter")
    settled(page, 1)
    assert list(read_decisions(tmp_path, audit)) == [chosen]
    assert shown(page) == unsaved


def test_undo_after_a_reload_shows_the_undone_row(tabs, serve, audit):
    page = tabs(serve(audit, None))
    rows = [press(page, key) for key in "kkkssskkk"]
    settled(page, 6)
    page.reload()
    for left in (5, 4, 3):
        press(page, "u")
        settled(page, left)
        assert shown(page) == rows.pop()


def test_a_row_decided_in_another_tab_says_so(tabs, serve, audit):
    url = serve(audit, None)
    first, second = tabs(url), tabs(url)
    assert shown(first) == press(second, "d")
    settled(second, 1)
    first.evaluate("dispatchEvent(new Event('focus'))")
    expect(first.locator(".current")).to_have_attribute("data-outcome", "already decided")


def test_reviewed_tiles_show_a_drop_and_what_accept_would_do(tabs, serve, audit, made_up_data):
    page = tabs(serve(audit, made_up_data(audit, "image")))
    press(page, "d")
    settled(page, 1)
    expect(page.locator("#proposed")).to_be_hidden()
    page.select_option("#show", "decided")
    expect(page.locator(".tile .verdict")).to_have_text(["dropped"])
    expect(page.locator(".tile .arrow")).to_have_count(0)
    expect(page.locator("#proposed")).to_be_visible()


def test_long_names_of_a_taxonomy_can_be_told_apart(tabs, serve, made_up_audit):
    classes = [f"{'Home and Garden > ' * 4}{leaf}" for leaf in ("Blenders", "Toasters")]
    audit = made_up_audit(classes=classes)[0]
    page = tabs(serve(audit, None))
    label = classes[audit.labels.codes[shown(page)]]
    expect(page.locator("header .given")).to_have_text(label)
    press(page, "g")
    expect(page.locator(".tile.current .given")).to_contain_text(label[-20:])
