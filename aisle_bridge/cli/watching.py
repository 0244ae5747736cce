"""The option `--watch`, which keeps the built scene and runs the graph again whenever a file is saved."""

import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from traceback import print_exc
from typing import Any

import typer

from aisle_bridge.cli.output import reporting
from aisle_bridge.cli.progress import build_scene, stopping_on_signals
from aisle_bridge.errors import AisleError, one_line
from aisle_bridge.files import FileError
from aisle_bridge.runs.embedded import Viewers, check_runnable
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.runtime.built_scenes import BuiltScenes
from aisle_bridge.runs.runtime.folders import run_folder
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.summary import describe
from aisle_bridge.runs.watch import FileSaved, ProjectWatcher

type RunOnce = Callable[[LoadedGraph, Path, Viewers], dict[str, Any]]


def watch(graph: Path, read: Callable[[], Project], run: RunOnce, out: Path | None, as_json: bool) -> None:
    """Reports each run, or each mistake, as `aisle run` does. It ends only with Ctrl-C or SIGTERM."""
    watcher, numbers = ProjectWatcher(graph), count(1)
    with closing(BuiltScenes(build_scene, limit=1)) as scenes, stopping_on_signals(), suppress(KeyboardInterrupt):
        while True:
            try:
                with suppress(typer.Exit, FileSaved), reporting(as_json) as report:
                    project = _load(read, watcher)
                    folder = run_folder(out and _unused(out, numbers), graph.stem)
                    try:
                        with scenes.loaded(project) as loaded:
                            summary = run(loaded, folder, [watcher.check])
                    finally:
                        watcher.add_project(project, folder)
                    report.set(summary, describe(summary))
            except Exception:  # of the simulator, which the next edit may well avoid
                print_exc()
            sys.stdout.flush()
            print("Waiting for a file to be saved. End with Ctrl-C.", file=sys.stderr)
            print(f"\nSaved: {_names(watcher.wait())}", file=sys.stderr)


def _load(read: Callable[[], Project], watcher: ProjectWatcher) -> Project:
    try:
        project = read()
        try:
            return check_runnable(project)
        finally:
            watcher.add_project(project)
    except AisleError as error:
        problems = error.problems if isinstance(error, FileError) else ()
        watcher.add_suspects([Path(problem.file) for problem in problems])
        raise


def _unused(out: Path, numbers: "count[int]") -> Path:
    return next(folder for number in numbers if not (folder := out / f"run-{number}").exists())


def _names(files: Sequence[Path]) -> str:
    return one_line(", ".join(file.name for file in files))
