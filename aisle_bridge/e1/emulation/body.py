"""The built-in E1 scene under the vendor's walking policy, outside lockstep."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from aisle_bridge.e1.driver.status import heading_rad
from aisle_bridge.e1.emulation.gait import LEGS, PERIOD_S, STANCE, Gait, down
from aisle_bridge.e1.emulation.robot import BodyState
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.engines.genesis import runtime
from aisle_bridge.sim.engines.genesis.physics import GenesisPhysics

UPRIGHT = (0.0, 0.0, 0.0, 1.0)
GRAVITY = 9.81


class E1Body(GenesisPhysics):
    """`position` and `orientation` (xyzw) are the pelvis's."""

    def __init__(self, policy: str) -> None:
        self._gait = Gait(policy)
        super().__init__(SceneFile(builtin_scenes()["e1"]))
        legs = np.arange(self._solver.n_dofs)[self._dofs][LEGS].tolist()
        self._solver.set_dofs_kp(self._gait.stiffness, legs)
        self._solver.set_dofs_kv(self._gait.damping, legs)
        self.stand()
        self.walk(0, 0)
        self.state()  # each kernel is compiled on its first call
        self.stand()

    def stand(self, joints: Sequence[float] | None = None, orientation: Sequence[float] = UPRIGHT) -> None:
        """Puts it at rest on the floor, at the origin and facing along x, with these joints and this lean."""
        lean = Rotation.from_euler("z", -heading_rad(orientation)) * Rotation.from_quat(orientation)
        self.scene.reset()
        coordinates = self._rest.copy()
        coordinates[3:7] = lean.as_quat(scalar_first=True)
        coordinates[self._qs] = np.clip(STANCE if joints is None else joints, *self.joint_limits.T)
        self._solver.set_qpos(coordinates)
        coordinates[2] -= float(self.robot.get_AABB()[0, 2])
        self._solver.set_qpos(coordinates)
        self._gait.reset()
        self._sense()
        self._earlier_velocity = self._velocities[:3]

    def walk(self, x: float, yaw: float) -> None:
        """Advances by one period of the policy."""
        joints, speeds, gyro = self._coordinates[self._qs], self._velocities[self._dofs], self._velocities[3:6]
        self._advance(self._gait.targets(x, yaw, self.orientation, gyro, joints, speeds))

    def sag(self) -> None:
        """Advances by one period with the motors off."""
        self._solver.control_dofs_force(np.zeros_like(STANCE), self._dofs)
        self._advance(None)

    def state(self) -> BodyState:
        change = Rotation.from_quat(self.orientation).apply(self._velocities[:3] - self._earlier_velocity, inverse=True)
        felt = change / PERIOD_S - GRAVITY * np.array(down(self.orientation))
        torques = self._solver.get_dofs_control_force(self._dofs).numpy(force=True)
        joints = np.column_stack((self._coordinates[self._qs], self._velocities[self._dofs], torques))
        return BodyState(
            self.position, self.orientation, self._velocities[3:6].tolist(), felt.tolist(), joints.tolist()
        )

    def feet(self) -> np.ndarray:
        return self.link_poses()[0][0, [self.robot.get_link(f"{side}_foot").idx for side in ("left", "right")]]

    def close(self) -> None:
        """Ends Genesis in this process, which is when it saves the kernels that it has compiled."""
        runtime.stop()

    def _advance(self, targets: np.ndarray | None) -> None:
        self._earlier_velocity = self._velocities[:3]
        self.step(None if targets is None else targets[None])
        self._sense()

    def _sense(self) -> None:
        # A free joint's velocities are linear in the world's axes, then angular in the body's own.
        self._coordinates, self._velocities = self.coordinates()[0], self._rows(self._solver.get_dofs_velocity())[0]
        self.position: list[float] = self._coordinates[:3].tolist()
        self.orientation: list[float] = self._coordinates[[4, 5, 6, 3]].tolist()
