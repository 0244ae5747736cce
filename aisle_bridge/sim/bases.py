"""Bases that move: a floating one, which physics carries, and a mobile one, which follows `base_cmd`."""

import numpy as np
from scipy.spatial.transform import Rotation

from aisle_bridge.sim.physics import Floats


def floating_state(link: int, poses: tuple[Floats, Floats], velocities: tuple[Floats, Floats]) -> Floats:
    """[n_envs, 13]: position and xyzw quaternion in the world, then linear and angular velocity in the link's axes."""
    pos, quat = poses[0][:, link], poses[1][:, link, (1, 2, 3, 0)]
    axes = Rotation.from_quat(quat).as_matrix()
    own = np.stack([velocity[:, link] for velocity in velocities], axis=1) @ axes
    return np.hstack((pos, quat, own.reshape(-1, 6)), dtype=np.float32)
