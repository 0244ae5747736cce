"""The standard topics on which a scene's state is published: what a real robot's drivers would offer."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, JointState, LaserScan

from aisle_bridge.frames import FrameTree, planar_state
from aisle_bridge.lockstep.contract import Port
from aisle_bridge.ros.common import sensors
from aisle_bridge.ros.common.robots import RobotNames, robots_of
from aisle_bridge.sim.scene import Scene


@dataclass(frozen=True)
class StateTopic:
    name: str
    kind: type
    ports: Collection[Port]
    """It is published whenever one of these is due."""
    message: Callable[[int], Any] | None = None
    """Builds the message for the scene as it is now, with this time in nanoseconds. An image has none."""
    image_port: str = ""

    def due(self, step: int, dt_ns: int) -> bool:
        """Every topic is also due at an episode's first step, so that a first action has all its inputs."""
        return step == 1 or any(port.due(step, dt_ns) for port in self.ports)


def robot_topics(scene: Scene, tree: FrameTree) -> Iterator[StateTopic]:
    for robot in robots_of(scene):
        yield from _topics_of(scene, robot, tree.base)


def camera_topics(scene: Scene, prefix: str = "") -> Iterator[StateTopic]:
    for camera, rig in scene.rigs.items():
        ports = {name: port for name, port in scene.contract.ports.items() if port.camera == camera}
        info = partial(sensors.camera_info, camera=camera, lens=rig.lens)
        yield StateTopic(f"{prefix}{camera}/camera_info", CameraInfo, ports.values(), info)
        for name, port in ports.items():
            yield StateTopic(
                f"{prefix}{camera}/{sensors.IMAGE_TOPICS[name.partition('_')[0]]}", Image, [port], None, name
            )


def _topics_of(scene: Scene, robot: RobotNames, base: str) -> Iterator[StateTopic]:
    ports = scene.contract.ports

    def topic(name: str, kind: type, port: str, convert: Callable[[int, Any], Any]) -> Iterator[StateTopic]:
        if (port := robot.port(port)) in ports:
            yield StateTopic(robot.topic(name), kind, [ports[port]], lambda now: convert(now, scene.read(port)[0]))

    names = list(robot.config.joints)
    yield from topic("joint_states", JointState, "joint_state", lambda now, at: sensors.joint_state(now, names, at))
    yield from topic("odom", Odometry, "base_state", lambda now, state: sensors.odometry(now, base, state.tolist()))
    last: list[tuple[int, list[float]]] = []

    def planar(now: int, pose: Any) -> Any:
        last[:] = [*last[-1:], (now, pose.tolist())]
        return sensors.odometry(now, base, planar_state(last[0], last[-1]))

    yield from topic("odom", Odometry, "base_pose", planar)
    yield from topic(
        "scan", LaserScan, "base_scan", lambda now, at: sensors.laser_scan(now, base, ports["base_scan"], at)
    )
