"""The vendor's DDS types. All are final and keyless."""

from collections.abc import Mapping
from typing import Any

from cyclonedds.idl import make_idl_struct
from cyclonedds.idl.types import array, float64, int32, int64, sequence, uint16


def _struct(name: str, fields: Mapping[str, Any]) -> Any:
    return make_idl_struct(name.rpartition("::")[2], name, dict(fields))


ControlCmd = _struct("RobotControlCmd::ControlCmd", {"axes": array[float64, 2], "action": int32, "data": uint16})
SetMode = _struct("RobotSetMode::SetMode", {"mode": uint16})
ImuData = _struct(
    "RobotStatus::ImuData",
    {
        "ori": array[float64, 4],
        "ori_cov": array[float64, 9],
        "angular_vel": array[float64, 3],
        "angular_vel_cov": array[float64, 9],
        "linear_acc": array[float64, 3],
        "linear_acc_cov": array[float64, 9],
    },
)
JoyData = _struct("RobotStatus::JoyData", {"axes": array[float64, 2], "button": array[int32, 14]})
MotorState = _struct(
    "RobotStatus::MotorState",
    {"pos": float64, "vel": float64, "tau": float64, "motor_id": uint16, "error": uint16, "temperature": int32},
)
MotorStateArray = _struct("RobotStatus::MotorStateArray", {"motorstates": sequence[MotorState, 24], "timestamp": int64})
StatusData = _struct(
    "RobotStatus::StatusData",
    {"imudata": ImuData, "joydata": JoyData, "workmode": uint16, "motorstatearray": MotorStateArray},
)
