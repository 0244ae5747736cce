"""`aisle export --format rosbag`, read back as a viewer would."""

from collections import defaultdict
from io import BytesIO
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
import trimesh
from PIL import Image
from rosbags.highlevel import AnyReader
from rosbags.interfaces import QosDurability
from scipy.spatial.transform import Rotation

from runs.cart import SCENE, WALL_X, cart_project, cart_x, die_color
from runs.rig import aisle, record

CAMERA = "/sim_bridge/top"
MJCF = """<mujoco><worldbody><body name="rail"><body name="cart" pos="0 0 0.2">
<joint name="slide" type="slide" axis="1 0 0"/><geom type="box" size="0.1 0.1 0.1" mass="1" rgba="0 0 1 1"/>
</body></body></worldbody></mujoco>"""


def read(bag):
    """The messages by topic and time, decoded with the bag's own definitions, and the latched topics."""
    topics = defaultdict(dict)
    with AnyReader([bag]) as reader:
        for connection, time_ns, data in reader.messages():
            topics[connection.topic][time_ns] = reader.deserialize(data, connection.msgtype)
        offers = {each.topic: each.ext.offered_qos_profiles[0] for each in reader.connections}
    return topics, {topic for topic, qos in offers.items() if qos.durability == QosDurability.TRANSIENT_LOCAL}


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def in_world(topics, time_ns, frame, points):
    edges = {it.child_frame_id: it for it in (*topics["/tf_static"][0].transforms, *topics["/tf"][time_ns].transforms)}
    while frame != "world":
        edge, frame = edges[frame].transform, edges[frame].header.frame_id
        turn = Rotation.from_quat([*xyz(edge.rotation), edge.rotation.w])
        points = turn.apply(points) + xyz(edge.translation)
    return points


@pytest.mark.parametrize(("n_envs", "env", "speed"), [(1, 0, 0.5), (2, 1, -0.5)])
def test_shapes_frames_readings_commands_and_images_agree(tmp_path, n_envs, env, speed):
    _, run = record(cart_project(tmp_path, n_envs=n_envs), seed=2, episodes=3)
    done = aisle("export", run.path, "--format", "rosbag", "--env", env, "--out", tmp_path / "bag")
    assert sorted(file.name for file in (tmp_path / "bag").iterdir()) == ["bag.mcap", "metadata.yaml"]
    topics, latched = read(tmp_path / "bag")
    assert done["topics"].keys() == topics.keys()
    assert latched == {"/robot_description", "/tf_static", "/sim_bridge/markers", "/sim_bridge/episode_markers"}
    assert fromstring(topics["/robot_description"][0].data).find("joint").get("name") == "slide"

    at = 600_000_000
    joints = topics["/joint_states"][at]
    x = joints.position[0]
    assert (joints.name, joints.header.stamp.nanosec) == (["slide"], at)
    assert (x, joints.velocity[0]) == pytest.approx((0.56 * speed, speed), abs=0.02)
    assert topics["/joint_commands"][at].position == pytest.approx([0.6 * speed])
    assert topics["/imu"][at].linear_acceleration.z == pytest.approx(9.81, abs=0.01)
    scan = topics["/scan"][at]
    assert in_world(topics, at, scan.header.frame_id, [scan.ranges[2], 0, 0]) == pytest.approx(
        [WALL_X, 0, 0.2], abs=1e-4
    )

    cart = next(marker for marker in topics["/sim_bridge/markers"][0].markers if marker.ns == "cart")
    corners = in_world(topics, at, cart.header.frame_id, np.array([xyz(point) for point in cart.points]))
    assert in_world(topics, cart.header.stamp.nanosec, "cart", [0, 0, 0]) == pytest.approx([0, 0, 0.2])
    assert (cart.type, len(corners), cart.color.b, cart.pose.orientation.w) == (cart.TRIANGLE_LIST, 36, 1, 1)
    assert corners.min(axis=0) == pytest.approx([x - 0.1, -0.1, 0.1], abs=1e-6)

    images, infos = topics[f"{CAMERA}/image_raw/compressed"], topics[f"{CAMERA}/camera_info"]
    assert images.keys() == infos.keys()
    image, info = Image.open(BytesIO(images[at].data)), infos[at]
    assert (images[at].format, image.format, image.size) == ("jpeg", "JPEG", (info.width, info.height))
    assert cart_x(image) == pytest.approx(x, abs=0.025)
    ray = np.linalg.solve(info.k.reshape(3, 3), [0, 0, 1]) * 2.3  # through the top left pixel, down to the ground
    assert in_world(topics, at, info.header.frame_id, ray) == pytest.approx([-1.41, 0.94, 0], abs=0.01)

    for episode in (each for each in run.episodes if each.env_id == env):
        time_ns = min(time_ns for time_ns in images if time_ns > (episode.start_s + 0.02) * 1e9)
        (die,) = topics["/sim_bridge/episode_markers"][
            max(t for t in topics["/sim_bridge/episode_markers"] if t < time_ns)
        ].markers
        drawn = episode.drawn["objects.die.color"]
        assert [die.color.r, die.color.g, die.color.b] == die_color(Image.open(BytesIO(images[time_ns].data))) == drawn


def test_a_campaign_of_an_mjcf_robot_gives_bags_with_a_urdf_whose_meshes_exist(tmp_path):
    graph = cart_project(tmp_path, scene={"robot": SCENE["robot"] | {"file": "cart.xml"}})
    (tmp_path / "cart.xml").write_text(MJCF)
    aisle("campaign", graph, "--seeds", "2-3", "--workers", 1, "--recheck", 0, "--out", tmp_path / "night")
    done = aisle("export", tmp_path / "night", "--format", "rosbag", "--out", tmp_path / "my bags")
    assert (done["runs"], done["not_kept"]) == (1, 1)

    topics, _ = read(tmp_path / "my bags" / "seed-3")
    urdf = fromstring(topics["/robot_description"][0].data)
    assert [link.get("name") for link in urdf.iter("link")] == ["rail", "cart"]
    (mesh,) = urdf.findall("link[@name='cart']/visual/geometry/mesh")
    shape = trimesh.load(Path(unquote(mesh.get("filename").removeprefix("file://"))))
    at = 600_000_000
    centre = [topics["/joint_states"][at].position[0], 0, 0.2]
    assert in_world(topics, at, "cart", shape.bounds) == pytest.approx(np.add(centre, [[-0.1], [0.1]]), abs=1e-6)
