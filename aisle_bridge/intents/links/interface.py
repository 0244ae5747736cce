"""What the bridge needs of a robot."""

import cmath
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from aisle_bridge.intents.profile import Gait, Profile
from aisle_bridge.intents.records import BridgeKind, Prediction, TelemetryFrame


@dataclass(frozen=True)
class Motion:
    """A walk or run with its defaults filled in. Evidence matches when these are equal."""

    intent_id: str
    capability: str
    gait: Gait
    x: float
    yaw: float
    duration_ms: int

    def __str__(self) -> str:
        return f"{self.gait} with x={self.x} and yaw={self.yaw} for {self.duration_ms} ms"


@dataclass(frozen=True)
class Ending:
    """How a motion ended. `outcome` is `completed` or a code."""

    outcome: str
    detail: str = ""


class Link(ABC):
    """One robot. Failures are raised as LinkError.

    `start`, `tick` and `stop` are called one at a time and never in read-only mode. They must return at once, since
    an emergency stop waits for them. The other methods can be called from any thread at any time.
    """

    name: str
    kind: BridgeKind
    cannot_command = ""
    """Why this link, as it was set up, can only be read."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile

    @abstractmethod
    def age_ms(self) -> int | None:
        """How long ago the robot was last heard, or None if never. Returns at once."""

    @abstractmethod
    def frame(self) -> TelemetryFrame | None:
        """The latest telemetry, however old. Returns at once."""

    @abstractmethod
    def start(self, motion: Motion) -> list[str]:
        """Commands the motion, and returns what the receipt lists as artifacts."""

    @abstractmethod
    def stop(self, intent_id: str) -> None:
        """Commands zero motion, moving or not. `intent_id` names this stop."""

    def tick(self) -> Ending | None:
        """The heartbeat, every 10 ms of a motion. Returns an ending if the link has ended the motion itself."""
        return None

    def supports(self, capability: str) -> bool:
        return True

    def objection(self, motion: Motion) -> str | None:
        """Why the robot cannot make this motion now."""
        return None

    def wait_until_ready(self) -> None:  # noqa: B027
        """Blocks, briefly, until the last stop has had time to reach the robot."""

    def velocity(self, motion: Motion) -> tuple[float, float]:
        """The motion in m/s forward and rad/s to the left."""
        speeds = getattr(self.profile.gaits, motion.gait)
        return motion.x * speeds.forward_m_s, motion.yaw * speeds.turn_rad_s

    def rehearse(self, motion: Motion) -> Prediction:
        """The dry-run, which may block. This one follows the arc of the commanded velocity."""
        distance, heading = (rate * motion.duration_ms / 1000 for rate in self.velocity(motion))
        half = heading / 2
        end = cmath.rect(distance * (math.sin(half) / half if half else 1), half)
        summary = (
            f"Kinematic estimate: {end.real:.3f} m forward, {end.imag + 0:.3f} m left, turning "
            f"{math.degrees(heading):.1f} degrees. No physics was simulated: balance and obstacles are not checked."
        )
        return Prediction(method="kinematic", summary=summary, forward_m=end.real, left_m=end.imag, heading_rad=heading)

    def close(self) -> None:  # noqa: B027
        """Frees what the link holds. Any motion has been stopped by then."""
