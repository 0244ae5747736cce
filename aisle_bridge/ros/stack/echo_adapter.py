"""Takes the turns of an unmodified ROS node that answers each stamped JointState with one stamped message."""

import time
from contextlib import ExitStack
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from aisle_bridge.lockstep.faults import Code
from aisle_bridge.lockstep.messages import Watermark
from aisle_bridge.ros.common.joints import joint_state, targets
from aisle_bridge.ros.common.spinner import Spinner
from aisle_bridge.ros.sim.run import Run
from aisle_bridge.runs.project import Project

SETTLE_S = 1.0
"""A stock node cannot shake hands, and its end of a match may come later than ours. So turn 0 waits this long."""


class StockAdapter:
    """Stamps are the epoch's simulated time. Joints that an answer does not name are sent home."""

    def __init__(self, node: Node, spinner: Spinner, project: Project, name: str, undo: ExitStack) -> None:
        wanted = project.graph.nodes[name].ros
        assert wanted
        self._name = name
        self._run: Run | None = None
        self._home = {name: joint.home for name, joint in project.scene.config.robot.joints.items()}
        self._publisher = node.create_publisher(JointState, wanted.subscribes, 10)
        undo.callback(node.destroy_publisher, self._publisher)
        kind = JointState if wanted.type.endswith("JointState") else JointTrajectory
        self._answers = spinner.subscribe(kind, wanted.publishes, self._hear, 10)
        undo.callback(spinner.destroy, self._answers)

    def join(self, run: Run) -> None:
        self._run = run
        self.endpoint = run.session.endpoint(self._name)
        self._matched_at: float | None = None
        self._asked_ns, self._asked_at = -1, 0
        run.session.add(self)
        run.await_nodes(self._absent)

    def work(self) -> Watermark | None:
        if not (inputs := self.endpoint.begin()):
            return self.endpoint.close()
        state = inputs[0][1]
        self._asked_ns, self._asked_at = state.stamp.sim_time_ns, time.perf_counter_ns()
        self._publisher.publish(joint_state(self._asked_ns, list(self._home), state.data))
        return None

    def _absent(self) -> set[str]:
        now = time.monotonic()
        matched = self._publisher.get_subscription_count() and self._answers.get_publisher_count()
        self._matched_at = (self._matched_at or now) if matched else None
        return set() if self._matched_at and now - self._matched_at > SETTLE_S else {self._name}

    def _hear(self, answer: Any) -> None:
        # Before the first question, it can only be a late answer to an earlier run.
        if (run := self._run) and not run.over and self._asked_ns >= 0:
            with run.guarded:
                run.session.post(self._close(answer))

    def _close(self, answer: Any) -> Watermark:
        endpoint, stamp = self.endpoint, answer.header.stamp
        port, time_ns = endpoint.outputs[0], stamp.sec * 10**9 + stamp.nanosec
        if not time_ns:
            raise endpoint.fault(Code.UNSTAMPED, port, "an answer must carry the header stamp of the JointState")
        if time_ns > self._asked_ns:
            raise endpoint.fault(
                Code.FUTURE_TURN, port, f"its stamp is {time_ns} ns, and it was asked at {self._asked_ns} ns"
            )
        if time_ns < self._asked_ns or not endpoint.stamp:
            raise endpoint.fault(Code.EXCESS_DATA, port, f"it has already answered for {time_ns} ns")
        try:
            if isinstance(answer, JointState):
                values = targets(answer.name, answer.position, self._home)
            elif len(answer.points) == 1:
                values = targets(answer.joint_names, answer.points[0].positions, self._home)
            else:
                raise ValueError(f"an answer holds one point, this turn's targets, and this has {len(answer.points)}")
        except ValueError as error:
            raise endpoint.fault(Code.BAD_COMMAND, port, str(error)) from None
        endpoint.send(port, values, None, {})
        return endpoint.close(time.perf_counter_ns() - self._asked_at)
