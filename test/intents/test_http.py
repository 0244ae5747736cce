import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from aisle_bridge.http import app, connections
from intents.rig import ENDLESS, ROBOT, WALK, Rig, client, envelope, wait_for, walk

JSON = {"content-type": "application/json; charset=utf-8"}
ALWAYS = {"request_id", "bridge_id", "robot_id", "operation", "status", "message", "capabilities", "errors"}


def decoded(response):
    """The reply, held to what MoonRobo's client can decode: 200, no nulls, and times as decimal strings."""

    def check(fields):
        assert None not in fields.values()
        assert all(value.isdecimal() for key, value in fields.items() if key.endswith("_at_ms"))
        return fields

    assert response.status_code == 200, response.text
    return json.loads(response.text, object_hook=check)


def test_the_stock_client_s_conversation(rig, http):
    routes = {each["operation"]: each for each in decoded(http.get("/contract"))["routes"]}
    assert len(routes) == 10 and routes["ExecuteIntent"]["enabled"] and routes["EmergencyStop"]["can_move_hardware"]
    for path, key in (("/health", "health"), ("/metadata", "metadata"), ("/telemetry/latest", "telemetry")):
        reply = decoded(http.get(path))
        assert reply["status"] == "Accepted" and reply.keys() >= ALWAYS | {key}
        assert http.head(path).status_code == 200
    assert WALK in [each["id"] for each in decoded(http.get("/capabilities"))["capabilities"]]

    request = envelope("ExecuteIntent", walk(x="0.10"))
    refused = decoded(http.post("/intents/execute", json=request))
    assert (refused["status"], refused["receipt"]["status"]) == ("Rejected", "WaitingForDryRun")
    rig.prepare(walk())
    reply = decoded(http.post("/intents/execute", content=json.dumps(request), headers=JSON))
    assert (reply["status"], reply["operation"], reply["request_id"]) == ("Accepted", "ExecuteIntent", "r")
    assert (reply["receipt"]["receipt_id"], reply["receipt"]["status"]) == ("receipt-a-bridge-accepted", "Executed")
    echo = reply["telemetry"]["operator_input"]
    assert (echo["command_x"], echo["command_bridge_request_id"], "command_yaw" in echo) == ("0.10", "r", False)

    reply = decoded(http.post("/emergency/stop", json=envelope("EmergencyStop")))
    assert reply["receipt"]["receipt_id"] == "receipt-r-emergency-executed"
    assert reply["telemetry"]["operator_input"]["command_intent_id"] == "intent-r-emergency-stop"
    assert decoded(http.post("/intents/execute", json=request))["receipt"]["outcome"] == "emergency-stop"


def test_read_only_rejects_and_says_so_in_its_contract(tmp_path):
    with closing(Rig(tmp_path, "read-only")) as rig:
        http = rig.serve()
        disabled = [each["operation"] for each in http.get("/contract").json()["routes"] if not each["enabled"]]
        assert disabled == ["ExecuteIntent", "EmergencyStop"]
        for path, operation in zip(("/intents/execute", "/emergency/stop"), disabled, strict=True):
            reply = decoded(http.post(path, json=envelope(operation, walk())))
            assert (reply["status"], reply["code"]) == ("Rejected", "read-only")
    assert rig.commands == []


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("/intents/execute", envelope("ExecuteIntent", walk(), bridge_id="x"), (400, "Error", "bridge-mismatch")),
        ("/intents/execute", envelope("ExecuteIntent", walk(robot_id="x")), (400, "Error", "robot-mismatch")),
        ("/intents/execute", envelope("ExecuteIntent"), (400, "Error", "missing-intent")),
        ("/intents/execute", envelope("ExecuteIntent", walk(capability="x")), (400, "Error", "unsupported-capability")),
        ("/intents/execute", envelope("DryRunIntent", walk()), (400, "Rejected", "operation-mismatch")),
        ("/intents/execute", envelope("ExecuteIntent", walk(x=9)), (200, "Rejected", "motion-limit-exceeded")),
        ("/intents/execute", {}, (400, None, "decode-request")),
        ("/sessions/observe", envelope("StartObserve"), (400, "Error", "missing-session")),
        ("/sessions/s/stop", envelope("StopSession", session_id="t"), (400, "Error", "session-mismatch")),
        ("/sessions/s/stop", envelope("StopSession", session_id="s"), (200, "Rejected", "observation-not-active")),
        ("/health", {}, (404, None, "not-found")),
        ("/api/bridge/sidecar", {}, (405, None, "method-not-allowed")),
        ("/api/intents/evaluate", walk().wire() | {"intent_id": "\x1b[2J"}, (400, None, "decode-intent-submission")),
        ("/api/intents/evaluate", walk().wire() | {"robot_id": "r" * 201}, (400, None, "decode-intent-submission")),
        ("/api/intents/dry-run", walk(x=9).wire(), (400, None, "dry-run-not-required")),
        ("/api/intents/approve", walk().wire(), (403, None, "operator-token-required")),
        ("/api/intents/execute", walk().wire(), (400, None, "missing-dry-run")),
        ("/api/intents/execute", walk(x=9).wire(), (400, None, "not-ready-for-execution")),
    ],
)
def test_each_mistake_has_its_status_and_code(http, path, body, expected):
    response = http.post(path, json=body)
    assert (response.status_code, response.json().get("status"), response.json()["code"]) == expected


def test_the_host_flow_names_evidence_by_the_caller_s_clock_and_trusts_none_of_its_claims(rig, http):
    asked = walk().wire() | {"robot_id": "", "now_ms": "7", "telemetry_age_ms": 0, "developer_gate": True}
    rig.script(age_ms=999)
    assert decoded(http.post("/api/intents/evaluate", json=asked))["result"]["verdict"]["reason"] == "StaleTelemetry"
    rig.script()
    assert decoded(http.post("/api/intents/evaluate", json=asked))["result"]["next_action"] == "CollectDryRun"
    assert decoded(http.post("/api/intents/dry-run", json=asked))["result"]["next_action"] == "RequestApproval"
    asked["dry_run_receipt_id"] = "dry-run-a-7"
    approved = decoded(http.post("/api/intents/approve", json=asked, headers={"authorization": f"Bearer {rig.token}"}))
    assert approved["result"]["next_action"] == "Execute" and int(approved["approval"]["created_at_ms"]) > 10**12
    reply = decoded(http.post("/api/intents/execute", json=asked | {"approval_id": "approval-a-7"}))
    assert reply["bridge_response"]["status"] == reply["bridge_dispatch"]["status"] == "Accepted"
    assert decoded(http.post("/api/runtime/emergency-stop"))["persisted"]
    assert decoded(http.get("/api/intents", params={"intent_id": "a"}))["execution"]["outcome"] == "emergency-stop"


def test_a_session_stores_the_frames_that_it_is_given(http):
    frame = http.get("/telemetry/latest").json()["telemetry"]
    assert decoded(http.post("/api/sessions/observe", json={"session_id": "s"}))["session"]["status"] == "Active"
    assert http.post("/api/sessions/observe", json={"session_id": "s"}).json()["code"] == "observation-not-allowed"
    assert decoded(http.post("/api/sessions/s/frames", json=frame))["session"]["telemetry_frame_count"] == 2
    for change, expected in (
        ({}, "duplicate-telemetry-frame"),
        ({"robot_id": "x"}, "frame-robot-mismatch"),
        ({"bridge_id": "x"}, "frame-bridge-mismatch"),
    ):
        assert http.post("/api/sessions/s/frames", json=frame | change).json()["code"] == expected
    session = decoded(http.post("/api/sessions/s/stop", json={"telemetry_frame_count": 99}))["session"]
    assert (session["status"], session["telemetry_frame_count"]) == ("Stopped", 2)
    assert http.post("/api/sessions/s/frames", json=frame).json()["code"] == "observation-not-active"


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/sessions/observe", envelope("StartObserve", session_id="open"), "observation-not-allowed"),
        ("/sessions/observe", envelope("StartObserve"), "missing-session"),
        ("/sessions/s/stop", envelope("StopSession", session_id="s"), "observation-not-active"),
        ("/api/sessions/observe", {"session_id": "open"}, "observation-not-allowed"),
        ("/api/sessions/%1B/stop", {}, "observation-not-active"),
    ],
)
def test_a_refused_session_call_leaves_a_receipt(http, path, body, cause):
    http.post("/api/sessions/observe", json={"session_id": "open"})
    receipt = http.post(path, json=body).json()["receipt"]
    assert (receipt["status"], receipt["verdict"]["code"]) == ("Denied", cause)
    assert http.get("/api/receipts").json()["receipts"][0] == receipt


def test_a_session_with_any_id_can_be_stopped(http):
    for path, operation in (("/sessions/observe", "StartObserve"), ("/sessions/lab%2F1%3F/stop", "StopSession")):
        assert decoded(http.post(path, json=envelope(operation, session_id="lab/1?")))["status"] == "Accepted"


def test_the_document_s_form_is_accepted_and_served(rig, http):
    intent = {"intentId": "a", "robotId": ROBOT, "capability": WALK, "requestedBy": {"kind": "moontown", "id": "m"}}
    intent["parameters"] = {"x": 0.1, "durationMs": ENDLESS}
    assert decoded(http.post("/intents/dry-run", json=intent))["dry_run"]["intent"]["parameters"] == walk().parameters
    approved = decoded(http.post("/api/intents/approve", json=intent, headers={"authorization": f"Bearer {rig.token}"}))
    assert approved["approval"]["approved_by"]["id"] == "m"
    both = intent | {"parameters": intent["parameters"] | {"duration_ms": 5}}
    assert http.post("/intents/execute", json=both).json()["code"] == "invalid-parameter"
    assert (
        http.post("/intents/execute", json=envelope("ExecuteIntent") | {"intent": intent}).json()["status"]
        == "Accepted"
    )
    health, frame = (http.get(path, params={"form": "document"}).json() for path in ("/health", "/telemetry/latest"))
    assert health["capabilitiesHash"].startswith("sha256:") and health["lastTelemetryAt"].endswith("Z")
    assert frame["imu"]["linearAcceleration"] == [0, 0, 9.8] and frame["capturedAt"].endswith("Z")


def test_a_dead_link_is_reported_not_smoothed(rig, http):
    rig.script(fail={"telemetry": "bus off"})
    assert (http.get("/telemetry/latest").status_code, http.get("/telemetry/latest").json()["message"]) == (
        500,
        "bus off",
    )
    assert decoded(http.get("/health"))["health"]["mode"] == "unavailable"
    assert decoded(http.get("/api/runtime/supervisor"))["status"] == "blocked"
    assert decoded(http.post("/emergency/stop"))["status"] == "Accepted"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://page.example"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "http://rebound.example", "host": "rebound.example", "sec-fetch-site": "same-origin"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "rebound.example:5391"}, 403),
        ({"host": "localhost.rebound.example"}, 403),
        ({"content-type": "text/plain"}, 415),
    ],
)
def test_a_web_page_cannot_call_it(rig, http, headers, status):
    body = json.dumps(envelope("ExecuteIntent", rig.prepare(walk())))
    assert http.post("/intents/execute", content=body, headers=JSON | headers).status_code == status
    if status == 403:
        with client(http.base_url) as newcomer:
            assert newcomer.post("/emergency/stop", headers=headers).status_code == 403
        assert http.get("/telemetry/latest", headers=headers).status_code == 403
        assert http.post("/emergency/stop", headers=headers).status_code == 403
    assert rig.commands == []


def test_beyond_loopback_all_but_the_stop_needs_a_token_and_that_token_cannot_approve(rig, monkeypatch):
    assert app.is_loopback("127.0.0.1") and not any(map(app.is_loopback, ("0.0.0.0", "::", "", "robot.example")))
    monkeypatch.setattr(app, "is_loopback", lambda host: False)
    http = rig.serve()
    access = {"authorization": f"Bearer {(rig.state / 'access.token').read_text().strip()}"}
    for path in ("/health", "/openapi.json", "/api/runtime/supervisor/script"):
        assert (http.get(path).status_code, http.get(path, headers=access).status_code) == (401, 200)
    assert http.post("/api/intents/dry-run", json=walk().wire(), headers=access).status_code == 200
    assert http.post("/api/intents/approve", json=walk().wire(), headers=access).status_code == 403
    assert (http.get("/").status_code, http.get("/api/operator").status_code) == (200, 401)
    rebound = {"origin": "http://rebound.example", "host": "rebound.example"}
    assert http.post("/emergency/stop", headers=rebound).status_code == 403 and rig.commands == []
    assert http.post("/emergency/stop").status_code == 200
    assert http.post("/api/runtime/release", headers=access).status_code == 403


BAD_BODIES = [
    b"{",
    b"\xff\xfe",
    b'"\\ud800"',
    b"[" * 30_000,
    b'{"a":' * 5000,
    b"9" * 60_000,
    b"[]",
    b" " * 70_000 + b"{",
]


def test_bad_bodies_get_a_4xx_on_every_route(rig, http):
    paths = [path for path, methods in http.get("/openapi.json").json()["paths"].items() if "post" in methods]
    assert len(paths) == 15
    for path in paths:
        for body in BAD_BODIES:
            response = http.post(path, content=body, headers=JSON)
            assert response.is_client_error and len(response.text) < 2000, (path, body[:9])
    assert "start" not in rig.commands


def test_an_oversized_body_is_refused_before_it_has_arrived(http):
    with socket.create_connection(("127.0.0.1", http.base_url.port), timeout=20) as peer:
        peer.sendall(b"POST /intents/execute HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n")
        peer.sendall(bytes(70_000))
        assert b" 413 " in peer.recv(100)


@pytest.mark.parametrize("body", [b"{", b'{"robot_id": "other"}', b"x" * 70_000], ids=range(3))
def test_a_stop_with_a_bad_body_still_stops(rig, http, body):
    rig.execute(rig.prepare(walk()))
    response = http.post("/emergency/stop", content=body)
    assert response.status_code == 400 and "Stopped" in response.json()["message"]
    assert rig.ended().outcome == "emergency-stop"


def test_a_stop_does_not_wait_for_its_body(rig, http):
    with socket.create_connection(("127.0.0.1", http.base_url.port)) as peer:
        peer.sendall(b"POST /emergency/stop HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
        wait_for(lambda: "stop" in rig.commands, seconds=4)


def test_a_stop_is_not_honoured_before_its_last_header_could_show_a_web_page(rig, http):
    with socket.create_connection(("127.0.0.1", http.base_url.port), timeout=20) as peer:
        peer.sendall(b"POST /emergency/stop HTTP/1.1\r\nHost: localhost\r\n")
        assert http.get("/health").is_success
        peer.sendall(b"Origin: http://page.example\r\n\r\n")
        assert b" 403 " in peer.recv(100)
    assert rig.commands == []


def test_a_connection_that_never_finishes_its_headers_is_closed(rig, monkeypatch):
    monkeypatch.setattr(connections, "HEADERS_S", 0.2)
    port = rig.serve().base_url.port
    for before in (b"", b"GET /none HTTP/1.1\r\nHost: localhost\r\n\r\n"):
        with socket.create_connection(("127.0.0.1", port), timeout=4) as peer:
            peer.sendall(before + b"GET /health HTTP/1.1\r\n")
            assert peer.makefile("rb").read().count(b"HTTP/1.1 ") == bool(before)


def test_a_stop_works_on_a_connection_that_is_already_open(rig, http):
    assert http.get("/health").is_success and http.post("/emergency/stop").is_success
    assert rig.bridge.health().stop_latched


def test_a_stop_overtakes_more_dry_runs_than_there_are_threads(rig, http):
    predict, held, proceed = rig.link.predict, [], threading.Event()
    rig.link.predict = lambda motion: (held.append(1), proceed.wait(60), predict(motion))[-1]
    with ThreadPoolExecutor(45) as pool:
        for number in range(45):
            pool.submit(http.post, "/api/intents/dry-run", json=walk(str(number)).wire())
        try:
            wait_for(lambda: len(held) >= 40)
            assert decoded(http.post("/emergency/stop"))["status"] == "Accepted"
        finally:
            proceed.set()


def test_fifty_concurrent_requests_move_once(rig, http):
    request = envelope("ExecuteIntent", rig.prepare(walk()))
    with ThreadPoolExecutor(50) as pool:
        replies = list(pool.map(lambda _: decoded(http.post("/intents/execute", json=request)), range(50)))
    assert {reply["receipt"]["receipt_id"] for reply in replies} == {"receipt-a-bridge-accepted"}
    assert rig.commands == ["start"]
