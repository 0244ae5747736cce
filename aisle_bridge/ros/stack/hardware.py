"""The topics of ros2_control's topic-based hardware interface."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring

import numpy as np

from aisle_bridge.topics import Fields, StateTopic

STATES, COMMANDS = "robot_joint_states", "robot_joint_commands"
"""The names that it uses unless it is told others."""


class HardwareStates:
    """That hardware fails on a value for which the URDF gives a joint no state interface, and passes over NaN."""

    def __init__(self) -> None:
        self.described = False
        self._declared: dict[str, set[str]] = {}

    def read_description(self, topic: str, message: Any) -> None:
        self.described = True
        with suppress(ParseError):  # ros2_control reports that itself
            self._declared = {
                joint.get("name", ""): {each.get("name", "") for each in joint.iterfind("state_interface")}
                for joint in fromstring(message.data).iterfind("ros2_control/joint")
            }

    def topic(self, joint_states: StateTopic, name: str) -> StateTopic:
        assert joint_states.fields
        whole: Callable[[int], Fields | None] = joint_states.fields
        return replace(joint_states, name=name, fields=lambda time_ns: self._masked(whole(time_ns) or {}))

    def _masked(self, fields: Fields) -> Fields:
        for key in ("position", "velocity", "effort"):
            wanted = [key in self._declared.get(name, {key}) for name in fields["name"]]
            if not all(wanted):
                fields[key] = np.where(wanted, fields[key], math.nan)
        return fields
