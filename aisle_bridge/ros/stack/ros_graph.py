"""Who publishes and subscribes to what, as DDS discovery shows it at one moment."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible

_HOUSEKEEPING = ("/rosout", "/parameter_events")
_TOOLS = ("_ros2cli", "launch_ros_", "rviz", "rqt")
"""How the names of nodes begin that only watch, or only start others."""


class TopicEnd(NamedTuple):
    """One publisher or subscription."""

    topic: str
    type: str
    publishes: bool
    node: str
    participant: bytes
    """Its DDS participant. A ROS process has one."""
    qos: Any


class RosGraph:
    """`ours` are the ends of the node that looks. `ends` are the others, but for the nodes and participants `apart`."""

    def __init__(self, node: Node, apart: Collection[str | bytes] = ()) -> None:
        found = [
            TopicEnd(
                topic,
                info.topic_type,
                publishes,
                f"{info.node_namespace.rstrip('/')}/{info.node_name}",
                bytes(info.endpoint_gid[:12]),
                info.qos_profile,
            )
            for topic, _ in node.get_topic_names_and_types()
            for publishes in (True, False)
            for info in (node.get_publishers_info_by_topic if publishes else node.get_subscriptions_info_by_topic)(
                topic
            )
        ]
        own = node.get_fully_qualified_name()
        self.ours = [end for end in found if end.node == own and end.topic not in _HOUSEKEEPING]
        apart = {*apart, *(end.participant for end in self.ours)}
        self.ends = [end for end in found if end.node not in apart and end.participant not in apart]
        self.commands = {end.topic for end in self.ours if not end.publishes and not end.type.endswith("/String")}
        """The topics on which the robot takes commands. It also reads its description, which is none."""

    def signature(self) -> list[tuple[Any, ...]]:
        return sorted(end[:5] for end in self.ends)

    def publishers(self, topic: str) -> list[TopicEnd]:
        return [end for end in self.ends if end.publishes and end.topic == topic]

    def subscribers(self, topic: str) -> list[TopicEnd]:
        return [end for end in self.ends if not end.publishes and end.topic == topic]

    def nodes_that_publish(self, type_name: str) -> set[str]:
        return {end.node for end in self.ends if end.publishes and end.type == type_name}

    def has_node(self, name: str) -> bool:
        return any(end.node.endswith(f"/{name}") for end in self.ends)

    def participants(self) -> set[bytes]:
        """Those of the ROS processes, but for tools that do not command the robot."""
        tools = {end.participant for end in self.ends if end.node.rpartition("/")[2].startswith(_TOOLS)}
        return {
            end.participant
            for end in self.ends
            if end.participant not in tools or (end.publishes and end.topic in self.commands)
        }

    def actions(self, kinds: Collection[str], *, served: bool) -> Iterator[tuple[str, str]]:
        """The name and kind of each of control_msgs' actions that has a server, or else a client but no server."""
        for topic, type_name in sorted({(end.topic, end.type) for end in self.ends}):
            kind = type_name.removeprefix("control_msgs/action/").removesuffix("_FeedbackMessage")
            if kind in kinds and bool(self.publishers(topic)) == served:
                yield topic.removesuffix("/_action/feedback"), kind

    def unpaired(self) -> list[TopicEnd]:
        """The ends whose topic has nothing at its other end."""
        known = {(end.topic, end.publishes) for end in (*self.ours, *self.ends)}
        return [end for end in self.ends if (end.topic, not end.publishes) not in known]

    def mismatches(self) -> Iterator[tuple[bool, str]]:
        """Each publisher and subscription of one topic that cannot connect: whether one is ours, and why."""
        by_topic: dict[str, list[TopicEnd]] = {}
        for end in (*self.ours, *self.ends):
            by_topic.setdefault(end.topic, []).append(end)
        for topic, ends in by_topic.items():
            for sender, receiver in ((a, b) for a in ends if a.publishes for b in ends if not b.publishes):
                ours = sender in self.ours or receiver in self.ours
                if sender.type != receiver.type:
                    cause = f"{sender.node} publishes {sender.type}, and {receiver.node} takes {receiver.type}"
                    yield ours, f"type mismatch on {topic}: {cause}"
                    continue
                verdict, reason = qos_check_compatible(sender.qos, receiver.qos)
                if verdict == QoSCompatibility.ERROR:
                    reason = reason.replace("ERROR: ", "").rstrip(";")
                    yield ours, f"QoS mismatch on {topic}, from {sender.node} to {receiver.node}: {reason}"
