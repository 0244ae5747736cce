"""The standard topics. They show env 0, cost nothing without a subscriber, and never hold up a turn."""

import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState, LaserScan
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from aisle_bridge.frames import FrameTree, planar_state
from aisle_bridge.lockstep.contract import Port
from aisle_bridge.lockstep.messages import Drawing, Stamp
from aisle_bridge.ros.common.background_publisher import BackgroundPublisher
from aisle_bridge.ros.common.frames import transform
from aisle_bridge.ros.common.joints import header, joint_state
from aisle_bridge.ros.common.lifecycle import LATCHED
from aisle_bridge.ros.common.markers import scene_markers
from aisle_bridge.ros.sim import sensors
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph

TF = Port(hz=50)
COUNT_S = 0.1
"""How often subscribers are counted."""


@dataclass
class RosTime:
    """ROS time. It is the simulated time of the first epoch, and each later one goes on where the last ended."""

    epoch: int = 0
    offset_ns: int = 0
    now_ns: int = 0

    def move_to(self, stamp: Stamp) -> None:
        if stamp.epoch != self.epoch:
            self.epoch, self.offset_ns = stamp.epoch, self.now_ns
        self.now_ns = self.offset_ns + stamp.sim_time_ns


class StandardTopics:
    def __init__(self, node: Node, loaded: LoadedGraph, ros_time: RosTime | None = None) -> None:
        scene = self._scene = loaded.scene
        ports = self._ports = scene.contract.ports
        self._ros_time, self._tree, self._undo = ros_time or RosTime(), FrameTree(scene), ExitStack()

        def advertise(kind: type, topic: str, qos: Any = 10) -> Any:
            publisher = node.create_publisher(kind, topic, qos)
            self._undo.callback(node.destroy_publisher, publisher)
            return publisher

        # By the port that sets a topic's rate, where there is one.
        self._publishers = {
            "clock": advertise(Clock, "clock"),
            "tf": advertise(TFMessage, "tf", 100),
            "joint_state": advertise(JointState, "joint_states"),
            "markers": advertise(MarkerArray, "~/markers", LATCHED),
        }
        for name, port in ports.items():
            if port.camera:
                topic = f"~/{port.camera}/{sensors.IMAGE_TOPICS[name.partition('_')[0]]}"
                self._publishers[name] = advertise(Image, topic, 2)
            elif name in ("base_pose", "base_state"):
                self._publishers[name] = advertise(Odometry, "odom")
            elif name == "base_scan":
                self._publishers[name] = advertise(LaserScan, "scan")
        self._publishers |= {f"{name}/info": advertise(CameraInfo, f"~/{name}/camera_info") for name in scene.rigs}
        advertise(TFMessage, "tf_static", LATCHED).publish(
            TFMessage(transforms=[transform(self._ros_time.now_ns, *edge) for edge in self._tree.static])
        )
        self._background = self._undo.enter_context(closing(BackgroundPublisher("view")))
        self._watched: set[str] = set()
        self._counts = dict.fromkeys(self._publishers, 0)
        self._unseen: set[str] = set()
        """Topics whose subscribers have not been sent the present state."""
        self._count_at = self._shown_at = 0.0
        self._base: tuple[int, list[float]] | None = None

    def show(self, stamp: Stamp, step: int) -> None:
        """Publishes what is due in a turn that has just opened. `step` is where the rate schedule stands."""
        before, now = self._ros_time.now_ns, time.monotonic()
        self._ros_time.move_to(stamp)
        self._shown_at = now
        if not step:
            self._base = None
        if now >= self._count_at:
            self._count()
        if self._watched:
            self._unseen = set(self._watched)
            if self._ros_time.now_ns > before:
                self._publish({name for name in self._watched if self._due(name, step)})

    def refresh(self) -> None:
        """Call it between turns. While the scene stands still, it brings every subscriber up to date."""
        if (now := time.monotonic()) >= self._count_at:
            self._count()
            if self._unseen and now - self._shown_at > COUNT_S:
                self._publish(set(self._unseen))

    def close(self) -> None:
        self._undo.close()

    def _due(self, name: str, step: int) -> bool:
        dt_ns = self._scene.contract.dt_ns
        if name.endswith("/info"):
            return any(port.due(step, dt_ns) for port in self._ports.values() if f"{port.camera}/info" == name)
        return name == "clock" or self._ports.get(name, TF).due(step, dt_ns)

    def _count(self) -> None:
        self._count_at = time.monotonic() + COUNT_S
        counts = {name: publisher.get_subscription_count() for name, publisher in self._publishers.items()}
        if counts.pop("markers", 0):
            publisher, scene = self._publishers.pop("markers"), self._scene
            markers = partial(scene_markers, scene.physics.geometry(), scene.link_names, scene.config.objects)
            self._background.send(lambda: publisher.publish(markers()))
        self._unseen |= {name for name, count in counts.items() if count > self._counts[name]}
        self._counts, self._watched = counts, {name for name, count in counts.items() if count}
        self._unseen &= self._watched

    def _publish(self, names: set[str]) -> None:
        scene, now_ns = self._scene, self._ros_time.now_ns
        images = [name for name in names if name in self._ports and self._ports[name].camera]
        for name in names.difference(images):
            self._publishers[name].publish(self._message(name, now_ns))
        self._unseen -= names
        if images and self._background.behind:
            self._unseen.update(images)
        elif images:
            self._background.send(partial(self._publish_images, now_ns, scene.draw(images, 0)))

    def _publish_images(self, now_ns: int, drawing: Drawing) -> None:
        for name, drawn in drawing().items():
            self._publishers[name].publish(sensors.image(now_ns, str(self._ports[name].camera), drawn.pixels))

    def _message(self, name: str, now_ns: int) -> Any:
        scene = self._scene
        match name:
            case "clock":
                return Clock(clock=header(now_ns).stamp)
            case "tf":
                edges = zip(self._tree.edges, self._tree.relative(scene.link_poses_xyzw()[0]).tolist(), strict=True)
                return TFMessage(transforms=[transform(now_ns, *edge, pose) for edge, pose in edges])
            case "joint_state":
                return joint_state(now_ns, list(scene.config.robot.joints), scene.read(name)[0])
            case "base_state":
                return sensors.odometry(now_ns, scene.read(name)[0].tolist())
            case "base_pose":
                before, self._base = self._base, (now_ns, scene.read(name)[0].tolist())
                return sensors.odometry(now_ns, planar_state(before or self._base, self._base))
            case "base_scan":
                return sensors.laser_scan(now_ns, self._ports[name], scene.read(name)[0])
        camera = name.removesuffix("/info")
        return sensors.camera_info(now_ns, camera, scene.rigs[camera].lens)
