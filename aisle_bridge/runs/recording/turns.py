"""The layout of a recording's two messages, `msg/RecordedTurn.msg` and `sensor_msgs/msg/JointState`."""

from collections.abc import Container, Sequence
from functools import cached_property
from itertools import pairwise
from struct import Struct, error, pack, unpack_from
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.errors import AisleError
from aisle_bridge.files import CONFIG_DIR
from aisle_bridge.lockstep import cdr
from aisle_bridge.lockstep.messages import BRIDGE, Message, Stamp, Watermark

TURNS, TURN_TYPE = "/aisle/turns", "aisle_bridge/msg/RecordedTurn"
JOINTS, JOINTS_TYPE = "/joint_states", "sensor_msgs/msg/JointState"
MAX_TURN_BYTES = 1 << 30
BODY = len(cdr.HEADER) + 32
"""Where a turn's message goes on after its chain."""
_HEAD, _TIME = Struct("<QQqII"), Struct("<4siI")
_EPOCH_END = 8
_NEXT_TYPE = f"\n{'=' * 80}\nMSG: "

JOINTS_SCHEMA = _NEXT_TYPE.join((
    "std_msgs/Header header\nstring[] name\nfloat64[] position\nfloat64[] velocity\nfloat64[] effort",
    "std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id",
    "builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n",
))  # fmt: skip


class DamagedRecording(AisleError):
    code = "DAMAGED_RECORDING"


class HashedImage(Message):
    """An image of which only the fingerprint was kept, as its `data`."""

    __slots__ = ()

    @property
    def fingerprint(self) -> bytes:
        return self.data.tobytes()


def turn_schema() -> str:
    root, *parts = (CONFIG_DIR / "msg" / f"{name}.msg" for name in ("RecordedTurn", "Watermark", "Payload", "Stamp"))
    return _NEXT_TYPE.join((root.read_text(), *(f"aisle_bridge/{part.stem}\n{part.read_text()}" for part in parts)))


def encode_body(stamp: Stamp, state: NDArray[np.float64], marks: Sequence[Watermark]) -> bytes:
    """All of a turn's message that follows its chain."""
    parts, offsets = list[bytes](), []
    at = BODY + _HEAD.size + state.nbytes + 4 * len(marks) + 8
    for mark in marks:
        padding, raw = (4 - at) % 8, cdr.encode_nested(mark)
        parts += bytes(padding), raw
        offsets.append(at := at + padding)
        at += len(raw)
    index = pack(f"<{len(marks) + 2}I", len(marks), *offsets, len(marks))
    return b"".join((_HEAD.pack(*stamp, len(state), state.size), state.tobytes(), index, *parts))


class JointStates:
    """Encodes the positions of these joints."""

    def __init__(self, names: Sequence[str]) -> None:
        fixed = cdr.encode_string("") + cdr.encode_strings(names) + pack("<I", len(names))
        self._fixed = fixed + bytes(len(fixed) % 8)

    def encode(self, sim_time_ns: int, positions: NDArray[np.float64]) -> bytes:
        return b"".join(
            (_TIME.pack(cdr.HEADER, *divmod(sim_time_ns, 10**9)), self._fixed, positions.tobytes(), bytes(8))
        )


class Turn:
    """A recorded turn. Only what is asked for is decoded, and that can raise DamagedRecording."""

    def __init__(self, raw: bytes, joints: bytes, hashed_ports: Container[str]) -> None:
        self._raw, self._joints, self._hashed_ports = raw, joints, hashed_ports
        epoch, turn, sim_time_ns, self._n_envs, self._n_state = _HEAD.unpack_from(raw, BODY)
        self.stamp = Stamp(epoch, turn, sim_time_ns)
        at = BODY + _HEAD.size + 8 * self._n_state
        self._offsets = (*unpack_from(f"<{unpack_from('<I', raw, at)[0]}I", raw, at + 4), len(raw))

    @property
    def state(self) -> NDArray[np.float64]:
        """A row for each env."""
        if not self._n_envs or self._n_state % self._n_envs:
            raise self._damaged(ValueError("its state has no row for each env"))
        return np.frombuffer(self._raw, np.float64, self._n_state, BODY + _HEAD.size).reshape(self._n_envs, -1)

    def joints(self, count: int) -> NDArray[Any] | None:
        """Those of env 0. Turn 0 has none."""
        at = len(self._joints) - 8 - 8 * count
        return np.frombuffer(self._joints, np.float64, count, at) if at > 0 else None

    @property
    def senders(self) -> list[str]:
        """Who closed the turn, in the order of the graph's flow. The last turn of a failed run may lack some."""
        return list(self._spans)

    def work_ns(self) -> dict[str, int]:
        raw = self._raw
        return {
            sender: int.from_bytes(raw[at + cdr.WORK_AT : at + cdr.WORK_END], "little", signed=True)
            for sender, (at, _) in self._spans.items()
        }

    def mark(self, sender: str) -> Watermark | None:
        if sender not in self._spans:
            return None
        at, end = self._spans[sender]
        try:
            mark = cdr.decode(cdr.HEADER + self._raw[at:end]).mark
        except ValueError as cause:
            raise self._damaged(cause) from None
        if sender == BRIDGE and self._hashed_ports:
            ports = self._hashed_ports
            return mark._replace(messages=tuple([HashedImage(*m) if m.port in ports else m for m in mark.messages]))
        return mark

    def content(self) -> bytes:
        """Its bytes without the epoch and the work times. Turns with equal content are the same turn."""
        raw, offsets = self._raw, self._offsets
        cuts = (BODY, *(cut for at in offsets[:-1] for cut in (at + cdr.WORK_AT, at + cdr.WORK_END)), len(raw))
        kept = b"".join([raw[at:end] for at, end in zip(cuts[::2], cuts[1::2], strict=True)])
        stamp = raw[BODY : BODY + cdr.WORK_AT]
        return kept.replace(stamp, bytes(_EPOCH_END) + stamp[_EPOCH_END:])

    @cached_property
    def _spans(self) -> dict[str, tuple[int, int]]:
        raw, spans = self._raw, {}
        try:
            for at, end in pairwise(self._offsets):
                spans[cdr.read_string(raw, at + cdr.SENDER_AT)[0]] = at, end
        except (error, ValueError) as cause:
            raise self._damaged(cause) from None
        return spans

    def _damaged(self, cause: Exception) -> DamagedRecording:
        return DamagedRecording(f"turn {self.stamp.turn} of the recording is malformed: {cause}")
