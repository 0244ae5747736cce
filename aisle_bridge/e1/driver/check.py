"""`aisle e1 check`: compares what was found on the network with what the link assumes."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from aisle_bridge.e1.driver.config import LinkConfig
from aisle_bridge.e1.driver.status import E1Status, mode_name
from aisle_bridge.intents.profile import Limits
from aisle_bridge.tilt import tilt_deg

COMMAND, SET_MODE, STATUS = "RobotControlCmd::ControlCmd", "RobotSetMode::SetMode", "RobotStatus::StatusData"
MIN_STATUS_HZ = 100

type Endpoint = Mapping[str, Any]


class CheckResult(NamedTuple):
    name: str
    ok: bool
    detail: str


def compare(survey: Mapping[str, Any], config: LinkConfig, limits: Limits) -> list[CheckResult]:
    if not survey["endpoints"]:
        hint = f"Check the cable, the address, the domain ({config.domain}), and that UDP from the robot is let in."
        return [CheckResult("discovery", False, f"Nothing answered. {hint}")]
    return [*_topics(survey, config), *_status(survey, config, limits)]


def _topics(survey: Mapping[str, Any], config: LinkConfig) -> Iterator[CheckResult]:
    def of(role: str, kind: str) -> list[Endpoint]:
        return [each for each in survey["endpoints"] if (each["role"], each["type"]) == (role, kind)]

    for key, role, kind in (
        ("status_topic", "writer", STATUS),
        ("mode_topic", "reader", SET_MODE),
        ("command_topic", "reader", COMMAND),
    ):
        named, topics = getattr(config, key), sorted({each["topic"] for each in of(role, kind)})
        found = [each for each in of(role, kind) if named in (None, each["topic"])]
        if not topics:
            yield CheckResult(key, False, f"No {role} of {kind} was found.")
        elif not found or (named is None and len(topics) > 1):
            yield CheckResult(key, False, f"{kind} is on {', '.join(topics)}. Set {key} in the link's config.")
        elif cause := _mismatch(found, survey["declared"][kind], config):
            yield CheckResult(key, False, f"{found[0]['topic']}: {cause}")
        else:
            typed = "with the type that we declare" if found[0]["hash"] else "which announces no type to compare"
            yield CheckResult(key, True, f"{found[0]['topic']}, {typed}.")
    others = ", ".join(sorted({each["topic"] for each in of("writer", COMMAND)}))
    detail = f"Another program writes {others}. A stop cannot overrule it." if others else "Nothing writes commands."
    yield CheckResult("sole_control", not others, detail)


def _mismatch(found: list[Endpoint], declared: str, config: LinkConfig) -> str | None:
    if found[0]["role"] == "writer" and len(found) > 1:
        return f"{len(found)} robots publish it."
    for each in found:
        if each["hash"] not in (None, declared):
            return f"its type has the hash {each['hash']}, and ours {declared}. The firmware declares it differently."
        if each["type"] == STATUS and config.status_reliable and not each["reliable"]:
            return "it is best-effort. Set status_reliable to false."
        if each["type"] == COMMAND:
            if each["durable"]:
                return "it asks for durable commands, which the link does not send."
            for key in ("deadline_ms", "liveliness_ms"):
                if each[key] is not None and each[key] < getattr(config, f"command_{key}"):
                    return f"it needs a command_{key} of at most {each[key]:g}."
    return None


def _status(survey: Mapping[str, Any], config: LinkConfig, limits: Limits) -> Iterator[CheckResult]:
    if not survey["status"]:
        yield CheckResult("status", False, f"No sample arrived on {config.status_topic}.")
        return
    status, hz = E1Status.from_json(survey["status"]), survey["status_hz"]
    yield CheckResult("rate", hz >= MIN_STATUS_HZ, f"{hz:.0f} Hz. We assume 500, and need {MIN_STATUS_HZ}.")
    if defect := status.defect():
        yield CheckResult("status", False, f"It cannot be used: {defect}.")
        return
    yield CheckResult(
        "sensors", survey["readings"] > 1, f"{survey['readings']} different readings. Live sensors differ."
    )
    tilt, gravity = tilt_deg(status.orientation), math.hypot(*status.acceleration)
    detail = f"Tilted by {tilt:.1f} degrees, read as x, y, z, w. It measures {gravity:.1f} m/s2."
    yield CheckResult("imu", tilt <= limits.max_tilt_deg, detail)
    codes = sorted({motor.error for motor in status.motors})
    detail = f"{len(status.motors)} report the codes {codes}. We take {list(limits.healthy_motor_codes)} as healthy."
    yield CheckResult("motors", set(codes) <= set(limits.healthy_motor_codes), detail)
    detail = f"Work mode {status.mode} ({mode_name(status.mode)}). We take {config.walk_mode} as walking."
    yield CheckResult("mode", status.mode in (config.walk_mode, config.run_mode), detail)
