"""Checks the parameters of /sim_bridge, and works out what runs where. It needs no ROS.

As a program, it takes the arguments of `launch_plan` as a JSON list, and prints what launch must start.
"""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat, ValidationError

from aisle_bridge.errors import AisleError
from aisle_bridge.files import Config
from aisle_bridge.lockstep.episodes import EPISODES_CLASS
from aisle_bridge.lockstep.graph import Graph, NodePlacement
from aisle_bridge.ros.sim.rviz_config import rviz_config
from aisle_bridge.runs.project import Project, graph_path
from aisle_bridge.sim.description.schema import EngineName


class SimSettings(Config):
    graph: str
    scene: str
    stack: str
    paced: bool
    episode_s: PositiveFloat
    engine: Literal[""] | EngineName
    placement: Literal["", "embedded", "process", "external"]
    seed: int = Field(ge=0, lt=2**32)
    episodes: int = Field(ge=1, lt=2**32)
    out: str
    free_run: bool
    real_time_factor: float = Field(ge=0)
    cmd_vel_timeout_s: PositiveFloat
    robot_tf: bool
    shared_memory: bool
    exit_on_end: bool
    autostart: bool

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> "SimSettings":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            causes = (
                f"parameter {found['loc'][0]}: {found['msg']} (got {found['input']!r})" for found in error.errors()
            )
            raise AisleError("; ".join(causes)) from None

    def project(self) -> Project:
        if self.stack and (self.graph or self.free_run):
            raise AisleError("`stack` takes a `scene`, and neither `free_run` nor a `graph`, which names its own stack")
        if self.paced and not self.stack:
            raise AisleError("`paced` goes with `stack`; in a graph it is a key of the stack")
        if not self.graph:
            driven = Project.driven(self.scene or "desk", engine=self.engine or None)
            return (
                Project.of(driven.source, self._stack_graph(driven.graph.scene), driven.scene) if self.stack else driven
            )
        if self.free_run:
            raise AisleError(
                "BRINGUP_ENV_FORBIDDEN: a graph runs in lockstep; to watch it, set real_time_factor instead"
            )
        if self.scene:
            raise AisleError("a graph names its own scene, so give `graph` or `scene` and not both")
        return Project(graph_path(self.graph), engine=self.engine or None)

    def _stack_graph(self, scene: str) -> Graph:
        stack = {"command": self.stack, "paced": self.paced, "cmd_vel_timeout_s": self.cmd_vel_timeout_s}
        return Graph.model_validate({"scene": scene, "episode_s": self.episode_s, "nodes": {"stack": {"stack": stack}}})

    def placements(self, project: Project) -> dict[str, NodePlacement]:
        placed: dict[str, NodePlacement] = {}
        for name, node in project.graph.nodes.items():
            movable = node.participant not in (None, EPISODES_CLASS)
            placed[name] = self.placement if self.placement and movable else node.placement
        return placed

    @property
    def label(self) -> str:
        return Path(self.graph or self.scene or "desk").stem


def launch_plan(values: Mapping[str, Any], rviz: bool) -> dict[str, Any]:
    options = SimSettings.read(values)
    project = options.project()
    return {
        "parameters": options.model_dump(),
        "graph": str(project.source.path.resolve()),
        "processes": [name for name, where in options.placements(project).items() if where == "process"],
        "taps": project.plan.taps,
        "rviz": rviz_config(project.scene) if rviz else None,
    }


if __name__ == "__main__":
    try:
        print(json.dumps(launch_plan(*json.loads(sys.argv[1]))))
    except AisleError as error:
        sys.exit(str(error))
