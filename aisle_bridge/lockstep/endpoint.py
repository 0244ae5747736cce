"""One participant's side of the protocol: it stamps and counts what the node sends, and closes its turn."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aisle_bridge.errors import suggest
from aisle_bridge.lockstep.cdr import DTYPES
from aisle_bridge.lockstep.delays import DelayedInputs
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.inbox import Inbox
from aisle_bridge.lockstep.messages import ALL_ENVS, Message, Stamp, Watermark, encode_meta
from aisle_bridge.lockstep.plan import Plan

_NUMBERS = frozenset(DTYPES.values())
MAX_MESSAGES = 100_000
"""For one node in one turn."""


class NodeEndpoint:
    """`begin` a turn when the inbox is ready, `send` any number of messages, and `close` the turn."""

    def __init__(self, plan: Plan, name: str, epoch: int) -> None:
        self.name, self.outputs = name, plan.outputs[name]
        self.inbox = Inbox(plan.wires[name], plan.upstream(name), plan.outputs, epoch)
        self.stamp: Stamp | None = None
        """The turn that the node is working on."""
        self.shutdown = False
        self._index = {port: index for index, port in enumerate(self.outputs)}
        self._seq: dict[tuple[str, int | None], int] = {}
        self._sent: list[Message] = []
        self._consumed, self._zeros = 0, (0,) * len(self.outputs)
        wires = plan.wires[name]
        self._delayed = DelayedInputs(wires) if any(wire.delay_ns for wire in wires) else None

    def begin(self) -> list[tuple[str, Message]]:
        """Releases the node into a ready turn, and returns its inputs in the order in which to handle them."""
        if self.stamp:
            raise self.fault(Code.TURN_UNFINISHED, None, "the next turn was released before it closed this one")
        inbox = self.inbox
        self.stamp, inputs = inbox.current.stamp, inbox.inputs()
        inbox.advance()
        self._consumed = len(inputs)
        return self._delayed.release(self.stamp, inputs) if self._delayed and self.stamp else inputs

    def send(self, port: str, data: ArrayLike, env_id: int | None, meta: dict[str, Any]) -> None:
        if not self.stamp:
            raise self.fault(Code.OUTSIDE_TURN, port, "only an input handler or on_turn can send")
        if port not in self._index:
            raise self.fault(
                Code.UNKNOWN_PORT, port, f"it is not among the node's outputs; {suggest(port, self.outputs)}"
            )
        if len(self._sent) >= MAX_MESSAGES:
            raise self.fault(Code.EXCESS_DATA, port, f"a node can send {MAX_MESSAGES} messages in a turn")
        if env_id is not None:
            if not isinstance(env_id, int | np.integer) or not ALL_ENVS <= env_id < 2**31:
                raise self.fault(Code.BAD_ENV, port, f"{env_id!r} is no env_id")
            env_id = int(env_id)
        try:
            array, meta_json = np.array(data, order="C"), encode_meta(meta)
        except (TypeError, ValueError) as error:
            raise self.fault(Code.BAD_PAYLOAD, port, str(error)) from None
        if array.dtype not in _NUMBERS:
            raise self.fault(Code.BAD_PAYLOAD, port, f"data must be numbers, not {array.dtype}; send others by keyword")
        array.setflags(write=False)
        seq = self._seq[port, env_id] = self._seq.get((port, env_id), 0) + 1
        self._sent.append(Message(self.stamp, port, seq, env_id, array, meta_json))

    @property
    def sent(self) -> Iterable[Message]:
        """What has been sent in this turn so far."""
        return self._sent

    def retract(self, ports: Container[str] | None = None) -> None:
        """Takes back what has been sent in this turn, on these ports or on all. None of it has left yet."""
        for message in self._sent:
            if ports is None or message.port in ports:
                self._seq[message.port, message.env_id] -= 1
        self._sent = [message for message in self._sent if ports is not None and message.port not in ports]

    def close(self, work_ns: int = 0) -> Watermark:
        if not self.stamp:
            raise self.fault(Code.EARLY_WATERMARK, None, "it has not been released")
        stamp, sent, counts = self.stamp, tuple(self._sent), self._zeros
        if sent:
            counting = list(counts)
            for message in sent:
                counting[self._index[message.port]] += 1
            counts, self._sent = tuple(counting), []
        self.stamp = None
        return Watermark(stamp, self.name, self.outputs, counts, sent, self._consumed, self.shutdown, work_ns)

    def fault(self, code: Code, port: str | None, detail: str) -> Fault:
        return Fault(code, self.name, port, self.stamp.turn if self.stamp else self.inbox.turn, detail)
