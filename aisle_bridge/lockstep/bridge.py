"""Owns the scene: opens each turn, and steps or resets once when the barrier commits it."""

from collections.abc import Callable, Iterable, Sequence

from aisle_bridge.lockstep.barrier import Barrier
from aisle_bridge.lockstep.commands import EpisodeResult, TurnCommands, read_commands
from aisle_bridge.lockstep.contract import EPISODE_RESULT, RESET, World
from aisle_bridge.lockstep.digest import Digest
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.inbox import TurnMessages
from aisle_bridge.lockstep.messages import ALL_ENVS, BRIDGE, Message, Stamp, Watermark
from aisle_bridge.lockstep.observer import Observer
from aisle_bridge.lockstep.plan import Plan


class LockstepBridge:
    """`clock` gives seconds for `t_reset_ms`, the one wall time that a turn carries. Nothing depends on it."""

    def __init__(self, plan: Plan, world: World, epoch: int, clock: Callable[[], float]) -> None:
        self.barrier, self.digest = Barrier(plan, epoch), Digest()
        self.observer = Observer(plan, world, self.digest)
        self.stamp = Stamp(epoch, 0, 0)
        """The open turn, or the last one."""
        self.step = 0
        """Where the rate schedule stands. It is 0 in turn 0, and after a reset of a scene with one env."""
        self.resets = 0
        self.results: list[EpisodeResult] = []
        self.committed: TurnMessages | None = None
        """All that was sent in the last committed turn."""
        self._world, self._clock = world, clock
        wires = {wire.name: wire for wire in plan.wires[BRIDGE]}
        self._inputs = [wires[name] for name in world.contract.inputs if name in wires]

    def start(self) -> Watermark:
        """Opens turn 0, which holds no observation."""
        self.digest.open_turn(self.stamp)
        return self._open(self.observer.close(self.stamp))

    def commit(self) -> Watermark | None:
        """Carries out a complete turn and opens the next, unless it ends the run. A fault leaves physics untouched."""
        sent = self.barrier.commit()
        commands = self._read((wire.name, wire.node, sent.ordered((wire.node, wire.port))) for wire in self._inputs)
        shutdown = any(mark.shutdown for mark in sent.marks.values())
        if not shutdown and self.stamp.turn == 0:
            self._require_first_reset(commands)
        self.committed = sent
        self._account(commands)
        if shutdown:
            return None
        return self._open(self._reset(commands) if commands.resets else self._step(commands))

    def vet(self, sender: str, messages: Iterable[Message], shutdown: bool) -> None:
        """Raises now the fault that a node's messages to the bridge would raise at the commit."""
        wires = [wire for wire in self._inputs if wire.node == sender]
        commands = self._read((wire.name, sender, [m for m in messages if m.port == wire.port]) for wire in wires)
        if self.stamp.turn == 0 and not shutdown and any(wire.name == RESET for wire in wires):
            self._require_first_reset(commands)

    def _read(self, inputs: Iterable[tuple[str, str, Sequence[Message]]]) -> TurnCommands:
        return read_commands(self._world.contract, [found for found in inputs if found[2]])

    def _require_first_reset(self, commands: TurnCommands) -> None:
        if len(commands.resets) < self._world.contract.n_envs:
            wire = next(wire for wire in self._inputs if wire.name == RESET)
            raise Fault(Code.NO_FIRST_RESET, wire.node, wire.port, 0, "turn 0 must hold the first reset of each env")

    def _account(self, commands: TurnCommands) -> None:
        for motion in commands.motions:
            self.digest.add(motion.port, motion.env, motion.values)
        for reset in commands.resets:
            self.digest.add(RESET, reset.env, reset.seed.to_bytes(4))
        for result in commands.results:
            self.digest.add(EPISODE_RESULT, result.env_id, f"{result.status} {result.failure}".encode())
        self.results += commands.results

    def _apply(self, commands: TurnCommands) -> None:
        for port, env, values, dropped in commands.motions:
            self._world.apply(port, slice(None) if env == ALL_ENVS else env, values)
            if dropped:
                self.observer.count_dropped(port, env, dropped)

    def _step(self, commands: TurnCommands) -> Watermark:
        self._apply(commands)
        self._world.step()
        self.step += 1
        return self.observer.after_step(self._next_stamp(self._world.contract.dt_ns), self.step)

    def _reset(self, commands: TurnCommands) -> Watermark:
        began = self._clock()
        # A reset overwrites its own env's targets. The other envs keep theirs, and so their trajectories.
        self._apply(commands)
        self._world.reset({reset.env: reset.seed for reset in commands.resets})
        self.resets += len(commands.resets)
        if self._world.contract.n_envs == 1:
            self.step = 0
        return self.observer.after_reset(self._next_stamp(0), commands.resets, (self._clock() - began) * 1e3)

    def _next_stamp(self, dt_ns: int) -> Stamp:
        epoch, turn, sim_time_ns = self.stamp
        self.stamp = Stamp(epoch, turn + 1, sim_time_ns + dt_ns)
        self.digest.open_turn(self.stamp)
        self.digest.add("state", ALL_ENVS, self._world.state())
        return self.stamp

    def _open(self, mark: Watermark) -> Watermark:
        self.barrier.open(mark)
        return mark
