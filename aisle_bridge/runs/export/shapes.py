"""A scene's shapes for a bag: as markers, which need no other file, and as a URDF for a robot that has none."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.geometry import Mesh, Vec3
from aisle_bridge.camera.levels import levels_of_detail
from aisle_bridge.frames import WORLD, FrameTree
from aisle_bridge.sim.physics import GROUND
from aisle_bridge.sim.scene import Scene
from aisle_bridge.sim.sensors.sensor import xyzw
from aisle_bridge.sim.transforms import from_wxyz, rpy_of
from aisle_bridge.topics import Fields, header_fields

MESHES = "meshes"
_TRIANGLE_LIST = 11


class PlainShape(NamedTuple):
    """A mesh in one colour, simplified by at most half a millimetre."""

    link: int
    color: list[float]
    triangles: NDArray[np.float32]
    """[n, 3, 3], in the link's frame."""


def plain_shapes(scene: Scene) -> list[PlainShape]:
    meshes = scene.physics.geometry().meshes
    return [_plain(mesh) for mesh in meshes if mesh.faces.size and scene.link_names[mesh.link] != GROUND]


def marker_fields(shapes: Iterable[PlainShape], tree: FrameTree, colors: Mapping[int, Vec3]) -> Fields:
    """A MarkerArray whose markers follow their links' frames. `colors` replace those of some links."""
    markers = [
        {
            "header": header_fields(0, tree.link_frames[link]),
            "ns": tree.link_frames[link],
            "id": index,
            "type": _TRIANGLE_LIST,
            "scale": xyzw((1, 1, 1)),
            "color": dict(zip("rgba", (*colors.get(link, color[:3]), color[3]), strict=True)),
            "frame_locked": True,
            "points": [xyzw(corner) for corner in triangles.reshape(-1, 3).tolist()],
        }
        for index, (link, color, triangles) in enumerate(shapes)
    ]
    return {"markers": markers}


def display_urdf(scene: Scene, robot: str, shapes: list[PlainShape], tree: FrameTree, bag: Path, final: Path) -> str:
    """A URDF for viewers, which place its links by TF. Its meshes go into `bag`, a folder that will move to `final`."""
    import trimesh

    root, links, frames = Element("robot", name=robot or "robot"), scene.physics.links, tree.link_frames
    elements = {link: SubElement(root, "link", name=frames[link]) for link in scene.physics.robots[robot].links}
    if has_several_roots := sum(links[link].parent not in elements for link in elements) > 1:
        SubElement(root, "link", name=WORLD)
    poses = [*map(from_wxyz, *(each[0] for each in scene.link_poses())), np.eye(4)]  # -1 is the world
    for link in elements:
        if (parent := links[link].parent) in elements or has_several_roots:
            offset, kind = np.linalg.solve(poses[parent], poses[link]), "fixed" if links[link].welded else "floating"
            joint = SubElement(root, "joint", name=f"to_{frames[link]}", type=kind)
            SubElement(joint, "parent", link=frames[parent] if parent >= 0 else WORLD)
            SubElement(joint, "child", link=frames[link])
            SubElement(joint, "origin", xyz=_numbers(offset[:3, 3]), rpy=_numbers(rpy_of(offset)))
    (bag / MESHES).mkdir(exist_ok=True)
    for index, (link, color, triangles) in enumerate(shapes):
        if link in elements:
            file = Path(MESHES, f"{index}.stl")
            trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles), process=False).export(bag / file)
            visual = SubElement(elements[link], "visual")
            SubElement(SubElement(visual, "geometry"), "mesh", filename=(final / file).as_uri())
            SubElement(SubElement(visual, "material", name=f"material_{index}"), "color", rgba=_numbers(color))
    return tostring(root, "unicode")


def _plain(mesh: Mesh) -> PlainShape:
    *_, (_, vertices, faces) = levels_of_detail([replace(mesh, texture=None, colors=np.ones_like(mesh.colors))])
    return PlainShape(mesh.link, mesh.mean_color, vertices[:, :3][faces])


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.7g}" for value in values)
