"""The commands and tables of the two pages. test/ros/test_e1_launch.py runs their ROS commands."""

import re
import shutil

import pytest

from aisle_bridge.intents.links.mock import load_script
from intents.manual import blocks, follow
from intents.rig import ROOT


def test_the_manual_s_commands_work(tmp_path):
    printed = follow([block for block in blocks("intent-bridge.md") if "ros2" not in block], tmp_path)
    assert "Completed after" in printed and "Released." in printed
    assert (tmp_path / "records/runs/receipts/receipt-first-bridge-accepted.json").exists()


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_reference_s_requests_work(tmp_path):
    printed = follow(blocks("intent-api.md"), tmp_path)
    assert '"execution":{"receipt_id":"receipt-third-bridge-accepted"' in printed and "Stopped." in printed


def test_the_manual_s_mock_script_loads(tmp_path):
    (tmp_path / "mock.yaml").write_text(blocks("intent-bridge.md", "yaml")[0])
    script = load_script(tmp_path / "mock.yaml")
    assert (script.fail, script.log) == ({"start": "no power"}, tmp_path / "commands.jsonl")


def test_the_reference_lists_exactly_the_routes_that_are_served(http):
    listed = re.findall(r"^\| (GET|POST) `(\S+)`", (ROOT / "docs/intent-api.md").read_text(), re.MULTILINE)
    paths = http.get("/openapi.json").json()["paths"]
    assert set(listed) == {(method.upper(), path) for path, methods in paths.items() for method in methods}
