"""Shows a replay on the standard topics, in real time, under the bridge's name so that its RViz layout fits."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import rclpy

from aisle_bridge.lockstep.messages import Stamp
from aisle_bridge.ros.common.context import own_context
from aisle_bridge.ros.sim.standard_topics import COUNT_S, StandardTopics
from aisle_bridge.runs.replay.scene import Viewer
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph

DISCOVERY_S = 2.0
"""The first state is held for this long, so that subscribers find the topics, and the last for a tenth of it."""


@contextmanager
def publishing(loaded: LoadedGraph) -> Iterator[Viewer]:
    origin = 0.0

    def hold(until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, COUNT_S))
            view.refresh()

    def show(stamp: Stamp, step: int) -> None:
        nonlocal origin
        view.show(stamp, step)
        origin = origin or time.monotonic() + DISCOVERY_S
        hold(origin + stamp.sim_time_ns / 1e9)

    with ExitStack() as undo:
        node = rclpy.create_node("sim_bridge", context=own_context(undo), start_parameter_services=False)
        undo.callback(node.destroy_node)
        view = undo.enter_context(closing(StandardTopics(node, loaded)))
        yield show
        hold(time.monotonic() + DISCOVERY_S / 10)
