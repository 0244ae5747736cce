"""MoonRobo's own sequence, from its supervisor's command to the receipt, with files and requests as it builds them."""

import json
import subprocess
import sys
import time
import tomllib

import pytest

from intents.rig import ROBOT, ROOT, WALK, announced_url, client, collecting, wait_for, write_profile

INTENT = {
    "intent_id": "intent-message-cli-message",
    "robot_id": ROBOT,
    "capability": WALK,
    "parameters": {"x": "0.10", "yaw": "0.00", "duration_ms": "1000"},
    "requested_by": {"kind": "operator", "id": "cli"},
}


def review(product, now_ms):
    """The two files of a reviewed task message. Their time is the message's, which the command line gives as 0."""
    tail = f"{INTENT['intent_id']}-{now_ms}"
    names = {key: INTENT[key] for key in ("intent_id", "robot_id", "capability")}
    common = {"dry_run_receipt_id": f"dry-run-{tail}", "intent": INTENT, "created_at_ms": now_ms}
    dry_run = {
        "source_receipt_id": f"receipt-{INTENT['intent_id']}-dry-run",
        "bridge_id": "sdk-e1",
        "verdict": names | {"decision": "DryRunRequired", "reason": "DryRunMissing", "detail": "needs a dry-run"},
        "summary": "Captured for review.",
        "artifact_paths": [],
    }
    approval = {"approval_id": f"approval-{tail}", "approved_by": INTENT["requested_by"], "note": "Reviewed."}
    for kind, record in (("dry-run", dry_run), ("approval", approval)):
        (product / f"{kind}s").mkdir(0o755, parents=True)
        (product / f"{kind}s/{kind}-{tail}.json").write_text(json.dumps(common | record, indent=2))


def post(http, path, request_id, operation, now_ms, **more):
    fields = {"request_id": request_id, "bridge_id": "sdk-e1", "robot_id": ROBOT, "operation": operation}
    body = json.dumps(fields | {"issued_at_ms": now_ms, "parameters": {}} | more)
    reply = http.post(path, content=body, headers={"Content-Type": "application/json; charset=utf-8"})
    return reply.raise_for_status().json()


@pytest.mark.parametrize(("book", "suite", "now_ms"), [("examples/e1", "examples/e1", "0"), ("books/lab", ".", "3100")])
def test_its_supervisor_starts_the_bridge_and_its_reviewed_walk_gets_a_receipt(tmp_path, book, suite, now_ms):
    (tmp_path / book).mkdir(parents=True)
    write_profile(tmp_path / book / "robot.json", telemetry_freshness_ms=5000)
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    module, _, name = scripts["moonrobo-sdk-e1-bridge"].partition(":")
    program = [sys.executable, "-c", f"from {module} import {name}; {name}()"]
    arguments = ["serve", book, "127.0.0.1", "0", "snapshot.json", "control-gated", "command.json"]
    place = {"cwd": tmp_path, "env": {"HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}}

    def command():
        return json.loads((tmp_path / "command.json").read_text())

    with (
        collecting(tmp_path / "snapshot.json"),
        subprocess.Popen([*program, *arguments], stderr=subprocess.PIPE, text=True, **place) as server,
    ):
        try:
            with client(announced_url(server)) as http:
                assert http.get("/health").json()["health"]["status"] == "ok"
                contract, frame = http.get("/contract").json(), http.get("/telemetry/latest").json()["telemetry"]
                assert {(each["robot_id"], each["bridge_id"]) for each in (contract, frame)} == {(ROBOT, "sdk-e1")}
                assert [each["enabled"] for each in contract["routes"] if each["can_move_hardware"]] == [True] * 2
                request_id = f"request-execute-{INTENT['intent_id']}-{now_ms}"
                execute = (http, "/intents/execute", request_id, "ExecuteIntent", now_ms)
                assert post(*execute, intent=INTENT)["code"] == "missing-dry-run"

                review(tmp_path / suite / ".moonsuite/products/moonrobo", now_ms)
                dispatched_ms = time.time_ns() // 10**6
                reply = post(*execute, intent=INTENT)
                assert (reply["status"], reply["receipt"]["status"]) == ("Accepted", "Executed"), reply["message"]
                assert (command()["action"], command()["vertical"]) == ("WALK", 0.1)
                feedback, echo = reply["telemetry"], reply["telemetry"]["operator_input"]
                assert not feedback["errors"] and int(feedback["captured_at_ms"]) >= dispatched_ms
                assert (echo["command_bridge_request_id"], echo["command_yaw"]) == (request_id, "0.00")

                records = {"url": "/api/intents", "params": {"intent_id": INTENT["intent_id"]}}
                wait_for(lambda: http.get(**records).json()["execution"]["outcome"] == "completed" or time.sleep(0.1))
                assert command()["action"] == "DEFAULT"
                stopped = post(http, "/emergency/stop", "request-stop", "EmergencyStop", now_ms)
                assert stopped["receipt"]["receipt_id"] == "receipt-request-stop-emergency-executed"
        finally:
            server.terminate()
            server.communicate(timeout=60)  # Python exits with 120 if its last lines meet a closed pipe
    assert server.returncode == 0
