"""Simplified versions of a mesh, each with a known error.

A vertex slides onto a neighbour when that keeps it near the planes of all the faces that it stands for (Garland and
Heckbert's quadrics). Libraries that decimate to a face count cannot say how far the surface moved, and the choice of
a level rests on that.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.kernel import inline, kernel
from aisle_bridge.camera.layout import Floats, Ints
from aisle_bridge.camera.vectors import Vector, cross, dot, minus

type Doubles = NDArray[np.float64]

ERRORS = (16e-6, 32e-6, 64e-6, 128e-6, 180e-6, 215e-6, 256e-6, 300e-6, 360e-6, 430e-6, 512e-6)
"""Metres, root mean square. The last bounds the error of depth at any distance."""
MIN_FACES = 64
BORDER_WEIGHT = 4.0
CREASE_COSINE = 0.8
REGULARIZATION = 0.03
"""Keeps a vertex near where it was, in directions in which its planes leave it free to slide."""


class SimplifiedMesh(NamedTuple):
    error: float
    faces: Ints
    points: Doubles
    """A row for each vertex, as in the next two."""
    patches: Ints
    normals: Doubles


def simplify(points: Floats, faces: Ints, patches: Ints) -> Iterator[SimplifiedMesh]:
    """Yields ever coarser meshes. Open borders and those between patches keep their shape."""
    if len(faces) < MIN_FACES:
        return
    centre = points.mean(axis=0, dtype=np.float64)
    exact = points - centre
    table = np.column_stack([faces, patches]).astype(np.int32)
    quadrics = _quadrics(exact, table, *_faces_by_vertex(table, len(points)))
    kept = len(table)
    for error in ERRORS:
        while True:
            before = len(table)
            table = table[: _collapse(exact, table, *_faces_by_vertex(table, len(points)), quadrics, error)]
            if len(table) >= 0.95 * before:
                break
        if 0 < len(table) <= (0.5 if error < ERRORS[2] else 0.85) * kept:
            kept = len(table)
            corners, owners, normals = _split_at_creases(exact, table, *_faces_by_vertex(table, len(points)))
            yield SimplifiedMesh(
                error, corners, _optimal_positions(exact, quadrics, owners) + centre, owners[:, 1], normals
            )


@kernel
def _optimal_positions(points: Doubles, quadrics: Doubles, owners: Ints) -> Doubles:
    """Moves each vertex to its quadric's minimum. Left on the old surface, they would shrink every convex shape."""
    out = np.empty((len(owners), 3))
    for vertex in range(len(owners)):
        q, point = quadrics[owners[vertex, 0]], _row(points, owners[vertex, 0])
        regularization = REGULARIZATION * q[10] + 1e-30
        slope = (
            dot((q[0], q[1], q[2]), point) + q[3],
            dot((q[1], q[4], q[5]), point) + q[6],
            dot((q[2], q[5], q[7]), point) + q[8],
        )
        a, b, c = (
            (q[0] + regularization, q[1], q[2]),
            (q[1], q[4] + regularization, q[5]),
            (q[2], q[5], q[7] + regularization),
        )
        for axis, row in enumerate((cross(b, c), cross(c, a), cross(a, b))):
            out[vertex, axis] = point[axis] - dot(row, slope) / dot(a, cross(b, c))
    return out


@kernel
def _split_at_creases(points: Doubles, faces: Ints, starts: Ints, listed: Ints) -> tuple[Ints, Ints, Doubles]:
    """Gives each point a vertex for each smooth side of it. Returns the faces in those, each one's point and patch,
    and its normal."""
    corners = np.empty((len(faces), 3), np.int32)
    owners, normals = np.empty((3 * len(faces), 2), np.int32), np.zeros((3 * len(faces), 3))
    count = 0
    for point in range(len(points)):
        first = count
        for slot in range(starts[point], starts[point + 1]):
            face, vertex = listed[slot], first
            normal = _normal(points, faces[face, 0], faces[face, 1], faces[face, 2])
            while vertex < count and (
                owners[vertex, 1] != faces[face, 3] or _differ(normal, _row(normals, vertex), CREASE_COSINE)
            ):
                vertex += 1
            count = max(count, vertex + 1)
            owners[vertex, 0], owners[vertex, 1] = point, faces[face, 3]
            for i in range(3):
                normals[vertex, i] += normal[i]
                if faces[face, i] == point:
                    corners[face, i] = vertex
    return corners, owners[:count], normals[:count]


@kernel
def _faces_by_vertex(faces: Ints, n_points: int) -> tuple[Ints, Ints]:
    """The faces at vertex v are listed[starts[v]:starts[v + 1]]."""
    starts, listed = np.zeros(n_points + 2, np.int32), np.empty(3 * len(faces), np.int32)
    for face in range(len(faces)):
        for corner in range(3):
            starts[faces[face, corner] + 2] += 1
    for vertex in range(n_points):
        starts[vertex + 2] += starts[vertex + 1]
    for face in range(len(faces)):
        for corner in range(3):
            slot = faces[face, corner] + 1
            listed[starts[slot]] = face
            starts[slot] += 1
    return starts, listed


@kernel
def _quadrics(points: Doubles, faces: Ints, starts: Ints, listed: Ints) -> Doubles:
    quadrics = np.zeros((len(points), 11))
    for face in range(len(faces)):
        normal = _normal(points, faces[face, 0], faces[face, 1], faces[face, 2])
        weight = np.sqrt(np.sqrt(dot(normal, normal)))
        for corner in range(3):
            a, b = faces[face, corner], faces[face, (corner + 1) % 3]
            _add_plane(quadrics, points, a, normal, weight)
            if _is_border(faces, starts, listed, face, a, b):
                edge = minus(_row(points, b), _row(points, a))
                for end in (a, b):
                    _add_plane(quadrics, points, end, cross(edge, normal), BORDER_WEIGHT * np.sqrt(dot(edge, edge)))
    return quadrics


@inline
def _is_border(faces: Ints, starts: Ints, listed: Ints, face: int, a: int, b: int) -> bool:
    if starts[a + 1] - starts[a] > starts[b + 1] - starts[b]:
        a, b = b, a
    sharing = 0
    for slot in range(starts[a], starts[a + 1]):
        sharing += _has(faces, listed[slot], b) and faces[listed[slot], 3] == faces[face, 3]
    return sharing != 2


@kernel
def _collapse(points: Doubles, faces: Ints, starts: Ints, listed: Ints, quadrics: Doubles, error: float) -> int:
    """One sweep over the vertices. Moves the faces that are left to the front, and counts them."""
    grown = np.zeros(len(points), np.bool_)  # has taken faces that its list lacks
    for vertex in range(len(points)):
        if grown[vertex]:
            continue
        target, least = -1, error * error * quadrics[vertex, 10]
        for slot in range(starts[vertex], starts[vertex + 1]):
            face = listed[slot]
            if not _is_flat(faces, face):
                other = faces[face, 1 if faces[face, 0] == vertex else 2 if faces[face, 1] == vertex else 0]
                cost = _cost(quadrics, vertex, _row(points, other))
                if cost < least:
                    target, least = other, cost
        if target < 0 or _folds(points, faces, starts, listed, vertex, target):
            continue
        grown[target] = True
        for term in range(11):
            quadrics[target, term] += quadrics[vertex, term]
        for slot in range(starts[vertex], starts[vertex + 1]):
            for corner in range(3):
                if faces[listed[slot], corner] == vertex:
                    faces[listed[slot], corner] = target
    count = 0
    for face in range(len(faces)):
        if not _is_flat(faces, face):
            for column in range(4):
                faces[count, column] = faces[face, column]
            count += 1
    return count


@inline
def _folds(points: Doubles, faces: Ints, starts: Ints, listed: Ints, vertex: int, target: int) -> bool:
    """Whether moving a vertex would turn one of its faces by over 60 degrees."""
    for slot in range(starts[vertex], starts[vertex + 1]):
        face = listed[slot]
        if _is_flat(faces, face) or _has(faces, face, target):
            continue
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        old = _normal(points, a, b, c)
        new = _normal(points, target if a == vertex else a, target if b == vertex else b, target if c == vertex else c)
        if _differ(old, new, 0.5):
            return True
    return False


@inline
def _differ(a: Vector, b: Vector, cosine: float) -> bool:
    return bool(dot(a, b) < cosine * np.sqrt(dot(a, a) * dot(b, b)))


@inline
def _add_plane(quadrics: Doubles, points: Doubles, vertex: int, normal: Vector, weight: float) -> None:
    """A quadric is the upper triangle of a 4x4 matrix, then the sum of its weights."""
    size = dot(normal, normal)
    if size > 0:
        plane, term = (normal[0], normal[1], normal[2], -dot(normal, _row(points, vertex))), 0
        for i in range(4):
            for j in range(i, 4):
                quadrics[vertex, term] += plane[i] * plane[j] * (weight / size)
                term += 1
        quadrics[vertex, 10] += weight


@inline
def _cost(quadrics: Doubles, vertex: int, point: Vector) -> float:
    q, (x, y, z) = quadrics[vertex], point
    mixed = x * (q[1] * y + q[2] * z + q[3]) + y * (q[5] * z + q[6]) + z * q[8]
    cost: float = q[0] * x * x + q[4] * y * y + q[7] * z * z + q[9] + 2 * mixed
    return cost


@inline
def _has(faces: Ints, face: int, vertex: int) -> bool:
    return bool((faces[face, 0] == vertex) | (faces[face, 1] == vertex) | (faces[face, 2] == vertex))


@inline
def _is_flat(faces: Ints, face: int) -> bool:
    a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
    return bool((a == b) | (b == c) | (c == a))


@inline
def _normal(points: Doubles, a: int, b: int, c: int) -> Vector:
    normal: Vector = cross(minus(_row(points, b), _row(points, a)), minus(_row(points, c), _row(points, a)))
    return normal


@inline
def _row(array: Doubles, index: int) -> Vector:
    return array[index, 0], array[index, 1], array[index, 2]
