"""`bridge_info`, and the hash of all that decides what a run measures."""

import hashlib
import platform
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.contract import RESET
from aisle_bridge.lockstep.messages import BRIDGE, encode_meta
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.provenance.code import code_of
from aisle_bridge.sim.calibration import CALIBRATION_VERSION
from aisle_bridge.sim.description.draws import with_values
from aisle_bridge.sim.info import joint_info, robots_info
from aisle_bridge.sim.scene import Scene

_PACKAGE = Path(__file__).parents[2]
_HASHED_CODE = ("camera/**/*.py", "demo/**/*.py", "lockstep/**/*.py", "optics.py", "sim/**/*.py")
FRAME_INFO = {
    "store_frame": "store",
    "base_frame": "base",
    "base_pose": "x, y and yaw of the base in the store frame, in which objects' poses and fixed cameras are given too",
    "arm_mount": "the arm's root link is at the base's origin, with the same axes",
}


class EnvHashMismatch(AisleError):
    code = "ENV_HASH_MISMATCH"


def environment_files(project: Project, scene: Scene) -> dict[str, bytes]:
    """The SHA-256 of each part of the environment."""
    assets = {
        f"assets/{name}": hashlib.sha256(file.read_bytes()).digest() for name, file in scene.physics.assets.items()
    }
    return declared_files(project) | assets


def declared_files(project: Project) -> dict[str, bytes]:
    """The parts that are known without a scene. Scene and graph count by meaning, not by how they were saved."""
    package = {
        f"aisle_bridge/{file.relative_to(_PACKAGE).as_posix()}": hashlib.sha256(file.read_bytes()).digest()
        for pattern in _HASHED_CODE
        for file in _PACKAGE.glob(pattern)
    }
    resetters = {wire.node for wire in project.plan.wires[BRIDGE] if wire.name == RESET}
    judges = code_of(
        project, [name for name, node in project.graph.nodes.items() if node.verifier or name in resetters]
    )
    without_paths = with_values(project.scene.config, dict.fromkeys(project.scene.config.named_files, ""))
    return {
        **package,
        **{f"nodes/{name}.py": bytes.fromhex(code) for name, code in judges.items()},
        "graph": bytes.fromhex(project.plan.fingerprint),
        "scene": hashlib.sha256(without_paths.model_dump_json().encode()).digest(),
    }


def env_hash(files: Mapping[str, bytes]) -> str:
    return hashlib.sha256(b"".join(name.encode() + b"\0" + files[name] for name in sorted(files))).hexdigest()


def bridge_info(project: Project, scene: Scene, environment: Mapping[str, bytes], *, free_run: bool = False) -> str:
    """`bridge_info` as JSON. Raises EnvHashMismatch if the graph pins another environment."""
    config, graph = scene.config, project.graph
    found = env_hash(environment)
    if graph.env_hash not in (None, found):
        raise EnvHashMismatch(f"{project.source.path} pins env_hash {graph.env_hash}, and this one is {found}")
    segmentation_ids = {name: [link + 1 for link in scene.physics.object_links[name]] for name in config.movable}
    robots = robots_info(config, scene.physics.robots)
    info: dict[str, Any] = {
        "contract": "v0",
        "embodiment": config.embodiment,
        "n_dof": len(config.robot.joints),
        "n_envs": config.n_envs,
        "engine": config.engine,
        "engine_version": scene.physics.version,
        "genesis_version": scene.physics.version if config.engine == "genesis" else None,
        "platform": f"{sys.platform}-{platform.machine()}",
        "env_hash": found,
        "sim_backend": scene.physics.backend,
        "step_without_reset": free_run,
        "attesting": not free_run and not any(node.stack for node in graph.nodes.values()),
        "perception": graph.perception,
        "segmentation_ids": segmentation_ids if graph.perception == "L1" else {},
        "calibration": {name: rig.describe() for name, rig in scene.rigs.items()}
        | {"calibration_version": CALIBRATION_VERSION},
        "dt": config.dt,
        "substeps": scene.physics.substeps,
        "joints": next(iter(robots.values()))["joints"],
        "robots": robots,
        "sensors": {name: sensor.model_dump(mode="json") for name, sensor in config.sensors.items()},
        "object_joints": [joint_info(joint) for joint in scene.physics.object_joints],
        "objects": [{"name": name, "size": body.size} for name, body in config.movable.items()],
        "fixtures": {name: {"pos": body.pos, "size": body.size} for name, body in config.objects.items() if body.fixed},
    }
    return encode_meta(info | {"frame_info": FRAME_INFO} if config.mobile else info)
