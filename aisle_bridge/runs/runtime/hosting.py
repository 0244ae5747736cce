"""Runs a user's class as a node, the same way in the bridge's process and in one of its own."""

import json
import traceback
from collections.abc import Sequence
from time import perf_counter_ns
from typing import Protocol

from aisle_bridge.lockstep.endpoint import NodeEndpoint
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.messages import Message, Watermark
from aisle_bridge.lockstep.participant import Participant, RunSettings, attach
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.user_code import UserCode


class TurnWorker(Protocol):
    """Takes the turns of one node in this process."""

    endpoint: NodeEndpoint

    def work(self) -> Watermark | None:
        """Begins a ready turn. Returns its watermark, or None if the turn will be closed later."""


class Host:
    """Creates and starts a node's Participant, and calls its handlers in each turn."""

    def __init__(self, project: Project, endpoint: NodeEndpoint, info: str, run: RunSettings) -> None:
        self.endpoint = endpoint
        self._participant = start(project, endpoint.name, endpoint, info, run)

    def work(self) -> Watermark:
        began, endpoint, participant = perf_counter_ns(), self.endpoint, self._participant
        inputs = endpoint.begin()
        stamp, name = endpoint.stamp, None
        assert stamp
        participant.time = stamp.sim_time_ns / 1e9
        try:
            for name, message in inputs:
                participant.on_message(name, message)
            name = None
            participant.on_turn()
        except Fault:
            raise
        except (Exception, SystemExit) as error:
            raise failure(endpoint.name, name, stamp.turn, error) from error
        return endpoint.close(perf_counter_ns() - began)

    def stop(self) -> None:
        try:
            self._participant.on_stop()
        except Exception as error:
            raise failure(self.endpoint.name, None, self.endpoint.inbox.turn, error) from error


def start(project: Project, name: str, endpoint: NodeEndpoint | None, info: str, run: RunSettings) -> Participant:
    try:
        participant = project.create(name)
        attach(participant, endpoint, json.loads(info), run)
        participant.on_start()
    except Fault:
        raise
    except (Exception, SystemExit) as error:
        raise failure(name, None, 0, error) from error
    return participant


def feed_tap(tap: Participant, inputs: Sequence[tuple[str, Message]]) -> None:
    for name, message in inputs:
        tap.time = message.time
        tap.on_message(name, message)


def failure(node: str, port: str | None, turn: int, error: BaseException) -> Fault:
    """A fault that carries the traceback of the user's code, without our frames above it."""
    frames = error.__traceback__
    ours = (__name__, Participant.__module__, Project.__module__, UserCode.__module__)
    while frames and frames.tb_frame.f_globals.get("__name__") in ours:
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames)
    return Fault(Code.NODE_FAILED, node, port, turn, f"it raised\n{''.join(lines).rstrip()}")
