"""Where each link of our E1 body is, for a robot that reports only its joints and its IMU."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from aisle_bridge.files import CONFIG_DIR

URDF = CONFIG_DIR / "robots" / "e1.urdf"
FLOOR, PELVIS = "floor", "pelvis"
ANKLE_HEIGHT_M = 0.061


class _Joint(NamedTuple):
    name: str
    parent: str
    child: str
    offset: np.ndarray
    turn: Rotation
    axis: np.ndarray


class Skeleton:
    def __init__(self) -> None:
        self._joints = []
        for joint in ElementTree.parse(URDF).iterfind("joint"):
            parts = {part.tag: part.attrib for part in joint}
            offset, rpy, axis = (
                np.array(parts[tag][key].split(), float)
                for tag, key in (("origin", "xyz"), ("origin", "rpy"), ("axis", "xyz"))
            )
            ends = parts["parent"]["link"], parts["child"]["link"]
            self._joints.append(_Joint(joint.attrib["name"], *ends, offset, Rotation.from_euler("xyz", rpy), axis))

    def poses(
        self, angles: Mapping[str, float], orientation: Sequence[float]
    ) -> Iterator[tuple[str, str, list[float]]]:
        """Each parent, child and the child's position and xyzw quaternion. The lower foot is put on the floor."""
        placed = {PELVIS: (np.zeros(3), Rotation.from_quat(orientation))}
        for joint in self._joints:
            turn = joint.turn * Rotation.from_rotvec(joint.axis * angles.get(joint.name, 0))
            position, above = placed[joint.parent]
            placed[joint.child] = position + above.apply(joint.offset), above * turn
            yield joint.parent, joint.child, [*joint.offset.tolist(), *turn.as_quat().tolist()]
        height = ANKLE_HEIGHT_M - min(position[2] for position, _ in placed.values())
        yield FLOOR, PELVIS, [0.0, 0.0, float(height), *placed[PELVIS][1].as_quat().tolist()]
