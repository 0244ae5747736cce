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

HEAD, SECOND = "127.0.0.2", "127.0.0.3"  # Given 127.0.0.1, Ray would look for its route to the internet instead.
ADDRESS = f"{HEAD}:6379"


def isolate(home):
    assert os.getpid() == 1
    assert not any(interface.isup for interface in psutil.net_if_stats().values())
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for name, text in {"nsswitch.conf": "hosts: files\n", "resolv.conf": "nameserver 127.0.0.1\n"}.items():
        (home / name).write_text(text)
        subprocess.run(["mount", "--bind", home / name, f"/etc/{name}"], check=True)
    # Without this file, Ray asks the clouds' metadata services where it runs, even with usage stats off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    os.environ.update(
        HOME=str(home),
        RAY_TMPDIR=str(home),
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # A process that is given no address then takes loopback.
        RAY_health_check_period_ms="1000",
    )


def node(address, *options, **environment):
    resources = ["--num-cpus=1", "--num-gpus=0", '--resources={"TPU": 0}', "--object-store-memory=80000000"]
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", f"--node-ip-address={address}", *resources]
    subprocess.run([*command, *options], stdout=sys.stderr, env=os.environ | environment, check=True)


def main(graph, marker, out):
    head = "--head", "--port=6379", "--include-dashboard=false", "--disable-usage-stats", "--no-monitor"
    node(HEAD, *head, AWAIT_STALL="1")
    node(SECOND, f"--address={ADDRESS}", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1")
    with start("campaign", graph, "--seeds", "0-7", "--ray", ADDRESS, "--out", out) as campaign:
        wait_until(lambda: marker.exists() or campaign.poll() is not None)
        raylet = psutil.Process(int(marker.read_text())).parent()
        assert raylet.name() == "raylet"
        assert SECOND in " ".join(raylet.cmdline())
        for each in [raylet, *raylet.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        print(campaign.communicate()[0].strip())


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    isolate(Path(folder))
    main(*map(Path, sys.argv[1:]))
