"""What a run has shown about its stack, and whether that leaves room to attest it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from aisle_bridge.lockstep.stack import Stack
from aisle_bridge.ros.stack.command import RunningCommand
from aisle_bridge.ros.stack.domain import DropCounter, image_limit
from aisle_bridge.ros.stack.idle import SLEEP_LIMIT_S
from aisle_bridge.ros.stack.processes import WatchedProcess
from aisle_bridge.ros.stack.ros_graph import RosGraph

MAX_NOTES = 20
_COMMAND_TYPES = ("/JointState", "/JointTrajectory", "/Twist", "/TwistStamped")


class StackFindings:
    """A doubt keeps the run from attesting, and a note does not."""

    def __init__(self, node: str, config: Stack) -> None:
        self.domain = 0
        self._node, self._paced = node, config.paced
        self._notes: dict[str, None] = {}
        self._late: Counter[str] = Counter()
        self._first_late_turn: dict[str, int] = {}
        self._unwatched = self._dropped = 0
        self._oversized: set[str] = set()

    def begin(self, domain: int) -> None:
        """Call it once the stack is up. What was dropped until then has been sent again."""
        self.domain, self._drops = domain, DropCounter(domain)

    def count_drops(self) -> None:
        """A socket's count ends with it, so call this once more before the stack stops."""
        self._dropped += self._drops.take()

    def note(self, sentence: str) -> None:
        if len(self._notes) < MAX_NOTES:
            self._notes[sentence] = None

    def late(self, topics: Iterable[str], turn: int) -> None:
        """Counts commands that came while the stack seemed idle."""
        if not self._paced:
            for topic in topics:
                self._late[topic] += 1
                self._first_late_turn.setdefault(topic, turn)

    def long_sleep(self, process: WatchedProcess | None, turn: int) -> None:
        self.note(f"{process} slept on the wall clock for over {SLEEP_LIMIT_S:g} s, and turn {turn} went on without it")

    def unexplained_exits(self, command: RunningCommand) -> None:
        for process in command.unexplained_exits():
            self.note(f"{process} ended before the run did, and only its parent knows whether it failed")

    def check_images(self, sizes: Mapping[str, int], processes: Iterable[WatchedProcess]) -> None:
        if sizes and any(each.uses_shared_memory for each in processes):
            self._oversized |= {topic for topic, size in sizes.items() if size > image_limit()}

    def inspect(self, graph: RosGraph, processes: Iterable[WatchedProcess]) -> None:
        # Discovery does not say which process a node is in, so the two are counted. Tools are left out of both.
        watched = sum(each.is_node for each in processes)
        self._unwatched = max(self._unwatched, len(graph.participants()) - watched)
        self.count_drops()
        inputs = graph.commands | {end.topic for end in graph.ours if end.topic.endswith("/_action/feedback")}
        if not any(end.topic in inputs for end in graph.ends):
            for end in graph.unpaired():
                if end.publishes and end.type.endswith(_COMMAND_TYPES):
                    self.note(f"{end.node} publishes {end.topic}, which nobody reads; to command the robot, `remap` it")

    def report(self) -> dict[str, Any]:
        doubts = [
            f"{count} command(s) on {topic} came while the stack seemed idle, the first in turn "
            f"{self._first_late_turn[topic]}: look for a wall-clock timer, or a node without `use_sim_time`"
            for topic, count in self._late.items()
        ]
        if self._unwatched:
            doubts.append(
                f"{self._unwatched} ROS process(es) in domain {self.domain} cannot be watched, since the command did "
                "not start them on this host: one in a container or on another host is never waited for"
            )
        if self._dropped:
            doubts.append(
                f"Linux dropped {self._dropped} packet(s) in domain {self.domain}, so a message may have come late or "
                "never: raise net.core.rmem_max and DDS's receive buffer above the largest image"
            )
        if self._oversized:
            doubts.append(
                f"the images on {', '.join(sorted(self._oversized))} are larger than Fast DDS's shared memory, so some "
                "may have been lost: docs/reference/ros-stack.md has a profile that makes room"
            )
        if self._paced:
            doubts.append("the run was paced by the wall clock, and did not wait for the stack")
        return {
            "node": self._node,
            "attestable": not doubts,
            "notes": [*doubts, *self._notes],
            "late_commands": dict(self._late),
        }
