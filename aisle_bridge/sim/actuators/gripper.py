"""Opens and closes a gripper."""

from typing import Any

from numpy.typing import NDArray

from aisle_bridge.lockstep.contract import CommandPort
from aisle_bridge.sim.actuators.actuator import Actuator, Handler
from aisle_bridge.sim.description.robot import Range
from aisle_bridge.sim.physics import Physics
from aisle_bridge.sim.sensors.sensor import Column


class GripperTarget(Actuator):
    """0 is open and 1 is closed. It sets the targets of the gripper's joints."""

    def port(self) -> CommandPort:
        return CommandPort(size=1, low=0, high=1)

    def columns(self, physics: Physics) -> list[Column]:
        return [Column("closed", "")]

    def usual(self, physics: Physics) -> list[Range]:
        return [(0, 1)]

    def initial(self, physics: Physics) -> list[float]:
        gripper = self.config.gripper
        assert gripper
        at = next(joint.target for joint in physics.robots[self.robot].joints if joint.name == gripper.joints[0])
        return [min(max((gripper.open - physics.targets[0, at]) / (gripper.open - gripper.closed), 0.0), 1.0)]

    def handler(self, physics: Physics) -> Handler:
        gripper = self.config.gripper
        assert gripper
        fingers = [joint.target for joint in physics.robots[self.robot].joints if joint.name in gripper.joints]
        opened, stroke = gripper.open, gripper.open - gripper.closed

        def write(envs: int | slice, values: NDArray[Any]) -> None:
            physics.targets[envs, fingers] = opened - values * stroke

        return write
