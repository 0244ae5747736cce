"""The `run_graph` fixture, which pytest finds wherever aisle_bridge is installed."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest


@pytest.fixture(scope="session")
def _aisle_scenes() -> Iterator[Any]:
    from aisle_bridge.runs.runtime.built_scenes import BuiltScenes

    with closing(BuiltScenes()) as scenes:
        yield scenes


@pytest.fixture
def run_graph(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory, _aisle_scenes: Any
) -> Callable[..., dict[str, Any]]:
    """`run_graph("graph.yaml", seed=0, episodes=1, jitter=None, engine=None, params=None)` runs a graph.

    It returns what `aisle run --json` prints. The path is relative to the test's file. A fault fails the test.
    Each scene is built once for all tests.
    """
    from aisle_bridge.lockstep.participant import RunSettings
    from aisle_bridge.runs.embedded import as_settings, load, run_on

    def run(
        graph: Path | str,
        *,
        seed: int = 0,
        episodes: int = 1,
        jitter: int | None = None,
        engine: Any = None,
        params: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        project = load(request.path.parent / graph, engine=engine, settings=as_settings(params))
        out = tmp_path_factory.mktemp("run")
        print(f"To replay this run: aisle replay {out}")
        with _aisle_scenes.loaded(project) as loaded:
            summary = run_on(loaded, RunSettings(seed=seed, episodes=episodes, out=out), jitter)
        if not summary["ok"]:
            pytest.fail(summary["error"]["message"], pytrace=False)
        return summary

    return run
