"""What pip and colcon install, and what works from the wheel alone, outside the repository and without the extras."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
from intents.rig import announced_url
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
MANIFEST = ElementTree.parse(ROOT / "package.xml")
SCRIPTS = [path for path in ROOT.glob("scripts/*") if path.is_file()]


def run(*command, cwd, status=0):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "aisle_bridge", source / "aisle_bridge", ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-c", "from setuptools.build_meta import build_wheel; build_wheel('dist')", cwd=source)
    return next(source.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    venv, uv = tmp_path_factory.mktemp("venv"), (sys.executable, "-m", "uv")
    run(*uv, "venv", "--python", sys.executable, venv, cwd=venv)
    run(*uv, "pip", "install", "--python", venv, "--constraints", ROOT / "tools/pins.txt", wheel, cwd=venv)
    return venv


@pytest.fixture
def aisle(venv, tmp_path, monkeypatch):
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "AISLE_LINK_PYTHON"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AISLE_STATE", str(tmp_path / "state"))
    return lambda *words, status=0: json.loads(
        run(venv / "bin/aisle", *words, "--json", cwd=tmp_path, status=status).stdout
    )


def test_the_wheel_holds_every_file_of_the_package_and_nothing_else(wheel):
    source = wheel.parents[1]
    with ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == {str(path.relative_to(source)) for path in source.glob("aisle_bridge/**/*") if path.is_file()}
    assert {"aisle_bridge/py.typed", "aisle_bridge/config/scenes/desk.yaml"} <= shipped


def test_the_intent_bridge_moves_a_mock_without_torch(venv, aisle, tmp_path, monkeypatch):
    assert not any(venv.glob("lib/*/site-packages/torch"))
    command = [venv / "bin/aisle", "bridge", "serve", "--link", "mock", "--mode", "control-gated", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as bridge:
        try:
            monkeypatch.setenv("AISLE_URL", announced_url(bridge))
            aisle("intent", "dry-run", "walk", "--x", "0.2", "--duration-ms", "50", "--id", "first")
            aisle("intent", "approve", "first", "-y")
            assert aisle("intent", "execute", "first")["receipt"]["outcome"] == "completed"
        finally:
            bridge.terminate()


def test_without_genesis_a_graph_can_be_checked_and_a_run_says_what_is_missing(venv, aisle):
    assert aisle("check", next(venv.glob("lib/*/site-packages/aisle_bridge/config/graphs/demo.yaml")))["ok"]
    assert "`sim` extra" in aisle("demo", status=1)["error"]["message"]
    genesis = aisle("doctor")["parts"]["genesis"]
    assert genesis["status"] == "missing"
    assert "'.[sim]'" in genesis["fix"]


def test_help_loads_no_heavy_library():
    done = run(sys.executable, "-X", "importtime", "-m", "aisle_bridge.cli", "--help", cwd=ROOT)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Usage" in done.stdout
    assert "typer" in loaded
    assert not loaded & {"fastapi", "genesis", "httpx", "numpy", "pydantic", "ruamel.yaml", "torch"}


def test_pip_and_colcon_see_one_version():
    assert MANIFEST.findtext("version") == PROJECT["version"]


def test_package_xml_declares_every_ros_package_that_is_imported():
    imported = set()
    for path in (*ROOT.glob("aisle_bridge/ros/**/*.py"), *ROOT.glob("launch/*.py"), *SCRIPTS):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module or "")
    ros = re.compile(r"(ament_|launch|rcl|rmw|ros|tf2).*|.*_(msgs|srvs|interfaces)")
    needed = set(filter(ros.fullmatch, (name.partition(".")[0] for name in imported)))
    assert "rclpy" in needed
    assert needed <= {each.text for tag in ("depend", "exec_depend") for each in MANIFEST.iter(tag)}


def test_the_nodes_scripts_run_on_the_active_python_even_when_linked():
    assert SCRIPTS
    for script in SCRIPTS:
        assert os.access(script, os.X_OK), script
        assert script.read_text().startswith("#!/usr/bin/env python3\n"), script


def test_the_dependencies_are_pinned_and_none_is_an_rclpy_wheel():
    pins = [Requirement(line) for line in (ROOT / "tools/pins.txt").read_text().splitlines()]
    pinned = {pin.name: next(iter(pin.specifier)).version for pin in pins}
    extras = [
        line for lines in PROJECT["optional-dependencies"].values() for line in lines if "aisle_bridge" not in line
    ]
    for requirement in map(Requirement, (*PROJECT["dependencies"], *extras)):
        name = canonicalize_name(requirement.name)
        assert name in pinned and pinned[name] in requirement.specifier, f"run `make lock` for {requirement}"
    assert not any(name.startswith("ros-") for name in pinned)
