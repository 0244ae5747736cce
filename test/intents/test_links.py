import json
import time
from contextlib import closing

import pytest

from aisle_bridge.intents.links.mock import MockLink, load_script
from aisle_bridge.intents.links.snapshot import SnapshotLink
from aisle_bridge.intents.records import Call
from aisle_bridge.intents.refusals import LinkError
from intents.rig import PROFILE, WALK, Rig, code, envelope, snapshot, wait_for, walk


@pytest.fixture
def link(tmp_path):
    (tmp_path / "snapshot").write_text(snapshot())
    limits = PROFILE.limits.model_copy(update={"telemetry_freshness_ms": 10**6})
    return SnapshotLink(PROFILE.model_copy(update={"limits": limits}), tmp_path / "snapshot", tmp_path / "outbox")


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


def test_the_outbox_gets_the_motion_then_a_stop_that_has_time_to_be_read(link, tmp_path):
    link.frame = MockLink(PROFILE).frame
    with closing(Rig(tmp_path / "state", link=link)) as rig:
        assert code(rig.bridge.dry_run(walk(duration_ms=99), Call())) == "robot-not-ready"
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


def test_without_an_outbox_the_link_is_read_only(link, tmp_path):
    with closing(Rig(tmp_path / "state", link=SnapshotLink(link.profile, tmp_path / "snapshot", None))) as rig:
        http, intent = rig.serve(), rig.prepare(walk())
        for path, operation in (("/intents/execute", "ExecuteIntent"), ("/emergency/stop", "EmergencyStop")):
            reply = http.post(path, json=envelope(operation, intent)).raise_for_status().json()
            assert reply["status"] == "Rejected" and "--outbox" in reply["message"]
        assert http.get("/contract").json()["read_only"]


def test_moonrobo_s_own_snapshot_loads(moonrobo_samples):
    frame = SnapshotLink(PROFILE, moonrobo_samples / "snapshot.json", None).frame()
    assert (frame.mode, frame.joints[23].name, frame.joints[23].position) == ("high", "waist_2_joint", 0.23)
