import json
import math
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from aisle_bridge.files import FileError
from aisle_bridge.intents.gate import Gate
from aisle_bridge.intents.links.interface import Motion
from aisle_bridge.intents.links.mock import MockLink, MockScript
from aisle_bridge.intents.profile import find_profile, load_profile
from aisle_bridge.intents.records import Requester, RequestInfo
from aisle_bridge.intents.refusals import Refusal
from aisle_bridge.intents.settings import BridgeSettings, open_bridge
from intents.rig import ROBOT, STRICT, WALK, Rig, code, walk, write_profile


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
    verdict = strict.bridge.evaluate(walk(**{"duration_ms": 1000} | asked), RequestInfo()).receipt.verdict
    assert (verdict.reason, verdict.decision) == (reason, decision)
    assert verdict.code and verdict.detail


def test_a_misspelt_parameter_gets_a_suggestion(rig):
    assert "did you mean 'yaw'" in rig.bridge.dry_run(walk(yaww=0.1), RequestInfo()).message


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
    prediction = MockLink(STRICT).predict(Motion("a", WALK, "walk", 1, math.pi / 2 / 0.8, 1000))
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
    (tmp_path / "p.yaml").write_text(find_profile("e1").read_text().replace(old, new))
    with pytest.raises(FileError, match=message):
        load_profile(tmp_path / "p.yaml")


def test_a_built_in_profile_is_found_by_its_name_unless_a_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [load_profile(name).id for name in ("e1", "e1_sim", "ros2")] == [ROBOT, "noetix-e1-sim", "ros2-robot"]
    (tmp_path / "e1").touch()
    assert find_profile("e1").samefile("e1")


@pytest.mark.parametrize(("given", "mode"), [(None, "control-gated"), ("read-only", "read-only")])
def test_the_profile_s_default_mode_holds_unless_a_mode_is_given(tmp_path, given, mode):
    profile = write_profile(tmp_path / "p.json", default_mode="control-gated")
    with closing(open_bridge(BridgeSettings(state=tmp_path / "state", profile=profile, mode=given))) as bridge:
        assert bridge.mode == mode


@pytest.mark.parametrize(
    "name", ["山田\u3000太郎", "Auf\u200clage", "Jean\u00a0Dupont", "\u0dc1\u0dca\u200d\u0dbb\u0dd3"]
)
def test_people_s_names_are_taken_as_they_are_written(name):
    assert Requester(id=name).id == name
    with pytest.raises(ValidationError):
        Requester(id=f"{name}\u202e")


def reporting(link, **changes):
    """A mock script whose one frame differs from a standing robot's."""
    frame = MockLink(link.profile).frame()
    if "error" in changes:
        changes = {"joints": [frame.joints[0].model_copy(update=changes), *frame.joints[1:]]}
    elif "orientation" in changes:
        changes = {"imu": frame.imu.model_copy(update=changes)}
    return MockScript(frames=[frame.model_copy(update=changes)])


@pytest.mark.parametrize(
    ("changes", "outcome", "words"),
    [
        ({"orientation": (0, 0.7071, 0, 0.7071)}, "tilt", "tilted by 90 degrees"),
        ({"error": "sdk-error-10"}, "motor-error", "arm_l1_joint"),
        ({"errors": ["bus off"]}, "robot-error", "bus off"),
    ],
)
def test_a_fault_ends_a_motion_and_refuses_the_next(rig, changes, outcome, words):
    first, second = rig.prepare(walk("a")), rig.prepare(walk("b"))
    rig.execute(first)
    rig.link.script = reporting(rig.link, **changes)
    assert rig.ended().outcome == outcome
    refused = rig.execute(second)
    assert code(refused) == "robot-not-ready" and words in refused.message
    assert rig.commands == ["start", "stop"]


@pytest.mark.parametrize(
    "changes", [{"orientation": (0, 0, 1, 0)}, {"orientation": (0, 0, 0, 0)}, {"error": "sdk-error-1"}, {"imu": None}]
)
def test_a_heading_a_missing_imu_and_a_healthy_code_are_no_faults(rig, changes):
    rig.link.script = reporting(rig.link, **changes)
    assert code(rig.execute(rig.prepare(walk()))) == "ok"


@given(st.floats(-1, 1), st.floats(-1, 1), st.integers(1, 30_000))
def test_the_swept_area_is_that_of_the_integrated_velocity(x, yaw, duration_ms):
    area = MockLink(STRICT).predict(Motion("a", WALK, "walk", x, yaw, duration_ms)).area
    step_s = duration_ms / 1000 / 20_000
    points = np.append(0, np.cumsum(x * step_s * np.exp(0.8j * yaw * step_s * (np.arange(20_000) + 0.5))))
    reach = np.array([points.real.max(), -points.real.min(), points.imag.max(), -points.imag.min()])
    assert [area.ahead_m, area.behind_m, area.left_m, area.right_m] == pytest.approx(reach + 0.4, abs=1e-3)


def test_whoever_approves_a_half_circle_is_told_its_whole_area_and_that_balance_was_not_checked(tmp_path):
    with closing(Rig(tmp_path, link=MockLink(load_profile("e1_sim")))) as rig:
        intent = walk(robot_id="noetix-e1-sim", x=1, yaw=1, duration_ms=3927)
        told = rig.bridge.dry_run(intent, RequestInfo()), rig.bridge.approve(intent, RequestInfo(), rig.token)
    for answer in told:
        assert "2.500 m left" in answer.message and "balance and obstacles are not checked" in answer.message
        assert "1.65 m ahead, 0.40 m behind, 2.90 m to the left and 0.40 m to the right" in answer.message


def test_a_json_profile_may_escape_any_character(tmp_path):
    (tmp_path / "robot.json").write_text(json.dumps(STRICT.model_dump() | {"label": "E1 \N{ROBOT FACE}"}))
    assert load_profile(tmp_path / "robot.json").label == "E1 \N{ROBOT FACE}"


def test_moonrobo_s_own_profile_loads(moonrobo_samples):
    profile = load_profile(moonrobo_samples / "robot.json")
    assert (profile.joints, profile.limits) == (STRICT.joints, STRICT.limits)
