"""A scene's links, objects and sensors as a TF tree, named after REP 103 and 105. It needs no ROS."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from aisle_bridge.lockstep.contract import Rung
from aisle_bridge.sim.description.robot import WORLD_LINK
from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.description.schema import place_of
from aisle_bridge.sim.physics import GROUND, Floats, Mount
from aisle_bridge.sim.scene import Scene
from aisle_bridge.sim.sensors.builtin.mobile import level_mount
from aisle_bridge.sim.sensors.sensor import MountedSensor
from aisle_bridge.sim.transforms import Transform, pose, transform

WORLD, ODOM, BASE = "world", "odom", "base_link"
# From the optical axes (+Z forward, +X right) to the body's (+X forward, +Z up).
_OPTICAL = transform((0, 0, 0), Rotation.from_quat((-0.5, 0.5, -0.5, 0.5)))
_POSE_KEYS = ("pos", "rpy", "look_at")

type PortValues = Callable[[str], Floats | None]
"""Returns the first env's present value of a port, or None if that is not known."""


class FrameEdge(NamedTuple):
    parent: str
    child: str
    pose: Sequence[float]
    """A position, then a quaternion xyzw."""


def optical_frame(camera: str) -> str:
    return f"{camera}_camera_optical_frame"


class FrameTree:
    """Each link has a frame of its own name, below the link that its file says. A robot that travels hangs from `odom`.

    With one such robot, `world` hangs from `odom` too: a frame has one parent, and `odom`'s is a localiser's to give.
    """

    def __init__(self, scene: Scene, read: PortValues) -> None:
        self.bases: dict[str, str] = {}
        """For each robot that travels, the frame that its odometry describes."""
        self.sensor_frames: dict[str, str] = {}
        """The frame of each mounted sensor's readings."""
        self.robot_frames: set[str] = set()
        """The frames that a robot_state_publisher would publish."""
        self._scene, self._read = scene, read
        self.link_frames = [WORLD_LINK if name == WORLD else name for name in scene.link_names]
        """A robot's own `world` link moves with the robot's place in the scene, so its frame has another name."""
        self._mounts = {name: Mount(index, np.eye(4)) for index, name in enumerate(self.link_frames)}
        self._mounts[WORLD] = Mount(-1, np.eye(4))
        self._wheeled: list[str] = []
        """The robots whose `odom` drifts. Each such frame counts as one more link."""
        self._edges: dict[bool, list[tuple[str, str]]] = {True: [], False: []}
        self._object_frames: set[str] = set()
        self._drawn = {at[:index] for at in scene.config.draws for index, key in enumerate(at[:3]) if key in _POSE_KEYS}
        self._add_links()
        self._add_sensors()

    def static(self) -> list[FrameEdge]:
        return self._posed(self._edges[False])

    def moving(self) -> list[FrameEdge]:
        return self._posed(self._edges[True])

    def hidden_from_a_stack(self, perception: Rung) -> set[str]:
        """The frames that give away more than this perception rung allows, or that a localiser may give a parent."""
        odoms = {child for parent, child in (*self._edges[True], *self._edges[False]) if parent == WORLD}
        odoms &= {prefix_of(robot) + ODOM for robot in self.bases}
        return odoms if perception == "L0" else odoms | self._object_frames | {WORLD for _ in self._wheeled}

    def _add_links(self) -> None:
        config, physics = self._scene.config, self._scene.physics
        links = [link._replace(name=name) for link, name in zip(physics.links, self.link_frames, strict=True)]
        owners = {link: name for name, robot in physics.robots.items() for link in robot.links}
        travelling = [
            name for name, robot in config.all_robots.items() if not robot.fixed or (config.mobile and not name)
        ]
        tops: list[int] = []
        for index, link in enumerate(links):
            tops.append(tops[link.parent] if link.parent >= 0 else index)
            robot = owners.get(index)
            if link.name == GROUND:
                continue
            if robot in travelling and index == physics.robots[robot].base:
                self._add_base(robot, link.name, alone=len(travelling) == 1)
                continue
            parent = WORLD if link.parent < 0 else links[link.parent].name
            if in_world := parent == WORLD or (parent == WORLD_LINK and links[link.parent].fixed):
                parent = WORLD  # as a URDF's own `world` link says
            drawn = (("objects", links[tops[index]].name) if robot is None else place_of(robot)) in self._drawn
            self._edges[(drawn or not link.fixed) if in_world else not link.welded].append((parent, link.name))
            if robot is None and (drawn or not link.fixed):
                self._object_frames.add(link.name)
            elif robot is not None and not in_world:
                self.robot_frames.add(link.name)

    def _add_base(self, robot: str, root: str, *, alone: bool) -> None:
        odom, base = prefix_of(robot) + ODOM, prefix_of(robot) + BASE
        if drifts := bool(self._scene.config.all_robots[robot].drive):
            self._wheeled.append(robot)
        self._mounts[odom] = Mount(-1 - len(self._wheeled) * drifts, np.eye(4))
        self._edges[drifts].append((odom, WORLD) if alone else (WORLD, odom))
        if base in self._mounts:
            base = root
        else:
            self._mounts[base] = self._mounts[root]
            self._edges[False].append((base, root))
        self._edges[True].append((odom, base))
        self.bases[robot] = base

    def _add_sensors(self) -> None:
        scene = self._scene
        for name, rig in scene.rigs.items():
            parent, body = WORLD if rig.link is None else self.link_frames[rig.link], f"{name}_camera_link"
            self._edges[("cameras", name) in self._drawn].append((parent, body))
            self._edges[False].append((body, optical_frame(name)))
        for name, sensor in scene.sensors.items():
            if isinstance(sensor, MountedSensor):
                self._add_sensor(
                    name, self._mounts[WORLD] if sensor.reads_in_world_axes else sensor.located(scene.physics)
                )
        if mobile := scene.config.mobile:
            self._add_sensor("base_scan", level_mount(scene.physics, mobile.scan.height))

    def _add_sensor(self, name: str, mount: Mount) -> None:
        link = WORLD if mount.link < 0 else self.link_frames[mount.link]
        parent = self.sensor_frames[name] = WORLD if link == GROUND else link
        if not np.allclose(mount.offset, np.eye(4), atol=1e-9):
            frame = self.sensor_frames[name] = f"{name}_frame"
            self._mounts[frame] = mount
            self._edges[False].append((parent, frame))

    def _posed(self, edges: Sequence[tuple[str, str]]) -> list[FrameEdge]:
        if not edges:
            return []
        mounts = self._mounts | dict(self._camera_mounts())
        links, offsets = zip(*(mounts[frame] for edge in edges for frame in edge), strict=True)
        frames = self._link_matrices()[list(links)] @ np.array(offsets)
        found = np.linalg.solve(frames[::2], frames[1::2])
        poses = np.hstack((found[:, :3, 3], Rotation.from_matrix(found[:, :3, :3], assume_valid=True).as_quat()))
        return [FrameEdge(*edge, values) for edge, values in zip(edges, poses.tolist(), strict=True)]

    def _camera_mounts(self) -> Iterable[tuple[str, Mount]]:
        for name, rig in self._scene.rigs_in(0).items():
            link = -1 if rig.link is None else rig.link
            yield f"{name}_camera_link", Mount(link, rig.mount @ _OPTICAL.T)
            yield optical_frame(name), Mount(link, rig.mount)

    def _link_matrices(self) -> Transform:
        """Where each link is in the world. The last is the world itself, and before it come the `odom`s that drift."""
        poses: NDArray[np.float32] = self._scene.link_poses_xyzw()[0]
        n, matrices = len(poses), np.tile(np.eye(4), (len(poses) + len(self._wheeled) + 1, 1, 1))
        matrices[:n, :3, :3], matrices[:n, :3, 3] = Rotation.from_quat(poses[:, 3:]).as_matrix(), poses[:, :3]
        for index, robot in enumerate(self._wheeled, 2):
            if (believed := self._read(f"{prefix_of(robot)}odom")) is not None:
                x, y, yaw = believed[:3].tolist()
                base = matrices[self._scene.physics.robots[robot].base]
                matrices[-index] = base @ np.linalg.inv(pose((x, y, 0), (0, 0, yaw)))
        return matrices
