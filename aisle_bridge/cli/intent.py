"""`aisle intent`: the operator's client of a running bridge."""

import getpass
import math
import os
import secrets
import shlex
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aisle_bridge.cli.bridge import State
from aisle_bridge.cli.output import JsonFlag, reporting
from aisle_bridge.intents.refusals import BridgeError
from aisle_bridge.intents.state import DEFAULT_PORT, Role, Token, default_state, ledger_path, token_path

if TYPE_CHECKING:
    from aisle_bridge.http.client import BridgeClient

app = typer.Typer(help="Ask a running bridge for motion: dry-run, approve, execute.", no_args_is_help=True)

Url = Annotated[str, typer.Option(envvar="AISLE_URL", help="The bridge's address.")]
Port = Annotated[int | None, typer.Option(help="Short for --url http://127.0.0.1:PORT.")]
IntentId = Annotated[str, typer.Argument(metavar="ID", help="The intent id that the dry-run printed.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
LOCAL = f"http://127.0.0.1:{DEFAULT_PORT}"
DRY_RUN_S = 900
"""The first physics dry-run may wait for the engine to compile its kernels."""


@app.command("dry-run")
def dry_run(
    capability: Annotated[str, typer.Argument(help="walk or run.")],
    state: State,
    x: Annotated[str | None, typer.Option(metavar="NUMBER", help="Forward command.", show_default="0")] = None,
    yaw: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Turn command, to the left.", show_default="0")
    ] = None,
    duration_ms: Annotated[int | None, typer.Option(show_default="1000 for walk, 800 for run")] = None,
    intent_id: Annotated[str | None, typer.Option("--id", help="The intent id.", show_default="a new one")] = None,
    url: Url = LOCAL,
    port: Port = None,
    as_json: JsonFlag = False,
) -> None:
    """Try a motion without the robot, and store the result as evidence."""
    with reporting(as_json) as report:
        from aisle_bridge.intents.profile import capability_id

        given = {"x": x, "yaw": yaw, "duration_ms": duration_ms}
        intent_id = intent_id or f"{capability}-{secrets.token_hex(3)}"
        submission = {
            "intent_id": intent_id,
            "capability": capability_id(capability),
            "parameters": {name: str(value) for name, value in given.items() if value is not None},
        }
        client = _connect(url, port, state, "access")
        reply = client.post("/api/intents/dry-run", submission | _signature(), DRY_RUN_S)
        text = f"{_describe(reply['dry_run'])}\n{_next('approve', intent_id, client, state)}"
        report.set({"ok": True, "intent_id": intent_id, "dry_run": reply["dry_run"]}, text)


@app.command()
def approve(
    intent_id: IntentId,
    state: State,
    yes: Yes = False,
    note: Annotated[str, typer.Option(help="Stored with the approval.")] = "",
    url: Url = LOCAL,
    port: Port = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a dry-run, and approve exactly that. Needs the operator's token."""
    with reporting(as_json) as report:
        client = _connect(url, port, state, "operator")
        shown, health = _stored(client, intent_id, "dry_run"), client.get("/health")["health"]
        _confirm(f"{_describe(shown)}\nBridge:   {health['link']} link, {health['mode']}", yes)
        reply = client.post("/api/intents/approve", _submission(shown) | {"note": note})
        approved = reply["message"].removesuffix(shown.get("prediction", {}).get("summary", "")).strip()
        text = f"{approved}\n{_next('execute', intent_id, client, state)}"
        report.set({"ok": True, "intent_id": intent_id, "approval": reply["approval"]}, text)


@app.command()
def refuse(
    intent_id: IntentId,
    state: State,
    note: Annotated[str, typer.Option(help="The reason, which whoever asked is told.")] = "",
    url: Url = LOCAL,
    port: Port = None,
    as_json: JsonFlag = False,
) -> None:
    """Refuse an intent for good, even if it was approved. Needs the operator's token."""
    with reporting(as_json) as report:
        client = _connect(url, port, state, "operator")
        reply = client.post("/api/intents/refuse", _submission(_stored(client, intent_id, "dry_run")) | {"note": note})
        report.set({"ok": True, "receipt": reply["receipt"]}, reply["message"])


@app.command()
def code(
    state: State,
    intent_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="The intent to approve.")] = None,
    release: Annotated[bool, typer.Option("--release", help="A code that releases the stop instead.")] = False,
    yes: Yes = False,
    as_json: JsonFlag = False,
) -> None:
    """Print a code for one ROS 2 call of approve or release. Run it on the bridge's machine."""
    with reporting(as_json) as report:
        from aisle_bridge.intents.clock import Clock
        from aisle_bridge.intents.gate import parse_motion
        from aisle_bridge.intents.ledger import DRY_RUN, LedgerReader
        from aisle_bridge.intents.one_time_codes import LIFETIME_S, issue_code

        if release == (intent_id is not None):
            raise BridgeError("bad-request", "Give either an intent id or --release.")
        if not token_path(state, "operator").exists():
            raise BridgeError(
                "no-token", f"There is no operator.token in {state}. Give the bridge's folder as --state."
            )
        motion = None
        if intent_id is not None:
            with closing(LedgerReader(ledger_path(state))) as ledger:
                shown = ledger.latest(DRY_RUN, intent_id)
            if shown is None:
                raise BridgeError("missing-dry-run", f"'{intent_id}' has no dry-run.")
            _confirm(_describe(shown.wire()), yes)
            motion = parse_motion(shown.intent)
        issued = issue_code(Token.load(state, "operator"), Clock(), motion)
        report.set({"ok": True, "code": issued, "lifetime_s": LIFETIME_S}, issued)


@app.command()
def execute(intent_id: IntentId, state: State, url: Url = LOCAL, port: Port = None, as_json: JsonFlag = False) -> None:
    """Run an approved motion, and wait for its end. Ctrl-C is an emergency stop."""
    with reporting(as_json) as report:
        client = _connect(url, port, state, "access")
        submission, repeated = _submission(_stored(client, intent_id, "approval", "dry_run")), False
        try:
            reply = client.post("/api/intents/execute", submission)
            receipt, repeated = reply["receipt"], reply.get("repeated", False)
            while receipt["outcome"] == "running":
                time.sleep(0.02)
                receipt = _stored(client, intent_id, "execution")
        except KeyboardInterrupt:
            raise BridgeError("emergency-stop", client.post("/api/runtime/emergency-stop", {})["message"]) from None
        text = receipt.get("bridge_error") or f"Completed after {receipt['moved_ms']} ms."
        if "end_pose" in receipt:
            receipt = receipt if repeated else _at_rest(client, intent_id)
            text += _describe_end(receipt["end_pose"])
        data = {"ok": receipt["outcome"] == "completed", "repeated": repeated, "receipt": receipt}
        report.set(data, f"Already dispatched, so nothing moved now. {text}" if repeated else text)


@app.command()
def stop(state: State, url: Url = LOCAL, port: Port = None, as_json: JsonFlag = False) -> None:
    """Stop the robot, and latch. Needs no token."""
    with reporting(as_json) as report:
        reply = _connect(url, port, state, None).post("/api/runtime/emergency-stop", {})
        report.set({"ok": True, "persisted": reply["persisted"], "receipt": reply["receipt"]}, reply["message"])


@app.command()
def release(state: State, url: Url = LOCAL, port: Port = None, as_json: JsonFlag = False) -> None:
    """Release the emergency stop. Needs the operator's token."""
    with reporting(as_json) as report:
        reply = _connect(url, port, state, "operator").post("/api/runtime/release", _signature())
        report.set({"ok": True, "receipt": reply["receipt"]}, reply["message"])


@app.command()
def status(state: State, url: Url = LOCAL, port: Port = None, as_json: JsonFlag = False) -> None:
    """Show the bridge's health. Fails unless the link is up and fresh."""
    with reporting(as_json) as report:
        health = _connect(url, port, state, "access").get("/health")["health"]
        text = "{robot_id}: {status} ({link} link, {mode}) {detail}".format_map(health).strip()
        report.set({"ok": health["status"] == "ok", "health": health}, text)


def _connect(url: str, port: int | None, state: Path, role: Role | None) -> "BridgeClient":
    from aisle_bridge.http.client import BridgeClient

    token = os.environ.get("AISLE_TOKEN", "") if role else ""
    if role and not token:
        with suppress(OSError):  # the bridge says so if it needs one
            token = token_path(state, role).read_text()
    return BridgeClient(url if port is None else f"http://127.0.0.1:{port}", token.strip())


def _next(step: str, intent_id: str, client: "BridgeClient", state: Path) -> str:
    """The next command, for the same bridge."""
    words = ["aisle", "intent", step]
    words += ["--url", client.url] * (client.url != os.environ.get("AISLE_URL", LOCAL))
    words += ["--state", str(state)] * (state != Path(os.environ.get("AISLE_STATE") or default_state()))
    return f"Next: {shlex.join([*words, *['--'] * intent_id.startswith('-'), intent_id])}"


def _stored(client: "BridgeClient", intent_id: str, *kinds: str) -> dict[str, Any]:
    records = client.get("/api/intents", intent_id=intent_id)
    for kind in kinds:
        if kind in records:
            return dict(records[kind])
    raise BridgeError("missing-dry-run", f"'{intent_id}' has no dry-run.")


def _confirm(description: str, yes: bool) -> None:
    print(description, file=sys.stderr)
    if not yes:
        print("Approve this motion? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise BridgeError("not-approved", "Not approved. Answer y, or pass --yes.")


def _at_rest(client: "BridgeClient", intent_id: str) -> dict[str, Any]:
    """The receipt, once a simulated robot stands still or has had its time to."""
    from aisle_bridge.intents.clock import wait_until
    from aisle_bridge.intents.end_pose import MAX_STOP_S

    wait_until(lambda: _stored(client, intent_id, "execution")["end_pose"]["at_rest"], MAX_STOP_S, poll_s=0.05)
    return _stored(client, intent_id, "execution")


def _describe_end(pose: dict[str, Any]) -> str:
    when = "came to rest" if pose["at_rest"] else "was stopped"
    place = f"{pose['forward_m']:z.2f} m forward and {pose['left_m']:z.2f} m left"
    return f" The simulated robot {when} {place}, turned by {math.degrees(pose['heading_rad']):z.0f} degrees."


def _submission(evidence: dict[str, Any]) -> dict[str, Any]:
    """Repeats the values that were shown, so that nothing stored since can take their place."""
    return {**evidence["intent"], "dry_run_receipt_id": evidence["dry_run_receipt_id"], **_signature()}


def _signature() -> dict[str, Any]:
    try:
        return {"requester": {"kind": "operator", "id": getpass.getuser()}}
    except (OSError, KeyError):
        return {"requester": {"kind": "operator", "id": str(os.getuid())}}


def _describe(dry_run: dict[str, Any]) -> str:
    intent = dry_run["intent"]
    parameters = " ".join(f"{name}={value}" for name, value in intent["parameters"].items())
    lines = [
        f"Intent:   {intent['intent_id']}, asked by {intent['requested_by']['kind']} {intent['requested_by']['id']}",
        f"Robot:    {intent['robot_id']}",
        f"Motion:   {intent['capability']} {parameters}",
        f"Dry-run:  {dry_run['summary']}",
    ]
    if dry_run["verdict"]["decision"] == "Deny":
        lines.append(f"Hazard:   {dry_run['verdict']['detail']}")
    return "\n".join(lines + [f"See:      {path}" for path in dry_run["artifact_paths"]])
