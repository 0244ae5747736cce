"""What a robot's file says, in the same terms for URDF and MJCF."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

type Control = Literal["position", "velocity", "effort"]
type Range = tuple[float, float]

UNLIMITED: Range = (-inf, inf)


class XacroExpansion(NamedTuple):
    """What a xacro gave. A recording keeps it, so that its robot can be read again without running any code."""

    xml: str
    documents: dict[str, str]
    """The SHA-256 of the xacro and of each file that it includes, by their paths from its folder."""


WORLD_LINK = "world_link"
"""The link that carries what a file puts into the world itself."""


@dataclass(frozen=True, kw_only=True)
class JointLimits:
    """Of a joint that turns or slides."""

    slides: bool
    range: Range = UNLIMITED
    speed: float = inf


class Coupling(NamedTuple):
    """Ties two joints together: follower = offset + ratio * leader."""

    follower: str
    leader: str
    ratio: float
    offset: float


@dataclass(frozen=True, kw_only=True)
class MotorSpec:
    """It drives the weighted sum of its joints' positions. Nearly always that is one joint, with the weight 1."""

    joints: Mapping[str, float]
    control: Control = "position"
    kp: float | None = None
    kv: float | None = None
    effort: Range = UNLIMITED
    commands: Range = UNLIMITED
    """What it can be told, in the unit of its `control`."""


@dataclass(frozen=True, kw_only=True)
class Description:
    kind: Literal["urdf", "mjcf"]
    xml: str
    """With macros and includes expanded, and every path absolute."""
    files: list[Path]
    """The documents, meshes and textures that it was made from, in the order in which they are named."""
    parents: Mapping[str, str | None]
    """Each link's parent link, parents first."""
    joints: Mapping[str, JointLimits]
    motors: Sequence[MotorSpec]
    couplings: Sequence[Coupling]
    floats: bool
    """Whether the file itself gives the base a free joint."""
    ignored: Sequence[str] = ()
    """A sentence for each thing in the file that the simulation leaves out, or reads other than as written."""
    home: Mapping[str, float] = field(default_factory=dict)
    """An MJCF's keyframe."""
    sensors: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    """The IMUs and lidars that it declares, as entries of a scene file."""
    cameras: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    """Likewise."""
    expansion: XacroExpansion | None = None
    prefix: str = ""
    """What its names of links and joints have in front of those in `xml`."""

    @property
    def links(self) -> list[str]:
        return list(self.parents)

    def prefixed(self, prefix: str) -> Self:
        """The same robot under names that no other part of a scene has."""
        return replace(
            self,
            prefix=prefix,
            parents={prefix + link: parent and prefix + parent for link, parent in self.parents.items()},
            joints={prefix + name: limits for name, limits in self.joints.items()},
            home={prefix + name: value for name, value in self.home.items()},
            motors=[
                replace(motor, joints={prefix + name: weight for name, weight in motor.joints.items()})
                for motor in self.motors
            ],
            couplings=[
                tie._replace(follower=prefix + tie.follower, leader=prefix + tie.leader) for tie in self.couplings
            ],
        )


def listed(names: Sequence[str], most: int = 4) -> str:
    """Names for a sentence, cut short if there are many."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def scaled(span: Range, factor: float) -> Range:
    low, high = sorted(end * factor for end in span)
    return low, high


def clipped(span: Range, to: Range) -> Range:
    low, high = (min(max(end, to[0]), to[1]) for end in span)
    return low, high
