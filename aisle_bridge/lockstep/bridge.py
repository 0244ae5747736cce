"""Owns the scene: opens each turn, and steps or resets once when the barrier commits it."""

from collections.abc import Callable, Iterable, Sequence

from aisle_bridge.lockstep.barrier import Barrier
from aisle_bridge.lockstep.commands import MotionCommand, TurnCommands, read_commands
from aisle_bridge.lockstep.contract import EPISODE_RESULT, RESET, World
from aisle_bridge.lockstep.delays import DelayedCommands
from aisle_bridge.lockstep.digest import Digest
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.inbox import TurnMessages
from aisle_bridge.lockstep.messages import ALL_ENVS, BRIDGE, Message, Stamp, Watermark, encode_meta
from aisle_bridge.lockstep.observer import Observer
from aisle_bridge.lockstep.outcomes import EpisodeLog, EpisodeResult
from aisle_bridge.lockstep.plan import Plan


class LockstepBridge:
    """Applies each turn's commands to the scene, and keeps the run's digest and its log of episodes.

    `clock` gives seconds for `t_reset_ms`, the one wall time that a turn carries. Nothing depends on it.
    `first_frame` is false only to replay a recording whose cameras gave no frame with an episode's first state.
    """

    def __init__(
        self, plan: Plan, world: World, epoch: int, clock: Callable[[], float], *, first_frame: bool = True
    ) -> None:
        contract = world.contract
        self.barrier, self.digest = Barrier(plan, epoch), Digest()
        self.observer = Observer(plan, world, self.digest, first_frame)
        self.stamp = Stamp(epoch, 0, 0)
        """The open turn, or the last one."""
        self.step = 0
        """Where the rate schedule stands. It is 0 in turn 0, and after a reset of a scene with one env."""
        self.resets = 0
        self.results: list[EpisodeResult] = []
        """Every verdict that was sent, also those that do not count."""
        self.episode_log = EpisodeLog(plan.graph, contract.dt_ns / 1e9)
        self.committed: TurnMessages | None = None
        """All that was sent in the last committed turn."""
        self._world, self._clock, self._contract = world, clock, contract
        wires = {wire.name: wire for wire in plan.wires[BRIDGE]}
        self._inputs = [wires[name] for name in contract.inputs if name in wires]
        self._sources = [(wire.name, (wire.node, wire.port)) for wire in self._inputs]
        delayed = any(wire.delay_ns for wire in self._inputs)
        self._delayed = DelayedCommands(self._inputs, contract.n_envs) if delayed else None

    def start(self) -> Watermark:
        """Opens turn 0, which holds no observation."""
        self.digest.open_first_turn(self.stamp)
        self.barrier.open(mark := self.observer.close(self.stamp))
        return mark

    def commit(self) -> Watermark | None:
        """Carries out a complete turn and opens the next, unless it ends the run. A fault leaves physics untouched."""
        commands = self.close_turn()
        return commands and self.open_turn(commands)

    def close_turn(self) -> TurnCommands | None:
        """The first half of `commit`: checks the turn's commands and sets the targets. None if the run has ended."""
        sent = self.barrier.commit()
        inputs = [(name, source[0], sent.ordered(source)) for name, source in self._sources if source in sent.messages]
        commands = read_commands(self._contract, inputs)
        if not sent.shutdown and self.stamp.turn == 0:
            self._require_first_reset(commands)
        self.committed = sent
        self._account(commands)
        if sent.shutdown:
            self.episode_log.finish(self.stamp)
            return None
        motions = commands.motions
        if self._delayed:
            motions = self._delayed.release(self.stamp, motions, [reset.env for reset in commands.resets])
        # This holds in a reset turn too. A reset overwrites its own env's targets, and the other envs keep theirs.
        self._apply(motions)
        return commands

    def open_turn(self, commands: TurnCommands) -> Watermark:
        """The second half of `commit`: resets or steps, and publishes the new state."""
        self.barrier.open(mark := self._reset(commands) if commands.resets else self._step())
        return mark

    def check_commands(self, sender: str, messages: Iterable[Message], shutdown: bool) -> None:
        """Raises now the fault that a node's messages to the bridge would raise at the commit."""
        wires = [wire for wire in self._inputs if wire.node == sender]
        inputs = [(wire.name, sender, [m for m in messages if m.port == wire.port]) for wire in wires]
        commands = read_commands(self._contract, [found for found in inputs if found[2]])
        if self.stamp.turn == 0 and not shutdown and any(wire.name == RESET for wire in wires):
            self._require_first_reset(commands)

    def _require_first_reset(self, commands: TurnCommands) -> None:
        if len(commands.resets) < self._contract.n_envs:
            wire = next(wire for wire in self._inputs if wire.name == RESET)
            raise Fault(Code.NO_FIRST_RESET, wire.node, wire.port, 0, "turn 0 must hold the first reset of each env")

    def _account(self, commands: TurnCommands) -> None:
        for motion in commands.motions:
            self.digest.add(motion.port, motion.env, motion.values)
        for reset in commands.resets:
            self.digest.add(RESET, reset.env, reset.seed.to_bytes(4))
        for result in commands.results:
            verdict = f"{result.status} {result.failure}{encode_meta(result.metrics)}"
            self.digest.add(EPISODE_RESULT, result.env_id, verdict.encode())
            self.results.append(self.episode_log.judge(result, self.stamp))

    def _apply(self, motions: Sequence[MotionCommand]) -> None:
        for port, env, values, dropped in motions:
            self._world.apply(port, slice(None) if env == ALL_ENVS else env, values)
            if dropped:
                self.observer.count_dropped(port, env, dropped)

    def _step(self) -> Watermark:
        self._world.step()
        self.step += 1
        return self.observer.after_step(self._next_stamp(self._contract.dt_ns), self.step)

    def _reset(self, commands: TurnCommands) -> Watermark:
        began = self._clock()
        drawn = self._world.reset({reset.env: reset.seed for reset in commands.resets}) or {}
        for reset in commands.resets:
            self.episode_log.reset(reset.env, reset.seed, self.stamp, drawn.get(reset.env))
        self.resets += len(commands.resets)
        if self._contract.n_envs == 1:
            self.step = 0
        return self.observer.after_reset(self._next_stamp(0), commands.resets, drawn, (self._clock() - began) * 1e3)

    def _next_stamp(self, dt_ns: int) -> Stamp:
        epoch, turn, sim_time_ns = self.stamp
        self.stamp = Stamp(epoch, turn + 1, sim_time_ns + dt_ns)
        self.digest.open_turn(self.stamp, self._world.state())
        return self.stamp
