"""CDR, the form in which DDS carries a message and a recording stores it, and `msg/Watermark.msg` in that form.

Going through ROS's message classes would cost several times as much, and need ROS.
"""

import json
import math
from collections.abc import Container, Sequence
from enum import IntEnum
from functools import lru_cache
from struct import Struct, error, pack, unpack_from
from typing import NamedTuple

import numpy as np

from aisle_bridge.lockstep.messages import Message, Stamp, Watermark

NO_ENV = -2
_COPIED_BYTES = 4096
_NUMBERS = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    "float16",
    "float32",
    "float64",
)
DTYPES = {name: np.dtype(name) for name in _NUMBERS}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}
# Fields are aligned to their size, counted from the end of the four bytes that say "little-endian CDR".
HEADER = b"\0\1\0\0"
_HEAD, _PAYLOAD_HEAD, _COUNT = Struct("<QQqqIB?2x"), Struct("<QQqQi"), Struct("<I")
WORK_AT, WORK_END, SENDER_AT = 24, 32, _HEAD.size
"""Where `work_ns` and `sender` lie in a watermark, counted from the end of the header."""
_PADDING = [bytes(size) for size in range(8)]


class Kind(IntEnum):
    CLOSE = 0
    DATA = 1
    HELLO = 2
    READY = 3
    FAULT = 4


class Envelope(NamedTuple):
    kind: int
    mark: Watermark
    note: str


class _Form(NamedTuple):
    """All of an encoded watermark but its stamps, sequence numbers and data. `fixed` picks those bytes out."""

    fixed: Struct
    fixed_bytes: tuple[bytes, ...]
    sender: str
    note: str
    outputs: tuple[str, ...]
    counts: tuple[int, ...]
    payloads: list[tuple[int, str, str, tuple[int, ...], str, int, int]]
    """Where each begins, its port, dtype, shape and meta, where its data begins, and how long that is."""


_forms: dict[int, tuple[_Form, ...]] = {}
"""The latest forms, by the length of their watermarks."""
_KEPT_LENGTHS, _KEPT_FORMS = 128, 32


def encode(mark: Watermark, kind: Kind = Kind.CLOSE, note: str = "") -> bytes:
    return b"".join(encode_parts(mark, kind, note))


def encode_parts(mark: Watermark, kind: Kind = Kind.CLOSE, note: str = "") -> list[bytes | memoryview]:
    """The bytes in pieces, among which arrays are not copied."""
    return [HEADER, *_fields(mark, kind, note)]


def encode_nested(mark: Watermark) -> bytes:
    """As a field of a larger message, in which it must begin at a multiple of 8."""
    return b"".join(_fields(mark, Kind.CLOSE, ""))


def _fields(mark: Watermark, kind: Kind, note: str) -> list[bytes | memoryview]:
    (epoch, turn, sim_time_ns), sender, outputs, counts, messages, consumed, shutdown, work_ns = mark
    head = _HEAD.pack(epoch, turn, sim_time_ns, work_ns, consumed, kind, shutdown)
    head += _outline(sender, note, outputs, counts, len(messages))
    parts: list[bytes | memoryview] = [head]
    size = len(head)
    for message in messages:
        data, env = message.data, message.env_id
        before = _PADDING[-size % 8] + _PAYLOAD_HEAD.pack(*message.stamp, message.seq, NO_ENV if env is None else env)
        before += _layout(message.port, data.dtype, data.shape, message.meta_json)
        parts += before, data.tobytes() if data.nbytes < _COPIED_BYTES else data.reshape(-1).view(np.uint8).data
        size += len(before) + data.nbytes
    return parts


def decode(raw: bytes, ports: Container[str] | None = None) -> Envelope:
    """Leaves out the payloads of other ports than these. Arrays are views of `raw`. Raises ValueError."""
    try:
        epoch, turn, sim_time_ns, work_ns, consumed, kind, shutdown = _HEAD.unpack_from(raw, len(HEADER))
        _, _, sender, note, outputs, counts, payloads = _form_of(raw)
    except error as cause:
        raise ValueError(f"it is cut short: {cause}") from None
    stamp, messages = Stamp(epoch, turn, sim_time_ns), []
    for at, port, dtype, shape, meta, start, size in payloads:
        if ports is None or port in ports:
            if dtype not in DTYPES or size != math.prod(shape) * DTYPES[dtype].itemsize or start + size > len(raw):
                raise ValueError(f"{port} holds {size} bytes, which is no array of dtype '{dtype}' and shape {shape}")
            _check_meta(port, meta)
            head = _PAYLOAD_HEAD.unpack_from(raw, at)
            sent, env = stamp if head[:3] == stamp else Stamp(*head[:3]), None if head[4] == NO_ENV else head[4]
            messages.append(Message(sent, port, head[3], env, np.ndarray(shape, DTYPES[dtype], raw, start), meta))
    return Envelope(kind, Watermark(stamp, sender, outputs, counts, tuple(messages), consumed, shutdown, work_ns), note)


def _form_of(raw: bytes) -> _Form:
    """A node sends few forms, and recognising one takes a single unpack."""
    known = _forms.get(len(raw), ())
    for form in known:
        if form.fixed.unpack_from(raw) == form.fixed_bytes:
            return form
    form = _parse(raw)
    if sum(map(len, form.fixed_bytes)) < _COPIED_BYTES:
        if len(_forms) >= _KEPT_LENGTHS:
            _forms.clear()
        _forms[len(raw)] = form, *known[: _KEPT_FORMS - 1]
    return form


def _parse(raw: bytes) -> _Form:
    if raw[:2] != HEADER[:2]:
        raise ValueError("it is not little-endian CDR")
    sender, at = read_string(raw, len(HEADER) + SENDER_AT)
    note, at = read_string(raw, at)
    outputs, payloads = [], []
    (count,), at = _COUNT.unpack_from(raw, at), at + 4
    for _ in range(count):
        name, at = read_string(raw, at)
        outputs.append(name)
    counts, at = _read_integers(raw, at, "i")
    (count,), at = _COUNT.unpack_from(raw, at), at + 4
    spans, end = [f"{len(HEADER)}s{SENDER_AT}x{at - len(HEADER) - SENDER_AT}s"], at
    for _ in range(count):
        head = at + (4 - at) % 8
        port, at = read_string(raw, layout := head + _PAYLOAD_HEAD.size)
        dtype, at = read_string(raw, at)
        shape, at = _read_integers(raw, at, "I")
        meta, at = read_string(raw, at)
        (size,), at = _COUNT.unpack_from(raw, at), at + 4
        payloads.append((head, port, dtype, shape, meta, at, size))
        spans.append(f"{layout - end}x{at - layout}s")
        end, at = at, at + size
    fixed = Struct("".join(spans))
    return _Form(fixed, fixed.unpack_from(raw), sender, note, tuple(outputs), counts, payloads)


def encode_string(text: str) -> bytes:
    """With the padding that the next field needs: here, that always begins with a 32-bit integer."""
    raw = text.encode()
    return _COUNT.pack(len(raw) + 1) + raw + bytes(4 - len(raw) % 4)


def encode_strings(texts: Sequence[str]) -> bytes:
    return _COUNT.pack(len(texts)) + b"".join(map(encode_string, texts))


@lru_cache(maxsize=1024)
def _outline(sender: str, note: str, outputs: tuple[str, ...], counts: tuple[int, ...], payloads: int) -> bytes:
    numbers = pack(f"<I{len(counts)}iI", len(counts), *counts, payloads)
    return encode_string(sender) + encode_string(note) + encode_strings(outputs) + numbers


@lru_cache(maxsize=128)
def _layout(port: str, dtype: np.dtype[np.generic], shape: tuple[int, ...], meta: str) -> bytes:
    axes, size = pack(f"<I{len(shape)}I", len(shape), *shape), _COUNT.pack(math.prod(shape) * dtype.itemsize)
    return encode_string(port) + encode_string(_NAMES[dtype]) + axes + encode_string(meta) + size


def read_string(raw: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + _COUNT.unpack_from(raw, at)[0]
    return raw[at + 4 : end - 1].decode(), end + -end % 4


def _read_integers(raw: bytes, at: int, code: str) -> tuple[tuple[int, ...], int]:
    (count,) = _COUNT.unpack_from(raw, at)
    return unpack_from(f"<{count}{code}", raw, at + 4), at + 4 + 4 * count


@lru_cache(maxsize=64)
def _check_meta(port: str, meta: str) -> None:
    try:
        if meta and not isinstance(json.loads(meta), dict):
            raise ValueError("it is another kind of value")
    except (ValueError, RecursionError) as cause:
        raise ValueError(f"the meta of {port} is no JSON object: {cause}") from None
