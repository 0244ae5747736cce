"""Finds the pairs of geoms that may have passed into each other within a step. It runs in every step."""

import math

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.kernel import inline, kernel
from aisle_bridge.camera.vectors import Vector, dot, inverse, quaternion_at, rotated, vector_at

type Doubles = NDArray[np.float64]

LINK, OWNER, ROLE, CONTYPE, CONAFFINITY, THICKNESS, RADIUS, SWING, THIN_AXIS, CORE = range(10)
CENTRE, HALVES, AXES = 10, 13, 16
"""The columns of a geom's row. The last three start its bounding box in its link's frame, with an axis in each row.

THICKNESS is half of the box's shortest edge, and SWING how far turning by one radian can move the geom's surface.
CORE marks the thickest geom of a link that moves. If that crosses the middle of a solid, so has the link.
"""
ROBOT, LOOSE, SOLID, TERRAIN = range(4)
"""A part that motors move, a movable object, a fixed object, or the ground or a heightfield."""

ALLOWED = 0.25
"""Two geoms may close in by this share of their thicknesses in a step. The engine then still pushes them apart."""


@kernel
def find_near_misses(
    geoms: Doubles, pos: Doubles, quat: Doubles, qpos: Doubles, before: Doubles, scratch: Doubles, found: Doubles
) -> int:
    """Writes rows of (env, geom, geom, crossed) into `found`, and returns how many there are, fitting or not.

    A row of `before` holds an env's links' positions, quaternions and then coordinates as of the step's start. For an
    env without a finding, it is brought up to date.
    """
    count, n_links = 0, pos.shape[1]
    for env in range(len(pos)):
        old, earlier = before[env], count
        for a in range(len(geoms)):
            row, link = geoms[a], int(geoms[a, LINK])
            was, turn = old[3 * link :], old[3 * n_links + 4 * link :]
            start = rotated(quaternion_at(turn, 0), vector_at(row, CENTRE))
            end = rotated(quaternion_at(quat[env, link], 0), vector_at(row, CENTRE))
            travel = swing = 0.0
            for i in range(3):
                scratch[a, i], scratch[a, 3 + i] = was[i] + start[i], pos[env, link, i] + end[i]
                travel += (scratch[a, 3 + i] - scratch[a, i]) ** 2
            for i in range(4):
                swing += (quat[env, link, i] - turn[i]) ** 2
            scratch[a, 6] = 2 * math.sqrt(swing) * row[SWING]
            scratch[a, 7] = math.sqrt(travel) + scratch[a, 6]
        for a in range(len(geoms)):
            own = geoms[a]
            fast = scratch[a, 7] > ALLOWED * own[THICKNESS]
            if not (fast or (own[CORE] and scratch[a, 7] > 0)):
                continue
            # Fixed objects come first in the table, and they are all that a slow geom has to be checked against.
            for b in range(len(geoms)):
                other = geoms[b]
                if not fast and other[ROLE] < SOLID:
                    break
                if not _may_meet(own, other):
                    continue
                link = int(other[LINK])
                start = _in_box(other, old[3 * n_links + 4 * link :], _less(scratch[a], scratch[b], 0))
                end = _in_box(other, quat[env, link], _less(scratch[a], scratch[b], 3))
                near, travel = True, 0.0
                for i in range(3):
                    reach = other[HALVES + i] + own[RADIUS]
                    near &= min(start[i], end[i]) < reach and max(start[i], end[i]) > -reach
                    travel += (scratch[a, 3 + i] - scratch[a, i] - scratch[b, 3 + i] + scratch[b, i]) ** 2
                travel, thin = math.sqrt(travel) + scratch[a, 6] + scratch[b, 6], int(other[THIN_AXIS])
                crossed = own[CORE] > 0 and other[ROLE] == SOLID and start[thin] * end[thin] < 0
                if near and (crossed or travel > ALLOWED * (own[THICKNESS] + other[THICKNESS])):
                    if count < len(found):
                        found[count, 0], found[count, 1], found[count, 2], found[count, 3] = env, a, b, crossed
                    count += 1
        if count == earlier:
            for link in range(n_links):
                for i in range(3):
                    old[3 * link + i] = pos[env, link, i]
                for i in range(4):
                    old[3 * n_links + 4 * link + i] = quat[env, link, i]
            for i in range(qpos.shape[1]):
                old[7 * n_links + i] = qpos[env, i]
    return count


@inline
def _may_meet(own: Doubles, other: Doubles) -> bool:
    """The ground has no far side, so a robot is left to the engine there."""
    masks = int(own[CONTYPE]) & int(other[CONAFFINITY]) or int(other[CONTYPE]) & int(own[CONAFFINITY])
    return bool(masks and own[OWNER] != other[OWNER] and (other[ROLE] != TERRAIN or own[ROLE] == LOOSE))


@inline
def _less(a: Doubles, b: Doubles, first: int) -> Vector:
    return a[first] - b[first], a[first + 1] - b[first + 1], a[first + 2] - b[first + 2]


@inline
def _in_box(row: Doubles, link_quat: Doubles, offset: Vector) -> Vector:
    """An offset in the world, along the axes of a geom's box."""
    local = rotated(inverse(quaternion_at(link_quat, 0)), offset)
    x, y, z = vector_at(row, AXES), vector_at(row, AXES + 3), vector_at(row, AXES + 6)
    return dot(x, local), dot(y, local), dot(z, local)
