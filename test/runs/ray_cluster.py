"""GRAPH MARKER OUT: runs a campaign on two Ray nodes, and kills the second while it holds a seed.

It must be the first process of new network and PID namespaces, so that nothing leaves loopback or outlives it.
"""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from runs.rig import start, wait_until

ADDRESS = "127.0.0.1:6379"
graph, marker, out = map(Path, sys.argv[1:])
assert os.getpid() == 1
assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == []
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def node(*options):
    common = ["--num-cpus=1", "--num-gpus=0", '--resources={"TPU": 0}', "--object-store-memory=80000000", "--block"]
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--node-ip-address=127.0.0.1", *common, *options]
    return subprocess.Popen(command, stdout=sys.stderr)


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def has_raylet(process):
    assert process.poll() is None
    return any(Path(f"/proc/{each.pid}/comm").exists() and each.name() == "raylet" for each in family(process))


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
    # Without this file, Ray asks the clouds' metadata services where it runs, even with usage stats off.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    os.environ.update(
        HOME=home,
        RAY_TMPDIR=home,
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # take loopback for the machine's address, and ask for no route
        RAY_health_check_initial_delay_ms="0",
        RAY_health_check_period_ms="500",
    )
    os.environ["AWAIT_STALL"] = "1"
    head = node("--head", "--port=6379", "--include-dashboard=false", "--disable-usage-stats")
    wait_until(lambda: has_raylet(head))
    del os.environ["AWAIT_STALL"]
    second = node(f"--address={ADDRESS}")
    wait_until(lambda: has_raylet(second))

    with start("campaign", graph, "--seeds", "0-7", "--ray", ADDRESS, "--out", out) as campaign:
        wait_until(marker.exists)
        doomed = family(second)
        assert int(marker.read_text()) in [each.pid for each in doomed]
        for each in doomed:
            each.kill()
        print(campaign.communicate()[0].strip())
