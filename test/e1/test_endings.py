"""The state machine of endings, on the E1's links."""

import time
from pathlib import Path

import pytest
from intents.endings import Endings, Robot, assert_every_rule_was_drawn
from intents.histories import SCALE
from intents.rig import write_profile

from e1.rig import LIMITS, link_options, moves

SEED = 1


def pose(bridge):
    return bridge.link.pose()


class SimulatedRobot(Robot):
    """It lives in the link process, so it hears every stop, and is gone with its bridge."""

    link, stops_can_fail = "sim", False

    def is_moving(self, ask):
        before = ask(pose)
        time.sleep(0.05)
        return ask(pose) != before


class NetworkRobot(Robot):
    def __init__(self, link, emulator, options):
        self.link, self._emulator, self.options = link, emulator, options

    def is_moving(self, ask):
        del self._emulator.wire.read()[:-2]
        return any(map(moves, self._emulator.wire.commands()[-1:]))

    def block_stops(self, blocked):
        """The bridge can then no longer tell that its zeros arrive."""
        self._emulator.switch("silence" if blocked else "recover")


def run(folder, robot):
    profile = write_profile(folder / "profile.json", **LIMITS)
    assert_every_rule_was_drawn(Endings(folder, robot, profile).run(SEED, SCALE), robot)


def test_the_simulated_robot_is_at_rest_soon_after_any_ending(tmp_path):
    run(tmp_path, SimulatedRobot())


@pytest.mark.parametrize("link", ["dds", "sdk"])
def test_the_emulated_robot_is_at_rest_soon_after_any_ending(tmp_path, emulator, link):
    options = link_options(tmp_path, emulator.domain) | {"sdk_root": Path(__file__).parent / "stand_in"}
    run(tmp_path, NetworkRobot(link, emulator, options))
