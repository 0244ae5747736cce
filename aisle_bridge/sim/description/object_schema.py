"""The sections of a scene file that describe objects, and where a reset puts them."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from aisle_bridge.files import Config
from aisle_bridge.sim.description.values import Color, Share, Vector

DEFAULT_DENSITY, DEFAULT_FRICTION, MAX_FRICTION = 250.0, 1.0, 5.0
SHAPES = ("box", "sphere", "cylinder", "mesh", "file", "heightfield")


class Heightfield(Config):
    """Uneven ground: a grid of heights above the object's `pos`, with its middle there."""

    image: str | None = None
    """A greyscale image, seen from above with +X to the right and +Y up. Black is 0 and white is 1."""
    rows: list[list[NonNegativeFloat]] | None = None
    """In place of an image, its numbers."""
    cell: PositiveFloat
    """The distance between two neighbours in the grid."""
    height: PositiveFloat = 1.0
    """What the value 1 stands for."""


class ObjectJoint(Config):
    home: float = 0.0
    """Its position after a reset."""
    damping: NonNegativeFloat | None = None
    """Its viscous friction, by default its file's."""


class Object(Config):
    """A rigid `box`, `sphere`, `cylinder` or `mesh`, a `heightfield`, or a `file` whose parts may move."""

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
    file: str | None = None
    """A URDF, xacro or MJCF, named as the robot's is. Its joints have no motors."""
    args: dict[str, str] = Field(default_factory=dict)
    """A xacro's arguments."""
    joints: dict[str, ObjectJoint] = Field(default_factory=dict)
    """Changes to a file's joints."""
    heightfield: Heightfield | None = None
    pos: Vector | None = None
    """Its centre, or its file's origin. Without one, `placement` chooses it at each reset."""
    rpy: Vector = (0, 0, 0)
    fixed: bool = False
    mass: PositiveFloat | None = None
    """By default its file's, or what its volume and `density` give."""
    density: PositiveFloat | None = None
    """250 by default."""
    friction: float | None = Field(None, ge=0, le=MAX_FRICTION)
    """It holds against a body that gives none. Of two given values the larger holds, and of none, 1."""
    color: Color | None = None
    """By default grey, or its file's own."""

    @property
    def size(self) -> Vector | None:
        """Along its own axes, if it is a box, a sphere or a cylinder."""
        if self.sphere:
            return (2 * self.sphere,) * 3
        if self.cylinder:
            return 2 * self.cylinder[0], 2 * self.cylinder[0], self.cylinder[1]
        return self.box

    @property
    def paint(self) -> Color | None:
        return self.color or (None if self.mesh or self.file else (0.7, 0.7, 0.7))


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
