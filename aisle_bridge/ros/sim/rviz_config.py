"""RViz's config for one scene: its cameras, scans and odometry, and a view that shows it all. It needs no ROS."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import fromstring

import numpy as np

from aisle_bridge.files import CONFIG_DIR, YamlFile
from aisle_bridge.sim.description.scene_file import SceneConfig, SceneFile
from aisle_bridge.sim.description.urdf_tree import joints_of, link_frames
from aisle_bridge.sim.transforms import pose
from aisle_bridge.topics import robot_topic, sensor_topic, urdf_of

OPEN_IMAGES = 2
"""Further cameras are listed but switched off, since each takes a panel."""
USUAL_HEIGHT = 0.8
"""Of a robot whose file is no URDF, and whose size only an engine knows."""
_POINTS = {"Size (m)": 0.03, "Color Transformer": "FlatColor", "Color": "255; 60; 60"}
_ARROW = {"Value": "Arrow", "Shaft Length": 0.07, "Shaft Radius": 0.006, "Head Length": 0.03, "Head Radius": 0.015}
_STYLES: dict[str, dict[str, Any]] = {
    "LaserScan": _POINTS,
    "PointCloud2": _POINTS,
    "Odometry": {"Keep": 200, "Shape": _ARROW, "Covariance": {"Value": False}},
}


def rviz_config(scene: SceneFile) -> dict[str, Any]:
    config: dict[str, Any] = YamlFile(CONFIG_DIR / "sim.rviz").data
    manager = config["Visualization Manager"]
    cameras = [name for name, camera in scene.config.cameras.items() if "rgb" in camera.rates]
    for index, name in enumerate(cameras):
        manager["Displays"].append(_display("Image", name, f"sim_bridge/{name}/image_raw", Enabled=index < OPEN_IMAGES))
    for topic, kind in _drawable_topics(scene.config):
        manager["Displays"].append(_display(kind, topic, topic, **_STYLES[kind]))
    travels = any(display["Class"].endswith("Odometry") for display in manager["Displays"])
    low, high = _extent(scene)
    manager["Views"]["Current"] |= {
        "Focal Point": dict(zip("XYZ", ((low + high) / 2).tolist(), strict=True)),
        "Distance": max(1.8 * float(np.linalg.norm(high - low)), 2.5 if travels else 0.5),
    }
    return config


def _display(kind: str, name: str, topic: str, **style: Any) -> dict[str, Any]:
    qos = {"Depth": 2, "History Policy": "Keep Last", "Reliability Policy": "Reliable", "Durability Policy": "Volatile"}
    return {
        "Class": f"rviz_default_plugins/{kind}",
        "Name": name,
        "Enabled": True,
        "Topic": {"Value": topic} | qos,
    } | style


def _drawable_topics(scene: SceneConfig) -> Iterator[tuple[str, str]]:
    """Each scan's and each odometry's topic, with the kind of its display."""
    for name, robot in scene.all_robots.items():
        if not robot.fixed or (scene.mobile and not name):
            yield robot_topic(name, "odom"), "Odometry"
    if scene.mobile:
        yield "scan", "LaserScan"
    for name, sensor in scene.sensors.items():
        if (kind := sensor.ros_type.rpartition("/")[2]) in _STYLES:
            yield sensor_topic(scene, name, sensor), kind


def _extent(scene: SceneFile) -> tuple[Any, Any]:
    """The lowest and highest corner of a box around the origins of the robots' links and the objects."""
    points: list[Any] = [body.pos for body in scene.config.objects.values() if body.pos]
    for name, robot in scene.config.all_robots.items():
        points.append(robot.pos)
        if urdf := urdf_of(scene, name):
            home = {name: joint.home for name, joint in robot.joints.items()}
            frames = link_frames(joints_of(fromstring(urdf)), home).values()
            points += [(pose(robot.pos, robot.rpy) @ frame)[:3, 3] for frame in frames]
        else:
            points.append((*robot.pos[:2], max(robot.pos[2], USUAL_HEIGHT)))
    return np.min(points, axis=0), np.max(points, axis=0)
