import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from aisle_bridge.intents.moonrobo_files import PRODUCT
from aisle_bridge.intents.one_time_codes import OneTimeCode
from aisle_bridge.intents.records import RequestInfo
from aisle_bridge.intents.refusals import BridgeError
from intents.rig import OPERATOR, Rig, code, wait_for, walk


def test_motion_needs_a_dry_run_then_the_operator_s_approval(rig):
    intent = walk(duration_ms=20)
    assert code(rig.execute(intent)) == code(rig.bridge.approve(intent, RequestInfo(), rig.token)) == "missing-dry-run"
    rig.bridge.dry_run(intent, RequestInfo())
    for token in ("", "\u00e9", (rig.state / "access.token").read_text()):
        assert code(rig.bridge.approve(intent, RequestInfo(), token)) == "operator-token-required"
    assert code(rig.execute(intent)) == "missing-approval"
    rig.bridge.approve(intent, RequestInfo(), rig.token)
    assert rig.bridge.evaluate(intent, RequestInfo()).receipt.status == "ReadyForExecution"
    assert rig.commands == []

    assert code(rig.execute(intent)) == "ok"
    receipt = rig.ended()
    assert (receipt.status, receipt.outcome, receipt.telemetry_frame_count) == ("Executed", "completed", 2)
    assert receipt.moved_ms >= 20
    assert rig.commands == ["start", "stop"]


@pytest.mark.parametrize("change", [{"x": 0.2}, {"yaw": 0.1}, {"duration_ms": 9}, {"capability": "control.high.run"}])
def test_evidence_covers_only_the_same_request(rig, change):
    rig.prepare(walk())
    assert code(rig.execute(walk(**change))) == "dry-run-mismatch"
    rig.bridge.dry_run(walk(**change), RequestInfo())
    assert code(rig.execute(walk(**change))) == "approval-mismatch"
    assert rig.commands == []


def test_values_match_however_they_are_spelt(rig):
    rig.prepare(walk(x="0.10"))
    assert code(rig.execute(walk(x="1e-1", yaw="0"))) == "ok"


def test_named_evidence_must_exist(rig):
    intent = rig.prepare(walk())
    assert code(rig.execute(intent, approval_id="made-up")) == "approval-mismatch"
    assert code(rig.execute(intent, dry_run_id="made-up")) == "dry-run-mismatch"


def test_evidence_expires_on_a_clock_that_cannot_be_set(rig):
    intent = rig.prepare(walk())
    rig.clock.wall_ahead_s = 3600
    assert code(rig.bridge.evaluate(intent, RequestInfo())) == "ok"
    rig.clock.wall_ahead_s, rig.clock.ahead_s = -3600, 61
    rig.restart()
    assert code(rig.execute(intent)) == "approval-expired"
    rig.clock.ahead_s = 301
    assert code(rig.bridge.approve(intent, RequestInfo(), rig.token)) == "dry-run-expired"


def test_evidence_survives_a_restart_but_not_a_reboot_or_another_link(rig):
    intent = rig.prepare(walk())
    rig.restart()
    assert code(rig.bridge.evaluate(intent, RequestInfo())) == "ok"
    rig.link.name = "real"
    rig.restart()
    assert code(rig.execute(intent)) == "dry-run-mismatch"
    rig.clock.boot = "another"
    assert code(rig.execute(intent)) == "dry-run-expired"


def test_evidence_does_not_carry_over_to_other_speeds(rig):
    intent, gaits = rig.prepare(walk()), rig.link.profile.gaits
    rig.link.profile = rig.link.profile.model_copy(update={"gaits": gaits.model_copy(update={"walk": gaits.run})})
    rig.restart()
    assert code(rig.execute(intent)) == "dry-run-mismatch"


def test_a_predicted_hazard_denies_even_an_approved_intent(rig):
    intent, predict = rig.prepare(walk()), rig.link.predict
    rig.link.predict = lambda motion: predict(motion).model_copy(update={"hazard": "It falls."})
    assert code(rig.bridge.dry_run(intent, RequestInfo())) == code(rig.execute(intent)) == "predicted-hazard"


def test_a_repeat_returns_the_first_receipt_and_moves_nothing(rig):
    intent = rig.prepare(walk(duration_ms=1))
    rig.execute(intent)
    first = rig.ended()
    rig.restart()
    again = rig.execute(intent)
    assert again.repeated and again.receipt == first
    assert code(rig.execute(walk(x=0.2))) == code(rig.bridge.dry_run(intent, RequestInfo())) == "intent-id-used"
    assert rig.commands == ["start", "stop"]


def test_fifty_concurrent_executes_move_once(rig):
    intent = rig.prepare(walk())
    with ThreadPoolExecutor(50) as pool:
        answers = list(pool.map(rig.execute, [intent] * 50))
    assert sorted(answer.repeated for answer in answers) == [False] + [True] * 49
    assert rig.commands == ["start"]


def test_one_motion_at_a_time_and_the_second_keeps_its_approval(rig):
    first, second = rig.prepare(walk("a")), rig.prepare(walk("b"))
    rig.execute(first)
    assert code(rig.execute(second)) == "motion-in-progress"
    rig.bridge.deactivate()
    assert code(rig.execute(second)) == "inactive"
    rig.bridge.activate()
    assert code(rig.execute(second)) == "ok"
    assert rig.commands == ["start", "stop", "start"]


def test_a_refusal_is_final_and_overrules_an_approval(rig):
    intent = rig.prepare(walk())
    assert code(rig.bridge.refuse(intent, RequestInfo(), "guess")) == "operator-token-required"
    assert [each.approved for each in rig.bridge.waiting.oldest(9)] == [True]
    assert code(rig.bridge.refuse(intent, RequestInfo(), rig.token, "A door is open.")) == "ok"
    rig.restart()
    for answer in (rig.execute(intent), rig.bridge.dry_run(walk(x=0.2), RequestInfo())):
        assert code(answer) == "operator-refused" and "A door is open." in answer.message
    assert rig.commands == [] and rig.bridge.waiting.oldest(9) == []


def test_an_intent_waits_until_it_is_dispatched_or_expires_also_across_a_restart(rig):
    rig.bridge.dry_run(walk("a"), RequestInfo())
    rig.prepare(walk("b"))
    rig.execute(rig.prepare(walk("c")))
    rig.restart()
    for rig.clock.ahead_s, waiting in ((0, {"a": False, "b": True}), (61, {"a": False, "b": False}), (301, {})):
        assert {each.dry_run.intent.intent_id: each.approved for each in rig.bridge.waiting.oldest(9)} == waiting


def test_a_code_is_good_once_for_one_request_and_not_after_a_stop_or_a_minute(rig):
    def approve(intent, offered):
        rig.bridge.dry_run(intent, RequestInfo())
        return code(rig.bridge.approve(intent, RequestInfo(), OneTimeCode(offered)))

    def release(offered):
        return code(rig.bridge.release(OPERATOR, OneTimeCode(offered)))

    issued = rig.issue_code(walk())
    for other in (walk("b"), walk(x=0.2), walk(duration_ms=5)):
        assert approve(other, issued) == "operator-code-required"
    assert approve(walk(), rig.token) == approve(walk(), "") == release(issued) == "operator-code-required"
    assert [approve(walk(), issued) for _ in range(2)] == ["ok", "operator-code-expired"]
    rig.restart()
    assert approve(walk(), issued) == "operator-code-expired"

    early = rig.issue_code()
    rig.stop()
    late = rig.issue_code()
    rig.clock.ahead_s = 61
    assert release(early) == release(late) == "operator-code-expired"
    assert release(rig.issue_code()) == "ok"


def test_tokens_are_private_and_one_bridge_owns_the_folder(rig):
    assert {path.stat().st_mode & 0o777 for path in rig.state.iterdir()} == {0o600}
    with pytest.raises(BridgeError, match="Another bridge"):
        Rig(rig.state)
    (rig.state / "operator.token").chmod(0o644)
    with pytest.raises(BridgeError, match="Other users can read"):
        rig.restart()


@pytest.fixture
def trusting(tmp_path):
    for name in ("dry-runs", "approvals"):
        (tmp_path / PRODUCT / name).mkdir(0o700, parents=True)
    with closing(Rig(tmp_path / "state", evidence_folder=tmp_path)) as rig:
        yield rig


def write_evidence(rig, intent, file_age_s=0):
    now_ms, folder = rig.clock.wall_ms(), rig.state.parent / PRODUCT
    tail, made = f"{intent.intent_id}-0", "0"  # as from MoonRobo's command line
    common = {"dry_run_receipt_id": f"dry-run-{tail}", "intent": intent.wire(), "created_at_ms": made}
    names = intent.model_dump(include={"intent_id", "robot_id", "capability"})
    verdict = names | {"decision": "DryRunRequired", "reason": "DryRunMissing", "detail": ""}
    dry_run = {"source_receipt_id": "r", "bridge_id": "sdk-e1", "verdict": verdict, "summary": "", "artifact_paths": []}
    approval = {"approval_id": f"approval-{tail}", "approved_by": {"kind": "operator", "id": "o"}, "note": ""}
    for name, record in (("dry-run", dry_run), ("approval", approval)):
        path = folder / f"{name}s/{name}-{tail}.json"
        path.write_text(json.dumps(common | record))
        os.utime(path, (now_ms / 1000 - file_age_s,) * 2)
    return path


def test_moonrobo_s_files_count_once_and_for_the_same_request(trusting):
    write_evidence(trusting, walk())
    assert code(trusting.execute(walk(x=0.2))) == "dry-run-mismatch"
    assert code(trusting.execute(walk())) == "ok"
    assert trusting.execute(walk()).repeated


@pytest.mark.parametrize("age_s", [61, -60])
def test_moonrobo_s_files_expire(trusting, age_s):
    write_evidence(trusting, walk(), age_s)
    assert code(trusting.execute(walk())).endswith("-expired")


def test_a_file_that_is_written_again_is_new_evidence_but_an_id_still_moves_once(trusting):
    write_evidence(trusting, walk(), 61)
    assert code(trusting.execute(walk())) == "approval-expired"
    write_evidence(trusting, walk(), 1)
    assert code(trusting.execute(walk())) == "ok"
    write_evidence(trusting, walk(), -0.01)
    assert code(trusting.execute(walk())) == "intent-id-used" and trusting.commands == ["start"]


def test_a_file_from_before_the_clock_was_set_back_never_becomes_fresh(trusting):
    write_evidence(trusting, walk(), -30)
    trusting.restart()
    trusting.clock.ahead_s = 31
    assert code(trusting.execute(walk())) == "approval-expired"


def test_setting_the_clock_back_does_not_revive_a_file(trusting):
    write_evidence(trusting, walk())
    trusting.clock.ahead_s, trusting.clock.wall_ahead_s = 100, -100
    assert code(trusting.execute(walk())) == "approval-expired"


def test_a_stop_voids_files_that_the_bridge_has_not_seen(trusting):
    write_evidence(trusting, walk())
    trusting.stop()
    trusting.release()
    assert code(trusting.execute(walk())) == "approval-voided"
    wait_for(lambda: trusting.clock.wall_ms() > trusting.bridge.latch.released_at_ms + 2)
    write_evidence(trusting, walk())
    assert code(trusting.execute(walk())) == "ok"


def test_a_file_that_anyone_could_write_proves_nothing(trusting):
    write_evidence(trusting, walk()).chmod(0o666)
    assert code(trusting.execute(walk())) == "evidence-unreadable"
