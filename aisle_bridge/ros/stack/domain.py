"""Gives a stack a ROS domain of its own, so that it meets neither another run nor a real robot."""

import math
import os
import socket
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path

from aisle_bridge.errors import AisleError

DOMAINS = range(1, 102)  # higher ones use ports that Linux hands out to other programs
FIRST_PORT, PORTS_PER_DOMAIN = 7400, 250
FAST_DDS_SEGMENT = 512 << 10


def dropped_packets() -> Counter[int]:
    """For each domain that has a socket on this host, how many packets found their socket's buffer full."""
    dropped: Counter[int] = Counter()
    for _, address, *_, drops in map(str.split, Path("/proc/net/udp").read_text().splitlines()[1:]):
        dropped[(int(address[-4:], 16) - FIRST_PORT) // PORTS_PER_DOMAIN] += int(drops)
    return dropped


class DropCounter:
    """Counts the packets that are dropped in one domain from now on."""

    def __init__(self, domain: int) -> None:
        self._domain, self._seen = domain, dropped_packets()[domain]

    def take(self) -> int:
        """How many since the last call. A socket's count ends with it, so the total can also fall."""
        before, self._seen = self._seen, dropped_packets()[self._domain]
        return max(self._seen - before, 0)


def image_limit() -> float:
    """The size above which Fast DDS loses messages in shared memory, unless its profile makes more room."""
    names = (os.environ.get(f"{vendor}_DEFAULT_PROFILES_FILE", "") for vendor in ("FASTDDS", "FASTRTPS"))
    enlarged = any(file.is_file() and b"segment_size" in file.read_bytes() for file in map(Path, names))
    return math.inf if enlarged else FAST_DDS_SEGMENT


def reserve_domain(held: ExitStack) -> int:
    """A domain that nothing on this host uses. It is held by binding the last of its ports, which DDS leaves free."""
    used, marker = dropped_packets(), held.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    start = os.getpid() % len(DOMAINS)
    for domain in chain(DOMAINS[start:], DOMAINS[:start]):
        if domain not in used and str(domain) != os.environ.get("ROS_DOMAIN_ID"):
            with suppress(OSError):
                marker.bind(("127.0.0.1", FIRST_PORT + PORTS_PER_DOMAIN * (domain + 1) - 1))
                return domain
    raise AisleError(f"all {len(DOMAINS)} ROS domains of this host are in use, so run fewer stacks at once")


def private_domain(held: ExitStack) -> dict[str, str]:
    """The environment variables that put a process in a free domain, and keep its discovery on this host."""
    variables = {"ROS_DOMAIN_ID": str(reserve_domain(held)), "ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}
    # With SYSTEM_DEFAULT, the user's own DDS configuration decides, and any other value would override it.
    if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") != "SYSTEM_DEFAULT":
        variables["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    return variables


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Sets these variables for a while. ROS takes its discovery settings from nowhere else."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
