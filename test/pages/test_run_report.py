"""A run's report, in a browser."""

from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from browser import PHONE, cut_off_tables, fits_the_screen
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect
from runs.cart import SCENE, cart_project, cart_x, die_color
from runs.rig import aisle, forge

from aisle_bridge.pages.report.series import Samples
from aisle_bridge.runs.recording.reader import Recording

VIDEO_FRAME = """async video => {
  while (video.seeking || video.readyState < 2) await new Promise(requestAnimationFrame);
  const canvas = Object.assign(document.createElement("canvas"), {width: video.videoWidth, height: video.videoHeight});
  canvas.getContext("2d").drawImage(video, 0, 0);
  return canvas.toDataURL();
}"""


def run(folder, *options, **project):
    return Path(aisle("run", cart_project(folder, **project), "--out", folder / "run", *options)["out"])


def frame(page):
    return Image.open(BytesIO(b64decode(page.locator("video").evaluate(VIDEO_FRAME).partition(",")[2])))


def chart(page, title):
    return page.locator("figure", has=page.get_by_text(title, exact=True)).first


def now(page):
    return float(page.locator("#clock").inner_text().removesuffix(" s"))


@pytest.fixture(scope="module")
def three_episodes(tmp_path_factory):
    """Seeds 2 to 4, of which the second fails."""
    folder = run(tmp_path_factory.mktemp("cart"), "--seed", 2, "--episodes", 3)
    return Recording(folder), aisle("report", folder)["report"]


def test_a_plot_gives_a_joints_value_at_a_time_and_takes_the_video_there(three_episodes, visit):
    recording, report = three_episodes
    positions = {round(turn.stamp.sim_time_ns / 1e9, 2): turn.state[0, 0] for turn in [*recording.turns()][1:]}
    page = visit(report)
    plot = chart(page, "slide (m)").locator(".u-over")
    for share in (0.25, 0.6):
        plot.click(position={"x": share * plot.bounding_box()["width"], "y": 20})
        assert now(page) == pytest.approx(share * max(positions), abs=0.02)
        measured, commanded = map(float, chart(page, "slide (m)").locator("output").all_inner_texts())
        assert measured == pytest.approx(positions[now(page)], rel=1e-4)
        assert 0.2 < abs(measured) < abs(commanded)
        assert cart_x(frame(page)) == pytest.approx(measured, abs=0.04)

    before = now(page)
    page.mouse.move(0, 0)
    page.keyboard.press("ArrowRight")
    assert now(page) == pytest.approx(before + 0.01)
    box = plot.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + 20, steps=3)
    page.mouse.up()
    plot.hover(position={"x": 1, "y": 20})
    assert now(page) == pytest.approx(max(positions) / 2, abs=0.02)


def test_a_failure_stands_out_and_a_row_leads_to_its_episode_in_that_episodes_colours(three_episodes, visit):
    recording, report = three_episodes
    page = visit(report)
    expect(page.locator("#outcome.bad")).to_contain_text("2 of 3 succeeded. Failures: <b>short</b> (1).")
    expect(page.locator("#episode.bad")).to_have_text("seed-3: <b>short</b>")
    expect(page.locator("#episodes th").last).to_have_text("x_m")
    colors = []
    for row, episode in zip(page.locator("#episodes tbody tr").all(), recording.episodes, strict=True):
        row.click()
        assert now(page) == pytest.approx(episode.start_s)
        page.keyboard.press("Shift+ArrowRight")
        colors.append(die_color(frame(page)))
    assert colors == [episode.drawn["objects.die.color"] for episode in recording.episodes]
    assert colors.count(colors[0]) < 3


def test_any_port_can_be_opened_on_a_phone_with_the_video_still_in_view(three_episodes, visit):
    page = visit(three_episodes[1], PHONE)
    page.locator("#episodes tbody tr").first.click()
    page.keyboard.press("Shift+ArrowRight")
    for port in ("bridge/imu", "driver/goal"):
        page.locator("summary", has_text=port).click()
    expect(page.locator('[data-name="driver/goal"] .message')).to_contain_text("<i>Drive</i> on seed 2")
    force = page.locator('[data-name="bridge/imu"] figure', has_text="m/s²")
    assert float(force.locator("output").last.inner_text()) == pytest.approx(9.81, abs=0.01)
    assert page.evaluate("scrollY") > 300
    expect(page.locator("video")).to_be_in_viewport(ratio=0.99)
    assert fits_the_screen(page)
    assert cut_off_tables(page) == []


def test_without_a_video_the_cursor_plays_and_the_report_with_one_stays(three_episodes, visit):
    recording, report = three_episodes
    before = Path(report).read_bytes()
    page = visit(aisle("report", recording.path, "--no-video")["report"])
    assert Path(report).read_bytes() == before
    expect(page.locator("video")).to_have_count(0)
    expect(chart(page, "slide (m)")).to_be_visible()
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#clock")).to_have_text(f"{recording.last.sim_time_ns / 1e9:.2f} s")


def test_the_time_table_counts_work_and_not_waiting(tmp_path, visit):
    folder = run(tmp_path, "--set", "driver.work_s=0.002", "--set", "judge.wait_s=0.004")
    rows = visit(aisle("report", folder, "--no-video")["report"]).locator("#time tbody tr").all_inner_texts()
    per_turn_ms = {cells[0]: float(cells[2].split()[0]) for cells in (row.split("\t") for row in rows)}
    assert per_turn_ms["Node driver"] == pytest.approx(2, abs=0.4)
    assert per_turn_ms["Node judge"] < 0.5
    assert per_turn_ms["Physics and sensors"] > 0
    assert "Drawing the cameras" in per_turn_ms


def test_a_run_that_nothing_judged_is_not_green_and_a_scene_without_a_camera_is_filmed(tmp_path, visit):
    page = visit(aisle("report", run(tmp_path, judge=False, scene={"cameras": {}}))["report"])
    expect(page.locator("#outcome.neutral")).to_contain_text("1 finished, not judged")
    red, _, blue, _ = np.moveaxis(np.asarray(frame(page), int), -1, 0)
    assert 0.003 < (blue > 3 * red + 60).mean() < 0.5


def test_a_fault_is_shown_as_text(tmp_path, visit):
    graph = cart_project(tmp_path)
    code = (tmp_path / "cart.py").read_text().replace("time.sleep(self.wait_s)", "assert self.time < 0.1, '</pre><hr>'")
    (tmp_path / "cart.py").write_text(code)
    page = visit(aisle("report", aisle("run", graph, "--out", tmp_path / "run")["out"])["report"])
    expect(page.locator("#outcome.bad pre")).to_contain_text("</pre><hr>")
    assert now(page) == pytest.approx(0.1)


def test_the_video_shows_the_recorded_state_although_the_physics_would_differ(three_episodes, tmp_path, visit):
    def shift(turn, marks, state):
        state[:, :1] = 0.5

    forged = forge(three_episodes[0], tmp_path / "other.mcap", shift)
    assert not aisle("replay", forged)["ok"]
    assert cart_x(frame(visit(aisle("report", forged)["report"]))) == pytest.approx(0.5, abs=0.03)


def test_one_env_and_one_stretch_get_a_report_of_their_own(tmp_path, visit):
    folder = run(tmp_path, "--seed", 2, "--episodes", 2, n_envs=2)
    report = aisle("report", folder, "--env", 1, "--from", 0.6, "--to", 0.7)["report"]
    assert Path(report).name == "report-env1-from0.6s-to0.7s.html"
    page = visit(report)
    assert 0.6 <= now(page) <= 0.7
    assert float(chart(page, "slide (m)").locator("output").first.inner_text()) < -0.2
    assert cart_x(frame(page)) < -0.2
    assert "its envs are 0 to 1" in aisle("report", folder, "--env", 2)["error"]["message"]
    assert "has no part from 9" in aisle("report", folder, "--from", 9)["error"]["message"]


def test_every_robots_joints_are_plotted_and_without_their_files_the_first_ones(tmp_path, visit):
    second = SCENE["robot"] | {"pos": [0, -0.5, 0], "joints": {"slide": {"home": 0.25, "kp": 2000, "kv": 90}}}
    folder = run(tmp_path, scene={"robots": {"other": second}})
    page = visit(aisle("report", folder, "--no-video")["report"])
    expect(chart(page, "other_slide (m)").locator("output")).to_have_text(["0.25"])
    (tmp_path / "cart.urdf").unlink()
    page = visit(aisle("report", folder)["report"])
    expect(page.locator("#side .note")).to_contain_text("There is no video, and the plots have no units")
    expect(chart(page, "slide").locator("output")).to_have_count(2)


@given(st.integers(1, 3000), st.integers(8, 100), st.integers(0, 2**32))
def test_a_long_series_is_thinned_and_keeps_its_extremes_in_order(count, limit, seed):
    values, samples = np.random.default_rng(seed).normal(size=(count, 2)).astype("f4"), Samples(2, limit)
    for time, row in enumerate(values):
        samples.add(time, row)
    times, kept = samples.finish()
    assert len(times) <= limit
    assert (np.diff(times) >= 0).all()
    for pick in (np.argmin, np.argmax):
        assert (kept[pick(kept, axis=0), (0, 1)] == values[pick(values, axis=0), (0, 1)]).all()
        assert abs(times[pick(kept, axis=0)] - pick(values, axis=0)).max() < samples.stretch
