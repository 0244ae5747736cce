"""A range scanner with one ring of rays or several."""

import math
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from aisle_bridge.lockstep.contract import Port
from aisle_bridge.sim.description.values import Hz
from aisle_bridge.sim.physics import Doubles, Physics
from aisle_bridge.sim.sensors.sensor import Column, MountedSensor, Reader

MAX_RAYS = 1 << 20
_FLOAT32 = 7
"""Its code in a `sensor_msgs/PointField`."""


class Lidar(MountedSensor):
    """Ranges from `angle_min` to `angle_max`, ring by ring. Angle 0 is its +X, and angles grow towards its +Y."""

    quantities: ClassVar = ("range",)
    casts_rays: ClassVar = True
    type: Literal["lidar"] = "lidar"
    hz: Hz = 10
    n: int = Field(360, ge=1)
    """Rays in a ring."""
    angle_min: float = -math.pi
    angle_max: float | None = None
    """The last ray's angle. By default the rays go all the way round, evenly."""
    rings: int = Field(1, ge=1)
    elevation_min: float = Field(0, ge=-math.pi / 2, le=math.pi / 2)
    """The first ring's angle above its XY plane."""
    elevation_max: float = Field(0, ge=-math.pi / 2, le=math.pi / 2)
    """The last ring's."""
    range_min: NonNegativeFloat = 0
    """A nearer hit reads minus infinity."""
    range_max: PositiveFloat = 10
    """A ray that hits nothing within it reads infinity."""

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.n * self.rings > MAX_RAYS:
            raise ValueError(f"it has {self.n * self.rings} rays, and the limit is {MAX_RAYS}")
        if self.last_angle < self.angle_min or self.range_max <= self.range_min:
            raise ValueError("`angle_min` and `range_min` must lie below `angle_max` and `range_max`")
        if self.rings > 1 and self.elevation_min >= self.elevation_max:
            raise ValueError("several rings need an `elevation_min` below `elevation_max`")
        return self

    @property
    def last_angle(self) -> float:
        return self.angle_min + math.tau * (1 - 1 / self.n) if self.angle_max is None else self.angle_max

    @cached_property
    def directions(self) -> Doubles:
        """A unit vector for each ray, in its own axes."""
        around, up = np.meshgrid(
            np.linspace(self.angle_min, self.last_angle, self.n),
            np.linspace(self.elevation_min, self.elevation_max, self.rings),
        )
        return np.stack((np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)), -1).reshape(-1, 3)

    def port(self) -> Port:
        keys = {"n", "angle_min", "rings", "elevation_min", "elevation_max", "range_min", "range_max"}
        return Port(hz=self.hz, meta=self.model_dump(include=keys) | {"angle_max": self.last_angle})

    def columns(self, physics: Physics) -> list[Column]:
        return [Column(f"range.{index}", "m", "range") for index in range(self.n * self.rings)]

    def reader(self, physics: Physics) -> Reader:
        mount = self.located(physics)

        def read() -> Doubles:
            ranges = physics.ranges(mount, self.directions, self.range_max, "all")
            return np.where(ranges < self.range_min, -math.inf, ranges) if self.range_min else ranges

        return read

    @property
    def ros_type(self) -> str:
        return "sensor_msgs/msg/LaserScan" if self._is_planar else "sensor_msgs/msg/PointCloud2"

    def ros_fields(self, values: NDArray[np.float32]) -> dict[str, Any]:
        if self._is_planar:
            return {
                "angle_min": float(self.angle_min),
                "angle_max": float(self.last_angle),
                "angle_increment": (self.last_angle - self.angle_min) / max(self.n - 1, 1),
                "scan_time": 1 / self.hz,
                "range_min": float(self.range_min),
                "range_max": float(self.range_max),
                "ranges": values,
            }
        axes = [{"name": axis, "offset": 4 * at, "datatype": _FLOAT32, "count": 1} for at, axis in enumerate("xyz")]
        shape = {"height": self.rings, "width": self.n, "point_step": 12, "row_step": 12 * self.n}
        return shape | {"fields": axes, "data": self.points(values).view(np.uint8).ravel(), "is_dense": False}

    def points(self, ranges: NDArray[np.float32]) -> NDArray[np.float32]:
        """Where one env's rays ended, in its own frame. A ray without a range gives NaN."""
        return (np.where(np.isfinite(ranges), ranges, math.nan)[:, None] * self.directions).astype(np.float32)

    @property
    def _is_planar(self) -> bool:
        return self.rings == 1 and not self.elevation_min
