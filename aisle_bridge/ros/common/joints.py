"""Joint positions in ROS's standard messages."""

from array import array
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from numpy.typing import NDArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from aisle_bridge.errors import suggest


def header(time_ns: int, frame: str = "") -> Any:
    return Header(stamp=Time(sec=time_ns // 10**9, nanosec=time_ns % 10**9), frame_id=frame)


def joint_state(time_ns: int, names: Sequence[str], positions: NDArray[np.float32]) -> Any:
    return JointState(header=header(time_ns), name=names, position=array("d", positions.tolist()))


def targets(names: Sequence[str], positions: Sequence[float], held: Mapping[str, float]) -> list[float]:
    """Positions in the order of `held`, which gives those of the joints that are not named. Raises ValueError."""
    if not names:
        return list(positions)
    if len(names) != len(positions) or len(set(names)) != len(names):
        raise ValueError(f"it has {len(positions)} position(s) for {len(set(names))} different name(s)")
    for name in names:
        if name not in held:
            raise ValueError(f"the robot has no joint '{name}'; {suggest(name, held)}")
    return list({**held, **dict(zip(names, positions, strict=True))}.values())
