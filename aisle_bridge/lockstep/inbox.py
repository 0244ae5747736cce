"""Collects one consumer's inputs for a turn, in whatever order they arrive, and checks their stamps and counts."""

from collections.abc import Mapping, Sequence

from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.messages import Message, Stamp, Watermark
from aisle_bridge.lockstep.plan import Wire

type Source = tuple[str, str]


def stamp_fault(stamp: Stamp, wanted: Stamp, sender: str, port: str | None) -> Fault:
    """Says how a stamp differs from the open turn's."""
    if not _is_whole(stamp):
        code, cause = Code.UNSTAMPED, "is absent or malformed"
    elif stamp.epoch != wanted.epoch:
        code, cause = Code.WRONG_EPOCH, f"is not of epoch {wanted.epoch}"
    elif stamp.turn > wanted.turn:
        code, cause = Code.FUTURE_TURN, "is of a turn that has not opened"
    elif stamp.turn < wanted.turn:
        code, cause = Code.STALE_TURN, "is of a turn that is over"
    else:
        code, cause = Code.WRONG_SIM_TIME, f"is not of the turn's time, {wanted.sim_time_ns} ns"
    return Fault(code, sender, port, wanted.turn, f"{stamp} {cause}")


def _is_whole(stamp: Stamp) -> bool:
    if not isinstance(stamp, Stamp):
        return False
    epoch, turn, time_ns = stamp
    return type(epoch) is type(turn) is type(time_ns) is int and epoch > 0 and turn >= 0 and time_ns >= 0


class TurnMessages:
    """The watermarks and messages of one turn that have arrived so far."""

    __slots__ = ("has_loose_messages", "marks", "messages", "shutdown", "stamp")

    def __init__(self) -> None:
        self.stamp: Stamp | None = None
        self.shutdown = False
        """Whether a node has asked to end the run."""
        self.has_loose_messages = False
        """Whether any message has come without its watermark."""
        self.marks: dict[str, Watermark] = {}
        self.messages: dict[Source, dict[tuple[int, int | None], Message]] = {}

    def ordered(self, source: Source) -> Sequence[Message]:
        """A port's messages by `seq`, then env."""
        found = self.messages.get(source)
        if not found:
            return ()
        if len(found) == 1:
            return tuple(found.values())
        return sorted(found.values(), key=lambda message: (message.seq, message.env_id is not None, message.env_id))


class Inbox:
    """Turn `turn` is ready once `upstream` has closed it, episodic senders the one before, and their data is in."""

    def __init__(
        self, wires: Sequence[Wire], upstream: frozenset[str], outputs: Mapping[str, tuple[str, ...]], epoch: int
    ) -> None:
        self.turn = 0
        self.current, self.previous = TurnMessages(), TurnMessages()
        self._epoch, self._upstream = epoch, upstream
        self._episodic = frozenset(wire.node for wire in wires if wire.episodic)
        self._outputs = {sender: outputs[sender] for sender in upstream | self._episodic}
        self._index = {(wire.node, wire.port): outputs[wire.node].index(wire.port) for wire in wires}
        self._wires = [(wire.name, (wire.node, wire.port), wire.episodic) for wire in wires]
        self._counted = [(source, self._index[source], episodic) for _, source, episodic in self._wires]
        self._late = {source for _, source, episodic in self._wires if episodic}

    def accept(self, mark: Watermark) -> None:
        """Takes a watermark, and those of its messages that this consumer is wired to."""
        stamp, sender, closed, counts, messages, _, shutdown, _ = mark
        outputs = self._outputs.get(sender)
        if outputs is None:
            raise Fault(Code.UNKNOWN_SENDER, sender, None, self.turn, "no watermark is expected from this node")
        sent = self.current
        if stamp is not sent.stamp or stamp is None:
            sent = self._turn_of(stamp, sender, None, sender in self._episodic)
        if sender in sent.marks:
            raise Fault(Code.DUPLICATE_WATERMARK, sender, None, self.turn, "it has already closed this turn")
        if closed != outputs or len(counts) != len(outputs) or (counts and min(counts) < 0):
            raise self._malformed(mark, outputs)
        if sent.has_loose_messages:
            for port, count in zip(outputs, counts, strict=True):
                self._check_count(sent, sender, port, count)
        sent.marks[sender] = mark
        if shutdown:
            sent.shutdown = True
        for message in messages:
            if message.stamp != stamp:
                raise stamp_fault(message.stamp, stamp, sender, message.port)
            if (index := self._index.get(source := (sender, message.port))) is not None:
                if self._store(sent, source, message) > counts[index]:
                    self._check_count(sent, *source, counts[index])
            elif message.port not in outputs:
                raise Fault(Code.UNKNOWN_PORT, sender, message.port, self.turn, "the graph has no such output")

    def deliver(self, sender: str, message: Message) -> None:
        """Takes a message that travels without its watermark."""
        source = sender, message.port
        if source not in self._index:
            raise Fault(Code.UNKNOWN_PORT, sender, message.port, self.turn, "it is not a declared input")
        sent = self._turn_of(message.stamp, sender, message.port, source in self._late)
        sent.has_loose_messages = True
        self._store(sent, source, message)
        if mark := sent.marks.get(sender):
            self._check_count(sent, *source, mark.emitted_counts[self._index[source]])

    def consumes(self, sender: str, port: str) -> bool:
        return (sender, port) in self._index

    @property
    def ready(self) -> bool:
        return (
            self._upstream <= self.current.marks.keys()
            and (self._episodic <= self.previous.marks.keys() or not self.turn)
            and not self.missing_data()
        )

    def missing_marks(self) -> set[str]:
        """Who has yet to close this turn or, if episodic, the one before."""
        late = self._episodic.difference(self.previous.marks) if self.turn else ()
        return {*self._upstream.difference(self.current.marks), *late}

    def missing_data(self) -> list[tuple[Source, int]]:
        """Each port that has delivered less than its watermark counts, with the number still to come."""
        missing = []
        for source, index, episodic in self._counted:
            sent = self.previous if episodic else self.current
            mark = sent.marks.get(source[0])
            if mark and (count := mark.emitted_counts[index]) and (short := count - len(sent.messages.get(source, ()))):
                missing.append((source, short))
        return missing

    def inputs(self) -> list[tuple[str, Message]]:
        """A ready turn's messages, in the order of the wires and then by `seq`."""
        inputs = []
        for name, source, episodic in self._wires:
            sent = self.previous if episodic else self.current
            if found := sent.messages.get(source):
                for message in found.values() if len(found) == 1 else sent.ordered(source):
                    inputs.append((name, message))
        return inputs

    def advance(self) -> None:
        self.turn += 1
        self.previous, self.current = self.current, TurnMessages()

    def _turn_of(self, stamp: Stamp, sender: str, port: str | None, may_lag: bool) -> TurnMessages:
        """The messages of the turn that a stamp names: this one or, if it may lag, the one before."""
        if _is_whole(stamp) and stamp.epoch == self._epoch and self.turn - may_lag <= stamp.turn <= self.turn:
            sent = self.current if stamp.turn == self.turn else self.previous
            sent.stamp = sent.stamp or stamp
            if stamp == sent.stamp:
                return sent
            raise stamp_fault(stamp, sent.stamp, sender, port)
        raise stamp_fault(stamp, Stamp(self._epoch, self.turn, 0), sender, port)

    def _store(self, sent: TurnMessages, source: Source, message: Message) -> int:
        """Returns how many messages of that port have arrived."""
        found, seq = sent.messages.setdefault(source, {}), message.seq
        if type(seq) is not int or seq < 1 or (key := (seq, message.env_id)) in found:
            raise Fault(Code.BAD_SEQ, *source, self.turn, f"seq {seq} is absent, below 1 or repeated")
        found[key] = message
        return len(found)

    def _check_count(self, sent: TurnMessages, sender: str, port: str, count: int) -> None:
        if (arrived := len(sent.messages.get((sender, port), ()))) > count:
            cause = f"{arrived} message(s) arrived, and its watermark counts {count}"
            raise Fault(Code.EXCESS_DATA, sender, port, self.turn, cause)

    def _malformed(self, mark: Watermark, outputs: tuple[str, ...]) -> Fault:
        negative = {port for port, count in zip(mark.closed_outputs, mark.emitted_counts, strict=False) if count < 0}
        port = min(set(mark.closed_outputs) ^ set(outputs) or negative, default=None)
        cause = (
            f"it must give a count of 0 or more for each of {list(outputs)}, in this order, "
            f"and gives {list(mark.emitted_counts)} for {list(mark.closed_outputs)}"
        )
        return Fault(Code.BAD_WATERMARK, mark.sender, port, self.turn, cause)
