"""The dead-man, the status, the mode machine and the settings, with no DDS."""

import math
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from intents.rig import code, wait_for, walk
from scipy.spatial.transform import Rotation

from aisle_bridge.deadman.switch import DeadManSwitch, LeasedMotion
from aisle_bridge.e1.driver.config import load_config
from aisle_bridge.e1.driver.releases import ACTIONS
from aisle_bridge.e1.driver.status import JOINTS, STANCE, heading_rad
from aisle_bridge.e1.emulation.gait import down
from aisle_bridge.e1.emulation.robot import EmulatedRobot
from aisle_bridge.e1.skeleton import Skeleton
from aisle_bridge.errors import AisleError
from aisle_bridge.intents.links.mock import MockLink
from aisle_bridge.intents.records import RequestInfo
from aisle_bridge.intents.settings import BridgeSettings, open_bridge
from aisle_bridge.tilt import tilt_deg
from e1.rig import bridge, prepare

CONFIG = load_config().model_dump()
GLIDING = {"policy": None, "release": "2.0.0"}
GOOD = EmulatedRobot(GLIDING, 2).status()
EVENTS = st.sampled_from(["beat"] * 20 + ["stop"])


@given(st.lists(st.tuples(st.integers(0, 60), EVENTS, st.booleans()), max_size=60))
def test_motion_is_sent_exactly_until_the_first_reason_to_end_it(history):
    switch, now, lease, allowed = DeadManSwitch(), 0, 90, True
    switch.motion = motion = LeasedMotion(1, "walk", 0.5, 0.25, ends=600, lease=lease)
    for passed, event, sampled in history:
        now += passed
        allowed &= now < min(lease, 600) and event == "beat"
        if event == "beat":
            switch.renew(lease := now + 90, now)
        else:
            switch.end("stopped")
        if sampled:
            assert switch.allowed(now) == (motion if allowed else None)
            assert (switch.ended is None) == allowed


@given(st.floats(-3, 3), st.floats(-1.5, 1.5), st.floats(-3, 3))
def test_tilt_heading_and_gravity_agree_with_scipy(heading, pitch, roll):
    turn = Rotation.from_euler("ZYX", [heading, pitch, roll])
    assert heading_rad(turn.as_quat()) == pytest.approx(heading, abs=1e-6)
    assert math.cos(math.radians(tilt_deg(turn.as_quat()))) == pytest.approx(turn.as_matrix()[2, 2], abs=1e-9)
    assert down(turn.as_quat()) == pytest.approx(turn.inv().apply([0, 0, -1]), abs=1e-9)


@pytest.mark.parametrize(
    "change",
    [{"motors": GOOD.motors[:21]}, {"motors": GOOD.motors[::-1]}, {"gyro": [math.nan] * 3}, {"orientation": [0] * 4}],
)
def test_a_malformed_status_has_a_defect(change):
    assert GOOD.defect() is None
    assert GOOD._replace(**change).defect()


def test_the_emulated_robot_obeys_only_after_the_handshake_and_only_new_actions():
    robot = EmulatedRobot(GLIDING, 30)
    robot.command(0, 0, 5)
    assert robot.mode == 30
    robot.controlled, modes = True, []
    for name in ("START", "START", "WALK", "SWITCH", "WALK", "SWITCH", "RUN", "WALK", "SWING", "START"):
        robot.command(0, 0, ACTIONS["2.0.0"].index(name))
        modes.append(robot.mode)
    assert modes == [0, 0, 0, 1, 2, 2, 3, 2, 8, 30]
    wait_for(lambda: robot.status().mode == 26)


def test_the_emulated_robot_keeps_the_last_axes_when_commands_cease():
    robot = EmulatedRobot(GLIDING, 2)
    robot.controlled = True
    robot.command(1, 0, 12)
    wait_for(lambda: robot.status() and robot.position[0] > 0.3)


def test_the_sim_link_needs_no_dds_or_policy_and_its_receipts_say_where_the_robot_ended(tmp_path):
    with bridge(tmp_path, "sim") as rig:
        intent = prepare(rig, walk(x=0, yaw=1, duration_ms=500))
        prediction = rig.bridge.dry_run(walk("b"), RequestInfo()).dry_run.prediction
        assert code(rig.execute(intent)) == "ok"
        assert rig.ended().outcome == "completed"
        assert heading_rad(rig.link.frame().imu.orientation) == pytest.approx(0.4, abs=0.25)
        end = wait_for(lambda: (found := rig.bridge.execution("a").end_pose).at_rest and found)
        assert end.heading_rad == pytest.approx(heading_rad(rig.link.frame().imu.orientation), abs=0.002)

        rig.execute(prepare(rig, walk("c", x=1, duration_ms=500)))
        end = rig.ended("c").end_pose
        assert (end.forward_m, end.left_m) == (pytest.approx(0.5, abs=0.3), pytest.approx(0, abs=0.002))
    assert prediction.method == "kinematic"
    assert "--policy" in prediction.summary


def test_the_skeleton_stands_as_high_as_the_simulated_body_with_level_feet():
    poses = {child: pose for _, child, pose in Skeleton().poses(dict(zip(JOINTS, STANCE, strict=True)), (0, 0, 0, 1))}
    turn = Rotation.identity()
    for link in ("hip", "hip_yoke", "thigh", "shin", "ankle", "foot"):
        turn *= Rotation.from_quat(poses[f"left_{link}"][3:])
    assert len(poses) == 25
    assert poses["pelvis"][2] == pytest.approx(0.776, abs=0.002)
    assert turn.magnitude() < 0.002


LOCAL = {"link": "dds", "robot": "127.0.0.1"}


def open_with(state, link="mock", mode=None, **options):
    return open_bridge(BridgeSettings(state=state, link=link, mode=mode, options=options))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"link": "dds"}, "has no default"),
        ({"link": "dds", "robot": "robot one"}, "must be an IPv4 address"),
        (LOCAL | {"domain": 233}, "0 to 232"),
        (LOCAL | {"link_python": Path("/missing")}, "Cannot run /missing"),
        (LOCAL | {"link": "sdk"}, "cannot be read-only"),
        (LOCAL | {"link": "sdk", "mode": "control-gated"}, "--sdk-root must be"),
        (LOCAL | {"link": "sdk", "mode": "control-gated", "sdk_root": Path(__file__).parent}, "cannot import highcon"),
        ({"link": "sim", "policy": Path("missing.onnx")}, "no file missing.onnx"),
        ({"link": "mock", "robot": "127.0.0.1"}, "takes no robot"),
        ({"link": "sim", "robot": "127.0.0.1"}, "takes no robot"),
        ({"snapshot": Path("snapshot.json")}, "mock link takes no snapshot"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(tmp_path, options, cause):
    with pytest.raises(AisleError, match=cause):
        open_with(tmp_path, **options)


def test_a_binding_without_the_getters_is_refused_before_it_is_started(tmp_path):
    (tmp_path / "highcontrol_py.py").write_text("class HighController: init = publish_cmd = None")
    with pytest.raises(AisleError, match="has no get_mode, get_imu_data"):
        open_with(tmp_path, mode="control-gated", sdk_root=tmp_path, **LOCAL | {"link": "sdk"})


def test_no_link_is_opened_while_another_bridge_owns_the_state_folder(tmp_path, monkeypatch):
    opened = []
    with (
        closing(open_bridge(BridgeSettings(state=tmp_path))),
        pytest.raises(AisleError, match="Another bridge is running"),
    ):
        monkeypatch.setattr(MockLink, "open", lambda *asked: opened.append(asked))
        open_with(tmp_path)
    assert not opened


def test_no_config_can_make_the_link_send_start(tmp_path):
    (path := tmp_path / "link.yaml").write_text("walk_mode: 7\ndefault_action: 5\n")
    with pytest.raises(AisleError, match=r"link.yaml:2: .*default_action"):
        load_config(path)
