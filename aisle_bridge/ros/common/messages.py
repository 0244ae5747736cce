"""Makes rclpy's messages from the plain fields of `aisle_bridge.topics`."""

from array import array
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

_TYPECODES = {"double": "d", "float": "f", "uint8": "B"}


@cache
def message_class(name: str) -> Any:
    """Of a type such as `sensor_msgs/msg/Imu` or `sensor_msgs/Imu`."""
    package, *_, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)


def to_message(name: str, fields: Mapping[str, Any]) -> Any:
    converters = _converters(name)
    given = {key: converters[key](value) if key in converters else value for key, value in fields.items()}
    return message_class(name)(**given)


@cache
def _converters(name: str) -> dict[str, Callable[[Any], Any]]:
    """For the fields that are messages or sequences of numbers."""
    found: dict[str, Callable[[Any], Any]] = {}
    for key, kind in message_class(name).get_fields_and_field_types().items():
        item = kind.removeprefix("sequence<").removesuffix(">")
        if "/" in item:
            found[key] = partial(to_message if item == kind else _messages, item)
        elif item != kind and item in _TYPECODES:
            found[key] = partial(_numbers, _TYPECODES[item])
    return found


def _messages(name: str, items: list[Mapping[str, Any]]) -> list[Any]:
    return [to_message(name, fields) for fields in items]


def _numbers(typecode: str, values: Any) -> "array[Any]":
    """rclpy takes an `array` as it is, and would check anything else number by number."""
    numbers = array(typecode)
    numbers.frombytes(np.ascontiguousarray(values, typecode).data.cast("B"))
    return numbers
