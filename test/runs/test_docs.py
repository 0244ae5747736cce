"""The tutorial and the guides that build on it, followed as a reader would, block by block."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from aisle_bridge.cli.main import app
from aisle_bridge.runs.embedded import run_graph

DOCS = Path(__file__).parents[2] / "docs"
ELSEWHERE = {"--ray", "--watch", "--physics", "--determinism"}
"""These need a cluster, an editor, Genesis or many processes, and have tests of their own."""


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def write_files(page):
    files = dict(found.groups() for _, text in blocks(page) if (found := re.match(r"# (\S+)\n(.*)", text, re.DOTALL)))
    for name, text in files.items():
        Path(name).write_text(text)
    return files


def outline(text):
    """Each line without its numbers, which depend on the machine."""
    return [" ".join(re.sub(r"\S*\d\S*", "#", line).split()) for line in text.splitlines()]


def follow(page):
    """Runs the page's commands, and compares the output that it shows with the real one. Returns the outputs."""
    write_files(page)
    printed, checked = [], 0
    for language, text in blocks(page):
        for line in text.splitlines() if language == "sh" else ():
            if not ELSEWHERE & set(words := shlex.split(line, comments=True)):
                done = CliRunner().invoke(app, words[1:], catch_exceptions=False)
                assert done.exit_code == line.endswith("# exits with 1"), done.output
                printed.append(done.stdout)
        if language == "text":
            real, checked = outline("".join(printed[checked:])), len(printed)
            shown = outline(re.sub(r"(?m)^\.\.\.\n", "", text))
            assert [line for line in shown if line not in real] == [], printed[-1]
    return printed


def check_script(name, capsys):
    capsys.readouterr()
    runpy.run_path(name)
    assert capsys.readouterr().out.splitlines() == re.findall(r"print.*  # (.*)", Path(name).read_text())


@pytest.fixture(autouse=True)
def tutorial(tmp_path, monkeypatch, quick_campaigns):
    monkeypatch.chdir(tmp_path)
    return write_files("tutorial.md")


def test_the_tutorial():
    _, slow, *_, quick = follow("tutorial.md")
    assert "seed-1: too_slow" in slow and "3 of 3 succeeded" in quick


def test_the_study_of_two_controllers_is_short_and_reaches_its_conclusion(tutorial):
    page = "guides/compare-controllers.md"
    files = tutorial | write_files(page)
    assert sum(bool(line.strip()) for text in files.values() for line in text.splitlines()) < 60
    *_, comparison, report = printed = follow(page)
    assert len(printed) == 4 and "B is better in success" in comparison
    assert f"aisle report {Path(report.split()[-1]).parent}\n" in comparison


def test_the_guide_to_campaigns():
    assert len(follow("guides/campaigns.md")) == 5


def test_the_guide_to_debugging(capsys):
    failed, retried, _ = follow("guides/debugging.md")
    assert "0 of 1 succeeded" in failed and "1 of 1 succeeded" in retried
    check_script("plot.py", capsys)


def test_the_guide_to_testing():
    assert "B is worse" in follow("guides/testing.md")[-1]
    only_ours = [f"-pno:{name}" for name in ("hypothesispytest", "schemathesis", "xdist", "anyio")]
    assert b"1 passed" in subprocess.check_output([sys.executable, "-m", "pytest", *only_ours])


def test_the_guide_to_many_envs():
    write_files("guides/many-envs.md")
    summary = run_graph("graph.yaml", engine="mujoco")
    assert (summary["ok"], summary["episodes"], summary["sim_s"]) == (True, 64, 1)


@pytest.mark.parametrize("name", ["rollout.py", "task.py", "train.py"])
def test_the_guide_to_gymnasium(capsys, name):
    write_files("guides/gymnasium.md")
    check_script(name, capsys)


def test_the_readmes_controller():
    write_files("../README.md")
    command, *shown = next(text for language, text in blocks("../README.md") if language == "console").splitlines()
    printed = CliRunner().invoke(app, command.split()[2:], catch_exceptions=False).stdout
    assert outline(printed) == outline("\n".join(shown))
