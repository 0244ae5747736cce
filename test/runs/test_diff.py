import numpy as np
import pytest
from doubles import KinematicPhysics
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from aisle_bridge.lockstep.cdr import DTYPES
from aisle_bridge.lockstep.messages import Message, Stamp, Watermark
from aisle_bridge.runs.compare.turns import compare_marks
from runs.rig import aisle, aisle_text, forge, nudge, project, record
from runs.study import study


def where(outcome):
    found = outcome["difference"]
    return outcome["cause"], found["turn"], found["node"], found["port"], found["element"]


def test_delays_wall_times_and_full_images_are_no_difference(tmp_path, kinematic):
    graph = project(tmp_path)
    (_, a), (_, b) = record(graph, "a", episodes=2), record(graph, "b", episodes=2, jitter=3, full_images=True)
    assert a.manifest.epoch != b.manifest.epoch
    outcome = aisle("diff", a.path, b.path)
    assert (outcome["ok"], outcome["changes"]) == (True, [])


def test_a_turn_that_is_the_same_needs_no_decoding(tmp_path, kinematic):
    graph = project(tmp_path)
    (_, a), (_, b) = record(graph, "a"), record(graph, "b")
    unequal = [x.stamp.turn for x, y in zip(a.turns(), b.turns(), strict=True) if x.content() != y.content()]
    assert unequal == [1]  # it holds t_reset_ms


def test_one_changed_command_is_found_at_its_turn(tmp_path, kinematic):
    _, run = record(project(tmp_path))
    forged = forge(
        run, tmp_path / "b.mcap", lambda n, marks, _: n == 12 and nudge(marks, "relay", "joint_cmd", 4, 1e-15)
    )
    assert where(aisle("diff", run.path, forged)) == ("nondeterministic_node", 12, "relay", "joint_cmd", "[4]")


@pytest.mark.parametrize("quirk", ["clock", "random"])
def test_the_node_that_reads_a_clock_or_an_unseeded_generator_is_named_and_not_its_relay(tmp_path, kinematic, quirk):
    outcome = aisle("check", project(tmp_path, quirk=quirk), "--determinism", "--out", tmp_path / "out")
    assert where(outcome) == ("nondeterministic_node", 20, "pilot", "wish", "[2]")
    assert "pilot is nondeterministic" in aisle_text("diff", *outcome["runs"])


def test_a_deterministic_graph_passes_every_schedule_and_one_that_always_fails_does_not(tmp_path, kinematic):
    outcome = aisle("check", project(tmp_path), "--determinism", "--out", tmp_path / "good")
    assert (outcome["ok"], len(outcome["runs"])) == (True, 4)
    outcome = aisle("check", project(tmp_path, quirk="raise"), "--determinism", "--out", tmp_path / "bad")
    assert (outcome["ok"], outcome["cause"]) == (False, "fault")


def test_physics_and_rendering_are_told_from_a_node(tmp_path, kinematic):
    class Bumped(KinematicPhysics):
        def step(self):
            super().step()
            self._joints[:, 6] += np.float32(1e-6 * (self.steps == 10))

    class Stained(KinematicPhysics):
        def render(self, *arguments, **wanted):
            frame = super().render(*arguments, **wanted)
            frame.rgb[3, 5, 1] ^= 1
            return frame

    graph, runs = project(tmp_path), []
    for engine in (KinematicPhysics, Bumped, Stained):
        kinematic.ScenePhysics = engine
        runs.append(record(graph, engine.__name__, full_images=True)[1].path)
    assert where(aisle("diff", runs[0], runs[1])) == ("physics", 11, "bridge", "joint_state", "[6]")
    assert where(aisle("diff", runs[0], runs[2])) == ("rendering", 2, "bridge", "rgb_overhead", "[3, 5, 1]")


def test_another_seed_or_parameter_is_not_called_nondeterminism(tmp_path, kinematic):
    _, plain = record(graph := project(tmp_path), "plain")
    others = {
        "seed (0, then 1)": record(graph, "seed", seed=1),
        "pilot's params": record(project(tmp_path, quirk="nan")),
    }
    for reason, (_, run) in others.items():
        outcome = aisle("diff", plain.path, run.path)
        assert outcome["cause"] == "setup"
        assert reason in outcome["explanation"]


def test_a_renamed_verifier_with_another_verdict_is_a_difference(tmp_path, kinematic):
    _, passed = record(study(tmp_path, judge="self.verdict(True)"), "a")
    graph = study(tmp_path, judge="self.verdict(False)")
    graph.write_text(graph.read_text().replace("judge", "referee"))
    outcome = aisle("diff", passed.path, record(graph, "b")[1].path)
    assert (outcome["cause"], outcome["difference"]["port"]) == ("setup", "episode_result")
    assert outcome["verdicts"] == ["1 of 1 succeeded", "0 of 1 succeeded"]


def test_a_node_that_depends_on_the_order_of_a_set_is_named(tmp_path, kinematic):
    graph = study(tmp_path, "self.targets[:6] = [ord(name) / 100 for name in set('abcdef')]")
    outcome = aisle("check", graph, "--determinism", "--out", tmp_path / "out")
    assert (outcome["cause"], outcome["difference"]["node"]) == ("nondeterministic_node", "arm")
    assert "`set`" in outcome["explanation"]


def test_a_run_that_stops_early_is_not_the_same_run(tmp_path, kinematic):
    (_, whole), (_, failed) = record(project(tmp_path), "a"), record(project(tmp_path, quirk="raise"), "b")
    outcome = aisle("diff", whole.path, failed.path)
    assert (outcome["cause"], outcome["turns"]) == ("ending", [whole.length, 21])
    assert "gave up" in outcome["explanation"]


def test_runs_that_fail_in_one_turn_for_different_causes_are_not_the_same(tmp_path, kinematic):
    _, raised = record(project(tmp_path, quirk="raise"), "a")
    _, refused = record(project(tmp_path, quirk="nan"), "b")
    outcome = aisle("diff", raised.path, refused.path)
    assert (outcome["cause"], outcome["turns"]) == ("ending", [21, 21])


@given(arrays.arrays(st.sampled_from(list(DTYPES.values())), arrays.array_shapes(min_dims=0, max_dims=3)), st.data())
def test_any_flipped_bit_is_named_by_its_index(array, data):
    def mark(values):
        stamp = Stamp(1, 0, 0)
        return Watermark(stamp, "node", ("out",), (1,), (Message(stamp, "out", 1, None, values),))

    flipped, at = array.copy(), data.draw(st.integers(0, array.size - 1))
    flipped.reshape(-1).view(np.uint8)[at * array.itemsize] ^= 1
    index = [int(axis) for axis in np.unravel_index(at, array.shape)]
    assert compare_marks(mark(array), mark(array.copy())) is None
    assert compare_marks(mark(array), mark(flipped)).element == (str(index) if index else "value")
