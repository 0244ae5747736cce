"""Runs a whole graph in this process."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from aisle_bridge.files import FileError
from aisle_bridge.lockstep.faults import Fault
from aisle_bridge.lockstep.messages import Stamp, encode_json
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.runtime.folders import run_folder
from aisle_bridge.runs.runtime.interrupts import handling_ctrl_c
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session
from aisle_bridge.runs.runtime.stacks import stack_host
from aisle_bridge.sim.description.schema import EngineName

PROGRESS_S = 0.2

type Progress = Callable[[dict[str, Any]], None]
type Viewers = Sequence[Callable[[Stamp, int], None]]
"""Each is called with a turn's stamp and its step in the rate schedule, while the scene is in that turn's state."""


def load(
    path: Path, *, engine: EngineName | None = None, substeps: int | None = None, settings: Sequence[str] = ()
) -> Project:
    """A graph whose every node is a class or a stack, with those classes checked. Raises FileError."""
    return check_runnable(Project(path, engine=engine, substeps=substeps, settings=settings))


def check_runnable(project: Project) -> Project:
    nodes = project.graph.nodes
    cause = "has no `class`, so this graph needs ROS: ros2 launch aisle_bridge sim.launch.py graph:=FILE"
    if names := [name for name, node in nodes.items() if not node.participant and not node.stack]:
        raise FileError(project.source.problem(("nodes", name), "NEEDS_ROS", f"{name} {cause}") for name in names)
    for name in (name for name, node in nodes.items() if node.stack):
        stack_host(name)
    project.check_classes(nodes)
    return project


def run_session(
    session: Session, progress: Progress | None = None, *, taps: bool = True, viewers: Viewers = ()
) -> dict[str, Any]:
    """Takes all the turns of a new session, and returns its summary, which holds the fault if there was one."""
    return session.summary(take_turns(session, progress, taps=taps, viewers=viewers))


def take_turns(
    session: Session, progress: Progress | None = None, *, taps: bool = True, viewers: Viewers = ()
) -> Fault | None:
    """Runs a new session to its end. The result is the same without `taps`."""
    try:
        with handling_ctrl_c(), session:
            session.host(name for name in session.plan.graph.nodes if taps or name not in session.plan.taps)
            session.start()
            shown = 0.0
            while not session.finished:
                session.commit()
                for viewer in () if session.finished else viewers:
                    viewer(session.bridge.stamp, session.bridge.step)
                if progress and (now := time.monotonic()) > shown + PROGRESS_S:
                    progress(session.progress())
                    shown = now
    except Fault as fault:
        return fault
    return None


def run_on(
    loaded: LoadedGraph,
    settings: RunSettings,
    jitter: int | None = None,
    progress: Progress | None = None,
    *,
    taps: bool = True,
    viewers: Viewers = (),
) -> dict[str, Any]:
    """One run of a loaded graph, which may have served earlier runs."""
    return run_session(Session(loaded, settings, jitter), progress, taps=taps, viewers=viewers)


def as_settings(params: Mapping[str, Any] | None) -> list[str]:
    """`{"arm.gain": 2}` in the form that `--set` takes."""
    return [f"{name}={encode_json(value)}" for name, value in (params or {}).items()]


def run_graph(
    path: Path | str,
    *,
    seed: int = 0,
    episodes: int = 1,
    out: Path | str | None = None,
    engine: EngineName | None = None,
    params: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """What `aisle run --json` prints, for Python programs. `params` are as `--set`, such as `{"arm.gain": 2}`."""
    project = load(Path(path), engine=engine, settings=as_settings(params))
    settings = RunSettings(seed=seed, episodes=episodes, out=run_folder(Path(out), "") if out else None)
    with closing(LoadedGraph(project)) as loaded:
        return run_on(loaded, settings)
