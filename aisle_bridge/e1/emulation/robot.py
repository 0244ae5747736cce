"""The robot's side, apart from any transport: its mode machine, its faults and a body.

It mimics what is inferred of an E1, and no on-board gait, hands or joint control.
"""

import math
import random
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from aisle_bridge.deadman.child import ChildProcess
from aisle_bridge.e1.driver.releases import ACTIONS
from aisle_bridge.e1.driver.status import (
    DANCING,
    DISABLED,
    ENABLED,
    FALLEN,
    PREPARED,
    RUNNING,
    STANCE,
    WALKING,
    E1Status,
    Motor,
    heading_rad,
)
from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.tilt import tilt_deg

ZERO = (0.0, 0.0)
TEACHING, TAUGHT, PLAYING = 11, 12, 23
TRANSITIONS = {
    (ENABLED, "SWITCH"): PREPARED,
    **{(mode, "WALK"): WALKING for mode in (PREPARED, RUNNING, TEACHING, TAUGHT, PLAYING)},
    (WALKING, "RUN"): RUNNING,
    (WALKING, "SWING"): 8,
    (WALKING, "SHAKE"): 9,
    (WALKING, "CHEER"): 10,
    **{(WALKING, dance): DANCING for dance in ("TAIJI", "DANCE", "CFDANCE")},
    (WALKING, "STARTTEACH"): TEACHING,
    (TEACHING, "ENDTEACH"): TAUGHT,
    (TEACHING, "SAVETEACH"): 14,
    (WALKING, "PLAYTEACH"): PLAYING,
}
PASSING_MODES, PASSING_S = (DANCING, 8, 9, 10, 14), 2.0
"""These end by themselves, in the walking mode."""
SWITCHES = ("silence", "motor-error", "fall", "recover", "mode")
FALLEN_DEG = 50
MOTOR_OK, MOTOR_FAULT, FAULTY_MOTOR = 1, 0x0A, 8
GYRO_NOISE = 1e-4
BODY_START_S = 600
BODY_EXIT_S = 20
"""How long a body's process may take to save its compiled kernels for the next start."""
BODY_SILENCE_S = 0.2


class BodyState(NamedTuple):
    position: Sequence[float]
    orientation: Sequence[float]
    gyro: Sequence[float]
    acceleration: Sequence[float]
    joints: Sequence[Sequence[float]]
    """Each motor's position, velocity and torque."""


class Body(Protocol):
    def advance(self, x: float, yaw: float, limp: bool) -> BodyState | None:
        """The state now, or None if it is not known. A limp body falls, and stands again once it is not limp."""

    def close(self) -> None: ...


class GlidingBody:
    """Slides over the floor in a fixed stance, at the speed that the stick is thought to mean."""

    def __init__(self) -> None:
        self._x = self._y = self._heading = self._pitch = 0.0
        self._at = time.monotonic()
        self._joints = [(float(angle), 0.0, 0.0) for angle in STANCE]

    def advance(self, x: float, yaw: float, limp: bool) -> BodyState:
        now = time.monotonic()
        dt, self._at, turn = now - self._at, now, 0.8 * yaw
        self._heading += turn * dt
        self._x += x * math.cos(self._heading) * dt
        self._y += x * math.sin(self._heading) * dt
        self._pitch = min(self._pitch + 2 * dt, math.pi / 2) if limp else 0.0
        (sh, ch), (sp, cp) = ((math.sin(angle / 2), math.cos(angle / 2)) for angle in (self._heading, self._pitch))
        position = (self._x, self._y, 0.78 * math.cos(self._pitch))
        gravity = (-9.81 * math.sin(self._pitch), 0.0, 9.81 * math.cos(self._pitch))
        return BodyState(position, (-sh * sp, ch * sp, sh * cp, ch * cp), (0.0, 0.0, turn), gravity, self._joints)

    def close(self) -> None:
        pass


class SimulatedBody:
    """The body in Genesis, in a process that keeps real time."""

    def __init__(self, python: str, policy: str) -> None:
        print("Starting the E1's body in Genesis. The first time takes a minute or two.", file=sys.stderr, flush=True)
        self._child = ChildProcess(python, "aisle_bridge.e1.emulation.body_process", {"policy": policy})
        self._state = BodyState(*self._child.answer(BODY_START_S)["state"])
        self._heard, self._sent = time.monotonic(), (*ZERO, False)

    def advance(self, x: float, yaw: float, limp: bool) -> BodyState | None:
        channel = self._child.channel
        if (x, yaw, limp) != self._sent and channel.send(x=x, yaw=yaw, limp=limp):
            self._sent = (x, yaw, limp)
        for message in channel.receive():
            if "error" in message:
                raise AisleError(f"The simulated body failed: {message['error']}")
            self._state, self._heard = BodyState(*message["state"]), time.monotonic()
        if not channel.open:
            raise AisleError("The simulated body's process died.")
        return self._state if time.monotonic() - self._heard < BODY_SILENCE_S else None

    def close(self) -> None:
        self._child.close(BODY_EXIT_S)


class EmulatedRobot:
    def __init__(self, options: Mapping[str, Any], mode: int) -> None:
        self.body: Body = SimulatedBody(options["python"], options["policy"]) if options["policy"] else GlidingBody()
        self.mode, self.controlled = mode, False
        self.position: Sequence[float] = (0.0, 0.0, 0.0)
        self.heading_rad = 0.0
        """It counts whole turns."""
        self._actions = ACTIONS[options["release"]]
        self._stick, self._action, self._mode_since = ZERO, -1, time.monotonic()
        self._faults: set[str] = set()
        self._noise = random.Random(0)

    def command(self, x: float, yaw: float, action: int) -> None:
        """The axes hold until the next command, however long that takes. An action counts when it first appears."""
        if not self.controlled:
            return
        self._stick, is_new, self._action = (x, yaw), action != self._action, action
        if not is_new or self.mode == FALLEN or not 0 <= action < len(self._actions):
            return
        name = self._actions[action]
        if name == "START":
            if self.mode not in (DISABLED, ENABLED):
                self._faults.add("fall")
            self._enter(ENABLED if self.mode == DISABLED else DISABLED)
        elif (self.mode, name) in TRANSITIONS:
            self._enter(TRANSITIONS[self.mode, name])

    def switch(self, line: str) -> None:
        name, _, value = line.strip().partition(" ")
        if name not in SWITCHES:
            raise AisleError(f"Unknown switch '{name}'; {suggest(name, SWITCHES)}")
        if name == "mode":
            if not (value.strip().isdecimal() and len(value) < 10 and int(value) < 1 << 16):
                raise AisleError("A mode needs its number, as in: mode 2")
            self._enter(int(value))
        elif name == "recover":
            self._faults.clear()
            self.body.advance(*ZERO, limp=False)
            self._enter(WALKING)
        else:
            self._faults.add(name)

    def status(self) -> E1Status | None:
        if self.mode in PASSING_MODES and time.monotonic() - self._mode_since > PASSING_S:
            self._enter(WALKING)
        stick = self._stick if self.mode in (WALKING, RUNNING) else ZERO
        state = self.body.advance(*stick, limp="fall" in self._faults)
        if state is None:
            return None
        self.position = state.position
        self.heading_rad += math.remainder(heading_rad(state.orientation) - self.heading_rad, math.tau)
        # A body that has just been stood up can still report its old pose.
        if tilt_deg(state.orientation) > FALLEN_DEG and time.monotonic() - self._mode_since > BODY_SILENCE_S:
            self._faults.add("fall")
            self.mode = FALLEN
        if "silence" in self._faults:
            return None
        faulty = FAULTY_MOTOR if "motor-error" in self._faults else None
        motors = [
            Motor(pos, vel, tau, index, MOTOR_FAULT if index == faulty else MOTOR_OK, 35)
            for index, (pos, vel, tau) in enumerate(state.joints)
        ]
        gyro = [rate + self._noise.gauss(0, GYRO_NOISE) for rate in state.gyro]
        stamp = time.time_ns() // 1000
        return E1Status(self.mode, state.orientation, gyro, state.acceleration, ZERO, [0] * 14, motors, stamp)

    def _enter(self, mode: int) -> None:
        self.mode, self._mode_since = mode, time.monotonic()
