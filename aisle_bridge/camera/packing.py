"""Packs a scene's geometry into the arrays that the kernels read."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from aisle_bridge.camera import layout
from aisle_bridge.camera.geometry import Geometry, Light, Look, Mesh
from aisle_bridge.camera.lanes import WIDTH
from aisle_bridge.camera.layout import Floats, Ints, PackedScene, Records
from aisle_bridge.camera.levels import is_patterned, levels_of_detail, linear_colors
from aisle_bridge.camera.model import RenderError
from aisle_bridge.camera.texture import mip_chain

GLOSSY_ROUGHNESS = (0.1, 0.9)
"""A rougher non-metal looks much the same from every side. So does a smoother one, but for the sun's small glint."""
MIN_ROUGHNESS = 0.04
FEW_FACES, BENT_COSINE = 1024, 0.8


def pack_scene(geometry: Geometry) -> PackedScene:
    """The scene with no light yet, which `with_look` adds."""
    groups = _group(geometry)
    parts = np.zeros(len(groups), layout.PART)
    levels: list[tuple[float, Floats, Ints]] = []
    mips: list[Ints] = []
    chains: dict[int, tuple[int, int]] = {}
    for part, meshes in zip(parts, groups, strict=True):
        mesh, detail = meshes[0], list(levels_of_detail(meshes))
        positions = np.concatenate([vertices[:, : layout.NORMAL] for _, vertices, _ in detail]).T.copy()
        low, high = positions.min(axis=1).astype(float), positions.max(axis=1).astype(float)
        part["link"], part["fixed"], part["blended"] = mesh.link, mesh.fixed, _is_blended(mesh)
        part["centre"], part["extent"] = (low + high) / 2, (high - low) / 2 + 1e-5
        part["first_level"], part["n_levels"] = len(levels), len(detail)
        levels += detail
        part["roughness"], part["metallic"] = max(mesh.roughness, MIN_ROUGHNESS), mesh.metallic
        glossy = GLOSSY_ROUGHNESS[0] < mesh.roughness < GLOSSY_ROUGHNESS[1]
        part["emissive"] = mesh.emissive
        # Lighting a textured part at its corners would keep only the grey of its emitted colour.
        part["per_pixel"] = (mesh.texture is not None and any(mesh.emissive)) or _has_bent_normals(*detail[0][1:])
        part["matte"] = not (glossy or mesh.metallic)
        if mesh.texture is not None:
            if id(mesh.texture) not in chains:
                chain = list(mip_chain(mesh.texture))
                chains[id(mesh.texture)] = len(mips), len(chain)
                mips += chain
            part["first_mip"], part["n_mips"] = chains[id(mesh.texture)]
    background = int.from_bytes(bytes(round(255 * channel) for channel in geometry.background), "little")
    return PackedScene(parts, *_pack_levels(levels), *_pack_mips(mips), _pack_lights(()), (0.0, 0.0, 0.0), background)


def with_look(packed: PackedScene, look: Look) -> PackedScene:
    """Colours and lights what `pack_scene` returned. The result shares its vertices and textures."""
    parts = packed.parts.copy()
    # Under a lamp, the light varies across a large face.
    parts["matte"] &= all(light.position is None for light in look.lights)
    if look.colors:
        row_of = {link: row for row, link in enumerate(look.colors)}
        rows = np.array([row_of.get(link, -1) for link in parts["link"].tolist()], np.intp)
        parts["repainted"], parts["paint"] = rows >= 0, linear_colors(np.array([*look.colors.values()], "f4"))[rows]
    red, green, blue = map(float, look.ambient)
    return packed._replace(parts=parts, lights=_pack_lights(look.lights), ambient=(red, green, blue))


def _group(geometry: Geometry) -> list[list[Mesh]]:
    """Groups the meshes into parts: those of one link with one material."""
    groups: defaultdict[object, list[Mesh]] = defaultdict(list)
    for whole in geometry.meshes:
        _check(whole, geometry.n_links)
        for mesh in _sides(whole):
            material = id(mesh.texture), mesh.roughness, mesh.metallic, mesh.emissive, is_patterned(mesh)
            # A transparent mesh is a part of its own, so that it can be sorted by distance. So is a mesh's back side.
            groups[mesh.link, material, len(groups) if _is_blended(mesh) else None, mesh is whole].append(mesh)
    return list(groups.values())


def _check(mesh: Mesh, n_links: int) -> None:
    """Refuses what would make the kernels read out of bounds, since they check none."""
    if not 0 <= mesh.link < n_links:
        raise RenderError(f"a mesh belongs to link {mesh.link}, but there are {n_links} links")
    if not np.isfinite(mesh.vertices).all():
        raise RenderError(f"a mesh of link {mesh.link} has a vertex that is not finite")
    if mesh.faces.size and not 0 <= mesh.faces.min() <= mesh.faces.max() < len(mesh.vertices):
        raise RenderError(f"a mesh of link {mesh.link} has a face with a vertex that it lacks")


def _sides(mesh: Mesh) -> Iterator[Mesh]:
    if mesh.faces.size:
        if mesh.double_sided:
            yield replace(mesh, normals=-mesh.normals, faces=mesh.faces[:, ::-1])
        yield mesh


def _has_bent_normals(vertices: Floats, faces: Ints) -> bool:
    """Whether a mesh of few faces was smoothed over its sharp edges, as Genesis does to boxes and cylinders."""
    if len(faces) > FEW_FACES:
        return False
    normals = vertices[faces, layout.NORMAL : layout.COLOR]
    cosines = (normals * np.roll(normals, 1, axis=1)).sum(axis=2)
    return bool((cosines.min(axis=1) < BENT_COSINE).mean() > 0.5)


def _is_blended(mesh: Mesh) -> bool:
    return bool(mesh.colors[:, 3].min() < 1 or (mesh.texture is not None and mesh.texture[..., 3].min() < 255))


def _pack_levels(levels: Sequence[tuple[float, Floats, Ints]]) -> tuple[Records, Floats, Ints]:
    table = np.array([(error, 0, len(vertices), 0, len(faces)) for error, vertices, faces in levels], layout.LEVEL)
    table["vertex"], table["face"] = (np.cumsum(table[n]) - table[n] for n in ("n_vertices", "n_faces"))
    all_vertices = np.zeros((layout.N_ATTRIBUTES, table["n_vertices"].sum() + WIDTH), np.float32)
    all_faces = np.zeros((3, table["n_faces"].sum() + WIDTH), np.int32)
    for level, (_, vertices, faces) in zip(table, levels, strict=True):
        all_vertices[:, level["vertex"] :][:, : len(vertices)] = vertices.T
        all_faces[:, level["face"] :][:, : len(faces)] = faces.T
    return table, all_vertices, all_faces


def _pack_mips(mips: Sequence[Ints]) -> tuple[Records, Ints]:
    starts = np.cumsum([0, *(mip.size for mip in mips)])
    table = [(start, mip.shape[1] - 1, mip.shape[0] - 1) for start, mip in zip(starts, mips, strict=False)]
    if starts[-1] >= 2**31:
        raise RenderError("the scene's textures take over 8 GB")
    return np.array(table, layout.MIP), np.concatenate([np.empty(0, np.int32), *(mip.ravel() for mip in mips)])


def _pack_lights(lights: Sequence[Light]) -> Records:
    table = np.zeros(len(lights), layout.LIGHT)
    for row, light in zip(table, lights, strict=True):
        row["radiance"], row["cos_cutoff"] = light.radiance, math.cos(math.radians(light.cutoff_deg))
        if light.direction is not None:
            row["back"], row["kind"] = np.divide(light.direction, -math.hypot(*light.direction)), layout.DIRECTIONAL
        if light.position is not None:
            row["position"], row["kind"] = light.position, layout.POINT if light.direction is None else layout.SPOT
    return table
