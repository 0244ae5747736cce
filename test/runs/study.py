"""A graph of one controller and one verifier, whose code each test writes."""

import json
from textwrap import dedent, indent

from aisle_bridge.runs.campaign.jobs import GraphChoice, JobEnded, SeedJob
from aisle_bridge.runs.campaign.worker import SeedWorker

IMPORTS = "import os, random, sys\nfrom pathlib import Path\nimport numpy as np\n"
IMPORTS += "from aisle_bridge.lockstep import Participant\n"
CLASSES = """
class Arm(Participant):
    def __init__(self, gain: float = 1, queue: list[int] | None = None, model: str = ""):
        self.gain, self.queue, self.model = gain, queue, model

    def on_start(self):
        self.targets = np.array([joint["home"] for joint in self.info["joints"]])
        seed = self.run.seed
{start}

    def on_joint_state(self, state):
{act}
        self.send("joint_cmd", self.targets)

    def on_message(self, name, message):
        if name == "joint_state":
            self.on_joint_state(message)


class Judge(Participant):
    def on_joint_state(self, state):
        angle, seed = float(state.data[0]), self.run.seed
        if state.seq == 20 + (seed + 2) % 5 * {stagger}:
{judge}

    def verdict(self, success, failure="missed", **metrics):
        status = "success" if success else "fail"
        self.send("episode_result", status=status, failure=None if success else failure, metrics=metrics)
"""
BY_SEED = "self.targets[0] = self.gain * random.Random(seed).random()"
PAST_A_TENTH = "self.verdict(angle > 0.1, angle=angle)"


def study(folder, start=BY_SEED, judge=PAST_A_TENTH, *, act="pass", top="", params=None, stagger=0, senses=(), **graph):
    """`start` and `act` are the controller's statements, and `judge` the verifier's after 0.2 s, or None for none."""

    def block(text, depth):
        return indent(dedent(text), "    " * depth)

    folder.mkdir(exist_ok=True)
    code = CLASSES.format(start=block(start, 2), act=block(act, 2), judge=block(judge or "pass", 3), stagger=stagger)
    (folder / "study.py").write_text(f"{IMPORTS}{dedent(top)}\n{code}")
    state = {"inputs": {"joint_state": "bridge/joint_state"}}
    nodes = {"arm": {"class": "study.py:Arm", "params": params or {}, "outputs": ["joint_cmd"]} | state}
    nodes["arm"]["inputs"] = state["inputs"] | {port: f"bridge/{port}" for port in senses}
    if judge:
        nodes["judge"] = {"class": "study.py:Judge", "verifier": True, "outputs": ["episode_result"]} | state
    wired = {port: f"{name}/{port}" for name, node in nodes.items() for port in node["outputs"]}
    content = {"episode_s": 0.4, "nodes": nodes, "bridge": {"inputs": wired}} | graph
    (path := folder / "graph.yaml").write_text(json.dumps(content))
    return path


def work(graph, seeds, envs):
    """The trials of one worker in this process, by seed."""
    folders = {seed: graph.parent / f"envs-{envs}" / str(seed) for seed in seeds}
    *reports, ended = SeedWorker().run(SeedJob(GraphChoice(path=graph), folders, envs))
    assert ended == JobEnded()
    return {report.trial.seed: report.trial for report in reports}
