"""A robot's profile: its identity, joints, capabilities and limits. MoonRobo's robot.json has this shape."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from aisle_bridge.files import CONFIG_DIR, Config, YamlFile
from aisle_bridge.intents.records import BridgeKind, Id, Mode

STOP = "control.emergency.stop"

type GaitName = Literal["walk", "run"]
ALLOWLIST: dict[str, GaitName] = {"control.high.walk": "walk", "control.high.run": "run"}
"""The only capabilities that ever reach a robot, whatever a profile enables."""


def capability_id(name: str) -> str:
    """The full id of a capability that a person typed, who may leave out `control.high.`."""
    return name if "." in name or not name else f"control.high.{name}"


def find_profile(given: str | Path) -> Path:
    """The file of that name if there is one, and otherwise the built-in profile of that name."""
    built_in = {path.name.removesuffix("_profile.yaml"): path for path in CONFIG_DIR.glob("*_profile.yaml")}
    return Path(given) if Path(given).is_file() else built_in.get(str(given), Path(given))


def _is_control(fields: dict[str, Any]) -> bool:
    return fields.get("command_class") in ("HighControl", "LowControl")


class Capability(Config):
    id: Id
    command_class: Literal["Observe", "Simulate", "HighControl", "LowControl"]
    label: str = ""
    enabled: bool = True
    requires_approval: bool = Field(default_factory=_is_control)
    requires_dry_run: bool = Field(default_factory=_is_control)

    @model_validator(mode="after")
    def _motion_needs_evidence(self) -> Self:
        guarded = self.command_class == "HighControl" and self.requires_approval and self.requires_dry_run
        if self.id in ALLOWLIST and not guarded:
            raise ValueError(f"{self.id} moves the robot: it must be HighControl and require a dry-run and an approval")
        return self


class Limits(Config):
    telemetry_freshness_ms: PositiveInt = 250
    heartbeat_ms: PositiveInt = 100
    """A motion ends if the bridge could not supervise it for this long."""
    high_control_max_x_abs: Annotated[float, Field(ge=0)] = 0.25
    high_control_max_yaw_abs: Annotated[float, Field(ge=0)] = 0.5
    high_control_max_duration_ms: PositiveInt = 1500
    dry_run_lifetime_ms: PositiveInt = 300_000
    approval_lifetime_ms: PositiveInt = 60_000
    max_tilt_deg: Annotated[float, Field(gt=0, le=180)] = 25
    healthy_motor_codes: tuple[int, ...] = (0, 1)
    """The vendor's codes that a working motor reports."""
    default_mode: Mode = "read-only"
    """The mode of a bridge that is started without one."""


class Speeds(Config):
    """What `x` = 1 and `yaw` = 1 mean."""

    forward_m_s: PositiveFloat
    turn_rad_s: PositiveFloat


class Gaits(Config):
    walk: Speeds = Speeds(forward_m_s=1.0, turn_rad_s=0.8)
    run: Speeds = Speeds(forward_m_s=2.0, turn_rad_s=1.0)


class RosTopics(Config):
    """Where the `ros2` link finds the robot."""

    cmd_vel: str = "/cmd_vel"
    stamped: bool = False
    """Publish TwistStamped in place of Twist."""
    joint_states: str = "/joint_states"
    imu: str = "/imu"


class BridgeName(Config):
    id: Id
    kind: BridgeKind = "SdkE1"
    config_path: str = ""


class JointName(Config):
    name: Id
    index: int


class Profile(Config):
    id: Id
    label: str = ""
    bridge: BridgeName
    body_radius_m: PositiveFloat | None = None
    """Added around a dry-run's path, for the area to keep clear."""
    joints: tuple[JointName, ...] = ()
    capabilities: tuple[Capability, ...]
    limits: Limits = Limits()
    gaits: Gaits = Gaits()
    ros2: RosTopics = RosTopics()
    profile_version: Literal[1] = 1
    # MoonRobo describes the robot with these. The bridge does not read them.
    kind: str = ""
    platform: str = ""
    model: Any = None
    sensors: Any = None

    @field_validator("joints")
    @classmethod
    def _indexed_from_zero(cls, joints: tuple[JointName, ...]) -> tuple[JointName, ...]:
        if sorted(joint.index for joint in joints) != list(range(len(joints))):
            raise ValueError(f"the indices must be 0 to {len(joints) - 1}, each once")
        return tuple(sorted(joints, key=lambda joint: joint.index))

    @field_validator("capabilities")
    @classmethod
    def _listed_once(cls, capabilities: tuple[Capability, ...]) -> tuple[Capability, ...]:
        if twice := [name for name, count in Counter(each.id for each in capabilities).items() if count > 1]:
            raise ValueError(f"listed more than once: {', '.join(twice)}")
        return capabilities

    def capability(self, name: str) -> Capability | None:
        return next((each for each in self.capabilities if each.id == name), None)


def load_profile(given: str | Path) -> Profile:
    return YamlFile(find_profile(given)).parse(Profile)
