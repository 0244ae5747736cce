"""What a scene offers to a graph and accepts from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from aisle_bridge.lockstep.messages import Drawing

type Rung = Literal["L0", "L1", "L2"]

RESET, RESET_DONE, RESET_REFUSED, EPISODE_RESULT = "reset", "reset_done", "reset_refused", "episode_result"


@dataclass(frozen=True, kw_only=True)
class Port:
    """One of the scene's outputs."""

    hz: float
    camera: str | None = None
    rung: Rung | None = None
    """The only value of the graph's `perception` with which it may be consumed."""
    oracle: bool = False
    """Only a verifier may consume it."""
    after_reset: bool = False
    """It is part of the snapshot that follows a reset."""
    drops_of: str | None = None
    """The command port whose overwritten commands it counts in its `dropped`."""
    meta: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def _millihertz(self) -> int:
        return round(self.hz * 1000)

    def due(self, step: int, dt_ns: int) -> bool:
        """Whether a whole period ends in this step. Integer arithmetic keeps long runs exact."""
        progress = self._millihertz * dt_ns
        return step * progress % 10**12 < progress

    def always_due(self, dt_ns: int) -> bool:
        return self._millihertz * dt_ns >= 10**12


@dataclass(frozen=True, kw_only=True)
class CommandPort:
    """One of the scene's motion inputs: `size` finite numbers between `low` and `high`."""

    size: int
    low: float = -inf
    high: float = inf
    usual: Sequence[tuple[float, float]] | None = None
    """For each number, the range in which it makes sense. Gymnasium takes it for the bounds of an action."""


@dataclass(frozen=True, kw_only=True)
class Contract:
    dt_ns: int
    n_envs: int
    ports: Mapping[str, Port]
    commands: Mapping[str, CommandPort]
    """In the order in which they are applied."""

    @property
    def first_state(self) -> str:
        """The port that a controller acts on: `joint_state`, or the first robot's in a scene with several."""
        return "joint_state" if "joint_state" in self.ports else next(iter(self.ports))

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*self.commands, RESET, EPISODE_RESULT)


class World(Protocol):
    """A scene as the bridge drives it. Arrays that it returns are read-only and never change."""

    contract: Contract

    def reset(self, seeds: Mapping[int, int]) -> Mapping[int, Mapping[str, Any]] | None:
        """Puts each of these envs into the first state for its seed. Returns the values that it drew for each."""

    def apply(self, port: str, envs: int | slice, values: NDArray[Any]) -> None: ...

    def step(self) -> None: ...

    def state(self) -> NDArray[Any]:
        """Every coordinate of the scene, for the digest."""

    def read(self, port: str) -> NDArray[Any]:
        """The value of a port that is no camera's, with a row for each env."""

    def draw(self, ports: Sequence[str], env: int) -> Drawing:
        """Begins to draw the scene as it is now, in one pass for each camera."""
