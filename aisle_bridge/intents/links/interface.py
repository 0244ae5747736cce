"""The base class of every link: what the bridge needs of a robot."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from aisle_bridge.files import Config
from aisle_bridge.intents.paths import PlanarPose, kinematic_prediction
from aisle_bridge.intents.profile import GaitName, Profile
from aisle_bridge.intents.records import BridgeKind, Mode, Prediction, TelemetryFrame


@dataclass(frozen=True)
class Motion:
    """A walk or run with its defaults filled in. Evidence matches when these are equal."""

    intent_id: str
    capability: str
    gait: GaitName
    x: float
    yaw: float
    duration_ms: int

    def __str__(self) -> str:
        return f"{self.gait} with x={self.x} and yaw={self.yaw} for {self.duration_ms} ms"


@dataclass(frozen=True)
class MotionEnd:
    """How a motion ended. `outcome` is `completed` or a code."""

    outcome: str
    detail: str = ""


@dataclass(frozen=True)
class LinkSetup:
    """What a link is opened with. `options` is an instance of its class's `Options`."""

    mode: Mode
    state: Path
    options: Any


class RobotLink(ABC):
    """The connection to one robot. Failures are raised as LinkError.

    `start`, `tick` and `stop` are called one at a time and never in read-only mode. They must return at once, since
    an emergency stop waits for them. The other methods can be called from any thread at any time.
    """

    name: str
    """What `--link` calls it. The bridge sets it."""
    kind: BridgeKind
    default_profile: ClassVar[str | Path | None] = None
    """The profile that is used if none is given: a built-in name or a file."""
    cannot_command = ""
    """Why this link, as it was set up, can only be read."""
    confirms_stops = True
    """False if `stop` can succeed although nothing acts on it. Then every restart begins with a stop."""

    class Options(Config):
        """The link's own settings. A link that has any declares them in a class of this name."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile

    @classmethod
    def open(cls, profile: Profile, setup: LinkSetup) -> Self:
        """Connects to the robot. In read-only mode it must not write to it."""
        return cls(profile)

    @abstractmethod
    def age_ms(self) -> int | None:
        """How long ago the robot was last heard, or None if never. Returns at once."""

    @abstractmethod
    def frame(self) -> TelemetryFrame | None:
        """The latest telemetry, however old. Returns at once. The gate reads the tilt and the faults from it."""

    @abstractmethod
    def start(self, motion: Motion) -> list[str]:
        """Commands the motion, and returns what the receipt lists as artifacts."""

    @abstractmethod
    def stop(self, intent_id: str) -> None:
        """Commands zero motion, moving or not. `intent_id` names this stop."""

    def tick(self) -> MotionEnd | None:
        """The heartbeat, every 10 ms of a motion. Returns how the motion ended, if the link has ended it itself."""
        return None

    def supports(self, capability: str) -> bool:
        return True

    def why_not_ready(self, motion: Motion) -> str | None:
        """Why the robot cannot make this motion now, apart from what the gate checks."""
        return None

    def wait_until_ready(self) -> None:  # noqa: B027
        """Blocks, briefly, until the link has connected and the last stop has had time to reach the robot."""

    def velocity(self, motion: Motion) -> tuple[float, float]:
        """The motion in m/s forward and rad/s to the left."""
        speeds = getattr(self.profile.gaits, motion.gait)
        return motion.x * speeds.forward_m_s, motion.yaw * speeds.turn_rad_s

    def predict(self, motion: Motion) -> Prediction:
        """The dry-run, which may block. A link that can simulate its robot overrides it."""
        return self.estimate(motion)

    def estimate(self, motion: Motion) -> Prediction:
        """The arc of the commanded velocity."""
        distance_m, turn_rad = (rate * motion.duration_ms / 1000 for rate in self.velocity(motion))
        return kinematic_prediction(distance_m, turn_rad, self.profile.body_radius_m)

    def pose(self) -> PlanarPose | None:
        """Where a simulated robot is in its world, with a heading that does not wrap. Returns at once."""
        return None

    def close(self) -> None:  # noqa: B027
        """Frees what the link holds. Any motion has been stopped by then."""
