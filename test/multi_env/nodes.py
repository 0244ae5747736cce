"""Nodes for graphs with many envs."""

import numpy as np

from aisle_bridge.demo.franka import joints_for
from aisle_bridge.lockstep import ALL_ENVS, Participant


class Script(Participant):
    """Sends [turn, port, data, env] entries, and ends the run after `steps` of sim time."""

    def __init__(self, entries, steps):
        self.entries, self.steps, self.turn = entries, steps, 0

    def on_turn(self):
        for turn, port, data, env in self.entries:
            if turn == self.turn:
                self.send(port, data, env_id=env, request_id=f"turn-{turn}")
        if round(self.time / self.info["dt"]) == self.steps:
            self.shutdown()
        self.turn += 1


class Sweeper(Participant):
    """Drives each env's hand through its boxes. It steers by its joints and the last poses, so both must be right."""

    LOW = np.float32([*joints_for(np.array([[0.42, -0.05, 0.07, 0]]))[0], 0, 0])

    def on_start(self):
        self.sideways = np.zeros((self.info["n_envs"], 9), np.float32)

    def on_joint_state(self, state):
        envs = _envs(state)
        step = (self.LOW + self.sideways[envs] - state.data).clip(-0.9, 0.9)
        self.send("joint_cmd", state.data + step, env_id=state.env_id)

    def on_poses(self, poses):
        self.sideways[_envs(poses), 0] = poses.data[..., 1::7].mean(axis=-1) / 20


class Referee(Participant):
    """Passes env `env` in each of these turns."""

    def __init__(self, env, turns):
        self.env, self.turns, self.turn = env, turns, 0

    def on_turn(self):
        if self.turn in self.turns:
            self.send("episode_result", env_id=self.env, status="success", t_end=0, seed=0, goal_id="goal")
        self.turn += 1


def _envs(message):
    return slice(None) if message.env_id == ALL_ENVS else message.env_id
