"""A recording's metadata: the manifest before its first turn, and the ending after its last."""

import hashlib
import json
import os
import platform
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, PositiveInt, field_validator

from aisle_bridge.files import CONFIG_DIR
from aisle_bridge.lockstep.graph import Graph
from aisle_bridge.lockstep.messages import encode_meta
from aisle_bridge.lockstep.outcomes import Episode, EpisodeResult
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.project import graph_title
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.description.robot import XacroExpansion

FORMAT = "1"
FILE_NAME = "run.mcap"
MANIFEST, ENDING = "aisle.manifest", "aisle.ending"
"""The names of the two metadata records."""
OUR_CODE = "the code of aisle_bridge"
_LIBRARIES = ("aisle_bridge", "genesis-world", "mujoco", "numba", "numpy", "quadrants", "scipy", "torch")

type EndStatus = Literal["finished", "failed", "interrupted"]


class FileLocation(BaseModel):
    """Where a file was: several paths, of which one may still be right on another machine."""

    absolute: str
    from_run: str
    in_package: str | None

    @classmethod
    def of(cls, file: Path, run: Path) -> Self:
        file, config = file.parent.resolve() / file.name, CONFIG_DIR.resolve()
        in_package = str(file.relative_to(config)) if file.is_relative_to(config) else None
        return cls(absolute=str(file), from_run=os.path.relpath(file, run.resolve()), in_package=in_package)

    def find(self, run: Path) -> Path:
        if self.in_package:
            return CONFIG_DIR / self.in_package
        nearby = Path(os.path.normpath(run.resolve() / self.from_run))
        return nearby if nearby.is_file() else Path(self.absolute)


class Setup(BaseModel):
    """The hashes and versions of everything that decides a run, apart from its seed."""

    env_hash: str
    environment: dict[str, str]
    """The parts of `env_hash`."""
    code: dict[str, str]
    """For each node with a class, the SHA-256 of its code."""
    versions: dict[str, str]

    @classmethod
    def of(cls, loaded: LoadedGraph) -> Self:
        info = json.loads(loaded.info)
        return cls(
            env_hash=info["env_hash"],
            environment={name: digest.hex() for name, digest in loaded.environment.items()},
            code=loaded.code,
            versions=_versions()
            | {"platform": f"{info['platform']} on {_processor()}", "backend": info["sim_backend"]},
        )

    @property
    def processor(self) -> str:
        """Its model, which can change the last bits of a run. The first release did not record it."""
        return self.versions.get("platform", "").partition(" on ")[2]

    def without_processor(self) -> "Setup":
        system = self.versions.get("platform", "").partition(" on ")[0]
        return self.model_copy(update={"versions": self.versions | {"platform": system}})

    def changes(self, other: "Setup") -> list[str]:
        return [
            *environment_changes(self.environment, other.environment),
            *changed(self.code, other.code, "the code of "),
            *self.version_changes(other),
        ]

    def version_changes(self, other: "Setup") -> Iterator[str]:
        if not (self.processor and other.processor):
            self, other = self.without_processor(), other.without_processor()
        for name in sorted(self.versions.keys() | other.versions.keys()):
            if (ours := self.versions.get(name, "absent")) != (theirs := other.versions.get(name, "absent")):
                yield f"{name} ({ours}, then {theirs})"


class Followed(BaseModel):
    """The recording whose commands a run took until `at_s`, in place of its own nodes'."""

    run: str
    at_s: float


class Manifest(BaseModel):
    """What a run was started with."""

    name: str
    started: str
    epoch: Annotated[int, Field(ge=1, lt=2**64)]
    seed: int
    episodes: int
    jitter: int | None
    attesting: bool
    full_images: bool
    camera_ports: list[str]
    joints: list[str]
    n_envs: PositiveInt
    graph: Graph
    graph_file: FileLocation
    scene: dict[str, Any]
    scene_files: dict[str, FileLocation]
    """The robot's file and the meshes, by the paths that the scene gives. Those that Genesis ships are left out."""
    expansions: dict[str, XacroExpansion] = {}
    """What each xacro gave, by its place in the scene. The first release did not record it."""
    setup: Setup
    calibration_sha256: str
    bridge_info: dict[str, Any]
    first_frame: bool = False
    """Whether each camera gave a frame with an episode's first state. The first release did not."""
    followed: Followed | None = None

    @property
    def title(self) -> str:
        return graph_title(Path(self.graph_file.absolute))

    @field_validator("graph", mode="before")
    @classmethod
    def _without_ros_sections(cls, graph: Any) -> Any:
        """The first release had the key `ros`, for a node that ran outside the bridge."""
        for node in graph["nodes"].values() if isinstance(graph, dict) and isinstance(graph.get("nodes"), dict) else ():
            if isinstance(node, dict) and node.pop("ros", None):
                node["placement"] = "external"
        return graph

    @classmethod
    def of(
        cls, loaded: LoadedGraph, settings: RunSettings, epoch: int, jitter: int | None, followed: Followed | None
    ) -> Self:
        project, info = loaded.project, json.loads(loaded.info)
        assert settings.out
        return cls(
            name=project.source.path.stem,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            epoch=epoch,
            seed=settings.seed,
            episodes=settings.episodes,
            jitter=jitter,
            attesting=info["attesting"],
            full_images=settings.full_images,
            camera_ports=[name for name, port in loaded.scene.contract.ports.items() if port.camera],
            joints=list(loaded.scene.config.robot.joints),
            n_envs=loaded.scene.contract.n_envs,
            graph=project.graph,
            graph_file=FileLocation.of(project.source.path, settings.out),
            scene=loaded.scene.config.model_dump(mode="json", by_alias=True),
            scene_files={
                name: FileLocation.of(file, settings.out) for name, file in project.scene.named_files().items()
            },
            expansions=project.scene.expansions(),
            setup=Setup.of(loaded),
            calibration_sha256=hashlib.sha256(encode_meta(info["calibration"]).encode()).hexdigest(),
            bridge_info=info,
            first_frame=True,
            followed=followed,
        )


class Ending(BaseModel):
    """How a run ended."""

    status: EndStatus
    """A run that was killed has no ending at all."""
    cause: str | None
    digest: str
    wall_s: float
    results: list[EpisodeResult]
    """Every verdict that was sent. Count `Recording.episodes` instead."""
    episodes: list[Episode] | None = None
    """The first release did not store these, nor what follows."""
    files: dict[str, str] = {}
    """A hash of each module and file that the nodes used."""
    cpu_s: dict[str, float] | None = None
    """CPU seconds of `nodes/NAME`, `physics`, `recording` and `drawing`, and the process's `total`."""
    stack: dict[str, Any] | None = None


def changed(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> list[str]:
    """The keys whose values differ, and those that only one side has."""
    return [
        prefix + name + (" (new)" if name not in old else " (gone)" if name not in new else "")
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]


def environment_changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """The same for the parts of `env_hash`. An upgrade changes many of our own files, which count as one part."""
    parts = (OUR_CODE if part.startswith("aisle_bridge/") else part for part in changed(old, new))
    return list(dict.fromkeys(parts))


def extend_chain(chain: bytes, *parts: bytes) -> bytes:
    """The next hash of the chain that covers the whole recording."""
    return hashlib.sha256(b"".join((chain, *parts))).digest()


@cache
def _processor() -> str:
    """Arm processors have no name there, only numbers for their maker and their design."""
    text = Path("/proc/cpuinfo").read_text()
    names = sorted(set(re.findall(r"^model name\s*: (.+)", text, re.MULTILINE)))
    parts = sorted(set(re.findall(r"^CPU (implementer|part)\s*: (.+)", text, re.MULTILINE)))
    return ", ".join([*names, *map(" ".join, parts)]) or "an unknown processor"


@cache
def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found
