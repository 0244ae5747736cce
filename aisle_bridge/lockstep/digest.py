"""A run's digest: a hash of its states, commands and images, which is equal only for two identical runs."""

import hashlib
import struct
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray
from xxhash import xxh3_128

from aisle_bridge.lockstep.messages import ALL_ENVS, Picture, Stamp, fingerprint

_STAMP, _VALUE = struct.Struct("<Qq"), struct.Struct("<i16s")
_TURN = struct.Struct("<Qq5si16s")


class Digest:
    """SHA-256 over each turn's id, time and the fingerprints of its values.

    Images have a hash of their own, which runs one frame behind, so that a turn need not wait for its pixels.
    """

    def __init__(self) -> None:
        self._values, self._images, self._states = hashlib.sha256(), hashlib.sha256(), xxh3_128()
        self._unfinished: Sequence[Picture] = ()

    def open_first_turn(self, stamp: Stamp) -> None:
        self._values.update(_STAMP.pack(stamp.turn, stamp.sim_time_ns))

    def open_turn(self, stamp: Stamp, state: NDArray[Any]) -> None:
        opening = _TURN.pack(stamp.turn, stamp.sim_time_ns, b"state", ALL_ENVS, fingerprint(state))
        self._values.update(opening)
        self._states.update(opening)

    def add(self, port: str, env: int, data: NDArray[Any] | bytes) -> None:
        self._values.update(port.encode() + _VALUE.pack(env, fingerprint(data)))

    def add_pictures(self, pictures: Sequence[Picture]) -> None:
        """Takes one turn's images, and hashes the previous ones. That wait keeps drawing from falling behind."""
        for picture in self._unfinished:
            when = _STAMP.pack(picture.stamp.turn, picture.stamp.sim_time_ns)
            self._images.update(when + picture.port.encode() + _VALUE.pack(picture.env_id, picture.fingerprint))
        self._unfinished = pictures

    def hex(self) -> str:
        self.add_pictures(())
        return hashlib.sha256(self._values.digest() + self._images.digest()).hexdigest()

    def trajectory(self) -> str:
        """A hash of the states and images alone. Two seeds share it if the seed changed nothing in the scene."""
        self.add_pictures(())
        return fingerprint(self._states.digest() + self._images.digest()).hex()
