"""The section of a scene file that describes a robot."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from aisle_bridge.files import Config
from aisle_bridge.sim.description.values import Vector

JointPort = Literal["joint_state", "joint_velocity", "joint_effort"]


class Joint(Config):
    control: Literal["position", "velocity", "effort"] | None = None
    """What its entry of `joint_cmd` means. By default what an MJCF's actuator does, and otherwise `position`."""
    home: float = 0.0
    """Its position after a reset. A position joint holds it until the first command."""
    kp: NonNegativeFloat | None = None
    """The gain on the position's error. By default an MJCF's position actuator's, and 100 for a URDF."""
    kv: NonNegativeFloat | None = None
    """The gain on the velocity's error. By default an MJCF's actuator's, and 10 for a URDF."""
    armature: NonNegativeFloat | None = None
    """The inertia that its motor adds. By default the robot file's, which for a URDF is none."""
    damping: NonNegativeFloat | None = None
    """Its own viscous friction, the robot file's by default. Unlike `kv`, it acts beyond the motor's effort limit."""
    max_effort: PositiveFloat | None = None
    """Replaces the robot file's effort limit."""
    max_velocity: PositiveFloat | None = None
    """Replaces the robot file's velocity limit."""


class Gripper(Config):
    joints: list[str] = Field(min_length=1)
    open: float
    """Where these joints go for `gripper_cmd` 0."""
    closed: float
    """Where they go for `gripper_cmd` 1."""


class Tool(Config):
    """The end effector's frame, fixed to a link. It approaches along its +Z, and makes the port `tool_pose`."""

    link: str
    pos: Vector = (0, 0, 0)
    rpy: Vector = (0, 0, 0)


class Drive(Config):
    """Makes `base_cmd` turn wheels, and the port `odom`. Several wheels on a side give skid steering."""

    left: list[str] = Field(min_length=1)
    """The joints of the wheels on the left, seen along the base's +X."""
    right: list[str] = Field(min_length=1)
    radius: PositiveFloat | None = None
    """By default measured from the wheels' collision shapes."""
    separation: PositiveFloat | None = None
    """From the left wheels to the right ones, by default measured. A skid-steered robot needs a larger value."""


class Attachment(Config):
    """Another file, such as a gripper's, fixed to a link of the robot."""

    file: str
    to: str
    """The link that carries it."""
    pos: Vector = (0, 0, 0)
    """Where its file's origin is, in that link's frame."""
    rpy: Vector = (0, 0, 0)
    args: dict[str, str] = Field(default_factory=dict)
    """A xacro's arguments."""
    prefix: str = ""
    """Goes in front of its links' and joints' names, for when the robot has the same ones."""


class Robot(Config):
    file: str
    """A URDF, xacro or MJCF: a path from the scene file, `package://`, or `genesis://` for one that Genesis ships."""
    args: dict[str, str] = Field(default_factory=dict)
    """A xacro's arguments."""
    attach: list[Attachment] = Field(default_factory=list, max_length=16)
    fixed: bool = True
    """Whether its base is bolted to the world. A floating base makes the port `base_state`."""
    pos: Vector = (0, 0, 0)
    """Where the robot file's origin is after a reset."""
    rpy: Vector = (0, 0, 0)
    joints: dict[str, Joint] = Field(min_length=1)
    """The driven joints, in the order of `joint_state` and `joint_cmd`. Others hang loose, or mimic one of them."""
    feedforward: bool = False
    """Makes the input `joint_feedforward`: an effort for each joint, added to what its motor works out."""
    gripper: Gripper | None = None
    tool: Tool | None = None
    drive: Drive | None = None
    friction: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """Replaces the friction of these links, such as a caster's that should slide."""
    noise: dict[JointPort, NonNegativeFloat] = Field(default_factory=dict)
    """The standard deviation of each reading's error."""
    bias: dict[JointPort, NonNegativeFloat] = Field(default_factory=dict)
    """The standard deviation of an error that is drawn once for each episode."""
    self_collision: Literal["all", "apart", "none"] = "apart"
    """Which of its links collide with each other. `apart` leaves out those that overlap with every joint at 0."""
    concave: list[str] = Field(default_factory=list)
    """Links that collide as several convex parts, as hollow jaws must. Elsewhere a mesh collides as its hull."""

    @model_validator(mode="before")
    @classmethod
    def _list_the_wheels(cls, data: Any) -> Any:
        """A robot with nothing but wheels need not name them twice."""
        match data:
            case {"drive": {"left": [*left], "right": [*right]}} if not data.get("joints"):
                return data | {"joints": {str(wheel): {} for wheel in (*left, *right)}}
        return data

    @property
    def wheels(self) -> list[str]:
        return [*self.drive.left, *self.drive.right] if self.drive else []

    @property
    def driven(self) -> dict[str, Joint]:
        """Every joint with a motor: `joints`, then the wheels that it leaves out."""
        return self.joints | {wheel: Joint() for wheel in self.wheels if wheel not in self.joints}


def prefix_of(robot: str) -> str:
    """What goes in front of the ports, links and joints of the robot with this name."""
    return f"{robot}_" if robot else ""
