"""The built-in E1 scene under the vendor's walking policy, outside lockstep."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from aisle_bridge.e1.driver.status import heading_rad
from aisle_bridge.e1.emulation.gait import LEGS, STANCE, Gait
from aisle_bridge.e1.emulation.robot import BodyState
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.dynamics import ScenePhysics
from aisle_bridge.sim.engines.genesis import runtime
from aisle_bridge.sim.scene import Scene

UPRIGHT = (0.0, 0.0, 0.0, 1.0)


class E1Body:
    """`position` and `orientation` (xyzw) are the pelvis's."""

    def __init__(self, policy: str) -> None:
        self._gait, file = Gait(policy), SceneFile(builtin_scenes()["e1"])
        self._physics = ScenePhysics(file)
        self._scene = Scene(file, lambda _: self._physics)
        self._gains = self._physics.motors.gains[0].copy()
        self._gains[LEGS] = np.column_stack((self._gait.stiffness, self._gait.damping))
        self.stand()

    def stand(self, joints: Sequence[float] | None = None, orientation: Sequence[float] = UPRIGHT) -> None:
        """Puts it at rest on the floor, at the origin and facing along x, with these joints and this lean."""
        physics = self._physics
        start, lean = (
            physics.first_state(0),
            Rotation.from_euler("z", -heading_rad(orientation)) * Rotation.from_quat(orientation),
        )
        start.qpos[3:7] = lean.as_quat(scalar_first=True)
        columns = [joint.coordinate for joint in physics.robots[""].joints]
        start.qpos[columns] = np.clip(STANCE if joints is None else joints, *physics.joint_limits.T)
        start.qpos[2] -= physics.lowest_point(start.qpos)
        physics.start([0], [start])
        self._gait.reset()
        self._sense()

    def walk(self, x: float, yaw: float) -> None:
        """Advances by one period of the policy."""
        joints, speeds = (self._scene.read(port)[0] for port in ("joint_state", "joint_velocity"))
        self._scene.apply("joint_cmd", 0, self._gait.targets(x, yaw, self._imu[:4], self._imu[4:7], joints, speeds))
        self._advance(self._gains)

    def sag(self) -> None:
        """Advances by one period with the motors off."""
        self._advance(np.zeros_like(self._gains))

    def state(self) -> BodyState:
        joints = np.column_stack(
            [self._scene.read(port)[0] for port in ("joint_state", "joint_velocity", "joint_effort")]
        )
        return BodyState(
            self.position, self.orientation, self._imu[4:7].tolist(), self._imu[7:].tolist(), joints.tolist()
        )

    def feet(self) -> np.ndarray:
        return self._scene.link_poses()[0][0, [self._physics.mounts[f"{side}_foot"].link for side in ("left", "right")]]

    def close(self) -> None:
        """Ends Genesis in this process, which is when it saves the kernels that it has compiled."""
        runtime.stop()

    def _advance(self, gains: np.ndarray) -> None:
        self._physics.motors.gains[0] = gains
        self._scene.step()
        self._sense()

    def _sense(self) -> None:
        self._imu = self._scene.read("imu")[0]
        self.position: list[float] = self._scene.read("base_state")[0, :3].tolist()
        self.orientation: list[float] = self._imu[:4].tolist()
