"""Scenarios that need a process of their own: `python -m intents.disasters NAME FOLDER`."""

import itertools
import json
import os
import random
import resource
import signal
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from aisle_bridge.intents.ledger import EXECUTION, LedgerReader
from aisle_bridge.intents.links.mock import MockLink, MockScript
from aisle_bridge.intents.links.snapshot import SnapshotLink
from aisle_bridge.intents.records import RequestInfo
from intents.rig import PROFILE, Rig, code, snapshot, wait_for, walk


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def work_until_killed(folder, first, ready):
    """Runs the whole flow in a loop, and notes each answer once it has it. It retries the last life's intent."""
    os.write(ready, b".")
    rig = Rig(folder / "state", link=MockLink(PROFILE, MockScript(log=folder / "commands")))
    notes = os.open(folder / "answers", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def note(step, answer=None):
        records = answer and answer.stored and not answer.repeated and [answer.receipt, answer.dry_run, answer.approval]
        ids = [next(iter(record.wire().values())) for record in records or () if record]
        os.write(notes, json.dumps({"number": number, "step": step, "ids": ids}).encode() + b"\n")
        os.write(ready, b".")

    for number in itertools.count(first):
        intent = walk(str(number), duration_ms=2)
        note("releasing")
        note("released", rig.release())
        note("dry-run", rig.bridge.dry_run(intent, RequestInfo()))
        note("approve", rig.bridge.approve(intent, RequestInfo(), rig.token))
        note("execute", rig.execute(intent))
        if number % 3 == 0:
            note("stop", rig.stop())
            time.sleep(0.002)
        wait_for(lambda: not rig.bridge.health().moving)


def kills(folder):
    chance, latched, first = random.Random(1), 0, 0
    Rig(folder / "warm-up").close()
    for _ in range(200):
        listening, ready = os.pipe()
        if (child := os.fork()) == 0:
            try:
                work_until_killed(folder, first, ready)
            except BaseException:
                sys.excepthook(*sys.exc_info())
            os._exit(1)
        os.close(ready)
        # Counted in steps, so that a slow machine gets as far as a fast one. One in ten dies while starting.
        steps, answered = chance.randint(1, 16) * (chance.random() < 0.9), folder / "answers"
        for _ in range(steps + 1):
            os.read(listening, 1)
        time.sleep(chance.uniform(0, 0.004 if steps else 0.03))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        os.close(listening)
        last = (lines(answered) or [{"number": 0, "step": ""}])[-1]
        if last["step"] == "stop":
            assert not (folder / "state/motion.permit").exists()
            latched += 1
        first = last["number"]

    Rig(folder / "state", link=MockLink(PROFILE, MockScript(log=folder / "commands"))).close()
    with closing(LedgerReader(folder / "state/ledger.sqlite")) as ledger:
        rows = list(ledger.rows())
        assert not ledger.unfinished(EXECUTION)
    assert {name for answer in lines(folder / "answers") for name in answer["ids"]} <= {row[2] for row in rows}
    receipts = {subject: json.loads(body) for _, kind, _, subject, body in rows if kind == "execution"}
    commands = lines(folder / "commands")
    started = [each["intent_id"] for each in commands if each["command"] == "start"]
    assert len(started) == len(set(started)) and set(started) <= set(receipts)
    assert "start start" not in " ".join(each["command"] for each in commands) and commands[-1]["command"] == "stop"
    assert all(each["status"] == "Failed" for each in receipts.values() if each["outcome"] != "completed")
    assert {name for name, each in receipts.items() if each["outcome"] == "completed"} <= set(started)
    interrupted = sum(each["outcome"] == "interrupted" for each in receipts.values())
    print(json.dumps({"motions": len(started), "interrupted": interrupted, "latched": latched}))


def disk_failure(folder, fail, mend):
    """The outbox shares the failing disk with the ledger."""
    (folder / "snapshot").write_text(snapshot())
    limits = PROFILE.limits.model_copy(update={"telemetry_freshness_ms": 10**6})

    def connect():
        link = SnapshotLink(PROFILE.model_copy(update={"limits": limits}), folder / "snapshot", folder / "outbox")
        link.frame = MockLink(PROFILE).frame
        return Rig(folder / "state", link=link)

    rig = connect()
    first, second = rig.prepare(walk("a")), rig.prepare(walk("b"))

    fail()
    for _ in range(3):  # SQLite first fills the pages that it already has
        rig.bridge.evaluate(first, RequestInfo())
    assert code(rig.execute(first)) == "storage-failed" and lines(folder / "outbox")[0]["action"] == "DEFAULT"
    mend()
    assert code(rig.execute(first)) == "ok" and lines(folder / "outbox")[0]["action"] == "WALK"

    fail()
    stops = rig.stop(), rig.stop()
    assert [code(stop) for stop in stops] == ["ok", "ok"] and not stops[1].stored
    assert "not stored yet" in stops[1].message and stops[1].receipt in rig.bridge.ledger.receipts(5)
    with closing(LedgerReader(rig.state / "ledger.sqlite")) as reader:
        assert reader.receipts(5)
    assert lines(folder / "outbox")[0]["action"] == "DEFAULT"
    assert rig.ended().outcome == "emergency-stop" and not (rig.state / "motion.permit").exists()
    mend()
    rig.close()
    rig = connect()
    assert code(rig.execute(second)) == "stop-latched" and rig.ended().outcome == "emergency-stop"
    assert all(rig.bridge.ledger.receipts(1, stop.receipt.intent.intent_id) for stop in stops)

    rig.close()
    fail()
    with closing(LedgerReader(rig.state / "ledger.sqlite")) as reader:
        assert reader.receipts(5)


def full_disk(folder):
    def fill():
        with suppress(OSError), (folder / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))

    disk_failure(folder, fill, (folder / "filler").unlink)


def no_writes(folder):
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    disk_failure(
        folder,
        lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, hard)),
        lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard)),
    )


def clock_set_back(folder):
    """Under clock_ahead.c."""
    assert time.time() - time.clock_gettime(5) > 9  # 5 is CLOCK_REALTIME_COARSE, which the library leaves alone
    rig, began = Rig(folder / "state"), time.monotonic()
    rig.execute(rig.prepare(walk(duration_ms=200)))
    assert rig.ended().outcome == "completed"
    rig.execute(rig.prepare(walk("b")))
    rig.script(fail={"stop": "cable"})
    with rig.bridge.ledger._lock:
        assert code(rig.stop()) == "stop-undelivered"
    rig.script()
    wait_for(lambda: rig.commands == ["start", "stop"] * 2)
    rig.close()
    assert time.monotonic() - began < 8


if __name__ == "__main__":
    {"kills": kills, "full-disk": full_disk, "no-writes": no_writes, "clock-set-back": clock_set_back}[sys.argv[1]](
        Path(sys.argv[2])
    )
