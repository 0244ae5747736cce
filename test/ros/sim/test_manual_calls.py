"""The manual's service calls against sim.launch.py, under launch_testing."""

import re
import subprocess
import tempfile
import unittest

import pytest
from intents.manual import blocks

launch_testing = pytest.importorskip("launch_testing", reason="the rclpy wheels have no launch or ros2 command")


@pytest.mark.launch_test
def generate_test_description():
    from launch.actions import IncludeLaunchDescription
    from launch_ros.substitutions import FindPackageShare

    from launch import LaunchDescription

    folder = tempfile.TemporaryDirectory()
    file = [FindPackageShare("aisle_bridge"), "/launch/sim.launch.py"]
    included = IncludeLaunchDescription(file, launch_arguments=[("out", folder.name)])
    return LaunchDescription([included, launch_testing.actions.ReadyToTest()]), {"folder": folder}


class TestCalls(unittest.TestCase):
    def test_a_person_resets_and_steps(self, proc_output):
        proc_output.assertWaitFor("Turn 0 is open", timeout=400)
        printed = subprocess.check_output(["sh", "-ec", blocks("guides/ros.md")[2]], text=True, timeout=120)
        assert re.findall(r"ok=(\w+)", printed) == ["True", "True"], printed
        assert "turn_id=2, sim_time_ns=10000000" in printed


@launch_testing.post_shutdown_test()
class TestShutdown(unittest.TestCase):
    def test_the_bridge_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
