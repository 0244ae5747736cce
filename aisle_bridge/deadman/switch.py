"""Decides whether a motion may go on. It reads no clock, and once a motion has ended nothing resumes it."""

from dataclasses import dataclass


@dataclass
class LeasedMotion:
    """A motion that lasts until `ends`, as long as the bridge keeps moving `lease` forward.

    Both are seconds on the machine's monotonic clock, so a message that was held up cannot lengthen the motion.
    """

    number: int
    gait: str
    x: float
    yaw: float
    ends: float
    lease: float


class DeadManSwitch:
    def __init__(self) -> None:
        self.motion: LeasedMotion | None = None
        self.ended: tuple[int, str, str] | None = None
        """The last motion that ended: its number, its outcome and a sentence."""

    def renew(self, lease: float, now: float) -> None:
        """Extends the lease, unless it has already run out."""
        if self.motion and now < self.motion.lease:
            self.motion.lease = lease

    def end(self, outcome: str, detail: str = "") -> None:
        if self.motion:
            self.ended, self.motion = (self.motion.number, outcome, detail), None

    def allowed(self, now: float) -> LeasedMotion | None:
        """The motion to command now. None means a stop."""
        if self.motion and now >= min(self.motion.ends, self.motion.lease):
            if self.motion.ends <= self.motion.lease:
                self.end("completed")
            else:
                self.end("heartbeat-missed", "The link process stopped the robot, since the bridge fell silent.")
        return self.motion
