"""Rigid transforms as 4 x 4 matrices."""

import math

import numpy as np
import scipy  # scipy.spatial loads at its first use, which a participant in its own process never comes to
from numpy.typing import ArrayLike, NDArray

type Transform = NDArray[np.float64]


def transform(pos: ArrayLike, rotation: "scipy.spatial.transform.Rotation") -> Transform:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), pos
    return matrix


def pose(pos: ArrayLike, rpy: ArrayLike = (0, 0, 0)) -> Transform:
    """`rpy` is roll, pitch and yaw about fixed axes, as in URDF."""
    return transform(pos, scipy.spatial.transform.Rotation.from_euler("xyz", rpy))


def rotation_about(axis: NDArray[np.float64], angle: float) -> Transform:
    return transform((0, 0, 0), scipy.spatial.transform.Rotation.from_rotvec(axis * angle))


def from_wxyz(pos: ArrayLike, quat: ArrayLike) -> Transform:
    return transform(pos, scipy.spatial.transform.Rotation.from_quat(quat, scalar_first=True))


def wxyz(matrix: Transform) -> NDArray[np.float64]:
    """Its rotation as a quaternion, in the order that both engines use."""
    return np.asarray(
        scipy.spatial.transform.Rotation.from_matrix(matrix[:3, :3]).as_quat(canonical=True, scalar_first=True)
    )


def rpy_of(matrix: Transform) -> NDArray[np.float64]:
    return np.asarray(
        scipy.spatial.transform.Rotation.from_matrix(matrix[:3, :3]).as_euler("xyz", suppress_warnings=True)
    )


def moved(matrix: Transform, points: NDArray[np.floating]) -> NDArray[np.float64]:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def yaw_of(w: float, x: float, y: float, z: float) -> float:
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
