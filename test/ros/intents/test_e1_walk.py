"""/e1_bridge walks the emulated E1, with ROS on the robot's own DDS domain."""

import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from e1.rig import POLICY, PROFILE, Emulator, has_cyclonedds, link_options
from intents.manual import started
from intents.rig import wait_for
from intents.ros_rig import NAMES, Caller, intent, operator_code, plain_node, ros_context, spinning
from rclpy.parameter import Parameter
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from aisle_bridge.ros.common.lifecycle import LATCHED
from aisle_bridge.ros.intents.e1_bridge import E1Bridge
from aisle_bridge.ros.intents.e1_view import E1View

pytestmark = pytest.mark.skipif(not has_cyclonedds(), reason="cyclonedds is not set up: run tools/e1_link.sh")


@pytest.fixture
def settings(tmp_path):
    # An emulated x86-64 ROS is slow enough to miss even the other tests' heartbeat.
    limits = PROFILE.limits.model_copy(update={"heartbeat_ms": 20_000, "telemetry_freshness_ms": 20_000})
    (tmp_path / "profile.json").write_text(PROFILE.model_copy(update={"limits": limits}).model_dump_json())
    files = {"state": tmp_path / "state", "profile": tmp_path / "profile.json"}
    return {"link": "dds", "mode": "control-gated", **files, **link_options(tmp_path, int(os.environ["ROS_DOMAIN_ID"]))}


def test_the_node_walks_the_robot_again_after_a_cleanup_and_the_view_follows_it(tmp_path, settings):
    given = {name: str(value) if isinstance(value, Path) else value for name, value in settings.items()}
    values = [Parameter(name, value=value) for name, value in (given | {"http": False}).items()]
    with closing(Emulator(tmp_path, settings["domain"])) as emulator, ros_context() as context:
        placed = {"context": context, "namespace": next(NAMES)}
        with (
            spinning(E1Bridge(parameter_overrides=values, **placed)) as node,
            spinning(E1View(**placed)) as view,
            spinning(plain_node(context)) as client,
        ):
            call, descriptions = Caller(client, node.get_fully_qualified_name()), []
            frames = call.listen(TFMessage, f"{view.get_namespace()}/tf")
            topic = f"{view.get_fully_qualified_name()}/robot_description"
            client.create_subscription(String, topic, descriptions.append, LATCHED)
            for name in ("first", "second"):
                node.trigger_configure()
                node.trigger_activate()
                asked = intent(name, x=0.5, yaw=1.0)
                wait_for(lambda asked=asked: call("dry_run", intent=asked).success)
                assert call("approve", intent=asked, operator_code=operator_code(settings["state"], asked)).success
                emulator.wire.forget()
                frames.clear()
                assert call("execute", intent=asked).success
                wait_for(lambda: len({round(each.transforms[-1].transform.rotation.z, 1) for each in list(frames)}) > 1)
                node.trigger_deactivate()
                motion, _ = emulator.wire.await_rest()
                node.trigger_cleanup()
                assert (motion[0]["x"], motion[0]["yaw"], node.state) == (0.5, 1, "unconfigured")
            urdf = wait_for(lambda: descriptions)[0].data
    links = [each.child_frame_id.removeprefix("e1/") for each in frames[0].transforms]
    assert len(links) == urdf.count("<link ") and all(f'<link name="{link}"' in urdf for link in links)


@pytest.mark.skipif(not shutil.which("ros2"), reason="the rclpy wheels have no launch or ros2 command")
def test_bringup_and_three_service_calls_walk_the_robot(tmp_path, settings, monkeypatch):
    """In Genesis if the vendor's policy is at hand, and otherwise on the gliding body."""

    def call(name, kind, more=""):
        request = f"{{intent: {{intent_id: a, capability: walk, x: 1.0, duration_ms: 2000}}{more}}}"
        command = ["ros2", "service", "call", f"/e1_bridge/{name}", f"aisle_bridge/srv/{kind}", request]
        return subprocess.check_output(command, text=True, timeout=300)

    # The launch gets a home of its own, in which Genesis would compile its kernels again.
    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")))
    physics = {"policy": POLICY} if POLICY else {}
    arguments = " ".join(f"{name}:={value}" for name, value in (settings | physics).items())
    launch = f"ros2 launch aisle_bridge bringup.launch.py autostart:=false port:=0 {arguments}"
    with (
        closing(Emulator(tmp_path, settings["domain"], *(["--policy", POLICY] if POLICY else []))) as emulator,
        started(launch, tmp_path, "process started"),
    ):
        for label in ("configure", "activate"):
            change = [
                "/e1_bridge/change_state",
                "lifecycle_msgs/srv/ChangeState",
                f"{{transition: {{label: {label}}}}}",
            ]
            assert "success=True" in subprocess.check_output(
                ["ros2", "service", "call", *change], text=True, timeout=60
            )
        assert f"prediction_method='{'genesis' if POLICY else 'kinematic'}'" in call("dry_run", "SubmitIntent")
        code = operator_code(settings["state"], intent(x=1.0, duration_ms=2000))
        assert "success=True" in call("approve", "ApproveIntent", f", operator_code: {code}")
        assert "success=True" in call("execute", "SubmitIntent")
        motion, rest = emulator.wire.await_rest()
    assert rest[-1]["position"][0] - motion[0]["position"][0] > 0.5
    assert rest[-1]["position"][2] > 0.7
