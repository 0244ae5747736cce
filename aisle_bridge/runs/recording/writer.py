"""Writes a run's recording, some turns behind the run."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import Writer
from numpy.typing import NDArray

from aisle_bridge.lockstep import cdr
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.inbox import TurnMessages
from aisle_bridge.lockstep.messages import BRIDGE, Message, Picture, Stamp, Watermark
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.recording import turns
from aisle_bridge.runs.recording.manifest import (
    ENDING,
    FILE_NAME,
    FORMAT,
    MANIFEST,
    Ending,
    Manifest,
    extend_chain,
)
from aisle_bridge.runs.runtime.interrupts import uninterrupted
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph

BATCH, LAG = 32, 8
"""Turns are encoded in batches, which is cheaper, and late enough for their images to have been drawn."""
FLUSH_S = 0.5
"""What a killed run can lose, in wall time. It also bounds the images that a slow run keeps waiting."""
MAX_HELD_BYTES, _TURN_BYTES = 8 << 20, 2048
"""How much of a run stays in memory while it may not be wanted, and about what a turn takes without its data."""


class RecordingFile:
    """The MCAP file and its hash chain. It raises OSError."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self._file = path.open("xb")
        self._writer: Any = Writer(self._file, enable_data_crcs=True)
        self._writer.start("ros2", "aisle_bridge")
        text = manifest.model_dump_json(by_alias=True)
        self._writer.add_metadata(MANIFEST, {"format": FORMAT, "json": text})
        self._chain = extend_chain(b"", text.encode())
        self._joint_states = turns.JointStates(manifest.joints)
        self._turns = self._channel(turns.TURNS, turns.TURN_TYPE, turns.turn_schema())
        self._joints = self._channel(turns.JOINTS, turns.JOINTS_TYPE, turns.JOINTS_SCHEMA)

    def add(
        self, stamp: Stamp, state: NDArray[np.float64], joints: NDArray[np.float64] | None, marks: Sequence[Watermark]
    ) -> None:
        when, body, positions = stamp.sim_time_ns, turns.encode_body(stamp, state, marks), b""
        if len(body) > turns.MAX_TURN_BYTES:
            raise OSError(f"turn {stamp.turn} holds more than {turns.MAX_TURN_BYTES >> 20} MiB")
        if joints is not None:
            positions = self._joint_states.encode(when, joints)
            self._writer.add_message(self._joints, when, positions, when)
        self._chain = extend_chain(self._chain, positions, body)
        self._writer.add_message(self._turns, when, b"".join((cdr.HEADER, self._chain, body)), when)

    def flush(self) -> None:
        self._writer.flush()

    def finish(self, ending: Ending) -> None:
        text = ending.model_dump_json()
        self.flush()
        self._writer.add_metadata(ENDING, {"json": text, "chain": extend_chain(self._chain, text.encode()).hex()})
        self._writer.finish()
        self._file.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with suppress(OSError):  # After `finish` nothing is left to write, and without it the run has already failed.
            self._file.close()

    def _channel(self, topic: str, kind: str, schema: str) -> int:
        registered = self._writer.register_schema(kind, "ros2msg", schema.encode())
        return int(self._writer.register_channel(topic, "cdr", registered))


class Recorder:
    """Any method raises a Fault if the file cannot be written.

    With `hold`, a short run is written only by `finish`, so that a run that nobody wants costs almost nothing.
    """

    def __init__(
        self, loaded: LoadedGraph, settings: RunSettings, manifest: Callable[[], Manifest], hold: bool = False
    ) -> None:
        assert settings.out
        plan = loaded.project.plan
        self._path, self._scene = settings.out / FILE_NAME, loaded.scene
        self._hashes_images = bool(loaded.project.camera_ports) and not settings.full_images
        self.cpu_ns = 0
        """CPU time spent on writing."""
        self._participants, self._joints_port = plan.flow, loaded.scene.contract.first_state
        self._waiting: list[tuple[TurnMessages, NDArray[Any], NDArray[Any]]] = []
        self._turn, self._flushed, self._whole = -1, time.monotonic(), True
        self._manifest, self._held_bytes = manifest, 0
        self.holding = hold and not loaded.project.camera_ports
        if not self.holding:
            self._open()

    def add(self, opened: TurnMessages) -> None:
        """Takes a turn as it opens. What the nodes send in it is read from `opened` later."""
        self._turn += 1
        self._waiting.append((opened, self._scene.state(), self._scene.read(self._joints_port)))
        if self.holding:
            for mark in self._waiting[-2][0].marks.values() if self._turn else ():
                for message in mark.messages:
                    self._held_bytes += message.data.nbytes + len(message.meta_json)
            if self._held_bytes + self._turn * _TURN_BYTES < MAX_HELD_BYTES:
                return
            self._open()
        if len(self._waiting) > LAG and self._hashes_images:  # lets the renderer have its memory back
            marks = self._waiting[-1 - LAG][0].marks
            marks[BRIDGE] = _with_hashes(marks[BRIDGE])
        if time.monotonic() > self._flushed + FLUSH_S:
            with self._writing():
                self._write(len(self._waiting) - 1)
                self._file.flush()
            self._flushed = time.monotonic()
        elif len(self._waiting) >= BATCH + LAG:
            self.catch_up(BATCH)

    def catch_up(self, batch: int) -> None:
        if len(self._waiting) >= batch + LAG:
            with self._writing():
                self._write(batch)

    def finish(self, ending: Ending) -> None:
        """Writes the rest, with as much as there is of the last turn."""
        if self.holding:
            self._open()
        if self._whole:
            with self._writing():
                self._write(len(self._waiting))
                self._file.finish(ending)

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def _open(self) -> None:
        self.holding = False
        with self._writing():
            self._file = RecordingFile(self._path, self._manifest())
            self._file.flush()

    def _write(self, count: int) -> None:
        batch, self._waiting = self._waiting[:count], self._waiting[count:]
        for sent, state, joints in batch:
            opening = sent.marks[BRIDGE]
            marks = [_with_hashes(opening) if self._hashes_images else opening]
            for name in self._participants:
                if mark := sent.marks.get(name):
                    marks.append(_with_messages(sent, mark) if sent.has_loose_messages else mark)
            if opening.stamp.turn:
                self._file.add(opening.stamp, state.astype(np.float64), joints[0].astype(np.float64), marks)
            else:  # Until its first reset, the scene holds whatever an earlier run left.
                self._file.add(opening.stamp, np.empty((len(state), 0)), None, marks)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """If writing is cut short, nothing more is added, so that the file stays valid as far as it goes."""
        with uninterrupted():
            self._whole, began = False, time.thread_time_ns()
            try:
                yield
            except OSError as error:
                cause = f"{self._path} cannot be written: {error.strerror or error}"
                raise Fault(Code.RECORDING_FAILED, BRIDGE, None, max(self._turn, 0), cause) from None
            self._whole = True
            self.cpu_ns += time.thread_time_ns() - began


def _with_hashes(mark: Watermark) -> Watermark:
    if not any(type(message) is Picture for message in mark.messages):
        return mark
    messages = [
        Message(*m[:4], np.frombuffer(m.fingerprint, np.uint8), m.meta_json) if type(m) is Picture else m
        for m in mark.messages
    ]
    return mark._replace(messages=tuple(messages))


def _with_messages(sent: TurnMessages, mark: Watermark) -> Watermark:
    """A watermark with all its messages, also those that travelled on their own."""
    return mark._replace(messages=tuple([m for port in mark.closed_outputs for m in sent.ordered((mark.sender, port))]))
