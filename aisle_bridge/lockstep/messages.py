"""The messages that nodes exchange within a turn."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray
from xxhash import xxh3_128_digest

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

    @property
    def fingerprint(self) -> bytes:
        """A hash of the bytes of `data`."""
        return fingerprint(self.data)


class Image(NamedTuple):
    pixels: NDArray[Any]
    fingerprint: bytes


type Drawing = Callable[[], Mapping[str, Image]]
"""Images by port that are being drawn. Calling it waits for them."""


class Picture(Message):
    """A camera's message. Its pixels are drawn while the turn goes on, and only reading them waits for that."""

    __slots__ = ()

    @classmethod
    def of(cls, stamp: Stamp, port: str, seq: int, env_id: int, drawing: Drawing, meta_json: str) -> "Picture":
        return tuple.__new__(cls, (stamp, port, seq, env_id, drawing, meta_json))

    @property
    def data(self) -> NDArray[Any]:
        return self._image.pixels

    @property
    def fingerprint(self) -> bytes:
        return self._image.fingerprint

    @property
    def _image(self) -> Image:
        drawing: Drawing = self[4]  # type: ignore[assignment]
        return drawing()[self.port]


class Watermark(NamedTuple):
    """The message with which a node closes a turn. It says how many messages the node sent on each output."""

    stamp: Stamp
    sender: str
    closed_outputs: tuple[str, ...]
    """Every output of the sender, in lexical order."""
    emitted_counts: tuple[int, ...]
    messages: tuple[Message, ...] = ()
    """The counted messages that travel inside the watermark. The rest arrive on their own, sooner or later."""
    consumed: int = 0
    """How many input messages the sender handled, which exposes a node that closed without waiting for them."""
    shutdown: bool = False
    work_ns: int = 0
    """Wall time spent on the turn. It is only ever reported."""


fingerprint: Callable[[NDArray[Any] | bytes], bytes] = xxh3_128_digest
"""XXH3-128, which is fast enough to hash every image."""


def encode_meta(meta: dict[str, Any]) -> str:
    """Canonical JSON, so that a value reads the same in process and after a trip over the wire."""
    return encode_json(meta) if meta else ""


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


encode_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False, default=_plain).encode
