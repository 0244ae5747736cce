"""Runs the real /sim_bridge in this process, on a scene that is already built, so that B can be measured beside it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

import rclpy
from rclpy.parameter import Parameter
from ros.loopback import isolate

from aisle_bridge.lockstep.episodes import EPISODES
from aisle_bridge.lockstep.messages import Stamp
from aisle_bridge.ros.sim.sim_bridge import SimBridge
from aisle_bridge.runs.project import Project
from aisle_bridge.sim.scene import Scene

_NAMESPACES = (f"/bench_{os.getpid()}_{number}" for number in count())
_QUIET = ["--ros-args", "--log-level", "warn"]


class TimedBridge(SimBridge):
    """Times the turns after the first reset, and shows each to `watch`."""

    watch: Callable[[Stamp], None] | None = None

    def _stepped(self) -> None:
        super()._stepped()
        stamp, now = self.run.session.bridge.stamp, time.perf_counter()
        if stamp.turn <= 2:
            self.first = now
        else:
            self.turn_s = (now - self.first) / (stamp.turn - 2)
        if self.watch:
            self.watch(stamp)

    def release(self) -> None:
        self.summary = self.run.summary
        super().release()


def participants(graph: Path) -> list[list[str]]:
    """A program for each node that `placement:=process` starts."""
    project, start = Project(graph), "import aisle_bridge.ros.sim.turns.participant as it; it.main()"
    return [["-c", start, str(graph), name] for name in project.graph.nodes if name != EPISODES]


def serve(
    scene: Scene, programs: list[list[str]], watch: Callable[[Stamp], None] | None = None, /, **parameters: object
) -> TimedBridge:
    """Starts each Python program beside a bridge, and returns that when its run has ended."""
    namespace = next(_NAMESPACES)
    with ExitStack() as undo:
        undo.enter_context(patch.object(scene.physics, "close"))
        undo.enter_context(patch.object(scene.physics, "renderer", return_value=scene.renderer))
        values = {"autostart": True, "exit_on_end": True, "out": undo.enter_context(tempfile.TemporaryDirectory())}
        for program in programs:
            process = subprocess.Popen([sys.executable, *program, *_QUIET, "-r", f"__ns:={namespace}"])
            undo.enter_context(process)
            undo.push(lambda failure, *_, kill=process.kill: failure and kill())
        overrides = [Parameter(name, value=value) for name, value in (values | parameters).items()]
        bridge = TimedBridge(lambda _: scene.physics, namespace=namespace, parameter_overrides=overrides)
        undo.callback(bridge.destroy_node)
        bridge.watch = watch
        bridge.serve()
        assert bridge.summary["ok"], bridge.summary
    return bridge


@contextmanager
def workplace() -> Iterator[Path]:
    with ExitStack() as held:
        isolate(held)
        rclpy.init(args=_QUIET)
        held.callback(rclpy.try_shutdown)
        yield Path(held.enter_context(tempfile.TemporaryDirectory()))
