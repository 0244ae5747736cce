"""What a scene looks like, as the meshes and lights that every renderer draws."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from aisle_bridge.camera.geometry import Geometry, Light, Look, Mesh
from aisle_bridge.sim.description.object_schema import Object
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.description.schema import SceneConfig
from aisle_bridge.sim.model.objects import heights_of, primitive_of
from aisle_bridge.sim.model.primitives import grid_surface, primitive_surface
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.model.visuals import Visual, file_visuals, mjcf_visuals, urdf_visuals
from aisle_bridge.sim.transforms import moved

BACKGROUND = (0.04, 0.08, 0.12)
_GROUND_HALF, _GROUND_CELL, _TILE_PIXELS = 500, 50, 128
_GROUND_COLORS = (51, 76, 102, 255), (25, 51, 76, 255)


def geometry_of(model: SceneModel) -> Geometry:
    config, meshes = model.config, [_mesh(model, 0, _ground())]
    for part in model.file.parts:
        description = part.description
        paint = config.objects[str(part.owner[1])].color if part.owner[0] == "objects" else None
        with model.file.blaming((*part.at, "file")):
            for link, visual in urdf_visuals(description) if description.kind == "urdf" else mjcf_visuals(description):
                meshes.append(_mesh(model, model.body_ids[description.prefix + link], visual.painted(paint)))
    for name, body in config.objects.items():
        meshes += [
            _mesh(model, model.body_ids[name], each.painted(body.paint)) for each in _of_object(model.file, name, body)
        ]
    lights, ambient = lights_of(config), config.ambient_light
    return Geometry(n_links=model.mj.nbody, meshes=tuple(meshes), lights=lights, ambient=ambient, background=BACKGROUND)


def lights_of(config: SceneConfig) -> tuple[Light, ...]:
    return (Light(radiance=(config.light.intensity,) * 3, direction=config.light.direction),)


def look_of(model: SceneModel, episode: SceneConfig) -> Look | None:
    """The colours and light of an episode, if the scene draws any."""
    painted = {at[:2] for at in episode.draws if at[0] == "objects" and at[2] == "color"}
    if not painted and not any(at[0] in ("light", "ambient_light") for at in episode.draws):
        return None
    colors = {link: episode.objects[str(at[1])].color or (0, 0, 0) for at in painted for link in model.owners[at]}
    return Look(colors=colors, ambient=episode.ambient_light, lights=lights_of(episode))


def _of_object(file: SceneFile, name: str, body: Object) -> Iterator[Visual]:
    if body.mesh:
        yield from file_visuals(file.path_at(("objects", name, "mesh")), [body.scale] * 3, y_up=True)
    elif body.heightfield:
        heights = heights_of(file, name)
        y, x = (np.indices(heights.shape).T - (np.array(heights.shape) - 1) / 2).T * body.heightfield.cell
        yield Visual(surface=grid_surface(np.stack((x, y, heights), -1)))
    elif not body.file:
        yield Visual(surface=primitive_surface(*primitive_of(body)))


def _ground() -> Visual:
    """A chequer of half-metre squares, in cells so small that float32 still resolves their texture."""
    lines = np.arange(-_GROUND_HALF, _GROUND_HALF + 1, _GROUND_CELL, dtype=float)
    surface = grid_surface(np.stack((*np.meshgrid(lines, lines), np.zeros((len(lines),) * 2)), -1))
    squares = (np.indices((_TILE_PIXELS,) * 2) // (_TILE_PIXELS // 2)).sum(axis=0) % 2
    return Visual(
        surface=surface._replace(uvs=surface.vertices[:, :2]), texture=np.array(_GROUND_COLORS, np.uint8)[squares]
    )


def _mesh(model: SceneModel, link: int, visual: Visual) -> Mesh:
    vertices, normals, faces, uvs = visual.surface
    mesh = Mesh(
        link=link,
        fixed=model.links[link].fixed,
        vertices=moved(visual.frame, vertices).astype(np.float32),
        normals=(normals @ visual.frame[:3, :3].T).astype(np.float32),
        colors=np.full((len(vertices), 4), visual.color, np.float32),
        faces=faces.astype(np.int32),
    )
    return (
        mesh
        if visual.texture is None or uvs is None
        else replace(mesh, texture=visual.texture, uvs=uvs.astype(np.float32))
    )
