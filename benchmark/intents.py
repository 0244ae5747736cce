"""The intent bridge over HTTP, as a real `aisle bridge serve` process on the mock link.

Stop: from just before a new connection is opened to the link's `stop`, both read from the monotonic clock. Meanwhile
20 clients poll telemetry without pause and another asks for one dry-run after another. That is done with the kinematic
dry-run, and with one that computes in the bridge's own interpreter for 100 ms, the worst that a link could do. The
baseline is the 50 ms at which MoonRobo's writer polls its outbox.

Execute: the time to the answer, in turns on a ledger with 100 receipts and one with 100,000.

Memory: the peak resident size of the busiest of those processes, and whether any imported Genesis or torch.
"""

import http.client
import json
import multiprocessing
import random
import re
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from aisle_bridge.intents.gate import Gate
from aisle_bridge.intents.ledger import EXECUTION, RECEIPT, Ledger
from aisle_bridge.intents.links.mock import MockLink
from aisle_bridge.intents.profile import load_profile
from aisle_bridge.intents.records import Intent
from aisle_bridge.intents.state import ledger_path, token_path

REFERENCE_POLL_MS = 50
POLLERS, STOPS, EXECUTES = 20, 400, 200
WALK = {"capability": "control.high.walk", "parameters": {"x": "0.1", "duration_ms": "1"}}
BUSY_DRY_RUN = """
import time
from aisle_bridge.intents.links.mock import MockLink
def predict(link, motion, quick=MockLink.predict):
    end = time.monotonic() + 0.1
    while time.monotonic() < end:
        pass
    return quick(link, motion)
MockLink.predict = predict
"""


class Server:
    """A running bridge on the mock link, whose files are in `folder`."""

    def __init__(self, folder: Path, process: subprocess.Popen[bytes]) -> None:
        self.folder, self._pid = folder, process.pid
        while not (found := re.search(r"http://127.0.0.1:(\d+)", self._log())):
            if process.poll() is not None:
                raise RuntimeError(self._log())
            time.sleep(0.05)
        self.port = int(found[1])
        self._token = token_path(folder / "state", "operator").read_text().strip()

    def post(self, path: str, body: dict[str, Any]) -> Any:
        headers = {"content-type": "application/json", "authorization": f"Bearer {self._token}"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST", f"/api/{path}", json.dumps(body).encode(), headers)
            return json.load(connection.getresponse())

    def peak_mb(self) -> float:
        return int(Path(f"/proc/{self._pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024

    def simulators(self) -> set[str]:
        return {line.rpartition("|")[2].strip() for line in self._log().splitlines()} & {"genesis", "torch"}

    def _log(self) -> str:
        return (self.folder / "log").read_text()


@contextmanager
def running(folder: Path, code: str, *arguments: str) -> Iterator[Server]:
    """Runs Python code that starts a bridge with `folder`'s `state` and `mock.yaml`."""
    folder.mkdir(exist_ok=True)
    (folder / "mock.yaml").write_text("log: commands")
    command = [sys.executable, "-X", "importtime", "-c", code, *arguments]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            yield Server(folder, process)
        finally:
            process.terminate()


def serve(folder: Path, prelude: str = "") -> Any:
    options = ["--mode", "control-gated", "--port", "0", "--state", f"{folder}/state"]
    code = f"{prelude}\nfrom aisle_bridge.cli.main import app; app()"
    return running(folder, code, "bridge", "serve", *options, "--mock-script", f"{folder}/mock.yaml")


def poll_telemetry(port: int, answered: Any) -> None:
    request = b"GET /telemetry/latest HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with selectors.DefaultSelector() as selector:
        for _ in range(POLLERS):
            peer = socket.create_connection(("127.0.0.1", port))
            selector.register(peer, selectors.EVENT_READ, peer)
            peer.sendall(request)
        while True:
            for key, _ in selector.select():
                if key.data.recv(65536).endswith(b'"errors":[]}'):
                    answered.value += 1
                    key.data.sendall(request)


def ask_for_dry_runs(server: Server, answered: Any) -> None:
    for number in count():
        answered.value += "dry_run" in server.post("intents/dry-run", WALK | {"intent_id": f"load-{number}"})


def time_stops(label: str, server: Server, stop: Callable[[], object], loaded: bool = True) -> None:
    spawn, chance, sent = multiprocessing.get_context("spawn"), random.Random(0), []
    polls, dry_runs = spawn.RawValue("q"), spawn.RawValue("q")
    with ExitStack() as undo:
        for target, arguments in ((poll_telemetry, (server.port, polls)), (ask_for_dry_runs, (server, dry_runs))):
            if loaded:
                (load := spawn.Process(target=target, args=arguments, daemon=True)).start()
                undo.callback(load.join)
                undo.callback(load.kill)
                while not arguments[1].value and load.is_alive():
                    time.sleep(0.01)
        polls.value, dry_runs.value, began = 0, 0, time.monotonic()
        while len(sent) < STOPS and time.monotonic() < began + 12:
            time.sleep(chance.uniform(0.002, 0.012))
            sent.append(time.monotonic())
            stop()
            server.post("runtime/release", {})
        seconds = time.monotonic() - began
    reached = [json.loads(line)["monotonic_s"] for line in (server.folder / "commands").read_text().splitlines()]
    delays = [(min(at for at in reached if at >= start) - start) * 1000 for start in sent]
    p99 = statistics.quantiles(delays, n=100, method="inclusive")[98]
    print(
        f"stop, {label}: median {statistics.median(delays):.2f} ms, p99 {p99:.2f} ms = {p99 / REFERENCE_POLL_MS:.3f} "
        f"of the reference's poll (target 0.1); {len(sent)} stops, {polls.value / seconds:.0f} polls/s, "
        f"{dry_runs.value / seconds:.0f} dry-runs/s"
    )


def fill(folder: Path, receipts: int) -> None:
    profile = load_profile("e1")
    gate = Gate(profile, MockLink(profile))
    with serve(folder):  # a first start makes the folder, with the stop released
        pass
    with closing(Ledger(ledger_path(folder / "state"))) as ledger:
        for first in range(0, receipts, 5000):
            entries = []
            for number in range(first, min(first + 5000, receipts)):
                name = random.Random(number).randbytes(8).hex()
                intent = Intent.model_validate(WALK | {"intent_id": name, "robot_id": profile.id})
                entries.append((RECEIPT, EXECUTION)[number % 2].entry(name, gate.receipt(intent, f"receipt-{name}", 0)))
            ledger.put(*entries)


def time_executes(small: Server, large: Server) -> None:
    times: dict[Server, list[float]] = {small: [], large: []}
    for _ in range(EXECUTES):
        for server, taken in times.items():
            asked = WALK | {"intent_id": random.randbytes(8).hex()}
            server.post("intents/dry-run", asked)
            server.post("intents/approve", asked)
            began = time.perf_counter()
            reply = server.post("intents/execute", asked)
            taken.append((time.perf_counter() - began) * 1000)
            if "dispatch_path" not in reply:
                raise RuntimeError(reply["message"])
    few, many = (statistics.median(taken) for taken in times.values())
    print(f"execute: median {few:.2f} ms with 100 receipts, {many:.2f} ms with 100,000 = {many / few:.2f} (target 1)")


def main() -> None:
    peaks, simulators = [], set()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for label, prelude, loaded in (
            ("idle", "", False),
            ("20 pollers and kinematic dry-runs", "", True),
            ("20 pollers and a dry-run that holds the interpreter", BUSY_DRY_RUN, True),
        ):
            with serve(folder / label, prelude) as server:
                time_stops(label, server, lambda: server.post("runtime/emergency-stop", {}), loaded)
                peaks.append(server.peak_mb())
                simulators |= server.simulators()
        fill(folder / "small", 100)
        fill(folder / "large", 100_000)
        with serve(folder / "small") as small, serve(folder / "large") as large:
            time_executes(small, large)
            peaks.append(large.peak_mb())
            simulators |= large.simulators()
    print(
        f"memory: {max(peaks):.0f} MB at the peak (target 150); simulators imported: {', '.join(simulators) or 'none'}"
    )


if __name__ == "__main__":
    main()
