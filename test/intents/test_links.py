import json
import signal
import time
from contextlib import closing

import pytest

from aisle_bridge.intents.gate import robot_fault
from aisle_bridge.intents.links.mock import MockLink, load_script
from aisle_bridge.intents.links.snapshot import SnapshotLink
from aisle_bridge.intents.records import RequestInfo
from aisle_bridge.intents.refusals import BridgeError, LinkError
from intents.rig import (
    PROFILE,
    WALK,
    Rig,
    announced_url,
    client,
    code,
    collecting,
    envelope,
    launch,
    snapshot,
    wait_for,
    walk,
    write_profile,
)


@pytest.fixture
def link(tmp_path):
    (tmp_path / "snapshot").write_text(snapshot())
    limits = PROFILE.limits.model_copy(update={"telemetry_freshness_ms": 10**6})
    with closing(SnapshotLink(PROFILE.model_copy(update={"limits": limits}), tmp_path / "snapshot", None)) as link:
        yield link


@pytest.fixture
def connected(tmp_path):
    """A bridge on the snapshot link, and its collector."""
    profile = PROFILE.model_copy(update={"limits": PROFILE.limits.model_copy(update={"telemetry_freshness_ms": 700})})
    with collecting(tmp_path / "snapshot") as collector:
        link = SnapshotLink(profile, tmp_path / "snapshot", tmp_path / "outbox")
        with closing(Rig(tmp_path / "state", link=link)) as rig:
            yield rig, collector


def action(folder):
    return json.loads((folder / "outbox").read_text())["action"]


def test_the_mock_replays_its_script(tmp_path):
    frame = MockLink(PROFILE).frame().wire()
    script = {"frames": [frame | {"mode": "one"}, frame | {"mode": "two"}], "errors": ["hot"], "age_ms": 7}
    (tmp_path / "script.json").write_text(json.dumps(script))
    mock = MockLink(PROFILE, load_script(tmp_path / "script.json"))
    frames = [mock.frame() for _ in range(3)]
    assert [(each.frame_id, each.mode) for each in frames] == [("mock-0", "one"), ("mock-1", "two"), ("mock-2", "one")]
    assert frames[0].errors == ["hot"] and mock.age_ms() == 7


def test_a_snapshot_keeps_the_vendor_s_errors(link, tmp_path):
    data = json.loads(snapshot(mode=26, errors=["bus off"], joy={"axes": [0.5, 0], "buttons": [1]}))
    data["joints"][3]["error"] = 9
    (tmp_path / "snapshot").write_text(json.dumps(data))
    frame = link.frame()
    assert (frame.mode, frame.errors, frame.operator_input["axes"]) == ("unknown-26", ["bus off"], "[0.5, 0.0]")
    assert [(joint.name, joint.error) for joint in frame.joints if joint.error] == [("arm_l4_joint", "sdk-error-9")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (None, "read-sdk-snapshot"),
        ('{"frame_id', "parse-snapshot"),
        ("{}", "decode-snapshot"),
        (snapshot().replace("0.5", "NaN"), "decode-snapshot"),
        (snapshot(joints=[]), "joint-count-mismatch"),
        (snapshot().replace('"motor_id": 2,', '"motor_id": 3,'), "motor-id-mismatch"),
    ],
    ids=range(6),
)
def test_a_bad_snapshot_is_never_replaced_by_an_old_or_invented_one(link, tmp_path, text, expected):
    link.frame()
    (tmp_path / "snapshot").write_text(text) if text else (tmp_path / "snapshot").unlink()
    with pytest.raises(LinkError) as raised:
        link.age_ms()
    assert raised.value.code == expected


@pytest.mark.parametrize(
    "changes", [{"captured_at_ms": "5"}, {"captured_at_ms": str(10**14)}, {"telemetry_age_ms": 9000}]
)
def test_a_freshly_written_snapshot_can_still_be_stale(link, tmp_path, changes):
    (tmp_path / "snapshot").write_text(snapshot(**changes))
    assert link.age_ms() >= 9000


def test_a_dead_collector_goes_stale_even_if_the_wall_clock_stands_still(link, monkeypatch):
    captured = link.frame().captured_at_ms / 1000
    monkeypatch.setattr(time, "time", lambda: captured)
    wait_for(lambda: link.age_ms() > 50)


def test_the_outbox_gets_the_motion_then_a_stop_that_has_time_to_be_read(connected, tmp_path):
    with closing(connected[0]) as rig:
        assert code(rig.bridge.dry_run(walk(duration_ms=99), RequestInfo())) == "robot-not-ready"
        first, second = rig.prepare(walk("a", yaw=-0.2)), rig.prepare(walk("b", duration_ms=100))
        assert rig.execute(first).receipt.artifact_paths[1].startswith("sdk-e1://high-control/WALK?vertical=0.1&")
        motion = {"action": "WALK", "action_code": 0, "vertical": 0.1, "horizontal": -0.2, "duration_ms": 10**8}
        outbox = tmp_path / "outbox"
        assert json.loads(outbox.read_text()) == {"intent_id": "a", "capability": WALK, "data": 0} | motion
        stopped = time.monotonic()
        rig.bridge.deactivate()
        rig.bridge.activate()
        rig.execute(second)
        assert time.monotonic() - stopped >= 0.1
        assert rig.ended("b").outcome == "completed"
        stop = json.loads(outbox.read_text())
        assert [stop[key] for key in motion] == ["DEFAULT", 12, 0, 0, 0]


def test_a_snapshot_whose_values_stand_still_is_stale_whatever_its_stamp(connected, tmp_path):
    rig, collector = connected
    rig.execute(rig.prepare(walk()))
    collector.frozen = True
    assert rig.ended().outcome == "stale-telemetry" and action(tmp_path) == "DEFAULT"
    collector.frozen = False
    time.sleep(0.1)
    collector.frozen = True
    time.sleep(1)  # nobody asks meanwhile, so the next request is the first to see the last change
    assert rig.bridge.health().status == "stale-telemetry"


def test_a_robot_on_the_floor_is_not_walked_through_the_outbox(connected, tmp_path):
    rig, collector = connected
    first, second = rig.prepare(walk("a")), rig.prepare(walk("b"))
    rig.execute(first)
    collector.orientation = [0, 0.7071, 0, 0.7071]
    assert rig.ended().outcome == "tilt"
    assert code(rig.execute(second)) == "robot-not-ready" and action(tmp_path) == "DEFAULT"


def test_the_first_stop_is_repeated_for_a_writer_that_starts_late(connected, tmp_path):
    seen = (tmp_path / "outbox").stat().st_mtime_ns
    wait_for(lambda: (tmp_path / "outbox").stat().st_mtime_ns != seen, 5)
    assert action(tmp_path) == "DEFAULT"


def test_an_outbox_has_one_bridge(connected, tmp_path):
    with pytest.raises(BridgeError, match="Another bridge on this machine controls the outbox"):
        SnapshotLink(PROFILE, tmp_path / "snapshot", tmp_path / "outbox")


def test_a_motion_ends_if_the_dead_man_process_dies(connected, tmp_path):
    rig, _ = connected
    rig.execute(rig.prepare(walk()))
    rig.link._processes.report.owner.process.kill()
    assert rig.ended().outcome == "link-lost" and action(tmp_path) == "DEFAULT"


def test_the_dead_man_process_stops_the_robot_of_a_frozen_bridge(tmp_path):
    profile = write_profile(tmp_path / "p.json", heartbeat_ms=800, telemetry_freshness_ms=10**6)
    options = ["--link", "snapshot", "--snapshot", tmp_path / "snapshot", "--outbox", tmp_path / "outbox"]
    options += ["--mode", "control-gated", "--profile", profile, "--state", tmp_path / "state"]
    with collecting(tmp_path / "snapshot"), launch(*options) as server, client(announced_url(server)) as http:
        try:
            http.headers["authorization"] = f"Bearer {(tmp_path / 'state/operator.token').read_text().strip()}"
            for step in ("dry-run", "approve", "execute"):
                http.post(f"/api/intents/{step}", json=walk().wire()).raise_for_status()
            assert action(tmp_path) == "WALK"
            server.send_signal(signal.SIGSTOP)
            wait_for(lambda: action(tmp_path) == "DEFAULT", 3)
        finally:
            server.kill()


def test_without_an_outbox_the_link_is_read_only(link, tmp_path):
    with closing(Rig(tmp_path / "state", link=link)) as rig:
        http, intent = rig.serve(), rig.prepare(walk())
        for path, operation in (("/intents/execute", "ExecuteIntent"), ("/emergency/stop", "EmergencyStop")):
            reply = http.post(path, json=envelope(operation, intent)).raise_for_status().json()
            assert reply["status"] == "Rejected" and "--outbox" in reply["message"]
        assert http.get("/contract").json()["read_only"]


def test_moonrobo_s_own_snapshot_loads(moonrobo_samples):
    with closing(SnapshotLink(PROFILE, moonrobo_samples / "snapshot.json", None)) as link:
        frame = link.frame()
    assert robot_fault(frame, PROFILE.limits).outcome == "tilt"  # its made-up quaternion is w, x, y, z
    assert (frame.mode, frame.joints[23].name, frame.joints[23].position) == ("high", "waist_2_joint", 0.23)
