import re
import runpy
from pathlib import Path

import pytest
from doubles import KinematicPhysics

from aisle_bridge.runs.embedded import run_graph
from aisle_bridge.sim.scene import Scene

PAGE = Path(__file__).parents[2] / "docs" / "many-envs.md"


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The page's files, to be run on the double: each size of scene would take Genesis seconds to build."""
    build = Scene.__init__
    monkeypatch.setattr(Scene, "__init__", lambda scene, file, engine=None: build(scene, file, KinematicPhysics))
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        (tmp_path / name).write_text(text)
    return tmp_path


def test_the_graph_runs(files):
    summary = run_graph(files / "graph.yaml")
    assert (summary["ok"], summary["episodes"], summary["sim_s"]) == (True, 64, 1)


@pytest.mark.parametrize("name", ["rollout.py", "task.py"])
def test_a_script_prints_what_the_page_says(files, capsys, name):
    runpy.run_path(str(files / name))
    assert capsys.readouterr().out.splitlines() == re.findall(r"print.*  # (.*)", (files / name).read_text())
