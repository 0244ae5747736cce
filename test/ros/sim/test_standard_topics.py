"""The standard topics, the RViz config, free-run mode and simulation_interfaces."""

import json
import math
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from aisle_bridge.msg import RunStatus
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from lockstep.rig import one_node, write_graph
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from ros.rig import EMULATED, embedded_digest
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, JointState, LaserScan
from std_msgs.msg import Float64
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from aisle_bridge.ros.common.lifecycle import LATCHED
from aisle_bridge.ros.sim.rviz_config import rviz_config
from aisle_bridge.runs.project import Project

SWAY = """
class Arm(Participant):
    def on_joint_state(self, state):
        time.sleep(0.001)
        self.send("joint_cmd", state.data + 0.1)
"""


def nanoseconds(stamp):
    return stamp.sec * 10**9 + stamp.nanosec


def in_world(edges, frame):
    """A frame's position and rotation, by walking up the tree."""
    pos, turn = np.zeros(3), Rotation.identity()
    while frame != "world":
        edge = edges[frame]
        move, spin = edge.transform.translation, edge.transform.rotation
        rotation = Rotation.from_quat([spin.x, spin.y, spin.z, spin.w])
        pos, turn, frame = (
            rotation.apply(pos) + np.array([move.x, move.y, move.z]),
            rotation * turn,
            edge.header.frame_id,
        )
    return pos, turn


def tree(cell):
    static, moving = cell.listen(TFMessage, "tf_static", LATCHED), cell.listen(TFMessage, "tf")
    cell.until(lambda: static and moving)
    edges = [*static[-1].transforms, *moving[-1].transforms]
    assert len({edge.child_frame_id for edge in edges}) == len(edges)
    return {edge.child_frame_id: edge for edge in edges}


def test_time_never_goes_back_over_many_resets_and_two_epochs_and_watching_changes_nothing(cell, tmp_path):
    graph = write_graph(tmp_path, one_node(episode_s=0.04), SWAY)
    clock, tf = cell.listen(Clock, "clock"), cell.listen(TFMessage, "tf")
    images, diagnostics = cell.listen(Image, "sim_bridge/wrist/image_raw"), cell.listen(DiagnosticArray, "diagnostics")
    episodes = 25 if EMULATED else 100
    cell.bridge(graph=graph, episodes=episodes, real_time_factor=2.0)
    assert cell.summary()["digest"] == embedded_digest(graph, episodes=episodes)
    epoch = cell.statuses[-1].turn_epoch
    assert all(map(cell.transition, ("deactivate", "cleanup", "configure", "activate")))
    cell.summary(after=epoch)
    cell.until(lambda: nanoseconds(clock[-1].clock) == 2 * episodes * 4 * 10**7)
    for times in (
        [each.clock for each in clock],
        [each.transforms[0].header.stamp for each in tf],
        [each.header.stamp for each in images],
    ):
        assert len(times) > episodes / 5 and all(nanoseconds(a) <= nanoseconds(b) for a, b in pairwise(times))
    reports = [{pair.key: pair.value for pair in each.status[0].values} for each in diagnostics]
    assert any(
        report.get("slowest_participant") == "arm" and float(report["real_time_factor"]) > 0 for report in reports
    )


def test_a_scene_that_stands_still_shows_all_that_rviz_asks_for(cell):
    cell.bridge()
    info = json.loads(cell.status(RunStatus.RUNNING).info)
    config = rviz_config(Project.driven("desk").scene)["Visualization Manager"]
    edges, shown = tree(cell), {}
    assert config["Global Options"]["Fixed Frame"] == "world"
    for display in (each for each in config["Displays"] if "Topic" in each):
        kind, topic = (
            {"MarkerArray": MarkerArray, "Image": Image}[display["Class"].rpartition("/")[2]],
            display["Topic"],
        )
        (offered,) = cell.until(lambda: cell.node.get_publishers_info_by_topic(f"{cell.namespace}/{topic['Value']}"))  # noqa: B023
        assert offered.topic_type.endswith(f"/msg/{kind.__name__}")
        for policy in ("reliability", "durability"):
            assert getattr(offered.qos_profile, policy).name == topic[f"{policy.title()} Policy"].upper().replace(
                " ", "_"
            )
        heard = cell.listen(kind, topic["Value"], LATCHED if kind is MarkerArray else 2)
        shown[display["Name"]] = cell.until(lambda: heard)[0]  # noqa: B023
        if kind is MarkerArray:  # again, for RViz's Reset button
            cell.until(lambda: len(heard) > 1)  # noqa: B023

    clear, *markers = shown.pop("Robot and scene").markers
    assert clear.action == Marker.DELETEALL
    assert {marker.header.frame_id for marker in markers} == {
        "link0",
        "hand",
        *info["fixtures"],
        *info["segmentation_ids"],
        *(body["name"] for body in info["objects"]),
    }
    for marker in markers:
        in_world(edges, marker.header.frame_id)
        if marker.type == Marker.MESH_RESOURCE:
            content = Path(marker.mesh_resource.removeprefix("file://")).read_bytes()
            assert len(content) == 84 + 50 * int.from_bytes(content[80:84], "little") > 84
    assert in_world(edges, "tray")[0] == pytest.approx(info["fixtures"]["tray"]["pos"])
    for image in shown.values():
        in_world(edges, image.header.frame_id)
        assert (image.encoding, len(image.data), image.step) == (
            "rgb8",
            image.height * image.width * 3,
            image.width * 3,
        )

    heard, published = cell.listen(CameraInfo, "sim_bridge/overhead/camera_info"), info["calibration"]["overhead"]
    camera = cell.until(lambda: heard)[0]
    assert dict(zip(("fx", "cx", "fy", "cy"), camera.k[[0, 2, 4, 5]], strict=True)) == published["intrinsics"]
    pos, turn = in_world(edges, camera.header.frame_id)
    assert pos == pytest.approx(published["cam_to_base"]["pos"])
    assert turn.approx_equal(Rotation.from_quat(published["cam_to_base"]["quat_xyzw"]))
    assert in_world(edges, "overhead_camera_link")[1].apply([1, 0, 0]) == pytest.approx([0, 0, -1])


def test_free_run_takes_plain_commands_and_attests_nothing(cell):
    cell.bridge(free_run=True, scene="mobile", cmd_vel_timeout_s=1000.0)
    status = cell.status(RunStatus.RUNNING)
    assert (
        not status.attesting
        and json.loads(status.info).items() >= {"attesting": False, "step_without_reset": True}.items()
    )
    assert cell.reset("a").code == "NOT_RUNNING"
    joints, odometry, scans = (
        cell.listen(JointState, "joint_states"),
        cell.listen(Odometry, "odom"),
        cell.listen(LaserScan, "scan"),
    )
    drive = Twist()
    drive.linear.x, drive.angular.z = 0.2, 0.5
    commands = [
        ("sim_bridge/gripper_cmd", Float64(data=1.0)),
        ("sim_bridge/joint_cmd", JointState(name=["joint1"], position=[math.nan])),
        ("sim_bridge/joint_cmd", JointState(name=["joint1"], position=[0.5])),
        ("cmd_vel", drive),
    ]
    for topic, message in commands:
        publisher = cell.node.create_publisher(type(message), topic, LATCHED)
        cell.until(publisher.get_subscription_count)
        cell.spin_for(0.2)
        publisher.publish(message)
    cell.until(
        lambda: joints and np.allclose([joints[-1].position[at] for at in (0, 1, 8)], [0.5, -0.785, 0], atol=1e-3)
    )
    cell.until(lambda: scans and odometry and odometry[-1].pose.pose.position.y > 0.01)
    twist = odometry[-1].twist.twist
    assert (twist.linear.x, twist.angular.z) == pytest.approx((0.2, 0.5), abs=1e-3)
    assert len(scans[-1].ranges) == 36 and min(scans[-1].ranges) < 1
    edges = tree(cell)
    assert [edges[frame].header.frame_id for frame in ("link0", "base_link", "world")] == ["base_link", "odom", "odom"]


def test_a_stamped_twist_times_out_the_pace_can_change_and_a_namespace_has_the_global_clock(cell):
    cell.bridge(free_run=True, scene="mobile", cmd_vel_timeout_s=0.2, robot_tf=False)
    clock, odometry = cell.listen(Clock, "/clock"), cell.listen(Odometry, "odom")
    publisher = cell.node.create_publisher(TwistStamped, "cmd_vel", LATCHED)
    publisher.publish(TwistStamped(twist=Twist(linear=Vector3(x=-0.5))))
    cell.until(
        lambda: (
            clock
            and len(odometry) > 1
            and odometry[-1].pose.pose.position.x < -0.05
            and not odometry[-1].twist.twist.linear.x
        )
    )
    assert odometry[-1].pose.pose.position.x == pytest.approx(-0.5 * 0.2, abs=1e-6)
    assert "hand" not in tree(cell)

    def set_pace(value):
        parameters = [Parameter("real_time_factor", value=value).to_parameter_msg()]
        return cell.call(SetParameters, "sim_bridge/set_parameters", parameters=parameters).results[0].successful

    assert [set_pace(value) for value in (-1.0, "fast", 2, 1e-6)] == [False, False, True, True]
    stopped = cell.open_turn().stamp.turn_id
    cell.spin_for(0.3)
    assert cell.open_turn().stamp.turn_id <= stopped + 1
    assert set_pace(1.0) and cell.until(lambda: cell.open_turn().stamp.turn_id > stopped + 5)


@pytest.fixture
def simulation(cell):
    services = pytest.importorskip("simulation_interfaces.srv", reason="simulation_interfaces is not installed")
    from simulation_interfaces.msg import SimulationState

    def call(name, **fields):
        if "state" in fields:
            fields["state"] = SimulationState(state=getattr(SimulationState, f"STATE_{fields['state']}"))
        return cell.call(getattr(services, name.title().replace("_", "")), name, **fields)

    return call


def test_the_standard_services_pause_reset_step_and_read(cell, simulation):
    cell.bridge(seed=0)
    epoch = cell.status(RunStatus.RUNNING).turn_epoch
    assert set(simulation("get_simulator_features").features.features) == {6, 8, 10, 20, 22, 24, 25, 26, 31, 32}
    assert simulation("step_simulation").result.result == 4
    assert [simulation("set_simulation_state", state="PAUSED").result.result for _ in range(2)] == [1, 101]
    assert cell.state() == "inactive" and simulation("get_simulation_state").state.state == 2
    assert simulation("step_simulation").result.result == 3
    assert [simulation("reset_simulation", scope=scope).result.result for scope in (0, 1, 2)] == [0, 0, 1]
    assert simulation("step_simulation", steps=7).result.result == 1
    stamp = cell.open_turn().stamp
    assert (stamp.turn_id, stamp.sim_time_ns) == (8, 7 * 10**7)
    assert "amoxicillin" in simulation("get_entities").entities
    box = simulation("get_entity_state", entity="amoxicillin").state.pose.position
    assert (box.x, box.y, box.z) == pytest.approx((0.62, -0.04448, 0.38), abs=1e-5)
    assert simulation("get_entity_state", entity="aspirin").result.result == 2
    assert [simulation("set_simulation_state", state=state).result.result for state in ("STOPPED", "PLAYING")] == [1, 1]
    cell.status(RunStatus.RUNNING, after=epoch)


def test_entities_are_filtered_by_name_category_and_bounds(cell, simulation):
    from simulation_interfaces.msg import Bounds, EntityCategory, EntityFilters

    def select(**filters):
        answer = simulation("get_entities", filters=EntityFilters(**filters))
        return answer.entities if answer.result.result == 1 else answer.result.result

    def around(kind, *points):
        bounds = Bounds(type=kind, points=[Vector3(x=x, y=y, z=z) for x, y, z in points])
        return select(filter="amox", bounds=bounds)

    cell.bridge()
    cell.status(RunStatus.RUNNING)
    assert select(filter="^[[:alpha:]]+in$") == ["amoxicillin", "metformin"] and select(filter="(") == 4
    assert select(filter="ra", categories=[EntityCategory(category=EntityCategory.CATEGORY_STATIC_OBJECT)]) == ["tray"]
    # The double gives each body an extent of 0 to 1 along each axis, so this box's top is at 1.38.
    assert [around(Bounds.TYPE_SPHERE, (1.0, 0.5, 2.0), (r, 0.0, 0.0)) for r in (0.61, 0.63)] == [[], ["amoxicillin"]]
    assert [around(Bounds.TYPE_BOX, (9.0, 9.0, 9.0), (0.0, 0.0, z)) for z in (1.39, 1.37)] == [[], ["amoxicillin"]]
    assert around(Bounds.TYPE_CONVEX_HULL) == 0


def test_stepping_waits_for_every_participant(cell, tmp_path, simulation):
    cell.bridge(graph=write_graph(tmp_path, one_node(watchdog={"start_s": 3}), SWAY), placement="external")
    cell.status(RunStatus.STARTING)
    assert 20 not in simulation("get_simulator_features").features.features
    simulation("set_simulation_state", state="PAUSED")
    assert simulation("step_simulation").result.result == 4
    assert cell.summary()["sim_s"] == 0
