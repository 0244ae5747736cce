"""The ros2 link against a robot that is a plain node. It mimics topics only, and no dynamics."""

import math
import os
import time
from contextlib import ExitStack, closing

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from intents import endings
from intents.histories import SCALE
from intents.rig import PATIENT, Rig, code, wait_for, walk
from intents.ros_rig import plain_node, ros_context, spinning
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu, JointState

from aisle_bridge.intents.profile import JointName, RosTopics, load_profile
from aisle_bridge.intents.records import RequestInfo
from aisle_bridge.intents.refusals import BridgeError, LinkError
from aisle_bridge.ros.intents.cmd_vel_link import ZEROS, CmdVelLink
from aisle_bridge.ros.intents.robot_state import RobotState


def with_joints(*names):
    joints = tuple(JointName(name=name, index=index) for index, name in enumerate(names))
    return load_profile("ros2").model_copy(update={"joints": joints})


PROFILE = with_joints("wheel")


class Robot:
    def __init__(self, node, stamped):
        self.node, self.heard, self.silent = node, [], False
        names = {name: f"/{node.get_name()}/{name}" for name in ("cmd_vel", "joint_states", "imu")}
        self.topics = RosTopics(stamped=stamped, **names)
        self._joints = node.create_publisher(JointState, names["joint_states"], qos_profile_sensor_data)
        node.create_timer(0.05, self._report)

    def listen(self):
        def hear(message):
            twist = getattr(message, "twist", message)
            self.heard_at, self.last = time.monotonic(), message
            self.heard.append((twist.linear.x, twist.angular.z))

        kind = TwistStamped if self.topics.stamped else Twist
        self.node.create_subscription(kind, self.topics.cmd_vel, hear, 1000)

    def _report(self):
        if not self.silent:
            self._joints.publish(JointState(name=["wheel"], position=[0.5]))


def drive(intent_id="a", **parameters):
    return walk(intent_id, robot_id=PROFILE.id, **parameters)


@pytest.fixture(scope="module")
def context():
    with ros_context() as context:
        yield context


@pytest.fixture
def connect(context, tmp_path):
    with ExitStack() as undo:

        def connect(mode="control-gated", stamped=False):
            robot = Robot(undo.enter_context(spinning(plain_node(context))), stamped)
            limits = PROFILE.limits.model_copy(update=PATIENT | {"telemetry_freshness_ms": 1500})
            link = CmdVelLink(PROFILE.model_copy(update={"ros2": robot.topics, "limits": limits}), mode)
            rig = undo.enter_context(closing(Rig(tmp_path, mode, link)))
            wait_for(lambda: rig.bridge.health().status == "ok")
            return robot, rig

        yield connect


def pair(robot, rig):
    """Waits until a command gets through: one side can see the match before the other."""
    robot.listen()
    wait_for(lambda: rig.link.why_not_ready(None) is None)
    rig.link.stop("probe")
    wait_for(lambda: robot.heard and not rig.link._zeros_left)


def test_a_motion_is_streamed_and_ends_in_zeros(connect):
    robot, rig = connect()
    assert [(joint.name, joint.position) for joint in rig.link.frame().joints] == [("wheel", 0.5)]
    refused = rig.bridge.dry_run(drive(), RequestInfo())
    assert code(refused) == "robot-not-ready" and "Nothing subscribes" in refused.message
    pair(robot, rig)
    rig.execute(rig.prepare(drive(x=0.2, yaw=-0.4, duration_ms=500)))
    assert rig.ended().outcome == "completed"
    wait_for(lambda: robot.heard.count((0.2, -0.4)) > 1 and robot.heard[-ZEROS // 2 :] == [(0, 0)] * (ZEROS // 2))

    rig.execute(rig.prepare(drive("b")))
    wait_for(lambda: robot.heard[-1] == (0.1, 0))
    robot.silent = True
    assert rig.ended("b").outcome == "stale-telemetry"
    wait_for(lambda: robot.heard[-1] == (0, 0))


def test_no_motion_follows_a_stop_and_closing_ends_in_zeros(connect):
    robot, rig = connect(stamped=True)
    pair(robot, rig)
    for intent_id, end in (("a", rig.stop), ("b", rig.close)):
        rig.release()
        rig.execute(rig.prepare(drive(intent_id)))
        wait_for(lambda: robot.heard[-1] == (0.1, 0))
        since = len(robot.heard) - 1
        end()
        wait_for(lambda: robot.heard[-2:] == [(0, 0)] * 2)
        assert robot.heard[since:] == sorted(robot.heard[since:], reverse=True)
    # ros2_control's controllers then time the command out on their own clock.
    assert (robot.last.header.stamp.sec, robot.last.header.stamp.nanosec) == (0, 0)


class TimingOutRobot(endings.Robot):
    """Brakes when commands cease, as a base controller does."""

    link, TIMEOUT_S = "ros2", 0.5

    def __init__(self, robot):
        self._robot = robot
        robot.listen()

    def is_moving(self, ask):
        heard = self._robot.heard
        return bool(heard) and any(heard[-1]) and time.monotonic() < self._robot.heard_at + self.TIMEOUT_S

    def block_stops(self, blocked):
        node = self._robot.node
        node.destroy_subscription(next(node.subscriptions)) if blocked else self._robot.listen()


@pytest.mark.skipif("QEMU_LD_PREFIX" in os.environ, reason="a dozen bridge starts take minutes under emulation")
def test_the_robot_is_at_rest_soon_after_any_ending(context, tmp_path):
    with spinning(plain_node(context)) as node:
        robot = Robot(node, stamped=False)
        limits = PROFILE.limits.model_copy(update=PATIENT | {"telemetry_freshness_ms": 1500})
        profile = PROFILE.model_copy(update={"ros2": robot.topics, "limits": limits})
        (tmp_path / "profile.json").write_text(profile.model_dump_json())
        model = TimingOutRobot(robot)
        done = endings.Endings(tmp_path, model, tmp_path / "profile.json").run(seed=1, rounds=SCALE)
    endings.assert_every_rule_was_drawn(done, model)


def test_a_profile_without_joints_takes_nobody_s_joint_states_for_the_robot_s():
    state = RobotState(load_profile("ros2"))
    state.joints(joints(1, name=["simulated_joint"], position=[1.0]))
    for read in (state.age_ms, state.frame):
        with pytest.raises(LinkError, match=r"lists no joints.*simulated_joint"):
            read()


def test_a_stop_that_nobody_hears_says_so_and_is_sent_when_the_robot_returns(connect):
    robot, rig = connect()
    assert code(rig.stop()) == "stop-undelivered"
    robot.listen()
    wait_for(lambda: robot.heard)
    assert set(robot.heard) == {(0, 0)}


def test_read_only_has_no_publisher(connect):
    robot, rig = connect("read-only")
    assert code(rig.execute(rig.prepare(drive()))) == code(rig.stop()) == "read-only"
    assert robot.node.count_subscribers(robot.topics.joint_states) == 1
    assert robot.node.count_publishers(robot.topics.cmd_vel) == 0


def test_a_bad_topic_name_is_a_clear_error():
    with pytest.raises(BridgeError, match="ros2 section"):
        CmdVelLink(PROFILE.model_copy(update={"ros2": RosTopics(imu="no spaces")}), "read-only")


def joints(second, **fields):
    message = JointState(**fields)
    message.header.stamp.sec = second
    return message


@pytest.fixture
def clock(monkeypatch):
    """Only the module under test sees it."""

    class Time:
        now = 0

        def monotonic(self):
            return self.now

        def time_ns(self):
            return self.now * 10**9

    monkeypatch.setattr("aisle_bridge.ros.intents.robot_state.time", time := Time())
    return time


def test_the_stalest_listed_joint_or_imu_sets_the_age_and_a_repeated_stamp_is_no_news(clock):
    state = RobotState(with_joints("wheel", "arm"))
    assert state.age_ms() is None and state.frame() is None
    state.joints(joints(1, name=["arm", "other"], position=[1.0, 2.0]))
    with pytest.raises(LinkError, match="lacks the profile's joint 'wheel'"):
        state.age_ms()
    clock.now = 1
    state.joints(joints(1, name=["wheel"], position=[3.0]))
    state.imu(Imu())
    assert [(joint.name, joint.position) for joint in state.frame().joints] == [("wheel", 3), ("arm", 1)]
    clock.now = 5
    state.joints(joints(1, name=["arm", "other"], position=[1.0, 2.0]))
    assert state.age_ms() == 5000
    state.joints(joints(2, name=["arm", "wheel"], position=[1.0, 3.0]))
    assert state.age_ms() == 4000
    state.imu(Imu())
    assert state.age_ms() == 0


def test_what_a_driver_does_not_measure_is_zero_and_an_unknown_position_is_an_error():
    state, imu = RobotState(with_joints("a", "b")), Imu()
    imu.angular_velocity.x = math.nan
    state.imu(imu)
    state.joints(joints(0, name=["a", "b"], position=[1.0, math.nan], effort=[math.nan, 2.0]))
    frame = state.frame()
    assert [(each.velocity, each.torque, each.error) for each in frame.joints] == [
        (0, 0, None),
        (0, 2, "position-unknown"),
    ]
    assert (frame.imu, frame.errors) == (None, ["imu-not-finite"])
