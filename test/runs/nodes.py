"""A user's controllers. Tests copy this file beside their graphs."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from aisle_bridge.lockstep import Participant


class Pilot(Participant):
    """Sways each joint by an amount drawn from the run's seed. `quirk` is what it does wrong in turn `at`."""

    def __init__(self, quirk: str = "", at: int = 20, seeds: tuple[int, ...] = (), marker: str = "") -> None:
        self.quirk, self.at, self.seeds, self.marker = quirk, at, seeds, marker

    def on_start(self):
        (self.run.out / "pilot.log").write_text(f"{self.quirk} {time.time_ns()}")
        self.home = np.array([joint["home"] for joint in self.info["joints"]])
        self.amplitude = np.random.default_rng(self.run.seed).uniform(0, 0.03, self.home.size)

    def on_state(self, state):
        targets = self.home + self.amplitude * np.sin(5 * self.time) - 0.1 * (state.data - self.home)
        if state.stamp.turn == self.at and (not self.seeds or self.run.seed in self.seeds):
            self.misbehave(targets)
        self.send("wish", targets, env_id=state.env_id, phase="sway")

    def on_done(self, done):
        self.send("note", **done.meta)

    def misbehave(self, targets):
        match self.quirk:
            case "clock":
                targets[2] += time.perf_counter() % 1 * 1e-3
            case "random":
                targets[2] += np.random.default_rng().uniform(0, 1e-3)
            case "nan":
                targets[2] = np.nan
            case "raise":
                raise RuntimeError("the <b>pilot</b> gave up \x1b")
            case "die":
                os.kill(os.getpid(), signal.SIGKILL)
            case "stall" if not Path(self.marker).exists():
                if os.environ.get("AWAIT_STALL"):  # it is another worker that shall stall
                    while not Path(self.marker).exists():
                        time.sleep(0.02)
                    return
                Path(f"{self.marker}.part").write_text(str(os.getpid()))
                Path(f"{self.marker}.part").rename(self.marker)
                signal.pause()


class Driver(Pilot):
    def on_state(self, state):
        super().on_state(state)
        self.send("base_cmd", [-0.3, 0.5])


class Relay(Participant):
    def on_wish(self, wish):
        self.send("joint_cmd", wish.data, env_id=wish.env_id)

    def on_note(self, note):
        pass


class Judge(Participant):
    """Fails one seed in four. What it sees goes into its verdict, so that it cannot do without the pixels."""

    def on_image(self, image):
        self.shade = float(image.data.mean())

    def on_turn(self):
        if abs(self.time - 0.3) < 1e-9 and not hasattr(self, "judged"):
            self.judged, seed = True, self.run.seed
            verdict = {"status": "fail", "failure": "dropped"} if seed % 4 == 3 else {"status": "success"}
            self.send("episode_result", [self.shade], env_id=0, t_end=0.3, seed=seed, goal_id=f"<i>{seed}", **verdict)
