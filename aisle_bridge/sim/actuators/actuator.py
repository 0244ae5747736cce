"""What every kind of command has: a port, named columns, and a way to carry it out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from aisle_bridge.lockstep.contract import CommandPort
from aisle_bridge.sim.description.robot import Range
from aisle_bridge.sim.description.robot_schema import Robot
from aisle_bridge.sim.description.schema import SceneConfig
from aisle_bridge.sim.physics import Physics
from aisle_bridge.sim.sensors.sensor import Column

type Handler = Callable[[int | slice, NDArray[Any]], None]
"""Takes a checked command for one env, or a row for each env. It holds until the next one or a reset."""


@dataclass(frozen=True)
class Actuator(ABC):
    scene: SceneConfig
    robot: str
    """The name of the robot that it moves."""

    @property
    def config(self) -> Robot:
        return self.scene.all_robots[self.robot]

    @abstractmethod
    def port(self) -> CommandPort: ...

    @abstractmethod
    def columns(self, physics: Physics) -> Sequence[Column]: ...

    @abstractmethod
    def usual(self, physics: Physics) -> Sequence[Range]:
        """For each number, a finite range in which it makes sense."""

    def initial(self, physics: Physics) -> Sequence[float]:
        """The command that holds in env 0 just after a reset."""
        return [0.0] * self.port().size

    @abstractmethod
    def handler(self, physics: Physics) -> Handler: ...
