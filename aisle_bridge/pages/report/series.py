"""Collects what each port of a recording carried, in memory that does not grow with the run's length."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.lockstep.messages import BRIDGE, Message
from aisle_bridge.pages.report.legend import Legend
from aisle_bridge.runs.recording.manifest import Manifest
from aisle_bridge.runs.recording.turns import Turn
from aisle_bridge.runs.replay.playback import values_for_env

MAX_VALUES, MAX_SAMPLES = 3_000_000, 20_000
"""The page's budget for all ports together, and for one port's samples. More is thinned."""
MAX_PLOTTED, MAX_WIDTH = 128, 50_000
"""A port of more values, such as a lidar, is shown one message at a time, and one of far more only by its times."""
MAX_NOTES, MAX_NOTE_CHARACTERS = 2000, 400


class Samples:
    """Rows of numbers over time. Past `limit` rows, each stretch of time keeps two rows for all that it had."""

    def __init__(self, width: int, limit: int) -> None:
        self.width, self._limit = width, max(limit // 4 * 4, 8)
        self._times, self._values = np.empty(self._limit), np.empty((self._limit, width), np.float32)
        self._count, self._pending = 0, list[tuple[float, NDArray[Any]]]()
        self.stretch = 1
        """How many messages two rows stand for, or 1 while every message is kept."""

    def add(self, time: float, values: Any) -> None:
        self._pending.append((time, values))
        if len(self._pending) == self.stretch:
            self._keep_pending()

    def finish(self) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        if self._pending:
            self._keep_pending()
        return self._times[: self._count], self._values[: self._count]

    def _keep_pending(self) -> None:
        if self._count == self._limit:
            self._count //= 2
            times, values = self._thin(self._times.reshape(-1, 4), self._values.reshape(-1, 4, self.width))
            self._times[: self._count], self._values[: self._count] = times, values
            self.stretch = max(4, 2 * self.stretch)
        with np.errstate(over="ignore"):
            times, values = np.array([at for at, _ in self._pending]), np.array([v for _, v in self._pending], "f4")
        if self.stretch > 1:
            times, values = self._thin(times[None], values[None])
        end = self._count + len(times)
        self._times[self._count : end], self._values[self._count : end] = times, values
        self._count, self._pending = end, []

    def _thin(self, times: NDArray[Any], values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """From [stretch, row, column], each column's lowest and highest in the order in which they came."""
        if self.width > MAX_PLOTTED:
            kept = values[:, [0, -1]]
        else:
            rows = np.sort(np.stack((values.argmin(axis=1), values.argmax(axis=1)), axis=1), axis=1)
            kept = np.take_along_axis(values, rows, axis=1)
        return times[:, [0, -1]].ravel(), kept.reshape(-1, self.width)


@dataclass
class PortSeries:
    samples: Samples
    size: int
    """How many numbers its first message held, or 0 if they cannot be plotted. The samples then only give times."""
    names: list[str] | None
    """What that message's `names` calls them."""
    notes: list[tuple[float, str]] = field(default_factory=list)
    """The keyword values of its messages whenever they change, with their data if it is not a row of `size`."""
    messages: int = 0
    notes_cut: bool = False

    def add(self, time: float, values: NDArray[Any], text: str) -> None:
        self.messages += 1
        if not self.size:
            self.samples.add(time, (0,))
        elif values.size == self.size:
            self.samples.add(time, values.flatten())
        if values.size and (values.size != self.size or values.ndim > 1):
            text += " " + np.array2string(values, 10**6, 4, True, threshold=50).replace("\n", "")
        if (text := text.strip()[:MAX_NOTE_CHARACTERS]) != (self.notes[-1][1] if self.notes else ""):
            self.notes_cut = len(self.notes) == MAX_NOTES
            if not self.notes_cut:
                self.notes.append((time, text))


@dataclass
class Series:
    joints: Samples
    ports: dict[tuple[str, str], PortSeries]
    """By sender and port."""
    wall_ms: Samples
    """Each participant's wall time in each turn."""
    participants: list[str]


def series_of(manifest: Manifest, turns: Iterable[Turn], env: int, legend: Legend) -> Series:
    participants = [name for name, node in manifest.graph.nodes.items() if node.outputs]
    budget = MAX_VALUES // (8 + sum(len(node.outputs) for node in manifest.graph.nodes.values()))

    def samples(width: int) -> Samples:
        return Samples(width, min(MAX_SAMPLES, budget // width))

    series = Series(samples(len(legend.joints) or 1), {}, samples(len(participants) or 1), participants)
    for turn in turns:
        time, work = turn.stamp.sim_time_ns / 1e9, turn.work_ns()
        series.wall_ms.add(time, [work.get(name, 0) / 1e6 for name in participants] or [0])
        if legend.coordinates and turn.stamp.turn:
            series.joints.add(time, turn.state[env].take(legend.coordinates))
        elif not env and legend.joints and (joints := turn.joints(len(manifest.joints))) is not None:
            series.joints.add(time, joints.copy())
        for sender in turn.senders:
            for message in mark.messages if (mark := turn.mark(sender)) else ():
                if (values := values_for_env(message, env, manifest.n_envs)) is None:
                    continue
                if sender == BRIDGE and message.port in manifest.camera_ports:
                    values = np.empty(0)
                if (key := (sender, message.port)) not in series.ports:
                    size = values.size if values.size <= MAX_WIDTH and values.ndim <= 1 else 0
                    series.ports[key] = PortSeries(samples(size or 1), size, _names(message, size))
                series.ports[key].add(time, values, message.meta_json)
    return series


def _names(message: Message, size: int) -> list[str] | None:
    names = message.meta.get("names")
    return list(map(str, names)) if isinstance(names, list) and len(names) == size else None
