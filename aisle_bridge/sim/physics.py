"""What sensors, actuators and the scene can ask of the physics. Arrays have a leading env axis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aisle_bridge.camera.geometry import Geometry, Look
from aisle_bridge.camera.model import Renderer
from aisle_bridge.errors import AisleError
from aisle_bridge.sim.description.draws import Place
from aisle_bridge.sim.description.robot import UNLIMITED, Control, Range
from aisle_bridge.sim.transforms import Transform

type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
type Indices = NDArray[np.intp]

GROUND = "ground"
"""The name of the ground plane's link."""


class StepFailed(AisleError):
    """Names the envs whose state stopped being finite or possible, or that overran one of the engine's capacities."""

    code = "STEP_FAILED"

    def __init__(self, envs: ArrayLike, cause: str) -> None:
        self.envs: list[int] = np.asarray(envs).tolist()
        more = f" and {len(self.envs) - 10} more" if len(self.envs) > 10 else ""
        super().__init__(f"physics failed in env {', '.join(map(str, self.envs[:10]))}{more}: {cause}")


class PressedThrough(StepFailed):
    """The step has been completed, so the other envs can go on, and so can these after a reset."""


class SceneLink(NamedTuple):
    name: str
    """A link of the robot by its own name, an object by the scene file's."""
    parent: int
    """An index into the same list, or -1 for the world."""
    fixed: bool
    """Whether it stays where a reset puts it."""
    welded: bool = False
    """Whether it stays where it is on its parent."""


class Mount(NamedTuple):
    """A frame that is fixed to a link."""

    link: int
    offset: Transform


class Contacts(NamedTuple):
    """A row for each point at which two links touched in the last step, env by env."""

    env: Indices
    links: Indices
    """[n, 2]."""
    position: Doubles
    force: Doubles
    """On the second link, in the world's axes. The first gets its opposite."""


@dataclass(frozen=True, kw_only=True)
class SceneJoint:
    """A joint that turns or slides."""

    name: str
    coordinate: int
    """Its column in `Physics.coordinates`."""
    dof: int
    """Its column in `Physics.velocities` and `Physics.efforts`."""
    slides: bool = False
    limits: Range = UNLIMITED
    control: Control | None = None
    """None without a motor."""
    target: int = -1
    """Its column in `Physics.targets` and `Physics.feedforward`."""
    commands: Range = UNLIMITED
    """The targets that have an effect, in the unit of its `control`."""
    effort: Range = UNLIMITED

    def unit(self, quantity: Control) -> str:
        units = {"position": ("rad", "m"), "velocity": ("rad/s", "m/s"), "effort": ("N·m", "N")}
        return units[quantity][self.slides]


class Wheels(NamedTuple):
    """The two matrices between a drive's wheel speeds, and its speed ahead and rate of turn."""

    joints: Sequence[SceneJoint]
    from_twist: Doubles
    """[2, n_wheels]."""
    to_twist: Doubles
    """[n_wheels, 2]."""


@dataclass(frozen=True, kw_only=True)
class SceneRobot:
    base: int
    """Among the links."""
    links: Sequence[int]
    joints: Sequence[SceneJoint]
    """In the order of `joint_state`, by the names that the scene file uses."""
    other_joints: Sequence[SceneJoint] = ()
    """Followers, loose joints, and wheels that `joints` leaves out."""
    free_joint: tuple[int, int] | None = None
    """A floating base's first coordinate and first degree of freedom."""
    wheels: Wheels | None = None
    tree: Sequence[Mapping[str, Any]] = ()
    """Its links and their joints as plain data, from which `Kinematics` works."""


class Physics(Protocol):
    @property
    def version(self) -> str: ...

    @property
    def backend(self) -> str: ...

    @property
    def substeps(self) -> int: ...

    @property
    def assets(self) -> Mapping[str, Path]:
        """The files that the scene was built from, by a name that does not depend on where they lie."""

    @property
    def links(self) -> Sequence[SceneLink]: ...

    @property
    def mounts(self) -> Mapping[str, Mount]:
        """Each link and each robot's tool, by name."""

    @property
    def robots(self) -> Mapping[str, SceneRobot]: ...

    @property
    def object_links(self) -> Mapping[str, Sequence[int]]:
        """Each object's links."""

    @property
    def object_joints(self) -> Sequence[SceneJoint]: ...

    @property
    def base(self) -> int:
        """The first robot's base, among the links."""

    @property
    def joint_limits(self) -> Floats:
        """The first robot's, [n_dof, 2]."""

    @property
    def targets(self) -> Doubles:
        """What each motor was last told. Actuators write it, and a reset puts it back."""

    @property
    def feedforward(self) -> Doubles: ...

    def reset(self, seeds: Mapping[int, int]) -> dict[int, Mapping[Place, Any]]:
        """Forgets all of these envs' past, and starts each from its seed. Returns what was drawn for each."""

    def step(self) -> None:
        """Advances by dt. Raises StepFailed."""

    def show(self, coordinates: NDArray[Any]) -> None:
        """Puts every env at these coordinates."""

    def move_base(self, pos: ArrayLike, quat: ArrayLike) -> None:
        """Puts a mobile robot's base elsewhere, in a scene with one env. The quaternion is wxyz."""

    def base_clearance(self, pos: ArrayLike, quat: ArrayLike, most: float) -> float:
        """How near that move would bring the robot to a fixed object, or `most`."""

    def coordinates(self) -> Floats:
        """Every generalised coordinate. The array is read-only, and never changes."""

    def velocities(self) -> Doubles: ...

    def efforts(self) -> Doubles:
        """What the motors put on each degree of freedom in the last step."""

    def link_poses(self) -> tuple[Floats, Floats]:
        """Positions and wxyz quaternions in the world."""

    def link_velocities(self) -> tuple[Floats, Floats]:
        """Linear and angular, in the world."""

    def imu(self, mount: Mount) -> Callable[[], Doubles]:
        """Reads [n_envs, 10]: an xyzw quaternion, then angular velocity and the turn's mean specific force."""

    def wrench(self, mount: Mount) -> Callable[[], Doubles]:
        """Reads [n_envs, 6]: the force and torque that its link puts on the link's parent, in the mount's frame."""

    def contacts(self) -> Contacts: ...

    def contact_points(self, env: int) -> Doubles:
        """[n, 3]: where links touch in this env's present pose. Unlike `contacts`, it also holds after `show`."""

    def ranges(self, mount: Mount, directions: Doubles, most: float, sees: Literal["all", "objects"]) -> Doubles:
        """[n_envs, n]: how far rays go from the mount, or infinity. They pass through what is fixed to the mount."""

    def geometry(self) -> Geometry: ...

    def look(self, env: int) -> Look | None:
        """The colours and the light of its episode, if the scene draws any."""

    def renderer(self) -> Renderer: ...

    def close(self) -> None: ...
