"""The topic contract in Genesis, as a caller sees it."""

from collections import Counter

import numpy as np
import pytest

from aisle_bridge.lockstep.graph import Graph
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.project import CALLER, Project
from aisle_bridge.runs.runtime.caller import Caller, Output
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session

JOINTS = {
    "franka": [*(f"joint{number}" for number in range(1, 8)), "finger_joint1", "finger_joint2"],
    "so101": ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"],
}
PORTS = {
    "gripper_state": (np.float32, (1,), 100, {"dropped": 0}),
    "oracle_state": (np.float32, (35,), 30, {}),
    "poses": (np.float32, (35,), 15, {}),
    "rgb_overhead": (np.uint8, (480, 640, 3), 30, {"h": 480, "w": 640, "enc": "rgb8"}),
    "rgb_wrist": (np.uint8, (240, 320, 3), 30, {"h": 240, "w": 320, "enc": "rgb8"}),
    "depth_overhead": (np.float32, (480, 640), 15, {"h": 480, "w": 640, "enc": "depth32f"}),
}


@pytest.fixture
def embodiment():
    return "franka"


@pytest.fixture
def turn(request, embodiment):
    """Closes a turn of a caller that may see all, and returns what the next one brings."""
    if embodiment == "so101":
        stage = request.getfixturevalue("so101")
        scene, driven = stage.scene, Project.driven(stage.project.scene.source.path)
    else:
        scene, driven = request.getfixturevalue("desk"), Project.driven("desk")
    graph = driven.graph.model_dump(by_alias=True)
    inputs = {name: f"bridge/{name}" for name in ("joint_state", *PORTS, "reset_done")}
    graph["nodes"][CALLER] |= {"verifier": True, "inputs": inputs}
    session = Session(
        LoadedGraph(Project.of(driven.source, Graph.model_validate(graph), driven.scene), scene), RunSettings()
    )
    caller = Caller(session, CALLER)
    session.start()
    assert caller.inputs == []

    def close(*outputs):
        caller.close(session.bridge.stamp, outputs)
        session.commit()
        return dict(caller.inputs)

    return close


def reset(seed):
    return Output("reset", [seed, 0], None, {"request_id": f"seed-{seed}"})


@pytest.mark.parametrize("embodiment", JOINTS)
def test_ten_seconds_conform_in_type_shape_metadata_and_rate(turn, embodiment):
    names = JOINTS[embodiment]
    ports = PORTS | {"joint_state": (np.float32, (len(names),), 100, {"names": names, "dropped": 0})}
    seen = Counter(turn(reset(0)).keys())
    for step in range(1, 1001):
        for name, message in turn().items():
            dtype, shape, _, meta = ports[name]
            seen[name] += 1
            assert (message.data.dtype, message.data.shape, message.meta) == (dtype, shape, meta)
            assert (message.stamp.sim_time_ns, message.env_id, message.seq) == (step * 10**7, 0, seen[name])
    snapshot = Counter(["reset_done", "oracle_state", "poses"])
    first_frames = Counter(["rgb_overhead", "rgb_wrist", "depth_overhead"])
    assert seen == Counter({name: 10 * hz for name, (_, _, hz, _) in ports.items()}) + snapshot + first_frames


def test_twenty_resets_show_nothing_but_their_snapshot_which_the_seed_decides(turn):
    snapshots = {}
    for count, seed in enumerate([*range(10)] * 2):
        found = turn(reset(seed), Output("joint_cmd", [1] * 9))
        done = found["reset_done"]
        assert found.keys() == {"reset_done", "oracle_state", "poses"}
        assert (done.stamp.turn, done.stamp.sim_time_ns) == (1 + 21 * count, count * 20 * 10**7)
        assert done.meta.items() >= {"request_id": f"seed-{seed}", "seed": seed, "mode": 0}.items()
        first = turn()["joint_state"].data
        assert abs(first[0]) < 1e-4, "the reset turn's command was dropped"
        state = found["oracle_state"].data.tobytes() + first.tobytes()
        assert snapshots.setdefault(seed, state) == state
        for _ in range(19):
            moved = turn(Output("joint_cmd", first + 0.01 * count + 0.3))["joint_state"].data
        assert moved[0] > 0.1
    assert len(set(snapshots.values())) == 10


def test_a_node_beside_genesis_computes_as_it_would_in_a_process_of_its_own(desk):
    desk.reset({0: 0})
    desk.step()
    assert (np.float32(1e-38) / np.float32(100)).tobytes() == (71362).to_bytes(4, "little")
