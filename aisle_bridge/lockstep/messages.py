"""What crosses between nodes inside a turn."""

import json
from typing import Any, NamedTuple

from numpy.typing import NDArray

BRIDGE = "bridge"
"""The node name under which a graph refers to the scene."""

ALL_ENVS = -1
"""The `env_id` of a batched message, whose data has one row for each env."""


class Stamp(NamedTuple):
    """Names one turn. Epoch 0 means unstamped; turn 0 and time 0 are real."""

    epoch: int
    turn: int
    sim_time_ns: int


class Message(NamedTuple):
    """One value on one port. `data` is read-only, so it may be kept."""

    stamp: Stamp
    port: str
    seq: int
    env_id: int | None
    data: NDArray[Any]
    meta_json: str = ""

    @property
    def meta(self) -> dict[str, Any]:
        """The sender's keyword values, decoded anew so that no consumer sees another's edits."""
        return json.loads(self.meta_json) if self.meta_json else {}

    @property
    def time(self) -> float:
        """Simulated seconds at which it was sent."""
        return self.stamp.sim_time_ns / 1e9


class Watermark(NamedTuple):
    """A node's word that it has sent everything for a turn."""

    stamp: Stamp
    sender: str
    closed_outputs: tuple[str, ...]
    """Every output of the sender, in lexical order."""
    emitted_counts: tuple[int, ...]
    messages: tuple[Message, ...] = ()
    """Those of the counted messages that ride along. The rest arrive on their own, sooner or later."""
    consumed: int = 0
    """How many input messages the sender handled, which exposes a node that closed without waiting for them."""
    shutdown: bool = False
    work_ns: int = 0
    """Wall time spent on the turn. It is only ever reported."""


def encode_meta(meta: dict[str, Any]) -> str:
    """Canonical JSON, so that a value reads the same in process and after a trip over the wire."""
    return _encode(meta) if meta else ""


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False, default=_plain).encode
