"""Where the rays of a scene's range sensors hit."""

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.sim.scene import Scene
from aisle_bridge.sim.sensors.lidar import Lidar
from aisle_bridge.sim.transforms import from_wxyz, moved

MAX_POINTS = 50_000


def scan_points(scene: Scene, env: int) -> NDArray[np.float64]:
    """[n, 3], in the world: of every lidar, and of a `mobile` base's scan."""
    pos, quat = (poses[env] for poses in scene.link_poses())
    clouds = [np.empty((0, 3))]
    for port, sensor in scene.sensors.items():
        if isinstance(sensor, Lidar):
            link, offset = sensor.located(scene.physics)
            clouds.append(moved(from_wxyz(pos[link], quat[link]) @ offset, sensor.points(scene.read(port)[env])))
    if mobile := scene.config.mobile:
        scan, ranges, yaw = mobile.scan, scene.read("base_scan")[env], scene.read("base_pose")[env, 2]
        angles = yaw + np.linspace(scan.angle_min, scan.angle_max, scan.n)
        ends = np.column_stack((ranges * np.cos(angles), ranges * np.sin(angles), np.full(scan.n, scan.height)))
        clouds.append(pos[scene.physics.base] + ends[ranges < scan.range_max])
    points = np.concatenate(clouds)
    points = points[np.isfinite(points).all(axis=1)]
    return points[:: len(points) // MAX_POINTS + 1]
