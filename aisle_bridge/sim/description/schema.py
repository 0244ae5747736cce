"""The scene file's schema. Metres, radians and seconds; `rpy` is roll, pitch and yaw about fixed axes, as in URDF."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from aisle_bridge.files import Config, Location
from aisle_bridge.lockstep.graph import MAX_ENVS, Name

TOOL = "tool"
MAX_OBJECTS, MAX_CAMERAS = 1000, 64

Vector = tuple[float, float, float]
Share = Annotated[float, Field(ge=0, le=1)]
Color = tuple[Share, Share, Share]
Pixels = Annotated[int, Field(ge=1, le=8192)]
Hz = Annotated[float, Field(ge=0.001)]
EngineName = Literal["genesis", "mujoco"]
Backend = Literal["cpu", "cuda", "metal"]


class Joint(Config):
    home: float = 0.0
    """Its position and its target after a reset."""
    kp: NonNegativeFloat | None = None
    """The PD controller's stiffness. By default an MJCF's position actuator's, and 100 for a URDF."""
    kv: NonNegativeFloat | None = None
    """The PD controller's damping. By default an MJCF's position actuator's, and 10 for a URDF."""
    armature: NonNegativeFloat | None = None
    """The inertia that its motor adds. The robot file's by default, and 0.1 if that has none."""
    damping: NonNegativeFloat | None = None
    """Its own viscous friction, the robot file's by default. Unlike `kv`, it acts beyond the motor's effort limit."""


class Gripper(Config):
    joints: list[str] = Field(min_length=1)
    open: float
    """Where these joints go for `gripper_cmd` 0."""
    closed: float
    """Where they go for `gripper_cmd` 1."""


class Tool(Config):
    """The end effector's frame, fixed to a link. It approaches along its +Z."""

    link: str
    pos: Vector = (0, 0, 0)
    rpy: Vector = (0, 0, 0)


class Robot(Config):
    file: str
    """A URDF, xacro or MJCF, relative to the scene file, or `genesis://` and the path of one that Genesis ships."""
    args: dict[str, str] = Field(default_factory=dict)
    """A xacro's arguments."""
    fixed: bool = True
    """Whether its base is bolted to the world. A floating base makes the port `base_state`."""
    pos: Vector = (0, 0, 0)
    """Where the robot file's origin is after a reset."""
    rpy: Vector = (0, 0, 0)
    joints: dict[str, Joint] = Field(min_length=1)
    """The driven joints, in the order of `joint_state` and `joint_cmd`. Others hang loose, or mimic one of them."""
    gripper: Gripper | None = None
    tool: Tool | None = None
    self_collision: Literal["all", "apart", "none"] = "apart"
    """Which of its links collide with each other. `apart` leaves out those that overlap with every joint at 0."""
    concave: list[str] = Field(default_factory=list)
    """Links that collide as several convex parts, as hollow jaws must. Elsewhere a mesh collides as its hull."""


class Object(Config):
    """A rigid body of one shape: `box`, `sphere`, `cylinder` or `mesh`."""

    box: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = None
    """The lengths of its edges."""
    sphere: PositiveFloat | None = None
    """Its radius."""
    cylinder: tuple[PositiveFloat, PositiveFloat] | None = None
    """Its radius, and its length along z."""
    mesh: str | None = None
    """An STL, OBJ, DAE or glTF file, named as the robot's is."""
    scale: PositiveFloat = 1.0
    """Of a mesh: 0.001 for one in millimetres."""
    pos: Vector | None = None
    """Its centre, or a mesh's origin. Without one, `placement` chooses it at each reset."""
    rpy: Vector = (0, 0, 0)
    fixed: bool = False
    density: PositiveFloat = 250.0
    friction: float = Field(1.0, ge=0.01, le=5)
    color: Color | None = None
    """By default grey, or a mesh's own."""

    @property
    def size(self) -> Vector | None:
        """Along its own axes, unless it is a mesh."""
        if self.sphere:
            return (2 * self.sphere,) * 3
        if self.cylinder:
            return 2 * self.cylinder[0], 2 * self.cylinder[0], self.cylinder[1]
        return self.box

    @property
    def paint(self) -> Color | None:
        return self.color or (None if self.mesh else (0.7, 0.7, 0.7))


class Level(Config):
    board: str
    """A fixed box."""
    x: tuple[float, float] | None = None
    """The band of the board that is used. All of it by default."""


class Placement(Config):
    """Stands the objects that have no `pos` on boards, where the seed of a reset says."""

    levels: list[Level] = Field(min_length=1)
    slots: list[tuple[float, float]] | None = None
    """Points (x, y) on the first level. The objects are shuffled over them instead of being put anywhere."""
    slot_jitter: NonNegativeFloat = 0.001
    """The most by which all slots shift together, along x and along y."""
    drop_off: str | None = None
    """A fixed box that must be within reach too."""
    reach: PositiveFloat
    """Of the arm, from its base."""
    reach_share: Share = 0.92
    """How much of the reach a pre-grasp may take."""
    pregrasp: NonNegativeFloat = 0.10
    """The pre-grasp's height above an object's centre."""
    pregrasp_miss: PositiveFloat = 0.015
    """How far from a pre-grasp the tool may stay."""
    pregrasp_tilt: PositiveFloat = 0.15
    """How far from straight down it may point there. From pi up, any way will do."""
    margin: NonNegativeFloat = 0.03
    """Kept free at a band's edges."""
    gap: NonNegativeFloat = 0.04
    """Kept free between two objects, along x or y."""


class Scan(Config):
    """Evenly spaced rays from the base, the first and the last angle included. Angle 0 is ahead."""

    n: int = Field(default=36, ge=2, le=10_000)
    angle_min: float = -3.14159
    angle_max: float = 3.14159
    range_max: PositiveFloat = 5.0


class Mobile(Config):
    """Carries the robot's base over the floor as `base_cmd` says, with no wheels, slip or collisions of its own."""

    scan: Scan = Scan()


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
    base_pose: Hz = 50
    base_scan: Hz = 10
    oracle_state: Hz = 30
    poses: Hz = 15


class Randomize(Config):
    """Drawn once, when the scene is built. No toggle changes what another one draws."""

    seed: NonNegativeInt = 0
    lighting: bool = False
    """Ambient light from 0.3 to 0.8 in each channel."""
    textures: bool = False
    """Each channel of a movable object's colour times 0.8 to 1.2."""
    friction_jitter: bool = False
    """A movable object's friction times 0.9 to 1.1."""
    camera_jitter: bool = False
    """A camera that is fixed in the world moves up to 0.02 along each axis, and keeps its `look_at`."""


class SceneConfig(Config):
    extends: str | None = Field(None, exclude=True)
    """A built-in scene to start from. Sections are merged key by key, and `null` removes a key."""
    embodiment: str = "custom"
    """A label for `bridge_info`."""
    engine: EngineName = "genesis"
    """The physics engine. `--engine` replaces it for one command."""
    robot: Robot
    mobile: Mobile | None = None
    objects: dict[str, Object] = Field(default_factory=dict, max_length=MAX_OBJECTS)
    """Those that can move make up `oracle_state` and `poses`, in this order."""
    placement: Placement | None = None
    cameras: dict[Name, Camera] = Field(default_factory=dict, max_length=MAX_CAMERAS)
    rates: Rates = Rates()
    randomize: Randomize = Randomize()
    renderer: Literal["fast", "genesis"] = "fast"
    """`genesis` adds shadows and can use a GPU, but needs OpenGL and is far slower on a CPU."""
    backend: Backend = "cpu"
    """Where physics runs. One that the machine lacks is an error."""
    n_envs: int = Field(1, ge=1, le=MAX_ENVS)
    dt: float = Field(0.01, ge=1e-6, le=1)
    """The simulated time of one turn."""
    substeps: int = Field(1, ge=1, le=1000)
    gravity: Vector = (0, 0, -9.81)
    ambient_light: Color = (0.5, 0.5, 0.5)

    @property
    def movable(self) -> dict[str, Object]:
        return {name: body for name, body in self.objects.items() if not body.fixed}

    @property
    def named_links(self) -> dict[Location, str]:
        """The robot's links that the file names, by where it does."""
        robot = self.robot
        found: dict[Location, str] = {("robot", "concave", index): link for index, link in enumerate(robot.concave)}
        if robot.tool:
            found["robot", "tool", "link"] = robot.tool.link
        for name, camera in self.cameras.items():
            if camera.mount and not (camera.mount == TOOL and robot.tool):
                found["cameras", name, "mount"] = camera.mount
        return found
