"""The launch files and the node's process, through the `ros2` command."""

import json
import re
import shutil
import signal
import subprocess
from inspect import signature

import psutil
import pytest
from intents.manual import blocks, follow, started
from intents.rig import client, wait_for, walk, write_profile
from intents.ros_rig import Caller, plain_node, ros_context, spinning
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.msg import Log

from aisle_bridge.cli.bridge import serve
from aisle_bridge.intents.profile import find_profile

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="the rclpy wheels have no launch or ros2 command")


def test_the_manual_s_ros_commands_work(tmp_path):
    (tmp_path / "my_robot.yaml").write_text(find_profile("ros2").read_text().replace("[]", "[{name: wheel, index: 0}]"))
    scripts = blocks("guides/intents.md") + blocks("reference/links.md")
    printed = follow([block for block in scripts if "ros2" in block], tmp_path)
    assert re.findall(r"success=(\w+)", printed) == ["True"] * 6, printed
    assert "Serving ros2-robot" in (tmp_path / "server.log").read_text()


def test_bringup_starts_both_nodes_and_ctrl_c_leaves_no_process(tmp_path):
    """Without autostart, so that no scene is built."""
    command = "ros2 launch aisle_bridge bringup.launch.py autostart:=false namespace:=cell port:=0"
    with started(command, tmp_path, "process started") as run, ros_context() as ros, spinning(plain_node(ros)) as node:
        sim, e1 = Caller(node, "/cell/sim_bridge"), Caller(node, "/cell/e1_bridge")
        assert [call("get_state", GetState).current_state.label for call in (sim, e1)] == ["unconfigured"] * 2
        assert e1("change_state", ChangeState, transition=Transition(label="configure")).success
        health = e1("get_health")
        assert (health.code, health.link, health.mode) == ("inactive", "mock", "read-only")
        children = psutil.Process(run.pid).children(recursive=True)
    assert len(children) >= 2 and not psutil.wait_procs(children, 20)[1]


def test_every_setting_is_a_launch_argument():
    shown = subprocess.check_output(["ros2", "launch", "aisle_bridge", "e1.launch.py", "--show-args"], text=True)
    assert [name for name in signature(serve).parameters if f"'{name}':" not in shown] == []


def test_a_failed_configure_ends_the_launch_and_names_the_launch_argument(tmp_path):
    command = ["ros2", "launch", "aisle_bridge", "e1.launch.py", "link:=dds", f"state:={tmp_path}", "port:=0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "Pass robot:=ADDRESS" in done.stdout + done.stderr


def test_a_stop_is_logged_on_rosout(tmp_path):
    command = "ros2 launch aisle_bridge e1.launch.py mode:=control-gated namespace:=logged port:=0"
    with started(command, tmp_path), ros_context() as ros, spinning(plain_node(ros)) as node:
        call = Caller(node, "/logged/e1_bridge")
        lines = call.listen(Log, "/rosout")
        wait_for(lambda: call("emergency_stop") and any("Emergency stop from ros" in line.msg for line in lines))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP])
def test_a_signal_ends_the_motion_and_then_the_node(tmp_path, number):
    (tmp_path / "mock.yaml").write_text("log: commands")
    write_profile(tmp_path / "profile.json")
    settings = "autostart:=true mode:=control-gated port:=0 state:=state profile:=profile.json mock_script:=mock.yaml"
    command = f"ros2 run aisle_bridge e1_bridge --ros-args -p {settings.replace(' ', ' -p ')}"
    with started(command, tmp_path) as run, client(run.url) as http:
        http.headers["authorization"] = f"Bearer {(tmp_path / 'state/operator.token').read_text().strip()}"
        wait_for(lambda: http.get("/health").json()["health"]["status"] == "ok")
        for step in ("dry-run", "approve", "execute"):
            assert http.post(f"/api/intents/{step}", json=walk().wire()).is_success
        psutil.Process(run.pid).children()[0].send_signal(number)
        run.wait(60)
    commands = [json.loads(line)["command"] for line in (tmp_path / "commands").read_text().splitlines()]
    assert commands == ["start", "stop"]
