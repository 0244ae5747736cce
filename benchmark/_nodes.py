"""The least that a graph can do: one node sways the arm, and the others pass its command on."""

import json
import math
from pathlib import Path

import numpy as np

from aisle_bridge.lockstep import ALL_ENVS, Message, Participant


def sway(home: np.ndarray, step: int) -> np.ndarray:
    """Targets that keep the arm moving in free space."""
    targets = home.copy()
    targets[..., 0] += 0.3 * math.sin(step / 50)
    return targets


def homes(info: dict) -> np.ndarray:
    """A row for each env, if there are several."""
    home = np.float32([joint["home"] for joint in info["joints"]])
    return np.tile(home, (info["n_envs"], 1)) if info["n_envs"] > 1 else home


class Sway(Participant):
    def on_start(self) -> None:
        self.home, self.env = homes(self.info), ALL_ENVS if self.info["n_envs"] > 1 else None

    def on_joint_state(self, state: Message) -> None:
        self.send("joint_cmd", sway(self.home, state.seq), env_id=self.env)


class Relay(Participant):
    def on_joint_cmd(self, command: Message) -> None:
        self.send("joint_cmd", command.data, env_id=command.env_id)


def chain(folder: Path, length: int, n_envs: int = 1, **settings: object) -> Path:
    """Writes the graph file."""
    nodes = {"node_1": {"class": f"{__name__}:Sway", "inputs": {"joint_state": "bridge/joint_state"}}}
    for at in range(1, length):
        nodes[f"node_{at + 1}"] = {"class": f"{__name__}:Relay", "inputs": {"joint_cmd": f"node_{at}/joint_cmd"}}
    graph = {
        "n_envs": n_envs,
        "nodes": {name: node | {"outputs": ["joint_cmd"]} for name, node in nodes.items()},
        "bridge": {"batched": n_envs > 1, "inputs": {"joint_cmd": f"node_{length}/joint_cmd"}},
    }
    (folder / "graph.yaml").write_text(json.dumps(graph | settings))
    return folder / "graph.yaml"
