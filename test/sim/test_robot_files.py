import math
import re
from xml.etree import ElementTree

import pytest

from aisle_bridge.sim.description.robot import UNLIMITED
from aisle_bridge.sim.description.robot_file import locate, read_description
from aisle_bridge.sim.description.source import RobotFileError

from .rig import block, joint, link, pendulum, urdf, write

FAR_AWAY = '<limit lower="5" upper="6"/><mimic joint="j"/>'
BODY = '<body name="top">{}<geom size="0.1"/><body><joint/><geom size="0.1"/></body></body>'


@pytest.fixture(autouse=True)
def no_ros(monkeypatch):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    monkeypatch.delenv("ROS_PACKAGE_PATH", raising=False)


@pytest.mark.parametrize(
    ("robot", "uri", "mesh"),
    [
        ("r.urdf", "meshes/a.stl", "meshes/a.stl"),
        ("r.urdf", r"meshes\a.stl", "meshes/a.stl"),
        ("pkg/urdf/r.urdf", "../meshes/a.stl", "pkg/meshes/a.stl"),
        ("pkg/urdf/r.urdf", "meshes/a.stl", "pkg/meshes/a.stl"),
        ("r.urdf", "file://{}/my meshes/é.stl", "my meshes/é.stl"),
        ("pkg/urdf/deep/er/r.urdf", "package://pkg/meshes/a.stl", "pkg/meshes/a.stl"),
        ("src/arm/urdf/r.urdf", "package://hand/meshes/a.stl", "src/hand/meshes/a.stl"),
        ("pkg-main/urdf/r.urdf", "package://pkg/meshes/a.stl", "pkg-main/meshes/a.stl"),
        ("named/a/b/c/r.urdf", "package://by_manifest/a.stl", "named/a.stl"),
        ("r.urdf", "package://meshes/a.stl", "meshes/a.stl"),
        ("x/r.urdf", "package://pkg/a.stl", "install/share/pkg/a.stl"),
        ("x/r.urdf", "package://pkg/a.stl", "elsewhere/pkg/a.stl"),
    ],
)
def test_meshes_are_found_where_people_keep_them(tmp_path, monkeypatch, robot, uri, mesh):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "elsewhere"))
    write(tmp_path / "named/package.xml", "<package><name>by_manifest</name></package>")
    block(tmp_path / mesh)
    found = read_description(pendulum(tmp_path / robot, uri.format(tmp_path)), {})
    assert found.files == [tmp_path / robot, tmp_path / mesh]
    assert ElementTree.fromstring(found.xml).find(".//mesh").get("filename") == str(tmp_path / mesh)


def test_what_a_mesh_names_in_turn_counts_among_the_files(tmp_path):
    write(tmp_path / "a.obj", "mtllib a.mtl\r\nv 0 0 0")
    write(tmp_path / "a.mtl", "newmtl m\nmap_Kd wood grain.png")
    write(tmp_path / "wood grain.png", "")
    found = read_description(pendulum(tmp_path / "r.urdf", "a.obj"), {})
    assert [file.name for file in found.files] == ["r.urdf", "a.obj", "a.mtl", "wood grain.png"]


def test_a_xacro_is_expanded_without_ros(tmp_path):
    macro = link("${n}") + joint("${n}_joint", "base", "${n}")
    urdf(tmp_path / "parts/urdf/limb.xacro", f'<xacro:macro name="limb" params="n">{macro}</xacro:macro>')
    block(tmp_path / "bot/a.stl")
    top = urdf(
        tmp_path / "bot/urdf/bot.urdf.xacro",
        '<xacro:arg name="side" default="left"/><xacro:include filename="$(find parts)/urdf/limb.xacro"/>',
        link("base", "file://$(find bot)/a.stl"),
        '<xacro:limb n="$(arg side)"/><gazebo><plugin filename="libgazebo.so"/></gazebo>',
    )
    assert list(read_description(top, {}).joints) == ["left_joint"]
    found = read_description(top, {"side": "right"})
    assert list(found.joints) == ["right_joint"]
    assert [file.name for file in found.files] == ["bot.urdf.xacro", "limb.xacro", "a.stl"]
    with pytest.raises(RobotFileError, match="takes no argument 'sied'"):
        read_description(top, {"sied": "right"})


@pytest.mark.parametrize(
    ("name", "parts", "message"),
    [
        ("r.urdf", [link("a", "package://pkg/a.stl")], "package://pkg/a.stl. Source the workspace"),
        ("r.urdf", [link("base"), link("arm"), joint("j", "bse", "arm")], "did you mean 'base'?"),
        ("r.urdf", [link("a"), link("b"), joint("j", "a", "b", "planar")], "type 'planar'"),
        ("r.urdf", [link("a"), link("b"), joint("j", "a", "b", more="")], "needs a <limit>"),
        ("r.urdf", [link("a"), link("b"), joint("j", "a", "b", "continuous", '<mimic joint="k"/>')], "mimics 'k'"),
        ("r.urdf", [link("a"), link("b")], "one tree, and its roots are: a, b"),
        ("r.urdf", [*map(link, "abc"), joint("j", "b", "c"), joint("k", "c", "b")], "one tree"),
        ("r.urdf", [link("a"), link("a")], "2 links are named 'a'"),
        ("r.urdf", ["\n<link>"], "mismatched tag: line 2"),
        (
            "r.urdf",
            [*map(link, "ab"), joint("j", "a", "b", more='<limit lower="1" upper="0.5"/>')],
            "'j' has the lower",
        ),
        ("r.urdf", [*map(link, "ab"), joint("j", "a", "b", more='<limit upper="1,5"/>')], "should be a number"),
        ("r.urdf", [*map(link, "abc"), joint("j", "a", "b"), joint("k", "a", "c", more=FAR_AWAY)], "'k' follows 'j'"),
        ("r.urdf", ["<a>" * 5000, "</a>" * 5000, link("b" * (17 << 20))], "over the limit of 16 MiB"),
        ("r.urdf", ['<link name="a">', "<a>" * 5000, "</a>" * 5000, "</link>"], "nested"),
        ("r.urdf", [link("0"), *(link(i + 1) + joint(i, i, i + 1) for i in range(500))], "the limit is 500"),
        ("r.xacro", ['<xacro:include filename="$(find nowhere)/a.xacro"/>'], "package 'nowhere' cannot be found"),
        ("r.xacro", ['<link name="${nmae}"/>'], "name 'nmae' is not defined"),
        ("r.xacro", ['<xacro:include filename="r.xacro"/>'], "r.xacro"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_by_name(tmp_path, name, parts, message):
    with pytest.raises(RobotFileError, match=re.escape(message)):
        read_description(urdf(tmp_path / name, *parts), {})


def test_a_urdf_that_holds_xacro_is_expanded_from_an_installed_package(tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install/bot"))
    share = tmp_path / "install/bot/share/bot"
    urdf(share / "urdf/limb.urdf", link("arm"), joint("elbow", "base", "arm"))
    urdf(share / "urdf/bot.urdf", link("base"), '<xacro:include filename="$(find bot)/urdf/limb.urdf"/>')
    path = locate("package://bot/urdf/bot.urdf", tmp_path / "elsewhere")
    found = read_description(path, {})
    assert (list(found.joints), list(found.expansion.documents)) == (["elbow"], ["bot.urdf", "limb.urdf"])


def test_what_is_not_simulated_or_not_taken_as_written_is_listed(tmp_path):
    more = '<limit lower="0" upper="0" effort="-1" velocity="0"/><safety_controller k_position="15" k_velocity="9"/>'
    found = read_description(urdf(tmp_path / "r.urdf", *map(link, "ab"), joint("j", "a", "b", more=more)), {})
    (motor,), limits = found.motors, found.joints["j"]
    assert (motor.kp, motor.kv, motor.effort, limits.range, limits.speed) == (
        None,
        None,
        UNLIMITED,
        UNLIMITED,
        math.inf,
    )
    for word in ("range of no width", "effort limit", "velocity limit", "safety_controller"):
        assert sum(word in note for note in found.ignored) == 1
    extras = (
        '<option integrator="RK4"/><actuator><general name="slow" joint="body2_joint1" dyntype="filter"/></actuator>'
    )
    top = write(tmp_path / "r.xml", f"<mujoco><worldbody>{BODY.format('')}</worldbody>{extras}</mujoco>")
    assert all(word in " ".join(read_description(top, {}).ignored) for word in ("RK4", "slow"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(tmp_path, encoding):
    clean = urdf(tmp_path / "r.urdf", link("base"), "\n", link("épaule"), joint("coude", "base", "épaule"))
    (saved := tmp_path / "R.URDF").write_text(clean.read_text("utf-8"), encoding=encoding, newline="\r\n")
    assert read_description(saved, {}).xml == read_description(clean, {}).xml


@pytest.mark.parametrize("own", ["", "<freejoint/>", '<joint type="free"/>'])
@pytest.mark.parametrize("fixed", [True, False])
def test_the_scene_decides_whether_an_mjcf_floats(tmp_path, own, fixed):
    import mujoco

    write(tmp_path / "parts/body.xml", f"<mujocoinclude>{BODY.format(own)}</mujocoinclude>")
    key = f'<keyframe><key name="home" qpos="{"0 0 1 1 0 0 0 " * bool(own)}0.3"/></keyframe>'
    top = write(tmp_path / "r.mjcf", f'<mujoco><worldbody><include file="parts/body.xml"/></worldbody>{key}</mujoco>')
    found = read_description(top, {}, fixed)
    assert mujoco.MjModel.from_xml_string(found.xml).nq == (1 if fixed else 8)
    assert (found.floats, list(found.joints), found.home["body2_joint1"]) == (bool(own), ["body2_joint1"], 0.3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<mujoco><include file="r.xml"/></mujoco>', "includes itself"),
        ('<mujoco><asset><mesh file="a.stl"/></asset></mujoco>', "cannot be found: a.stl"),
        ("<mujoco><worldbody><bdy/></worldbody></mujoco>", "bdy"),
        ("<sdf/>", "starts with <sdf>"),
    ],
)
def test_a_broken_mjcf_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(RobotFileError, match=message):
        read_description(write(tmp_path / "r.xml", text), {})


def test_every_description_that_genesis_ships_is_read_but_the_broken_ones(tmp_path):
    assets, refused = locate("genesis://xml/ant.xml", tmp_path).parents[1], set()
    files = [file for file in (*assets.rglob("*.urdf"), *assets.rglob("*.xml")) if file.parent.name != "assets"]
    for file in files:
        try:
            read_description(file, {})
        except RobotFileError:
            refused.add(file.name)
    assert len(files) > 70
    assert refused <= {"model_for_sdf.urdf", "cable.xml"}  # its meshes are missing; MuJoCo no longer reads it
