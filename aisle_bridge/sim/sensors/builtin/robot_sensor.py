"""The base of the readings that each robot has its own of."""

from dataclasses import dataclass

from aisle_bridge.sim.description.robot_schema import Robot, prefix_of
from aisle_bridge.sim.description.schema import SceneConfig
from aisle_bridge.sim.sensors.sensor import Sensor


@dataclass(frozen=True)
class RobotSensor(Sensor):
    scene: SceneConfig
    robot: str
    """The robot's name."""

    @property
    def config(self) -> Robot:
        return self.scene.all_robots[self.robot]

    def own(self, port: str) -> str:
        """The name of this robot's port of that kind."""
        return prefix_of(self.robot) + port
