import json
import math
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aisle_bridge.files import FileError
from aisle_bridge.intents.gate import Gate
from aisle_bridge.intents.links.interface import Motion
from aisle_bridge.intents.links.mock import MockLink
from aisle_bridge.intents.profile import DEFAULT_PROFILE, find_profile, load_profile
from aisle_bridge.intents.records import Call
from aisle_bridge.intents.refusals import Refusal
from intents.rig import STRICT, WALK, Rig, code, walk


@pytest.fixture
def strict(tmp_path):
    with closing(Rig(tmp_path, link=MockLink(STRICT))) as rig:
        yield rig


@pytest.mark.parametrize(
    ("asked", "faults", "reason", "decision"),
    [
        ({"robot_id": "other"}, {"fail": {"telemetry": "down"}}, "RobotMismatch", "Deny"),
        ({"capability": "fly"}, {"fail": {"telemetry": "down"}}, "BridgeUnavailable", "Deny"),
        ({"capability": "fly"}, {"age_ms": 999}, "UnsupportedCapability", "Deny"),
        ({}, {"unsupported": [WALK]}, "UnsupportedCapability", "Deny"),
        ({"capability": "control.low.joint-position"}, {"age_ms": 999}, "DisabledCapability", "Deny"),
        ({"x": "nan"}, {"age_ms": 251}, "StaleTelemetry", "Deny"),
        ({}, {"age_ms": None}, "StaleTelemetry", "Deny"),
        ({"capability": "observe.telemetry"}, {"age_ms": 999}, "Safe", "Allow"),
        ({"capability": "control.emergency.stop"}, {"fail": {"telemetry": "down"}}, "Safe", "Allow"),
        *[({"x": x}, {}, "InvalidParameter", "Deny") for x in ("NaN", "-inf", "1e999", "", "0,1", "0_1", "\u0660")],
        *[({"duration_ms": ms}, {}, "InvalidParameter", "Deny") for ms in ("1.5", "1e3", "1_0", "True")],
        ({"durationMs": 5}, {}, "InvalidParameter", "Deny"),
        *[({"duration_ms": ms}, {}, "MotionLimitExceeded", "Deny") for ms in (0, -1, 1501, "9" * 400)],
        ({"x": -0.2501}, {}, "MotionLimitExceeded", "Deny"),
        ({"yaw": 0.51}, {}, "MotionLimitExceeded", "Deny"),
        ({"x": 0.25, "yaw": -0.5, "duration_ms": 1500}, {"age_ms": 250}, "DryRunMissing", "DryRunRequired"),
    ],
)
def test_the_first_rule_that_matches_decides(strict, asked, faults, reason, decision):
    strict.script(**faults)
    verdict = strict.bridge.evaluate(walk(**{"duration_ms": 1000} | asked), Call()).receipt.verdict
    assert (verdict.reason, verdict.decision) == (reason, decision)
    assert verdict.code and verdict.detail


def test_a_misspelt_parameter_gets_a_suggestion(rig):
    assert "did you mean 'yaw'" in rig.bridge.dry_run(walk(yaww=0.1), Call()).message


def test_a_profile_cannot_open_anything_but_walk_and_run(tmp_path):
    enabled = tuple(each.model_copy(update={"enabled": True}) for each in STRICT.capabilities)
    with closing(Rig(tmp_path, link=MockLink(STRICT.model_copy(update={"capabilities": enabled})))) as rig:
        assert code(rig.execute(walk(capability="control.low.joint-position"))) == "developer-gate-required"
        assert code(rig.execute(walk(capability="control.high.teach.play"))) == "not-allowlisted"
        assert code(rig.execute(walk(capability="observe.telemetry"))) == "not-allowlisted"
        assert rig.commands == []


@given(st.dictionaries(st.sampled_from(["x", "yaw", "duration_ms"]), st.floats() | st.floats(-1, 1) | st.integers()))
def test_whatever_passes_is_finite_and_within_limits(parameters):
    try:
        motion = Gate(STRICT, MockLink(STRICT)).check(walk(**{"duration_ms": 100} | parameters))
    except Refusal as refusal:
        assert refusal.code in ("invalid-parameter", "motion-limit-exceeded")
    else:
        assert abs(motion.x) <= 0.25 and abs(motion.yaw) <= 0.5 and 1 <= motion.duration_ms <= 1500


def test_the_kinematic_dry_run_follows_the_arc_and_says_what_it_is():
    prediction = MockLink(STRICT).rehearse(Motion("a", WALK, "walk", 1, math.pi / 2 / 0.8, 1000))
    radius = 2 / math.pi
    assert (prediction.forward_m, prediction.left_m) == pytest.approx((radius, radius))
    assert prediction.heading_rad == pytest.approx(math.pi / 2)
    assert prediction.method == "kinematic" and "No physics" in prediction.summary


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("label: Walk}", "requires_approval: false}", "require a dry-run and an approval"),
        ("HighControl, label: Walk", "Observe", "must be HighControl"),
        ("max_x_abs: 0.25", "max_x_abs: .nan", "finite"),
        ("max_x_abs", "max_x", "did you mean 'high_control_max_x_abs'"),
        ("index: 23", "index: 22", "each once"),
        ("id: observe.imu", "id: observe.joints", "more than once"),
    ],
)
def test_an_unsafe_or_mistaken_profile_is_refused(tmp_path, old, new, message):
    (tmp_path / "p.yaml").write_text(DEFAULT_PROFILE.read_text().replace(old, new))
    with pytest.raises(FileError, match=message):
        load_profile(tmp_path / "p.yaml")


def test_a_built_in_profile_is_found_by_its_name_unless_a_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    asked = ("dds", None), ("sim", ""), ("dds", "e1_sim"), ("ros2", None)
    ids = ["noetix-e1-lab-01", "noetix-e1-sim", "noetix-e1-sim", "ros2-robot"]
    assert [load_profile(find_profile(*each)).id for each in asked] == ids
    (tmp_path / "e1").touch()
    assert find_profile("dds", "e1").samefile("e1") and find_profile("dds", None) == DEFAULT_PROFILE


def test_a_json_profile_may_escape_any_character(tmp_path):
    (tmp_path / "robot.json").write_text(json.dumps(STRICT.model_dump() | {"label": "E1 \N{ROBOT FACE}"}))
    assert load_profile(tmp_path / "robot.json").label == "E1 \N{ROBOT FACE}"


def test_moonrobo_s_own_profile_loads(moonrobo_samples):
    profile = load_profile(moonrobo_samples / "robot.json")
    assert (profile.joints, profile.limits) == (STRICT.joints, STRICT.limits)
