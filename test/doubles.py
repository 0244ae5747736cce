"""Physics without an engine or numba, for tests of the protocol and for the emulated ROS tests.

It does not mimic gravity, contact or kinematics: joints close a tenth of their error in a step, objects stay where a
reset put them, the robot's links slide with its joints, and an image is a pattern that follows from the poses.
"""

import zlib
from importlib.util import find_spec

import numpy as np

from aisle_bridge.camera.geometry import Geometry, Mesh
from aisle_bridge.camera.model import CameraFrame, Renderer
from aisle_bridge.sim.calibration import lenses_of, mounts_of
from aisle_bridge.sim.description.placement import place
from aisle_bridge.sim.physics import Contacts, SceneJoint, SceneLink, SceneRobot


class KinematicPhysics(Renderer):
    version, backend, base, substeps, object_joints = "none", "cpu", 0, 1, ()

    def __init__(self, file):
        config = self.config = file.config
        self.assets = {}
        if not find_spec("genesis"):  # the built-in robots' files come with it, and a recording looks in them for xacro
            file.expansions = dict
        self.n_dof, self.steps = len(config.robot.joints), 0
        self.joint_limits = np.tile(np.float32([-4, 4]), (self.n_dof, 1))
        named = sorted({*config.named_links.values()} - {"link0", "hand", *config.objects})
        self.links = [SceneLink("link0", -1, config.robot.fixed and not config.mobile), SceneLink("hand", 0, False)]
        self.links += [SceneLink(name, 0, False) for name in named]
        joints = [
            SceneJoint(name=name, coordinate=i, dof=i, target=i, limits=(-4, 4), commands=(-4, 4), control="position")
            for i, name in enumerate(config.robot.joints)
        ]
        self.robots = {"": SceneRobot(base=0, links=range(len(self.links)), joints=joints)}
        self.object_links = {name: [index] for index, name in enumerate(config.objects, len(self.links))}
        self.links += [SceneLink(name, -1, body.fixed, body.fixed) for name, body in config.objects.items()]
        self.mounts = mounts_of(config, {link.name: index for index, link in enumerate(self.links)})
        self._movable = [index for index, link in enumerate(self.links) if link.name in config.movable]
        self._pos = np.zeros((config.n_envs, len(self.links), 3), np.float32)
        for index, body in enumerate(config.objects.values(), len(self.links) - len(config.objects)):
            self._pos[:, index] = body.pos or (0, 0, 0)
        self._quat = np.tile(np.float32([1, 0, 0, 0]), (config.n_envs, len(self.links), 1))
        self._joints = np.zeros((config.n_envs, self.n_dof), np.float32)
        self.targets, self.feedforward = np.zeros((2, config.n_envs, self.n_dof))

    def reset(self, seeds):
        for env, seed in seeds.items():
            self._joints[env] = self.targets[env] = [joint.home for joint in self.config.robot.joints.values()]
            self._pos[env, self._movable] = np.reshape(list(place(self.config, seed).values()), (-1, 3))
            self._pos[env, 0], self._quat[env, 0] = self.config.robot.pos, (1, 0, 0, 0)
        self._episodes = getattr(self, "_episodes", 0) + 1
        if self._episodes == 2:  # a scene takes one step between its first two resets, which no test should count
            self.steps = 0
        return {}

    def step(self):
        self._joints += np.float32(0.1) * (self.targets.astype(np.float32) - self._joints)
        self.steps += 1

    def show(self, coordinates):
        self._joints[:] = coordinates[:, : self.n_dof]
        self._pos[:, self._movable] = coordinates[:, self.n_dof :].reshape(len(coordinates), -1, 3)

    def move_base(self, pos, quat):
        self._pos[0, 0], self._quat[0, 0] = pos, quat

    def base_clearance(self, pos, quat, most):
        return most

    def coordinates(self):
        return np.hstack((self._joints, self._pos[:, self._movable].reshape(len(self._joints), -1)))

    def velocities(self):
        return 0.1 * (self.targets - self._joints) / self.config.dt

    def efforts(self):
        return self.targets - self._joints

    def link_poses(self):
        pos = self._pos.copy()
        pos[:, 1, 0] = self._joints[:, 0]
        return pos, self._quat.copy()

    def link_velocities(self):
        return np.zeros_like(self._pos), np.zeros_like(self._pos)

    def imu(self, mount):
        return lambda: np.tile([0, 0, 0, 1, 0, 0, 0, 0, 0, 9.81], (len(self._pos), 1))

    def wrench(self, mount):
        return lambda: np.zeros((len(self._pos), 6))

    def contacts(self):
        return Contacts(np.zeros(0, int), np.zeros((0, 2), int), np.zeros((0, 3)), np.zeros((0, 3)))

    def ranges(self, mount, directions, most, sees):
        """A wall stands at x = 1."""
        ahead = directions[:, 0].clip(1e-9)
        ranges = (1 - self._pos[:, :1, 0]) / ahead
        return np.where(ranges < most, ranges, np.inf)

    def look(self, env):
        return None

    def geometry(self):
        corners, colors, faces = np.eye(3, dtype=np.float32), np.ones((3, 4), np.float32), np.int32([[0, 1, 2]])
        meshes = tuple(
            Mesh(link=index, fixed=link.fixed, vertices=corners, normals=corners, colors=colors, faces=faces)
            for index, link in enumerate(self.links)
        )
        return Geometry(meshes=meshes, n_links=len(self.links), lights=(), ambient=(1, 1, 1), background=(0, 0, 0))

    def renderer(self):
        return self

    def render(self, camera, pose, link_pos, link_quat, *, rgb, depth, seg, look=None):
        lens, shade = lenses_of(self.config)[camera], zlib.crc32(link_pos) % 251
        size = lens.height, lens.width
        return CameraFrame(
            np.full((*size, 3), shade, np.uint8) if rgb else None,
            np.full(size, 1 + shade / 100, np.float32) if depth else None,
            np.zeros(size, np.int32) if seg else None,
        )

    def close(self):
        pass
