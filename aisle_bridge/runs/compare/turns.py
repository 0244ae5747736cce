"""Finds the first thing in which two versions of one node's turn differ."""

from collections.abc import Container, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.lockstep.messages import Message, Watermark
from aisle_bridge.runs.recording.turns import HashedImage

STATE = "state"
"""Stands where a port would, for the scene's coordinates."""
_WALL_CLOCK = "t_reset_ms"
_MAX_SHOWN = 80


@dataclass(frozen=True, kw_only=True)
class Difference:
    turn: int
    sim_s: float
    node: str
    port: str | None = None
    env_id: int | None = None
    element: str
    """An index such as `[3]`, a key such as `meta.phase`, or a property such as `shape`."""
    a: str
    b: str

    def __str__(self) -> str:
        where = f"{self.node}/{self.port}" if self.port else self.node
        env = f" of env {self.env_id}" if self.env_id and self.env_id > 0 else ""
        return f"turn {self.turn} ({self.sim_s:g} s), {where}{env}, {self.element}: {self.a} against {self.b}"

    def describe(self) -> dict[str, Any]:
        return asdict(self) | {"message": str(self)}


def compare_openings(
    a: Watermark, a_state: NDArray[Any], b: Watermark, b_state: NDArray[Any], camera_ports: Container[str]
) -> Difference | None:
    """Of the bridge's turn. A joint or a pose says more than the state does, and an image says least."""
    found = compare_marks(a, b, camera_ports)
    if found and found.port not in camera_ports:
        return found
    if a.stamp.turn and a_state.shape != b_state.shape:
        return _difference(a, "shape", a_state.shape, b_state.shape, STATE)
    if a.stamp.turn and a_state.tobytes() != b_state.tobytes():
        for env, (ours, theirs) in enumerate(zip(a_state, b_state, strict=True)):
            if element := _first_element(ours, theirs):
                return _difference(a, *element, STATE, env)
    return found


def compare_marks(a: Watermark, b: Watermark, last: Container[str] = ()) -> Difference | None:
    """Of the ports that both have, those in `last` last. The epoch and wall times do not count."""
    if a.stamp.sim_time_ns != b.stamp.sim_time_ns:
        return _difference(a, "sim_time_ns", a.stamp.sim_time_ns, b.stamp.sim_time_ns)
    ours, theirs = _by_port(a), _by_port(b)
    for port in sorted(ours.keys() & theirs.keys(), key=lambda port: (port in last, port)):
        if len(ours[port]) != len(theirs[port]):
            return _difference(a, "number of messages", len(ours[port]), len(theirs[port]), port)
        for one, other in zip(ours[port], theirs[port], strict=True):
            if element := _first_in_message(one, other):
                return _difference(a, *element, port, one.env_id)
    return _difference(a, "shutdown", a.shutdown, b.shutdown) if a.shutdown != b.shutdown else None


def _difference(
    mark: Watermark, element: str, a: object, b: object, port: str | None = None, env_id: int | None = None
) -> Difference:
    _, turn, sim_time_ns = mark.stamp
    a, b = (text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}..." for text in (str(a), str(b)))
    return Difference(
        turn=turn, sim_s=sim_time_ns / 1e9, node=mark.sender, port=port, env_id=env_id, element=element, a=a, b=b
    )


def _by_port(mark: Watermark) -> Mapping[str, list[Message]]:
    ports: dict[str, list[Message]] = {port: [] for port in mark.closed_outputs}
    for message in sorted(mark.messages, key=lambda m: (m.seq, m.env_id is not None, m.env_id)):
        ports.setdefault(message.port, []).append(message)
    return ports


def _first_in_message(a: Message, b: Message) -> tuple[str, object, object] | None:
    if a.env_id != b.env_id:
        return "env_id", a.env_id, b.env_id
    if isinstance(a, HashedImage) or isinstance(b, HashedImage):
        if a.fingerprint != b.fingerprint:
            return "the image's hash", a.fingerprint.hex(), b.fingerprint.hex()
    elif a.data.shape != b.data.shape:
        return "shape", a.data.shape, b.data.shape
    elif a.data.dtype != b.data.dtype:
        return "dtype", a.data.dtype, b.data.dtype
    elif a.fingerprint != b.fingerprint:
        return _first_element(a.data, b.data)
    if a.meta_json != b.meta_json:
        ours, theirs = a.meta, b.meta
        for key in sorted((ours.keys() | theirs.keys()) - {_WALL_CLOCK}):
            one, other = (repr(meta[key]) if key in meta else "absent" for meta in (ours, theirs))
            if one != other:
                return f"meta.{key}", one, other
    return ("seq", a.seq, b.seq) if a.seq != b.seq else None


def _first_element(a: NDArray[Any], b: NDArray[Any]) -> tuple[str, object, object] | None:
    """By their bits, so that NaN equals itself and the two zeros differ."""
    bits = f"u{a.itemsize}"
    if not (unequal := np.flatnonzero(a.view(bits) != b.view(bits))).size:
        return None
    index = np.unravel_index(unequal[0], a.shape)
    return str([int(axis) for axis in index]) if index else "value", a[index], b[index]
