"""Reads what a built Genesis scene looks like into plain arrays, for the fast renderer."""

from typing import Any

import genesis as gs
import numpy as np
import trimesh
from genesis.utils.geom import quat_to_R
from numpy.typing import NDArray
from trimesh.visual.material import PBRMaterial

from aisle_bridge.camera.geometry import Geometry, Light, Mesh
from aisle_bridge.camera.model import RenderError

GLASS_OPACITY = 0.25
"""What is left of the opacity of a surface that transmits all light. There is no refraction."""


def extract_geometry(scene: gs.Scene) -> Geometry:
    """Every visual geom of the scene, or a RenderError that names the entities that cannot be drawn."""
    if refused := [f"'{entity.name}' {why}" for entity in scene.entities if (why := _obstacle(scene, entity))]:
        raise RenderError(f"the fast renderer cannot draw this scene: {'; '.join(refused)}. Use 'renderer: genesis'")
    options = scene.options.vis
    textures: dict[int, NDArray[np.uint8]] = {}
    return Geometry(
        n_links=scene.rigid_solver.n_links,
        meshes=tuple(_mesh(geom, textures) for entity in scene.entities for geom in entity.vgeoms),
        lights=tuple(_light(light) for light in options.lights),
        ambient=options.ambient_light,
        background=options.background_color,
    )


def _obstacle(scene: gs.Scene, entity: Any) -> str | None:
    if entity.solver is not scene.rigid_solver:
        return "is not a rigid body"
    if entity.surface.vis_mode is not None:
        return f"is shown as '{entity.surface.vis_mode}', not by its visual geoms"
    if isinstance(entity.main_morph, gs.morphs.Drone):
        return "has propellers that turn without a link"
    for geom in entity.vgeoms:
        if geom.active_envs_mask is not None:
            return "has another shape in each env"
        if geom.desc.dynamic_vertices is not None:
            return "has vertices that change"
        if any(
            isinstance(image, gs.textures.DynamicTexture) for image in (geom.surface.texture, geom.surface.emission)
        ):
            return "has a texture that changes"
    return None


def _light(light: Any) -> Light:
    return Light(
        radiance=tuple(light.intensity * channel for channel in light.color),
        direction=getattr(light, "dir", None),
        position=getattr(light, "pos", None),
        cutoff_deg=getattr(light, "cutoff", 45.0),
    )


def _mesh(geom: Any, textures: dict[int, NDArray[np.uint8]]) -> Mesh:
    surface, visual = geom.surface, geom.trimesh.visual
    vertices, faces, corners = geom.init_vverts, geom.init_vfaces, slice(None)
    if not surface.smooth or visual.kind == "face":
        corners = faces.ravel()
        vertices, faces = vertices[corners], np.arange(faces.size).reshape(-1, 3)
    # Genesis ignores a file's normals, and weights those of the faces around a vertex by their areas.
    normals = trimesh.geometry.mean_vertex_normals(len(vertices), faces, trimesh.triangles.cross(vertices[faces]))

    image, uvs, emissive = None, None, np.zeros(3)
    if visual.kind == "texture":
        color, image, emissive = _material(visual.material)
    elif visual.kind == "vertex":
        color = visual.vertex_colors[corners] / 255
    elif visual.kind == "face":
        color = np.repeat(visual.face_colors, 3, axis=0) / 255
    else:
        color = np.array([0.3, 0.3, 0.3, 1.0])
    colors = np.full((len(vertices), 4), color * (*surface.base_color_factor, 1.0), np.float32)
    colors[:, 3] *= 1 - surface.transmission_factor * (1 - GLASS_OPACITY)
    if image is not None:
        if id(image) not in textures:
            textures[id(image)] = np.asarray(image.convert("RGBA"))
        uvs = (visual.uv[corners] * (1, -1) + (0, 1)).astype(np.float32)

    rotation = quat_to_R(np.asarray(geom.init_quat, np.float64))
    return Mesh(
        link=geom.link.idx,
        fixed=geom.link.is_fixed,
        vertices=(vertices @ rotation.T + geom.init_pos).astype(np.float32),
        normals=(normals @ rotation.T).astype(np.float32),
        colors=colors,
        faces=faces.astype(np.int32),
        texture=None if image is None else textures[id(image)],
        uvs=uvs,
        roughness=surface.roughness_factor,
        metallic=surface.metallic_factor,
        emissive=(emissive[0], emissive[1], emissive[2]),
        double_sided=bool(surface.double_sided),
    )


def _material(material: Any) -> tuple[NDArray[np.float64], Any, NDArray[np.float64]]:
    """A trimesh material's colour, image and emitted light. An emissive map counts by its mean."""
    if not isinstance(material, PBRMaterial):
        return material.diffuse / 255, material.image, np.zeros(3)
    color = np.ones(4) if material.baseColorFactor is None else material.baseColorFactor / 255
    emissive = np.zeros(3) if material.emissiveFactor is None else material.emissiveFactor
    if material.emissiveTexture is not None:
        emissive = emissive * ((np.asarray(material.emissiveTexture.convert("RGB")) / 255) ** 2.2).mean((0, 1))
    return color, material.baseColorTexture, emissive
