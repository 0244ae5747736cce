"""The pose and the range scan of a `mobile` base."""

import numpy as np

from aisle_bridge.lockstep.contract import Port
from aisle_bridge.sim.physics import Mount, Physics
from aisle_bridge.sim.sensors.builtin.robot_sensor import RobotSensor
from aisle_bridge.sim.sensors.sensor import Column, Reader
from aisle_bridge.sim.transforms import from_wxyz, pose, yaw_of


class BasePose(RobotSensor):
    def port(self) -> Port:
        return Port(hz=self.scene.rates.base_pose, drops_of=self.own("base_cmd"))

    def columns(self, physics: Physics) -> list[Column]:
        return [Column("x", "m"), Column("y", "m"), Column("yaw", "rad")]

    def reader(self, physics: Physics) -> Reader:
        def read() -> np.ndarray:
            pos, quat = (part[0, physics.base].tolist() for part in physics.link_poses())
            return np.array([(pos[0], pos[1], yaw_of(*quat))])

        return read


class BaseScan(RobotSensor):
    """It sees the objects that cross its plane, and never the robot. A ray that hits nothing reads `range_max`."""

    def port(self) -> Port:
        assert self.scene.mobile
        return Port(hz=self.scene.rates.base_scan, meta=self.scene.mobile.scan.model_dump(exclude={"height"}))

    def columns(self, physics: Physics) -> list[Column]:
        return [Column(f"range.{index}", "m") for index in range(self.port().meta["n"])]

    def reader(self, physics: Physics) -> Reader:
        assert self.scene.mobile
        scan = self.scene.mobile.scan
        angles = np.linspace(scan.angle_min, scan.angle_max, scan.n)
        directions = np.column_stack((np.cos(angles), np.sin(angles), np.zeros(scan.n)))
        mount = level_mount(physics, scan.height)
        return lambda: np.minimum(physics.ranges(mount, directions, scan.range_max, "objects"), scan.range_max)


def level_mount(physics: Physics, height: float) -> Mount:
    """The scan's frame, which is level even where the robot is mounted at a tilt."""
    pos, quat = (part[0, physics.base].tolist() for part in physics.link_poses())
    level = pose(np.add(pos, (0, 0, height)), (0, 0, yaw_of(*quat)))
    return Mount(physics.base, np.linalg.inv(from_wxyz(pos, quat)) @ level)
