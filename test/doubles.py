"""An engine without Genesis or numba, for tests of the protocol and for the emulated ROS tests.

It does not mimic gravity, contact or kinematics: joints close a tenth of their error in a step, objects stay where a
reset put them, the robot's links slide with its joints, and an image is a pattern that follows from the poses.
"""

import zlib

import numpy as np

from aisle_bridge.camera.geometry import Geometry, Mesh
from aisle_bridge.camera.model import CameraFrame
from aisle_bridge.sim.calibration import lenses_of
from aisle_bridge.sim.physics import SceneLink


class KinematicPhysics:
    version, backend, base = "none", "cpu", 0

    def __init__(self, file):
        config = self.config = file.config
        self.assets = {}
        self.n_dof, self.steps = len(config.robot.joints), 0
        self.joint_limits = np.tile(np.float32([-4, 4]), (self.n_dof, 1))
        self.links = [SceneLink("link0", -1, config.robot.fixed and not config.mobile), SceneLink("hand", 0, False)]
        self.links += [SceneLink(name, 0, False) for name in sorted({*config.named_links.values()} - {"link0", "hand"})]
        self.links += [SceneLink(name, -1, body.fixed) for name, body in config.objects.items()]
        self._movable = [index for index, link in enumerate(self.links) if link.name in config.movable]
        self._pos = np.zeros((config.n_envs, len(self.links), 3), np.float32)
        self._pos[:, 0] = config.robot.pos
        for index, body in enumerate(config.objects.values(), len(self.links) - len(config.objects)):
            self._pos[:, index] = body.pos or (0, 0, 0)
        self._quat = np.tile(np.float32([1, 0, 0, 0]), (config.n_envs, len(self.links), 1))
        self._joints = np.zeros((config.n_envs, self.n_dof), np.float32)
        self._targets = self._joints.copy()

    def reset(self, envs, joints, objects):
        self._joints[envs] = joints
        self._pos[np.ix_(envs, self._movable)] = objects.reshape(len(envs), len(self._movable), 3)

    def step(self, targets):
        if targets is not None:
            self._targets = targets.copy()
        self._joints += np.float32(0.1) * (self._targets - self._joints)
        self.steps += 1

    def move_base(self, pos, quat):
        self._pos[0, 0], self._quat[0, 0] = pos, quat

    def coordinates(self):
        return np.hstack((self._joints, self._pos[:, self._movable].reshape(len(self._joints), -1)))

    def joints(self, coordinates):
        return np.ascontiguousarray(coordinates[:, : self.n_dof])

    def link_poses(self):
        pos = self._pos.copy()
        pos[:, 1, 0] = self._joints[:, 0]
        return pos, self._quat.copy()

    def link_velocities(self):
        return np.zeros_like(self._pos), np.zeros_like(self._pos)

    def geometry(self):
        corners, colors, faces = np.eye(3, dtype=np.float32), np.ones((3, 4), np.float32), np.int32([[0, 1, 2]])
        meshes = tuple(
            Mesh(link=index, fixed=link.fixed, vertices=corners, normals=corners, colors=colors, faces=faces)
            for index, link in enumerate(self.links)
        )
        return Geometry(meshes=meshes, n_links=len(self.links), lights=(), ambient=(1, 1, 1), background=(0, 0, 0))

    def renderer(self):
        return self

    def render(self, camera, pose, link_pos, link_quat, *, rgb, depth, seg):
        lens, shade = lenses_of(self.config)[camera], zlib.crc32(link_pos) % 251
        size = lens.height, lens.width
        return CameraFrame(
            np.full((*size, 3), shade, np.uint8) if rgb else None,
            np.full(size, 1 + shade / 100, np.float32) if depth else None,
            np.zeros(size, np.int32) if seg else None,
        )

    def close(self):
        pass
