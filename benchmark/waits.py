"""The waits around a run of one controller on the desk: until turn 0, and from saving a file to turn 0 with --watch.

Each is the best of five, in wall time, for the `aisle` command. The controller says when its turn 0 comes.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONTROLLER = """
from aisle_bridge.lockstep import Participant

class Hold(Participant):
    def on_start(self):
        self.first = True

    def on_joint_state(self, state):
        self.send("joint_cmd", state.data)

    def on_turn(self):
        if self.first:
            self.first = False
            print("turn 0", flush=True)
"""
GRAPH = """
episode_s: 0.1
nodes:
  hold: {class: hold.py:Hold, inputs: {joint_state: bridge/joint_state}, outputs: [joint_cmd]}
bridge: {inputs: {joint_cmd: hold/joint_cmd}}
"""
ROUNDS = 5


def start(folder: Path, *options: str) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "aisle_bridge.cli", "run", "graph.yaml", *options]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def wait_for(process: subprocess.Popen[str], text: str) -> None:
    assert process.stdout and any(line.startswith(text) for line in process.stdout), f"it never printed '{text}'"


def from_the_command(folder: Path, engine: str) -> float:
    began = time.perf_counter()
    with start(folder, "--engine", engine) as process:
        wait_for(process, "turn 0")
        seconds = time.perf_counter() - began
        process.communicate()
    return seconds


def from_a_save(folder: Path, engine: str) -> float:
    waits = []
    with start(folder, "--engine", engine, "--watch") as process:
        for edit in range(ROUNDS):
            wait_for(process, "Waiting")
            began = time.perf_counter()
            (folder / "hold.py").write_text(f"{CONTROLLER}# {edit}\n")
            wait_for(process, "turn 0")
            waits.append(time.perf_counter() - began)
        process.terminate()
        process.communicate()
    return min(waits)


def main(folder: Path) -> None:
    (folder / "hold.py").write_text(CONTROLLER)
    (folder / "graph.yaml").write_text(GRAPH)
    for engine, limit in {"mujoco": 2, "genesis": 6}.items():
        cold, saved = min(from_the_command(folder, engine) for _ in range(ROUNDS)), from_a_save(folder, engine)
        print(f"{engine}: turn 0 comes {cold:.2f} s after the command (at most {limit}),", end=" ")
        print(f"and {saved:.2f} s after a save with --watch (at most 0.5), {cold / saved:.0f} times sooner", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
