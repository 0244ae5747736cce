"""Inputs with a `delay_s`: what is sent on them waits here until that much simulated time has passed.

A reset drops whatever is still on its way for that env, so that nothing of one episode reaches the next.
"""

from collections import deque
from collections.abc import Collection, Iterable, Sequence

from aisle_bridge.lockstep.commands import MotionCommand
from aisle_bridge.lockstep.contract import RESET_DONE
from aisle_bridge.lockstep.messages import ALL_ENVS, BRIDGE, Message, Stamp
from aisle_bridge.lockstep.plan import Wire


class DelayedInputs:
    """The inputs of one node."""

    def __init__(self, wires: Sequence[Wire]) -> None:
        self._wires = wires
        self._waiting: dict[str, deque[Message]] = {wire.name: deque() for wire in wires if wire.delay_ns}
        self._reset_inputs = {wire.name for wire in wires if (wire.node, wire.port) == (BRIDGE, RESET_DONE)}
        self._last_time_ns = -1

    def release(self, stamp: Stamp, arrived: list[tuple[str, Message]]) -> list[tuple[str, Message]]:
        """Takes the messages that have arrived in a turn, and returns those that the node handles in it."""
        by_input: dict[str, list[Message]] = {wire.name: [] for wire in self._wires}
        for name, message in arrived:
            (self._waiting[name] if name in self._waiting else by_input[name]).append(message)
        if stamp.sim_time_ns == self._last_time_ns:  # only a reset opens a turn without a step
            self._drop_stale(stamp, {message.env_id for name, message in arrived if name in self._reset_inputs})
        self._last_time_ns = stamp.sim_time_ns
        for wire in self._wires:
            waiting = self._waiting.get(wire.name)
            while waiting and waiting[0].stamp.sim_time_ns + wire.delay_ns <= stamp.sim_time_ns:
                by_input[wire.name].append(waiting.popleft())
        return [(name, message) for name, messages in by_input.items() for message in messages]

    def _drop_stale(self, stamp: Stamp, reset_envs: Collection[int | None]) -> None:
        """Without `reset_done` among the node's inputs, the scene has one env, and that is the one that was reset."""

        def is_stale(message: Message) -> bool:
            return message.stamp.turn < stamp.turn and (not reset_envs or (message.env_id or 0) in reset_envs)

        self._waiting = {name: deque(m for m in waiting if not is_stale(m)) for name, waiting in self._waiting.items()}


class DelayedCommands:
    """The bridge's motion inputs. `wires` are in the order in which their commands are applied."""

    def __init__(self, wires: Sequence[Wire], n_envs: int) -> None:
        self._delays_ns = {wire.name: wire.delay_ns for wire in wires}
        self._waiting: dict[str, deque[tuple[Stamp, MotionCommand]]] = {wire.name: deque() for wire in wires}
        self._reset_turns = [-1] * n_envs
        self._last_reset_turn = -1

    def release(self, stamp: Stamp, sent: Iterable[MotionCommand], reset_envs: Iterable[int]) -> list[MotionCommand]:
        """Takes the commands and the resets of a turn, and returns the commands to apply in it."""
        for command in sent:
            self._waiting[command.port].append((stamp, command))
        for env in reset_envs:
            self._reset_turns[env] = self._last_reset_turn = stamp.turn
        due: list[MotionCommand] = []
        for port, waiting in self._waiting.items():
            while waiting and waiting[0][0].sim_time_ns + self._delays_ns[port] <= stamp.sim_time_ns:
                sent_in, command = waiting.popleft()
                due += self._still_valid(command, sent_in.turn)
        return due

    def _still_valid(self, command: MotionCommand, turn: int) -> list[MotionCommand]:
        if turn > self._last_reset_turn:
            return [command]
        if command.env != ALL_ENVS:
            return [command] if turn > self._reset_turns[command.env] else []
        rows = [env for env, reset_turn in enumerate(self._reset_turns) if turn > reset_turn]
        return [command._replace(env=env, values=command.values[env]) for env in rows]
