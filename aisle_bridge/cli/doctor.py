"""`aisle doctor`: what this installation has and lacks. It only loads libraries, and sends nothing on any network."""

import os
import platform
import shlex
import subprocess
import sys
from dataclasses import asdict, dataclass
from typing import Literal

import typer

from aisle_bridge.cli.output import JsonFlag, reporting

app = typer.Typer()

TIMEOUT_S = 300
_EGL = "from aisle_bridge.cli.egl import devices; print(*devices(hardware_only={}), sep=', ')"


@dataclass(frozen=True, kw_only=True)
class Part:
    """`probe` is Python that prints what it found. The part is missing if that is nothing, or if `module` is."""

    name: str
    needed_for: str
    probe: str
    fix: str
    module: str | None = None
    repair: str | None = None
    python: str = sys.executable


@dataclass
class Finding:
    status: Literal["present", "missing", "broken"]
    detail: str
    needed_for: str
    fix: str | None


@app.command()
def doctor(json: JsonFlag = False) -> None:
    """Show what is installed (engines, GL, GPU, ROS, DDS), and how to add the rest. Fails only for a broken part."""
    from concurrent.futures import ThreadPoolExecutor

    with reporting(json) as report, ThreadPoolExecutor() as pool:
        parts = _parts()
        found = {part.name: finding for part, finding in zip(parts, pool.map(examine, parts), strict=True)}
        if found["gl"].status == "missing" and found["genesis"].status != "missing":
            found["gl"].status, found["gl"].detail = "broken", "Genesis is installed, but finds no OpenGL device"
        python = {"version": platform.python_version(), "executable": sys.executable}
        report.set(
            {
                "ok": all(finding.status != "broken" for finding in found.values()),
                "python": python,
                "parts": {name: asdict(finding) for name, finding in found.items()},
            },
            "\n".join(["Python {version} at {executable}".format(**python), *map(_describe, found, found.values())]),
        )


def _parts() -> list[Part]:
    from aisle_bridge.e1.driver.config import link_python

    distro = os.environ.get("ROS_DISTRO", "jazzy")
    return [
        Part(
            name="mujoco",
            needed_for="every scene",
            module="mujoco",
            probe="import mujoco, numba; print(f'MuJoCo {mujoco.__version__}, numba {numba.__version__}')",
            fix=f"{shlex.quote(sys.executable)} -m pip install -c tools/pins.txt '.[mujoco]'  # in a clone",
        ),
        Part(
            name="genesis",
            needed_for="the default engine",
            module="genesis",
            probe="import genesis, torch; print(f'Genesis {genesis.__version__}, torch {torch.__version__}')",
            fix=f"{shlex.quote(sys.executable)} -m pip install -c tools/pins.txt '.[sim]'  # in a clone",
        ),
        Part(
            name="gl",
            needed_for="Genesis",
            probe=_EGL.format(False),
            fix="sudo apt-get install libegl1 libgl1 libgl1-mesa-dri libxrender1",
        ),
        Part(
            name="gpu",
            needed_for="`renderer: genesis` at speed; physics and the default cameras use the CPU",
            probe=_EGL.format(True),
            fix="sudo ubuntu-drivers install  # on Ubuntu, if the machine has a GPU",
        ),
        Part(
            name="ros",
            needed_for="the ROS 2 nodes",
            module="rclpy",
            probe=f"import rclpy; print({distro!r}, 'with', rclpy.utilities.get_rmw_implementation_identifier())",
            fix=f"source /opt/ros/{distro}/setup.bash  # after: sudo apt-get install ros-{distro}-ros-base",
            repair="run on ROS's own Python, with an RMW_IMPLEMENTATION that is installed (docs/install.md)",
        ),
        Part(
            name="messages",
            needed_for="the ROS 2 nodes",
            module="aisle_bridge.msg",
            probe="import aisle_bridge.msg as m; m.Stamp.__class__.__import_type_support__(); print(*m.__path__)",
            fix="colcon build && source install/setup.bash  # in a workspace with a clone under src/",
        ),
        Part(
            name="simulation_interfaces",
            needed_for="the standard simulator services of /sim_bridge",
            module="simulation_interfaces",
            probe="import simulation_interfaces.srv as s; print(*s.__path__)",
            fix=f"sudo apt-get install ros-{distro}-simulation-interfaces",
        ),
        Part(
            name="dds",
            needed_for="the E1's dds link, emulator and check",
            module="cyclonedds",
            probe="import cyclonedds.domain, sys; print('cyclonedds in', sys.executable)",
            fix="tools/e1_link.sh && export AISLE_LINK_PYTHON=$PWD/.venv-e1/bin/python  # in a clone",
            python=link_python(),
        ),
    ]


def examine(part: Part, timeout_s: float = TIMEOUT_S) -> Finding:
    """Probes in a process of its own, since a broken native library can crash or hang whoever loads it."""

    def broken(cause: str) -> Finding:
        return Finding("broken", cause, part.needed_for, part.repair or part.fix)

    # Without the current folder in its path, where a clone's aisle_bridge/ would hide the installed one.
    command = [part.python, "-c", f"import sys; sys.path[:] = filter(None, sys.path)\n{part.probe}"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=timeout_s)
    except subprocess.TimeoutExpired:
        return broken(f"it did not load within {timeout_s} s")
    except OSError as error:
        return broken(str(error))
    found = done.stdout.strip().rpartition("\n")[2]
    if done.returncode == 0 and found:
        return Finding("present", found, part.needed_for, None)
    if done.returncode == 0 or done.stderr.endswith(f"No module named '{part.module}'\n"):
        return Finding("missing", "", part.needed_for, part.fix)
    # A traceback indents all but its heading and the exception.
    last_traceback = done.stderr.rpartition("Traceback (most recent call last):")[2]
    cause = " ".join(line for line in last_traceback.splitlines() if line[:1].strip())
    return broken(cause or f"it ended with status {done.returncode}")


def _describe(name: str, finding: Finding) -> str:
    lines = [f"{finding.status:8} {name}" + (f": {finding.detail}" if finding.detail else "")]
    if finding.fix:
        lines += [f"for: {finding.needed_for}", f"fix: {finding.fix}"]
    return "\n           ".join(lines)
