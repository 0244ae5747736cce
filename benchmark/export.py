"""How long a report and each export of the demo take, and whether their memory grows with the run's length.

Each is the whole command in a process of its own, start-up included, on a recording made on MuJoCo. The short run has
2 episodes and the long one 20. Speed is given by wall time, and by CPU time, which load disturbs less.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AISLE = [sys.executable, "-m", "aisle_bridge.cli"]
COMMANDS = {
    "report": ["report"],
    "lerobot": ["export", "--format", "lerobot"],
    "rosbag": ["export", "--format", "rosbag"],
}


def measure(*arguments: str | Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    began = time.perf_counter()
    with subprocess.Popen([*AISLE, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert not status
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for episodes in (2, 20):
            run = Path(scratch, str(episodes))
            demo = [*AISLE, "demo", "--engine", "mujoco", f"--episodes={episodes}", "--out", run, "--json"]
            sim_s = json.loads(subprocess.check_output(demo, stderr=subprocess.DEVNULL))["sim_s"]
            for name, command in COMMANDS.items():
                wall_s, cpu_s, megabytes = measure(*command, run, "--out", run / name)
                label = f"{name} of {sim_s:.0f} s of the demo"
                speed = f"{sim_s / wall_s:6.1f}x real time (at least 1){sim_s / cpu_s:6.1f}x by CPU time"
                print(f"{label:<34}{speed}{megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
