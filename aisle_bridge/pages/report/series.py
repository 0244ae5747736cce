"""Reduces a recording of any length to what a plot can show."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.lockstep.contract import EPISODE_RESULT, RESET
from aisle_bridge.lockstep.messages import ALL_ENVS, BRIDGE
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.recording.turns import Turn

BUCKETS = 400

type Trace = list[tuple[float, float]]
"""Simulated seconds and a value. Each bucket of turns gives its lowest and its highest, so that no spike is lost."""


@dataclass
class Work:
    turns: int = 0
    total_ns: int = 0
    longest_ns: int = 0
    longest_turn: int = 0


@dataclass
class Series:
    """Of env 0."""

    joints: dict[int, Trace] = field(default_factory=lambda: defaultdict(list))
    commands: dict[str, dict[int, Trace]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(list)))
    work_ms: dict[str, Trace] = field(default_factory=lambda: defaultdict(list))
    work: dict[str, Work] = field(default_factory=lambda: defaultdict(Work))


def series_of(recording: Recording) -> Series:
    series, manifest = Series(), recording.manifest
    sources: dict[str, dict[str, str]] = defaultdict(dict)
    for name, edge in manifest.graph.bridge.inputs.items():
        if name not in (RESET, EPISODE_RESULT):
            sources[edge.node][edge.port] = name
    samples = (_sample(turn, len(manifest.joints), sources, manifest.n_envs) for turn in recording.turns())
    for bucket in batched(samples, -(-recording.length // BUCKETS) or 1):
        _extend(series.joints, [(at, joints) for _, at, joints, _, _ in bucket if joints is not None])
        for name in sorted({name for *_, commands, _ in bucket for name in commands}):
            _extend(series.commands[name], [(at, sent[name]) for _, at, _, sent, _ in bucket if name in sent])
        for node in dict.fromkeys(node for *_, work in bucket for node in work if node != BRIDGE):
            times = [(work[node], turn, at) for turn, at, _, _, work in bucket if node in work]
            longest, turn, at = max(times)
            series.work_ms[node].append((at, longest / 1e6))
            total = series.work[node]
            total.turns += len(times)
            total.total_ns += sum(spent for spent, _, _ in times)
            total.longest_ns, total.longest_turn = max((total.longest_ns, total.longest_turn), (longest, turn))
    return series


def _sample(
    turn: Turn, n_joints: int, sources: dict[str, dict[str, str]], n_envs: int
) -> tuple[int, float, NDArray[Any] | None, dict[str, NDArray[Any]], dict[str, int]]:
    commands = dict(_commands(turn, sources, n_envs))
    return turn.stamp.turn, turn.stamp.sim_time_ns / 1e9, turn.joints(n_joints), commands, turn.work_ns()


def _commands(turn: Turn, sources: dict[str, dict[str, str]], n_envs: int) -> Iterator[tuple[str, NDArray[Any]]]:
    for node, names in sources.items():
        for message in mark.messages if (mark := turn.mark(node)) else ():
            if message.port in names and message.env_id in (None, 0, ALL_ENVS):
                values = message.data.ravel()
                size = values.size // n_envs if message.env_id == ALL_ENVS else values.size
                yield names[message.port], values[:size].astype(np.float64)


def _extend(traces: dict[int, Trace], samples: list[tuple[float, NDArray[Any]]]) -> None:
    """Leaves out the malformed command with which a failed run may end."""
    size = len(traces) or (samples and samples[0][1].size)
    if not (samples := [(at, values) for at, values in samples if values.size == size]):
        return
    rows = np.array([values for _, values in samples])
    for column, extremes in enumerate(zip(rows.argmin(axis=0).tolist(), rows.argmax(axis=0).tolist(), strict=True)):
        points = [(samples[row][0], float(rows[row, column])) for row in sorted(set(extremes))]
        traces[column] += [point for point in points if abs(point[1]) < 1e38]
