"""Finds the turns in which a ros2_control controller may have finished a goal.

Such a controller reports the result from a wall-clock timer. A client that then sends its next goal would do so at
another simulated time in each run, unless simulated time stands still until the timer has fired.
"""

from importlib import import_module
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from rcl_interfaces.msg import Log
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_action_status_default
from rclpy.serialization import deserialize_message

from aisle_bridge.ros.common.spinner import Spinner
from aisle_bridge.ros.stack.ros_graph import RosGraph

ACTIONS = ("FollowJointTrajectory", "GripperCommand", "ParallelGripperCommand")
_ACTIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)
_ACCEPTED = "Accepted new action goal"
"""What a trajectory controller logs for each goal. If that arrives, so will its line about the goal's end."""
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class ControllerAction:
    """Follows the goals of one action that a controller serves."""

    def __init__(self, spinner: Spinner, graph: RosGraph, name: str, dt_s: float) -> None:
        self._spinner, self._dt_s, self._active, self._state = spinner, dt_s, False, b""
        controller = name.rpartition("/")[0]
        self._logger_name, self._has_logged = controller.strip("/").replace("/", "."), False
        self._logs_endings = False
        status = f"{name}/_action/status"
        self._subscriptions = [
            spinner.subscribe(GoalStatusArray, status, self._on_status, qos_profile_action_status_default),
            spinner.subscribe(Log, "/rosout", self._on_log, 100),
        ]
        topic = f"{controller}/controller_state"
        if graph.publishers(topic):
            self._state_type = import_module("control_msgs.msg").JointTrajectoryControllerState
            self._subscriptions.append(spinner.subscribe(self._state_type, topic, self._on_state, _NEWEST, raw=True))

    def may_have_finished(self) -> bool:
        """A trajectory controller logs each ending at once, and looks one cycle ahead. Of others we know nothing."""
        self._spinner.drain(self._subscriptions)
        logged, self._has_logged = self._has_logged, False
        if logged or not self._active or not self._state:
            return self._active
        if self._logs_endings:
            return False
        # For a controller whose log level hides that: a goal succeeds only when its reference is about to stop.
        reference = deserialize_message(self._state, self._state_type).reference
        braking = np.abs(reference.accelerations) if len(reference.accelerations) == len(reference.velocities) else 0
        return bool((np.abs(reference.velocities) <= braking * 2 * self._dt_s).all())

    def _on_log(self, message: Any) -> None:
        if message.name == self._logger_name:
            self._has_logged = True
            self._logs_endings |= message.msg == _ACCEPTED

    def _on_status(self, message: Any) -> None:
        self._active = any(goal.status in _ACTIVE for goal in message.status_list)

    def _on_state(self, raw: bytes) -> None:
        self._state = raw
