"""/e1_bridge in this process, driven through its services, topics and HTTP."""

import math
import os
import socket
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest
from aisle_bridge.msg import Intent, Receipt
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test
from intents.histories import SCALE, Histories, HostDoor, Newest, SidecarDoor
from intents.rig import ROBOT, Rig, client, wait_for, walk, write_profile
from intents.ros_rig import NAMES, SERVICES, Caller, RosDoor, intent, operator_code, plain_node, ros_context, spinning
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.parameter import Parameter
from sensor_msgs.msg import Imu, JointState, Joy

from aisle_bridge.http.server import serving
from aisle_bridge.intents.links.mock import MockScript
from aisle_bridge.intents.settings import BridgeSettings
from aisle_bridge.ros.intents import services as intent_services
from aisle_bridge.ros.intents.e1_bridge import E1Bridge
from aisle_bridge.ros.intents.services import IntentServices

HISTORIES = 4 if "QEMU_LD_PREFIX" in os.environ else 40  # emulated Python is ten times slower


class Bench:
    """One node for the whole module, since making services is slow. Each test configures it afresh."""

    def __init__(self, node, call):
        self.node, self.call = node, call

    def set(self, **values):
        results = self.node.set_parameters([Parameter(name, value=value) for name, value in values.items()])
        assert all(result.successful for result in results)

    def change(self, *labels):
        return all(self.call("change_state", ChangeState, transition=Transition(label=each)).success for each in labels)

    def start(self, **values):
        self.set(**values)
        assert self.change("configure", "activate")
        self.link = self.node._bridge.link
        self.token = (Path(self.node.setting("state")) / "operator.token").read_text()

    def code(self, asked=None):
        return operator_code(self.node.setting("state"), asked)

    def prepare(self, asked):
        assert self.call("dry_run", intent=asked).success
        assert self.call("approve", intent=asked, operator_code=self.code(asked)).success
        return asked

    def ended(self, intent_id="a"):
        wait_for(lambda: self.call("get_receipt", intent_id=intent_id).receipt.outcome != "running")
        return self.call("get_receipt", intent_id=intent_id).receipt

    @property
    def commands(self):
        return [command["command"] for command in list(self.link.commands)]


@pytest.fixture(scope="module")
def context():
    with ros_context() as context:
        yield context


@pytest.fixture(scope="module")
def shared(context):
    with spinning(E1Bridge(context=context, namespace=next(NAMES))) as node, spinning(plain_node(context)) as caller:
        defaults = {name: node.setting(name) for name in ("link", "mode", "host", "port", "http", "autostart")}
        yield Bench(node, Caller(caller, node.get_fully_qualified_name())), defaults


@pytest.fixture
def bench(shared, tmp_path):
    bench, _ = shared
    profile = str(write_profile(tmp_path / "profile.json"))
    bench.set(link="mock", mode="control-gated", state=str(tmp_path / "state"), profile=profile, http=False, port=0)
    yield bench
    for state, transition in (("active", "deactivate"), ("inactive", "cleanup")):
        assert bench.node.state != state or bench.change(transition)


def test_the_defaults_move_nothing_and_stay_on_loopback(shared):
    expected = {"link": "mock", "mode": None, "host": "127.0.0.1", "port": 5391, "http": True}
    assert shared[1] == expected | {"autostart": False}


def test_the_whole_flow_works_by_service_calls(bench):
    call, asked = bench.call, intent(x=0.2, duration_ms=50, requester="agent")
    receipts = call.listen(Receipt, "receipts")
    bench.start()
    wait_for(lambda: call("evaluate", intent=intent("unheard")) and receipts)
    assert call("execute", intent=asked).receipt.verdict.decision == "DryRunRequired"
    tried = call("dry_run", intent=asked)
    assert (tried.success, tried.prediction_method, tried.forward_m) == (True, "kinematic", pytest.approx(0.01))
    assert call("approve", intent=asked, operator_code=bench.token).code == "operator-code-required"
    assert call("execute", intent=asked).code == "missing-approval"
    approved = call("approve", intent=asked, operator_code=bench.code(asked))
    assert call("evaluate", intent=asked).receipt.status == "ReadyForExecution"
    assert call("execute", intent=intent(x=0.25, duration_ms=50)).code == "dry-run-mismatch"
    assert bench.commands == []

    assert call("execute", intent=asked).success
    receipt = bench.ended()
    assert (receipt.outcome, receipt.approval_id) == ("completed", approved.receipt.approval_id)
    assert (receipt.intent.robot_id, receipt.intent.x, receipt.intent.requester) == (ROBOT, 0.2, "agent")
    assert receipt.moved_ms >= 50 and receipt.ended.sec >= receipt.started.sec > 0
    wait_for(lambda: [each.outcome for each in receipts if each.outcome] == ["running", "completed"])
    again = call("execute", intent=asked)
    assert again.repeated and again.receipt == receipt and bench.commands == ["start", "stop"]


def test_a_duration_that_is_left_out_is_the_gait_s_default_as_over_http(bench):
    bench.start()
    for gait, duration_ms in (("walk", 1000), ("run", 800)):
        assert (
            bench.call("dry_run", intent=Intent(intent_id=gait, capability=gait)).receipt.intent.duration_ms
            == duration_ms
        )


def test_a_code_that_was_overheard_is_of_no_use(bench):
    bench.start()
    assert bench.call("dry_run", intent=intent()).success and bench.call("dry_run", intent=intent("b")).success
    heard = bench.code(intent())
    replies = [bench.call("approve", intent=intent(name), operator_code=heard).code for name in "aab"]
    assert replies == ["ok", "operator-code-expired", "operator-code-required"]
    assert not any("token" in kind.Request.get_fields_and_field_types() for kind in SERVICES.values())


def test_bad_requests_get_a_code_and_leave_the_node_serving(bench, monkeypatch):
    assert bench.call("get_health").code == bench.call("execute", intent=intent()).code == "unconfigured"
    assert not bench.call("emergency_stop").success
    bench.start()
    for fields, code in (
        ({"x": math.nan}, "invalid-parameter"),
        ({"yaw": -math.inf}, "invalid-parameter"),
        ({"duration_ms": 0}, "motion-limit-exceeded"),
        ({"intent_id": ""}, "invalid-request"),
        ({"intent_id": "\x1b[2J"}, "invalid-request"),
        ({"requester": "r" * 100_000}, "invalid-request"),
        ({"capability": "wlak"}, "unsupported-capability"),
        ({"capability": "control.low.joint-position"}, "disabled-capability"),
        ({"robot_id": "other"}, "robot-mismatch"),
    ):
        reply = bench.call("dry_run", intent=intent(**fields))
        assert (reply.success, reply.code) == (False, code) and 0 < len(reply.message) < 500
    assert (
        bench.call("approve", intent=intent(), operator_code=bench.code(intent()), note="\x1b[2J").code
        == "invalid-request"
    )
    assert {bench.call("get_receipt", intent_id=name).code for name in ("", "never")} == {"unknown-intent"}
    monkeypatch.setattr(bench.link, "predict", lambda motion: 1 / 0)
    assert bench.call("dry_run", intent=intent()).code == "internal-error"
    assert bench.call("get_health").success and bench.commands == []


def test_inactive_means_no_motion_and_a_stop_latches_across_a_cleanup(bench):
    bench.start()
    first, second = bench.prepare(intent("a")), bench.prepare(intent("b"))
    assert bench.call("execute", intent=first).success and bench.call("get_health").moving
    assert bench.change("deactivate")
    assert bench.commands == ["start", "stop"] and bench.ended().outcome == "deactivated"
    assert bench.call("execute", intent=second).code == bench.call("get_health").code == "inactive"
    assert bench.call("emergency_stop").success
    assert bench.change("cleanup")
    bench.start()
    assert bench.call("execute", intent=second).code == "stop-latched"
    assert bench.call("release", operator_code=bench.token).code == "operator-code-required"
    assert bench.call("release", operator_code=bench.code()).success
    assert bench.call("execute", intent=second).code == "approval-voided" and bench.commands == []


def test_a_stop_overtakes_dry_runs_that_fill_the_queue(bench, monkeypatch):
    bench.start()
    assert bench.call("execute", intent=bench.prepare(intent())).success
    predict, held, proceed = bench.link.predict, [], threading.Event()
    monkeypatch.setattr(intent_services, "MAX_WAITING", 3)
    monkeypatch.setattr(bench.link, "predict", lambda motion: (held.append(1), proceed.wait(60), predict(motion))[-1])
    replies = [bench.call.send("dry_run", intent=intent(name)) for name in "bcd"]
    try:
        wait_for(lambda: len(held) == 3)
        assert bench.call("dry_run", intent=intent("e")).code == "busy"
        assert bench.call("emergency_stop").success and bench.commands[:2] == ["start", "stop"]
    finally:
        proceed.set()
    wait_for(lambda: all(reply.done() for reply in replies))
    assert bench.ended().outcome == "emergency-stop"


def test_ros_and_http_are_doors_to_one_bridge(bench):
    bench.start(http=True)
    health = bench.call("get_health")
    assert "control.high.walk" in health.capabilities and "control.low.joint-position" not in health.capabilities
    with client(health.url) as http:
        assert http.post("/api/intents/dry-run", json=walk().wire()).is_success
        assert bench.call("approve", intent=intent(), operator_code=bench.code(intent())).success
        assert http.post("/api/intents/execute", json=walk().wire()).is_success
        assert bench.call("execute", intent=intent()).repeated
        assert bench.call("emergency_stop").success and http.get("/health").json()["health"]["stop_latched"]
        assert not http.post("/api/intents/evaluate", json=walk("huge", duration_ms="9" * 99).wire()).is_error
    assert bench.call("get_receipt", intent_id="huge").receipt.verdict.code == "motion-limit-exceeded"
    assert bench.commands.count("start") == 1


def test_a_failed_configure_names_its_cause_and_holds_nothing(bench, capfd):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for values, cause in (
            ({"link": "mokc"}, "did you mean 'mock'"),
            ({"link": "dds"}, "Pass robot:=ADDRESS."),
            ({"link": "mock", "mode": "gated"}, "'read-only' or 'control-gated'"),
            ({"mode": "read-only", "http": True, "port": taken.getsockname()[1]}, "Cannot listen"),
        ):
            bench.set(**values)
            assert not bench.change("configure") and cause in capfd.readouterr().err
    bench.start(http=False)
    assert bench.call("execute", intent=bench.prepare(intent())).code == "read-only"
    assert not bench.call("emergency_stop").success and bench.commands == []


def test_telemetry_and_the_vendor_s_errors_go_out_on_standard_topics(bench):
    kinds = {"joint_states": JointState, "imu": Imu, "joy": Joy, "/diagnostics": DiagnosticArray}
    joints, imus, joys, reports = (bench.call.listen(kind, topic) for topic, kind in kinds.items())
    bench.start()
    frame = bench.link.frame()
    hot = frame.joints[3].model_copy(update={"error": "sdk-error-9", "temperature": 90})
    changes = {"joints": [*frame.joints[:3], hot], "operator_input": {"axes": "[0.5, 0]", "buttons": "[0, 1]"}}
    bench.link.script = MockScript(frames=[frame.model_copy(update=changes)], errors=["bus off"])

    def reported(part):
        return reports and next(each for each in reports[-1].status if each.name.endswith(part))

    wait_for(lambda: joys and imus and joints and len(joints[-1].name) == 4 and reported("robot"))
    assert (joints[-1].name[3], joints[-1].position[3]) == ("arm_l4_joint", 0.03) and joints[-1].header.stamp.sec
    assert (imus[-1].orientation.w, imus[-1].linear_acceleration.z) == (1, 9.8)
    assert (list(joys[-1].axes), list(joys[-1].buttons)) == ([0.5, 0], [0, 1])
    wait_for(lambda: reported("robot").message == "bus off; arm_l4_joint: sdk-error-9")
    assert (reported("robot").level, reported("bridge").level) == (DiagnosticStatus.ERROR, DiagnosticStatus.OK)
    bench.link.script = MockScript(age_ms=999)
    wait_for(lambda: reported("robot").level == DiagnosticStatus.STALE)
    assert reported("bridge").level == DiagnosticStatus.ERROR and "999 ms old" in reported("bridge").message


def test_an_observation_is_recorded_between_two_calls(bench):
    bench.start()
    assert not bench.call("observe", data=False).success
    session = bench.call("observe", data=True).message
    assert not bench.call("observe", data=True).success
    assert bench.call("observe", data=False).message == session
    assert bench.call("get_receipt", intent_id=f"intent-{session}-observe").receipt.status == "Executed"


def test_no_history_over_ros_and_http_moves_without_evidence_or_after_a_stop(context, tmp_path):
    node = plain_node(context)
    with closing(Rig(tmp_path / "first")) as rig, closing(IntentServices(node)) as services:
        newest = Newest(rig)
        with (
            serving(newest, BridgeSettings(), "127.0.0.1", 0) as url,
            client(url) as http,
            services.opened(newest, url),
            spinning(node),
            spinning(plain_node(context)) as caller,
        ):
            ros = RosDoor(Caller(caller, node.get_fully_qualified_name()), newest.rigs)

            def history():
                newest.rigs.append(Rig(Path(tempfile.mkdtemp(dir=tmp_path))))
                return Histories(newest.rigs[-1], [ros, HostDoor(http), SidecarDoor(http)])

            run_state_machine_as_test(
                history, settings=settings(max_examples=HISTORIES * SCALE, stateful_step_count=30)
            )
    assert any("start" in each.commands for each in newest.rigs)
