"""The node whose turns are taken by calls from outside: one call a turn, commands in and observations out."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.inbox import stamp_fault
from aisle_bridge.lockstep.messages import Message, Stamp
from aisle_bridge.runs.runtime.session import Session


class Output(NamedTuple):
    port: str
    data: ArrayLike
    env_id: int | None = None
    meta: dict[str, Any] | None = None


class CallRefused(Exception):
    """A call that never entered the turn, which is still open."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(str(fault))
        self.code = fault.code


class Caller:
    def __init__(self, session: Session, name: str) -> None:
        self.endpoint = session.endpoint(name)
        self.inputs: list[tuple[str, Message]] = []
        """What the open turn has brought."""
        self._session = session
        session.add(self)

    def work(self) -> None:
        self.inputs = self.endpoint.begin()

    def close(self, stamp: Stamp, outputs: Iterable[Output], shutdown: bool = False) -> None:
        """Closes the turn that `stamp` names. Raises CallRefused for a bad call, and Fault if the run then fails."""
        endpoint = self.endpoint
        try:
            if not endpoint.stamp:
                raise endpoint.fault(Code.OUTSIDE_TURN, None, "the turn is not waiting for the caller")
            if stamp != endpoint.stamp:
                raise stamp_fault(stamp, endpoint.stamp, endpoint.name, None)
            for port, data, env_id, meta in outputs:
                endpoint.send(port, data, env_id, meta or {})
            self._session.bridge.check_commands(endpoint.name, endpoint.sent, shutdown)
        except Fault as fault:
            endpoint.retract()
            raise CallRefused(fault) from None
        endpoint.shutdown = shutdown
        self._session.restart_watchdog()
        self._session.post(endpoint.close())
