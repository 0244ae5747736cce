"""Both state machines. test/e1 and test/ros run them on the other links, and over ROS."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from aisle_bridge.http.server import serving
from aisle_bridge.intents.settings import BridgeSettings
from intents.endings import Endings, MockRobot, SnapshotRobot, assert_every_rule_was_drawn
from intents.histories import SCALE, Histories, HostDoor, Newest, SidecarDoor
from intents.rig import Rig, client, write_profile


def test_no_motion_without_matching_fresh_unused_evidence_and_none_after_a_stop(rig, tmp_path):
    newest = Newest(rig)
    with serving(newest, BridgeSettings(), "127.0.0.1", 0) as url, client(url) as http:

        def history():
            newest.rigs.append(Rig(Path(tempfile.mkdtemp(dir=tmp_path))))
            return Histories(newest.rigs[-1], [HostDoor(http), SidecarDoor(http)])

        run_state_machine_as_test(history, settings=settings(max_examples=30 * SCALE, stateful_step_count=40))
    assert sum(each.commands.count("start") for each in newest.rigs) >= 5


@pytest.mark.parametrize(("kind", "rounds"), [(MockRobot, 4), (SnapshotRobot, 2)])
def test_the_robot_is_at_rest_soon_after_any_ending(tmp_path, kind, rounds):
    robot, profile = kind(tmp_path), write_profile(tmp_path / "profile.json", telemetry_freshness_ms=10**8)
    assert_every_rule_was_drawn(Endings(tmp_path, robot, profile).run(seed=1, rounds=rounds * SCALE), robot)
