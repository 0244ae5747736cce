"""What reaches the emulator through each back end, and how each motion ends."""

import itertools
import signal
import time
from pathlib import Path

import pytest
from intents.rig import code, wait_for, walk

from aisle_bridge.intents.records import RequestInfo
from e1.rig import FRESHNESS_S, HEARTBEAT_S, bridge, link_options, owner, prepare

SLACK_S = 1.0
numbers = itertools.count()


@pytest.fixture(scope="module", params=["dds", "sdk"])
def shared_rig(request, tmp_path_factory, shared_emulator):
    folder = tmp_path_factory.mktemp(request.param)
    options = link_options(folder, shared_emulator.domain)
    with bridge(folder, request.param, sdk_root=Path(__file__).parent / "stand_in", **options) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig, emulator):
    yield shared_rig
    emulator.switch("recover")
    shared_rig.bridge.deactivate()
    shared_rig.bridge.activate()
    wait_for(lambda: code(shared_rig.release()) == "ok" and not shared_rig.bridge.health().detail)


def start(rig, emulator, **parameters):
    intent = prepare(rig, walk(f"walk-{next(numbers)}", **parameters))
    emulator.wire.forget()
    assert code(rig.execute(intent)) == "ok"
    emulator.wire.await_motion()
    return intent.intent_id


def test_a_walk_is_streamed_for_its_duration_and_ends_in_zeros(rig, emulator):
    intent_id = start(rig, emulator, x=0.5, yaw=-0.25, duration_ms=1000)
    motion, rest = emulator.wire.await_rest()

    assert {(each["x"], each["yaw"]) for each in motion} == {(0.5, -0.25)}
    assert {(each["action"], each["data"]) for each in motion + rest} == {(12, 0)}
    assert rest[0]["sent_s"] - motion[0]["sent_s"] == pytest.approx(1, abs=0.25)
    assert 150 < len(motion) <= 502
    assert motion[-1]["position"] != motion[0]["position"]
    assert rig.ended(intent_id).outcome == "completed"


@pytest.mark.parametrize(
    ("cause", "outcome"),
    [
        ("stop", "emergency-stop"),
        ("deactivate", "deactivated"),
        ("fall", "tilt"),
        ("mode 8", "mode-changed"),
        ("motor-error", "motor-error"),
    ],
)
def test_each_cause_ends_a_motion_in_zeros(rig, emulator, cause, outcome):
    intent_id, caused = start(rig, emulator), time.monotonic()
    {"stop": rig.stop, "deactivate": rig.bridge.deactivate}.get(cause, lambda: emulator.switch(cause))()

    _, rest = emulator.wire.await_rest()
    assert rest[0]["sent_s"] - caused < SLACK_S
    assert rig.ended(intent_id).outcome == outcome


def test_silence_ends_a_motion_and_no_stop_is_claimed_until_the_robot_is_heard(rig, emulator):
    intent_id = start(rig, emulator)
    emulator.switch("silence")
    silenced = time.monotonic()

    _, rest = emulator.wire.await_rest()
    assert rest[0]["sent_s"] - silenced < FRESHNESS_S + SLACK_S
    assert rig.ended(intent_id).outcome == "stop-undelivered"
    assert rig.bridge.health().last_telemetry_age_ms >= (time.monotonic() - silenced - 0.3) * 1000
    assert code(rig.stop()) == "stop-undelivered"
    emulator.switch("recover")
    wait_for(lambda: code(rig.stop()) == "ok")
    emulator.wire.await_rest(zeros=100)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP], ids=lambda each: each.name)
def test_a_link_process_that_dies_or_freezes_is_succeeded_by_zeros(rig, emulator, number):
    intent_id, process, signalled = start(rig, emulator), owner(), time.monotonic()
    process.send_signal(number)

    motion, rest = emulator.wire.await_rest()
    assert rest[0]["sent_s"] - signalled < (number == signal.SIGSTOP) * HEARTBEAT_S + SLACK_S
    assert (rest[0]["writer"] == motion[0]["writer"]) == (number == signal.SIGTERM)
    assert rig.ended(intent_id).status == "Failed"
    wait_for(lambda: not process.is_running())
    prepare(rig, walk(f"after-{intent_id}"))
    emulator.wire.await_rest(zeros=100)


@pytest.mark.parametrize(
    ("switch", "intent", "reason"),
    [
        ("mode 30", walk("a"), "work mode 30 (disabled)"),
        ("mode 2", walk("b", "control.high.run"), "a run needs mode 3"),
        ("mode 2", walk("c", x=1.5), "from -1 to 1"),
        ("motor-error", walk("d"), "Motor 8 (leg_l4_joint) reports sdk-error-10"),
    ],
)
def test_a_robot_that_is_not_ready_is_refused_with_the_reason(rig, emulator, switch, intent, reason):
    emulator.switch(switch)
    wait_for(lambda: reason in rig.bridge.dry_run(intent, RequestInfo()).message)
    assert code(rig.execute(intent)) == "robot-not-ready"


def test_telemetry_carries_the_joints_the_imu_and_the_vendors_errors(rig, emulator):
    emulator.switch("motor-error")
    frame = wait_for(lambda: (found := rig.link.frame()).errors and found)

    assert frame.errors == ["leg_l4_joint: sdk-error-10"]
    assert (frame.mode, frame.joints[8].position, frame.joints[8].temperature) == ("walking", 0.322, 35)
    assert frame.imu.orientation[:2] == (0, 0)
    assert abs(frame.captured_at_ms / 1000 - time.time()) < FRESHNESS_S + SLACK_S
