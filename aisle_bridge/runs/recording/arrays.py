"""A recording's ports as numpy arrays, episode by episode."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.lockstep.messages import ALL_ENVS, BRIDGE, Message
from aisle_bridge.lockstep.outcomes import Episode
from aisle_bridge.lockstep.plan import Plan
from aisle_bridge.runs.recording.reader import Recording

type _Source = tuple[str, str]


class UnknownPort(AisleError, KeyError):
    code = "UNKNOWN_PORT"
    __str__ = AisleError.__str__


@dataclass(frozen=True)
class PortArrays:
    """The messages of one port in one episode, with a row for each."""

    time: NDArray[np.float64]
    """Simulated seconds from the episode's start to the sending of each."""
    data: NDArray[Any]
    """An array of objects if the messages differ in shape."""
    meta_json: Sequence[str]

    @property
    def meta(self) -> list[dict[str, Any]]:
        return [json.loads(text or "{}") for text in self.meta_json]


@dataclass(kw_only=True)
class EpisodeArrays(Episode):
    """An episode and its ports. `episode["joint_state"]` is short for `episode.ports["joint_state"]`."""

    ports: dict[str, PortArrays]

    def __getitem__(self, port: str) -> PortArrays:
        if port not in self.ports:
            raise UnknownPort(f"'{port}' is not among the ports that were read; {suggest(port, self.ports)}")
        return self.ports[port]


def read_episodes(run: Path | str, ports: Iterable[str] | None = None) -> Iterator[EpisodeArrays]:
    """Yields each episode as it ends, so only those in progress are in memory.

    A port is `node/port`, or the plain name of one of the bridge's outputs or inputs. By default all are read.
    """
    recording = Recording(run)
    sources = _sources(recording, [ports] if isinstance(ports, str) else ports)
    return _episodes(recording, sources)


def _sources(recording: Recording, wanted: Iterable[str] | None) -> dict[str, _Source]:
    manifest = recording.manifest
    plan = Plan(manifest.graph)
    hashed = set() if manifest.full_images else {(BRIDGE, port) for port in manifest.camera_ports}
    known = {port: (BRIDGE, port) for port in plan.outputs[BRIDGE]}
    known |= {wire.name: (wire.node, wire.port) for wire in plan.wires[BRIDGE]}
    known |= {f"{node}/{port}": (node, port) for node in plan.participants for port in plan.outputs[node]}
    if wanted is None:
        return {name: source for name, source in known.items() if source not in hashed}
    sources = {}
    for name in wanted:
        if not (source := known.get(name.removeprefix(f"{BRIDGE}/"))):
            raise UnknownPort(f"the run has no port '{name}', and records only those in use; {suggest(name, known)}")
        if source in hashed:
            raise UnknownPort(f"the recording has only the hashes of {name}; run with --full-images to keep pixels")
        sources[name] = source
    return sources


def _episodes(recording: Recording, sources: Mapping[str, _Source]) -> Iterator[EpisodeArrays]:
    used = set(sources.values())
    senders = sorted({node for node, _ in used})
    to_come = deque(sorted(recording.episodes, key=lambda episode: episode.first_turn))
    going: dict[int, list[tuple[Episode, defaultdict[_Source, list[Message]]]]] = defaultdict(list)
    last_time_ns = -1
    for turn in recording.turns():
        _, number, time_ns = turn.stamp
        while to_come and to_come[0].first_turn <= number:
            episode = to_come.popleft()
            going[episode.env_id].append((episode, defaultdict(list)))
        for mark in filter(None, map(turn.mark, senders)):
            for message in (message for message in mark.messages if (mark.sender, message.port) in used):
                is_batched = message.env_id == ALL_ENVS
                # After a reset, the rows of the envs that were not reset only repeat old values.
                is_snapshot = is_batched and mark.sender == BRIDGE and time_ns == last_time_ns
                for env in going if is_batched or message.env_id is None else (message.env_id,):
                    for episode, messages in going.get(env, ()):
                        if not is_snapshot or number == episode.first_turn:
                            own = message._replace(data=_row(message.data, env, recording)) if is_batched else message
                            messages[mark.sender, message.port].append(own)
        last_time_ns = time_ns
        for entries in going.values():
            while entries and entries[0][0].last_turn <= number:
                episode, messages = entries.pop(0)
                ports = {name: _arrays(messages[source], episode) for name, source in sources.items()}
                yield EpisodeArrays(**asdict(episode), ports=ports)


def _row(data: NDArray[Any], env: int, recording: Recording) -> NDArray[Any]:
    """A batched command may be flat, and a node may send anything with ALL_ENVS."""
    n_envs = recording.manifest.n_envs
    if data.shape[:1] == (n_envs,):
        return np.asarray(data[env])
    return data.reshape(n_envs, -1)[env] if data.ndim == 1 and data.size and not data.size % n_envs else data


def _arrays(messages: Sequence[Message], episode: Episode) -> PortArrays:
    rows = [message.data for message in messages]
    data = np.array(rows) if len({row.shape for row in rows}) <= 1 else np.fromiter(rows, object, len(rows))
    time = np.array([message.time - episode.start_s for message in messages], float).round(9)
    return PortArrays(time, data, [message.meta_json for message in messages])
