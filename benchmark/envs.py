"""Many envs, against a plain batched Genesis loop of the same size.

Every side sways each env's arm with one batched command a step, and gets the joints back. Embedded is a graph of one
node. Gymnasium is the vector env with its default observation, once without a task and once with pick and place, whose
verdict takes the true poses in each step. The time is that of the steps, without the first reset, which is given apart.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from aisle_bridge.gym import PickAndPlace, SceneVectorEnv, Task
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session
from benchmark._baseline import plain_loop, row
from benchmark._nodes import chain, homes, sway

STEPS, ROUNDS, LIMIT = {64: 100, 1024: 15}, 3, 1.15


def timed(step: Callable[[int], object], steps: int) -> float:
    began = time.perf_counter()
    for number in range(steps):
        step(number)
    return (time.perf_counter() - began) / steps


def embedded(loaded: LoadedGraph, steps: int) -> float:
    with Session(loaded, RunSettings()) as session:
        session.host(loaded.project.graph.nodes)
        session.start()
        session.commit()
        return timed(lambda _: session.commit(), steps)


def gymnasium(envs: SceneVectorEnv, steps: int) -> float:
    envs.reset(seed=[0] * envs.num_envs)
    home = homes(envs.driver.info)
    return timed(lambda number: envs.step(sway(home, number)), steps)


def compare(n_envs: int, steps: int, folder: Path) -> None:
    with closing(LoadedGraph(load(chain(folder, 1, n_envs, episode_s=1000)))) as loaded:
        scene = loaded.scene
        bare, judged = (
            SceneVectorEnv(n_envs, task=task, engine=lambda _: scene.physics) for task in (Task, PickAndPlace)
        )
        ways = {
            "embedded": lambda: embedded(loaded, steps),
            "Gymnasium": lambda: gymnasium(bare, steps),
            "Gymnasium, pick and place": lambda: gymnasium(judged, steps),
        }
        rounds = [[plain_loop(scene, steps), *(way() for way in ways.values())] for _ in range(ROUNDS)]
        for index, name in enumerate(["plain Genesis loop", *ways]):
            cost = statistics.median(each[index] for each in rounds)
            ratio = statistics.median(each[index] / each[0] for each in rounds)
            row(f"{n_envs} envs, {name}", cost, ratio, LIMIT if index else None)
        cost = timed(lambda seed: bare.reset(seed=seed), 1)
        row(f"{n_envs} envs, resetting all to different seeds", cost, cost / rounds[-1][0])
        cost = timed(lambda env: bare.reset(options={"reset_mask": np.arange(n_envs) == env}), 10)
        row(f"{n_envs} envs, resetting one", cost, cost / rounds[-1][0])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for n_envs, steps in STEPS.items():
            compare(n_envs, steps, Path(folder))


if __name__ == "__main__":
    main()
