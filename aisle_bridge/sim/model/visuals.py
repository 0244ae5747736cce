"""Reads the visible shapes of URDF, MJCF and mesh files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from aisle_bridge.sim.description.robot import Description
from aisle_bridge.sim.description.source import RobotFileError
from aisle_bridge.sim.description.urdf_tree import numbers
from aisle_bridge.sim.description.values import Color
from aisle_bridge.sim.model.from_mjcf import mesh_arrays
from aisle_bridge.sim.model.mesh_files import load_meshes
from aisle_bridge.sim.model.primitives import Surface, primitive_surface, smooth_normals
from aisle_bridge.sim.model.urdf_shapes import shapes_of
from aisle_bridge.sim.transforms import Transform, from_wxyz

_PLAIN = (0.8, 0.8, 0.8, 1.0)
_SHOWN_GROUPS, _NO_COLOR = 3, (0.5, 0.5, 0.5, 1.0)
"""MuJoCo shows the first three groups of geoms, and a geom of this colour takes its material's."""


@dataclass(frozen=True, kw_only=True)
class Visual:
    surface: Surface
    frame: Transform = field(default_factory=lambda: np.eye(4))
    color: ArrayLike = (1, 1, 1, 1)
    """One, or one for each vertex."""
    texture: NDArray[np.uint8] | None = None
    plain: bool = False
    """Whether its file gave it no colour."""

    def painted(self, color: Color | None) -> Self:
        return replace(self, color=(*color, 1), texture=None) if color else self


def urdf_visuals(description: Description) -> Iterator[tuple[str, Visual]]:
    """As in RViz, a mesh's own materials come before the URDF's. A file without visuals shows its collision shapes."""
    root = ElementTree.fromstring(description.xml)
    materials = {each.get("name"): each for each in reversed(list(root.iter("material"))) if len(each)}
    tag = "collision" if root.find("link/visual") is None else "visual"
    for link in root.findall("link"):
        for shape in shapes_of(link, tag):
            if (material := shape.element.find("material")) is not None and not len(material):
                material = materials.get(material.get("name"))
            simple = (
                [] if shape.kind == "mesh" else [Visual(surface=primitive_surface(shape.kind, shape.size), plain=True)]
            )
            for visual in simple or file_visuals(shape.file, shape.size):
                dressed = _with_material(visual, material, f"link '{link.get('name')}'") if visual.plain else visual
                yield link.attrib["name"], replace(dressed, frame=shape.frame)


def file_visuals(path: Path, scale: Sequence[float], y_up: bool = False) -> Iterator[Visual]:
    for mesh in load_meshes(path, scale, y_up):
        look = mesh.visual
        if look.kind is None:
            mesh.merge_vertices(merge_norm=True)
        vertices, faces = np.asarray(mesh.vertices), np.asarray(mesh.faces)
        surface = Surface(vertices, smooth_normals(vertices, faces), faces)
        if look.kind is None:
            yield Visual(surface=surface, color=_PLAIN, plain=True)
        elif look.kind != "texture":
            yield Visual(surface=surface, color=look.vertex_colors / 255)
        else:
            material = look.material.to_pbr() if hasattr(look.material, "to_pbr") else look.material
            image, factor = material.baseColorTexture, material.baseColorFactor
            textured = surface._replace(uvs=None if look.uv is None else look.uv * (1, -1) + (0, 1))
            # trimesh makes up a grey image of 2 x 2 pixels for a mesh that has texture coordinates and no material.
            if image is not None and image.size == (2, 2) and image.getcolors() == [(4, (100, 100, 100, 255))]:
                yield Visual(surface=textured, color=_PLAIN, plain=True)
                continue
            texture = None if image is None else np.asarray(image.convert("RGBA"))
            yield Visual(surface=textured, color=(1, 1, 1, 1) if factor is None else factor / 255, texture=texture)


def mjcf_visuals(description: Description) -> Iterator[tuple[str, Visual]]:
    try:
        mj = mujoco.MjModel.from_xml_string(description.xml)
    except ValueError as error:
        raise RobotFileError(" ".join(str(error).split())) from None
    shown, textures = mj.geom_group < _SHOWN_GROUPS, dict[int, NDArray[np.uint8]]()
    for geom in np.flatnonzero(shown if shown.any() else ~shown):
        kind, material = mujoco.mjtGeom(mj.geom_type[geom]).name.removeprefix("mjGEOM_").lower(), mj.geom_matid[geom]
        own_color = material < 0 or tuple(mj.geom_rgba[geom]) != _NO_COLOR
        color = np.array(mj.geom_rgba[geom] if own_color else mj.mat_rgba[material])
        if kind in ("plane", "hfield") or not color[3]:
            continue
        is_mesh = kind in ("mesh", "sdf")
        surface = _mjcf_mesh(mj, mj.geom_dataid[geom]) if is_mesh else primitive_surface(kind, mj.geom_size[geom])
        texture = None
        if material >= 0 and (index := mj.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB]) >= 0:
            texture = textures[index] = textures[index] if index in textures else _mjcf_texture(mj, index)
            if surface.uvs is None:
                color, texture = color * texture.mean(axis=(0, 1)) / 255, None
        frame = from_wxyz(mj.geom_pos[geom], mj.geom_quat[geom])
        yield mj.body(mj.geom_bodyid[geom]).name, Visual(surface=surface, frame=frame, color=color, texture=texture)


def _with_material(visual: Visual, material: Element | None, owner: str) -> Visual:
    color, image = (None, None) if material is None else (material.find("color"), material.find("texture[@filename]"))
    if image is None or visual.surface.uvs is None:
        three = color is not None and len(color.get("rgba", "").split()) == 3
        rgba = np.array([*numbers(color, "rgba", _PLAIN[:3] if three else _PLAIN, owner), 1][:4])
        return replace(visual, color=np.clip(rgba / (255, 255, 255, 1) if rgba[:3].max() > 2 else rgba, 0, 1))
    try:
        with Image.open(image.attrib["filename"]) as opened:
            return replace(visual, color=(1, 1, 1, 1), texture=np.asarray(opened.convert("RGBA")))
    except OSError as error:
        raise RobotFileError(f"{owner} has a texture that cannot be read: {error}") from None


def _mjcf_mesh(mj: Any, mesh: int) -> Surface:
    """MuJoCo indexes positions, normals and texture coordinates apart, and a vertex here is one of each."""
    (vertices, faces), span = (
        mesh_arrays(mj, mesh),
        slice(mj.mesh_faceadr[mesh], mj.mesh_faceadr[mesh] + mj.mesh_facenum[mesh]),
    )
    textured = mj.mesh_texcoordadr[mesh] >= 0
    indices = [each.ravel() for each in (faces, mj.mesh_facenormal[span], mj.mesh_facetexcoord[span] * textured)]
    keys = np.ravel_multi_index(indices, [int(each.max()) + 1 for each in indices])
    _, first, corners = np.unique(keys, return_index=True, return_inverse=True)
    normals = mj.mesh_normal[mj.mesh_normaladr[mesh] + indices[1][first]]
    uvs = mj.mesh_texcoord[mj.mesh_texcoordadr[mesh] + indices[2][first]] if textured else None
    return Surface(vertices[indices[0][first]], normals, corners.reshape(-1, 3), uvs)


def _mjcf_texture(mj: Any, index: int) -> NDArray[np.uint8]:
    shape = mj.tex_height[index], mj.tex_width[index], mj.tex_nchannel[index]
    pixels = mj.tex_data[mj.tex_adr[index] :][: np.prod(shape)].reshape(shape)
    return np.asarray(Image.fromarray(pixels[..., 0] if shape[2] == 1 else pixels).convert("RGBA"))
