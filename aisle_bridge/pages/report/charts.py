"""Arranges a run's series into the groups of charts that static/timeline.js draws."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from aisle_bridge.lockstep.messages import BRIDGE
from aisle_bridge.lockstep.outcomes import Episode
from aisle_bridge.pages.report.document import Json
from aisle_bridge.pages.report.legend import Legend
from aisle_bridge.pages.report.series import MAX_PLOTTED, PortSeries, Samples, Series
from aisle_bridge.runs.recording.manifest import Manifest
from aisle_bridge.sim.sensors.sensor import Column

MAX_LINES = 8
"""In one chart: as many as there are colours."""


class Line(NamedTuple):
    label: str
    table: int
    column: int


class Charts:
    def __init__(self, manifest: Manifest, series: Series, legend: Legend) -> None:
        self.tables: list[Json] = []
        """Where each table lies in `numbers`."""
        self.numbers = bytearray()
        self.thinned = False
        self._manifest, self._series, self._legend = manifest, series, legend
        self._table_of: dict[Samples, int] = {}

    def groups(self, episodes: Sequence[Episode]) -> list[Json]:
        """The joints and the metrics are open at first. The ports of the scene follow, then those of each node."""
        ports = sorted(self._series.ports.items(), key=lambda item: (item[0][0] != BRIDGE, item[0]))
        groups = [
            _group("Metrics", "each at the end of its episode", list(self._metrics(episodes)), is_open=True),
            _group("Joints", "", list(self._joints()), is_open=True),
            *(self._port(sender, name, port) for (sender, name), port in ports),
            _group("Wall time per turn", "with all waiting, such as for an image", list(self._wall_times())),
        ]
        return [group for group in groups if group["charts"]]

    def _joints(self) -> Iterator[Json]:
        series, inputs = self._series, self._manifest.graph.bridge.inputs
        for column, joint in enumerate(self._legend.joints if series.joints.finish()[0].size else ()):
            lines, edge = [Line("measured", self._table(series.joints), column)], inputs.get(joint.command_port)
            if edge and (sent := series.ports.get((edge.node, edge.port))) and joint.place < sent.size:
                lines.append(Line("commanded", self._table(sent.samples), joint.place))
            yield _chart(joint.name, joint.unit, lines)

    def _metrics(self, episodes: Sequence[Episode]) -> Iterator[Json]:
        samples: defaultdict[str, Samples] = defaultdict(lambda: Samples(1, len(episodes) + 4))
        for episode in episodes:
            for name, value in episode.metrics.items():
                samples[name].add(episode.end_s, (value,))
        for name, values in samples.items():
            yield _chart(name, "", [Line("", self._table(values), 0)], "dots")

    def _wall_times(self) -> Iterator[Json]:
        for index, name in enumerate(self._series.participants):
            yield _chart(name, "ms", [Line("", self._table(self._series.wall_ms), index)])

    def _port(self, sender: str, name: str, port: PortSeries) -> Json:
        table, columns = self._table(port.samples), self._columns_of(sender, name, port)
        if not port.size:
            charts = [_chart(name, "", [Line("", table, 0)], "marks")]
        elif port.size > MAX_PLOTTED:
            units = {column.unit for column in columns}
            charts = [_chart(name, units.pop() if len(units) == 1 else "", [Line("", table, 0)], "profile")]
        else:
            related: defaultdict[tuple[str, str], list[Line]] = defaultdict(list)
            for index, (column, unit, _) in enumerate(columns):
                owner, _, label = column.rpartition(".")  # such as mug.x
                related[owner or name, unit].append(Line(label, table, index))
            charts = [_chart(*key, some) for key, lines in related.items() for some in batched(lines, MAX_LINES)]
        summary = f"{port.messages} message{'s' * (port.messages != 1)}"
        if port.notes_cut:
            summary += f", with their text up to {port.notes[-1][0]:g} s"
        return _group(f"{sender}/{name}", summary, charts) | {"notes": port.notes}

    def _columns_of(self, sender: str, name: str, port: PortSeries) -> Sequence[Column]:
        """A node's port takes those of the bridge's input that it feeds, or that has its name."""
        fed = {(edge.node, edge.port): to for to, edge in self._manifest.graph.bridge.inputs.items()}
        if len(known := self._legend.columns.get(fed.get((sender, name), name), ())) == port.size:
            return known
        return [Column(label, "") for label in port.names or [f"[{index}]" for index in range(port.size)]]

    def _table(self, samples: Samples) -> int:
        if samples not in self._table_of:
            times, values = samples.finish()
            self._table_of[samples] = len(self.tables)
            self.tables.append({"at": len(self.numbers), "rows": len(times), "width": samples.width})
            self.numbers += times.astype("<f8").tobytes() + np.asarray(values.T, "<f4").tobytes()
            self.numbers += bytes(len(self.numbers) % 8)  # A Float64Array must start at a multiple of 8.
            self.thinned |= samples.stretch > 1
        return self._table_of[samples]


def _chart(title: str, unit: str, lines: Sequence[Line], kind: str = "lines") -> Json:
    return {"title": title, "unit": unit, "kind": kind, "lines": [line._asdict() for line in lines]}


def _group(title: str, summary: str, charts: list[Json], *, is_open: bool = False) -> Json:
    return {"title": title, "summary": summary, "charts": charts, "open": is_open, "notes": []}
