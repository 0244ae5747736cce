"""Holds a turn open until every participant has closed it and all that they sent is in."""

from collections.abc import Sequence

from aisle_bridge.lockstep.contract import EPISODE_RESULT
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.inbox import Inbox, TurnMessages
from aisle_bridge.lockstep.messages import BRIDGE, Message, Watermark
from aisle_bridge.lockstep.plan import Plan, Wire


class Barrier:
    """Checks every message of every participant, so that a fault names its sender and not a node that consumed it."""

    def __init__(self, plan: Plan, epoch: int) -> None:
        self._plan = plan
        wires = [Wire(port, node, port) for node in plan.participants for port in plan.outputs[node]]
        self.inbox = Inbox(wires, frozenset({BRIDGE, *plan.participants}), plan.outputs, epoch)
        self._sources = {wire.name: (wire.node, wire.port) for wire in plan.wires[BRIDGE]}
        self._feeds = {
            node: [(wire.node, plan.outputs[wire.node].index(wire.port), wire.episodic) for wire in plan.wires[node]]
            for node in plan.participants
        }
        self._last_seq: dict[tuple[str, str, int | None], int] = {}
        self._verdict_turn = -1
        budgets = plan.graph.watchdog
        self.least_budget_s = min(budgets.turn_s, budgets.service_s or budgets.turn_s)

    @property
    def is_open(self) -> bool:
        return BRIDGE in self.inbox.current.marks

    def open(self, mark: Watermark) -> None:
        """Opens a turn with the bridge's watermark."""
        if self.is_open:
            raise Fault(Code.TURN_UNFINISHED, BRIDGE, None, self.inbox.turn, "a turn opened before this one closed")
        self.inbox.accept(mark)

    def accept(self, mark: Watermark) -> None:
        if BRIDGE not in self.inbox.current.marks:
            raise Fault(Code.EARLY_WATERMARK, mark.sender, None, self.inbox.turn, "no turn is open")
        self.inbox.accept(mark)

    def deliver(self, sender: str, message: Message) -> None:
        if not self.is_open:
            raise Fault(Code.OUTSIDE_TURN, sender, message.port, self.inbox.turn, "no turn is open")
        self.inbox.deliver(sender, message)

    def commit(self) -> TurnMessages:
        """Closes the turn, once, and returns all that was sent in it."""
        inbox, sent = self.inbox, self.inbox.current
        if not inbox.ready:
            raise Fault(Code.TURN_UNFINISHED, BRIDGE, None, inbox.turn, "only a complete turn can be committed")
        for node, feeds in self._feeds.items():
            due = 0
            for sender, index, episodic in feeds:
                if mark := (inbox.previous if episodic else sent).marks.get(sender):
                    due += mark.emitted_counts[index]
            if (handled := sent.marks[node].consumed) != due:
                cause = f"it closed after handling {handled} message(s), and {due} were sent to it"
                raise Fault(Code.EARLY_WATERMARK, node, None, inbox.turn, cause)
        for (node, port), found in sent.messages.items():
            for seq, env in found if len(found) == 1 else sorted(found, key=lambda key: key[0]):
                if seq <= (last := self._last_seq.get((node, port, env), 0)):
                    raise Fault(Code.BAD_SEQ, node, port, inbox.turn, f"seq {seq} does not rise above {last}")
                self._last_seq[node, port, env] = seq
        inbox.advance()
        return sent

    def received(self, sent: TurnMessages, port: str) -> Sequence[Message]:
        """What a turn holds for one of the bridge's inputs."""
        source = self._sources.get(port)
        return sent.ordered(source) if source else ()

    def holdouts(self) -> list[str]:
        """The participants whose inputs are all in, but which have not closed the turn."""
        closed = self.inbox.current.marks.keys()
        return [node for node in self._plan.participants if node not in closed and self._plan.upstream(node) <= closed]

    def watch(self, elapsed_s: float) -> None:
        """Raises the watchdog's fault if a turn that has been open for `elapsed_s` is over its time limit."""
        if elapsed_s <= self.least_budget_s:
            return
        budgets, nodes, turn = self._plan.graph.watchdog, self._plan.graph.nodes, self.inbox.turn
        holdouts = self.holdouts()
        if any(nodes[node].verifier for node in holdouts) or self.received(self.inbox.current, EPISODE_RESULT):
            self._verdict_turn = turn
        budget = max(budgets.turn_s, budgets.verdict_s) if self._verdict_turn == turn else budgets.turn_s
        limits = {node: budgets.service_s if nodes[node].placement == "service" else budget for node in holdouts}
        if late := [node for node, limit in limits.items() if limit is not None and elapsed_s > limit]:
            cause = f"{', '.join(late)} did not close the turn within {limits[late[0]]:g} s"
            raise Fault(Code.WATCHDOG, late[0], None, turn, cause)
        if elapsed_s > budget:
            for source, short in self.inbox.missing_data():
                raise Fault(Code.WATCHDOG, *source, turn, f"{short} counted message(s) did not arrive in {budget:g} s")
