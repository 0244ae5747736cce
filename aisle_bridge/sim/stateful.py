"""The hooks of a reader or a command handler that remembers something from one step to the next."""

from abc import ABC, abstractmethod
from collections.abc import Sequence


class Stateful(ABC):
    @abstractmethod
    def reset(self, envs: Sequence[int]) -> None:
        """Called after the physics has reset these envs."""

    @abstractmethod
    def advance(self) -> None:
        """Called in each step: before the physics for a command's handler, and after it for a reader."""
