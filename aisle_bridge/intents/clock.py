"""The bridge's own time. Lifetimes, deadlines and waits never follow the wall clock, which can be set back."""

import time
from collections.abc import Callable
from pathlib import Path


class Clock:
    def __init__(self) -> None:
        self.boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        self._started = (self.now(), self.wall_ms())

    def now(self) -> float:
        """Seconds since `boot`, suspension included. Every process of one boot reads the same value."""
        return time.clock_gettime(time.CLOCK_BOOTTIME)

    def wall_ms(self) -> int:
        """The time written into records."""
        return time.time_ns() // 1_000_000

    def forward_wall_ms(self) -> int:
        """The wall clock, or what it would read had it not been set back. For dating other programs' files."""
        now, wall_ms = self._started
        return max(self.wall_ms(), wall_ms + int((self.now() - now) * 1000))


def wait_until(condition: Callable[[], object], timeout_s: float, poll_s: float = 0.005) -> bool:
    """Returns whether the condition came true in time.

    Use it in place of a timeout on an Event, Condition, Lock, Queue, Future or Thread. On a Python that was built
    without `sem_clockwait` those follow the wall clock, so setting it back lengthens them. `time.sleep` never does.
    """
    deadline = time.monotonic() + timeout_s
    while not condition():
        if (left_s := deadline - time.monotonic()) <= 0:
            return False
        time.sleep(min(poll_s, left_s))
    return True
