"""The time that /clock shows, and its form in messages."""

from dataclasses import dataclass
from typing import Any

from aisle_bridge.lockstep.messages import Stamp
from aisle_bridge.ros.common.messages import to_message
from aisle_bridge.topics import header_fields, time_fields


def time_message(time_ns: int) -> Any:
    return to_message("builtin_interfaces/Time", time_fields(time_ns))


def header(time_ns: int, frame: str = "") -> Any:
    return to_message("std_msgs/Header", header_fields(time_ns, frame))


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
