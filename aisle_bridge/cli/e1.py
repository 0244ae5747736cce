"""`aisle e1`: look at a Noetix E1 without touching it, or stand in for one."""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aisle_bridge.cli.output import JsonFlag, reporting
from aisle_bridge.errors import AisleError

if TYPE_CHECKING:
    from aisle_bridge.deadman.child import ChildChannel

app = typer.Typer(help="Check a Noetix E1 before first use, or emulate one.", no_args_is_help=True)

Robot = Annotated[str | None, typer.Option(metavar="ADDRESS", help="E1: the robot's IPv4 address. It has no default.")]
Domain = Annotated[int | None, typer.Option(help="E1: the DDS domain.", show_default="the link config's, 0")]
LinkConfigFile = Annotated[Path | None, typer.Option(help="E1: a file that changes keys of config/e1_link.yaml.")]
LinkPython = Annotated[
    Path | None,
    typer.Option(help="E1: the Python that has cyclonedds or the vendor's binding.", show_default=".venv-e1's"),
]
SdkRoot = Annotated[Path | None, typer.Option(help="E1: the vendor's SDK, for its release, binding and policy.")]
SdkRelease = Annotated[
    str | None,
    typer.Option(metavar="RELEASE", help="E1: the SDK release of the robot's firmware, such as 3.1.0."),
]
Policy = Annotated[Path | None, typer.Option(help="E1: the vendor's policy_walk.onnx, for a simulation with physics.")]


@app.command()
def check(
    robot: Robot = None,
    domain: Domain = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=60, help="How long to listen to its status.")] = 2,
    link_config: LinkConfigFile = None,
    link_python: LinkPython = None,
    profile: Annotated[str, typer.Option(help="The profile whose tilt limit and motor codes to check against.")] = "e1",
    as_json: JsonFlag = False,
) -> None:
    """List a robot's topics, types, rate and mode, and compare them with what the link assumes. Writes nothing."""
    with reporting(as_json) as report:
        from aisle_bridge.deadman.child import ChildProcess
        from aisle_bridge.e1.driver import config
        from aisle_bridge.e1.driver.check import compare
        from aisle_bridge.intents.profile import load_profile

        limits = load_profile(profile).limits
        assumed = config.load_config(link_config, domain)
        options = {"robot": config.robot_address(robot), "config": assumed.model_dump(), "seconds": seconds}
        options["import_hint"] = config.IMPORT_HINT
        child = ChildProcess(config.link_python(link_python), "aisle_bridge.e1.driver.survey", options, foreign=True)
        try:
            survey = child.answer(seconds + 60)
        finally:
            child.close(grace_s=2)
        findings = compare(survey, assumed, limits)
        lines = [_endpoint(each) for each in sorted(survey["endpoints"], key=lambda each: each["topic"])]
        lines += ["", *(f"{'ok' if each.ok else 'FAIL':<5}{each.name:<15}{each.detail}" for each in findings)]
        data = {
            "ok": all(each.ok for each in findings),
            "findings": [each._asdict() for each in findings],
            "mode": survey["status"] and survey["status"][0],
            **{key: survey[key] for key in ("status_hz", "endpoints", "ros_endpoints", "minimal_hashes")},
        }
        # The names come from the network, so they must not drive the terminal.
        report.set(data, "\n".join(line.encode("unicode_escape").decode() for line in lines).strip())


@app.command()
def emulate(
    domain: Domain = None,
    work_mode: Annotated[int, typer.Option(min=0, max=65535, help="At the start: 2 walks, 30 is disabled.")] = 2,
    fault: Annotated[list[str] | None, typer.Option(help="At the start: silence, motor-error or fall.")] = None,
    log: Annotated[Path | None, typer.Option(help="Append each command to this file, as a JSON line.")] = None,
    sdk_release: Annotated[
        str | None,
        typer.Option(metavar="RELEASE", help="The SDK release whose actions it obeys.", show_default="2.0.0"),
    ] = None,
    policy: Policy = None,
    link_config: LinkConfigFile = None,
    link_python: LinkPython = None,
) -> None:
    """Play the robot on loopback until interrupted. Type silence, motor-error, fall, recover or mode N to switch."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # in the background, reading the terminal must not freeze it
    with reporting(as_json=False) as report, suppress(KeyboardInterrupt):
        from aisle_bridge.deadman.child import ChildProcess
        from aisle_bridge.e1.driver import config
        from aisle_bridge.e1.driver.releases import choose_release

        report.set({"ok": True}, "")
        options = {
            "config": config.load_config(link_config, domain).model_dump(),
            "mode": work_mode,
            "faults": fault or [],
            "log": log and str(log),
            "policy": config.policy_path(policy),
            "python": sys.executable,
            "release": choose_release(sdk_release, None, loopback=True),
            "import_hint": config.IMPORT_HINT,
        }
        child = ChildProcess(
            config.link_python(link_python), "aisle_bridge.e1.emulation.emulator", options, foreign=True
        )
        try:
            threading.Thread(target=_forward_switches, args=(child.channel,), daemon=True).start()
            while child.channel.open:
                for message in child.channel.receive(0.2):
                    if "error" in message:
                        raise AisleError(message["error"])
                    print(message["note"], file=sys.stderr, flush=True)
            raise AisleError("The emulator's process died.")
        finally:
            child.close(grace_s=2)


def _forward_switches(channel: "ChildChannel") -> None:
    with suppress(OSError), os.fdopen(0, errors="replace", closefd=False) as lines:
        for line in filter(None, map(str.strip, lines)):
            channel.send(switch=line[:100])


def _endpoint(found: dict[str, Any]) -> str:
    qos = ["reliable" if found["reliable"] else "best-effort", *(["durable"] if found["durable"] else [])]
    qos += [f"{name} {found[f'{name}_ms']:g} ms" for name in ("deadline", "liveliness") if found[f"{name}_ms"]]
    return f"{found['role']}  {found['topic']:<26}{found['type']:<30}{', '.join(qos)}"
