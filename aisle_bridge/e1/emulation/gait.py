"""The vendor's walking policy, which the user supplies: from the stick and the robot's state to joint targets."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aisle_bridge.e1.driver import status
from aisle_bridge.errors import AisleError

type Floats = NDArray[np.float32]

PERIOD_S = 0.02
LEGS = np.array([5, 16, 6, 17, 7, 18, 8, 19, 9, 20, 10, 21])
"""Motor ids in the policy's order."""
STANCE = np.array(status.STANCE, np.float32)
FRAMES, FRAME, CLIP = 5, 45, 18.0
FORWARD_M_S, TURN_RAD_S, DEAD_ZONE = 1.0, 0.8, 0.3
NOISE = np.repeat([0, 0.2, 0.05, 0.05, 0.5, 0], [3, 3, 3, 12, 12, 12])
"""The uniform noise that the vendor's training set-up adds to each value of a frame. Without any, the policy finds
standing still so stable that it ignores commands under 0.9, and a dry-run would promise too little motion."""


def velocity_command(x: float, yaw: float) -> tuple[float, float, float]:
    """Forward, sideways and turn, as the vendor's demo derives them from the stick."""
    forward, turn = (speed if abs(speed) >= DEAD_ZONE else 0.0 for speed in (x * FORWARD_M_S, yaw * TURN_RAD_S))
    return forward, 0.0, turn if forward >= 0 else 0.0


def down(orientation: ArrayLike) -> tuple[float, float, float]:
    """The direction of gravity in the frame of a body with this xyzw quaternion."""
    x, y, z, w = np.asarray(orientation).tolist()
    return 2 * (w * y - x * z), -2 * (w * x + y * z), 2 * (x * x + y * y) - 1


class Gait:
    """Call `targets` every PERIOD_S. Only the legs move. `stiffness` and `damping` are their gains in training."""

    def __init__(self, policy: str | Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(policy, options, providers=["CPUExecutionProvider"])
            shapes = [each.shape[-1] for each in (*self._session.get_inputs(), *self._session.get_outputs())]
            if shapes != [FRAMES * FRAME, len(LEGS)]:
                raise ValueError(f"its inputs and outputs have the sizes {shapes}, not {[FRAMES * FRAME, len(LEGS)]}")
            trained = self._session.get_modelmeta().custom_metadata_map
            self._scale, self.stiffness, self.damping = (
                np.array(trained[key].split(","), np.float32).reshape(len(LEGS))
                for key in ("action_scale", "joint_stiffness", "joint_damping")
            )
        except Exception as error:  # onnxruntime's errors share no other base
            raise AisleError(f"{policy} is not the E1's walking policy: {error}") from error
        self._input = self._session.get_inputs()[0].name
        self.reset()

    def reset(self, seed: int | Sequence[int] = 0) -> None:
        self._random = np.random.default_rng(seed)
        self._history: Floats | None = None
        self._action = np.zeros(len(LEGS), np.float32)

    def targets(
        self, x: float, yaw: float, orientation: ArrayLike, gyro: ArrayLike, joints: Floats, velocities: Floats
    ) -> Floats:
        parts = (velocity_command(x, yaw), gyro, down(orientation), (joints - STANCE)[LEGS], velocities[LEGS])
        sensed = np.concatenate((*parts, self._action)) + NOISE * self._random.uniform(-1, 1, FRAME)
        frame = sensed.astype(np.float32).clip(-CLIP, CLIP)
        earlier = np.tile(frame, FRAMES - 1) if self._history is None else self._history[FRAME:]
        self._history = np.concatenate((earlier, frame))
        self._action = self._session.run(None, {self._input: self._history[None]})[0][0].clip(-CLIP, CLIP)
        targets = STANCE.copy()
        targets[LEGS] += self._scale * self._action
        return targets
