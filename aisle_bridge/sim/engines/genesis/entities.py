"""Hands a scene's model to Genesis, with nothing added to it."""

import math
from copy import copy
from typing import Any

import genesis as gs
import mujoco
import numpy as np
import trimesh
from PIL import Image

from aisle_bridge.camera.geometry import Mesh
from aisle_bridge.sim.engines.genesis import patches
from aisle_bridge.sim.model.appearance import geometry_of
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.physics import Doubles, Indices

LEAST_FRICTION = 1e-3
_GROUND_SIZE = (2e5, 2e5, 100)
"""Genesis only looks for contacts inside a plane's bounding box."""


def solid_geoms(model: SceneModel) -> Indices:
    """The model's geoms that its entity has, in Genesis's order."""
    return np.flatnonzero(model.collides & (model.mj.geom_type != mujoco.mjtGeom.mjGEOM_HFIELD))


def ranked_frictions(mj: Any, geoms: Indices, frictions: Doubles) -> Doubles:
    frictionless = (mj.geom_condim[geoms] == 1) & (mj.geom_priority[geoms] > 0)
    own = np.clip(np.where(frictionless, 0, frictions), LEAST_FRICTION, patches.RANK - 1)
    return np.asarray(own + patches.RANK * np.clip(mj.geom_priority[geoms], 0, 8))


def add_model(scene: gs.Scene, model: SceneModel, qpos: Doubles, with_springs: bool) -> None:
    """Link indices stay the model's. A heightfield becomes one more entity, whose link comes last."""
    mj = copy(model.mj)
    mj.jnt_stiffness[:] *= with_springs
    mj.geom_matid[:] = -1
    # Genesis would give a link without mass that of its shapes.
    mj.body_mass[:], mj.body_inertia[:] = np.maximum(mj.body_mass, 1e-9), np.maximum(mj.body_inertia, 1e-15)
    for joint in np.flatnonzero(mj.jnt_type == mujoco.mjtJoint.mjJNT_FREE):  # building takes a first step from here
        body, start = mj.jnt_bodyid[joint], qpos[mj.jnt_qposadr[joint] :]
        mj.body_pos[body], mj.body_quat[body] = start[:3], start[3:7]
    geoms = solid_geoms(model)
    links, _, shapes, equalities = parsed = patches.parsed_model(_without_tendon_ties(mj), geoms)
    for link in links:
        link["parent_idx"] = link["parent_idx"] or -1
    for shape, friction in zip(
        (s for own in shapes for s in own), ranked_frictions(mj, geoms, mj.geom_friction[geoms, 0]), strict=True
    ):
        shape["friction"] = friction
    slab = trimesh.creation.box(_GROUND_SIZE).apply_translation((0, 0, -_GROUND_SIZE[2] / 2))
    shapes[0][0]["mesh"] = gs.Mesh.from_trimesh(slab, surface=gs.surfaces.Collision())
    equalities[:] = [each for each, active in zip(equalities, mj.eq_active0, strict=True) if active]
    for mesh in geometry_of(model).meshes if model.config.renderer == "genesis" else ():
        shapes[mesh.link].append(_visible(mesh))
    patches.add_parsed(
        scene,
        parsed,
        default_armature=None,
        align=False,
        convexify=True,
        decimate=False,
        decompose_object_error_threshold=math.inf,
        batch_fixed_verts=bool(mj.nmocap),
    )
    for geom in np.flatnonzero(mj.geom_type == mujoco.mjtGeom.mjGEOM_HFIELD)[:1]:
        _add_terrain(scene, mj, geom)


def _without_tendon_ties(mj: Any) -> Any:
    """Genesis refuses these. They become inactive ties of a joint to itself, and `aisle check` lists them."""
    foreign = mj.eq_type > int(mujoco.mjtEq.mjEQ_JOINT)
    mj.eq_type[foreign], mj.eq_obj1id[foreign], mj.eq_obj2id[foreign] = mujoco.mjtEq.mjEQ_JOINT, 0, 0
    mj.eq_active0[foreign] = False
    return mj


def _add_terrain(scene: gs.Scene, mj: Any, geom: int) -> None:
    field = mj.hfield(mj.geom_dataid[geom])
    (half_x, half_y, height, _), corner = field.size, mj.body_pos[mj.geom_bodyid[geom]] + mj.geom_pos[geom]
    # Turned by a right angle, its cells are cut along the same diagonals as MuJoCo's.
    morph = gs.morphs.Terrain(
        height_field=field.data[:, ::-1] * height,
        horizontal_scale=2 * half_x / (field.data.shape[1] - 1),
        vertical_scale=1.0,
        pos=tuple(np.add(corner, (half_x, -half_y, 0))),
        euler=(0, 0, 90),
        visualization=False,
    )
    scene.add_entity(morph)


def _visible(mesh: Mesh) -> dict[str, Any]:
    shape = trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_normals=mesh.normals, process=False)
    if mesh.texture is not None and mesh.uvs is not None:
        material = trimesh.visual.material.SimpleMaterial(Image.fromarray(mesh.texture), diffuse=mesh.colors[0])
        shape.visual = trimesh.visual.TextureVisuals(mesh.uvs * (1, -1) + (0, 1), material)
    else:
        shape.visual.vertex_colors = mesh.colors
    surface = gs.surfaces.Default(roughness=mesh.roughness)
    return {"vmesh": gs.Mesh.from_trimesh(shape, surface=surface), "contype": 0, "conaffinity": 0}
