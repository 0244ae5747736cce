"""GRAPH MARKER OUT: runs a campaign on two Ray nodes, and kills the second while it holds a seed.

It must be the first process of new network, mount and PID namespaces, so that nothing leaves loopback or outlives it.
"""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from runs.rig import start, wait_until

HEAD, SECOND = "127.0.0.2", "127.0.0.3"
SMALL = {
    "num_cpus": 1,
    "num_gpus": 0,
    "resources": {"TPU": 0},
    "memory": 3_000_000_000,
    "object_store_memory": 80_000_000,
}
"""Asked to find TPUs itself, Ray may turn to a metadata service."""


def isolate(home):
    assert os.getpid() == 1
    assert not any(interface.isup for interface in psutil.net_if_stats().values())
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for name, text in {"nsswitch.conf": "hosts: files\n", "resolv.conf": "nameserver 127.0.0.1\n"}.items():
        (home / name).write_text(text)
        subprocess.run(["mount", "--bind", home / name, f"/etc/{name}"], check=True)
    # Without this file, Ray asks the clouds' metadata services where it runs, even with usage stats off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    for name in [name for name in os.environ if name.startswith("RAY_") or name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ.update(
        HOME=str(home),
        RAY_TMPDIR=str(home),
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="",  # or it reports that they are off
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # or its processes look for their route to the internet
        RAY_health_check_period_ms="1000",
    )


def unroutable():
    """How often anything in this namespace has asked for an IPv4 or IPv6 address beyond loopback."""
    names, counts = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
    counters = dict(zip(names, counts, strict=True))
    with suppress(FileNotFoundError):
        counters |= dict(line.split() for line in Path("/proc/net/snmp6").read_text().splitlines())
    return sum(int(count) for name, count in counters.items() if name.endswith("OutNoRoutes"))


def main(graph, marker, out):
    # Ray reads the settings above as it is imported. With them, `ray start` would refuse to add a node.
    from ray.cluster_utils import Cluster

    cluster = Cluster(shutdown_at_exit=False)
    cluster.add_node(
        node_ip_address=HEAD, include_dashboard=False, no_monitor=True, env_vars={"AWAIT_STALL": "1"}, **SMALL
    )
    cluster.add_node(node_ip_address=SECOND, **SMALL | {"num_cpus": 2})  # Its memory has room for one worker only.
    address = cluster.address.replace(HEAD, "127.0.0.1")
    with start("campaign", graph, "--seeds", "0-7", "--ray", address, "--memory", 2, "--out", out) as campaign:
        wait_until(lambda: marker.exists() or campaign.poll() is not None)
        raylet = psutil.Process(int(marker.read_text())).parent()
        assert raylet.name() == "raylet"
        assert SECOND in " ".join(raylet.cmdline())
        assert sum("_Actor" in " ".join(child.cmdline()) for child in raylet.children()) == 1
        for each in [raylet, *raylet.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        print(campaign.communicate()[0].strip())
    assert not unroutable()


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    isolate(Path(folder))
    main(*map(Path, sys.argv[1:]))
