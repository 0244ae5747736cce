"""Finds the turns in which a ros2_control controller may have finished a goal.

Such a controller reports the result from a wall-clock timer. A client that then sends its next goal would do so at
another simulated time in each run, unless simulated time stands still until the timer has fired.
"""

from importlib import import_module
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_action_status_default
from rclpy.serialization import deserialize_message

from aisle_bridge.ros.common.spinner import Spinner
from aisle_bridge.ros.stack.ros_graph import RosGraph

ACTIONS = ("FollowJointTrajectory", "GripperCommand", "ParallelGripperCommand")
_ACTIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class ControllerAction:
    """Follows the goals of one action that a controller serves."""

    def __init__(self, spinner: Spinner, graph: RosGraph, name: str) -> None:
        self._spinner, self._active, self._state = spinner, False, b""
        status = f"{name}/_action/status"
        self._subscriptions = [
            spinner.subscribe(GoalStatusArray, status, self._on_status, qos_profile_action_status_default)
        ]
        topic = f"{name.rpartition('/')[0]}/controller_state"
        if graph.publishers(topic):
            self._state_type = import_module("control_msgs.msg").JointTrajectoryControllerState
            self._subscriptions.append(spinner.subscribe(self._state_type, topic, self._on_state, _NEWEST, raw=True))

    def may_have_finished(self) -> bool:
        """A trajectory controller finishes only once its reference has stopped. Of any other we know nothing."""
        self._spinner.drain(self._subscriptions)
        if not self._active or not self._state:
            return self._active
        return not any(deserialize_message(self._state, self._state_type).reference.velocities)

    def _on_status(self, message: Any) -> None:
        self._active = any(goal.status in _ACTIVE for goal in message.status_list)

    def _on_state(self, raw: bytes) -> None:
        self._state = raw
