"""The class that users derive their controllers from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.messages import Message

if TYPE_CHECKING:
    from aisle_bridge.lockstep.endpoint import NodeEndpoint


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """What a run was started with."""

    seed: int = 0
    episodes: int = 1
    out: Path | None = None
    """The folder for the run's files, if it has one. Such a run is recorded."""
    full_images: bool = False
    """Record each image, and not only its hash."""


class Participant:
    """A node of the graph. Write `on_<input>(self, message)` for each input; `params` go to the constructor.

    In a turn, `reset_done` is handled first, then the other inputs in the order of their names, and `on_turn` last.
    To keep runs repeatable, take time from `self.time` and seed random generators from `self.run.seed`.
    """

    info: Mapping[str, Any]
    """`bridge_info`, which describes the robot and the scene. Set before `on_start`."""
    run: RunSettings
    """Set before `on_start`."""
    time: float = 0.0
    """Simulated seconds since the run began. A reset does not rewind it."""

    _endpoint: "NodeEndpoint | None" = None

    def on_start(self) -> None:
        """Called before turn 0, outside the watchdog: the place to load a model."""

    def on_message(self, name: str, message: Message) -> None:
        """Handles one input. Override it to take inputs of any name."""
        getattr(self, f"on_{name}")(message)

    def on_turn(self) -> None:
        """Called in every turn, after the inputs. A tap has no turns."""

    def on_stop(self) -> None:
        """Called when the run has ended, whether it finished or failed."""

    def send(self, port: str, data: ArrayLike = (), /, *, env_id: int | None = None, **meta: Any) -> None:
        """Sends a copy of an array of numbers, and JSON values by keyword, on one of this node's outputs."""
        self._own_endpoint().send(port, data, env_id, meta)

    def shutdown(self) -> None:
        """Ends the run when this turn closes, without another step."""
        self._own_endpoint().shutdown = True

    def _own_endpoint(self) -> "NodeEndpoint":
        if self._endpoint is None:
            raise AisleError("only a participant of a running graph can send or shut down, and a tap cannot")
        return self._endpoint


def attach(
    participant: Participant, endpoint: "NodeEndpoint | None", info: Mapping[str, Any], run: RunSettings
) -> None:
    """Gives a new participant its place in a run. A tap has no endpoint."""
    participant._endpoint, participant.info, participant.run = endpoint, info, run
