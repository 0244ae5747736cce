"""/sim_bridge's lifecycle and turn services."""

import json

import numpy as np
import pytest
from aisle_bridge.msg import Command, RunStatus, Stamp, Watermark
from aisle_bridge.srv import Reset
from hypothesis import given, settings
from lockstep.marks import marks, plain
from lockstep.rig import HOME, one_node, write_graph
from rcl_interfaces.srv import DescribeParameters
from rclpy.serialization import deserialize_message, serialize_message
from ros.rig import BRIDGE, WAIT, Cell, embedded_digest, native_only
from std_msgs.msg import String

from aisle_bridge.lockstep.cdr import decode, encode
from aisle_bridge.ros.common.lifecycle import LATCHED
from aisle_bridge.ros.sim.parameters import PARAMETERS

FURTHER = "class Arm(Participant):\n    def on_joint_state(self, state): self.send('joint_cmd', state.data + 0.125)"


def reading(answer, port):
    return next(list(each.values) for each in answer.observation.readings if each.port == port)


@settings(max_examples=40)
@given(marks)
def test_our_bytes_are_the_message_s(mark):
    message = deserialize_message(encode(mark), Watermark)
    assert (message.sender, message.stamp.turn_id, message.consumed) == (mark.sender, mark.stamp.turn, mark.consumed)
    assert [bytes(each.data) for each in message.payloads] == [each.data.tobytes() for each in mark.messages]
    assert plain(decode(serialize_message(message)).mark) == plain(mark)


def test_a_caller_resets_and_steps_and_a_bad_call_changes_nothing(cell):
    bridge = cell.bridge()
    epoch = cell.status(RunStatus.RUNNING).turn_epoch
    first = cell.open_turn()
    assert (first.stamp, list(first.waiting_for)) == (Stamp(turn_epoch=epoch), ["caller"])
    assert cell.turn(first.stamp).code == "NO_FIRST_RESET"
    assert [cell.reset("").code, cell.reset("a", mode=1).code, cell.reset("a", env_id=1).code] == ["BAD_RESET"] * 2 + [
        "BAD_ENV"
    ]

    done = cell.reset("a", seed=3)
    assert done.ok and done.observation.stamp == Stamp(turn_epoch=epoch, turn_id=1)
    assert json.loads(done.observation.payloads[0].meta)["seed"] == 3
    stepped = cell.turn(done.observation.stamp, Command(port="joint_cmd", values=[1.0, *HOME[1:]]))
    assert reading(stepped, "joint_state")[0] == pytest.approx(0.1)

    now = stepped.observation.stamp
    for code, stamp, *commands in [
        ("STALE_TURN", done.observation.stamp),
        ("UNSTAMPED", Stamp()),
        ("FUTURE_TURN", Stamp(turn_epoch=epoch, turn_id=3)),
        ("WRONG_EPOCH", Stamp(turn_epoch=1, turn_id=2, sim_time_ns=now.sim_time_ns)),
        ("WRONG_SIM_TIME", Stamp(turn_epoch=epoch, turn_id=2)),
        ("BAD_COMMAND", now, Command(port="gripper_cmd", values=[1.0]), Command(port="joint_cmd", values=[np.nan] * 9)),
        ("UNKNOWN_PORT", now, Command(port="joints", values=[1.0])),
    ]:
        refused = cell.turn(stamp, *commands)
        assert (refused.ok, refused.code, refused.observation) == (False, code, stepped.observation)
    assert cell.reset("a", seed=3) == done
    assert cell.reset("a", seed=4).code == "BAD_RESET"
    assert bridge.run.session.loaded.scene.physics.steps == 1

    again = cell.turn(now)
    assert reading(again, "gripper_state") == [0]
    assert cell.turn(again.observation.stamp, shutdown=True).ok
    assert cell.summary().items() >= {"ok": True, "turns": 4, "episodes": 1}.items()
    assert cell.turn(again.observation.stamp).code == "NOT_RUNNING"


def test_many_envs_cross_as_one_message(cell, tmp_path):
    graph = one_node(outputs=("joint_cmd", "reset"), n_envs=3)
    graph["nodes"]["arm"] |= {"class": None, "placement": "service"}
    graph["bridge"]["batched"] = True
    cell.bridge(graph=write_graph(tmp_path, graph))
    cell.status(RunStatus.RUNNING)
    assert [cell.reset("a").code, cell.reset("a", env_id=0).code] == ["BAD_ENV", "NO_FIRST_RESET"]
    stamp = cell.reset("a", env_id=-1).observation.stamp
    assert cell.turn(stamp, Command(port="joint_cmd", values=HOME)).code == "BAD_ENV"
    targets = [value for env in range(3) for value in (env, *HOME[1:])]
    assert reading(cell.turn(stamp, Command(port="joint_cmd", env_id=-1, values=targets)), "joint_state")[
        ::9
    ] == pytest.approx([0, 0.1, 0.2])


def test_the_cycle_repeats_with_a_new_epoch_and_the_same_digest(cell, tmp_path):
    graph = write_graph(tmp_path, one_node(), FURTHER)
    cell.bridge(graph=graph, autostart=False)
    epoch = 0
    for _ in range(2):
        assert cell.transition("configure")
        info = cell.listen(String, "sim_bridge/bridge_info", LATCHED)
        assert json.loads(cell.until(lambda: info)[0].data)["attesting"]  # noqa: B023
        for _ in range(2):
            assert cell.transition("activate")
            assert cell.summary(after=epoch)["digest"] == embedded_digest(graph)
            epoch = cell.statuses[-1].turn_epoch
            assert cell.transition("deactivate")
        assert cell.transition("cleanup")
    assert not cell.transition("activate") and cell.state() == "unconfigured"


def test_deactivate_pauses_at_a_turn_boundary_and_pacing_changes_nothing(cell, tmp_path):
    graph = write_graph(tmp_path, one_node(episode_s=4), FURTHER)
    cell.bridge(graph=graph, real_time_factor=1.0)
    cell.until(lambda: cell.status(RunStatus.RUNNING) and cell.open_turn().stamp.turn_id > 3)
    assert cell.transition("deactivate")
    paused = cell.open_turn()
    cell.spin_for(0.3)
    assert paused.state == RunStatus.PAUSED and cell.open_turn() == paused
    assert cell.transition("activate")
    summary = cell.summary()
    assert (
        summary["attesting"] and summary["wall_s"] >= summary["sim_s"] and summary["digest"] == embedded_digest(graph)
    )


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"graph": "absent.yaml"}, "No such file"),
        ({"graph": "demo", "free_run": True}, "BRINGUP_ENV_FORBIDDEN"),
        ({"seed": -1}, "parameter seed"),
    ],
)
def test_a_failed_configure_is_logged_and_leaves_the_node_alive(cell, capfd, parameters, cause):
    cell.bridge(autostart=False, **parameters)
    assert not cell.transition("configure") and cell.state() == "unconfigured"
    assert cause in capfd.readouterr().err


def test_every_parameter_is_described(cell):
    cell.bridge(autostart=False)
    described = cell.call(DescribeParameters, "sim_bridge/describe_parameters", names=list(PARAMETERS)).descriptors
    assert [each.name for each in described if each.description] == list(PARAMETERS)


def test_two_bridges_run_side_by_side(cell, tmp_path):
    other = Cell(cell.context, tmp_path)
    with other.undo:
        for seed, each in enumerate((cell, other)):
            each.bridge()
            each.status(RunStatus.RUNNING)
            assert each.reset("a", seed=seed).ok
        assert cell.turn(cell.open_turn().stamp).ok
        assert (cell.open_turn().stamp.turn_id, other.open_turn().stamp.turn_id) == (2, 1)


def test_a_simulator_exception_ends_the_process_loudly(cell, capfd):
    # A scene takes one step as it is built, and the next one fails.
    broken = "import doubles; left = [1, 0]; doubles.KinematicPhysics.step = lambda *_: 1 / left.pop(0); "
    process = cell.start([*BRIDGE[:2], broken + BRIDGE[2]], "autostart:=true")
    cell.status(RunStatus.RUNNING)
    answer = cell.turn(cell.reset("a").observation.stamp)
    assert not answer.ok and "ZeroDivisionError" in answer.message
    assert not cell.summary()["ok"]
    assert process.wait(WAIT) == 1 and "Traceback" in capfd.readouterr().err


def test_a_call_that_a_cleanup_cuts_short_is_not_answered_as_done(cell, tmp_path):
    graph = one_node(outputs=("joint_cmd", "reset"), watchdog={"turn_s": 60})
    graph["nodes"]["arm"] |= {"class": None, "placement": "service"}
    graph["nodes"]["mute"] = {"placement": "external", "inputs": {"cmd": "arm/joint_cmd"}, "outputs": ["grip"]}
    graph["bridge"]["inputs"]["gripper_cmd"] = "mute/grip"
    cell.bridge(graph=write_graph(tmp_path, graph))
    stamp = Stamp(turn_epoch=cell.status(RunStatus.STARTING).turn_epoch)
    mute = cell.node.create_publisher(Watermark, "sim_bridge/nodes/mute", LATCHED)
    mute.publish(Watermark(kind=Watermark.READY, stamp=stamp, sender="mute"))
    cell.status(RunStatus.RUNNING)
    asked = cell.ask(Reset, "sim_bridge/reset", request_id="a")
    cell.until(lambda: list(cell.open_turn().waiting_for) == ["mute"])
    assert cell.transition("deactivate") and cell.transition("cleanup")
    cell.until(asked.done)
    assert (asked.result().ok, asked.result().code) == (False, "NOT_RUNNING")


@native_only
def test_a_node_that_cannot_start_ends_the_process(cell, tmp_path):
    graph = write_graph(tmp_path, one_node(), f"{FURTHER}\n    def on_start(self): 1 / 0")
    assert cell.bridge_process(graph=graph).wait(WAIT) == 1
