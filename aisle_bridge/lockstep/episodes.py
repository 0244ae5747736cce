"""Runs episodes for a graph that wires nothing to the bridge's `reset`."""

from aisle_bridge.lockstep.contract import EPISODE_RESULT, RESET
from aisle_bridge.lockstep.graph import Edge, Graph, Node
from aisle_bridge.lockstep.messages import Message
from aisle_bridge.lockstep.participant import Participant

EPISODES, EPISODES_CLASS = "episodes", f"{__name__}:Episodes"


class Episodes(Participant):
    """Resets each env with the next seed after a verdict or `episode_s`, and ends the run when all have had theirs."""

    def __init__(self, episode_s: float) -> None:
        self.episode_s = episode_s

    def on_start(self) -> None:
        self.n_envs = self.info["n_envs"]
        self.begun = [0] * self.n_envs
        self.ends = dict.fromkeys(range(self.n_envs), 0.0)
        self.first_end = 0.0
        self.turn, self.reset_turns = -1, [0] * self.n_envs

    def on_episode_result(self, result: Message) -> None:
        # A verdict from the very turn in which its episode ran out of time must not end the next one.
        if (env := result.env_id or 0) in self.ends and result.stamp.turn > self.reset_turns[env]:
            self.ends[env] = self.first_end = self.time

    def on_turn(self) -> None:
        self.turn += 1
        now = self.time + 1e-9
        if now < self.first_end:
            return
        for env in [env for env, end in self.ends.items() if end <= now]:
            if (episode := self.begun[env]) == self.run.episodes:
                del self.ends[env]
                continue
            seed = (self.run.seed + episode * self.n_envs + env) % 2**32
            self.send(RESET, [seed, 0], env_id=env, request_id=f"episode-{episode}-env-{env}")
            self.begun[env] += 1
            self.ends[env], self.reset_turns[env] = self.time + self.episode_s, self.turn
        if self.ends:
            self.first_end = min(self.ends.values())
        else:
            self.shutdown()


def has_builtin_episodes(graph: Graph) -> bool:
    """Whether `with_episodes` has added its node to this graph."""
    return EPISODES in graph.nodes and graph.nodes[EPISODES].participant == EPISODES_CLASS


def with_episodes(graph: Graph) -> Graph:
    """The graph itself if one of its nodes resets the scene, and otherwise a copy with an Episodes node."""
    wired = graph.bridge.inputs
    if RESET in wired:
        return graph
    results = {name: {"from": edge.source, "episodic": True} for name, edge in wired.items() if name == EPISODE_RESULT}
    node = Node.model_validate(
        {
            "class": EPISODES_CLASS,
            "params": {"episode_s": graph.episode_s},
            "inputs": results,
            "outputs": [RESET],
        }
    )
    bridge = graph.bridge.model_copy(update={"inputs": wired | {RESET: Edge.model_validate(f"{EPISODES}/{RESET}")}})
    return graph.model_copy(update={"nodes": graph.nodes | {EPISODES: node}, "bridge": bridge})
