"""How the link process reaches an E1: over DDS, through the vendor's binding, or in a simulation."""

from abc import ABC, abstractmethod

from aisle_bridge.e1.driver.status import E1Status


class E1Backend(ABC):
    @abstractmethod
    def read(self) -> E1Status | None:
        """The newest status, which may be one that was read before."""

    @abstractmethod
    def write(self, x: float, yaw: float) -> None:
        """Sends one sample of the stick's axes, with the idle action."""

    def connect(self) -> str | None:
        """Goes on with discovery. Returns why a command would not reach exactly one robot."""
        return None

    def listen(self) -> None:  # noqa: B027
        """Subscribes to the status. May block."""

    def take_control(self) -> str | None:
        """Goes on with the handshake. Returns why it is not done."""
        return None

    def pose(self) -> tuple[float, float, float] | None:
        """A simulated robot's x, y and heading. A real E1 reports no position."""
        return None

    def close(self) -> None:  # noqa: B027
        """Frees what the back end holds."""
