"""The time that /clock shows, and its form in messages."""

from dataclasses import dataclass
from typing import Any

from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from aisle_bridge.lockstep.messages import Stamp


def time_message(time_ns: int) -> Any:
    return Time(sec=time_ns // 10**9, nanosec=time_ns % 10**9)


def header(time_ns: int, frame: str = "") -> Any:
    return Header(stamp=time_message(time_ns), frame_id=frame)


def nanoseconds(message: Any) -> int:
    """Of a Time or a Duration."""
    return int(message.sec * 10**9 + message.nanosec)


@dataclass
class RosTime:
    """Simulated time plus an offset, so that it never goes back: a node's later run goes on where its last ended."""

    epoch: int = 0
    offset_ns: int = 0
    now_ns: int = 0

    def move_to(self, stamp: Stamp) -> None:
        if stamp.epoch != self.epoch:
            self.epoch, self.offset_ns = stamp.epoch, self.now_ns
        self.now_ns = self.offset_ns + stamp.sim_time_ns

    def jump_to(self, now_ns: int, stamp: Stamp) -> None:
        """Moves on while the scene stands still in the turn of `stamp`."""
        self.epoch, self.offset_ns, self.now_ns = stamp.epoch, now_ns - stamp.sim_time_ns, now_ns
