"""A run under ROS: it waits for its nodes to join, then commits turns as the barrier and the pace allow."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from types import TracebackType
from typing import Any, NamedTuple

from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.messages import BRIDGE
from aisle_bridge.msg import RunStatus
from aisle_bridge.ros.common.spinner import IDLE_S
from aisle_bridge.runs.runtime.caller import Caller, Output
from aisle_bridge.runs.runtime.session import Session

TAP_WAIT_S = 3.0
"""How long turn 0 waits for taps once every participant is there."""
MAX_LAG_S = 1.0
"""A paced run that falls further behind the wall clock than this does not try to catch up."""


class _Waiter(NamedTuple):
    done: Callable[[], bool]
    then: Callable[[], None]
    holds: bool


class _FaultGuard:
    """A context in which a Fault ends the run. It is a class because `contextmanager` is too slow for each message."""

    def __init__(self, run: "RosRun") -> None:
        self._run = run

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if isinstance(error, Fault):
            self._run.end(error)
        return isinstance(error, Fault)


class RosRun:
    """Drives a Session. `changed` is called after each change of state, and `stepped` after each turn opens."""

    def __init__(
        self, session: Session, real_time_factor: float, changed: Callable[[], None], stepped: Callable[[], None]
    ) -> None:
        self.session, self.guarded = session, _FaultGuard(self)
        self.state: int = RunStatus.STARTING
        self.fault: Fault | None = None
        self.summary: dict[str, Any] | None = None
        self.free_run: Callable[[], Iterable[Output]] | None = None
        """In free-run mode: gives the commands for each turn, in place of the turn service's caller."""
        callers = [name for name, node in session.plan.graph.nodes.items() if node.placement == "service"]
        self.caller = Caller(session, callers[0]) if callers else None
        self._factor, self._changed, self._stepped = real_time_factor, changed, stepped
        self._paused = False
        self._absent: list[Callable[[], set[str]]] = []
        self._waits: list[_Waiter] = []
        self._since, self._participants_ready_at, self._origin = time.monotonic(), 0.0, -math.inf
        self._stack = ExitStack()
        self._stack.enter_context(session)

    @property
    def over(self) -> bool:
        return self.summary is not None

    def await_nodes(self, absent: Callable[[], set[str]]) -> None:
        """Holds turn 0 back for as long as `absent` returns the name of a participant."""
        self._absent.append(absent)

    def on_end(self, callback: Callable[[], None]) -> None:
        self._stack.callback(callback)

    def wait(self, done: Callable[[], bool], then: Callable[[], None], *, holds: bool = False) -> None:
        """Calls `then` once `done` or the run is over, and commits until then even if paused.

        With `holds`, it closes the caller's turns meanwhile, with no commands.
        """
        self._waits.append(_Waiter(done, then, holds))

    def pause(self, paused: bool) -> None:
        self._paused, self._origin = paused, -math.inf
        self.session.restart_watchdog()
        if self.state in (RunStatus.RUNNING, RunStatus.PAUSED):
            self._enter(RunStatus.PAUSED if paused else RunStatus.RUNNING)

    def set_real_time_factor(self, factor: float) -> None:
        self._factor, self._origin = factor, -math.inf

    def advance(self) -> float:
        """Commits at most one turn, and returns how long there is nothing to do unless a message comes."""
        idle_s = IDLE_S
        with self.guarded:
            if self.state == RunStatus.STARTING:
                idle_s = self._await_handshake()
            elif not self.over:
                idle_s = self._turn()
        return idle_s

    def end(self, error: BaseException | None = None) -> None:
        """Ends the run without another step. The session records the cause and stops the nodes that it hosts."""
        if self.over:
            return
        if isinstance(error, Fault):
            self.fault = error
        elif isinstance(error, Exception):
            cause = f"{type(error).__name__}: {error}"
            self.fault = Fault(Code.BRIDGE_FAILED, BRIDGE, None, self.session.bridge.stamp.turn, cause)
        try:
            self._stack.__exit__(type(error) if error else None, error, error.__traceback__ if error else None)
        except Fault as fault:
            self.fault = self.fault or fault
        self.summary = self.session.summary(self.fault)
        self._enter(RunStatus.FAILED if self.fault else RunStatus.FINISHED)
        self._answer()

    def _await_handshake(self) -> float:
        now, plan = time.monotonic(), self.session.plan
        absent = set[str]().union(*(names() for names in self._absent))
        if missing := sorted(absent.difference(plan.taps)):
            if now - self._since > (limit := plan.graph.watchdog.start_s):
                raise Fault(Code.WATCHDOG, missing[0], None, 0, f"{', '.join(missing)} did not join within {limit:g} s")
            return IDLE_S
        self._participants_ready_at = self._participants_ready_at or now
        if absent and now - self._participants_ready_at < TAP_WAIT_S:
            return IDLE_S
        self._enter(RunStatus.PAUSED if self._paused else RunStatus.RUNNING)
        self.session.start()
        self._stepped()
        return 0.0

    def _turn(self) -> float:
        session, caller = self.session, self.caller
        if self._waits:
            self._answer()
        if self._paused and not self._waits:
            return IDLE_S
        if self._factor and not self._paused and (early_s := self._early_s()) > 0:
            return early_s
        if caller and caller.endpoint.stamp and (self.free_run or any(wait.holds for wait in self._waits)):
            caller.close(caller.endpoint.stamp, self.free_run() if self.free_run else ())
        if not session.complete:
            session.watch()
            return IDLE_S
        session.commit()
        if session.finished:
            self.end()
            return 0.0
        if self._waits:
            self._answer()
        self._stepped()
        return 0.0 if session.complete or self.free_run or any(wait.holds for wait in self._waits) else IDLE_S

    def _early_s(self) -> float:
        """How long until the next step is due. Deadlines count from one origin, so that errors do not add up."""
        now, due = time.monotonic(), self.session.bridge.stamp.sim_time_ns / 1e9 / self._factor
        if now - self._origin - due > MAX_LAG_S:
            self._origin = now - due
        return self._origin + due - now

    def _answer(self) -> None:
        for wait in [wait for wait in self._waits if self.over or wait.done()]:
            self._waits.remove(wait)
            wait.then()

    def _enter(self, state: int) -> None:
        self.state = state
        self._changed()
