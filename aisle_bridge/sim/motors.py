"""The motors of a scene: their gains, their limits and what they were last told."""

import math
from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from aisle_bridge.sim import motor_law as law
from aisle_bridge.sim.description.draws import Draw, Place
from aisle_bridge.sim.description.robot import MotorSpec
from aisle_bridge.sim.description.schema import place_of
from aisle_bridge.sim.model.episodes import EpisodeStart
from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.model.robots import BuiltRobot
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.physics import Doubles

_MODES = {"position": law.POSITION, "velocity": law.VELOCITY, "effort": law.EFFORT}
_POSES_TRIED = 8


class Motors:
    def __init__(self, model: SceneModel, probe: Probe, robots: dict[str, BuiltRobot], home: EpisodeStart) -> None:
        mj, n_envs = model.mj, model.config.n_envs
        terms: list[tuple[float, ...]] = []
        rows: list[tuple[float, ...]] = []
        gains: list[tuple[float, float]] = []
        self._drawn_gains: dict[Place, tuple[int, int]] = {}
        self._holds: list[tuple[int, int]] = []
        """The target and the coordinate of each position joint."""
        for name, built in robots.items():
            driven = [*built.robot.joints, *(joint for joint in built.robot.other_joints if joint.control)]
            targets = {joint: each.target for joint, each in zip(built.motors, driven, strict=True)}
            self._holds += [(each.target, each.coordinate) for each in driven if each.control == "position"]
            seen: list[MotorSpec] = []
            for (joint, motor), each in zip(built.motors.items(), driven, strict=True):
                if motor in seen:
                    continue
                seen.append(motor)
                for column, key in enumerate(("kp", "kv")):
                    if (at := (*place_of(name), "joints", each.name, key)) in model.config.draws:
                        self._drawn_gains[at] = len(rows), column
                first, terms = len(terms), terms + _terms(model, built, motor, targets, home.qpos)
                speed = built.speeds[joint] * abs(motor.joints[joint]) if [*motor.joints] == [joint] else math.inf
                spread = sum(map(abs, motor.joints.values()))
                rows.append(
                    (first, len(terms), _MODES[motor.control], *motor.commands, *motor.effort, speed, 0, spread)
                )
                gains.append((motor.kp or 0, motor.kv or 0))
        self._terms, self._table, self._passive = np.array(terms, float), np.array(rows, float), mj.dof_damping.copy()
        self._table[:, law.INERTIA] = self._least_inertias(probe, home)
        self.gains = np.tile(np.array(gains, float), (n_envs, 1, 1))
        """kp and kv, for each env and motor."""
        self._commands = np.zeros((2, n_envs, sum(len(built.motors) for built in robots.values())))
        self.targets, self.feedforward = self._commands
        self._outputs = np.zeros((3, n_envs, mj.nv))
        self.force, self.damping, self.velocity_before = self._outputs
        self.damping[:] = self._passive
        self._passive_by_env = self.damping.copy()
        """numpy is quicker on arrays of one shape."""

    def longest_step(self, draws: Mapping[Place, Draw]) -> float:
        """The longest step of an engine with which every position motor stays stable, with a margin of two."""
        gains, steps = self.gains[0].copy(), [math.inf]
        for at, (motor, column) in self._drawn_gains.items():
            gains[motor, column] = (max, min)[column](draws[at].extremes)
        for row, (kp, kv) in zip(self._table, gains, strict=True):
            if kp:
                damping = (
                    kv
                    + self._passive[self._terms[int(row[law.FIRST]) : int(row[law.END]), law.DOF].astype(int)].min()
                    / row[law.SPREAD]
                )
                steps.append((damping + math.sqrt(damping**2 + 8 * kp * row[law.INERTIA])) / (2 * kp))
        return min(steps)

    def reset(self, envs: Sequence[int], starts: Sequence[EpisodeStart], qpos: Doubles) -> None:
        self._commands[:, envs], self._outputs[:, envs] = 0, 0
        self.damping[envs] = self._passive
        if self._holds:
            targets, columns = zip(*self._holds, strict=True)
            self.targets[np.ix_(envs, targets)] = qpos[:, columns]
        for at, (motor, column) in self._drawn_gains.items():
            self.gains[envs, motor, column] = [start.drawn[at] for start in starts]

    def update(self, qpos: Doubles, qvel: Doubles, step: float) -> None:
        law.drive_motors(
            self._table, self._terms, self.gains, self._commands, self._passive, qpos, qvel, step, self._outputs
        )

    def efforts(self, qvel: Doubles) -> Doubles:
        return np.asarray(self.force - (self.damping - self._passive_by_env) * qvel)

    def _least_inertias(self, probe: Probe, home: EpisodeStart) -> Doubles:
        """What each motor has to move, with every other joint loose, in the lightest of some poses."""
        mj, data, rng = probe.mj, probe.data, np.random.default_rng(0)
        weights, solved = np.zeros((2, len(self._table), mj.nv))
        for row, own in zip(self._table, weights, strict=True):
            terms = self._terms[int(row[law.FIRST]) : int(row[law.END])]
            own[terms[:, law.DOF].astype(int)] = terms[:, law.WEIGHT]
        columns, qpos, ease = self._terms[:, law.COORDINATE].astype(int), home.qpos.copy(), []
        for _ in range(_POSES_TRIED):
            probe.pose(qpos, home.placed)
            for stage in (mujoco.mj_comPos, mujoco.mj_tendon, mujoco.mj_makeM, mujoco.mj_factorM):
                stage(mj, data)
            mujoco.mj_solveM(mj, data, solved, weights)
            ease.append((solved * weights).sum(axis=1))
            qpos[columns] = rng.uniform(*np.clip(self._terms[:, [law.LOW, law.HIGH]], -math.pi, math.pi).T)
        return np.asarray(1 / np.max(ease, axis=0))


def _terms(
    model: SceneModel, built: BuiltRobot, motor: MotorSpec, targets: dict[str, int], home: Doubles
) -> list[tuple[float, ...]]:
    """A row for each of a motor's joints. Its target follows a driven joint's, or is its home."""
    mj, rows = model.mj, list[tuple[float, ...]]()
    leverage: dict[str, float] = {}
    for name, weight in motor.joints.items():
        if tie := built.ties.get(name):
            leverage[tie.leader] = leverage.get(tie.leader, 0) + weight * tie.ratio
    for name, weight in motor.joints.items():
        joint, tie = model.joint_ids[name], built.ties.get(name)
        column = mj.jnt_qposadr[joint]
        target, ratio, offset = (targets[tie.leader], tie.ratio, tie.offset) if tie else (0, 0, home[column])
        low, high = mj.jnt_range[joint] if mj.jnt_limited[joint] else (-math.inf, math.inf)
        share = weight * ratio / (sum(each**2 for each in leverage.values()) or 1)
        rows.append((column, mj.jnt_dofadr[joint], weight, target, ratio, offset, low, high, share))
    return rows
