"""The manual's examples, each on twenty seeds and on both engines."""

import json
from pathlib import Path

import pytest

from aisle_bridge.runs.embedded import run_graph

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("engine", ["mujoco", "genesis"])
@pytest.mark.parametrize("name", ["rover", "slope", "drawer"])
def test_an_example_succeeds_on_nearly_every_seed(name, engine):
    summary = run_graph(EXAMPLES / name / "graph.yaml", episodes=20, engine=engine)
    assert summary["ok"] and summary["episodes"] == 20 and summary["successes"] >= 18
    assert len({json.dumps(result["drawn"]) for result in summary["results"]}) == 20
