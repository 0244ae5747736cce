"""The dead-man, the status, the mode machine and the settings, with no DDS."""

import math
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from intents.rig import code, wait_for, walk
from scipy.spatial.transform import Rotation

from aisle_bridge.e1.driver.config import load_config
from aisle_bridge.e1.driver.deadman import ZERO, DeadMan, Order
from aisle_bridge.e1.driver.status import JOINTS, STANCE, heading_rad, tilt_deg
from aisle_bridge.e1.emulation.gait import down
from aisle_bridge.e1.emulation.robot import Action, Robot
from aisle_bridge.e1.skeleton import Skeleton
from aisle_bridge.errors import AisleError
from aisle_bridge.intents.records import Call
from aisle_bridge.intents.settings import Settings, open_bridge
from e1.rig import bridge, prepare

CONFIG = load_config().model_dump()
GOOD = Robot({"policy": None}, 2).status()
BAD = [
    GOOD._replace(mode=3),
    GOOD._replace(orientation=Rotation.from_euler("x", 30, degrees=True).as_quat()),
    GOOD._replace(motors=[GOOD.motors[0]._replace(error=2), *GOOD.motors[1:]]),
]
EVENTS = st.sampled_from(["beat", "good"] * 20 + ["stop", *BAD])


@given(st.lists(st.tuples(st.integers(0, 60), EVENTS, st.booleans()), max_size=60))
def test_motion_is_sent_exactly_until_the_first_reason_to_end_it(history):
    deadman, now, lease, heard, allowed = DeadMan(CONFIG, freshness_s=250), 0, 90, 0, True
    deadman.hear(GOOD, heard)
    deadman.move(Order(1, "walk", 0.5, 0.25, ends=600, lease=lease))
    for passed, event, sampled in history:
        now += passed
        allowed &= now < min(lease, 600) and event in ("beat", "good")
        if event == "beat":
            deadman.beat(lease := now + 90, now)
        elif event == "stop":
            deadman.end("stopped")
        else:
            deadman.hear(GOOD if event == "good" else event, heard := now)
        if sampled:
            allowed &= now - heard <= 250
            assert deadman.stick(now) == ((0.5, 0.25) if allowed else ZERO)
            assert (deadman.ended is None) == allowed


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
    robot = Robot({"policy": None}, 30)
    robot.command(0, 0, Action.START)
    assert robot.mode == 30
    robot.controlled, modes = True, []
    for name in ("START", "START", "WALK", "SWITCH", "WALK", "SWITCH", "RUN", "WALK", "SWING", "START"):
        robot.command(0, 0, Action[name])
        modes.append(robot.mode)
    assert modes == [0, 0, 0, 1, 2, 2, 3, 2, 8, 30]
    wait_for(lambda: robot.status().mode == 26)


def test_the_emulated_robot_keeps_the_last_axes_when_commands_cease():
    robot = Robot({"policy": None}, 2)
    robot.controlled = True
    robot.command(1, 0, Action.DEFAULT)
    wait_for(lambda: robot.status() and robot.position[0] > 0.3)


def test_the_sim_link_needs_no_dds_or_policy_and_says_that_it_only_estimates(tmp_path):
    with bridge(tmp_path, "sim") as rig:
        intent = prepare(rig, walk(x=0, yaw=1, duration_ms=500))
        prediction = rig.bridge.dry_run(walk("b"), Call()).dry_run.prediction
        assert code(rig.execute(intent)) == "ok"
        assert rig.ended().outcome == "completed"
        assert heading_rad(rig.link.frame().imu.orientation) == pytest.approx(0.4, abs=0.25)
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
        open_bridge(Settings(state=tmp_path, **options))


def test_a_binding_without_the_getters_is_refused_before_it_is_started(tmp_path):
    (tmp_path / "highcontrol_py.py").write_text("class HighController: init = publish_cmd = None")
    with pytest.raises(AisleError, match="has no get_mode, get_imu_data"):
        open_bridge(Settings(state=tmp_path, mode="control-gated", sdk_root=tmp_path, **LOCAL | {"link": "sdk"}))


def test_no_link_is_opened_while_another_bridge_owns_the_state_folder(tmp_path):
    opened = []
    with closing(open_bridge(Settings(state=tmp_path))), pytest.raises(AisleError, match="Another bridge is running"):
        open_bridge(Settings(state=tmp_path), {"mock": lambda *asked: opened.append(asked)})
    assert not opened


def test_no_config_can_make_the_link_send_start(tmp_path):
    (path := tmp_path / "link.yaml").write_text(f"walk_mode: 7\ndefault_action: {Action.START}\n")
    with pytest.raises(AisleError, match=r"link.yaml:2: .*default_action"):
        load_config(path)
