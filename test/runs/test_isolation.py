"""A campaign's seed is the run of that seed alone, and the code that ran is the code that was hashed."""

import os
from contextlib import closing

import pytest
from doubles import KinematicPhysics

from aisle_bridge.runs.campaign.driver import Campaign
from aisle_bridge.runs.campaign.jobs import GraphChoice, SeedJob
from aisle_bridge.runs.campaign.worker import SeedWorker
from aisle_bridge.runs.embedded import run_graph
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.sim.physics import PressedThrough, StepFailed
from runs.rig import aisle
from runs.study import BY_SEED, study, work

pytestmark = pytest.mark.usefixtures("kinematic")


@pytest.mark.parametrize("envs", [1, 3])
@pytest.mark.parametrize(
    "habit",
    [
        {"start": "self.targets[0] = self.queue.pop()", "params": {"queue": [1, 1, 1, 1, 1, 0]}},
        {"top": "SEEN = []", "act": "SEEN.append(1); self.targets[0] = len(SEEN) > 30"},
        {"act": "Arm.count = getattr(Arm, 'count', 0) + 1; self.targets[0] = Arm.count > 30"},
        {"act": "import tally; tally.COUNT += 1; self.targets[0] = tally.COUNT > 30"},
    ],
    ids=["params", "global", "class attribute", "late import"],
)
def test_no_state_of_a_node_outlives_its_seed(tmp_path, habit, envs):
    (tmp_path / "tally.py").write_text("COUNT = 0")
    graph = study(tmp_path, **habit)
    trials = work(graph, range(6), envs)
    assert [trial.outcome for trial in trials.values()] == ["missed"] * 6
    assert trials[5].digest == run_graph(graph, seed=5)["digest"]


def test_seeds_that_share_a_scene_keep_their_own_digests_faults_and_recordings(tmp_path):
    graph = study(
        tmp_path, f"{BY_SEED} * (seed % 3)\nassert seed != 2", act="1 / (self.run.seed + state.seq - 29)", stagger=3
    )
    together, alone = work(graph, range(12), 4), work(graph, range(12), 1)
    assert list(together) != list(alone), "the runs must have overlapped"
    assert {trial.outcome for trial in alone.values()} == {"success", "missed", "NODE_FAILED"}
    for seed, trial in alone.items():
        assert together[seed].model_dump(exclude={"wall_s"}) == trial.model_dump(exclude={"wall_s"})
        if trial.failed and trial.turns > 1:
            runs = [tmp_path / f"envs-{envs}" / str(seed) for envs in (4, 1)]
            assert aisle("diff", *runs)["ok"] and aisle("replay", runs[0])["ok"]


def test_seeds_that_use_a_global_generator_do_not_share_a_scene(tmp_path):
    graph = study(tmp_path, "np.random.seed(seed)", act="self.targets[0] = np.random.rand()")
    trials = work(graph, range(4), 4)
    assert [trials[seed].digest for seed in range(4)] == [run_graph(graph, seed=seed)["digest"] for seed in range(4)]


@pytest.mark.parametrize(("failure", "order"), [(StepFailed, [0, 1, 2, 3]), (PressedThrough, [0, 2, 3, 1])])
def test_physics_that_fails_in_one_env_ends_only_that_seed(tmp_path, monkeypatch, failure, order):
    def step(physics):
        real_step(physics)
        if (far := (physics.coordinates()[:, 0] > 1).nonzero()[0]).size:
            raise failure(far, "it blew up")

    real_step = KinematicPhysics.step
    monkeypatch.setattr(KinematicPhysics, "step", step)
    trials = work(study(tmp_path, "self.targets[0] = 2 if seed == 1 else 0.5"), range(4), 4)
    assert [trials[seed].outcome for seed in range(4)] == ["success", "STEP_FAILED", "success", "success"]
    assert list(trials) == order


def test_a_node_that_hangs_in_a_shared_scene_ends_only_its_seed(tmp_path):
    graph = study(
        tmp_path, "self.targets[0] = 1", act="while self.run.seed == 1: pass", watchdog={"turn_s": 1, "verdict_s": 1}
    )
    trials = work(graph, range(3), 3)
    assert [trials[seed].outcome for seed in range(3)] == ["success", "WATCHDOG", "success"]


def test_a_scene_that_is_edited_during_a_campaign_does_not_reach_its_seeds(tmp_path):
    (scene := tmp_path / "scene.yaml").write_text("extends: desk")
    graph, worker = GraphChoice(path=study(tmp_path, scene="scene.yaml")), SeedWorker()
    before, _ = worker.run(SeedJob(graph, {0: tmp_path / "before"}))
    scene.write_text("{extends: desk, robot: {joints: {joint2: {home: 0}}}}")
    after, _ = worker.run(SeedJob(graph, {0: tmp_path / "after"}, envs=2))
    assert after.trial.repeats(before.trial)


def test_state_in_a_library_is_found_and_each_seed_then_gets_a_process(tmp_path):
    graph = study(tmp_path, "self.targets[0] = hasattr(np, 'was_here'); np.was_here = True")
    results = aisle("campaign", graph, "--seeds", "0-2", "--workers", 1, "--recheck", 1, "--out", tmp_path / "out")
    assert (results["successes"], results["repeatable"]) == (0, True)
    assert "each seed had a process to itself" in results["notes"][-1]


def test_a_campaign_whose_seeds_do_not_repeat_fails_also_when_it_is_resumed(tmp_path):
    graph = study(tmp_path, "self.targets[0] = 1 + np.random.default_rng().random()")
    command = "campaign", graph, "--seeds", "0-1", "--workers", 1, "--out", tmp_path / "out"
    for results in (aisle(*command), aisle(*command)):
        assert (results["ok"], results["successes"], results["repeatable"]) == (False, 2, False)
    assert "seeds do not repeat" in (tmp_path / "out" / "junit.xml").read_text()


def test_two_projects_do_not_share_a_helper_and_an_edit_is_never_stale(tmp_path):
    def angle(name, out):
        summary = run_graph(tmp_path / name / "graph.yaml", out=tmp_path / out)
        return round(summary["results"][0]["metrics"]["angle"]), Recording(tmp_path / out).manifest.setup.code["arm"]

    for name, value in {"a": 1, "b": 2}.items():
        study(tmp_path / name, "self.targets[0] = helper.ANGLE", top="import helper")
        (helper := tmp_path / name / "helper.py").write_text(f"ANGLE = {value}")
    first, second = angle("a", "1"), angle("b", "2")
    stat = helper.stat()
    helper.write_text("ANGLE = 1")
    os.utime(helper, ns=(stat.st_atime_ns, stat.st_mtime_ns))  # as an edit within one second looks to a .pyc
    assert (first[0], second[0]) == (1, 2) and first[1] != second[1]
    assert angle("b", "3") == first


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("lib/gains.py", {"top": "sys.path.append(str(Path(__file__).parent / 'lib')); import gains"}),
        ("lib/weights", {"start": "np.loadtxt(Path(__file__).parent / 'lib' / 'weights')"}),
        ("lib/policy.onnx", {"params": {"model": "lib/policy.onnx"}}),
    ],
    ids=["a module elsewhere", "a file that Python reads", "a file that native code would read"],
)
def test_a_campaign_is_not_resumed_after_a_file_that_a_node_uses_has_changed(tmp_path, quick_campaigns, file, code):
    graph, out = study(tmp_path, **code), tmp_path / "out"
    (tmp_path / "lib").mkdir()
    (tmp_path / file).write_text("1")
    with closing(Campaign(graph, out)) as campaign:
        campaign.run([0])
    Campaign(graph, out).close()
    (tmp_path / file).write_text("2")
    assert (
        f"differs in: the file {file};" in aisle("campaign", graph, "--seeds", "0-1", "--out", out)["error"]["message"]
    )
