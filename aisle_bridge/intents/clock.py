"""The bridge's own time. Lifetimes and deadlines never read the wall clock, which can step."""

import time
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

    def unwound_ms(self) -> int:
        """The wall clock, or what it would read had it not been set back. For dating other programs' files."""
        now, wall_ms = self._started
        return max(self.wall_ms(), wall_ms + int((self.now() - now) * 1000))
