"""The graph file's schema."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, model_validator
from pydantic.json_schema import SkipJsonSchema

from aisle_bridge.files import Config
from aisle_bridge.lockstep.contract import Rung
from aisle_bridge.lockstep.stack import Stack

MAX_NODES = 1000
MAX_ENVS = 65536
MAX_DELAY_S = 60


def _token(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) or len(name) > 64:
        raise ValueError("a name is up to 64 ASCII letters, digits and single inner underscores, as in ROS")
    return name


Name = Annotated[str, AfterValidator(_token)]
type NodePlacement = Literal["embedded", "process", "external", "service"]


class Edge(Config):
    """Where an input comes from: `node/port`, or a mapping with that as `from`."""

    source: str = Field(alias="from")
    episodic: bool = False
    """Deliver a message in the turn after the one it was sent in, which lets a loop close."""
    delay_s: float = Field(0.0, ge=0, le=MAX_DELAY_S)
    """Deliver a message this many simulated seconds after it was sent, to model latency."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        return {"from": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _names_a_port(self) -> Self:
        if self.source.count("/") != 1:
            raise ValueError("write a source as node/port, such as bridge/joint_state")
        return self

    @property
    def node(self) -> str:
        return self.source.partition("/")[0]

    @property
    def port(self) -> str:
        return self.source.partition("/")[2]


class Node(Config):
    participant: str | None = Field(None, alias="class")
    """`file.py:Class`, relative to the graph file, or `module:Class`."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments of the class."""
    ros: SkipJsonSchema[dict[str, Any] | None] = None
    """Only in recordings of format 1. A graph that is to run has `stack` in its place."""
    stack: Stack | None = None
    """A command that starts unmodified ROS 2 software, in place of a class."""
    inputs: dict[Name, Edge] = Field(default_factory=dict)
    outputs: list[Name] = Field(default_factory=list)
    placement: NodePlacement = "embedded"
    """Under ROS: in the bridge, in a process that launch starts, in one that you start, or behind the turn service."""
    verifier: bool = False
    """It may read `oracle_state`, and gets the watchdog's verdict budget."""
    files: list[str] = Field(default_factory=list)
    """Files, folders or glob patterns to hash with its code. Only those that it reads unseen need to be listed."""


class BridgeSection(Config):
    inputs: dict[Name, Edge] = Field(default_factory=dict)
    batched: bool = False
    """Send the state of all envs as one message a port, instead of one for each env."""
    camera_envs: list[NonNegativeInt] | None = None
    """The envs whose cameras are drawn. All by default."""


class WatchdogLimits(Config):
    """The watchdog's limits, in seconds of wall time."""

    turn_s: PositiveFloat = 10.0
    verdict_s: PositiveFloat = 15.0
    """For a turn in which a verifier is working or has judged. Never less than `turn_s`."""
    service_s: PositiveFloat | None = None
    """For the turn service's caller. No limit by default, since a person may be typing."""
    start_s: PositiveFloat = 120.0
    """For every participant to appear, under ROS."""


class Graph(Config):
    scene: str = "desk"
    """A scene file, relative to the graph file, or the name of a built-in scene."""
    n_envs: int | None = Field(None, ge=1, le=MAX_ENVS)
    """How many copies of the scene step together. The scene file's number by default."""
    perception: Rung = "L0"
    """L0 offers `poses`, L1 offers segmentation instead, and L2 neither."""
    nodes: dict[Name, Node] = Field(min_length=1, max_length=MAX_NODES)
    bridge: BridgeSection = BridgeSection()
    episode_s: PositiveFloat = 10.0
    """The length of an episode in simulated seconds, when no node is wired to `reset`."""
    watchdog: WatchdogLimits = WatchdogLimits()
    env_hash: str | None = None
    """Refuse to run in an environment whose hash differs from this one."""
