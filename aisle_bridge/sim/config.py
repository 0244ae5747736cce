"""The scene file's schema. Metres, radians and seconds; quaternions are xyzw."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.files import CONFIG_DIR, Config, FileError, Location, YamlFile
from aisle_bridge.lockstep.graph import MAX_ENVS, Name

GENESIS_ASSETS = "genesis://"
TOOL = "tool"

Vector = tuple[float, float, float]
Share = Annotated[float, Field(ge=0, le=1)]
Pixels = Annotated[int, Field(ge=1, le=8192)]
Hz = Annotated[float, Field(ge=0.001)]


class Joint(Config):
    home: float = 0.0
    """Its position and its target after a reset."""
    kp: NonNegativeFloat | None = None
    """The PD controller's stiffness. The robot file's by default."""
    kv: NonNegativeFloat | None = None
    """The PD controller's damping. The robot file's by default."""
    armature: NonNegativeFloat | None = None
    """The inertia that its motor adds. The robot file's by default, and 0.1 if that has none."""


class Gripper(Config):
    joints: list[str] = Field(min_length=1)
    open: float
    """Where these joints go for `gripper_cmd` 0."""
    closed: float
    """Where they go for `gripper_cmd` 1."""


class Tool(Config):
    """The end effector's frame, fixed to a link."""

    link: str
    pos: Vector = (0, 0, 0)
    rpy: Vector = (0, 0, 0)


class Robot(Config):
    file: str
    """A URDF or MJCF, relative to the scene file, or `genesis://` and the path of one that Genesis ships."""
    fixed: bool = True
    """Whether its base is bolted to the world. A floating base makes the port `base_state`."""
    pos: Vector = (0, 0, 0)
    """Of its base, after a reset."""
    joints: dict[str, Joint] = Field(min_length=1)
    """In the order of `joint_state` and `joint_cmd`."""
    gripper: Gripper | None = None
    tool: Tool | None = None


class Object(Config):
    box: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    """The lengths of its edges."""
    pos: Vector | None = None
    """Its centre. Without one, `placement` chooses it at each reset."""
    fixed: bool = False
    density: PositiveFloat = 250.0
    friction: float = Field(1.0, ge=0.01, le=5)
    color: tuple[Share, Share, Share] = (0.7, 0.7, 0.7)


class Level(Config):
    board: str
    """A fixed object."""
    x: tuple[float, float] | None = None
    """The band of the board that is used. All of it by default."""


class Placement(Config):
    levels: list[Level] = Field(min_length=1)
    reach: PositiveFloat
    """Of the arm, from its base."""
    reach_share: Share = 0.92
    """How much of the reach a pre-grasp may take."""
    pregrasp: NonNegativeFloat = 0.10
    """The pre-grasp's height above an object's centre."""
    margin: NonNegativeFloat = 0.03
    """Kept free at a band's edges."""
    gap: NonNegativeFloat = 0.04
    """Kept free between two objects, along x or y."""


class Camera(Config):
    resolution: tuple[Pixels, Pixels]
    """Width and height."""
    fov_deg: float = Field(gt=0, lt=180)
    """Vertical."""
    mount: str | None = None
    """`tool` or a link of the robot. Without it the camera is fixed in the world."""
    pos: Vector
    """In the frame of the mount."""
    look_at: Vector | None = None
    """A point in the frame of the mount. Without it the camera's optical axes are the mount's: it looks along +Z."""
    rates: dict[Literal["rgb", "depth", "seg"], Hz] = Field(min_length=1)
    """Each entry makes a port, such as `rgb_overhead`."""


class Rates(Config):
    """In Hz of simulated time. A port is never published more than once a step."""

    joint_state: Hz = 100
    gripper_state: Hz = 100
    base_state: Hz = 100
    oracle_state: Hz = 30
    poses: Hz = 15


class SceneConfig(Config):
    embodiment: str = "custom"
    """A label for `bridge_info`."""
    robot: Robot
    objects: dict[str, Object] = Field(default_factory=dict)
    """Those that can move make up `oracle_state` and `poses`, in this order."""
    placement: Placement | None = None
    cameras: dict[Name, Camera] = Field(default_factory=dict)
    rates: Rates = Rates()
    renderer: Literal["fast", "genesis"] = "fast"
    """`genesis` adds shadows and can use a GPU, but needs OpenGL and is far slower on a CPU."""
    n_envs: int = Field(1, ge=1, le=MAX_ENVS)
    dt: float = Field(0.01, ge=1e-6, le=1)
    """The simulated time of one turn."""
    substeps: int = Field(1, ge=1, le=1000)
    gravity: Vector = (0, 0, -9.81)
    ambient_light: Share = 0.5

    @property
    def movable(self) -> dict[str, Object]:
        return {name: body for name, body in self.objects.items() if not body.fixed}


class SceneFile:
    """A checked scene, and where it came from. `n_envs` replaces the file's."""

    def __init__(self, path: Path, n_envs: int | None = None) -> None:
        self.source = YamlFile(path)
        self.config = self.source.parse(SceneConfig)
        if n_envs:
            self.config = self.config.model_copy(update={"n_envs": n_envs})
        if mistakes := [self.source.problem(at, "BAD_SCENE", cause) for at, cause in _mistakes(self.config)]:
            raise FileError(mistakes)

    def error(self, at: Location, cause: str) -> FileError:
        """For a mistake that only shows when the scene is built."""
        return FileError([self.source.problem(at, "BAD_SCENE", cause)])

    @property
    def robot_path(self) -> Path:
        file = self.config.robot.file
        if not file.startswith(GENESIS_ASSETS):
            path = self.source.path.parent / Path(file).expanduser()
        elif (genesis := find_spec("genesis")) and genesis.origin:
            path = Path(genesis.origin).parent / "assets" / file.removeprefix(GENESIS_ASSETS)
        else:
            raise AisleError("Genesis is not installed; install aisle_bridge with its `sim` extra")
        if not path.is_file():
            raise self.error(("robot", "file"), f"there is no file {path}")
        return path


def builtin_scenes() -> dict[str, Path]:
    return {path.stem: path for path in (CONFIG_DIR / "scenes").glob("*.yaml")}


def _mistakes(scene: SceneConfig) -> Iterator[tuple[Location, str]]:
    robot = scene.robot
    if robot.gripper:
        for index, name in enumerate(robot.gripper.joints):
            if name not in robot.joints:
                yield ("robot", "gripper", "joints", index), f"'{name}' is no joint; {suggest(name, robot.joints)}"
        if robot.gripper.open == robot.gripper.closed:
            yield ("robot", "gripper"), "open and closed are the same position"
    for name, body in scene.objects.items():
        if body.pos is None and (body.fixed or not scene.placement):
            yield ("objects", name), f"{name} needs a `pos`"
    boards = [name for name, body in scene.objects.items() if body.fixed]
    for index, level in enumerate(scene.placement.levels if scene.placement else ()):
        if level.board not in boards:
            yield ("placement", "levels", index), f"'{level.board}' is no fixed object; {suggest(level.board, boards)}"
    for name, camera in scene.cameras.items():
        if camera.mount == TOOL and not robot.tool:
            yield ("cameras", name, "mount"), "the robot has no `tool`"
        if camera.look_at == camera.pos:
            yield ("cameras", name, "look_at"), "a camera cannot look at its own position"
