"""`aisle doctor` on this machine, and on parts that are absent or broken in each way."""

import json
import os
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from aisle_bridge.cli.doctor import Part, examine
from aisle_bridge.cli.main import app


def part(probe, **fields):
    return Part(name="lamp", needed_for="light", probe=probe, module="lamp", fix="buy one", repair="mend it", **fields)


@pytest.fixture
def library(tmp_path, monkeypatch):
    """A folder whose modules the probes find first."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return tmp_path


def test_it_finds_what_make_setup_installed(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    result = CliRunner().invoke(app, ["doctor", "--json"])
    report = json.loads(result.stdout)
    assert (result.exit_code, report["ok"]) == (0, True), report
    parts = report["parts"]
    assert version("genesis-world") in parts["genesis"]["detail"]
    assert (parts["gl"]["status"], parts["ros"]["status"]) == ("present", "missing")
    assert all(bool(each["fix"]) == (each["status"] != "present") for each in parts.values())


def test_genesis_without_a_gl_driver_fails_with_the_command_that_adds_one(library, monkeypatch):
    for name in ("genesis", "torch"):
        (library / f"{name}.py").write_text("__version__ = '1'")
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", os.devnull)
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 1
    assert "broken   gl: " in result.stdout
    assert "fix: sudo apt-get install libegl1" in result.stdout
    assert "missing  gpu" in result.stdout


@pytest.mark.parametrize(
    ("source", "status", "detail", "fix"),
    [
        ("print('a banner')", "present", "lit", None),
        (None, "missing", "", "buy one"),
        ("import lamp_bulb", "broken", "ModuleNotFoundError: No module named 'lamp_bulb'", "mend it"),
        ("raise ImportError('no plug\\nor socket')", "broken", "ImportError: no plug or socket", "mend it"),
        ("import os; os.kill(os.getpid(), 9)", "broken", "it ended with status -9", "mend it"),
        ("import os; os.write(2, b'bad \\xff'); os._exit(3)", "broken", "bad \ufffd", "mend it"),
    ],
)
def test_a_missing_part_is_told_from_a_broken_one(library, source, status, detail, fix):
    if source:
        (library / "lamp.py").write_text(source)
    finding = examine(part("import lamp; print('lit')"))
    assert (finding.status, finding.detail, finding.fix) == (status, detail, fix)


def test_a_part_that_hangs_is_broken():
    finding = examine(part("import signal; signal.pause()"), timeout_s=0.2)
    assert (finding.status, finding.detail) == ("broken", "it did not load within 0.2 s")


def test_an_interpreter_that_is_gone_is_named():
    finding = examine(part("print('lit')", python=f"{sys.executable}-gone"))
    assert finding.status == "broken"
    assert f"{sys.executable}-gone" in finding.detail


def test_the_current_folder_is_not_taken_for_the_installation(tmp_path, monkeypatch):
    (tmp_path / "lamp.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert examine(part("import lamp; print('lit')")).status == "missing"
