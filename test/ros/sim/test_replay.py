"""Recordings of runs over ROS, and a replay shown on the standard topics."""

from functools import partial

import pytest
import rclpy
from aisle_bridge.msg import RecordedTurn
from doubles import KinematicPhysics
from lockstep.rig import load_on_double, one_node, write_graph
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, JointState

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.ros.sim.replay import publishing
from aisle_bridge.runs.compare.diff import diff
from aisle_bridge.runs.embedded import run_on
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.replay.node import NodeReplay
from aisle_bridge.runs.replay.rebuild import check_environment, recorded_project
from aisle_bridge.runs.replay.scene import replay
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.scene import Scene

CODE = """
class Arm(Participant):
    shade = 0.0
    def on_rgb_wrist(self, image): self.shade = float(image.data.mean()) / 1000
    def on_joint_state(self, state): self.send("joint_cmd", state.data + 0.1 + self.shade)
"""


@pytest.fixture
def graph(tmp_path):
    content = one_node(inputs=("joint_state", "rgb_wrist"), watchdog={"turn_s": 60})
    return write_graph(tmp_path, content, CODE)


@pytest.fixture
def embedded(graph, tmp_path):
    run_on(load_on_double(graph), RunSettings(out=tmp_path))
    return Recording(tmp_path)


def rebuilt(recording):
    project = recorded_project(recording)
    loaded = LoadedGraph(project, Scene(project.scene, KinematicPhysics))
    assert check_environment(recording, loaded) == []
    return loaded


def test_a_run_over_ros_replays_without_ros_and_is_the_embedded_run(cell, graph, embedded):
    cell.participant(graph, "arm")
    cell.participant(graph, "episodes")
    cell.bridge(graph=graph, placement="external")
    summary = cell.summary()
    run = Recording(summary["out"])
    replayed = replay(run, rebuilt(run))
    assert (replayed["ok"], replayed["turns"], replayed["digest"]) == (True, summary["turns"], summary["digest"])
    alone = NodeReplay(run, "arm").run(rebuilt(run))
    assert (alone["ok"], alone["turns"]) == (True, summary["turns"])
    assert diff(run, embedded)["ok"]


def test_ros_decodes_a_recording_with_the_generated_types(embedded):
    kinds = {"aisle_bridge/msg/RecordedTurn": RecordedTurn, "sensor_msgs/msg/JointState": JointState}
    with embedded.path.open("rb") as file:
        found = make_reader(file).iter_messages(log_time_order=False)
        *_, joints, turn = (deserialize_message(message.data, kinds[schema.name]) for schema, _, message in found)
    assert turn.stamp.turn_id == embedded.last.turn
    assert [mark.sender for mark in turn.watermarks] == ["bridge", "arm", "episodes"]
    assert (joints.name[0], list(joints.position)) == ("joint1", list(turn.state[:9]))


def test_a_replay_is_shown_on_the_standard_topics_up_to_its_last_state(cell, embedded, monkeypatch):
    monkeypatch.setattr(rclpy, "create_node", partial(rclpy.create_node, namespace=cell.namespace))
    joints, images = cell.listen(JointState, "joint_states"), cell.listen(Image, "sim_bridge/overhead/image_raw")
    loaded, recorded = rebuilt(embedded), [list(turn.joints(9)) for turn in embedded.turns() if turn.stamp.turn]
    with publishing(loaded) as show:

        def patient(stamp, step):
            """Holds the first state for as long as discovery takes on a busy machine."""
            cell.until(lambda: show(stamp, step) or (joints and images))

        assert replay(embedded, loaded, [patient])["ok"]
        cell.until(lambda: list(joints[-1].position) == recorded[-1])
    assert len(joints) > 10
    assert all(list(message.position) in recorded for message in joints)
    assert (images[0].encoding, images[0].width) == ("rgb8", 640)
