import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from aisle_bridge.intents import latch
from aisle_bridge.intents.ledger import EXECUTION, Ledger
from aisle_bridge.intents.links.interface import MotionEnd
from aisle_bridge.intents.links.mock import MockLink
from aisle_bridge.intents.records import RequestInfo
from intents.rig import OPERATOR, PROFILE, Rig, code, run_scenario, wait_for, walk


def test_a_stop_ends_the_motion_voids_approvals_and_latches_across_restarts(rig):
    running, waiting = rig.prepare(walk("a")), rig.prepare(walk("b"))
    assert rig.execute(running).receipt.outcome == "running"
    assert rig.stop().receipt.status == "Executed"
    assert rig.commands == ["start", "stop"]
    rig.restart()
    assert (rig.ended().status, rig.ended().outcome) == ("Failed", "emergency-stop")
    assert code(rig.execute(waiting)) == code(rig.bridge.approve(waiting, RequestInfo(), rig.token)) == "stop-latched"
    assert code(rig.bridge.release(OPERATOR, "guess")) == "operator-token-required"
    assert code(rig.release()) == "ok"
    rig.restart()
    assert code(rig.execute(waiting)) == "approval-voided"
    assert code(rig.execute(rig.prepare(waiting))) == "ok"


def test_removing_the_ledger_does_not_release_a_stop(rig):
    rig.stop()
    rig.close()
    (rig.state / "ledger.sqlite").unlink()
    rig.restart()
    assert rig.bridge.health().stop_latched


def test_read_only_never_writes_and_its_approvals_never_move(tmp_path):
    with closing(Rig(tmp_path, "read-only")) as rig:
        intent = rig.prepare(walk())
        assert code(rig.execute(intent)) == code(rig.stop()) == "read-only"
        rig.mode = "control-gated"
        rig.restart()
        assert code(rig.execute(intent)) == "dry-run-mismatch"
    assert rig.commands == []


@pytest.mark.parametrize(
    ("event", "outcome"),
    [
        (lambda rig: rig.stop(), "stop-latched"),
        (lambda rig: (rig.stop(), rig.release()), "approval-voided"),
        (lambda rig: rig.script(age_ms=251), "stale-telemetry"),
        (lambda rig: setattr(rig.clock, "ahead_s", 61), "approval-expired"),
        (lambda rig: rig.bridge.deactivate(), "inactive"),
    ],
)
def test_what_happens_during_the_commit_cancels_the_dispatch(rig, event, outcome):
    intent, put = rig.prepare(walk()), rig.bridge.ledger.put

    def slow_put(*entries):
        put(*entries)
        if entries[0].kind == EXECUTION.name:
            assert rig.commands == []
            event(rig)

    rig.bridge.ledger.put = slow_put
    receipt = rig.execute(intent).receipt
    assert (receipt.status, receipt.outcome, receipt.moved_ms) == ("Failed", outcome, 0)
    assert "start" not in rig.commands


def test_a_stop_racing_a_dispatch_always_comes_last(rig):
    with ThreadPoolExecutor(1) as pool:
        for attempt in range(40):
            executing = pool.submit(rig.execute, rig.prepare(walk(str(attempt))))
            threading.Event().wait(attempt / 10_000)
            rig.stop()
            executing.result()
            assert rig.commands[-1] == "stop" and not rig.bridge.health().moving
            rig.release()


def test_a_stop_during_a_release_wins_also_on_disk(rig, monkeypatch):
    rig.stop()
    write = latch.write_private
    monkeypatch.setattr(latch, "write_private", lambda *file: (rig.bridge.halt(), write(*file)))
    assert code(rig.release()) == "stopped-again"
    rig.restart()
    assert rig.bridge.health().stop_latched


def test_a_release_that_a_stop_overtook_does_not_undo_it(rig):
    seen = rig.bridge.latch.stops
    rig.stop()
    assert code(rig.bridge.release(OPERATOR, rig.token, seen)) == "stopped-again"


def test_a_hung_ledger_holds_up_neither_a_stop_nor_its_answer(rig):
    rig.execute(rig.prepare(walk()))
    with rig.bridge.ledger._lock:
        answer = rig.stop()
        assert rig.commands == ["start", "stop"] and not answer.stored and "not stored yet" in answer.message
    wait_for(lambda: rig.bridge.ledger.receipts(1, answer.receipt.intent.intent_id))


@pytest.mark.parametrize(
    ("event", "outcome"),
    [
        (lambda rig: rig.script(age_ms=251), "stale-telemetry"),
        (lambda rig: rig.script(fail={"telemetry": "cable"}), "link-failed"),
        (lambda rig: setattr(rig.link, "tick", lambda: MotionEnd("tilt", "Too steep.")), "tilt"),
        (lambda rig: rig.restart(), "deactivated"),
    ],
)
def test_the_receipt_says_how_a_motion_really_ended(rig, event, outcome):
    rig.execute(rig.prepare(walk()))
    event(rig)
    receipt = rig.ended()
    assert (receipt.status, receipt.outcome) == ("Failed", outcome) and receipt.bridge_error
    assert rig.commands == ["start", "stop"]


def test_a_stalled_bridge_does_not_resume_the_motion(tmp_path):
    limits = PROFILE.limits.model_copy(update={"heartbeat_ms": 100})
    with closing(Rig(tmp_path, link=MockLink(PROFILE.model_copy(update={"limits": limits})))) as rig:
        rig.execute(rig.prepare(walk()))
        rig.clock.ahead_s = 1
        assert rig.ended().outcome == "heartbeat-missed"


def test_a_failed_command_is_followed_by_a_stop_and_keeps_the_vendor_s_words(rig):
    rig.script(fail={"start": "motor 7 overheated"})
    answer = rig.execute(rig.prepare(walk()))
    assert code(answer) == "link-failed" and "motor 7 overheated" in answer.receipt.bridge_error
    assert rig.commands == ["stop"]


def test_a_stop_that_the_link_refuses_latches_and_is_retried(rig):
    rig.script(fail={"stop": "cable"})
    rig.execute(rig.prepare(walk(duration_ms=1)))
    assert rig.ended().outcome == "stop-undelivered" and rig.bridge.health().stop_latched
    assert code(rig.stop()) == "stop-undelivered"
    assert code(rig.release()) == code(rig.bridge.dry_run(walk("b"), RequestInfo())) == "stop-undelivered"
    assert rig.bridge.health().status == "stop-undelivered"
    rig.script()
    wait_for(lambda: rig.commands == ["start", "stop"])


def test_a_stop_that_was_not_delivered_is_sent_by_the_next_bridge_that_can(rig):
    spare = rig.prepare(walk("b"))
    rig.script(fail={"stop": "cable"})
    rig.execute(rig.prepare(walk(duration_ms=1)))
    rig.ended()
    for rig.mode, status in (("control-gated", "stop-undelivered"), ("read-only", "stop-owed")):
        rig.restart()
        assert rig.bridge.health().status == code(rig.release()) == status
    rig.script()
    rig.restart()
    assert rig.commands == ["start"]
    rig.mode = "control-gated"
    rig.restart()
    assert rig.commands == ["start", "stop"] and rig.bridge.health().status == code(rig.release()) == "ok"
    assert code(rig.execute(spare)) == "approval-voided"
    rig.restart()
    assert rig.commands == ["start", "stop"]


def test_a_bridge_on_another_link_does_not_take_the_stop_that_is_owed(rig):
    rig.link.name = "robot"
    rig.restart()
    rig.script(fail={"stop": "cable"})
    rig.stop()
    rig.close()
    Rig(rig.state).close()
    rig.script()
    rig.restart()
    assert rig.commands == ["stop"]


def test_a_folder_that_does_not_say_how_its_bridge_ended_is_judged_by_its_ledger(rig):
    """As the first release left it after a crash."""
    running = rig.execute(rig.prepare(walk())).receipt
    rig.close()
    with closing(Ledger(rig.state / "ledger.sqlite")) as ledger:
        ledger.put(EXECUTION.entry("a", running, is_open=True))
    (rig.state / "ledger.checksum").unlink()
    rig.link.commands.clear()
    rig.mode = "read-only"
    for _ in range(2):
        rig.restart()
        assert rig.bridge.health().status == "stop-owed" and rig.commands == []
    rig.mode = "control-gated"
    rig.restart()
    assert rig.commands == ["stop"] and rig.ended().outcome == "interrupted"


def test_nothing_on_the_way_to_a_stop_waits_on_the_wall_clock(tmp_path):
    """A wait for a time of day lasts 10 s longer if the clock is set back by 10 s, or was read 10 s ahead."""
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    library = tmp_path / "clock_ahead.so"
    subprocess.run(["gcc", "-shared", "-fPIC", Path(__file__).with_name("clock_ahead.c"), "-o", library], check=True)
    run_scenario("clock-set-back", tmp_path, "env", f"LD_PRELOAD={library}")
