import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aisle_bridge.demo.guard import LimitGuard

from .bench import Bench, message

HOME = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785, 0.04, 0.04])
STRIDE = 0.02175


def turned(angle):
    return message([angle, *HOME[1:]])


def angles(sent):
    return [command.data[0] for command in sent["joint_cmd"]]


@pytest.fixture
def guard(info):
    return Bench(LimitGuard(), info)


def test_a_safe_command_passes_unchanged(guard):
    sent = guard.turn(joint_cmd=turned(0.02), gripper_cmd=message([0.5]))
    assert (angles(sent), sent["gripper_cmd"][0].data, "violation" in sent) == ([0.02], 0.5, False)


def test_a_jump_is_cut_to_one_stride_a_turn_and_reported(guard):
    sent = guard.turn(joint_cmd=[turned(1), turned(1)])
    assert angles(sent) == pytest.approx([STRIDE, STRIDE])
    assert "joint1" in sent["violation"][0].meta["cause"]


@pytest.mark.parametrize(
    ("port", "data"),
    [
        ("joint_cmd", HOME[:7]),
        ("joint_cmd", HOME * np.nan),
        ("joint_cmd", [np.inf, -np.inf, *HOME[2:]]),
        ("gripper_cmd", [1.1]),
        ("gripper_cmd", [np.nan]),
        ("gripper_cmd", [0, 0]),
    ],
)
def test_a_malformed_command_is_stopped(guard, port, data):
    sent = guard.turn(**{port: message(data)})
    assert (list(sent), sent["violation"][0].meta["port"]) == (["violation"], port)


def test_a_command_in_the_turn_after_a_teleport_starts_from_home(guard):
    for step in range(1, 51):
        guard.turn(joint_cmd=turned(step * 0.02))
    assert angles(guard.turn(dt=0, after_teleport=message(), joint_cmd=turned(1))) == pytest.approx([STRIDE])


def test_a_behavioral_reset_takes_the_arm_from_where_it_was_and_leaves_it_where_it_ends(guard):
    guard.turn(joint_cmd=turned(0.02))
    sent = guard.turn(behavioral_cmd=turned(-1), joint_cmd=turned(0.04), gripper_cmd=message([1]))
    assert (list(sent), angles(sent)) == (["joint_cmd"], pytest.approx([0.02 - STRIDE]))
    assert angles(guard.turn(joint_cmd=turned(1))) == pytest.approx([0.02])


# Genesis makes its thread flush subnormal numbers to zero.
ANGLES = st.floats()


@given(st.lists(st.tuples(st.sampled_from(["joint_cmd", "behavioral_cmd"]), ANGLES, st.integers(1, 9))))
def test_nothing_passes_outside_the_range_or_above_the_speed(info, commands):
    guard, last = Bench(LimitGuard(max_speed=100), info), 0
    for port, angle, turns in commands:
        for _ in range(turns):
            for command in guard.turn(**{port: turned(angle)}).get("joint_cmd", ()):
                assert abs(command.data[0]) <= 4 and abs(command.data[0] - last) <= 1 + 1e-9
                last = command.data[0]
