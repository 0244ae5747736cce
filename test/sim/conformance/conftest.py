"""Every test of this folder runs on both engines, and takes its answers from physics or from MuJoCo's own loader."""

import json
from contextlib import ExitStack, closing

import pytest

from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.scene import Scene

from ..rig import write
from .parts import chain


@pytest.fixture(params=["mujoco", "genesis"])
def engine(request):
    return request.param


@pytest.fixture
def build(engine, tmp_path):
    """Builds a scene from its keys. Without a robot, it gets a small one far from the origin."""
    with ExitStack() as stack:

        def built(**keys):
            if "robot" not in keys and "robots" not in keys:
                keys["robot"] = {
                    "file": chain(tmp_path / "bystander.urdf", {}),
                    "pos": [-9, 0, 0],
                    "joints": {"j0": {}},
                }
            file = SceneFile(write(tmp_path / "scene.yaml", json.dumps(keys)), engine=engine)
            return stack.enter_context(closing(Scene(file)))

        yield built
