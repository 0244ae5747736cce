"""A URDF link's mass and inertia, made into values that a rigid body can have."""

import math
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.sim.description.source import RobotFileError
from aisle_bridge.sim.description.urdf_tree import number, origin_of
from aisle_bridge.sim.transforms import Transform

_POINT_MASS_RADIUS = 0.001
"""A body needs some inertia about each axis, or nothing would resist its spinning."""


class Inertia(NamedTuple):
    mass: float
    frame: Transform
    """From the centre of mass and the principal axes to the link."""
    moments: NDArray[np.float64]
    note: str = ""
    """If the file's values had to be changed, a sentence that says how, with a gap for the names of links."""


def inertia_of(link: Element) -> Inertia:
    owner = f"link '{link.get('name')}'"
    if (inertial := link.find("inertial")) is None:
        return Inertia(0, np.eye(4), np.zeros(3))
    mass, frame = number(inertial.find("mass"), "value", 0, owner), origin_of(inertial, owner)
    keys = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
    tensor = np.reshape([number(inertial.find("inertia"), key, 0, owner) for key in keys], (3, 3))
    if not 0 <= mass < math.inf or not np.isfinite(tensor).all() or tensor.diagonal().min() < 0:
        raise RobotFileError(f"{owner} has a mass or a moment of inertia that is negative or infinite")
    if not mass:
        return Inertia(0, frame, np.zeros(3))
    given, axes = np.linalg.eigh(tensor)
    frame[:3, :3] = frame[:3, :3] @ (axes * np.sign(np.linalg.det(axes)))
    moments = np.maximum(given, mass * _POINT_MASS_RADIUS**2 if given[0] <= 0 else 0)
    # No body's largest moment exceeds the sum of the other two.
    moments[:2] += max(moments[2] - moments[0] - moments[1], 0) / 2 * (1 + 1e-9)
    if np.allclose(moments, given, rtol=0.01, atol=0):
        return Inertia(mass, frame, moments)
    return Inertia(
        mass, frame, moments, "No body has the inertia of these links, so the smaller moments are raised: {}."
    )
