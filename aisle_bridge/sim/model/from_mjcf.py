"""Prepares an MJCF's bodies for a scene."""

from collections.abc import Collection
from typing import Any

import mujoco

from aisle_bridge.sim.description.mjcf import FRICTION_NOT_GIVEN, spec_for_physics
from aisle_bridge.sim.description.robot import Description
from aisle_bridge.sim.model.geoms import GeomAdder, Spec, give_friction
from aisle_bridge.sim.transforms import from_wxyz

_KEPT_BY_A_PART = ("contype", "conaffinity", "condim", "friction", "priority", "solref", "solimp", "margin", "gap")


def mjcf_spec(description: Description, concave: Collection[str]) -> Spec:
    """Its names are the file's own. What only shows is left out."""
    spec = spec_for_physics(description.xml)
    for geom in spec.geoms:
        if geom.friction[0] == FRICTION_NOT_GIVEN:
            geom.friction[0] = 1
        elif geom.priority <= 0:
            give_friction(geom, geom.friction[0])
            continue
        if geom.priority > 0 or geom.condim > 3:  # it also outranks the friction that a scene gives an object
            geom.priority = max(geom.priority, 0) + 1
    if spec.option.disableflags & int(mujoco.mjtDisableBit.mjDSBL_CONTACT):
        for geom in spec.geoms:
            geom.contype = geom.conaffinity = 0
    if concave:
        _split_meshes(spec, concave)
    return spec


def mesh_arrays(model: Any, mesh: int) -> tuple[Any, Any]:
    """A compiled mesh's vertices and faces, in the frame of the geoms that use it."""
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    return vertices.astype(float), model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]


def _split_meshes(spec: Spec, links: Collection[str]) -> None:
    """The whole mesh stays, for its mass and for rays."""
    model, adder = spec.compile(), GeomAdder(spec, for_rays=False)
    meshes = [geom for geom in spec.geoms if geom.parent.name in links and geom.type == mujoco.mjtGeom.mjGEOM_MESH]
    for geom, index in [(geom, geom.id) for geom in meshes]:
        frame = from_wxyz(model.geom_pos[index], model.geom_quat[index])
        for part in adder.mesh(geom.parent, *mesh_arrays(model, model.geom_dataid[index]), "always", frame):
            part.mass = 0
            for key in _KEPT_BY_A_PART:
                setattr(part, key, getattr(geom, key))
        geom.contype = geom.conaffinity = 0
