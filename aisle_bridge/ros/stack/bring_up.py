"""Waits for a stack to come up, while the scene stands still."""

import time
from collections.abc import Callable

from aisle_bridge.lockstep.faults import Code
from aisle_bridge.ros.stack.command import RunningCommand
from aisle_bridge.ros.stack.domain import DropCounter
from aisle_bridge.ros.stack.driver import SimRobotNode
from aisle_bridge.ros.stack.processes import WatchedProcess
from aisle_bridge.ros.stack.ros_graph import RosGraph

POLL_S = 0.1
QUIET_S = 0.5
"""The stack has settled once it has been idle, with the same topics and processes, for this long."""
BUSY_S = 0.25
"""Work for longer than this starts the quiet time anew."""
LATE_START_S = 10.0
"""How long a quiet stack gets to use a first topic of the robot's, and ros2_control to start a first spawner."""
PACED_QUIET_S = 3.0
"""A paced stack may never be idle, so its topics must stay the same for longer."""
FAST_DDS_DISCOVERY_S = 5.0
"""Under Fast DDS, a new process often meets an older one only at its next announcement, up to 3.5 s later, and its
topics can take 1 s more. Nothing shows whether two of the stack's processes have met, so we wait this long.
"""
RESEND_S = 4.0
"""A burst of discovery can overflow a socket. Fast DDS takes up to 3 s to notice a lost packet, and then resends it."""


class BringUp:
    """`look` returns the ROS graph as it is now. `strangers` are the DDS participants that are not the command's."""

    def __init__(
        self,
        command: RunningCommand,
        driver: SimRobotNode,
        look: Callable[[], RosGraph],
        *,
        strangers: set[bytes],
        limit_s: float,
        paced: bool,
    ) -> None:
        self._command, self._driver, self._look = command, driver, look
        self._strangers, self._limit_s, self._paced = strangers, limit_s, paced
        self._began, self._had_spawner, self._spawner_slept = time.monotonic(), False, False
        self._domain = driver.node.context.get_domain_id()
        self._drops, self._resent_at = DropCounter(self._domain), 0.0
        self._tick: Callable[[], None] = lambda: None
        self.idle_commands: list[str] = []
        """The topics of the commands that came in the second half of the last quiet time."""

    def run(self, start_ready: Callable[[], RunningCommand | None], tick: Callable[[], None]) -> RosGraph:
        """`start_ready` starts the `ready` command, if any. `tick` moves the clock for a process that waits for it."""
        self._tick = tick
        self._driver.publish_latched(self.settle(self._no_ros_process))
        ready = start_ready()
        return self.settle(lambda graph, quiet_s: self._not_ready(graph, quiet_s, ready))

    def settle(self, waiting_for: Callable[[RosGraph, float], str | None] = lambda *_: None) -> RosGraph:
        """Returns once the stack is discovered and quiet, and `waiting_for` names nothing. Raises StackError."""
        command, watch = self._command, self._command.watch
        state: object = None
        while True:
            busy = watch.wait(BUSY_S)
            graph, now = self._look(), time.monotonic()
            watch.scan()
            command.check()
            if not any(process.uses_ros for process in watch.processes.values()):
                self._strangers.update(graph.participants())
            self._driver.adapt(graph)
            if (seen := (graph.signature(), [*watch.processes])) != state or (busy and not self._paced):
                state, quiet_since, self.idle_commands = seen, now, []
            commands = self._driver.receive_commands()
            self._driver.serve_actions()
            if now - quiet_since > QUIET_S / 2:
                self.idle_commands += commands
            missing = self._undiscovered(graph, now - quiet_since) or waiting_for(graph, now - quiet_since)
            if not missing and now - quiet_since >= (PACED_QUIET_S if self._paced else QUIET_S):
                return graph
            if now - self._began > self._limit_s:
                cause = f"{busy} never sleeps" if busy and not self._paced else missing or "its topics keep changing"
                advice = "; for software that loops on wall time, set `paced: true`" * cause.endswith("sleeps")
                raise command.error(f"it was not up within {self._limit_s:g} s: {cause}{advice}", Code.WATCHDOG)
            self._tick_for_spawners(graph)
            time.sleep(POLL_S)

    def _tick_for_spawners(self, graph: RosGraph) -> None:
        """It ticks only while they wait, since a tick after a controller's start would use up a client's first goal."""
        spawners = self._spawners()
        self._had_spawner |= bool(spawners)
        asleep = bool(spawners) and all(process.main_thread_sleeps() for process in spawners)
        if due := asleep and self._spawner_slept and not self._awaits_description(graph):
            self._tick()
        self._spawner_slept = asleep and not due

    def _awaits_description(self, graph: RosGraph) -> bool:
        """A tick brings the hardware a state, and only the description says which values it can take."""
        unread, count_publishers = self._driver.unread_descriptions(), self._driver.node.count_publishers
        return any(self._has_unseen_node(graph) or count_publishers(topic) for topic in unread)

    def _has_unseen_node(self, graph: RosGraph) -> bool:
        nodes = sum(process.is_node for process in self._command.watch.processes.values())
        return len(graph.participants() - self._strangers) < nodes

    def _spawners(self) -> list[WatchedProcess]:
        """The processes that start ros2_control's controllers, which happens only in a cycle of the control loop."""
        return [
            process
            for process in self._command.watch.processes.values()
            if process.uses_ros
            if process.runs("spawner", "hardware_spawner") or (process.runs("ros2") and process.runs("control"))
        ]

    def _undiscovered(self, graph: RosGraph, quiet_s: float) -> str | None:
        """A process sleeps while DDS waits for a lost announcement to be repeated, so being idle says nothing here."""
        if self._drops.take():
            self._resent_at = time.monotonic() + RESEND_S
        if time.monotonic() < self._resent_at and quiet_s < LATE_START_S:
            return "Linux keeps dropping its packets"
        if self._has_unseen_node(graph) and quiet_s < LATE_START_S:
            return "DDS has not discovered all of its processes"
        for process in self._command.watch.processes.values():
            if (since := process.fast_dds_since) and time.monotonic() - since < FAST_DDS_DISCOVERY_S:
                return f"Fast DDS needs {FAST_DDS_DISCOVERY_S:g} s to connect {process}"
        return None

    def _no_ros_process(self, graph: RosGraph, quiet_s: float) -> str | None:
        # Others' nodes will do only once the command has had its time to start some.
        if graph.participants() - self._strangers or (graph.participants() and quiet_s > LATE_START_S):
            return None
        if quiet_s > LATE_START_S:
            raise self._command.error(f"it has started no ROS node that can be reached in domain {self._domain}")
        return "it has started no ROS node"

    def _not_ready(self, graph: RosGraph, quiet_s: float, ready: RunningCommand | None) -> str | None:
        controlled = graph.has_node("controller_manager")
        for spawner in self._spawners():
            return f"{spawner} has not finished"
        if ready and not ready.finished():
            if self._paced or controlled:
                self._tick()
            return "its `ready` command has not ended"
        if controlled and not (self._had_spawner or ready) and quiet_s < LATE_START_S:
            return "no spawner has started a controller"
        if (cause := _unconnected(graph)) and quiet_s > min(LATE_START_S, self._limit_s / 2):
            raise self._command.error(cause)
        return cause


def _unconnected(graph: RosGraph) -> str | None:
    """Why the stack is not talking to the robot, if it is not."""
    ours = [end for end in graph.ours if end.topic != "/clock" and not end.topic.endswith("/_action/status")]
    linked = {end.topic for end in ours if end.publishes and graph.subscribers(end.topic)}
    linked |= {topic for topic in graph.commands if graph.publishers(topic)}
    sensors = {end.topic: end.type for end in ours if end.publishes and "/_action/" not in end.topic}
    if linked.isdisjoint(sensors):
        for end in graph.unpaired():
            if not end.publishes and (like := [topic for topic, kind in sensors.items() if kind == end.type]):
                cause = f"{end.node} subscribes to {end.topic}, which nobody publishes"
                return f"{cause}. The robot has {', '.join(sorted(like))}: `remap` gives a topic another name"
    if not linked:
        cause = "it never subscribes to a topic of the robot's, nor commands it"
        return f"{cause}. The robot has {', '.join(sorted(sensors))}"
    return None
