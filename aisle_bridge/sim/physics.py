"""The few verbs that a scene needs from an engine. Arrays have a leading env axis."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.geometry import Geometry
from aisle_bridge.camera.model import Renderer
from aisle_bridge.errors import AisleError

type Floats = NDArray[np.float32]

GROUND = "ground"
"""The name of the ground plane's link."""


class StepFailed(AisleError):
    """Names the envs whose state stopped being finite, or that overran one of the engine's capacities."""

    code = "STEP_FAILED"

    def __init__(self, envs: NDArray[np.intp], cause: str) -> None:
        self.envs: list[int] = envs.tolist()
        more = f" and {len(envs) - 10} more" if len(envs) > 10 else ""
        super().__init__(f"physics failed in env {', '.join(map(str, self.envs[:10]))}{more}: {cause}")


class SceneLink(NamedTuple):
    name: str
    """A link of the robot by its own name, an object by the scene file's."""
    parent: int
    """An index into the same list, or -1 for the world."""
    fixed: bool


class Physics(Protocol):
    version: str
    backend: str
    assets: Mapping[str, Path]
    """The files that the scene was built from, by a name that does not depend on where they lie."""
    links: Sequence[SceneLink]
    base: int
    """The robot's base, among the links."""
    joint_limits: Floats
    """[n_dof, 2]."""

    def reset(self, envs: Sequence[int], joints: Floats, objects: Floats) -> None:
        """Forgets all of these envs' past, and puts their joints and their movable objects' centres in place."""

    def step(self, targets: Floats | None) -> None:
        """Advances by dt, with new PD targets if any changed."""

    def move_base(self, pos: Floats, quat: Floats) -> None:
        """Puts a fixed robot's base elsewhere, in a scene with one env. The quaternion is wxyz."""

    def coordinates(self) -> Floats:
        """Every generalised coordinate."""

    def joints(self, coordinates: Floats) -> Floats:
        """The joint positions among them."""

    def link_poses(self) -> tuple[Floats, Floats]:
        """Positions and wxyz quaternions in the world."""

    def link_velocities(self) -> tuple[Floats, Floats]:
        """Linear and angular, in the world."""

    def geometry(self) -> Geometry: ...

    def renderer(self) -> Renderer: ...

    def close(self) -> None: ...
