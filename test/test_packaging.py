"""What pip and colcon install, and what the command loads."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def python(*arguments, cwd=ROOT):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def test_the_wheel_holds_every_file_of_the_package_and_nothing_else(tmp_path):
    package = shutil.copytree(ROOT / "aisle_bridge", tmp_path / "aisle_bridge", ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    python("-c", "from setuptools.build_meta import build_wheel; build_wheel('dist')", cwd=tmp_path)

    with ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert shipped == {str(path.relative_to(tmp_path)) for path in package.rglob("*") if path.is_file()}
    assert "aisle_bridge/py.typed" in shipped
    assert any(name.startswith("aisle_bridge/config/") for name in shipped)


def test_help_loads_no_heavy_library():
    done = python("-X", "importtime", "-m", "aisle_bridge.cli", "--help")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Usage" in done.stdout
    assert "typer" in loaded
    assert not loaded & {"genesis", "numpy", "torch"}


def test_pip_and_colcon_see_one_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == PROJECT["version"]


def test_only_the_sim_extra_needs_genesis_and_nothing_needs_the_rclpy_wheels():
    def names(requirements):
        return {canonicalize_name(Requirement(line).name) for line in requirements}

    base, sim = names(PROJECT["dependencies"]), names(PROJECT["optional-dependencies"]["sim"])
    assert {"genesis-world", "torch"} <= sim - base
    assert not any(name.startswith("ros-") for name in base | sim)
