"""Words the sensors that a robot's file declares as entries of a scene file."""

import math
import re
from typing import Any

from aisle_bridge.sim.transforms import Transform, pose, rpy_of

type Entries = dict[str, dict[str, Any]]

OPTICAL_FROM_BODY = pose((0, 0, 0), (-math.pi / 2, 0, -math.pi / 2))
"""Turns a frame that looks along +X, with +Z up, into a camera's, which looks along +Z, with +Y down."""
OPTICAL_FROM_OPENGL = pose((0, 0, 0), (math.pi, 0, 0))


def mounted(link: str, frame: Transform) -> dict[str, Any]:
    pos, rpy = ([round(float(value), 6) + 0 for value in part] for part in (frame[:3, 3], rpy_of(frame)))
    return {"mount": link, "pos": pos} | ({"rpy": rpy} if any(rpy) else {})


def add_entry(entries: Entries, name: str, entry: dict[str, Any]) -> None:
    """Adds it under the nearest name that a port can have and that is free."""
    name = "_".join(re.findall("[a-z0-9]+", name.lower()))[:40].strip("_")
    stem = name = name if name[:1].isalpha() else f"{entry.get('type', 'camera')}{name}"
    while name in entries:
        name = f"{stem}_{len(entries) + 1}" if name == stem else f"{name}x"
    entries[name] = entry
