"""A scene as far as it can be built without an engine. Every mistake that a scene can hold shows by then."""

import math

from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.description.schema import MAX_SUBSTEPS, place_of
from aisle_bridge.sim.model.episodes import EpisodeStarts
from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.model.robots import BuiltRobot, build_robot
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.motors import Motors
from aisle_bridge.sim.reach import unreachable


class SceneAssembly:
    def __init__(self, file: SceneFile) -> None:
        config = file.config
        self.assets, self.model = file.assets(), SceneModel(file)
        self.probe = Probe(self.model.mj)
        self.starts = EpisodeStarts(self.model, self.probe)
        self.home = self.starts.of(0)
        self.probe.pose(self.home.qpos, self.home.placed)
        built: dict[str, BuiltRobot] = {}
        for name in config.all_robots:
            built[name] = build_robot(self.model, self.probe, name, sum(len(each.motors) for each in built.values()))
        self.robots = {name: each.robot for name, each in built.items()}
        file.refuse(unreachable(config, self.robots))
        self.motors = Motors(self.model, self.probe, built, self.home)
        self.substeps = self._enough_substeps(file)

    def _enough_substeps(self, file: SceneFile) -> int:
        config = file.config
        asked = config.substeps or min(math.ceil(config.dt / self.model.file_step - 1e-9), MAX_SUBSTEPS)
        needed = math.ceil(config.dt / self.motors.longest_step(config.draws))
        if needed > MAX_SUBSTEPS:
            cause = f"a joint's `kp` needs {needed} substeps for so little inertia; give it `kv` or `armature`"
            raise file.error((*place_of(next(iter(config.all_robots))), "joints"), cause)
        return max(asked, needed, 1)
