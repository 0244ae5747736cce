"""How far a gripper is closed."""

import numpy as np

from aisle_bridge.lockstep.contract import Port
from aisle_bridge.sim.physics import Physics
from aisle_bridge.sim.sensors.builtin.robot_sensor import RobotSensor
from aisle_bridge.sim.sensors.sensor import Column, Reader


class GripperState(RobotSensor):
    """0 is open and 1 is closed, by the gripper's first joint."""

    def port(self) -> Port:
        return Port(hz=self.scene.rates.gripper_state, drops_of=self.own("gripper_cmd"))

    def columns(self, physics: Physics) -> list[Column]:
        return [Column("closed", "")]

    def reader(self, physics: Physics) -> Reader:
        gripper = self.config.gripper
        assert gripper
        at = next(joint.coordinate for joint in physics.robots[self.robot].joints if joint.name == gripper.joints[0])
        opened, stroke = gripper.open, gripper.open - gripper.closed
        return lambda: np.minimum(np.maximum((opened - physics.coordinates()[:, at : at + 1]) / stroke, 0), 1)
