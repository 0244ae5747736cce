"""What every kind of reading has: a port, named columns, a way to read it, and a ROS message."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, model_validator

from aisle_bridge.errors import suggest
from aisle_bridge.files import Config
from aisle_bridge.lockstep.contract import Port
from aisle_bridge.sim.description.values import Hz, Vector
from aisle_bridge.sim.physics import Mount, Physics
from aisle_bridge.sim.transforms import pose

type Reader = Callable[[], NDArray[Any]]
"""Returns a row for each env. Calling it changes nothing, so a tap may read at any time."""
type Spread = float | Mapping[str, float]
"""A standard deviation for all columns but an orientation's, or one for each quantity."""

ORIENTATION = "orientation"


class Column(NamedTuple):
    name: str
    unit: str
    quantity: str = ""


class Sensor(ABC):
    @abstractmethod
    def port(self) -> Port: ...

    @abstractmethod
    def columns(self, physics: Physics) -> Sequence[Column]: ...

    @abstractmethod
    def reader(self, physics: Physics) -> Reader: ...

    def errors(self) -> tuple[Spread, Spread]:
        """Its noise and its bias."""
        return 0, 0


class MountedSensor(Config, Sensor):
    """An entry of a scene's `sensors`. Each subclass has a field `type` with one allowed value."""

    quantities: ClassVar[tuple[str, ...]]
    casts_rays: ClassVar[bool] = False

    mount: str
    """`tool`, a link or an object."""
    pos: Vector = (0, 0, 0)
    """In the frame of the mount."""
    rpy: Vector = (0, 0, 0)
    hz: Hz = 100
    noise: NonNegativeFloat | dict[str, NonNegativeFloat] = 0.0
    """The standard deviation of each reading's error: one number, or one for each quantity that it measures."""
    bias: NonNegativeFloat | dict[str, NonNegativeFloat] = 0.0
    """Likewise, of an error that is drawn once for each episode."""

    @model_validator(mode="after")
    def _name_unknown_quantities(self) -> Self:
        for spread in (self.noise, self.bias):
            for name in spread if isinstance(spread, dict) else ():
                if name not in self.quantities:
                    raise ValueError(f"it measures no '{name}'; {suggest(name, self.quantities)}")
        return self

    def port(self) -> Port:
        return Port(hz=self.hz)

    def errors(self) -> tuple[Spread, Spread]:
        return self.noise, self.bias

    def located(self, physics: Physics) -> Mount:
        link, offset = physics.mounts[self.mount]
        return Mount(link, offset @ pose(self.pos, self.rpy))

    @property
    @abstractmethod
    def ros_type(self) -> str:
        """Its standard message, such as `sensor_msgs/msg/Imu`."""

    @property
    def reads_in_world_axes(self) -> bool:
        """Whether its message's frame is the world's, and not its own."""
        return False

    @abstractmethod
    def ros_fields(self, values: NDArray[np.float32]) -> dict[str, Any]:
        """One env's reading as that message's fields but for the header, in nested dicts, lists and arrays."""


def vector_columns(quantity: str, unit: str, axes: str = "xyz", prefix: str = "") -> list[Column]:
    return [Column(f"{prefix}{quantity}.{axis}", unit, quantity) for axis in axes]


def pose_columns(prefix: str = "") -> list[Column]:
    return [*vector_columns("position", "m", prefix=prefix), *vector_columns(ORIENTATION, "", "xyzw", prefix)]


def xyzw(values: Iterable[Any]) -> dict[str, float]:
    """A ROS vector's or quaternion's fields."""
    return dict(zip("xyzw", map(float, values), strict=False))
