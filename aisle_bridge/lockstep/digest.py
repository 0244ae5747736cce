"""The hash that two runs share exactly when they were the same run."""

import hashlib
import struct
from typing import Any

from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from aisle_bridge.lockstep.messages import Stamp

_STAMP, _VALUE = struct.Struct("<Qq"), struct.Struct("<i16s")


class Digest:
    """SHA-256 over each turn's id, time and values. A value enters as its XXH3-128, which keeps up with images."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def open_turn(self, stamp: Stamp) -> None:
        self._hash.update(_STAMP.pack(stamp.turn, stamp.sim_time_ns))

    def add(self, port: str, env: int, data: NDArray[Any] | bytes) -> None:
        self._hash.update(port.encode() + _VALUE.pack(env, xxh3_128_digest(data)))  # type: ignore[arg-type]

    def hex(self) -> str:
        return self._hash.hexdigest()
