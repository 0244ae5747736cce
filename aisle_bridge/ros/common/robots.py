"""Each robot of a scene as ROS sees it: its namespace, its ports and its joints."""

from dataclasses import dataclass
from functools import cached_property

from aisle_bridge.sim.description.robot_schema import Robot
from aisle_bridge.sim.scene import Scene


@dataclass(frozen=True)
class RobotNames:
    name: str
    """Empty in a scene with one robot."""
    config: Robot
    passive_joints: frozenset[str]
    """Joints of the robot's file that take no command, such as those that mimic another."""
    urdf: str | None

    def port(self, name: str) -> str:
        return f"{self.name}_{name}" if self.name else name

    def topic(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name

    @cached_property
    def modes(self) -> dict[str, str]:
        """The control mode of each driven joint, in the order of the ports."""
        return dict.fromkeys(self.config.joints, "position")

    def home_targets(self) -> dict[str, float]:
        return {name: joint.home * (self.modes[name] == "position") for name, joint in self.config.joints.items()}


def robots_of(scene: Scene) -> list[RobotNames]:
    description, config = scene.file.robot, scene.config.robot
    passive = frozenset(description.joints).difference(config.joints)
    return [RobotNames("", config, passive, description.xml if description.kind == "urdf" else None)]
