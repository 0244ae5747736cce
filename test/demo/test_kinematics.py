import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from aisle_bridge.demo import franka


def test_the_closed_form_puts_genesiss_hand_where_it_says(desk):
    hands = np.random.default_rng(0).uniform([0.3, -0.4, 0.05, -1], [0.5, 0.4, 0.5, 1], (20, 4))
    desk.reset({0: 0})
    rest, link = desk.state()[0, 7:], desk.link_names.index("hand")
    for hand, joints in zip(hands, franka.joints_for(hands), strict=True):
        desk.show(np.float32([[*joints, *rest]]))
        pos, quat = (each[0, link] for each in desk.physics.link_poses())
        turn = Rotation.from_quat(quat, scalar_first=True)
        assert pos + turn.apply([0, 0, franka.FINGERTIPS]) == pytest.approx(hand[:3], abs=1e-4)
        assert (turn.inv() * Rotation.from_euler("xz", [np.pi, hand[3]])).magnitude() < 1e-3
        assert franka.hand_at(joints) == pytest.approx(hand)


def test_a_point_out_of_reach_is_named():
    with pytest.raises(ValueError, match=r"0\.9.*out of the arm's reach"):
        franka.joints_for(np.array([[0.4, 0, 0.2, 0], [0.9, 0, 0.2, 0]]))
