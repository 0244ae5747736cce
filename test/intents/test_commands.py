"""`aisle bridge` and `aisle intent` against a real server process."""

import fcntl
import io
import json
import logging
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import httpx
import psutil
import pytest
from typer.testing import CliRunner

from aisle_bridge.cli.main import app
from aisle_bridge.intents import logs
from aisle_bridge.intents.one_time_codes import OneTimeCode
from aisle_bridge.intents.records import RequestInfo
from intents.rig import AISLE, ENDLESS, OPERATOR, ROOT, announced_url, client, launch, wait_for, walk, write_profile


@pytest.fixture
def serve(tmp_path, monkeypatch):
    (tmp_path / "mock.yaml").write_text("log: commands")
    monkeypatch.setenv("AISLE_STATE", str(tmp_path / "a state's folder"))
    options = ["--profile", write_profile(tmp_path / "p.json"), "--mock-script", tmp_path / "mock.yaml"]

    @contextmanager
    def serve(prefix=()):
        with launch("--mode", "control-gated", *options, prefix=prefix) as process:
            try:
                process.url = announced_url(process)
                monkeypatch.setenv("AISLE_URL", process.url)
                yield process
            finally:
                process.terminate()

    return serve


def aisle(*arguments, answer=""):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], input=answer, catch_exceptions=False)
    data = json.loads(result.stdout)
    assert result.exit_code == (0 if data["ok"] else 1)
    return data | {"shown": result.stderr}


def commands(folder):
    log = folder / "commands"
    return [json.loads(line)["command"] for line in log.read_text().splitlines()] if log.exists() else []


def test_the_flow_in_three_commands(serve, tmp_path):
    with serve():
        name = aisle("intent", "dry-run", "walk", "--x", "0.2", "--duration-ms", 50)["intent_id"]
        assert aisle("intent", "approve", name, answer="n\n")["error"]["code"] == "not-approved"
        assert aisle("intent", "approve", name, "-y", "--state", tmp_path)["error"]["code"] == "operator-token-required"
        assert aisle("intent", "execute", name)["error"]["code"] == "missing-approval"
        approved = aisle("intent", "approve", name, answer="y\n")
        assert approved["ok"] and "x=0.2 duration_ms=50" in approved["shown"] and "0.010 m forward" in approved["shown"]
        assert aisle("intent", "execute", name)["receipt"]["outcome"] == "completed"
        assert aisle("intent", "execute", name)["repeated"]
        assert commands(tmp_path) == ["start", "stop"]
        assert aisle("intent", "stop")["ok"] and aisle("intent", "status")["health"]["stop_latched"]
        assert aisle("intent", "dry-run", "run")["error"]["code"] == "stop-latched"
        assert aisle("intent", "release")["ok"] and aisle("intent", "dry-run", "run", "--id", "b")["ok"]
        assert aisle("intent", "refuse", "b")["ok"]
        assert aisle("intent", "execute", "b")["error"]["code"] == "operator-refused"
    assert aisle("intent", "stop")["error"]["code"] == "unreachable"
    assert aisle("bridge", "receipts", "--intent", name)["receipts"][-1]["outcome"] == "completed"
    assert aisle("bridge", "export", tmp_path / "out")["records"] > 10


@pytest.mark.parametrize(
    ("victim", "number", "outcome"),
    [
        ("bridge", signal.SIGTERM, "deactivated"),
        ("bridge", signal.SIGKILL, "interrupted"),
        ("client", signal.SIGINT, "emergency-stop"),
    ],
)
def test_a_signal_during_a_motion_ends_in_a_stop(serve, tmp_path, victim, number, outcome):
    with serve() as server:
        aisle("intent", "dry-run", "walk", "--id", "a", "--duration-ms", ENDLESS)
        aisle("intent", "approve", "a", "--yes")
        with subprocess.Popen([*AISLE, "intent", "execute", "a"], cwd=ROOT) as executing:
            wait_for(lambda: commands(tmp_path))
            (server if victim == "bridge" else executing).send_signal(number)
            assert executing.wait(20) == 1
    if number == signal.SIGKILL:
        with serve():
            assert aisle("intent", "execute", "a")["repeated"]
    assert aisle("bridge", "receipts", "--intent", "a")["receipts"][-1]["outcome"] == outcome
    assert commands(tmp_path)[:2] == ["start", "stop"] and commands(tmp_path).count("start") == 1


def test_a_log_that_nobody_reads_holds_up_no_stop(serve):
    with serve() as server, client(server.url) as http:
        room = fcntl.fcntl(server.stderr, fcntl.F_SETPIPE_SZ, 1)
        for _ in range(room // 80):  # each logs a longer line than that
            assert http.post("/emergency/stop").json()["status"] == "Accepted"


@pytest.mark.parametrize(
    "start",
    [
        b"POST /intents/execute HTTP/1.1\r\n",
        b"POST /intents/execute HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n",
    ],
    ids=["headers", "body"],
)
def test_more_unfinished_requests_than_there_are_descriptors_leave_room_for_a_stop(serve, tmp_path, start):
    with serve(prefix=["sh", "-c", 'ulimit -n 200 && exec "$@"', "-"]) as server, ExitStack() as peers:
        http = peers.enter_context(client(server.url))
        for _ in range(500):
            peers.enter_context(socket.create_connection(("127.0.0.1", http.base_url.port))).sendall(start)
        assert http.post("/emergency/stop", timeout=4).json()["status"] == "Accepted"
        assert "stop" in commands(tmp_path) and psutil.Process(server.pid).num_fds() < 120


def test_the_log_is_bounded_and_says_how_much_it_left_out(monkeypatch):
    written = io.StringIO()
    handler = logs.BoundedLogHandler(logging.StreamHandler(written))
    for _ in range(5000):
        handler.handle(logging.makeLogRecord({"msg": "x" * 10_000}))
    handler.flush()
    assert len(written.getvalue()) < 1_000_000
    monkeypatch.setattr(logs, "LINES_PER_S", 1e9)
    handler.handle(logging.makeLogRecord({"msg": "later"}))
    wait_for(lambda: written.getvalue().endswith("earlier lines were left out) later\n"))


def test_a_code_is_printed_only_for_a_dry_run_that_was_shown_and_is_not_the_token(rig, monkeypatch):
    monkeypatch.setenv("AISLE_STATE", str(rig.state))
    assert aisle("intent", "code", "a", "-y")["error"]["code"] == "missing-dry-run"
    rig.bridge.dry_run(walk(), RequestInfo())
    assert aisle("intent", "code", "a", answer="n\n")["error"]["code"] == "not-approved"
    issued = aisle("intent", "code", "a", answer="y\n")
    assert "balance and obstacles are not checked" in issued["shown"] and rig.token not in str(issued)
    assert rig.bridge.approve(walk(), RequestInfo(), OneTimeCode(issued["code"])).approval
    rig.stop()
    assert not rig.bridge.release(OPERATOR, OneTimeCode(aisle("intent", "code", "--release")["code"])).error


def test_each_step_names_the_next_for_the_same_bridge(serve, tmp_path, monkeypatch):
    with serve() as server:
        monkeypatch.delenv("AISLE_URL")
        monkeypatch.delenv("AISLE_STATE")
        words = ["intent", "dry-run", "walk", "--duration-ms", "1", "--id=-a b", "--url", server.url]
        words += ["--state", str(tmp_path / "a state's folder")]
        for _ in range(2):
            printed = CliRunner().invoke(app, words, input="y\n").stdout
            words = shlex.split(printed.partition("Next: aisle ")[2])
            assert server.url in words
        assert "Completed" in CliRunner().invoke(app, words).stdout


def test_the_supervisor_s_script_starts_and_stops_the_bridge(serve):
    with serve() as server, client(server.url) as http:
        script = http.get("/api/runtime/supervisor/script").text
        manifest = http.get("/api/bridge/sidecar").json()
        assert manifest["status"]["ready_for_execution"] and http.get("/api/runtime/supervisor").json()["ready"]
    with subprocess.Popen(["sh", "-c", script]) as supervisor:
        try:
            wait_for(lambda: aisle("intent", "status")["ok"])
            children = psutil.Process(supervisor.pid).children()
            assert manifest["spec"]["command"] == children[0].cmdline()
        finally:
            supervisor.terminate()
    assert supervisor.returncode == 0
    with pytest.raises(httpx.ConnectError), client(server.url) as http:
        http.get("/health")


def test_the_default_is_read_only(tmp_path):
    with launch("--state", tmp_path) as server, client(announced_url(server)) as http:
        try:
            assert http.get("/contract").json()["read_only"]
        finally:
            server.terminate()


def test_the_service_imports_no_simulator():
    check = "import sys, aisle_bridge.cli.main, aisle_bridge.http.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], cwd=ROOT, text=True).split()
    assert "fastapi" in loaded and not {"genesis", "torch", "rclpy"} & set(loaded)
