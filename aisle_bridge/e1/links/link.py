"""The `dds`, `sdk` and `sim` links: a Noetix E1 behind a link process of its own."""

import json
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from ipaddress import IPv4Address
from typing import TYPE_CHECKING, Any

from aisle_bridge.e1.child import Child
from aisle_bridge.e1.driver.config import link_python, load_config, policy_path, robot_address
from aisle_bridge.e1.driver.deadman import Order, hindrance
from aisle_bridge.e1.driver.process import claim
from aisle_bridge.e1.driver.status import JOINTS, Status, mode_name
from aisle_bridge.e1.emulation.robot import BODY_START_S
from aisle_bridge.e1.links.dry_run import Rehearser
from aisle_bridge.e1.links.processes import Processes
from aisle_bridge.errors import AisleError
from aisle_bridge.intents.gate import staleness
from aisle_bridge.intents.links.interface import Ending, Link, Motion
from aisle_bridge.intents.profile import Profile
from aisle_bridge.intents.records import Imu, Joint, Prediction, TelemetryFrame
from aisle_bridge.intents.refusals import BridgeError, LinkError

if TYPE_CHECKING:
    from aisle_bridge.intents.settings import Settings

BACKENDS = ("dds", "sdk", "sim")
START_S = 60
DISCOVERY_S = 3.0
"""How long opening waits for a robot, so that the first request finds one that is there."""
LEASE_SHARE, SILENCE_SHARE = 0.9, 0.7
"""Of the heartbeat: how long each process waits for the other. The rest is for getting a zero onto the wire."""


class E1Link(Link):
    def __init__(self, profile: Profile, settings: "Settings") -> None:
        super().__init__(profile)
        self.name, simulated = settings.link, settings.link == "sim"
        self.kind = "Sim" if simulated else "SdkE1"
        self._names = [joint.name for joint in profile.joints] or list(JOINTS)
        self._heartbeat_s = profile.limits.heartbeat_ms / 1000
        self._control, self._orders = settings.mode == "control-gated", 0
        self._framed: tuple[float, TelemetryFrame] | None = None
        options = _options(profile, settings)
        self._config = options["config"]
        python = sys.executable if simulated else link_python(settings.link_python)
        with ExitStack() as undo:
            if options["claim"]:
                if not (held := claim(f"{options['claim']}-bridge")):
                    raise BridgeError("robot-in-use", f"Another bridge on this machine controls {options['robot']}.")
                undo.enter_context(held)
            self._rehearser = None
            if options["policy"]:
                self._rehearser = undo.enter_context(closing(Rehearser(options["policy"], settings.state)))
            try:
                self._processes = Processes(
                    partial(Child, python, "aisle_bridge.e1.driver.process", options, foreign=not simulated),
                    count=2 if options["claim"] else 1,
                    start_s=BODY_START_S if simulated else START_S,
                    moving_silence_s=SILENCE_SHARE * self._heartbeat_s,
                )
            except AisleError as error:
                raise LinkError("link-start-failed", f"The {self.name} link did not start: {error}") from error
            undo.callback(self._processes.close)
            self._await_robot()
            self._undo = undo.pop_all()

    def age_ms(self) -> int | None:
        report = self._processes.report
        age_ms = int((time.monotonic() - report.heard) * 1000) if report and report.status else None
        if staleness(age_ms, self.profile.limits):
            if failure := self._processes.failure:
                raise LinkError("link-process-failed", failure)
            if report and report.defect:
                raise LinkError("bad-status", f"The robot's status cannot be used: {report.defect}.")
        return age_ms

    def frame(self) -> TelemetryFrame | None:
        report, framed = self._processes.report, self._framed
        if not (report and report.status):
            return None
        if not framed or framed[0] != report.heard:
            framed = self._framed = report.heard, self._convert(Status.from_json(report.status), report.heard)
        return framed[1]

    def objection(self, motion: Motion) -> str | None:
        if not (status := self._status()):
            return "No telemetry has arrived from the robot."
        if max(abs(motion.x), abs(motion.yaw)) > 1:
            return "An E1 takes x and yaw from -1 to 1, as on its remote's stick."
        if found := hindrance(status, motion.gait, self._config):
            return found[1]
        return self._unready()

    def wait_until_ready(self) -> None:
        self._processes.settle()

    def start(self, motion: Motion) -> list[str]:
        processes, now = self._processes, time.monotonic()
        if processes.moving or not processes.report:
            raise LinkError("link-busy", "the link process has not confirmed the end of the last motion")
        self._orders += 1
        ends, owner = now + motion.duration_ms / 1000, processes.report.owner
        order = Order(self._orders, motion.gait, motion.x, motion.yaw, ends, self._lease())
        processes.moving = owner, order.number
        if not owner.channel.send(move=asdict(order)):
            processes.moving = None
            raise LinkError("link-lost", "the link process is gone")
        return []

    def tick(self) -> Ending | None:
        if moving := self._processes.moving:
            moving[0].channel.send(lease=self._lease())
            return None
        report = self._processes.report
        if report and report.ended and report.ended[0] == self._orders:
            return Ending(*report.ended[1:])
        return Ending("link-lost", "The link process died or froze during the motion. Its successor sends zeros.")

    def stop(self, intent_id: str) -> None:
        """Raises unless there is reason to think that the zeros reach the robot. They are sent in any case."""
        report = self._processes.report
        if report and not report.owner.channel.send(stop=intent_id):
            report.owner.process.kill()
        if cause := staleness(self.age_ms(), self.profile.limits) or (report and report.unreachable):
            raise LinkError("robot-unreachable", f"nothing shows that zeros reach it. {cause}")

    def rehearse(self, motion: Motion) -> Prediction:
        kinematic, status = super().rehearse(motion), self._status()
        if self._rehearser and status and motion.gait == "walk":
            return self._rehearser.predict(motion, status, kinematic, self._config["max_tilt_deg"])
        why = "The vendor's policy only walks." if self._rehearser else "Pass --policy to simulate it."
        return kinematic.model_copy(update={"summary": f"{kinematic.summary} {why}"})

    def close(self) -> None:
        self._undo.close()

    def _lease(self) -> float:
        return time.monotonic() + LEASE_SHARE * self._heartbeat_s

    def _status(self) -> Status | None:
        report = self._processes.report
        return Status.from_json(report.status) if report and report.status else None

    def _unready(self) -> str | None:
        report = self._processes.report
        if not (self._control and report):
            return None
        return report.unready or (None if self._processes.covered else "A link process is still starting.")

    def _await_robot(self) -> None:
        deadline = time.monotonic() + DISCOVERY_S + self._control * self._config["handshake_pause_ms"] / 1000
        while (not self._status() or self._unready()) and time.monotonic() < deadline:
            time.sleep(0.01)

    def _convert(self, status: Status, heard: float) -> TelemetryFrame:
        healthy = self._config["healthy_motor_codes"]
        joints = [
            Joint(
                name=name,
                index=motor.motor_id,
                position=motor.pos,
                velocity=motor.vel,
                torque=motor.tau,
                error=None if motor.error in healthy else f"sdk-error-{motor.error}",
                temperature=motor.temperature,
            )
            for name, motor in zip(self._names, status.motors, strict=True)
        ]
        imu = {"orientation": status.orientation, "angular_velocity": status.gyro}
        remote = {"axes": json.dumps(status.axes), "buttons": json.dumps(status.buttons)}
        return TelemetryFrame(
            frame_id=f"{self.name}-{round(heard * 1e6)}",
            robot_id=self.profile.id,
            bridge_id=self.profile.bridge.id,
            captured_at_ms=int((time.time() - time.monotonic() + heard) * 1000),
            mode=mode_name(status.mode),
            joints=joints,
            imu=Imu.model_validate(imu | {"linear_acceleration": status.acceleration}),
            operator_input={"source": "sdk-e1", "workmode": str(status.mode), **remote},
            errors=[f"{joint.name}: {joint.error}" for joint in joints if joint.error],
        )


def _options(profile: Profile, settings: "Settings") -> dict[str, Any]:
    """What the link process is started with."""
    backend, control = settings.link, settings.mode == "control-gated"
    if len(profile.joints) not in (0, len(JOINTS)):
        raise BridgeError("bad-setting", f"An E1 has {len(JOINTS)} joints, and the profile {len(profile.joints)}.")
    if backend == "sdk" and not control:
        cause = "The vendor's binding takes control of the robot as it starts, so the sdk link cannot be read-only."
        raise BridgeError("bad-setting", f"{cause} Use the dds link to read.")
    if (backend == "sdk" or settings.sdk_root) and not (settings.sdk_root and settings.sdk_root.is_dir()):
        raise BridgeError("bad-setting", f"--sdk-root must be the folder of the E1's SDK (got {settings.sdk_root}).")
    robot = None if backend == "sim" else robot_address(settings.robot)
    if robot and profile.bridge.kind == "Sim" and not IPv4Address(robot).is_loopback:
        raise BridgeError("bad-setting", f"The profile '{profile.id}' is for a simulated robot, not for a real one.")
    config = load_config(settings.link_config, settings.domain)
    return {
        "backend": backend,
        "robot": robot,
        "config": config.model_dump(),
        "control": control,
        "claim": f"aisle-e1-{robot}-{config.domain}" if robot and control else None,
        "freshness_s": profile.limits.telemetry_freshness_ms / 1000,
        "sdk_root": settings.sdk_root and str(settings.sdk_root.absolute()),
        "policy": policy_path(settings.policy, settings.sdk_root),
        "python": sys.executable,
    }
