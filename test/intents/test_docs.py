"""The commands and tables of the intent bridge's pages. test/ros/intents/test_e1_launch.py runs their ROS commands."""

import re
import shutil
import tomllib

import pytest

from aisle_bridge.intents.links.mock import load_script
from intents.manual import blocks, follow
from intents.rig import ROOT


def test_the_manual_s_commands_work(tmp_path):
    printed = follow([block for block in blocks("guides/intents.md") if "ros2" not in block], tmp_path)
    assert "Completed after" in printed and "Released." in printed
    assert (tmp_path / "records/runs/receipts/receipt-first-bridge-accepted.json").exists()


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_reference_s_requests_work(tmp_path):
    printed = follow(blocks("reference/intent-api.md"), tmp_path)
    assert '"execution":{"receipt_id":"receipt-third-bridge-accepted"' in printed and "Stopped." in printed


def test_the_manual_s_mock_script_loads(tmp_path):
    (tmp_path / "mock.yaml").write_text(blocks("reference/links.md", "yaml")[0])
    script = load_script(tmp_path / "mock.yaml")
    assert (script.fail, script.log) == ({"start": "no power"}, tmp_path / "commands.jsonl")


def test_the_reference_lists_exactly_the_routes_that_are_served(http):
    listed = re.findall(r"^\| (GET|POST) `(\S+)`", (ROOT / "docs/reference/intent-api.md").read_text(), re.MULTILINE)
    paths = http.get("/openapi.json").json()["paths"]
    assert set(listed) == {(method.upper(), path) for path, methods in paths.items() for method in methods}


ROVER_SDK = """
import time
class Rover:
    xyzw, gyro, accel, faults = (0, 0, 0, 1), (0, 0, 0), (0, 0, 9.8), []
    heard_at = property(lambda self: time.monotonic())
    def drive(self, forward, turn):
        with open(self.device, "a") as wire:
            print(forward, turn, file=wire)
def connect(device):
    Rover.device = device
    return Rover()
"""


def test_the_manual_s_own_link_is_found_by_its_entry_point_and_drives_its_robot(tmp_path, monkeypatch):
    def block(language):
        return blocks("guides/new-link.md", language)[0]

    ((group, points),) = tomllib.loads(block("toml"))["project"]["entry-points"].items()
    (installed := tmp_path / "rover_link-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: rover-link\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\nrover = {points['rover']}\n")
    (tmp_path / "rover_link.py").write_text(block("python"))
    (tmp_path / "rover_sdk.py").write_text(ROVER_SDK)
    (tmp_path / "rover.yaml").write_text(block("yaml") + "limits: {heartbeat_ms: 100000}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "Completed after" in follow(blocks("guides/new-link.md"), tmp_path)
    *motion, last = (tmp_path / "rover0").read_text().splitlines()
    assert (set(motion), last) == ({"0.4 0.0"}, "0 0")
