"""Commands with a value for each of a robot's joints, in the scene file's order."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from aisle_bridge.lockstep.contract import CommandPort
from aisle_bridge.sim.actuators.actuator import Actuator, Handler
from aisle_bridge.sim.description.robot import Control, Range
from aisle_bridge.sim.physics import Doubles, Physics, SceneJoint
from aisle_bridge.sim.sensors.sensor import Column

_WITHOUT_LIMIT = {"position": math.pi, "velocity": 10.0, "effort": 100.0}


class JointTargets(Actuator):
    """A position, a velocity or an effort, as each joint's `control` says."""

    def port(self) -> CommandPort:
        return CommandPort(size=len(self.config.joints))

    def columns(self, physics: Physics) -> list[Column]:
        return [Column(joint.name, joint.unit(joint.control or "position")) for joint in self._joints(physics)]

    def usual(self, physics: Physics) -> list[Range]:
        return [_finite(joint.commands, joint.control or "position") for joint in self._joints(physics)]

    def handler(self, physics: Physics) -> Handler:
        return self._writer(physics.targets, physics)

    def initial(self, physics: Physics) -> list[float]:
        return [float(physics.targets[0, joint.target]) for joint in self._joints(physics)]

    def _joints(self, physics: Physics) -> Sequence[SceneJoint]:
        return physics.robots[self.robot].joints

    def _writer(self, table: Doubles, physics: Physics) -> Handler:
        joints = self._joints(physics)
        own = table[:, joints[0].target : joints[-1].target + 1]

        def write(envs: int | slice, values: NDArray[Any]) -> None:
            own[envs] = values

        return write


class JointFeedforward(JointTargets):
    """An effort that is added to what each motor works out from its gains, within its effort limit."""

    def columns(self, physics: Physics) -> list[Column]:
        return [Column(joint.name, joint.unit("effort")) for joint in self._joints(physics)]

    def usual(self, physics: Physics) -> list[Range]:
        return [_finite(joint.effort, "effort") for joint in self._joints(physics)]

    def handler(self, physics: Physics) -> Handler:
        return self._writer(physics.feedforward, physics)

    def initial(self, physics: Physics) -> list[float]:
        return [0.0] * self.port().size


def _finite(span: Range, control: Control) -> Range:
    return span if math.isfinite(span[1] - span[0]) else (-_WITHOUT_LIMIT[control], _WITHOUT_LIMIT[control])
