"""`turn`, `reset` and `get_turn`: a program in any language, or a person, takes the caller's turns."""

from array import array
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np

from aisle_bridge.lockstep.cdr import NO_ENV
from aisle_bridge.lockstep.contract import RESET
from aisle_bridge.lockstep.faults import Code
from aisle_bridge.lockstep.messages import ALL_ENVS, Picture, Stamp
from aisle_bridge.msg import Payload, Reading, RunStatus
from aisle_bridge.ros.common.spinner import Reply, Spinner
from aisle_bridge.ros.sim.run import RosRun
from aisle_bridge.runs.runtime.caller import CallRefused, Output
from aisle_bridge.srv import GetTurn, Reset, Turn

REMEMBERED_RESETS = 1024
NOT_RUNNING = "NOT_RUNNING"


def reset_outputs(request_id: str, seed: int, mode: int, env_id: int | None, n_envs: int) -> list[Output]:
    envs = enumerate(range(n_envs)) if env_id == ALL_ENVS else [(0, env_id)]
    return [Output(RESET, [(seed + offset) % 2**32, mode], env, {"request_id": request_id}) for offset, env in envs]


class TurnServices:
    def __init__(self, spinner: Spinner, undo: ExitStack) -> None:
        self._run: RosRun | None = None
        self._resets: OrderedDict[str, tuple[Any, list[Any]]] = OrderedDict()
        self._turn_response = Turn.Response()
        self.turn = spinner.serve(Turn, "~/turn", self._turn, urgent=True)
        undo.callback(spinner.destroy, self.turn)
        undo.callback(spinner.destroy, spinner.serve(Reset, "~/reset", self._reset))
        undo.callback(spinner.destroy, spinner.serve(GetTurn, "~/get_turn", self._get_turn))

    def join(self, run: RosRun) -> None:
        self._run = run
        self._resets.clear()

    def _turn(self, request: Any, reply: Reply) -> None:
        stamp = request.stamp
        outputs = [
            Output(each.port, each.values, None if each.env_id == NO_ENV else each.env_id) for each in request.commands
        ]
        self._call(
            Turn.Response, reply, Stamp(stamp.turn_epoch, stamp.turn_id, stamp.sim_time_ns), outputs, request.shutdown
        )

    def _reset(self, request: Any, reply: Reply) -> None:
        name, run = request.request_id, self._run
        if name in self._resets:
            first, answer = self._resets[name]
            if first != request:
                reply(
                    self._answer(Reset.Response, Code.BAD_RESET, f"request_id '{name}' has been used for another reset")
                )
            elif answer or not run:
                reply(answer[0])
            else:
                run.wait(lambda: bool(answer), lambda: reply(answer[0]))
            return
        if not name:
            reply(self._answer(Reset.Response, Code.BAD_RESET, "it has no request_id"))
            return
        kept: list[Any] = []

        def keep_and_reply(response: Any) -> None:
            kept.append(response)
            reply(response)

        env_id = None if request.env_id == NO_ENV else request.env_id
        n_envs = run.session.loaded.scene.contract.n_envs if run else 1
        if self._call(
            Reset.Response, keep_and_reply, None, reset_outputs(name, request.seed, request.mode, env_id, n_envs)
        ):
            self._resets[name] = request, kept
            if len(self._resets) > REMEMBERED_RESETS:
                self._resets.popitem(last=False)

    def _get_turn(self, request: Any, reply: Reply) -> None:
        response = GetTurn.Response()
        self._observe(response.observation)
        if run := self._run:
            response.state = run.state
            if run.state in (RunStatus.RUNNING, RunStatus.PAUSED):
                _put(run.session.bridge.stamp, response.stamp)
                response.waiting_for = run.session.bridge.barrier.holdouts()
        reply(response)

    def _call(
        self,
        kind: Callable[..., Any],
        reply: Reply,
        stamp: Stamp | None,
        outputs: Iterable[Output],
        shutdown: bool = False,
    ) -> bool:
        """Closes the caller's turn and replies when it has its next. Returns whether the call was taken."""
        run = self._run
        if not run or not (caller := run.caller) or run.free_run or run.state != RunStatus.RUNNING:
            reply(self._answer(kind, NOT_RUNNING, self._why_not()))
            return False
        try:
            with run.guarded:
                caller.close(stamp or run.session.bridge.stamp, outputs, shutdown)
        except CallRefused as refusal:
            reply(self._answer(kind, refusal.code, str(refusal)))
            return False

        def answer() -> None:
            if run.fault:
                reply(self._answer(kind, run.fault.code, str(run.fault)))
            elif run.over and not run.session.finished:
                reply(self._answer(kind, NOT_RUNNING, "the run was stopped before it answered"))
            else:
                reply(self._answer(kind))

        run.wait(lambda: caller.endpoint.stamp is not None, answer)
        return True

    def _why_not(self) -> str:
        run = self._run
        if not run or run.state == RunStatus.PAUSED:
            return "the bridge is inactive; activate it"
        if run.over:
            return f"the run has failed: {run.fault}" if run.fault else "the run has finished"
        if run.free_run:
            return "the bridge is in free-run mode, which has neither turns nor resets"
        if not run.caller:
            return "no node of the graph has `placement: service`"
        return "the run is still waiting for its participants"

    def _answer(self, kind: Callable[..., Any], code: str = "", message: str = "") -> Any:
        response = self._turn_response if kind is Turn.Response else kind()
        response.ok, response.code, response.message = not code, str(code), message
        self._observe(response.observation)
        return response

    def _observe(self, observation: Any) -> None:
        """Fills in an Observation. It reuses the Readings in it, since making them takes longer than sending them."""
        caller = self._run.caller if self._run and not self._run.over else None
        stamp, spare, readings, payloads = caller and caller.endpoint.stamp, observation.readings[::-1], [], []
        for name, message in caller.inputs if caller and stamp else ():
            data = message.data
            if data.dtype == np.float32 and not isinstance(message, Picture):
                readings.append(found := spare.pop() if spare else Reading())
                found.values = array("f", data.tobytes())
            else:
                raw = array("B", data.tobytes())
                payloads.append(found := Payload(dtype=data.dtype.name, shape=data.shape, data=raw))
                _put(message.stamp, found.stamp)
            found.port, found.seq, found.meta = name, message.seq, message.meta_json
            found.env_id = NO_ENV if message.env_id is None else message.env_id
        observation.readings, observation.payloads = readings, payloads
        _put(stamp or Stamp(0, 0, 0), observation.stamp)


def _put(stamp: Stamp, message: Any) -> None:
    message.turn_epoch, message.turn_id, message.sim_time_ns = stamp
