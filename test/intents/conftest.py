from contextlib import closing

import pytest

from intents.rig import Rig


@pytest.fixture
def rig(tmp_path):
    with closing(Rig(tmp_path / "state")) as rig:
        yield rig


@pytest.fixture
def http(rig):
    return rig.serve()
