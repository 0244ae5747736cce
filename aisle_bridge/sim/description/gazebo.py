"""Reads the sensors and the friction that a URDF declares for Gazebo."""

import math
from typing import Any
from xml.etree.ElementTree import Element

from aisle_bridge.sim.description.sensor_entries import OPTICAL_FROM_BODY, Entries, add_entry, mounted
from aisle_bridge.sim.transforms import pose

MAX_FRICTION = 5
"""Gazebo takes the smaller of two frictions, so a file writes a huge one to leave it to the other body."""


def frictions(root: Element) -> dict[str, float]:
    """Of the links that the file gives one, for Gazebo or for PyBullet."""
    found = {}
    for link in root.iterfind("link[contact]"):
        for given in link.iterfind("contact/lateral_friction[@value]"):
            found[link.attrib["name"]] = _float(given.attrib["value"], math.inf)
    for section in root.iterfind("gazebo[@reference]"):
        if text := section.findtext(".//mu1") or section.findtext(".//mu"):
            found[section.attrib["reference"]] = _float(text, math.inf)
    return {link: value for link, value in found.items() if 0 <= value <= MAX_FRICTION}


def declared_sensors(root: Element) -> tuple[Entries, Entries]:
    """The entries of a scene file's `sensors`, and those of its `cameras`."""
    sensors: Entries = {}
    cameras: Entries = {}
    links = {link.get("name") for link in root.findall("link")}
    for section in root.iterfind("gazebo[@reference]"):
        link = section.attrib["reference"]
        for sensor in section.iterfind("sensor") if link in links else ():
            kind, name = sensor.get("type", ""), sensor.get("name", "")
            place = ([_float(word, 0) for word in sensor.findtext("pose", "").split()] + [0] * 6)[:6]
            frame, hz = pose(place[:3], place[3:]), _value(sensor, "update_rate", 0)
            if kind == "imu":
                add_entry(sensors, name, {"type": "imu"} | mounted(link, frame) | {"hz": hz or 100})
            elif kind in ("ray", "gpu_ray", "lidar", "gpu_lidar"):
                add_entry(sensors, name, {"type": "lidar"} | mounted(link, frame) | {"hz": hz or 10} | _rays(sensor))
            elif kind in ("camera", "depth", "depth_camera", "rgbd_camera"):
                rates = dict.fromkeys(["rgb"] if kind == "camera" else ["rgb", "depth"], hz or 30)
                add_entry(cameras, name, mounted(link, frame @ OPTICAL_FROM_BODY) | _lens(sensor) | {"rates": rates})
    return sensors, cameras


def _rays(sensor: Element) -> dict[str, Any]:
    rays = {
        "n": int(_value(sensor, "horizontal/samples", 640)),
        "angle_min": _value(sensor, "horizontal/min_angle", -math.pi),
        "angle_max": _value(sensor, "horizontal/max_angle", math.pi),
        "range_min": _value(sensor, "range/min", 0),
        "range_max": _value(sensor, "range/max", 10),
    }
    if (rings := int(_value(sensor, "vertical/samples", 1))) > 1:
        ends = [_value(sensor, f"vertical/{end}_angle", 0) for end in ("min", "max")]
        return rays | {"rings": rings, "elevation_min": ends[0], "elevation_max": ends[1]}
    return rays


def _lens(sensor: Element) -> dict[str, Any]:
    width, height = int(_value(sensor, "image/width", 320)) or 320, int(_value(sensor, "image/height", 240))
    half_width = math.tan(_value(sensor, "horizontal_fov", 1.047) / 2)
    return {
        "resolution": [width, height],
        "fov_deg": round(math.degrees(2 * math.atan(half_width * height / width)), 3),
    }


def _value(sensor: Element, where: str, default: float) -> float:
    return _float(sensor.findtext(f".//{where}", ""), default)


def _float(text: str, default: float) -> float:
    """Gazebo's part of a file must not keep the robot from loading, so what is no number counts as not given."""
    try:
        return value if math.isfinite(value := float(text)) else default
    except ValueError:
        return default
