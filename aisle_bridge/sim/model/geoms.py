"""Adds collision shapes to a model's bodies."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from aisle_bridge.sim.model.mesh_files import Split, convex_parts
from aisle_bridge.sim.physics import Doubles
from aisle_bridge.sim.transforms import Transform, wxyz

type Spec = Any
type Body = Any
type Geom = Any

SOLREF = (0.004, 1)
"""How soon a constraint undoes an error, and its damping. Both engines raise the time to two of their steps."""
SOLIMP = (0.95, 0.9999, 0.002, 0.5, 2)
"""A contact gives by a share of the acceleration that presses it, so a light body in a strong grip needs a firm one."""
CONVEX_PART = "convex part "
"""In the name of a geom that rays pass through, because another geom has the true triangles."""
EVERYTHING = 0x7FFFFFFF


class GeomAdder:
    """With `for_rays`, a mesh also keeps its true triangles, in a geom that does not collide."""

    def __init__(self, spec: Spec, for_rays: bool) -> None:
        self.spec, self._for_rays, self._numbers = spec, for_rays, count()

    def primitive(self, body: Body, kind: str, size: Sequence[float], frame: Transform | None = None) -> Geom:
        """`size` is MuJoCo's: radii and half lengths."""
        geom = body.add_geom(type=getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}"), size=[*size, 0, 0][:3])
        geom.solref, geom.solimp, geom.contype, geom.conaffinity = SOLREF, SOLIMP, EVERYTHING, EVERYTHING
        if frame is not None:
            geom.pos, geom.quat = frame[:3, 3], wxyz(frame)
        return geom

    def mesh(
        self, body: Body, vertices: Doubles, faces: NDArray[np.int64], split: Split, frame: Transform | None = None
    ) -> list[Geom]:
        """Returns the geoms that collide."""
        parts = [self._mesh_geom(body, CONVEX_PART, each, frame) for each in convex_parts(vertices, faces, split)]
        if self._for_rays and len(vertices) > 3:
            true = self._mesh_geom(body, "triangles ", vertices, frame, faces)
            true.contype, true.conaffinity, true.mass = 0, 0, 0
        return parts

    def _mesh_geom(
        self, body: Body, label: str, vertices: Doubles, frame: Transform | None, faces: NDArray[np.int64] | None = None
    ) -> Geom:
        geom = self.primitive(body, "mesh", (0, 0, 0), frame)
        geom.name = geom.meshname = f"{label}{next(self._numbers)}"
        mesh = self.spec.add_mesh(name=geom.name, uservert=vertices.ravel().tolist())
        if faces is not None:
            mesh.userface, mesh.inertia = faces.ravel().tolist(), mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        return geom


def give_friction(geom: Geom, friction: float | None) -> None:
    """Of two geoms, the one with the higher priority decides, and at equal priority the larger friction does."""
    if friction is not None:
        geom.friction[0], geom.priority, geom.condim = friction, max(geom.priority, 1), max(geom.condim, 3)
