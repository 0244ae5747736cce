import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from aisle_bridge.pages.report.series import BUCKETS, series_of
from aisle_bridge.runs.recording.reader import Recording
from runs.rig import aisle, forge, nudge, project, record

pytestmark = pytest.mark.usefixtures("kinematic")
OFFLINE = ["--disable-background-networking", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed; `make test` installs it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def view(browser):
    """Opens a report, which must ask for nothing else and cause no error."""
    page, trouble = browser.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on(
        "request",
        lambda request: (
            request.is_navigation_request() or request.url.startswith("data:") or trouble.append(request.url)
        ),
    )
    yield lambda report: page.goto(f"file://{report}") and page
    page.close()
    assert trouble == []


def test_the_page_shows_verdicts_plots_times_and_a_video_that_follows_a_click(tmp_path, view):
    _, run = record(project(tmp_path), seed=3, episodes=3)
    page = view(aisle("report", run.path.parent)["report"])

    expect(page.locator("#outcome")).to_contain_text("Finished, 0 of 1 episodes succeeded.")
    expect(page.locator("#verdicts tbody td")).to_have_text(["<i>3", "3", "0", "dropped", "0.3 s", "oracle"])
    expect(page.locator("#work tbody td:first-child")).to_have_text(["episodes", "judge", "pilot", "relay"])
    expect(page.locator("#motion figure")).to_have_count(9)
    for kind in ("measured", "commanded"):
        assert page.locator(f"#motion .{kind}").first.bounding_box()["height"] > 20

    video = page.locator("video")
    expect(video).to_have_js_property("videoWidth", 96)
    page.locator("#motion svg").first.click()
    expect(page.locator(".now").last).to_have_attribute("transform", re.compile(r"translate\((49|50)\d"))
    assert video.evaluate("video => video.currentTime") == pytest.approx(run.last.sim_time_ns / 2e9, abs=0.02)


@pytest.mark.parametrize(("quirk", "cause"), [("raise", "the <b>pilot</b> gave up"), ("nan", "NaN or infinity")])
def test_a_failed_run_shows_its_cause_as_text(tmp_path, view, quirk, cause):
    _, run = record(project(tmp_path, quirk=quirk))
    page = view(aisle("report", run.path, "--no-video")["report"])
    expect(page.locator("pre")).to_contain_text(cause)
    expect(page.locator("pre b, video")).to_have_count(0)


def test_a_replay_that_differs_is_not_passed_off_as_the_runs_video(tmp_path):
    _, run = record(project(tmp_path))
    forged = forge(run, tmp_path / "b.mcap", lambda n, marks, _: n == 12 and nudge(marks, "relay", "joint_cmd", 4))
    report = aisle("report", forged)
    assert (report["ok"], report["video"]) == (True, False)
    assert "turn 13" in report["note"]


def test_a_plot_of_a_long_run_is_short_and_keeps_a_spike(tmp_path):
    _, run = record(project(tmp_path, judge=False, graph={"episode_s": 20}))
    spiked = forge(run, tmp_path / "b.mcap", lambda n, marks, _: n == 1234 and nudge(marks, "relay", "joint_cmd", 0, 1))
    trace = series_of(Recording(spiked)).commands["joint_cmd"][0]
    assert len(trace) <= 2 * BUCKETS
    assert [at for at, value in trace if value > 0.5] == [12.33]
