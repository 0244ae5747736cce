"""The joints of a URDF as numbers, and where they put its links. It needs no engine."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.sim.description.source import RobotFileError
from aisle_bridge.sim.transforms import Transform, pose, rotation_about

MOVING = ("revolute", "continuous", "prismatic")


@dataclass(frozen=True, kw_only=True, eq=False)
class UrdfJoint:
    name: str
    kind: str
    parent: str
    child: str
    origin: Transform
    """From the child to the parent, with the joint at 0."""
    axis: NDArray[np.float64]
    element: Element

    @property
    def moves(self) -> bool:
        return self.kind in MOVING

    def at(self, position: float) -> Transform:
        if self.kind == "prismatic":
            return self.origin @ pose(self.axis * position)
        return self.origin @ rotation_about(self.axis, position) if self.moves else self.origin


def joints_of(root: Element) -> list[UrdfJoint]:
    """Those of a URDF whose links form a tree, each after the one that carries it."""
    children: dict[str, list[UrdfJoint]] = defaultdict(list)
    for element in root.findall("joint"):
        joint = _joint(element)
        children[joint.parent].append(joint)
    carried = {joint.child for joints in children.values() for joint in joints}
    ordered = [joint for parent, joints in children.items() if parent not in carried for joint in joints]
    for joint in ordered:
        ordered += children.get(joint.child, ())
    return ordered


def link_frames(joints: Sequence[UrdfJoint], positions: Mapping[str, float]) -> dict[str, Transform]:
    """From each link to the root link. A joint that `positions` leaves out is at 0."""
    frames = {joints[0].parent: np.eye(4)} if joints else {}
    for joint in joints:
        frames[joint.child] = frames[joint.parent] @ joint.at(positions.get(joint.name, 0))
    return frames


def numbers(element: Element | None, key: str, default: Sequence[float], owner: str) -> list[float]:
    """An attribute that holds as many numbers as its default. `owner` is the joint or link to blame."""
    if element is None or not (text := element.get(key, "").strip()):
        return list(default)
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    if len(values) != len(default) or any(map(math.isnan, values)):
        wanted = "a number" if len(default) == 1 else f"{len(default)} numbers with spaces between them"
        raise RobotFileError(f'{owner} has <{element.tag} {key}="{text}">, which should be {wanted}')
    return values


def number(element: Element | None, key: str, default: float, owner: str) -> float:
    return numbers(element, key, (default,), owner)[0]


def origin_of(element: Element, owner: str) -> Transform:
    origin = element.find("origin")
    return pose(*(numbers(origin, key, (0, 0, 0), owner) for key in ("xyz", "rpy")))


def end_of(joint: Element, side: str) -> str:
    """The name of a joint's parent or child."""
    end = joint.find(side)
    return "" if end is None else end.get("link", "")


def _joint(element: Element) -> UrdfJoint:
    name, kind = element.attrib["name"], element.attrib["type"]
    owner = f"joint '{name}'"
    axis = np.array(numbers(element.find("axis") if kind in MOVING else None, "xyz", (1, 0, 0), owner), float)
    if not axis.any():
        raise RobotFileError(f"{owner} has the axis 0 0 0, which points nowhere")
    return UrdfJoint(
        name=name,
        kind=kind,
        parent=end_of(element, "parent"),
        child=end_of(element, "child"),
        origin=origin_of(element, owner),
        axis=axis / np.linalg.norm(axis),
        element=element,
    )
