import os
from contextlib import closing
from pathlib import Path

import pytest

from intents.rig import Rig


@pytest.fixture
def rig(tmp_path):
    with closing(Rig(tmp_path / "state")) as rig:
        yield rig


@pytest.fixture
def http(rig):
    return rig.serve()


@pytest.fixture
def moonrobo_samples():
    if "MOONROBO_SAMPLES" not in os.environ:
        pytest.skip("MOONROBO_SAMPLES does not name a folder with MoonRobo's own robot.json and snapshot.json")
    return Path(os.environ["MOONROBO_SAMPLES"])
