"""Stands between those who ask for a reset and the bridge, so that a bad request does not end the run."""

import logging

import numpy as np

from aisle_bridge.lockstep import Message, Participant
from aisle_bridge.lockstep.commands import TELEPORT, reset_request

log = logging.getLogger(__name__)


class ResetService(Participant):
    def __init__(self) -> None:
        self.busy = False

    def on_done(self, done: Message) -> None:
        self.busy = False
        self.send("reset_done", done.data, **done.meta)

    def on_reset(self, request: Message) -> None:
        request_id = request.meta.get("request_id")
        if not request_id or not isinstance(request_id, str):
            log.warning("a reset without a request_id cannot be answered, and is dropped")
            return
        try:
            _, mode = reset_request(request)
            if mode != TELEPORT:
                raise ValueError("this service only teleports")
            if self.busy:
                raise ValueError("another reset is under way")
        except ValueError as error:
            readable = request.data.shape == (2,) and request.data.dtype.kind in "iu"
            asked = dict(zip(("seed", "mode"), request.data.tolist(), strict=True)) if readable else {}
            self.send(
                "reset_refused", np.zeros(1, np.uint32), request_id=request_id, error=str(error), t_reset_ms=0, **asked
            )
            return
        self.busy = True
        self.send("teleport", request.data, request_id=request_id)
