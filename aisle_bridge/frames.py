"""A scene's links, objects and sensors as a TF tree, named after REP 103 and 105. It needs no ROS."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import fromstring

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from aisle_bridge.lockstep.contract import Rung
from aisle_bridge.sim.description.urdf_tree import UrdfJoint, joints_of, link_frames
from aisle_bridge.sim.physics import GROUND
from aisle_bridge.sim.scene import Scene
from aisle_bridge.sim.transforms import Transform, transform

WORLD, ODOM, BASE = "world", "odom", "base_link"
IDENTITY = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
# From the optical axes (+Z forward, +X right) to the body's (+X forward, +Z up).
_OPTICAL = transform((0, 0, 0), Rotation.from_quat((-0.5, 0.5, -0.5, 0.5)))


def optical_frame(camera: str) -> str:
    return f"{camera}_camera_optical_frame"


def planar_state(before: tuple[int, Sequence[float]], now: tuple[int, Sequence[float]]) -> list[float]:
    """From two times with their x, y and yaw: the last pose, and the mean velocities between them."""
    (x, y, yaw), (last_x, last_y, last_yaw), seconds = now[1], before[1], (now[0] - before[0]) / 1e9 or math.inf
    forward = ((x - last_x) * math.cos(yaw) + (y - last_y) * math.sin(yaw)) / seconds
    turn = math.remainder(yaw - last_yaw, math.tau) / seconds
    return [x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2), forward, 0, 0, 0, 0, turn]


class FrameAnchor(NamedTuple):
    """Where a frame is: at `offset` from one of the engine's links, or from the world if `link` is -1."""

    link: int
    offset: Transform = np.eye(4)


class FrameTree:
    """`static` holds a parent, a child and a pose for each edge that never moves. `edges` are the others.

    A URDF's links keep the URDF's tree, also where an engine has merged them. A robot that travels hangs from `odom`.
    So does `world`, because a frame has one parent, and that of `odom` must be left to a localiser's `map`.
    """

    def __init__(self, scene: Scene) -> None:
        self.edges: list[tuple[str, str]] = []
        self.static: list[tuple[str, str, Sequence[float]]] = []
        self.robot_frames: set[str] = set()
        """The frames that a robot_state_publisher would publish."""
        self.base = ""
        """The frame that odometry describes, if the robot travels."""
        self._scene, self._start = scene, _matrices(scene.link_poses_xyzw()[0])
        self._anchors = {name: FrameAnchor(index) for index, name in enumerate(scene.link_names)}
        self._anchors[WORLD] = self._anchors[ODOM] = FrameAnchor(-1)
        self._add_robot()
        for name, body in scene.config.objects.items():
            self._add(WORLD, name, moves=not body.fixed)
        for name, rig in scene.rigs.items():
            link, body_frame = -1 if rig.link is None else rig.link, f"{name}_camera_link"
            self._anchors[body_frame] = FrameAnchor(link, rig.mount @ _OPTICAL.T)
            self._anchors[optical_frame(name)] = FrameAnchor(link, rig.mount)
            self._add(WORLD if link < 0 else scene.link_names[link], body_frame, moves=False)
            self._add(body_frame, optical_frame(name), moves=False)
        self._moving = self._stacked(self.edges)

    def relative(self, poses: NDArray[np.float32]) -> NDArray[np.float64]:
        """The pose of each of `edges`, from a row for each link with its pose in the world."""
        return _relative(_matrices(poses), *self._moving)

    def beyond(self, perception: Rung) -> set[str]:
        """The frames that would give away more than this perception rung allows."""
        return set() if perception == "L0" else set(self._scene.config.movable)

    def _add_robot(self) -> None:
        scene = self._scene
        description, links = scene.file.robot, scene.physics.links
        joints = joints_of(fromstring(description.xml)) if description.kind == "urdf" else []
        if joints:
            self._anchor_merged_links(joints)
            tree = [(joint.parent, joint.child, joint.kind != "fixed") for joint in joints]
            self.robot_frames = {joint.child for joint in joints if joint.kind != "floating"}
            root = joints[0].parent
        else:
            own = [link for link in links if link.name not in {GROUND, WORLD, *scene.config.objects}]
            tree = [(links[link.parent].name if link.parent >= 0 else WORLD, link.name, True) for link in own]
            (_, root, _), *tree = tree
        if not scene.contract.ports.keys() & {"base_pose", "base_state"}:
            tree += [(WORLD, root, not joints and not links[self._anchors[root].link].fixed)] * (root != WORLD)
        elif root == WORLD or self._anchors[root].link < 0:  # the URDF itself says how the base hangs in the world
            self.base = tree[0][1]
            self.robot_frames.discard(self.base)
            tree = [(ODOM, WORLD, False), (*tree[0][:2], True), *tree[1:], *[(WORLD, root, False)] * (root != WORLD)]
        else:
            self.base = root if joints or BASE in self._anchors else BASE
            self._anchors[self.base] = self._anchors[root]
            tree += [(ODOM, WORLD, False), (ODOM, self.base, True), *[(BASE, root, False)] * (root != self.base)]
        for parent, child, moves in tree:
            self._add(parent, child, moves=moves)

    def _anchor_merged_links(self, joints: Sequence[UrdfJoint]) -> None:
        """Links that fixed joints join are one rigid body, and an engine may keep any one of them."""
        at_zero, root = link_frames(joints, {}), joints[0].parent
        bodies = {root: [root]}
        for joint in joints:
            bodies[joint.child] = bodies[joint.parent] if joint.kind == "fixed" else []
            bodies[joint.child].append(joint.child)
        simulated = set(self._scene.link_names)
        for name in (name for name in bodies if name not in self._anchors):
            if kept := next((link for link in bodies[name] if link in simulated), None):
                link = self._scene.link_names.index(kept)
                self._anchors[name] = FrameAnchor(link, np.linalg.inv(at_zero[kept]) @ at_zero[name])
            else:
                self._anchors[name] = FrameAnchor(-1, at_zero[name])

    def _add(self, parent: str, child: str, *, moves: bool) -> None:
        if moves:
            self.edges.append((parent, child))
        else:
            self.static.append((parent, child, _relative(self._start, *self._stacked([(parent, child)]))[0].tolist()))

    def _stacked(self, edges: Iterable[tuple[str, str]]) -> tuple[NDArray[np.intp], Transform]:
        anchors = [self._anchors[frame] for edge in edges for frame in edge]
        return np.array([each.link for each in anchors], np.intp), np.reshape([a.offset for a in anchors], (-1, 4, 4))


def _matrices(poses: NDArray[np.float32]) -> Transform:
    """With one more at the end, for the world."""
    matrices = np.tile(np.eye(4), (len(poses) + 1, 1, 1))
    matrices[:-1, :3, :3], matrices[:-1, :3, 3] = Rotation.from_quat(poses[:, 3:]).as_matrix(), poses[:, :3]
    return matrices


def _relative(matrices: Transform, links: NDArray[np.intp], offsets: Transform) -> NDArray[np.float64]:
    """`links` and `offsets` hold each edge's parent and then its child."""
    frames = matrices[links] @ offsets
    edges = np.linalg.solve(frames[::2], frames[1::2])
    return np.hstack((edges[:, :3, 3], Rotation.from_matrix(edges[:, :3, :3], assume_valid=True).as_quat()))
