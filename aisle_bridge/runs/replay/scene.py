"""Feeds a recording's commands to a scene, with none of the graph's nodes, and verifies each turn."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.bridge import LockstepBridge
from aisle_bridge.lockstep.faults import Fault
from aisle_bridge.lockstep.messages import BRIDGE, Stamp, Watermark
from aisle_bridge.runs.compare.turns import Difference, compare_openings
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.recording.turns import DamagedRecording, Turn
from aisle_bridge.runs.recording.writer import LAG
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph

type Viewer = Callable[[Stamp, int], None]
"""Called with a turn's stamp and its step in the rate schedule, while the scene is in that turn's state."""


class Diverged(AisleError):
    code = "DIVERGED"

    def __init__(self, difference: Difference) -> None:
        super().__init__(f"the replay differs from the recording at {difference}")
        self.difference = difference


class Replay:
    def __init__(self, recording: Recording, loaded: LoadedGraph, viewers: Sequence[Viewer] = ()) -> None:
        self.verified = 0
        """How many turns have matched."""
        self._recording, self._loaded, self._viewers = recording, loaded, viewers
        self._bridge = LockstepBridge(
            loaded.project.plan,
            loaded.scene,
            recording.manifest.epoch,
            time.perf_counter,
            first_frame=recording.manifest.first_frame,
        )
        self._unchecked: deque[tuple[Turn, Watermark, NDArray[Any]]] = deque()

    def turns(self) -> Iterator[tuple[Turn, Watermark]]:
        """Each turn that matches, with the bridge's new watermark, whose images have pixels. Raises Diverged."""
        recording, bridge = self._recording, self._bridge
        opening: Watermark | None = bridge.start()
        try:
            for turn in recording.turns():
                if not opening:
                    raise DamagedRecording(f"{recording.path} goes on after the turn that ended its run")
                self._unchecked.append((turn, opening, self._loaded.scene.state().astype(np.float64)))
                for viewer in self._viewers if turn.stamp.turn else ():
                    viewer(bridge.stamp, bridge.step)
                # Checking some turns late leaves time to draw their images on the other thread.
                yield from self._check(LAG)
                if turn.stamp != recording.last or recording.status == "finished":
                    opening = self._commit(turn)
        except Fault as fault:
            yield from self._check(0)
            raise AisleError(f"the scene refuses what {recording.path} holds: {fault}") from None
        yield from self._check(0)
        if recording.ending and recording.status == "finished" and recording.ending.digest != bridge.digest.hex():
            raise DamagedRecording(f"the commands in {recording.path} do not give the digest that it states")

    def _commit(self, turn: Turn) -> Watermark | None:
        for sender in turn.senders:
            if sender != BRIDGE and (mark := turn.mark(sender)):
                self._bridge.barrier.accept(mark)
        return self._bridge.commit()

    def _check(self, keep: int) -> Iterator[tuple[Turn, Watermark]]:
        while len(self._unchecked) > keep:
            turn, opening, state = self._unchecked.popleft()
            if not (recorded := turn.mark(BRIDGE)):
                raise DamagedRecording(f"turn {turn.stamp.turn} of {self._recording.path} was never opened")
            if difference := compare_openings(
                recorded, turn.state, opening, state, self._recording.manifest.camera_ports
            ):
                raise Diverged(difference)
            self.verified += 1
            yield turn, opening


def replay(recording: Recording, loaded: LoadedGraph, viewers: Sequence[Viewer] = ()) -> dict[str, Any]:
    """What `aisle replay --json` prints. `ok` means that every turn matched, however the run itself ended."""
    run, began, difference = Replay(recording, loaded, viewers), time.monotonic(), None
    try:
        deque(run.turns(), 0)
    except Diverged as diverged:
        difference = diverged.difference
    return outcome(recording, run.verified, difference) | {"wall_s": time.monotonic() - began}


def outcome(recording: Recording, verified: int, difference: Difference | None) -> dict[str, Any]:
    ending = recording.ending
    return {
        "ok": difference is None,
        "turns": verified,
        "difference": difference and difference.describe(),
        "status": recording.status,
        "cause": ending and ending.cause,
        "digest": ending and ending.digest,
        "attesting": recording.manifest.attesting,
    }
