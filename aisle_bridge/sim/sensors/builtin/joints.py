"""A value for each of a robot's joints, in the scene file's order."""

from typing import ClassVar

import numpy as np

from aisle_bridge.lockstep.contract import Port
from aisle_bridge.sim.description.robot import Control
from aisle_bridge.sim.description.robot_schema import JointPort
from aisle_bridge.sim.physics import Physics
from aisle_bridge.sim.sensors.builtin.robot_sensor import RobotSensor
from aisle_bridge.sim.sensors.sensor import Column, Reader, Spread


class JointSensor(RobotSensor):
    kind: ClassVar[JointPort]
    quantity: ClassVar[Control]

    def port(self) -> Port:
        drops_of = self.own("joint_cmd") if self.kind == "joint_state" else None
        return Port(hz=getattr(self.scene.rates, self.kind), drops_of=drops_of, meta={"names": [*self.config.joints]})

    def columns(self, physics: Physics) -> list[Column]:
        return [Column(joint.name, joint.unit(self.quantity)) for joint in physics.robots[self.robot].joints]

    def errors(self) -> tuple[Spread, Spread]:
        return self.config.noise.get(self.kind, 0), self.config.bias.get(self.kind, 0)


class JointPositions(JointSensor):
    kind, quantity = "joint_state", "position"

    def reader(self, physics: Physics) -> Reader:
        columns = np.array([joint.coordinate for joint in physics.robots[self.robot].joints])
        return lambda: physics.coordinates().take(columns, 1)


class JointVelocities(JointSensor):
    kind, quantity = "joint_velocity", "velocity"

    def reader(self, physics: Physics) -> Reader:
        columns = np.array([joint.dof for joint in physics.robots[self.robot].joints])
        return lambda: physics.velocities().take(columns, 1)


class JointEfforts(JointSensor):
    kind, quantity = "joint_effort", "effort"

    def reader(self, physics: Physics) -> Reader:
        columns = np.array([joint.dof for joint in physics.robots[self.robot].joints])
        return lambda: physics.efforts().take(columns, 1)
