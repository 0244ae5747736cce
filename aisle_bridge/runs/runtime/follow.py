"""`aisle run --from`: a run that takes its commands from a recording up to a moment, and then from its own nodes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.endpoint import NodeEndpoint
from aisle_bridge.lockstep.faults import Fault
from aisle_bridge.lockstep.messages import BRIDGE, Message, Watermark
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.recording.manifest import Followed, Setup, changed, environment_changes
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session


class CannotFollow(AisleError):
    code = "CANNOT_FOLLOW"


def check_followable(recording: Recording, at_s: float, seed: int | None) -> None:
    """Raises CannotFollow now, and not after the scene has been built."""
    _handover_time_ns(recording, at_s)
    if seed not in (None, recording.manifest.seed):
        raise CannotFollow(f"{recording.path} has the seed {recording.manifest.seed}, so leave --seed out")


def _handover_time_ns(recording: Recording, at_s: float) -> int:
    """A negative time counts back from the recording's end. Raises CannotFollow."""
    if not recording.last:
        raise CannotFollow(f"{recording.path} holds no turn")
    end_ns = recording.last.sim_time_ns
    if not math.isfinite(at_s) or abs(at_ns := round(at_s * 1e9)) > end_ns:
        raise CannotFollow(f"--at {at_s:g} is outside the recording, which lasts {end_ns / 1e9:g} s")
    return at_ns if at_ns >= 0 else end_ns + at_ns


class FollowingSession(Session):
    """The nodes see every turn, which builds up their state. Until the handover, the bridge does not hear them.

    The recorded messages are sent in the nodes' name, so the new recording is whole, and replays like any other.
    """

    def __init__(
        self, loaded: LoadedGraph, settings: RunSettings, jitter: int | None, recording: Recording, at_s: float
    ) -> None:
        super().__init__(loaded, settings, jitter)
        self._recording, self._turns, self._until_ns = recording, recording.turns(), _handover_time_ns(recording, at_s)
        self.followed: Followed = Followed(run=str(recording.path), at_s=self._until_ns / 1e9)
        self._inputs: dict[str, list[Message]] | None = {}
        """What the bridge got in this turn of the recording. None once the nodes have taken over."""
        self._disagreed_s: float | None = None

    def endpoint(self, name: str) -> NodeEndpoint:
        return _OverruledEndpoint(self, name, self._overrule)

    def summary(self, fault: Fault | None = None) -> dict[str, Any]:
        return super().summary(fault) | {"from": self.followed.model_dump() | {"disagreed_s": self._disagreed_s}}

    def _open(self, mark: Watermark) -> None:
        if self._inputs is not None:
            turn = next(self._turns)
            state = self.loaded.scene.state().astype(np.float64)
            if turn.stamp[1:] != mark.stamp[1:] or (turn.stamp.turn and state.tobytes() != turn.state.tobytes()):
                raise CannotFollow(
                    f"at {turn.stamp.sim_time_ns / 1e9:g} s the recorded commands give another state than they did in "
                    f"{self._recording.path}. Changed since: {', '.join(self._changes()) or 'nothing that is hashed'}"
                )
            self._inputs = self._recording.bridge_inputs(turn) if turn.stamp.sim_time_ns < self._until_ns else None
            for name, messages in (self._inputs or {}).items():
                if messages and name not in self.plan.graph.bridge.inputs:
                    raise CannotFollow(f"the recording sends {name}, and this graph wires nothing to that input")
        super()._open(mark)

    def _overrule(self, endpoint: NodeEndpoint) -> None:
        if self._inputs is None:
            return
        recorded = {
            wire.port: self._inputs.get(wire.name, []) for wire in self.plan.wires[BRIDGE] if wire.node == endpoint.name
        }
        own = [[message for message in endpoint.sent if message.port == port] for port in recorded]
        if self._disagreed_s is None and list(map(_content, own)) != list(map(_content, recorded.values())):
            self._disagreed_s = self.bridge.stamp.sim_time_ns / 1e9
        endpoint.retract(recorded)
        endpoint.shutdown = False
        for port, messages in recorded.items():
            for message in messages:
                endpoint.send(port, message.data, message.env_id, message.meta)

    def _changes(self) -> list[str]:
        then, now = self._recording.manifest, Setup.of(self.loaded)
        parts = environment_changes(then.setup.environment, now.environment)
        delays = (
            {name: edge.delay_s for name, edge in graph.bridge.inputs.items() if edge.delay_s}
            for graph in (then.graph, self.plan.graph)
        )
        others = [part for part in parts if not part.startswith(("graph", "nodes/"))]
        return [*others, *changed(next(delays), next(delays), "the delay of "), *then.setup.version_changes(now)]


class _OverruledEndpoint(NodeEndpoint):
    def __init__(self, session: Session, name: str, overrule: Callable[[NodeEndpoint], None]) -> None:
        super().__init__(session.plan, name, session.epoch)
        self._overrule = overrule

    def close(self, work_ns: int = 0) -> Watermark:
        self._overrule(self)
        return super().close(work_ns)


def _content(messages: Sequence[Message]) -> list[tuple[int, bytes, str]]:
    return sorted((message.env_id or 0, message.fingerprint, message.meta_json) for message in messages)
