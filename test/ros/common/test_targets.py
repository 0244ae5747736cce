import pytest
from lockstep.rig import load_on_double, write_graph

from aisle_bridge.ros.common.targets import RobotTargets


@pytest.mark.parametrize("first_ms", [0, 10, 5000])
def test_a_drive_command_lasts_for_its_timeout_whenever_it_comes(tmp_path, first_ms):
    scene = load_on_double(write_graph(tmp_path, {"scene": "mobile", "nodes": {"team": {"stack": "true"}}})).scene
    targets, speeds = RobotTargets(scene, next(iter(scene.config.all_robots)), 0.2), {}
    for now_ms in range(0, 6000, 10):
        if now_ms == first_ms:
            targets.set_base("cmd_vel", -0.5, 0)
        if command := targets.take(now_ms * 10**6).get("base_cmd"):
            speeds[now_ms - first_ms] = command[0][0]
    assert speeds == {0: -0.5, 200: 0}
