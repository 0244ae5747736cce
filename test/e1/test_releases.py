"""The idle action, whose code differs from one release of the vendor's SDK to the next."""

import time
from contextlib import closing
from pathlib import Path

import pytest
from intents.rig import code, wait_for, walk

from aisle_bridge.e1.driver.releases import choose_release, idle_action
from aisle_bridge.e1.links import link
from aisle_bridge.errors import AisleError
from aisle_bridge.intents.records import RequestInfo
from e1.rig import Emulator, bridge, link_options, prepare

STAND_IN_3 = Path(__file__).parent / "stand_in_3"
COMMON = "WALK, SWING, SHAKE, CHEER, RUN, START, SWITCH, STARTTEACH, SAVETEACH, ENDTEACH, PLAYTEACH"


def sdk(folder, version, actions):
    (folder / "include").mkdir()
    define = f'#define SDK_VERSION "{version}"\r\n' if version else ""
    enum = f"enum class ControlCmd : uint8_t {{\r\n  {COMMON}, // gestures\r\n\t{actions}\r\n}};"
    (folder / "include/common.h").write_text(define + enum)
    return folder


@pytest.mark.parametrize(
    ("version", "actions", "idle"),
    [(None, "DEFAULT", 11), ("2.0.0", "TAIJI, DEFAULT", 12), ("3.1.0", "TAIJI, DANCE, CFDANCE, DEFAULT", 14)],
)
def test_the_release_is_read_from_the_sdk(tmp_path, version, actions, idle):
    assert idle_action(choose_release(None, sdk(tmp_path, version, actions), loopback=False)) == idle


@pytest.mark.parametrize(
    ("named", "version", "actions", "cause"),
    [
        ("3.2.0", "2.0.0", "TAIJI, DEFAULT", "'3.2.0' is not known"),
        (None, "4.0.0", "TAIJI, DEFAULT", "'4.0.0' is not known"),
        ("3.0.0", "2.0.0", "TAIJI, DEFAULT", "says 3.0.0, but"),
        (None, "2.0.0", "TAIJI, DANCE, DEFAULT", "does not list the actions of release 2.0.0"),
    ],
)
def test_a_release_that_is_unknown_or_contradicted_is_refused(tmp_path, named, version, actions, cause):
    with pytest.raises(AisleError, match=cause):
        choose_release(named, sdk(tmp_path, version, actions), loopback=True)


def test_beyond_loopback_no_link_process_starts_until_the_release_is_known(tmp_path, monkeypatch):
    monkeypatch.setattr(link, "ChildProcess", lambda *_, **__: pytest.fail("a link process was started"))
    with pytest.raises(AisleError, match="Pass --sdk-release"), bridge(tmp_path, robot="192.0.2.1"):
        pass


@pytest.mark.parametrize(
    ("name", "release", "idle"), [("dds", "pre-2.0.0", 11), ("dds", "3.1.0", 14), ("sdk", "3.1.0", 14)]
)
def test_each_release_gets_its_own_idle_action_during_a_walk_and_a_stop(tmp_path, domain, name, release, idle):
    options = link_options(tmp_path, domain) | ({"sdk_root": STAND_IN_3} if name == "sdk" else {"sdk_release": release})
    with (
        closing(Emulator(tmp_path, domain, "--sdk-release", release)) as robot,
        bridge(tmp_path, name, **options) as rig,
    ):
        assert code(rig.execute(prepare(rig, walk()))) == "ok"
        robot.wire.await_motion()
        assert code(rig.stop()) == "ok"
        robot.wire.await_rest()
        assert rig.link.frame().joints[8].position == 0.322
        assert {(each["action"], each["mode"]) for each in robot.wire.commands()} == {(idle, 2)}


def test_a_robot_that_dances_at_the_idle_action_is_no_longer_written_to(tmp_path, domain):
    options = link_options(tmp_path, domain) | {"sdk_release": "2.0.0"}
    with closing(Emulator(tmp_path, domain, "--sdk-release", "3.1.0")) as robot:
        with bridge(tmp_path, **options) as rig:
            wait_for(lambda: rig.bridge.health().status == "wrong-sdk-release")
            assert code(rig.bridge.dry_run(walk(), RequestInfo())) == "bridge-unavailable"
            time.sleep(0.5)
            robot.wire.forget()
        assert robot.wire.commands() == []
