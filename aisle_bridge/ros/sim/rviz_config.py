"""RViz's config for one scene: its cameras, scans and odometry, and a view that shows it all. It needs no ROS."""

from typing import Any
from xml.etree.ElementTree import fromstring

import numpy as np

from aisle_bridge.files import CONFIG_DIR, YamlFile
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.description.urdf_tree import joints_of, link_frames
from aisle_bridge.sim.ports import contract_of
from aisle_bridge.sim.transforms import pose

OPEN_IMAGES = 2
"""Further cameras are listed but switched off, since each takes a panel."""
USUAL_HEIGHT = 0.8
"""Of a robot whose file is no URDF, and whose size only an engine knows."""


def rviz_config(scene: SceneFile) -> dict[str, Any]:
    config: dict[str, Any] = YamlFile(CONFIG_DIR / "sim.rviz").data
    manager, ports = config["Visualization Manager"], contract_of(scene.config).ports
    cameras = [name for name, camera in scene.config.cameras.items() if "rgb" in camera.rates]
    for index, name in enumerate(cameras):
        manager["Displays"].append(_display("Image", name, f"sim_bridge/{name}/image_raw", Enabled=index < OPEN_IMAGES))
    if "base_scan" in ports:
        style = {"Size (m)": 0.03, "Color Transformer": "FlatColor", "Color": "255; 60; 60"}
        manager["Displays"].append(_display("LaserScan", "scan", "scan", **style))
    travels = bool(ports.keys() & {"base_pose", "base_state"})
    if travels:
        arrow = {
            "Value": "Arrow",
            "Shaft Length": 0.07,
            "Shaft Radius": 0.006,
            "Head Length": 0.03,
            "Head Radius": 0.015,
        }
        style = {"Keep": 200, "Shape": arrow, "Covariance": {"Value": False}}
        manager["Displays"].append(_display("Odometry", "odom", "odom", **style))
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


def _extent(scene: SceneFile) -> tuple[Any, Any]:
    """The lowest and highest corner of a box around the origins of the robot's links and the objects."""
    robot, description = scene.config.robot, scene.robot
    points: list[Any] = [body.pos for body in scene.config.objects.values() if body.pos]
    if description.kind == "urdf":
        home = {name: joint.home for name, joint in robot.joints.items()}
        frames = link_frames(joints_of(fromstring(description.xml)), home).values()
        points += [(pose(robot.pos, robot.rpy) @ frame)[:3, 3] for frame in frames]
    else:
        points.append((*robot.pos[:2], max(robot.pos[2], USUAL_HEIGHT)))
    return np.min([*points, robot.pos], axis=0), np.max([*points, robot.pos], axis=0)
