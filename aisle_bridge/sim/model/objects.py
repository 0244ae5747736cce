"""Builds the objects that a scene file describes itself: simple shapes, meshes and heightfields."""

import numpy as np

from aisle_bridge.sim.description.object_schema import DEFAULT_DENSITY, Object
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.description.source import RobotFileError
from aisle_bridge.sim.model.geoms import Body, Geom, GeomAdder, give_friction
from aisle_bridge.sim.model.mesh_files import load_meshes, triangles_of
from aisle_bridge.sim.physics import Doubles

MAX_HEIGHTS = 1 << 22
_BELOW_A_HEIGHTFIELD = 0.1


def add_object_geoms(adder: GeomAdder, body: Body, file: SceneFile, name: str) -> None:
    config = file.config.objects[name]
    if config.mesh:
        with file.blaming(at := ("objects", name, "mesh")):
            geoms = _add_mesh(adder, body, config, load_meshes(file.path_at(at), [config.scale] * 3, y_up=True))
    elif config.heightfield:
        geoms = [_add_heightfield(adder, body, heights_of(file, name), config.heightfield.cell)]
    else:
        geoms = [adder.primitive(body, *primitive_of(config))]
    for geom in geoms:
        geom.density = config.density or DEFAULT_DENSITY
        give_friction(geom, config.friction)


def primitive_of(config: Object) -> tuple[str, list[float]]:
    """Its kind, and its radii and half lengths."""
    if config.cylinder:
        return "cylinder", [config.cylinder[0], config.cylinder[1] / 2]
    return ("sphere", [config.sphere]) if config.sphere else ("box", [edge / 2 for edge in config.box or ()])


def heights_of(file: SceneFile, name: str) -> Doubles:
    """In metres, with y growing from row to row and x along each row."""
    field = file.config.objects[name].heightfield
    assert field
    if field.rows is not None:
        return np.asarray(np.array(field.rows, float)[::-1] * field.height)
    from PIL import Image

    path = file.path_at(at := ("objects", name, "heightfield", "image"))
    with file.blaming(at):
        try:
            with Image.open(path) as image:
                if min(image.size) < 2 or image.width * image.height > MAX_HEIGHTS:
                    raise RobotFileError(f"{path} must have 2 x 2 pixels at least, and {MAX_HEIGHTS} pixels at most")
                deep = image.mode.startswith("I")
                pixels = np.asarray(image if deep else image.convert("L"), float)
                return np.asarray(pixels[::-1] * field.height / (65535 if deep else 255))
        except (OSError, Image.DecompressionBombError) as error:
            raise RobotFileError(f"{path} is no image that can be read: {error}") from None


def _add_mesh(adder: GeomAdder, body: Body, config: Object, meshes: list[object]) -> list[Geom]:
    import trimesh

    vertices, faces = triangles_of(meshes)
    if (solid := trimesh.Trimesh(vertices, faces)).is_volume:  # its convex parts hold more than it does
        solid.density = config.density or DEFAULT_DENSITY
        inertia = solid.moment_inertia
        body.explicitinertial, body.mass, body.ipos = True, solid.mass, solid.center_mass
        body.fullinertia = [*inertia.diagonal(), inertia[0, 1], inertia[0, 2], inertia[1, 2]]
    return adder.mesh(body, vertices, faces, "if hollow")


def _add_heightfield(adder: GeomAdder, body: Body, heights: Doubles, cell: float) -> Geom:
    rows, columns = heights.shape
    # MuJoCo stretches the numbers to run from 0 to 1, so their own range goes into the size and the position.
    size = (columns - 1) * cell / 2, (rows - 1) * cell / 2, float(np.ptp(heights)) or 1e-6, _BELOW_A_HEIGHTFIELD
    adder.spec.add_hfield(name="heightfield", size=size, nrow=rows, ncol=columns, userdata=heights.ravel().tolist())
    geom = adder.primitive(body, "hfield", (0, 0, 0))
    geom.hfieldname, geom.pos = "heightfield", (0, 0, heights.min())
    return geom
