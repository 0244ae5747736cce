"""Turns a robot's wheels, for differential and skid steering."""

from typing import Any

from numpy.typing import NDArray

from aisle_bridge.lockstep.contract import CommandPort
from aisle_bridge.sim.actuators.actuator import Actuator, Handler
from aisle_bridge.sim.description.robot import Range
from aisle_bridge.sim.physics import Physics
from aisle_bridge.sim.sensors.sensor import Column


class TwistActuator(Actuator):
    """A speed ahead, and a rate of turn to the left."""

    def port(self) -> CommandPort:
        return CommandPort(size=2)

    def columns(self, physics: Physics) -> list[Column]:
        return [Column("speed", "m/s"), Column("turn", "rad/s")]

    def usual(self, physics: Physics) -> list[Range]:
        return [(-1, 1), (-2, 2)]


class WheelDrive(TwistActuator):
    def handler(self, physics: Physics) -> Handler:
        wheels = physics.robots[self.robot].wheels
        assert wheels
        targets, (per_speed, per_turn) = [joint.target for joint in wheels.joints], wheels.from_twist

        def write(envs: int | slice, values: NDArray[Any]) -> None:
            physics.targets[envs, targets] = values[..., :1] * per_speed + values[..., 1:] * per_turn

        return write
