"""Publishes env 0 on the standard topics, for people and their tools.

A topic costs nothing without a subscriber, and a subscriber never holds up a turn.
"""

import time
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from aisle_bridge.lockstep.contract import Port
from aisle_bridge.lockstep.messages import Drawing, Stamp
from aisle_bridge.ros.common.background_publisher import BackgroundPublisher
from aisle_bridge.ros.common.lifecycle import LATCHED
from aisle_bridge.ros.common.markers import scene_markers
from aisle_bridge.ros.common.messages import message_class, to_message
from aisle_bridge.ros.common.ros_time import RosTime
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.topics import IMAGE_TYPE, TF_TYPE, SceneTopics, StateTopic, image_fields, time_fields

COUNT_S = 0.1
"""How often subscribers are counted."""
MARKERS_S = 1.0
"""How often the markers are sent again: RViz forgets them at its Reset button, and drops any that precede their TF."""
GLOBAL_CLOCK = "/clock"


class StandardTopics:
    """With `robot_tf` false, it leaves the robot's links and `robot_description` to a robot_state_publisher."""

    def __init__(
        self, node: Node, loaded: LoadedGraph, ros_time: RosTime | None = None, *, robot_tf: bool = True
    ) -> None:
        scene = self._scene = loaded.scene
        self._node, self._ros_time, self._undo = node, ros_time or RosTime(), ExitStack()
        self._topics: dict[str, StateTopic] = {}
        self._publishers: dict[str, Any] = {}
        self._source = SceneTopics(scene)
        self._clock_is_global = True
        graph, self._hidden = loaded.project.graph, set[str]()
        if any(each.stack for each in graph.nodes.values()):  # the stack's host publishes the rest, inside each turn
            self._hidden = self._source.tree.hidden_from_a_stack(graph.perception)
        else:
            self._offer_robots(robot_tf)
        for topic in self._source.cameras("~/"):
            self._offer(topic, 2 if topic.image_port else 10)
        self._marker_publisher, self._markers = self._advertise(MarkerArray, "~/markers", LATCHED), None
        self._background = self._undo.enter_context(closing(BackgroundPublisher("standard topics")))
        self._counts: dict[str, int] = {}
        self._watched: set[str] = set()
        self._unseen: set[str] = set()
        """Topics whose subscribers have not been sent the present state."""
        self._count_at = self._shown_at = self._markers_at = 0.0
        self._shown_ns = self._ros_time.now_ns

    def show(self, stamp: Stamp, step: int) -> None:
        """Publishes what is due in a turn that has just opened. `step` is where the rate schedule stands."""
        before, now = self._shown_ns, time.monotonic()
        self._ros_time.move_to(stamp)
        self._shown_at, self._shown_ns = now, self._ros_time.now_ns
        if not step:
            self._source.begin_episode()
        if now >= self._count_at:
            self._count()
        if self._watched:
            self._unseen = set(self._watched)
            if self._shown_ns > before:
                dt_ns = self._scene.contract.dt_ns
                self._publish({name for name in self._watched if self._topics[name].due(step, dt_ns)})

    def refresh(self) -> None:
        """Call it between turns. While the scene stands still, it brings every subscriber up to date."""
        if (now := time.monotonic()) >= self._count_at:
            self._count()
            if self._unseen and now - self._shown_at > COUNT_S:
                self._publish(set(self._unseen))

    def close(self) -> None:
        self._undo.close()

    def _offer_robots(self, robot_tf: bool) -> None:
        self._offer(self._clock_topic("clock"))
        self._clock_is_global = self._node.resolve_topic_name("clock") == GLOBAL_CLOCK
        self._offer(self._source.tf, 100)
        for topic in self._source.sensors():
            self._offer(topic)
        if not robot_tf:
            self._source.left_out = set(self._source.tree.robot_frames)
        self._advertise(TFMessage, "tf_static", LATCHED).publish(
            to_message(TF_TYPE, self._source.tf_static(self._ros_time.now_ns))
        )
        for name, urdf in self._source.descriptions() if robot_tf else ():
            self._advertise(String, name, LATCHED).publish(String(data=urdf))

    def _clock_topic(self, name: str) -> StateTopic:
        every_step = Port(hz=2e9 / self._scene.contract.dt_ns)
        return StateTopic(name, "rosgraph_msgs/msg/Clock", [every_step], lambda now_ns: {"clock": time_fields(now_ns)})

    def _offer(self, topic: StateTopic, depth: int = 10) -> None:
        self._topics[topic.name] = topic
        self._publishers[topic.name] = self._advertise(message_class(topic.type), topic.name, depth)

    def _advertise(self, kind: type, name: str, qos: Any) -> Any:
        publisher = self._node.create_publisher(kind, name, qos)
        self._undo.callback(self._node.destroy_publisher, publisher)
        return publisher

    def _count(self) -> None:
        node, now = self._node, time.monotonic()
        self._count_at = now + COUNT_S
        # ROS nodes read /clock whatever their namespace. Of several bridges, the first to see such a node serves it.
        if (
            not self._clock_is_global
            and node.count_subscribers(GLOBAL_CLOCK)
            and not node.count_publishers(GLOBAL_CLOCK)
        ):
            self._clock_is_global = True
            self._offer(self._clock_topic(GLOBAL_CLOCK))
        counts = {name: publisher.get_subscription_count() for name, publisher in self._publishers.items()}
        self._unseen |= {name for name, count in counts.items() if count > self._counts.get(name, 0)}
        if now >= self._markers_at and self._marker_publisher.get_subscription_count():
            self._markers_at = now + MARKERS_S
            self._unseen.add("tf")  # RViz's Reset button also clears its transforms
            geometry = None if self._markers else self._scene.physics.geometry()
            self._background.send(partial(self._publish_markers, geometry))
        self._counts, self._watched = counts, {name for name, count in counts.items() if count}
        self._unseen &= self._watched

    def _publish(self, names: set[str]) -> None:
        now_ns, images = self._ros_time.now_ns, {}
        for name in names:
            if fields := self._topics[name].fields:
                self._publishers[name].publish(to_message(self._topics[name].type, fields(now_ns) or {}))
            else:
                images[self._topics[name].image_port] = name
        self._unseen -= names
        if images and self._background.behind:
            self._unseen.update(images.values())
        elif images:
            self._background.send(partial(self._publish_images, now_ns, images, self._scene.draw(list(images), 0)))

    def _publish_images(self, now_ns: int, topics: dict[str, str], drawing: Drawing) -> None:
        for port, drawn in drawing().items():
            camera = str(self._scene.contract.ports[port].camera)
            self._publishers[topics[port]].publish(to_message(IMAGE_TYPE, image_fields(now_ns, camera, drawn.pixels)))

    def _publish_markers(self, geometry: Any) -> None:
        if not self._markers:
            self._markers = scene_markers(geometry, self._source.tree.link_frames, self._scene.config.objects)
            self._markers.markers = [each for each in self._markers.markers if each.header.frame_id not in self._hidden]
        self._marker_publisher.publish(self._markers)
