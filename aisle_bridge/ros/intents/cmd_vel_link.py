"""The `ros2` link, for any robot that publishes joint states and follows `cmd_vel`."""

import threading
import time
from contextlib import ExitStack
from typing import Any, Self

import rclpy
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu, JointState

from aisle_bridge.intents.clock import wait_until
from aisle_bridge.intents.links.interface import LinkSetup, Motion, MotionEnd, RobotLink
from aisle_bridge.intents.profile import Profile
from aisle_bridge.intents.records import Mode, TelemetryFrame
from aisle_bridge.intents.refusals import BridgeError, LinkError
from aisle_bridge.ros.common.context import own_context
from aisle_bridge.ros.intents.robot_state import RobotState

ZEROS = 10
"""A stop is sent this many times, since a robot's subscription may be best-effort."""
ZERO_PERIOD_S = 0.02
DISCOVERY_S = 3.0


class CmdVelLink(RobotLink):
    """A motion is published on each heartbeat, so it ceases when the bridge dies or stalls, and the robot's own
    `cmd_vel` timeout takes over. The link has its own ROS context, and is therefore the same inside and outside a node.
    """

    name, kind, default_profile = "ros2", "Ros2", "ros2"

    def __init__(self, profile: Profile, mode: Mode) -> None:
        super().__init__(profile)
        topics, self._state = profile.ros2, RobotState(profile)
        self._lock = threading.Lock()
        self._twist, self._zeros_left, self._closing = Twist(), 0, False
        self._kind = TwistStamped if topics.stamped else Twist
        with ExitStack() as undo:
            context = own_context(undo)
            node = rclpy.create_node("aisle_ros2_link", context=context, start_parameter_services=False)
            undo.callback(node.destroy_node)
            try:
                node.create_subscription(JointState, topics.joint_states, self._state.joints, qos_profile_sensor_data)
                node.create_subscription(Imu, topics.imu, self._state.imu, qos_profile_sensor_data)
                writes = mode != "read-only"
                # Depth 1: a stop replaces any motion that is still waiting to be sent again.
                self._publisher: Any = node.create_publisher(self._kind, topics.cmd_vel, 1) if writes else None
            except InvalidTopicNameException as error:
                raise BridgeError("bad-setting", f"The profile's ros2 section: {error}") from error
            self._executor = SingleThreadedExecutor(context=context)
            undo.callback(self._executor.shutdown)
            self._executor.add_node(node)
            self._threads = [threading.Thread(target=work, daemon=True) for work in (self._spin, self._repeat_zeros)]
            for thread in self._threads:
                thread.start()
            self._undo = undo.pop_all()

    @classmethod
    def open(cls, profile: Profile, setup: LinkSetup) -> Self:
        return cls(profile, setup.mode)

    def age_ms(self) -> int | None:
        return self._state.age_ms()

    def frame(self) -> TelemetryFrame | None:
        return self._state.frame()

    def why_not_ready(self, motion: Motion) -> str | None:
        return self._unheard() if self._publisher else None

    def wait_until_ready(self) -> None:
        wait_until(lambda: not self._unheard(), DISCOVERY_S)

    def start(self, motion: Motion) -> list[str]:
        forward, turn = self.velocity(motion)
        self._command(Twist(linear=Vector3(x=forward), angular=Vector3(z=turn)), zeros=0)
        return [f"ros2:{self._publisher.topic_name}?linear.x={forward}&angular.z={turn}"]

    def tick(self) -> MotionEnd | None:
        self._command(self._twist, zeros=0)
        return MotionEnd("link-failed", unheard) if (unheard := self._unheard()) else None

    def stop(self, intent_id: str) -> None:
        self._command(Twist(), ZEROS - 1)
        if unheard := self._unheard():
            raise LinkError("no-subscriber", unheard)

    def close(self) -> None:
        self._closing = True
        self._executor.wake()
        for thread in self._threads:
            thread.join()
        self._undo.close()

    def _unheard(self) -> str | None:
        if self._publisher.get_subscription_count():
            return None
        return f"Nothing subscribes to {self._publisher.topic_name} as {self._kind.__name__} (see ros2 in the profile)."

    def _command(self, twist: Twist, zeros: int) -> None:
        with self._lock:
            self._twist, self._zeros_left = twist, zeros
            self._publish()

    def _publish(self) -> None:
        message = self._twist
        if self._kind is TwistStamped:
            # ros2_control's drive controllers time a command out by its stamp, on their own clock, and replace a zero
            # stamp by that clock. Our time would keep a command alive on a robot whose clock is behind or simulated.
            message = TwistStamped(twist=message)
            message.header.frame_id = "base_link"
        self._publisher.publish(message)

    def _spin(self) -> None:
        while not self._closing:
            self._executor.spin_once(0.1)

    def _repeat_zeros(self) -> None:
        """Apart from the executor, whose timed waits follow the wall clock in some DDS libraries."""
        while self._zeros_left or not self._closing:
            time.sleep(ZERO_PERIOD_S)
            with self._lock:
                if self._zeros_left:
                    self._zeros_left -= 1
                    self._publish()
