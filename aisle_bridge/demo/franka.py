"""The Franka's kinematics with the hand pointing down, which keeps the arm in one plane and has a closed form."""

import math

import numpy as np
from numpy.typing import NDArray

ARM_JOINTS = 7
STROKE = 0.08
"""The gap between the open fingers, in metres."""
FINGERTIPS, PALM = 0.112, 0.066
"""How far each is below the hand's origin."""
HALF_HAND = np.array([0.035, 0.105])
"""Half the hand's size along x and y, when the fingers close along y."""

_SHOULDER_Z, _WRIST_OUT, _WRIST_DOWN, _ELBOW_OFFSET = 0.333, 0.088, 0.107, 0.0825
_UPPER, _UPPER_BEND = math.hypot(0.316, _ELBOW_OFFSET), math.atan2(_ELBOW_OFFSET, 0.316)
_FORE, _FORE_BEND = math.hypot(0.384, _ELBOW_OFFSET), math.atan2(_ELBOW_OFFSET, 0.384)


def joints_for(hands: NDArray[np.float64]) -> NDArray[np.float64]:
    """[n, 7] joint angles for [n, 4] fingertip positions and yaws. Raises ValueError if one is out of reach.

    At a yaw of 0 the fingers close along y.
    """
    x, y, z, yaw = hands.T
    out, up = np.hypot(x, y) - _WRIST_OUT, z + FINGERTIPS + _WRIST_DOWN - _SHOULDER_Z
    cosine = (out**2 + up**2 - _UPPER**2 - _FORE**2) / (2 * _UPPER * _FORE)
    if (abs(cosine) > 1).any():
        raise ValueError(f"{hands[abs(cosine).argmax(), :3].round(3)} is out of the arm's reach")
    fold = np.arccos(cosine)
    shoulder = np.arctan2(out, up) - np.arctan2(_FORE * np.sin(fold), _UPPER + _FORE * cosine) - _UPPER_BEND
    base, elbow, still = np.arctan2(y, x), -fold - _UPPER_BEND - _FORE_BEND, np.zeros_like(x)
    return np.column_stack((base, shoulder, still, elbow, still, shoulder - elbow, base + math.pi / 4 - yaw))


def hand_at(joints: NDArray[np.floating]) -> NDArray[np.float64]:
    """The inverse of `joints_for`, for one pose."""
    base, upper, fore = joints[0], joints[1] + _UPPER_BEND, joints[1] - joints[3] - _FORE_BEND
    out = _UPPER * math.sin(upper) + _FORE * math.sin(fore) + _WRIST_OUT
    up = _UPPER * math.cos(upper) + _FORE * math.cos(fore) + _SHOULDER_Z
    yaw = base + math.pi / 4 - joints[6]
    return np.array([out * math.cos(base), out * math.sin(base), up - _WRIST_DOWN - FINGERTIPS, yaw])


def grip_at(joints: NDArray[np.floating]) -> NDArray[np.floating]:
    """The gripper command that matches the fingers of one pose, or of each row."""
    return np.asarray(1 - joints[..., ARM_JOINTS:].sum(axis=-1, keepdims=True) / STROKE)
