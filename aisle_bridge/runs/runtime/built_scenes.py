"""Keeps built scenes for later runs, whose graphs and nodes may differ."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aisle_bridge.runs.project import Project
from aisle_bridge.runs.provenance.used_files import hash_file
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.scene import Scene


class BuiltScenes:
    """A scene is reused while its settings and its files are the same. `build` makes the others."""

    def __init__(self, build: Callable[[Project], LoadedGraph] = LoadedGraph, limit: int | None = None) -> None:
        self._build, self._limit = build, limit
        self._scenes: dict[tuple[str | None, ...], Scene] = {}

    @contextmanager
    def loaded(self, project: Project) -> Iterator[LoadedGraph]:
        key = project.scene.config.model_dump_json(), *map(hash_file, project.scene.assets().values())
        if key not in self._scenes and len(self._scenes) == self._limit:
            self._scenes.pop(next(iter(self._scenes))).close()
        loaded = LoadedGraph(project, self._scenes[key]) if key in self._scenes else self._build(project)
        self._scenes[key] = loaded.scene
        try:
            yield loaded
        except Exception:
            self._scenes.pop(key).close()  # The simulator may have raised, which leaves a scene beyond use.
            raise

    def close(self) -> None:
        while self._scenes:
            self._scenes.popitem()[1].close()
