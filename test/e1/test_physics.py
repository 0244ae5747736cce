"""The E1 in Genesis: with a stand-in policy always, and with the vendor's if it is at hand."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
from intents.rig import code, wait_for, walk
from scipy.spatial.transform import Rotation

from aisle_bridge.e1.driver.status import JOINTS, heading_rad
from aisle_bridge.e1.emulation.gait import LEGS, STANCE, Gait, velocity_command
from aisle_bridge.e1.links.dry_run import PathSample, SimulatedWalk, judge
from aisle_bridge.e1.skeleton import URDF
from aisle_bridge.errors import AisleError
from aisle_bridge.files import CONFIG_DIR
from aisle_bridge.intents.links.interface import Motion
from aisle_bridge.intents.records import RequestInfo
from aisle_bridge.runs.project import Project
from e1.policies import statue, write_policy
from e1.rig import NO_POLICY, POLICY, PROFILE, aisle, bridge, prepare

GRAPH = CONFIG_DIR / "graphs/e1_walk.yaml"
MOTION = Motion("a", "control.high.walk", "walk", 0, 0, 200)
needs_policy = pytest.mark.skipif(not POLICY, reason=NO_POLICY)


def dry_run(rig, intent_id="a", **parameters):
    intent = walk(intent_id, **parameters)
    wait_for(lambda: code(rig.bridge.evaluate(intent, RequestInfo())) == "missing-dry-run")
    return rig.bridge.dry_run(intent, RequestInfo())


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("statue")
    with bridge(folder, "sim", policy=statue(folder / "statue.onnx")) as rig:
        yield rig


def test_the_body_stands_on_its_legs_and_feels_gravity(rig):
    frame = wait_for(
        lambda: (found := rig.link.frame()) and abs(found.imu.linear_acceleration[2] - 9.81) < 0.1 and found
    )
    assert [joint.position for joint in frame.joints] == pytest.approx(STANCE, abs=0.03)
    assert max(abs(frame.joints[index].torque) for index in LEGS) > 3


def test_a_command_that_moves_no_foot_is_reported_as_too_small_with_a_picture(rig):
    dry = dry_run(rig, x=0.25, duration_ms=400).dry_run
    assert dry.prediction.method == "genesis"
    assert "too small to move" in dry.summary
    assert dry.prediction.forward_m == pytest.approx(0, abs=0.02)
    assert dry.prediction.figures["kinematic_forward_m"] == pytest.approx(0.1)
    assert len(ElementTree.parse(dry.artifact_paths[0]).findall("{*}polyline")) == 3


def test_a_predicted_fall_denies_the_intent_and_cannot_be_approved(rig):
    answer = dry_run(rig, "fall", x=1, duration_ms=1500)
    assert (code(answer), answer.receipt.status) == ("predicted-hazard", "Denied")
    assert "falls" in answer.message
    assert answer.dry_run.prediction.forward_m > 0.3
    assert code(rig.bridge.approve(answer.receipt.intent, RequestInfo(), rig.token)) != "ok"


def test_a_dry_run_starts_from_the_reported_pose_whatever_the_heading(rig):
    def predict(**changes):
        status = rig.link._status()._replace(**changes)
        return rig.link._physics.predict(MOTION, status, rig.link.estimate(MOTION), PROFILE)

    turned = predict(orientation=Rotation.from_euler("z", 2).as_quat().tolist())
    assert (turned.hazard, turned.heading_rad) == (None, pytest.approx(0, abs=0.02))
    assert "falls" in predict(orientation=Rotation.from_euler("ZY", [2, 0.3]).as_quat().tolist()).hazard
    kneeling = [motor._replace(pos=1.5) if motor.motor_id in (8, 19) else motor for motor in rig.link._status().motors]
    assert predict(motors=kneeling).hazard


def test_a_run_is_only_estimated_and_says_so(rig):
    prediction = rig.link.predict(Motion("a", "control.high.run", "run", 0.5, 0, 1000))
    assert (prediction.method, prediction.forward_m) == ("kinematic", 1)
    assert "only walks" in prediction.summary


def test_an_executed_intent_drives_the_body(rig):
    assert code(rig.execute(prepare(rig, walk("twist", x=0, yaw=1, duration_ms=1000)))) == "ok"
    wait_for(lambda: rig.link.frame().joints[5].position < -0.04)
    assert rig.ended("twist").outcome == "completed"


def test_a_worker_that_fails_denies_the_dry_run_and_is_replaced(rig):
    worker = rig.link._physics._worker.process
    with pytest.raises(AisleError, match="The simulation failed"):
        rig.link._physics.predict(MOTION, rig.link._status()._replace(motors=[]), None, PROFILE)
    assert not psutil.pid_exists(worker.pid)
    assert rig.link._physics._worker.process.poll() is None


@pytest.mark.parametrize(
    ("tilt", "rested", "hazard"), [(5, True, None), (30, True, "tilts by 30"), (5, False, "still")]
)
def test_a_trial_is_judged_by_its_tilt_and_its_rest(rig, tilt, rested, hazard):
    path = [PathSample(0, 0, 0, 0, 0), PathSample(0.2, 1, 0, 0, tilt), PathSample(1, 1.3, 0.4, 0.5, 1)]
    prediction = judge(MOTION, SimulatedWalk(path, rested, 1.0), rig.link.estimate(MOTION), PROFILE)
    assert (prediction.forward_m, prediction.left_m, prediction.heading_rad) == (1.3, 0.4, 0.5)
    assert prediction.figures["stopping_distance_m"] == pytest.approx(0.5)
    assert hazard in prediction.hazard if hazard else prediction.hazard is None


def test_the_policy_sees_five_frames_oldest_first_with_the_legs_interleaved(tmp_path):
    weights = np.zeros((5, 45, 12))
    weights[0, 0, 0] = weights[-1, 0, 1] = weights[-1, 9 + 3, 2] = weights[-1, 33 + 1, 3] = 1
    gait, joints = Gait(write_policy(tmp_path / "p.onnx", weights.reshape(225, 12))), STANCE.copy()
    joints[17] += 2
    for x in (0.4, 0.5, 0.6, 0.7, 0.8, 0.9):
        targets = gait.targets(x, 0, (0, 0, 0, 1), (0, 0, 0), joints, np.zeros(24))
    assert (targets - STANCE)[[5, 16, 6, 17]] == pytest.approx([0.5, 0.9, 2, 0.8], abs=0.051)
    assert [velocity_command(*stick) for stick in ((0.29, 0.37), (1, 1), (-1, 1))] == [
        (0, 0, 0),
        (1, 0, 0.8),
        (-1, 0, 0),
    ]


def test_a_file_that_is_not_the_walking_policy_is_named(tmp_path):
    for path in (write_policy(tmp_path / "dance.onnx", np.zeros((620, 23))), Path(__file__)):
        with pytest.raises(AisleError, match=f"{path.name} is not the E1's walking policy"):
            Gait(path)


def test_the_scene_and_the_body_agree_with_the_telemetry_and_the_vendors_mass():
    project = Project(GRAPH)
    project.check_classes(["walker"])
    joints = project.scene.config.robot.joints
    assert tuple(joints) == JOINTS
    assert [joint.home for joint in joints.values()] == pytest.approx(STANCE)
    masses = ElementTree.parse(URDF).iter("mass")
    assert sum(float(mass.get("value")) for mass in masses) == pytest.approx(41.6, abs=0.1)


@needs_policy
def test_the_vendors_policy_walks_and_turns_as_the_dry_run_predicts(tmp_path):
    with bridge(tmp_path, "sim", policy=Path(POLICY)) as rig:
        assert "too small to move" in dry_run(rig, "small", x=0.25, duration_ms=1500).message
        assert dry_run(rig, "back", x=-1, duration_ms=1500).dry_run.prediction.forward_m < -0.5
        intent = walk("left", x=1, yaw=1, duration_ms=2000)
        predicted = dry_run(rig, "trial", x=1, yaw=1, duration_ms=2000).dry_run.prediction
        rig.execute(prepare(rig, intent))
        assert rig.ended("left").outcome == "completed"
        turned = heading_rad(rig.link.frame().imu.orientation)
        end = wait_for(lambda: (found := rig.bridge.execution("left").end_pose).at_rest and found)
    assert 0.3 < end.forward_m < predicted.forward_m + 0.5
    assert predicted.forward_m > 0.8 and predicted.left_m > 0.3
    assert 0.1 < predicted.figures["stopping_distance_m"] < 0.8
    assert 0.3 < turned < predicted.heading_rad + 0.4


@needs_policy
def test_the_vendors_policy_steps_off_at_a_low_command_only_if_its_sensors_are_noisy(monkeypatch):
    from aisle_bridge.e1.emulation.body import UPRIGHT, E1Body
    from aisle_bridge.e1.emulation.dry_run_process import trial

    body = E1Body(POLICY)
    noisy = trial(body, 0.6, 0, 4, STANCE, UPRIGHT)["path"][-1][1]
    monkeypatch.setattr("aisle_bridge.e1.emulation.gait.NOISE", 0)
    perfect, pushed_harder = (trial(body, x, 0, 4, STANCE, UPRIGHT)["path"][-1][1] for x in (0.6, 0.8))
    assert abs(perfect) < 0.1 and noisy > 1 and pushed_harder > 1


@needs_policy
def test_the_lockstep_walk_stays_up_and_repeats_under_jitter(tmp_path):
    (tmp_path / "watch.py").write_text(
        "from aisle_bridge.lockstep import Participant\n"
        "class Watch(Participant):\n"
        "    def on_base(self, message):\n"
        "        self.base = message.data\n"
        "    def on_stop(self):\n"
        "        print('ended at', *self.base[:3])\n"
    )
    watch = "nodes:\n  watch: {class: 'watch.py:Watch', inputs: {base: bridge/base_state}}\n"
    (graph := tmp_path / "graph.yaml").write_text(GRAPH.read_text().replace("nodes:\n", watch))
    runs = [aisle("run", graph, "--json", "--out", tmp_path / str(len(more)), *more) for more in ((), ("--jitter", 3))]

    x, y, z = map(float, runs[0].stderr.split("ended at")[1].split()[:3])
    # The gait is chaotic, and covers 3 m give or take a tenth.
    assert x > 2.5 and abs(y) < 1 and z > 0.7
    assert len({json.loads(run.stdout)["digest"] for run in runs}) == 1
