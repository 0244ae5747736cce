from contextlib import ExitStack, closing

import pytest
from ros.loopback import reserve_domain

from e1.rig import Emulator, has_cyclonedds


def _reserved():
    if not has_cyclonedds():
        pytest.skip("cyclonedds is not set up: run tools/e1_link.sh")
    with ExitStack() as held:
        yield reserve_domain(held)


domain = pytest.fixture(_reserved, name="domain")
shared_domain = pytest.fixture(_reserved, name="shared_domain", scope="module")


@pytest.fixture(scope="module")
def shared_emulator(tmp_path_factory, shared_domain):
    with closing(Emulator(tmp_path_factory.mktemp("emulator"), shared_domain)) as emulator:
        yield emulator


@pytest.fixture
def emulator(shared_emulator):
    shared_emulator.switch("recover")
    shared_emulator.wire.forget()
    return shared_emulator
