"""The physics dry-run: asks a worker process, which keeps Genesis loaded, for the path, and judges it."""

import hashlib
import math
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from aisle_bridge.deadman.child import ChildProcess
from aisle_bridge.e1.driver.status import E1Status
from aisle_bridge.e1.emulation.robot import BODY_EXIT_S, BODY_START_S, FALLEN_DEG
from aisle_bridge.e1.links.path_picture import draw_path
from aisle_bridge.errors import AisleError
from aisle_bridge.intents.links.interface import Motion
from aisle_bridge.intents.paths import describe_area, rounded, swept_area
from aisle_bridge.intents.profile import Profile
from aisle_bridge.intents.records import Prediction
from aisle_bridge.intents.refusals import LinkError

MAX_DURATION_MS = 20_000
ANSWER_S = 120
PATH_STRIDE = 5
"""The record keeps one pose in this many."""
STEP_M = 0.04
"""A robot whose feet end within this of where they were has only swayed."""


class PathSample(NamedTuple):
    """The pelvis, in its own frame at the start. The command begins at `time_s` 0."""

    time_s: float
    forward_m: float
    left_m: float
    heading_rad: float
    tilt_deg: float


class SimulatedWalk(NamedTuple):
    path: list[PathSample]
    rested: bool
    stepped_m: float


class PhysicsDryRun:
    def __init__(self, policy: str, state: Path) -> None:
        self._policy, self._folder = policy, state.absolute() / "dry-runs"
        self._one_at_a_time = threading.Lock()
        self._worker, self._warm, self._closed = self._start(), False, False

    def predict(self, motion: Motion, status: E1Status, kinematic: Prediction, profile: Profile) -> Prediction:
        """Raises LinkError: a simulation that was asked for is never replaced by an estimate."""
        if motion.duration_ms > MAX_DURATION_MS:
            raise LinkError("dry-run-failed", f"A physics dry-run covers at most {MAX_DURATION_MS} ms.")
        trial = self._simulate(motion, status)
        prediction = judge(motion, trial, kinematic, profile)
        picture = draw_path([sample[1:4] for sample in trial.path], _stop_index(trial.path, motion), kinematic.path)
        file = self._folder / f"{hashlib.sha256(picture.encode()).hexdigest()[:24]}.svg"
        try:
            self._folder.mkdir(exist_ok=True)
            file.write_text(picture)
        except OSError as error:
            raise LinkError("dry-run-failed", f"Cannot write {file}: {error.strerror}") from error
        return prediction.model_copy(update={"artifact_paths": [str(file)]})

    def close(self) -> None:
        self._closed = True
        if self._one_at_a_time.locked() or not (self._warm or self._worker.channel.receive()):
            self._worker.process.kill()  # it is busy, and would not notice that it is no longer needed
        with self._one_at_a_time:
            self._worker.close(BODY_EXIT_S)

    def _start(self) -> ChildProcess:
        return ChildProcess(sys.executable, "aisle_bridge.e1.emulation.dry_run_process", {"policy": self._policy})

    def _simulate(self, motion: Motion, status: E1Status) -> SimulatedWalk:
        pose = {"joints": [motor.pos for motor in status.motors], "orientation": status.orientation}
        with self._one_at_a_time:
            try:
                if not self._closed and self._warm and self._worker.process.poll() is not None:
                    self._restart()
                if self._closed:
                    raise AisleError("the bridge is closing")
                if not self._warm:
                    self._warm = self._worker.answer(BODY_START_S)["warm"]
                self._worker.channel.send(x=motion.x, yaw=motion.yaw, duration_s=motion.duration_ms / 1000, **pose)
                answer = self._worker.answer(ANSWER_S)
            except AisleError as error:
                if not self._closed:
                    self._restart()
                raise LinkError("dry-run-failed", f"The simulation failed: {error}") from error
        return SimulatedWalk([PathSample(*sample) for sample in answer["path"]], answer["rested"], answer["stepped_m"])

    def _restart(self) -> None:
        self._worker.close()
        self._worker, self._warm = self._start(), False


def judge(motion: Motion, trial: SimulatedWalk, kinematic: Prediction, profile: Profile) -> Prediction:
    max_tilt_deg, poses = profile.limits.max_tilt_deg, [sample[1:4] for sample in trial.path]
    # The on-board gait may be as fast as it is told to be, so the area covers that path too.
    area = swept_area([*poses, *kinematic.path], profile.body_radius_m)
    end, stop = trial.path[-1], trial.path[_stop_index(trial.path, motion)]
    steepest = max(trial.path, key=lambda sample: sample.tilt_deg)
    stopping_m = math.dist(stop[1:3], end[1:3])
    hazard = None
    if steepest.tilt_deg > FALLEN_DEG:
        when = f"{steepest.time_s:.1f} s after the command" if steepest.time_s > 0 else "from its present pose"
        hazard = f"The simulated robot falls {when}."
    elif steepest.tilt_deg > max_tilt_deg:
        hazard = f"The simulated robot tilts by {steepest.tilt_deg:.0f} degrees, over the limit of {max_tilt_deg:g}."
    elif not trial.rested:
        hazard = f"The simulated robot is still moving {end.time_s - stop.time_s:.1f} s after the stop."
    summary = (
        f"Simulated in Genesis with the vendor's walking policy: {end.forward_m:z.2f} m forward, {end.left_m:z.2f} m "
        f"left, turning {math.degrees(end.heading_rad):z.0f} degrees. Greatest tilt {steepest.tilt_deg:.1f} degrees, "
        f"stopping distance {stopping_m:.2f} m."
    )
    if not hazard and trial.stepped_m < STEP_M:
        summary += " The command is too small to move the simulated robot."
    summary += (
        f" The on-board gait may differ: at the commanded speed it would go {kinematic.forward_m:z.2f} m forward and "
        f"{kinematic.left_m:z.2f} m left, and turn {math.degrees(kinematic.heading_rad):z.0f} degrees. "
        f"{describe_area(area)} Obstacles are not checked."
    )
    return Prediction(
        method="genesis",
        summary=summary,
        forward_m=end.forward_m,
        left_m=end.left_m,
        heading_rad=end.heading_rad,
        path=rounded([*poses[:-1:PATH_STRIDE], poses[-1]]),
        commanded_path=kinematic.path,
        area=area,
        figures={
            "greatest_tilt_deg": steepest.tilt_deg,
            "stopping_distance_m": stopping_m,
            "kinematic_forward_m": kinematic.forward_m,
            "kinematic_left_m": kinematic.left_m,
            "kinematic_heading_rad": kinematic.heading_rad,
        },
        hazard=hazard,
    )


def _stop_index(path: Sequence[PathSample], motion: Motion) -> int:
    return min(range(len(path)), key=lambda index: abs(path[index].time_s - motion.duration_ms / 1000))
