"""Writes ROS 2 messages, given as plain dicts, into a rosbag2 folder. It needs no ROS."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.interfaces import (
    Connection,
    Nodetype,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

METADATA_VERSION: Final = 8
"""The older of the two that the library writes, so that more readers take it."""
_TYPES = get_typestore(Stores.ROS2_JAZZY)
_NO_LIMIT = QosTime(0, 0)


class BagFile:
    """`folder` must not exist yet."""

    def __init__(self, folder: Path) -> None:
        self.counts: dict[str, int] = {}
        self._writer = Writer(folder, version=METADATA_VERSION, storage_plugin=StoragePlugin.MCAP)
        self._connections: dict[str, Connection] = {}
        self._writer.open()

    def write(self, topic: str, kind: str, time_ns: int, fields: Mapping[str, Any], *, latched: bool = False) -> None:
        """`kind` is a type such as `std_msgs/msg/String`. A latched message reaches subscribers that come later."""
        if (topic := f"/{topic}") not in self._connections:
            durability = QosDurability.TRANSIENT_LOCAL if latched else QosDurability.VOLATILE
            policies = QosHistory.KEEP_LAST, 1 if latched else 10, QosReliability.RELIABLE, durability
            qos = Qos(*policies, _NO_LIMIT, _NO_LIMIT, QosLiveliness.AUTOMATIC, _NO_LIMIT, False)
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=_TYPES, offered_qos_profiles=[qos]
            )
        self._writer.write(self._connections[topic], time_ns, _TYPES.serialize_cdr(_message(kind, fields), kind))
        self.counts[topic] = self.counts.get(topic, 0) + 1

    def close(self) -> None:
        self._writer.close()


def _message(kind: str, fields: Mapping[str, Any]) -> Any:
    """Fields that are left out are zero or empty, and a quaternion is no rotation."""
    defaults, described = _fields_of(kind)
    return _TYPES.types[kind](**defaults | {name: _value(described[name], value) for name, value in fields.items()})


@cache
def _fields_of(kind: str) -> tuple[dict[str, Any], dict[str, Any]]:
    described = dict(_TYPES.fielddefs[kind][1])
    defaults = {name: _value(description, None) for name, description in described.items()}
    return defaults | ({"w": 1.0} if kind == "geometry_msgs/msg/Quaternion" else {}), described


def _value(description: Any, value: Any) -> Any:
    node, detail = description
    if node == Nodetype.NAME:
        return _message(detail, value or {})
    if node == Nodetype.BASE:
        return value if value is not None else "" if detail[0] == "string" else 0
    element, length = detail
    if value is None:
        value = [0] * length if node == Nodetype.ARRAY else []
    if element[0] == Nodetype.BASE and element[1][0] != "string":
        return np.ascontiguousarray(value, element[1][0]).ravel()
    return [_value(element, each) for each in value]
