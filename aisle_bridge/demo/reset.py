"""The reset service. It checks each request before the bridge sees it, so that a bad one does not end the run."""

import logging
import time
from typing import Any, NamedTuple

import numpy as np

from aisle_bridge.demo.restock import JointCommands, Restocker
from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep import Message, Participant
from aisle_bridge.lockstep.commands import BEHAVIORAL, TELEPORT, reset_request

log = logging.getLogger(__name__)


class _Request(NamedTuple):
    env: int
    began_s: float
    reply: dict[str, Any]


class ResetService(Participant):
    """Only a behavioral reset needs the inputs `color`, `depth` and `joint_state`, and the output `joint_cmd`."""

    def __init__(self) -> None:
        self.requests: dict[int, _Request] = {}
        self.latest: dict[str, Message] = {}
        self.moves: JointCommands[tuple[bool, int]] | None = None

    def on_color(self, color: Message) -> None:
        self.latest["color"] = color

    def on_depth(self, depth: Message) -> None:
        self.latest["depth"] = depth

    def on_joint_state(self, state: Message) -> None:
        self.latest["joint_state"] = state

    def on_done(self, done: Message) -> None:
        self.latest.pop("joint_state", None)
        self._answer(self.requests[done.env_id or 0])

    def on_reset(self, message: Message) -> None:
        request_id = message.meta.get("request_id")
        if not request_id or not isinstance(request_id, str):
            log.warning("a reset without a request_id cannot be answered, and is dropped")
            return
        try:
            (seed, mode), env = reset_request(message), self._free_env(message.env_id)
            if mode == BEHAVIORAL:
                self.moves = Restocker(self.info, self.latest).run(seed)
        except (ValueError, AisleError) as error:
            readable = message.data.shape == (2,) and message.data.dtype.kind in "iu"
            asked = dict(zip(("seed", "mode"), message.data.tolist(), strict=True)) if readable else {}
            refusal = {"request_id": request_id, "error": str(error), "t_reset_ms": 0} | asked
            self.send("reset_refused", np.zeros(1, np.uint32), env_id=message.env_id, **refusal)
            return
        self.requests[env] = _Request(env, time.perf_counter(), {"request_id": request_id, "seed": seed, "mode": mode})
        if mode == TELEPORT:
            self._teleport(self.requests[env])

    def on_turn(self) -> None:
        if not self.moves:
            return
        try:
            self.send("joint_cmd", next(self.moves))
        except StopIteration as end:
            self.moves, request, (restocked, attempts) = None, self.requests[0], end.value
            request.reply.update(fallback=not restocked, behavioral_attempts=attempts)
            if restocked:
                self._answer(request)
            else:
                log.warning("the behavioral reset %s failed, so it teleports", request.reply["request_id"])
                self._teleport(request)

    def _free_env(self, env_id: int | None) -> int:
        n_envs = self.info["n_envs"]
        env = 0 if env_id is None and n_envs == 1 else env_id
        if env is None or not 0 <= env < n_envs:
            raise ValueError(f"it needs an env_id from 0 to {n_envs - 1}")
        if env in self.requests:
            raise ValueError("another reset is under way")
        return env

    def _teleport(self, request: _Request) -> None:
        reply = request.reply
        self.send("teleport", [reply["seed"], TELEPORT], env_id=request.env, request_id=reply["request_id"])

    def _answer(self, request: _Request) -> None:
        del self.requests[request.env]
        took_ms = (time.perf_counter() - request.began_s) * 1e3
        self.send("reset_done", np.ones(1, np.uint32), env_id=request.env, t_reset_ms=took_ms, **request.reply)
