"""The commands of docs/guides/e1.md. test/ros/intents/test_e1_walk.py starts the same launch file."""

import subprocess
import sys

from intents.manual import blocks, follow
from intents.rig import ROOT

from e1.rig import LIMITS


def test_the_manual_walks_the_simulated_and_the_emulated_robot(tmp_path, emulator):
    """Without the policy, and on a DDS domain of the test's own."""
    scripts = [
        block.replace(" --policy $POLICY", "").replace("--link dds", f"--link dds --domain {emulator.domain}")
        for block in blocks("guides/e1.md")
        if block.startswith(("aisle bridge", "aisle intent"))
    ]
    printed = follow(scripts, tmp_path, **LIMITS)
    assert (emulator.wire.await_motion()["x"], emulator.wire.await_motion()["yaw"]) == (0.8, 0.5)
    assert (
        printed.count("Completed after") == 2 and "Released." in printed and "simulated robot came to rest" in printed
    )


def test_the_soak_runs_and_would_notice_growth(domain, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmark._soak_e1 import growth

    leaking = [{("bridge", "threads"): 8 + step % 2, ("bridge", "descriptors"): 9 + step // 7} for step in range(40)]
    assert growth(leaking) == ["bridge: 10 to 13 descriptors"]
    command = [sys.executable, "-m", "benchmark._soak_e1", "0"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert "5 walks" in done.stdout and "3, 'emergency-stop': 2" in done.stdout, done.stderr
