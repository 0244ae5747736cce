"""Arithmetic on vectors and wxyz quaternions for kernels. They are tuples, which numba keeps in registers."""

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.kernel import inline

type Vector = tuple[float, float, float]
type Quaternion = tuple[float, float, float, float]


@inline
def vector_at(row: NDArray[np.float64], first: int) -> Vector:
    return row[first], row[first + 1], row[first + 2]


@inline
def quaternion_at(row: NDArray[np.float64], first: int) -> Quaternion:
    return row[first], row[first + 1], row[first + 2], row[first + 3]


@inline
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def rotated(quat: Quaternion, vector: Vector) -> Vector:
    twice = scaled(cross(quat[1:], vector), 2.0)
    x, y, z = plus(scaled(twice, quat[0]), cross(quat[1:], twice))
    return vector[0] + x, vector[1] + y, vector[2] + z


@inline
def inverse(quat: Quaternion) -> Quaternion:
    return quat[0], -quat[1], -quat[2], -quat[3]


@inline
def product(a: Quaternion, b: Quaternion) -> Quaternion:
    x, y, z = plus(plus(scaled(b[1:], a[0]), scaled(a[1:], b[0])), cross(a[1:], b[1:]))
    return a[0] * b[0] - dot(a[1:], b[1:]), x, y, z
