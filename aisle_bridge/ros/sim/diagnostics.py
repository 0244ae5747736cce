"""A run's state, speed and slowest participant on `diagnostics`, once a second."""

import json
import time
from collections import Counter
from contextlib import ExitStack

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from aisle_bridge.msg import RunStatus
from aisle_bridge.ros.common.ros_time import RosTime, header
from aisle_bridge.ros.sim.run import RosRun

PERIOD_S, FREE_RUN_LOG_S = 1.0, 10.0
STATES = {
    getattr(RunStatus, name): name.lower() for name in ("IDLE", "STARTING", "RUNNING", "PAUSED", "FINISHED", "FAILED")
}


class Diagnostics:
    def __init__(self, node: Node, ros_time: RosTime, undo: ExitStack) -> None:
        self._node, self._ros_time = node, ros_time
        self._run: RosRun | None = None
        self._publisher = node.create_publisher(DiagnosticArray, "diagnostics", 10)
        undo.callback(node.destroy_publisher, self._publisher)

    def join(self, run: RosRun) -> None:
        self._run, self._attesting = run, json.loads(run.session.loaded.info)["attesting"]
        self._began = self._at = self._logged = time.monotonic()
        self._turn = self._sim_ns = 0
        self._work_ns: Counter[str] = Counter()

    def refresh(self) -> None:
        if not (run := self._run) or (now := time.monotonic()) < self._at + PERIOD_S:
            return
        stamp, work_ns = run.session.bridge.stamp, run.session.work_ns
        values = {
            "attesting": str(self._attesting).lower(),
            "turn": str(stamp.turn),
            "real_time_factor": f"{(stamp.sim_time_ns - self._sim_ns) / 1e9 / (now - self._at):.3f}",
        }
        for slowest, spent_ns in (work_ns - self._work_ns).most_common(1):
            values["slowest_participant"] = slowest
            values["slowest_ms_per_turn"] = f"{spent_ns / 1e6 / max(stamp.turn - self._turn, 1):.3f}"
        self._at, self._turn, self._sim_ns, self._work_ns = now, stamp.turn, stamp.sim_time_ns, work_ns.copy()
        if run.free_run and run.state == RunStatus.RUNNING and now >= self._logged + FREE_RUN_LOG_S:
            self._logged = now
            clocks = f"{stamp.sim_time_ns / 1e9:.3f} s simulated in {now - self._began:.3f} s"
            self._node.get_logger().info(f"free run, not attesting: {clocks}")
        if self._publisher.get_subscription_count():
            status = DiagnosticStatus(
                level=DiagnosticStatus.ERROR
                if run.fault
                else DiagnosticStatus.WARN
                if run.free_run
                else DiagnosticStatus.OK,
                name=f"{self._node.get_fully_qualified_name()}: run",
                message=str(run.fault or STATES[run.state] + (", in free-run mode" if run.free_run else "")),
                values=[KeyValue(key=key, value=value) for key, value in values.items()],
            )
            self._publisher.publish(DiagnosticArray(header=header(self._ros_time.now_ns), status=[status]))
