"""A scene's state as ROS's standard topics: what a real robot's drivers would publish.

It needs no ROS, so that live topics and exported bags are the same. A message is its fields in nested dicts, lists and
arrays, and a field that is left out has its default.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.model import Lens
from aisle_bridge.frames import ODOM, FrameEdge, FrameTree, PortValues, optical_frame
from aisle_bridge.lockstep.contract import Port
from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.description.scene_file import GENESIS_ASSETS, SceneConfig, SceneFile
from aisle_bridge.sim.physics import Floats
from aisle_bridge.sim.scene import Scene
from aisle_bridge.sim.sensors.sensor import MountedSensor, xyzw

TF_TYPE, IMAGE_TYPE = "tf2_msgs/msg/TFMessage", "sensor_msgs/msg/Image"
TF_RATE = Port(hz=50)
IMAGE_TOPICS = {"rgb": "image_raw", "depth": "depth", "seg": "segmentation"}
_ENCODINGS = {"u": "rgb8", "f": "32FC1", "i": "32SC1"}

type Fields = dict[str, Any]


@dataclass(frozen=True)
class StateTopic:
    name: str
    type: str
    ports: Collection[Port]
    """It is published whenever one of these is due."""
    fields: Callable[[int], Fields | None] | None = None
    """The message for the scene as it is now, at this time in nanoseconds, if its reading is known."""
    image_port: str = ""
    """An image has this in place of `fields`, since it is drawn first. `image_fields` makes its message."""

    def due(self, step: int, dt_ns: int) -> bool:
        """Every topic is also due at an episode's first step, so that a first action has all its inputs."""
        return step == 1 or any(port.due(step, dt_ns) for port in self.ports)


def robot_topic(robot: str, name: str) -> str:
    """In a scene with several robots, each has a namespace."""
    return f"{robot}/{name}" if robot else name


def sensor_topic(scene: SceneConfig, port: str, sensor: MountedSensor) -> str:
    """A sensor is in the namespace of the robot that carries it, whose name its mount starts with."""
    carriers = [name for name in scene.robots if sensor.mount.startswith(prefix_of(name))]
    robot = "" if sensor.mount in scene.objects else max(carriers, key=len, default="")
    return robot_topic(robot, port.removeprefix(prefix_of(robot)))


def urdf_of(scene: SceneFile, robot: str) -> str | None:
    """With its meshes as URLs. An MJCF has none, and one that Genesis ships need not even be read to know that."""
    file = scene.config.all_robots[robot].file
    if (file.startswith(GENESIS_ASSETS) and file.endswith(".xml")) or scene.robots[robot].kind != "urdf":
        return None
    return scene.robots[robot].xml.replace('filename="/', 'filename="file:///')


def time_fields(time_ns: int) -> Fields:
    return {"sec": time_ns // 10**9, "nanosec": time_ns % 10**9}


def header_fields(time_ns: int, frame: str = "") -> Fields:
    return {"stamp": time_fields(time_ns), "frame_id": frame}


def transform_fields(time_ns: int, parent: str, child: str, pose: Sequence[float]) -> Fields:
    moved = {"translation": xyzw(pose[:3]), "rotation": xyzw(pose[3:])}
    return {"header": header_fields(time_ns, parent), "child_frame_id": child, "transform": moved}


def pose_and_twist_fields(state: Sequence[float]) -> tuple[Fields, Fields]:
    """From a position, a quaternion xyzw, and a linear and an angular velocity."""
    pose = {"position": xyzw(state[:3]), "orientation": xyzw(state[3:7])}
    return pose, {"linear": xyzw(state[7:10]), "angular": xyzw(state[10:])}


def image_fields(time_ns: int, camera: str, pixels: NDArray[Any]) -> Fields:
    if pixels.dtype.kind == "f":
        pixels = np.where(pixels > 0, pixels, np.float32(math.inf))  # REP 117: nothing within range
    data, (height, width) = pixels.reshape(-1).view(np.uint8), pixels.shape[:2]
    layout = {"height": height, "width": width, "encoding": _ENCODINGS[pixels.dtype.kind], "step": len(data) // height}
    return {"header": header_fields(time_ns, optical_frame(camera)), "data": data} | layout


class SceneTopics:
    """The topics of the first env. `read` replaces the scene as the source of the ports' values."""

    def __init__(self, scene: Scene, read: PortValues | None = None) -> None:
        self._scene, self._read = scene, read or (lambda port: scene.read(port)[0])
        self.tree = FrameTree(scene, self._read)
        self.left_out: set[str] = set()
        """The frames that are not published."""
        self.tf = StateTopic("tf", TF_TYPE, [TF_RATE], lambda time_ns: self._transforms(time_ns, self.tree.moving()))
        self._base_poses: list[tuple[int, list[float]]] = []

    def begin_episode(self) -> None:
        """Call it after each reset, which a mobile base's odometry would otherwise take for a fast drive."""
        self._base_poses.clear()

    def tf_static(self, time_ns: int) -> Fields:
        return self._transforms(time_ns, self.tree.static())

    def descriptions(self) -> Iterator[tuple[str, str]]:
        """The topic and the text of each robot's URDF."""
        for name in self._scene.config.all_robots:
            if urdf := urdf_of(self._scene.file, name):
                yield robot_topic(name, "robot_description"), urdf

    def sensors(self) -> Iterator[StateTopic]:
        scene = self._scene
        for robot in scene.config.all_robots:
            yield from self._robot_topics(robot)
        for port, sensor in scene.sensors.items():
            if isinstance(sensor, MountedSensor):
                name, frame = sensor_topic(scene.config, port, sensor), self.tree.sensor_frames[port]
                yield self._topic(name, sensor.ros_type, port, frame, lambda _, at, own=sensor: own.ros_fields(at))

    def cameras(self, prefix: str = "") -> Iterator[StateTopic]:
        for camera, rig in self._scene.rigs.items():
            ports = {name: port for name, port in self._scene.contract.ports.items() if port.camera == camera}
            info = partial(_camera_info, camera, rig.lens)
            yield StateTopic(f"{prefix}{camera}/camera_info", "sensor_msgs/msg/CameraInfo", ports.values(), info)
            for name, port in ports.items():
                topic = f"{prefix}{camera}/{IMAGE_TOPICS[name.partition('_')[0]]}"
                yield StateTopic(topic, IMAGE_TYPE, [port], image_port=name)

    def _robot_topics(self, robot: str) -> Iterator[StateTopic]:
        ports, prefix, base = self._scene.contract.ports, prefix_of(robot), self.tree.bases.get(robot, "")
        joints = partial(self._joint_state, robot)
        yield self._topic(
            robot_topic(robot, "joint_states"), "sensor_msgs/msg/JointState", f"{prefix}joint_state", "", joints
        )
        states: dict[str, Callable[[int, Floats], Sequence[float]]] = {
            "odom": lambda _, values: _planar_state(*values.tolist()),
            "base_pose": self._mobile_state,
            "base_state": lambda _, values: values.tolist(),
        }
        if port := next((port for port in states if prefix + port in ports), None):

            def odometry(time_ns: int, values: Floats) -> Fields:
                pose, twist = pose_and_twist_fields(states[port](time_ns, values))
                return {"child_frame_id": base, "pose": {"pose": pose}, "twist": {"twist": twist}}

            yield self._topic(
                robot_topic(robot, "odom"), "nav_msgs/msg/Odometry", prefix + port, prefix + ODOM, odometry
            )
        if not robot and (scan := ports.get("base_scan")):
            fields = partial(_base_scan, scan)
            yield self._topic(
                "scan", "sensor_msgs/msg/LaserScan", "base_scan", self.tree.sensor_frames["base_scan"], fields
            )

    def _topic(self, name: str, kind: str, port: str, frame: str, body: Callable[..., Fields]) -> StateTopic:
        def fields(time_ns: int) -> Fields | None:
            values = self._read(port)
            return None if values is None else {"header": header_fields(time_ns, frame)} | body(time_ns, values)

        return StateTopic(name, kind, [self._scene.contract.ports[port]], fields)

    def _joint_state(self, robot: str, time_ns: int, positions: Floats) -> Fields:
        """The joints that the ports leave out follow, since robot_state_publisher needs them."""
        physics, prefix = self._scene.physics, prefix_of(robot)
        driven, others = physics.robots[robot].joints, physics.robots[robot].other_joints
        fields: Fields = {"name": [joint.name for joint in (*driven, *others)]}
        for key, values, table, column in (
            ("position", positions, physics.coordinates, "coordinate"),
            ("velocity", self._read(f"{prefix}joint_velocity"), physics.velocities, "dof"),
            ("effort", self._read(f"{prefix}joint_effort"), physics.efforts, "dof"),
        ):
            if values is not None:
                rest = table()[0, [getattr(joint, column) for joint in others]] if others else ()
                fields[key] = np.concatenate((values, rest), dtype=np.float64)
        return fields

    def _mobile_state(self, time_ns: int, values: Floats) -> list[float]:
        """A mobile base has no velocity of its own, so this is the mean since the last message."""
        earlier = [each for each in self._base_poses if each[0] < time_ns][-1:]
        self._base_poses = [*earlier, (time_ns, values.tolist())]
        (then_ns, (last_x, last_y, last_yaw)), (_, (x, y, yaw)) = self._base_poses[0], self._base_poses[-1]
        seconds = (time_ns - then_ns) / 1e9 or math.inf
        ahead = (x - last_x) * math.cos(yaw) + (y - last_y) * math.sin(yaw)
        return _planar_state(x, y, yaw, ahead / seconds, math.remainder(yaw - last_yaw, math.tau) / seconds)

    def _transforms(self, time_ns: int, edges: Iterable[FrameEdge]) -> Fields:
        return {"transforms": [transform_fields(time_ns, *edge) for edge in edges if edge.child not in self.left_out]}


def _planar_state(x: float, y: float, yaw: float, speed: float, turn: float) -> list[float]:
    return [x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2), speed, 0, 0, 0, 0, turn]


def _camera_info(camera: str, lens: Lens, time_ns: int) -> Fields:
    projection = np.array([[lens.fx, 0, lens.cx, 0], [0, lens.fy, lens.cy, 0], [0, 0, 1, 0]])
    return {
        "header": header_fields(time_ns, optical_frame(camera)),
        "height": lens.height,
        "width": lens.width,
        "distortion_model": "plumb_bob",
        "d": np.zeros(5),
        "k": projection[:, :3].ravel(),
        "r": np.eye(3).ravel(),
        "p": projection.ravel(),
    }


def _base_scan(port: Port, time_ns: int, ranges: Floats) -> Fields:
    meta: Mapping[str, Any] = port.meta
    first, last, reach = (float(meta[key]) for key in ("angle_min", "angle_max", "range_max"))
    return {
        "angle_min": first,
        "angle_max": last,
        "angle_increment": (last - first) / max(meta["n"] - 1, 1),
        "scan_time": 1 / port.hz,
        "range_max": reach,
        "ranges": np.where(ranges < reach, ranges, np.float32(math.inf)),  # REP 117: nothing within range
    }
