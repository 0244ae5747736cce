"""Many envs and a mobile base give the same run in another process."""

import pytest
from lockstep.rig import one_node, write_graph
from ros.rig import embedded_digest, native_only

ENVS = """
class Arm(Participant):
    def on_start(self): self.seen = {}
    def on_rgb_wrist(self, image): self.seen[image.env_id] = image.data.mean() / 999
    def on_joint_state(self, state):
        self.send("joint_cmd", state.data + state.env_id / 8 + self.seen.get(state.env_id, 0), env_id=state.env_id)
"""
MOBILE = """
class Arm(Participant):
    def on_base_scan(self, scan): self.send("base_cmd", [scan.data.min() / 4, 0.5])
"""


@pytest.mark.parametrize(
    ("graph", "code"),
    [
        pytest.param(one_node(["joint_state", "rgb_wrist"], n_envs=3), ENVS, id="envs"),
        pytest.param(one_node(["base_scan"], ["base_cmd"], scene="mobile", episode_s=0.5), MOBILE, id="mobile"),
    ],
)
@native_only
def test_the_digest_is_the_embedded_one(cell, tmp_path, graph, code):
    path = write_graph(tmp_path, graph | {"watchdog": {"turn_s": 60}}, code)
    cell.participant(path, "arm")
    cell.bridge(graph=path, placement="process", episodes=2)
    assert cell.summary()["digest"] == embedded_digest(path, episodes=2)
