"""The link against a peer that shares none of our code."""

import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from intents.rig import code, wait_for, walk

from aisle_bridge.e1.driver.network import LOOPBACK, cyclone_config
from aisle_bridge.intents.records import RequestInfo
from e1.rig import Emulator, Wire, bridge, link_options, prepare

HERE = Path(__file__).parent


def test_a_c_robot_exchanges_samples_with_the_link_until_a_second_robot_appears(tmp_path, domain, request):
    if not shutil.which("idlc"):
        pytest.skip("idlc is not installed: run tools/e1_link.sh")
    (generated := tmp_path / "generated").mkdir()
    subprocess.run(["idlc", HERE / "robot.idl"], cwd=generated, check=True)
    subprocess.run(["gcc", "-I.", HERE / "robot.c", "robot.c", "-lddsc", "-o", "robot"], cwd=generated, check=True)
    with (tmp_path / "c.jsonl").open("w") as log:
        robot = subprocess.Popen(
            generated / "robot", stdout=log, env={"CYCLONEDDS_URI": cyclone_config(LOOPBACK, domain)}
        )
    request.addfinalizer(lambda: (robot.kill(), robot.wait()))

    with closing(Wire(tmp_path / "c.jsonl")) as wire, bridge(tmp_path, **link_options(tmp_path, domain)) as rig:
        assert code(rig.execute(prepare(rig, walk(x=0.25, yaw=-0.5, duration_ms=300)))) == "ok"
        motion, _ = wire.await_rest()
        frame = rig.link.frame()
        with closing(Emulator(tmp_path, domain)):
            wait_for(lambda: "Several topics take commands" in rig.bridge.dry_run(walk("b"), RequestInfo()).message)

        assert motion[0] == {"x": 0.25, "yaw": -0.5, "action": 12}
        assert {"set_mode": 1} in wire.read()
    last = frame.joints[23]
    assert (last.position, last.velocity, last.torque, last.error, last.temperature) == (2.875, -23, 46, None, 53)
    assert list(frame.imu.model_dump().values()) == [(0, 0, 0.6, 0.8), (1, 2, 3), (4, 5, 6)]
    assert frame.operator_input["axes"] == "[0.5, -0.5]"
    assert frame.operator_input["buttons"].endswith("0, 1]")
