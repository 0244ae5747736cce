"""Sends a scene's meshes to the browser."""

import numpy as np
import viser

from aisle_bridge.camera.geometry import Mesh
from aisle_bridge.camera.levels import is_patterned, linear_colors

FEW_FACES = 100
"""A mesh of fewer, such as a box, has its faces shaded flat."""


def add_mesh(api: viser.SceneApi, name: str, mesh: Mesh) -> viser.SceneNodeHandle:
    if is_patterned(mesh):
        return api.add_glb(name, _glb(mesh))
    *color, opacity = mesh.mean_color
    return api.add_mesh_simple(
        name,
        mesh.vertices,
        mesh.faces,
        color=(np.clip(color, 0, 1) * 255).astype(np.uint8),
        opacity=opacity if opacity < 1 else None,
        flat_shading=len(mesh.faces) < FEW_FACES,
        side="double" if mesh.double_sided else "front",
    )


def _glb(mesh: Mesh) -> bytes:
    """glTF is the only way to give viser a texture or a colour for each vertex."""
    import trimesh
    from PIL import Image

    made = trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_normals=mesh.normals, process=False)
    colors = (linear_colors(mesh.colors) * 255).astype(np.uint8)
    if mesh.texture is None or mesh.uvs is None:
        made.visual.vertex_colors = colors
    else:
        material = trimesh.visual.material.PBRMaterial(
            baseColorTexture=Image.fromarray(mesh.texture),
            baseColorFactor=colors[0],
            metallicFactor=mesh.metallic,
            roughnessFactor=mesh.roughness,
            doubleSided=mesh.double_sided,
        )
        made.visual = trimesh.visual.TextureVisuals(uv=mesh.uvs * (1, -1) + (0, 1), material=material)
    return bytes(made.export(file_type="glb"))
