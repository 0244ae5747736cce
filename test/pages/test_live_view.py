"""`--view`, in a browser."""

import json
import re
import subprocess
from base64 import b64decode
from contextlib import contextmanager
from io import BytesIO

import httpx
import msgspec
import numpy as np
import pytest
import viser
from PIL import Image
from playwright.sync_api import expect
from runs.cart import cart_project, cart_x
from runs.rig import AISLE, aisle, wait_until
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from aisle_bridge.cli import viewing
from aisle_bridge.pages.live.server import serving_view

SMALL = {"width": 800, "height": 600}
"""The browser draws 3D without a GPU here, which is slow."""


@pytest.fixture(autouse=True)
def patience():
    expect.set_options(timeout=30_000)
    yield
    expect.set_options(timeout=5000)


@contextmanager
def command(*arguments):
    """The process, and the address of its view."""
    words = [*AISLE, *map(str, arguments), "--view", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0]
        finally:
            process.kill()


def result(process):
    return json.loads(process.communicate(timeout=120)[0])


def field(page, label):
    return page.get_by_text(label, exact=True).locator("xpath=following::input[not(@type='hidden')][1]")


def camera(page):
    source = page.get_by_alt_text("rgb_top").get_attribute("src")
    return Image.open(BytesIO(b64decode(source.partition(",")[2])))


def blue_in_3d(page):
    """The mean column of the cart's pixels, left of the controls."""
    shot = Image.open(BytesIO(page.screenshot(clip={"x": 0, "y": 190, "width": 460, "height": 410}, timeout=30_000)))
    red, green, blue = np.moveaxis(np.asarray(shot.convert("RGB"), int), -1, 0)
    columns = np.nonzero((blue > red + 80) & (blue > green + 80))[1]
    return columns.size > 200 and columns.mean()


def test_a_run_is_paused_and_stepped_and_has_its_own_digest_after_the_browser_closes(tmp_path, visit):
    graph, options = cart_project(tmp_path), ("--episodes", 60)
    plain = aisle("run", graph, *options, "--out", tmp_path / "plain")
    with command("run", graph, *options, "--out", tmp_path / "viewed") as (process, address):
        page = visit(address, SMALL)
        page.get_by_role("button", name="Pause").click(timeout=30_000)
        expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
        expect(field(page, "Points")).to_have_value(re.compile(r"5 lidar, \d+ contact"))
        assert wait_until(lambda: blue_in_3d(page), 60)
        paused_at = float(field(page, "Time").input_value().removesuffix(" s"))
        for _ in range(2):  # One of the two may be a reset, which takes no time.
            page.get_by_role("button", name="Step").click()
        times = "|".join(f"{round(paused_at + step, 2):g}" for step in (0.01, 0.02))
        expect(field(page, "Time")).to_have_value(re.compile(f"^({times}) s$"))
        assert process.poll() is None
        page.close()
        assert result(process)["digest"] == plain["digest"]


def test_a_replay_is_scrubbed_to_any_moment(tmp_path, visit):
    out = aisle("run", cart_project(tmp_path), "--seed", 2, "--episodes", 2, "--out", tmp_path / "run")["out"]
    with command("replay", out) as (process, address):
        page, columns = visit(address, SMALL), []
        page.get_by_role("button", name="Pause").click(timeout=30_000)
        expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
        for time, x in ((1.52, -0.33), (0.7, 0.33)):
            field(page, "Seek (s)").fill(str(time))
            expect(field(page, "Time")).to_have_value(f"{time} s")
            assert cart_x(camera(page)) == pytest.approx(x, abs=0.04)
            columns.append(
                wait_until(lambda: (at := blue_in_3d(page)) and all(abs(at - it) > 30 for it in columns) and at, 60)
            )
        assert columns[0] < columns[1]
        expect(field(page, "Points")).to_have_value(re.compile(r"5 lidar, [1-9] contact"))
        page.get_by_role("button", name="End the replay").click()
        wait_until(lambda: process.poll() is not None)
        page.close()
        assert result(process)["ok"]


def test_neither_an_absent_browser_nor_one_that_reads_nothing_holds_a_run_up(tmp_path, monkeypatch):
    graph = cart_project(tmp_path)
    monkeypatch.setattr(viewing, "BROWSER_WAIT_S", 0.01)
    absent = aisle("run", graph, "--view", "--out", tmp_path / "absent")
    with command("run", graph, "--out", tmp_path / "stalled") as (process, address), socket_to(address) as socket:
        camera_message = {"type": "ViewerCameraMessage", "wxyz": (1, 0, 0, 0), "position": (1, 1, 1), "fov": 1}
        camera_message |= {"near": 0.1, "far": 9, "image_height": 9, "image_width": 9, "look_at": (0, 0, 0)}
        socket.send(msgspec.msgpack.encode(camera_message | {"up_direction": (0, 0, 1)}))
        stalled = result(process)
    assert stalled["digest"] == absent["digest"]
    assert stalled["wall_s"] > 0.7  # It was paced to real time, so it did count as watched.


def socket_to(address, origin=""):
    return connect(
        address.replace("http", "ws"),
        origin=origin or address.rstrip("/"),
        subprotocols=[f"viser-v{viser.__version__}"],
        max_queue=1,
        proxy=None,
        close_timeout=0,
    )


def test_only_the_views_own_page_gets_in(monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *_, **__: pytest.fail("it would open a tunnel"))
    with serving_view("test") as server:
        address = f"http://127.0.0.1:{server.get_port()}/"
        with socket_to(address) as socket:
            assert socket.recv(10)
        for origin in ("http://example.test", f"http://127.0.0.1:{server.get_port() + 1}", "null"):
            with pytest.raises(InvalidStatus, match="403"), socket_to(address, origin):
                pass
        with httpx.Client(trust_env=False) as client:
            assert "frame-ancestors 'none'" in client.get(address).headers["Content-Security-Policy"]
            assert client.get(address, headers={"Host": f"example.test:{server.get_port()}"}).status_code == 403
        assert server.request_share_url() is None
