"""The kernels that work out links' velocities, accelerations and loads from an engine's state, for all envs at once.

A link's motion is the sum of what the joints between it and the world add. Everything is in the world's axes until
it is written out.
"""

import math

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.kernel import inline, kernel, subroutine
from aisle_bridge.camera.vectors import (
    Quaternion,
    Vector,
    cross,
    inverse,
    minus,
    plus,
    product,
    quaternion_at,
    rotated,
    scaled,
    vector_at,
)

type Doubles = NDArray[np.float64]
type Indices = NDArray[np.int64]
type Twist = tuple[Vector, Vector]
"""An angular part, and the linear part at some point."""
type Tree = tuple[Doubles, Doubles]
"""The rows of the links, and those of the joints."""
type State = tuple[Doubles, Doubles, Doubles, Doubles, Doubles, float]
"""The links' positions and quaternions, the coordinates, the velocities, earlier ones, and the seconds since those."""

PARENT, FIRST_JOINT, END_JOINT, MASS, CENTRE, MOMENTS, PRINCIPAL_AXES = 0, 1, 2, 3, 4, 7, 10
"""The columns of a link's row."""
KIND, COORDINATE, DOF, REFERENCE, ANCHOR, AXIS = 0, 1, 2, 3, 4, 7
"""The columns of a joint's row. Its anchor and axis are in its link's frame."""
FREE, BALL, SLIDE, HINGE = range(4)
_ZERO = 0.0, 0.0, 0.0


@kernel
def link_velocities(tree: Tree, state: State, out: Doubles) -> None:
    """Linear, then angular, of each link's origin."""
    for env in range(len(out)):
        for link in range(out.shape[1]):
            (angular, linear), _ = _motion(tree, state, env, link, vector_at(state[0][env, link], 0))
            _store(out[env, link], 0, linear, angular)


@kernel
def inertial_states(tree: Tree, state: State, link: int, offset: Doubles, gravity: Vector, out: Doubles) -> None:
    """An xyzw quaternion, then angular velocity and specific force in the axes of the frame at that offset."""
    for env in range(len(out)):
        origin, quat = _frame(state, env, link, offset)
        (angular, _), (_, acceleration) = _motion(tree, state, env, link, origin)
        out[env, 3], out[env, 0], out[env, 1], out[env, 2] = quat
        _store(out[env], 4, rotated(inverse(quat), angular), rotated(inverse(quat), minus(acceleration, gravity)))


@kernel
def wrenches(
    tree: Tree,
    state: State,
    carried: NDArray[np.bool_],
    link: int,
    offset: Doubles,
    gravity: Vector,
    mass_factors: Doubles,
    contacts: tuple[Indices, Indices, Doubles, Doubles],
    out: Doubles,
) -> None:
    """The force and torque with which the links `carried` load the rest, in the frame at that offset from `link`."""
    (envs, pairs, points, forces), contact = contacts, 0
    for env in range(len(out)):
        origin, quat = _frame(state, env, link, offset)
        force = torque = _ZERO
        for each in range(len(carried)):
            if carried[each]:
                centre, needed, moment = _to_move(tree, state, env, each, gravity, mass_factors[env, each])
                force, torque = minus(force, needed), minus(torque, plus(moment, cross(minus(centre, origin), needed)))
        while contact < len(envs) and envs[contact] == env:
            push = scaled(vector_at(forces[contact], 0), 1.0 * carried[pairs[contact, 1]] - carried[pairs[contact, 0]])
            force, torque = plus(force, push), plus(torque, cross(minus(vector_at(points[contact], 0), origin), push))
            contact += 1
        _store(out[env], 0, rotated(inverse(quat), force), rotated(inverse(quat), torque))


@subroutine
def _to_move(
    tree: Tree, state: State, env: int, link: int, gravity: Vector, factor: float
) -> tuple[Vector, Vector, Vector]:
    """A link's centre of mass, and the force and torque there that its motion takes (Newton's and Euler's laws)."""
    row, quat = tree[0][link], quaternion_at(state[1][env, link], 0)
    centre = plus(vector_at(state[0][env, link], 0), rotated(quat, vector_at(row, CENTRE)))
    (spin, _), (spin_rate, acceleration) = _motion(tree, state, env, link, centre)
    axes, moments = product(quat, quaternion_at(row, PRINCIPAL_AXES)), vector_at(row, MOMENTS)
    torque = plus(_times_inertia(spin_rate, axes, moments), cross(spin, _times_inertia(spin, axes, moments)))
    return centre, scaled(minus(acceleration, gravity), row[MASS] * factor), scaled(torque, factor)


@subroutine
def _motion(tree: Tree, state: State, env: int, link: int, point: Vector) -> tuple[Twist, Twist]:
    """The velocity and the acceleration of a link at a point that is fixed to it."""
    (links, joints), (link_pos, link_quat, qpos, qvel, earlier, seconds) = tree, state
    velocity = acceleration = _ZERO, _ZERO
    while link:
        origin, quat = vector_at(link_pos[env, link], 0), quaternion_at(link_quat[env, link], 0)
        first = int(links[link, FIRST_JOINT])
        for index in range(int(links[link, END_JOINT]) - 1, first - 1, -1):
            joint = joints[index]
            arm = minus(point, plus(origin, rotated(quat, vector_at(joint, ANCHOR))))
            # A free joint counts as two: one that turns, below one that slides along the world's axes.
            for part in range(2 if joint[KIND] == FREE else 1):
                now, then = _twist(joint, part, quat, arm, qvel[env]), _twist(joint, part, quat, arm, earlier[env])
                change = scaled(minus(now[0], then[0]), 1 / seconds), scaled(minus(now[1], then[1]), 1 / seconds)
                # This joint also turns and moves the axes of the joints below it.
                swept = cross(now[0], velocity[0]), plus(cross(now[0], velocity[1]), cross(now[1], velocity[0]))
                velocity, acceleration = _sum(velocity, now), _sum(acceleration, _sum(change, swept))
            if index > first:
                origin, quat = _undone(joint, qpos[env], origin, quat)
        link = int(links[link, PARENT])
    return velocity, (acceleration[0], plus(acceleration[1], cross(velocity[0], velocity[1])))


@subroutine
def _twist(joint: Doubles, part: int, quat: Quaternion, arm: Vector, qvel: Doubles) -> Twist:
    """What one joint adds to the velocity of a point at `arm` from its anchor."""
    kind, dof = joint[KIND], int(joint[DOF])
    if part:
        return _ZERO, vector_at(qvel, dof)
    if kind >= SLIDE:
        rate = rotated(quat, scaled(vector_at(joint, AXIS), qvel[dof]))
    else:
        rate = rotated(quat, vector_at(qvel, dof + 3 if kind == FREE else dof))
    return (_ZERO, rate) if kind == SLIDE else (rate, cross(rate, arm))


@inline
def _undone(joint: Doubles, qpos: Doubles, origin: Vector, quat: Quaternion) -> tuple[Vector, Quaternion]:
    """A link's frame as it was before this joint moved it."""
    at, axis, anchor = int(joint[COORDINATE]), vector_at(joint, AXIS), vector_at(joint, ANCHOR)
    travel = qpos[at] - joint[REFERENCE]
    if joint[KIND] == SLIDE:
        return minus(origin, rotated(quat, scaled(axis, travel))), quat
    x, y, z = scaled(axis, math.sin(travel / 2))
    before = product(quat, inverse(quaternion_at(qpos, at) if joint[KIND] == BALL else (math.cos(travel / 2), x, y, z)))
    return minus(plus(origin, rotated(quat, anchor)), rotated(before, anchor)), before


@inline
def _frame(state: State, env: int, link: int, offset: Doubles) -> tuple[Vector, Quaternion]:
    quat = quaternion_at(state[1][env, link], 0)
    origin = plus(vector_at(state[0][env, link], 0), rotated(quat, vector_at(offset, 0)))
    return origin, product(quat, quaternion_at(offset, 3))


@inline
def _times_inertia(vector: Vector, axes: Quaternion, moments: Vector) -> Vector:
    x, y, z = rotated(inverse(axes), vector)
    momentum: Vector = rotated(axes, (moments[0] * x, moments[1] * y, moments[2] * z))
    return momentum


@inline
def _sum(a: Twist, b: Twist) -> Twist:
    return plus(a[0], b[0]), plus(a[1], b[1])


@inline
def _store(row: Doubles, first: int, a: Vector, b: Vector) -> None:
    for axis in range(3):
        row[first + axis], row[first + 3 + axis] = a[axis], b[axis]
