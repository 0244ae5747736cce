"""The state machine over both HTTP APIs. test/ros/test_e1_bridge.py runs it over HTTP and ROS services together."""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from aisle_bridge.http.server import serving
from aisle_bridge.intents.settings import Settings
from intents.histories import SCALE, Histories, HostDoor, Newest, SidecarDoor
from intents.rig import Rig, client


def test_no_motion_without_matching_fresh_unused_evidence_and_none_after_a_stop(rig, tmp_path):
    newest = Newest(rig)
    with serving(newest, Settings(), "127.0.0.1", 0) as url, client(url) as http:

        def history():
            newest.rigs.append(Rig(Path(tempfile.mkdtemp(dir=tmp_path))))
            return Histories(newest.rigs[-1], [HostDoor(http), SidecarDoor(http)])

        run_state_machine_as_test(history, settings=settings(max_examples=80 * SCALE, stateful_step_count=40))
    assert sum(each.commands.count("start") for each in newest.rigs) >= 20
