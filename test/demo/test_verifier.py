import numpy as np
import pytest

from aisle_bridge.demo.verifier import Verifier
from aisle_bridge.lockstep.outcomes import EpisodeResult

from .bench import Bench, message

SHELF = {box: (0.39, 0.12 * box - 0.24, 0.11) for box in range(5)}
AIR, TRAY, FLOOR = (0.39, -0.24, 0.3), (0.35, -0.45, 0.085), (0.2, 0.3, 0.05)
OPEN, HOLDING = 0, 0.55


def results(info, *scenes):
    """Shows each (boxes off their places, gripper) for half a second, after the untouched shelf. Box 0 is wanted."""
    verifier, found = Bench(Verifier(), info), []
    verifier.turn(goal=message(goal_id="g", seed=7, target_med="amoxicillin", timeout_s=2))
    for moved, grip in [({}, OPEN), *scenes]:
        poses = np.float32([(*centre, 0, 0, 0, 1) for centre in (SHELF | moved).values()]).ravel()
        for _ in range(10):
            sent = verifier.turn(0.05, gripper_state=message([grip]), oracle_state=message(poses))
            found += [EpisodeResult.model_validate(result.meta) for result in sent.get("episode_result", ())]
    return found


@pytest.mark.parametrize(
    ("failure", "t_end", "scenes"),
    [
        (None, 1.35, [({0: AIR}, HOLDING), ({0: TRAY}, OPEN)]),
        ("wrong_object", 1.05, [({1: AIR}, HOLDING), ({1: TRAY}, HOLDING)]),
        ("dropped", 1.35, [({0: AIR}, HOLDING), ({0: FLOOR}, OPEN)]),
        ("collision", 1.35, [({0: AIR}, HOLDING), ({0: TRAY, 2: FLOOR}, OPEN)]),
        ("collision", 2, [({2: FLOOR}, OPEN)]),
        ("timeout", 2, [({0: AIR}, HOLDING), ({0: TRAY}, HOLDING)]),
        ("never_grasped", 2, [({}, HOLDING)]),
    ],
)
def test_each_ending_gets_its_one_verdict(info, failure, t_end, scenes):
    (result,) = results(info, *scenes, *scenes[-1:] * 4)
    assert (result.failure, result.t_end, result.goal_id, result.seed) == (failure, t_end, "g", 7)


def test_a_box_that_is_still_sliding_is_not_judged(info):
    verifier = Bench(Verifier(), info)
    verifier.turn(goal=message(goal_id="g", seed=7, target_med="amoxicillin", timeout_s=9))
    for step in range(40):
        centres = SHELF | ({0: np.add(TRAY, (0, step * 0.002, 0))} if step else {})
        poses = np.float32([(*centre, 0, 0, 0, 1) for centre in centres.values()]).ravel()
        assert not verifier.turn(0.05, gripper_state=message([OPEN]), oracle_state=message(poses))
