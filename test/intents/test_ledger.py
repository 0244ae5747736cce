import json
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from aisle_bridge.intents.ledger import FRAME, OBSERVATION, LedgerReader
from aisle_bridge.intents.links.mock import MockLink
from aisle_bridge.intents.moonrobo_files import PRODUCT, export
from aisle_bridge.intents.records import RequestInfo
from aisle_bridge.intents.refusals import BridgeError
from aisle_bridge.intents.salvage import readable_rows
from intents.histories import SCALE
from intents.rig import OPERATOR, PROFILE, Rig, code, run_scenario, wait_for, walk


def test_200_kills_lose_no_acknowledged_record_and_repeat_no_motion(tmp_path):
    counts = json.loads(run_scenario("kills", tmp_path))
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


@pytest.fixture
def crashed(rig, tmp_path):
    """A copy of a state folder from the middle of a walk, whose last records are only in the write-ahead log."""
    for number in range(30):
        rig.bridge.dry_run(
            walk(str(number), x=0.25, yaw=0.5, duration_ms=30_500 if number % 9 == 8 else 100), RequestInfo()
        )
    intent = rig.prepare(walk())
    rig.restart()
    rig.execute(intent)
    with rig.bridge.ledger._lock:
        return shutil.copytree(rig.state, tmp_path / "crashed"), intent


def test_a_lost_log_does_not_let_an_approval_move_the_robot_twice(crashed):
    state, intent = crashed
    (state / "ledger.sqlite-wal").unlink()
    with closing(Rig(state)) as rig:
        assert rig.bridge.execution("a") is None
        assert code(rig.execute(intent)) == "approval-voided" and rig.commands == ["stop"]


def test_an_older_copy_of_the_ledger_does_not_let_an_approval_move_the_robot_twice(rig):
    intent, ledger = rig.prepare(walk(duration_ms=1)), rig.state / "ledger.sqlite"
    rig.close()
    backup = ledger.read_bytes()
    rig.restart()
    rig.execute(intent)
    rig.close()
    ledger.write_bytes(backup)
    rig.restart()
    assert code(rig.execute(intent)) == "approval-voided" and rig.commands.count("start") == 1


@pytest.mark.parametrize("damage", ["emptied", "header", "zeroed page", "flipped bit"])
def test_a_damaged_ledger_stops_the_robot_is_named_and_gives_up_its_readable_records(crashed, tmp_path, damage):
    state, _ = crashed
    ledger, link = state / "ledger.sqlite", MockLink(PROFILE)
    with closing(LedgerReader(ledger)) as reader:
        bodies = {row[4] for row in reader.rows()}
    data = bytearray(ledger.read_bytes())
    at = data.index(b'{"receipt_id":"receipt-12-')
    if damage == "flipped bit":
        data[at] ^= 1
    else:
        page = 0 if damage == "header" else at // 4096
        data[page * 4096 : (page + 1) * 4096] = bytes(4096)
    if damage == "header":
        (state / "ledger.sqlite-wal").unlink()
    ledger.write_bytes(b"" if damage == "emptied" else data)

    with pytest.raises(BridgeError, match=r"is damaged .* `aisle bridge export`"):
        Rig(state, link=link)
    assert [each["command"] for each in link.commands] == ["stop"]
    count, found = export(ledger, tmp_path / "out")
    saved = {path.read_text().strip() for path in (tmp_path / "out").rglob("*.json")}
    assert found and len(saved) == count and saved < bodies
    assert count >= (3 if damage == "emptied" else len(bodies) - 5)


def test_the_pages_of_a_whole_ledger_give_the_rows_that_sqlite_gives(crashed):
    ledger = crashed[0] / "ledger.sqlite"
    salvaged = sorted(readable_rows(ledger))
    with closing(LedgerReader(ledger)) as reader:
        assert (
            salvaged == list(reader.rows()) and max(len(row[4]) for row in salvaged) > 4061
        )  # it spills over its page


def test_no_damage_ends_in_anything_but_a_stop_and_a_working_bridge_or_a_clear_error(crashed, tmp_path):
    chance, whole = random.Random(0), (crashed[0] / "ledger.sqlite").read_bytes()
    for attempt in range(25 * SCALE):
        state, data = shutil.copytree(crashed[0], tmp_path / str(attempt)), bytearray(whole)
        (state / "ledger.sqlite-wal").unlink()
        for _ in range(chance.choice([1, 30])):
            data[chance.randrange(chance.choice([100, 4096, len(data)]))] ^= 1 << chance.randrange(8)
        (state / "ledger.sqlite").write_bytes(data)
        link = MockLink(PROFILE)
        try:
            with closing(Rig(state, link=link)) as rig:
                assert code(rig.execute(crashed[1])) != "ok"
        except BridgeError as error:
            assert error.code in ("ledger-damaged", "ledger-format"), error
        assert [each["command"] for each in link.commands] == ["stop"]
        assert export(state / "ledger.sqlite", state / "out")[0] > 20


def test_no_step_reads_more_as_the_ledger_grows(rig):
    def work(intent_id):
        steps = []
        with rig.bridge.ledger._using():
            rig.bridge.ledger._db.set_progress_handler(lambda: steps.append(1), 10)
        rig.execute(rig.prepare(walk(intent_id)))
        rig.bridge.deactivate()
        rig.bridge.ledger.put()
        rig.bridge.ledger.receipts(3)
        rig.bridge.ledger.unfinished(OBSERVATION)
        rig.bridge.activate()
        return len(steps)

    small = work("a")
    # Without the ledger's lock, this would deadlock with its writer, which needs the GIL for the progress handler.
    with rig.bridge.ledger._using(), rig.bridge.ledger._db as db:
        for kind in ("receipt", "execution", "approval", "dry-run", "observation"):
            rows = [(kind, str(number), str(number)) for number in range(2000)]
            db.executemany("INSERT INTO records VALUES (NULL, ?, ?, ?, 0, '{}')", rows)
    assert work("b") < 2 * small


def test_an_export_keeps_every_record_inside_its_folder(rig, tmp_path):
    rig.execute(rig.prepare(walk(duration_ms=1)))
    rig.ended()
    for _ in range(2):
        rig.bridge.evaluate(walk(), RequestInfo(receipt_id="../../same"))
    rig.bridge.sessions.start("..", OPERATOR, record=False)
    out = tmp_path / "out"
    count, damage = export(rig.bridge.ledger.path, out)
    assert damage is None and count == len(list(out.rglob("*.json"))) == len(list(tmp_path.rglob("*.json")))
    receipt = json.loads((out / "runs/receipts/receipt-a-bridge-accepted.json").read_text())
    assert receipt["outcome"] == "completed" and receipt["started_at_ms"].isdecimal()
    assert (out / PRODUCT / "approvals" / f"{receipt['approval_id']}.json").exists()
    with pytest.raises(BridgeError, match="not empty"):
        export(rig.bridge.ledger.path, out)


def test_a_recording_stores_frames_until_it_is_stopped(rig):
    rig.bridge.sessions.start("s", OPERATOR, record=True)
    wait_for(lambda: len(rig.bridge.ledger.find(FRAME, "s")) >= 3)
    session, _ = rig.bridge.sessions.stop("s", OPERATOR)
    rig.restart()
    assert rig.bridge.ledger.latest(OBSERVATION, "s") == session
    assert len(rig.bridge.ledger.find(FRAME, "s", limit=1000)) == session.telemetry_frame_count
