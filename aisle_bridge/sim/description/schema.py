"""The scene file's schema. Metres, radians and seconds; `rpy` is roll, pitch and yaw about fixed axes, as in URDF."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from aisle_bridge.files import Config
from aisle_bridge.lockstep.graph import MAX_ENVS, Name
from aisle_bridge.sim.description.draws import Draw, Place, put
from aisle_bridge.sim.description.object_schema import Object, Placement
from aisle_bridge.sim.description.robot_schema import Robot, prefix_of
from aisle_bridge.sim.description.values import TOOL, Color, Hz, Vector
from aisle_bridge.sim.sensors.kinds import AnySensor

MAX_OBJECTS, MAX_CAMERAS, MAX_SENSORS, MAX_ROBOTS, MAX_SUBSTEPS = 1000, 64, 256, 32, 1000

Pixels = Annotated[int, Field(ge=1, le=8192)]
EngineName = Literal["genesis", "mujoco"]
Backend = Literal["cpu", "cuda"]


class Scan(Config):
    """Evenly spaced rays from the base, the first and the last angle included. Angle 0 is ahead."""

    n: int = Field(default=36, ge=2, le=10_000)
    angle_min: float = -3.14159
    angle_max: float = 3.14159
    range_max: PositiveFloat = 5.0
    height: float = 0.05
    """Of the scan's plane above the base."""


class Mobile(Config):
    """Carries the robot's base over the floor as `base_cmd` says, with no wheels or slip. It stops at fixed objects."""

    scan: Scan = Scan()


class Camera(Config):
    resolution: tuple[Pixels, Pixels]
    """Width and height."""
    fov_deg: float = Field(gt=0, lt=180)
    """Vertical."""
    mount: str | None = None
    """`tool`, a link or an object. Without it the camera is fixed in the world."""
    pos: Vector
    """In the frame of the mount."""
    look_at: Vector | None = None
    """A point in the frame of the mount."""
    rpy: Vector = (0, 0, 0)
    """In place of `look_at`, how its optical axes are turned from the mount's. Unturned, it looks along +Z."""
    rates: dict[Literal["rgb", "depth", "seg"], Hz] = Field(min_length=1)
    """Each entry makes a port, such as `rgb_overhead`."""


class Rates(Config):
    """In Hz of simulated time. A port is never published more than once a step."""

    joint_state: Hz = 100
    joint_velocity: Hz = 100
    joint_effort: Hz = 100
    gripper_state: Hz = 100
    tool_pose: Hz = 100
    odom: Hz = 50
    base_state: Hz = 100
    base_pose: Hz = 50
    base_scan: Hz = 10
    oracle_state: Hz = 30
    poses: Hz = 15
    oracle_joints: Hz = 30
    object_joints: Hz = 15


class Sunlight(Config):
    direction: Vector = (-1, -1, -1)
    """The way in which it shines."""
    intensity: NonNegativeFloat = 5.0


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
    """Where the file draws a value for each episode, the field holds a typical one, and `draws` the distribution."""

    model_config = ConfigDict(serialize_by_alias=True)

    extends: str | None = Field(None, exclude=True)
    """A built-in scene to start from. Sections are merged key by key, and `null` removes a key."""
    embodiment: str = "custom"
    """A label for `bridge_info`."""
    engine: EngineName = "genesis"
    """The physics engine. `--engine` replaces it for one command."""
    unnamed_robot: Robot | None = Field(None, alias="robot")
    """The robot, whose ports have plain names such as `joint_state`."""
    robots: dict[Name, Robot] = Field(default_factory=dict, max_length=MAX_ROBOTS)
    """Robots whose ports, links and joints start with their names, as `left_joint_state` does."""
    mobile: Mobile | None = None
    objects: dict[str, Object] = Field(default_factory=dict, max_length=MAX_OBJECTS)
    """Those that can move make up `oracle_state` and `poses`, in this order."""
    placement: Placement | None = None
    sensors: dict[Name, AnySensor] = Field(default_factory=dict, max_length=MAX_SENSORS)
    """Each makes a port of its own name."""
    cameras: dict[Name, Camera] = Field(default_factory=dict, max_length=MAX_CAMERAS)
    rates: Rates = Rates()
    randomize: Randomize = Randomize()
    renderer: Literal["fast", "genesis"] = "fast"
    """`genesis` adds shadows and can use a GPU, but needs OpenGL and is far slower on a CPU."""
    backend: Backend = "cpu"
    """Where Genesis runs. One that the machine lacks is an error."""
    n_envs: int = Field(1, ge=1, le=MAX_ENVS)
    dt: float = Field(0.01, ge=1e-6, le=1)
    """The simulated time of one turn."""
    substeps: int | None = Field(None, ge=1, le=MAX_SUBSTEPS)
    """Steps of the engine in one turn. By default as an MJCF's time step says, or 1. Stiff gains can add more."""
    gravity: Vector | None = None
    """By default an MJCF's own, or 9.81 downwards."""
    ambient_light: Color = (0.5, 0.5, 0.5)
    light: Sunlight = Sunlight()

    _draws: Mapping[Place, Draw] = PrivateAttr(default_factory=dict)

    @property
    def draws(self) -> Mapping[Place, Draw]:
        return self._draws

    def with_draws(self, draws: Mapping[Place, Draw]) -> Self:
        copy = self.model_copy()
        copy._draws = draws
        return copy

    @model_serializer(mode="wrap")
    def _write_draws_in_place(self, serialize: SerializerFunctionWrapHandler) -> Any:
        """So a dump is a scene file that means the same."""
        data = serialize(self)
        for place, draw in self._draws.items():
            data = put(data, place, draw.as_written())
        return data

    @property
    def all_robots(self) -> dict[str, Robot]:
        """By name. That of `robot` is empty."""
        return ({"": self.unnamed_robot} if self.unnamed_robot else {}) | self.robots

    @property
    def robot(self) -> Robot:
        """The first robot."""
        return self.unnamed_robot or next(iter(self.robots.values()))

    @property
    def movable(self) -> dict[str, Object]:
        return {name: body for name, body in self.objects.items() if not body.fixed}

    @property
    def named_files(self) -> dict[Place, str]:
        """The files that the scene names, by where it does."""
        found: dict[Place, str | None] = {}
        for name, robot in self.all_robots.items():
            found[*place_of(name), "file"] = robot.file
            found |= {(*place_of(name), "attach", index, "file"): each.file for index, each in enumerate(robot.attach)}
        for name, body in self.objects.items():
            found |= {("objects", name, "mesh"): body.mesh, ("objects", name, "file"): body.file}
            found["objects", name, "heightfield", "image"] = body.heightfield.image if body.heightfield else None
        return {place: file for place, file in found.items() if file}

    @property
    def named_links(self) -> dict[Place, str]:
        """The links that the scene names, by where it does."""
        found: dict[Place, str] = {}
        tools = set()
        for name, robot in self.all_robots.items():
            at, prefix = place_of(name), prefix_of(name)
            found |= {(*at, "concave", index): prefix + link for index, link in enumerate(robot.concave)}
            found |= {(*at, "friction", link): prefix + link for link in robot.friction}
            if robot.tool:
                found[*at, "tool", "link"] = prefix + robot.tool.link
                tools.add(prefix + TOOL)
        mounts: dict[Place, str | None] = {
            ("cameras", name, "mount"): each.mount for name, each in self.cameras.items()
        }
        mounts |= {("sensors", name, "mount"): each.mount for name, each in self.sensors.items()}
        return found | {place: mount for place, mount in mounts.items() if mount and mount not in tools}


def place_of(robot: str) -> Place:
    """Where the scene file describes the robot with this name."""
    return ("robots", robot) if robot else ("robot",)


def section_of(scene: SceneConfig, owner: Place) -> Any:
    """The robot or the object at that place."""
    return scene.objects[name_in(owner)] if owner[0] == "objects" else scene.all_robots[name_in(owner)]


def name_in(owner: Place) -> str:
    """The name of the robot or the object at that place."""
    return str(owner[1]) if len(owner) > 1 else ""
