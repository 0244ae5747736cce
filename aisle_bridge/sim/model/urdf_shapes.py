"""The `<collision>` and `<visual>` shapes of a URDF's link."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from aisle_bridge.sim.description.source import RobotFileError
from aisle_bridge.sim.description.urdf_tree import number, numbers, origin_of
from aisle_bridge.sim.transforms import Transform


class UrdfShape(NamedTuple):
    kind: str
    size: list[float]
    """Radii and half lengths, or a mesh's scale."""
    frame: Transform
    file: Path
    element: Element


def shapes_of(link: Element, tag: str) -> Iterator[UrdfShape]:
    """Shapes of no size, which exporters write as placeholders, are left out."""
    owner = f"link '{link.get('name')}'"
    for element in link.findall(tag):
        for shape in element.iterfind("geometry/*"):
            match shape.tag:
                case "box":
                    size = [edge / 2 for edge in numbers(shape, "size", (0, 0, 0), owner)]
                case "sphere":
                    size = [number(shape, "radius", 0, owner)]
                case "cylinder" | "capsule":
                    size = [number(shape, "radius", 0, owner), number(shape, "length", 0, owner) / 2]
                case "mesh" if "filename" in shape.attrib:
                    alike = len(shape.get("scale", "").split()) == 1
                    size = (
                        [number(shape, "scale", 1, owner)] * 3 if alike else numbers(shape, "scale", (1, 1, 1), owner)
                    )
                case _:
                    kinds = "box, sphere, cylinder, capsule, or mesh with a filename"
                    raise RobotFileError(f"{owner} has the shape <{shape.tag}>; a shape is a {kinds}")
            if shape.tag != "mesh" and min(size) < 0:
                raise RobotFileError(f"{owner} has a {shape.tag} of negative size")
            if all(size):
                yield UrdfShape(shape.tag, size, origin_of(element, owner), Path(shape.get("filename", "")), element)
