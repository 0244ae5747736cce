"""A scene as RViz markers that follow its TF frames, so that no description package is needed."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from aisle_bridge.camera.geometry import Geometry, Mesh
from aisle_bridge.lockstep.messages import fingerprint
from aisle_bridge.ros.common.ros_time import header
from aisle_bridge.sim.description.object_schema import Object
from aisle_bridge.sim.physics import GROUND

_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def scene_markers(geometry: Geometry, frames: Sequence[str], objects: Mapping[str, Object]) -> Any:
    """Boxes are cubes. All else is a mesh of one colour, in a file under ROS_HOME that only this host can read."""
    markers = [
        _marker(name, "scene", (*(body.color or (0.7, 0.7, 0.7)), 1.0), body.box, type=Marker.CUBE)
        for name, body in objects.items()
        if body.box
    ]
    drawn = {GROUND, *(marker.header.frame_id for marker in markers)}
    for mesh in geometry.meshes:
        if (frame := frames[mesh.link]) not in drawn:
            group, resource = "scene" if frame in objects else "robot", f"file://{_stl_file(mesh)}"
            markers.append(
                _marker(frame, group, mesh.mean_color, (1, 1, 1), type=Marker.MESH_RESOURCE, mesh_resource=resource)
            )
    for number, marker in enumerate(markers):
        marker.id = number
    # RViz keeps the error of a marker that came before its frame until that marker is deleted.
    return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers])


def _marker(frame: str, group: str, color: Sequence[float], size: Sequence[float], **shape: Any) -> Any:
    tint, scale = dict(zip("rgba", map(float, color), strict=True)), dict(zip("xyz", map(float, size), strict=True))
    return Marker(
        header=header(0, frame), ns=group, frame_locked=True, color=ColorRGBA(**tint), scale=Vector3(**scale), **shape
    )


def _stl_file(mesh: Mesh) -> Path:
    faces = np.zeros(len(mesh.faces), _STL_FACE)
    faces["corners"], faces["normal"] = mesh.vertices[mesh.faces], mesh.normals[mesh.faces].mean(axis=1)
    content = bytes(80) + len(faces).to_bytes(4, "little") + faces.tobytes()
    folder = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser().resolve() / "aisle_bridge" / "meshes"
    if not (path := folder / f"{fingerprint(content).hex()}.stl").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as partial:
            partial.write(content)
        Path(partial.name).replace(path)
    return path
