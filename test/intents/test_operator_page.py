"""The operator's page in a real browser, against a real bridge."""

import signal
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browser import LAPTOP, PHONE, browser, fits_the_screen  # noqa: F401
from playwright.sync_api import expect

from aisle_bridge.intents.records import Requester, RequestInfo
from intents.rig import announced_url, code, launch, wait_for, walk


@pytest.fixture
def tab(browser):  # noqa: F811
    expect.set_options(timeout=20_000)
    with closing(browser.new_page(viewport=LAPTOP)) as tab:
        yield tab


@pytest.fixture
def page(tab, rig, http):
    """The page, which must cause no error, and put the token in no address."""
    errors, addresses = [], []
    tab.on("console", lambda message: errors.append(message.text))
    tab.on("pageerror", errors.append)
    tab.on("request", lambda request: addresses.append(request.url))
    tab.goto(str(http.base_url))
    expect(tab.locator("#status")).to_have_text("Ready")
    yield tab
    assert errors == []
    assert all(each.startswith(str(http.base_url)) and rig.token not in each for each in addresses)


def test_the_operator_approves_one_intent_refuses_another_stops_and_releases(page, rig):
    first, second = walk("a", yaw=0.5), walk("b")
    for intent in (first, second):
        rig.bridge.dry_run(intent, RequestInfo())
    cards = page.locator("article")
    expect(cards).to_have_count(2)
    expect(cards.first).to_contain_text("Balance was not checked")
    expect(cards.first.locator(".refuse")).to_be_disabled()
    page.fill("#token", "a guess")
    expect(page.locator("#token-state")).to_contain_text("not the operator's token")
    page.fill("#token", f" {rig.token}\u200b")

    cards.last.locator(".refuse").click()
    expect(cards).to_have_count(1)
    assert (code(rig.execute(second)), code(rig.execute(first))) == ("operator-refused", "missing-approval")
    cards.locator(".approve").click()
    expect(cards).to_contain_text("Approved.")
    assert code(rig.execute(first)) == "ok"
    expect(page.locator("#status")).to_have_text("Moving")

    page.focus("#token")
    page.keyboard.press("Escape")
    expect(page.locator("#status")).to_have_text("Stopped and latched")
    assert rig.ended().outcome == "emergency-stop"
    expect(page.locator("#receipts")).to_contain_text("An emergency stop ended the motion.")
    page.click("#release")
    expect(page.locator("#status")).to_have_text("Ready")


def test_a_left_turn_is_drawn_to_the_left_and_inside_its_area(page, rig):
    rig.bridge.dry_run(walk(x=0.25, yaw=0.5, duration_ms=4000), RequestInfo())
    start, end, area = (page.locator(f"article .{name}").bounding_box() for name in ("start", "end", "area"))
    assert area["x"] < end["x"] < start["x"] - 50 and area["y"] < end["y"] < start["y"] - 50


def test_values_that_change_under_the_pointer_get_a_new_card_that_cannot_be_approved_at_once(page, rig):
    page.fill("#token", rig.token)
    rig.bridge.dry_run(walk(x=0.1), RequestInfo(name_ms=1))
    expect(page.locator(".approve")).to_be_enabled()
    page.evaluate(
        """() => new MutationObserver(() => (window.wasDisabled = document.querySelector(".approve").disabled))
            .observe(document.querySelector("#waiting"), { childList: true })"""
    )
    rig.bridge.dry_run(walk(x=0.25), RequestInfo(name_ms=1))
    expect(page.locator("h3")).to_contain_text("x=0.25")
    assert page.evaluate("window.wasDisabled")


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_text_stays_text_and_the_stop_stays_in_view(page, rig, size):
    markup = "<img src=x onerror=alert(1)>" + "w" * 150
    page.set_viewport_size(size)
    for number in range(6):
        intent = walk(f"{markup}{number}").model_copy(update={"requested_by": Requester(id=markup)})
        rig.bridge.dry_run(intent, RequestInfo())
    expect(page.locator(".who").nth(5)).to_contain_text(markup)
    assert page.locator("img").count() == 0
    assert fits_the_screen(page)
    page.locator("#receipts li").last.scroll_into_view_if_needed()
    expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
    page.click("#stop")
    wait_for(lambda: "stop" in rig.commands)


def test_stale_telemetry_is_not_shown_as_the_robot_s_state(page, rig):
    expect(page.locator("#tilt")).to_have_text("0.0°")
    rig.script(age_ms=4000)
    expect(page.locator("#age")).to_have_text("STALE, 4.0 s old")
    expect(page.locator("#tilt")).to_have_text("unknown")


def test_a_frozen_bridge_is_reported_within_a_second_and_nothing_looks_fresh(tab, tmp_path):
    with launch("--state", tmp_path, "--mode", "control-gated") as server:
        try:
            tab.clock.install()
            tab.goto(announced_url(server))
            expect(tab.locator("#age")).to_contain_text("fresh")
            server.send_signal(signal.SIGSTOP)
            tab.clock.run_for(900)  # the page's own time, so that a loaded machine cannot fail this
            assert tab.inner_text("#status") == "The bridge is not answering"
            assert "fresh" not in tab.inner_text("main") and tab.inner_text("#moving") == "unknown"
            tab.click("#stop")
            expect(tab.locator("#notice")).to_contain_text("NOT confirmed")
            server.send_signal(signal.SIGCONT)
            expect(tab.locator("#status")).to_have_text("Stopped and latched")
        finally:
            server.kill()


def test_another_page_can_neither_frame_it_nor_call_the_bridge(tab, rig, http):
    class OtherSite(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(f'<iframe src="{http.base_url}"></iframe>'.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        tab.goto(f"http://127.0.0.1:{other.server_port}")
        assert tab.frames[1].locator("#stop").count() == 0
        stop = "url => fetch(url, {method: 'POST', mode: 'no-cors'}).then(() => 'answered')"
        assert tab.evaluate(stop, f"{http.base_url}/emergency/stop") == "answered"
        other.shutdown()
    assert rig.commands == []
    assert "frame-ancestors 'none'" in http.get("/").headers["content-security-policy"]
