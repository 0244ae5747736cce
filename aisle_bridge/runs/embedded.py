"""Runs a whole graph in this process."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from aisle_bridge.files import FileError
from aisle_bridge.lockstep.faults import Fault
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.runtime.folders import run_folder
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session
from aisle_bridge.sim.description.schema import EngineName

PROGRESS_S = 0.2


def load(path: Path, *, engine: EngineName | None = None, substeps: int | None = None) -> Project:
    """A graph whose every node is a class, with those classes checked. Raises FileError."""
    project = Project(path, engine=engine, substeps=substeps)
    cause = "has no `class`, so this graph needs ROS: ros2 launch aisle_bridge sim.launch.py graph:=FILE"
    if names := [name for name, node in project.graph.nodes.items() if not node.participant]:
        raise FileError(project.source.problem(("nodes", name), "NEEDS_ROS", f"{name} {cause}") for name in names)
    project.check_classes(project.graph.nodes)
    return project


def run_on(
    loaded: LoadedGraph,
    settings: RunSettings,
    jitter: int | None = None,
    progress: Callable[[dict[str, Any]], None] | None = None,
    *,
    taps: bool = True,
) -> dict[str, Any]:
    """Runs a graph on its loaded, which may have served earlier runs, and returns the summary. A fault is in it.

    The result is the same without `taps`.
    """
    session = Session(loaded, settings, jitter)
    try:
        with session:
            session.host(name for name in loaded.project.graph.nodes if taps or name not in session.plan.taps)
            session.start()
            shown = 0.0
            while not session.finished:
                session.commit()
                if progress and (now := time.monotonic()) > shown + PROGRESS_S:
                    progress(session.summary())
                    shown = now
    except Fault as fault:
        return session.summary(fault)
    return session.summary()


def run_graph(
    path: Path | str, *, seed: int = 0, episodes: int = 1, out: Path | None = None, engine: EngineName | None = None
) -> dict[str, Any]:
    """What `aisle run --json` prints, for Python programs."""
    project = load(Path(path), engine=engine)
    settings = RunSettings(seed=seed, episodes=episodes, out=out and run_folder(out, Path(path).stem))
    with closing(LoadedGraph(project)) as loaded:
        return run_on(loaded, settings)
