"""With this folder and test/ on its path, a Python builds every scene on the kinematic double."""

import sys
from types import ModuleType


def kinematic(file):
    from doubles import KinematicPhysics

    return KinematicPhysics(file)


stand_in = sys.modules["aisle_bridge.sim.dynamics"] = ModuleType("dynamics")
stand_in.ScenePhysics = kinematic
