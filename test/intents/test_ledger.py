import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from aisle_bridge.intents.ledger import FRAME, OBSERVATION
from aisle_bridge.intents.moonrobo_files import PRODUCT, export
from aisle_bridge.intents.records import Call
from aisle_bridge.intents.refusals import BridgeError
from intents.rig import OPERATOR, ROOT, wait_for, walk


def run_scenario(name, folder, *wrapper):
    command = [*wrapper, sys.executable, "-m", "intents.disasters", name, folder]
    result = subprocess.run(command, cwd=ROOT, env={"PYTHONPATH": "test"}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_200_kills_lose_no_acknowledged_record_and_repeat_no_motion(tmp_path):
    counts = json.loads(run_scenario("kills", tmp_path))
    assert counts["kills"] == 200
    assert counts["motions"] > 20 and counts["interrupted"] > 0 and counts["latched"] > 0


def test_a_full_disk_refuses_execution_and_still_stops(tmp_path):
    small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@"', tmp_path]
    if subprocess.run(["/usr/bin/env", *small_disk, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not let a private namespace mount a small tmpfs")
    run_scenario("full-disk", tmp_path, *small_disk)


def test_a_disk_that_takes_no_writes_refuses_execution_and_still_stops(tmp_path):
    run_scenario("no-writes", tmp_path)


def test_a_ledger_of_a_later_format_is_left_alone(rig):
    rig.close()
    with closing(sqlite3.connect(rig.state / "ledger.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(BridgeError, match="has format 2"):
        rig.restart()


def test_a_broken_ledger_stops_the_robot_and_the_bridge(rig):
    rig.close()
    (rig.state / "ledger.sqlite").write_text("not a database" * 100)
    with pytest.raises(BridgeError, match="not a database"):
        rig.restart()
    assert rig.commands == ["stop"]


def test_no_step_reads_more_as_the_ledger_grows(rig):
    def work(intent_id):
        steps = []
        rig.bridge.ledger._db.set_progress_handler(lambda: steps.append(1), 10)
        rig.execute(rig.prepare(walk(intent_id)))
        rig.bridge.deactivate()
        rig.bridge.ledger.put()
        rig.bridge.ledger.receipts(3)
        rig.bridge.ledger.unfinished(OBSERVATION)
        rig.restart()
        return len(steps)

    small = work("a")
    with rig.bridge.ledger._db as db:
        for kind in ("receipt", "execution", "approval", "dry-run", "observation"):
            rows = [(kind, str(number), str(number)) for number in range(2000)]
            db.executemany("INSERT INTO records VALUES (NULL, ?, ?, ?, 0, '{}')", rows)
    assert work("b") < 2 * small


def test_an_export_keeps_every_record_inside_its_folder(rig, tmp_path):
    rig.execute(rig.prepare(walk(duration_ms=1)))
    rig.ended()
    for _ in range(2):
        rig.bridge.evaluate(walk(), Call(receipt_id="../../same"))
    rig.bridge.sessions.start("..", OPERATOR, record=False)
    out = tmp_path / "out"
    count = export(rig.bridge.ledger, out)
    assert count == len(list(out.rglob("*.json"))) == len(list(tmp_path.rglob("*.json")))
    receipt = json.loads((out / "runs/receipts/receipt-a-bridge-accepted.json").read_text())
    assert receipt["outcome"] == "completed" and receipt["started_at_ms"].isdecimal()
    assert (out / PRODUCT / "approvals" / f"{receipt['approval_id']}.json").exists()
    with pytest.raises(BridgeError, match="not empty"):
        export(rig.bridge.ledger, out)


def test_a_recording_stores_frames_until_it_is_stopped(rig):
    rig.bridge.sessions.start("s", OPERATOR, record=True)
    wait_for(lambda: len(rig.bridge.ledger.find(FRAME, "s")) >= 3)
    session, _ = rig.bridge.sessions.stop("s", OPERATOR)
    rig.restart()
    assert rig.bridge.ledger.latest(OBSERVATION, "s") == session
    assert len(rig.bridge.ledger.find(FRAME, "s", limit=1000)) == session.telemetry_frame_count
