"""An action server that answers inside a turn.

rclpy's own runs its callbacks as tasks of an executor, at a time that we cannot choose. This one is the same three
services and two topics, served by a Spinner.
"""

from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default

from aisle_bridge.ros.common.ros_time import nanoseconds, time_message
from aisle_bridge.ros.common.spinner import Reply, Spinner

REMEMBERED_GOALS = 32
"""How many finished goals a client can still ask about."""


class ActionGoal:
    def __init__(self, server: "TurnActionServer", info: Any, request: Any) -> None:
        self.server, self.info, self.request = server, info, request
        self.status: int = GoalStatus.STATUS_EXECUTING
        self.result = server.kind.Result()
        self.waiting_clients: list[Reply] = []

    @property
    def active(self) -> bool:
        return bool(self.status == GoalStatus.STATUS_EXECUTING)

    def finish(self, status: int, **result: Any) -> None:
        if self.active:
            self.status, self.result = status, self.server.kind.Result(**result)
            self.server.announce(self)


class TurnActionServer:
    """It accepts every goal and gives it to `start`, which aborts a bad one: unlike a rejection, that has a reason."""

    def __init__(
        self,
        node: Node,
        spinner: Spinner,
        kind: Any,
        name: str,
        start: Callable[[ActionGoal], None],
        now_ns: Callable[[], int],
    ) -> None:
        self.kind, self.name, self._start, self._now_ns = kind, name, start, now_ns
        self._goals: dict[bytes, ActionGoal] = {}
        self.services = [
            spinner.serve(kind.Impl.SendGoalService, f"{name}/_action/send_goal", self._send_goal),
            spinner.serve(kind.Impl.GetResultService, f"{name}/_action/get_result", self._get_result),
            spinner.serve(CancelGoal, f"{name}/_action/cancel_goal", self._cancel),
        ]
        self._feedback = node.create_publisher(kind.Impl.FeedbackMessage, f"{name}/_action/feedback", 10)
        self._status = node.create_publisher(
            GoalStatusArray, f"{name}/_action/status", qos_profile_action_status_default
        )

    def send_feedback(self, goal: ActionGoal, **fields: Any) -> None:
        feedback = self.kind.Feedback(**fields)
        self._feedback.publish(self.kind.Impl.FeedbackMessage(goal_id=goal.info.goal_id, feedback=feedback))

    def announce(self, goal: ActionGoal) -> None:
        """Publishes each goal's status, and gives this one's result to the clients that wait for it."""
        for key in [key for key, each in self._goals.items() if not each.active][:-REMEMBERED_GOALS]:
            del self._goals[key]
        statuses = [GoalStatus(goal_info=each.info, status=each.status) for each in self._goals.values()]
        self._status.publish(GoalStatusArray(status_list=statuses))
        self._send_result(goal)

    def _send_goal(self, request: Any, reply: Reply) -> None:
        key, stamp = bytes(request.goal_id.uuid), time_message(self._now_ns())
        reply(self.kind.Impl.SendGoalService.Response(accepted=key not in self._goals, stamp=stamp))
        if key not in self._goals:
            goal = self._goals[key] = ActionGoal(self, GoalInfo(goal_id=request.goal_id, stamp=stamp), request.goal)
            self.announce(goal)
            self._start(goal)

    def _get_result(self, request: Any, reply: Reply) -> None:
        if goal := self._goals.get(bytes(request.goal_id.uuid)):
            goal.waiting_clients.append(reply)
            self._send_result(goal)
        else:
            reply(self.kind.Impl.GetResultService.Response(status=GoalStatus.STATUS_UNKNOWN))

    def _send_result(self, goal: ActionGoal) -> None:
        while goal.waiting_clients and not goal.active:
            response = self.kind.Impl.GetResultService.Response(status=goal.status, result=goal.result)
            goal.waiting_clients.pop()(response)

    def _cancel(self, request: Any, reply: Reply) -> None:
        """A request names one goal, those accepted up to a time, both, or with neither, all."""
        key, until_ns = bytes(request.goal_info.goal_id.uuid), nanoseconds(request.goal_info.stamp)
        goals = [
            goal
            for each, goal in self._goals.items()
            if goal.active and (each == key or (nanoseconds(goal.info.stamp) <= until_ns if until_ns else not any(key)))
        ]
        response = CancelGoal.Response(goals_canceling=[goal.info for goal in goals])
        if any(key) and not goals:
            response.return_code = (
                response.ERROR_GOAL_TERMINATED if key in self._goals else response.ERROR_UNKNOWN_GOAL_ID
            )
        reply(response)
        for goal in goals:
            goal.finish(GoalStatus.STATUS_CANCELED)
