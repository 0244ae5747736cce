"""The `dds`, `sdk` and `sim` links: a Noetix E1 behind a link process of its own."""

import json
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, Self

from aisle_bridge.deadman.child import ChildProcess
from aisle_bridge.e1.driver.config import IMPORT_HINT, link_python, load_config, policy_path, robot_address
from aisle_bridge.e1.driver.process import WRONG_RELEASE
from aisle_bridge.e1.driver.releases import choose_release, idle_action
from aisle_bridge.e1.driver.status import JOINTS, E1Status, mode_name, wrong_mode
from aisle_bridge.e1.emulation.robot import BODY_START_S
from aisle_bridge.e1.links.dry_run import PhysicsDryRun
from aisle_bridge.intents.clock import wait_until
from aisle_bridge.intents.gate import staleness
from aisle_bridge.intents.links.interface import LinkSetup, Motion, RobotLink
from aisle_bridge.intents.links.supervised import START_S, SupervisedLink
from aisle_bridge.intents.paths import PlanarPose
from aisle_bridge.intents.profile import Profile
from aisle_bridge.intents.records import ImuReading, JointReading, Prediction, TelemetryFrame
from aisle_bridge.intents.refusals import BridgeError, LinkError

DISCOVERY_S = 3.0
"""How long opening waits for a robot, so that the first request finds one that is there."""


class E1Link(SupervisedLink):
    """What the three links share. They differ in their options, and in the back end that the link process loads."""

    backend: str

    class Options(RobotLink.Options):
        link_config: Path | None = None
        sdk_root: Path | None = None
        policy: Path | None = None

    def __init__(self, profile: Profile, setup: LinkSetup) -> None:
        super().__init__(profile)
        if len(profile.joints) not in (0, len(JOINTS)):
            raise BridgeError("bad-setting", f"An E1 has {len(JOINTS)} joints, and the profile {len(profile.joints)}.")
        self._names = [joint.name for joint in profile.joints] or list(JOINTS)
        self._control = setup.mode == "control-gated"
        self._converted: tuple[float, TelemetryFrame] | None = None
        options = self._process_options(setup.options)
        self._config, simulated = options["config"], options["robot"] is None
        python = sys.executable if simulated else link_python(setup.options.link_python)
        with ExitStack() as undo:
            if options["claim"]:
                self._claim_robot(undo, f"{options['claim']}-bridge", options["robot"])
            self._physics = None
            if options["policy"]:
                self._physics = undo.enter_context(closing(PhysicsDryRun(options["policy"], setup.state)))
            start = partial(ChildProcess, python, "aisle_bridge.e1.driver.process", options, foreign=not simulated)
            self._start_processes(undo, start, 2 if options["claim"] else 1, BODY_START_S if simulated else START_S)
            handshake_s = self._control * self._config["handshake_pause_ms"] / 1000
            wait_until(lambda: self._status() and not self._why_unconnected(), DISCOVERY_S + handshake_s)
            self._undo = undo.pop_all()

    @classmethod
    def open(cls, profile: Profile, setup: LinkSetup) -> Self:
        return cls(profile, setup)

    def age_ms(self) -> int | None:
        robot = self._robot()
        if robot.get("unreachable") == WRONG_RELEASE:
            raise LinkError("wrong-sdk-release", WRONG_RELEASE)
        age_ms = int((time.monotonic() - robot["heard"]) * 1000) if "status" in robot else None
        if staleness(age_ms, self.profile.limits):
            if failure := self._processes.failure:
                raise LinkError("link-process-failed", failure)
            if defect := robot.get("defect"):
                raise LinkError("bad-status", f"The robot's status cannot be used: {defect}.")
        return age_ms

    def frame(self) -> TelemetryFrame | None:
        robot, converted = self._robot(), self._converted
        if "status" not in robot:
            return None
        if not converted or converted[0] != robot["heard"]:
            frame = self._convert(E1Status.from_json(robot["status"]), robot["heard"])
            converted = self._converted = robot["heard"], frame
        return converted[1]

    def why_not_ready(self, motion: Motion) -> str | None:
        if not (status := self._status()):
            return "No telemetry has arrived from the robot."
        if max(abs(motion.x), abs(motion.yaw)) > 1:
            return "An E1 takes x and yaw from -1 to 1, as on its remote's stick."
        return wrong_mode(status, motion.gait, self._config) or self._why_unconnected()

    def stop(self, intent_id: str) -> None:
        """Raises unless there is reason to think that the zeros reach the robot. They are sent in any case."""
        super().stop(intent_id)
        if cause := staleness(self.age_ms(), self.profile.limits) or self._robot().get("unreachable"):
            raise LinkError("robot-unreachable", f"nothing shows that zeros reach it. {cause}")

    def predict(self, motion: Motion) -> Prediction:
        kinematic, status = self.estimate(motion), self._status()
        if self._physics and status and motion.gait == "walk":
            return self._physics.predict(motion, status, kinematic, self.profile)
        why = "The vendor's policy only walks." if self._physics else "Pass --policy to simulate it."
        return kinematic.model_copy(update={"summary": f"{kinematic.summary} {why}"})

    def pose(self) -> PlanarPose | None:
        pose = self._robot().get("pose")
        return (pose[0], pose[1], pose[2]) if pose else None

    def close(self) -> None:
        if self._robot().get("unreachable") == WRONG_RELEASE:
            self._processes.kill()  # the standby's parting zeros would carry the wrong action again
        super().close()

    def _choose_robot(self, options: Any) -> tuple[str | None, str | None]:
        """The robot's address, and the SDK release whose idle action we send. Each is None if it is not needed."""
        return None, choose_release(None, None, loopback=True)

    def _process_options(self, options: Any) -> dict[str, Any]:
        """What the link process is started with."""
        if options.sdk_root and not options.sdk_root.is_dir():
            raise BridgeError("bad-setting", f"--sdk-root must be the folder of the E1's SDK (got {options.sdk_root}).")
        robot, release = self._choose_robot(options)
        config = load_config(options.link_config, getattr(options, "domain", None))
        return {
            "backend": self.backend,
            "robot": robot,
            "release": release,
            "idle_action": release and idle_action(release),
            "config": config.model_dump(),
            "control": self._control,
            "claim": f"aisle-e1-{robot}-{config.domain}" if robot and self._control else None,
            "freshness_s": self.profile.limits.telemetry_freshness_ms / 1000,
            "sdk_root": options.sdk_root and str(options.sdk_root.absolute()),
            "policy": policy_path(options.policy, options.sdk_root),
            "python": sys.executable,
            "import_hint": robot and IMPORT_HINT,
        }

    def _robot(self) -> Mapping[str, Any]:
        """What the link process last reported: see `E1Driver.report`."""
        report = self._processes.report
        return report.robot if report else {}

    def _status(self) -> E1Status | None:
        status = self._robot().get("status")
        return E1Status.from_json(status) if status else None

    def _why_unconnected(self) -> str | None:
        return (self._robot().get("unready") or self._why_unsupervised()) if self._control else None

    def _convert(self, status: E1Status, heard: float) -> TelemetryFrame:
        healthy = self.profile.limits.healthy_motor_codes
        joints = [
            JointReading(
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
            imu=ImuReading.model_validate(imu | {"linear_acceleration": status.acceleration}),
            operator_input={"source": "sdk-e1", "workmode": str(status.mode), **remote},
            errors=[f"{joint.name}: {joint.error}" for joint in joints if joint.error],
        )


class SimLink(E1Link):
    name, kind, default_profile = "sim", "Sim", "e1_sim"
    backend = "aisle_bridge.e1.emulation.backend:SimBackend"


class _NetworkLink(E1Link):
    kind, default_profile = "SdkE1", "e1"

    class Options(E1Link.Options):
        robot: str | None = None
        domain: int | None = None
        link_python: Path | None = None
        sdk_release: str | None = None

    def _address(self, options: Any) -> str:
        robot = robot_address(options.robot)
        if self.profile.bridge.kind == "Sim" and not IPv4Address(robot).is_loopback:
            cause = f"The profile '{self.profile.id}' is for a simulated robot, not for a real one."
            raise BridgeError("bad-setting", cause)
        return robot


class DdsLink(_NetworkLink):
    name, backend = "dds", "aisle_bridge.e1.driver.dds:DdsBackend"

    def _choose_robot(self, options: Any) -> tuple[str | None, str | None]:
        robot = self._address(options)
        if not self._control:
            return robot, None
        return robot, choose_release(options.sdk_release, options.sdk_root, IPv4Address(robot).is_loopback)


class SdkLink(_NetworkLink):
    name, backend = "sdk", "aisle_bridge.e1.driver.sdk:SdkBackend"

    def _choose_robot(self, options: Any) -> tuple[str | None, str | None]:
        if not self._control:
            cause = "The vendor's binding takes control of the robot as it starts, so the sdk link cannot be read-only."
            raise BridgeError("bad-setting", f"{cause} Use the dds link to read.")
        if not options.sdk_root:
            raise BridgeError("bad-setting", "--sdk-root must be the folder of the E1's SDK.")
        if options.sdk_release:  # the binding has its own idle action, so this only checks the SDK's release
            choose_release(options.sdk_release, options.sdk_root, loopback=False)
        return self._address(options), None
