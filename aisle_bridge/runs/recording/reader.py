"""Reads a recording in one pass and constant memory. It imports and runs nothing that the file names."""

import os
import struct
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, cast

import zstandard
from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, Chunk, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep import cdr
from aisle_bridge.lockstep.commands import read_commands
from aisle_bridge.lockstep.contract import EPISODE_RESULT, RESET, Contract
from aisle_bridge.lockstep.messages import Message as TurnMessage
from aisle_bridge.lockstep.messages import Stamp, Watermark
from aisle_bridge.lockstep.outcomes import Episode, EpisodeLog
from aisle_bridge.runs.recording.manifest import ENDING, FILE_NAME, FORMAT, MANIFEST, Ending, Manifest, extend_chain
from aisle_bridge.runs.recording.turns import BODY, JOINTS, MAX_TURN_BYTES, TURNS, DamagedRecording, Turn

_MAX_RECORD_BYTES = MAX_TURN_BYTES + (16 << 20)
_MALFORMED = (McapError, ValueError, KeyError, OverflowError, MemoryError, struct.error, zstandard.ZstdError)


class NotARecording(AisleError):
    code = "NOT_A_RECORDING"


class Recording:
    """A run's file or folder. The constructor checks the whole file, and raises DamagedRecording or NotARecording."""

    manifest: Manifest

    def __init__(self, run: Path | str) -> None:
        run = Path(run)
        self.path = run / FILE_NAME if run.is_dir() else run
        if not self.path.is_file():
            raise NotARecording(f"there is no recording {self.path}")
        self.ending: Ending | None = None
        self.last: Stamp | None = None
        for turn in self._read():
            self.last = turn.stamp

    @property
    def status(self) -> str:
        return self.ending.status if self.ending else "incomplete"

    @property
    def length(self) -> int:
        """In turns."""
        return self.last.turn + 1 if self.last else 0

    @cached_property
    def episodes(self) -> list[Episode]:
        """Each episode and how it ended. `count_episodes` sums them up."""
        if self.ending and self.ending.episodes is not None:
            return self.ending.episodes
        return self._episodes_from_turns() if self.last else []

    def bridge_inputs(self, turn: Turn, names: Iterable[str] | None = None) -> dict[str, list[TurnMessage]]:
        """What the bridge got in a turn on these inputs, or on all. An input whose sender did not close is absent."""
        edges, marks = self.manifest.graph.bridge.inputs, dict[str, Watermark | None]()
        found = {}
        for name in edges if names is None else [name for name in names if name in edges]:
            edge = edges[name]
            if edge.node not in marks:
                marks[edge.node] = turn.mark(edge.node)
            if mark := marks[edge.node]:
                found[name] = [message for message in mark.messages if message.port == edge.port]
        return found

    def _episodes_from_turns(self) -> list[Episode]:
        assert self.last
        log = EpisodeLog(self.manifest.graph, self.manifest.bridge_info["dt"])
        contract = Contract(dt_ns=0, n_envs=self.manifest.n_envs, ports={}, commands={})
        for turn in self.turns():
            is_last = turn.stamp == self.last
            if is_last and self.status != "finished":
                break  # it was never committed
            inputs = self.bridge_inputs(turn, (RESET, EPISODE_RESULT))
            commands = read_commands(contract, [(name, name, sent) for name, sent in inputs.items() if sent])
            for result in commands.results:
                log.judge(result, turn.stamp)
            if is_last:
                log.finish(turn.stamp)
            else:
                for reset in commands.resets:
                    log.reset(reset.env, reset.seed, turn.stamp)
        return log.episodes(self.last)

    def turns(self) -> Iterator[Turn]:
        """Those that were there when it was opened, since its run may still be going on."""
        for _, turn in zip(range(self.length), self._read(), strict=False):
            yield turn

    def _read(self) -> Iterator[Turn]:
        count = 0
        with self.path.open("rb") as file:
            if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
                raise NotARecording(f"{self.path} is no MCAP file")
            records = _records(file)
            try:
                chain = self._begin(records)
                hashed = () if self.manifest.full_images else frozenset(self.manifest.camera_ports)
                topics, joints, ending = dict[int, str](), b"", None
                for record in records:
                    if isinstance(record, Message):
                        if ending or (topic := topics[record.channel_id]) not in (JOINTS, TURNS):
                            raise ValueError("it holds a message that the run did not write")
                        if topic == JOINTS:
                            joints += record.data
                            continue
                        chain = extend_chain(chain, joints, record.data[BODY:])
                        turn = Turn(record.data, joints, hashed)
                        if record.data[:BODY] != cdr.HEADER + chain or turn.stamp.turn != count:
                            raise ValueError("its hash chain breaks there")
                        yield turn
                        count, joints = count + 1, b""
                    elif isinstance(record, Channel):
                        topics[record.id] = record.topic
                    elif isinstance(record, Metadata) and record.name == ENDING:
                        if (
                            record.metadata["chain"]
                            != extend_chain(chain, joints, record.metadata["json"].encode()).hex()
                        ):
                            raise ValueError("its ending does not follow from its turns")
                        ending = Ending.model_validate_json(record.metadata["json"])
                self.ending = ending
            except _MALFORMED as error:
                raise DamagedRecording(f"{self.path} is damaged or edited at turn {count}: {error}") from None

    def _begin(self, records: Iterator[McapRecord]) -> bytes:
        """Reads the manifest, which follows the header, and returns the start of the chain."""
        next(records, None)
        first = next(records, None)
        if not isinstance(first, Metadata) or first.name != MANIFEST:
            raise NotARecording(f"{self.path} does not begin with the manifest of a run")
        if (found := first.metadata["format"]) != FORMAT:
            raise NotARecording(f"{self.path} has format {found}, and this release reads format {FORMAT}")
        self.manifest = Manifest.model_validate_json(first.metadata["json"])
        return extend_chain(b"", first.metadata["json"].encode())


def _records(file: BinaryIO) -> Iterator[McapRecord]:
    """Every record, up to the last whole one if the file was never closed."""
    size = file.seek(0, os.SEEK_END)
    file.seek(size - len(MCAP0_MAGIC))
    closed = size > len(MCAP0_MAGIC) and file.read() == MCAP0_MAGIC
    file.seek(0)
    stream = cast(BinaryIO, _WholeReads(file, size))
    reader = StreamReader(stream, emit_chunks=True, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES)
    try:
        for record in reader.records:
            if not isinstance(record, Chunk):
                yield record
            elif record.compression == "zstd" and 0 <= zstandard.frame_content_size(record.data) <= _MAX_RECORD_BYTES:
                yield from breakup_chunk(record, validate_crc=True)
            else:
                raise ValueError("a chunk is too large, or not compressed as a run does it")
    except _CutShort:
        if closed:
            raise EndOfFile("a record reaches beyond the end of the file") from None


class _CutShort(Exception):
    pass


class _WholeReads:
    """The library takes a short read for a whole one, and would allocate whatever length a damaged record claims."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._left = file, size

    def read(self, length: int) -> bytes:
        if length > self._left:
            raise _CutShort
        self._left -= length
        return self._file.read(length)
