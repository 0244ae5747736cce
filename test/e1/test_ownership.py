"""Who may write to the robot, and what happens when the bridge itself goes."""

import json
import signal
import time
from contextlib import closing

import psutil
import pytest
from intents.rig import announced_url, code, launch, wait_for, walk

from aisle_bridge.errors import AisleError
from e1.rig import HEARTBEAT_S, Emulator, Served, aisle, bridge, link_options, owner, prepare


def check(emulator, *options):
    done = aisle("e1", "check", "--robot", "127.0.0.1", "--domain", emulator.domain, "--seconds", 0.3, *options)
    report = json.loads(done.stdout)
    assert report["ok"] == (done.returncode == 0)
    return report, {each["name"]: each["detail"] for each in report["findings"] if not each["ok"]}


def test_a_read_only_link_and_the_check_create_no_writer(tmp_path, emulator):
    with bridge(tmp_path, mode="read-only", **link_options(tmp_path, emulator.domain)) as rig:
        assert code(rig.execute(prepare(rig, walk()))) == code(rig.stop()) == "read-only"
        report, failed = check(emulator, "--json")

    assert sorted((each["role"], each["topic"]) for each in report["endpoints"]) == [
        ("reader", "Control_Mode_Topic"),
        ("reader", "Emulated_Command_Topic"),
        ("reader", "Robot_Status_Topic"),  # the link's
        ("writer", "Robot_Status_Topic"),
    ]
    assert emulator.wire.read() == []
    assert failed.keys() <= {"rate"}
    assert report["minimal_hashes"] == {
        "RobotControlCmd::ControlCmd": "1a06cb541a3addb5c81f4490ab82",
        "RobotSetMode::SetMode": "8ae80225d26bfc221e955edb4136",
        "RobotStatus::StatusData": "33fdb2f3fb5e6c36a73a279284e9",
    }


def test_control_is_taken_once_the_robot_walks_and_by_one_bridge(tmp_path, emulator):
    emulator.switch("mode 1")
    options = link_options(tmp_path, emulator.domain)
    (tmp_path / "wrong.yaml").write_text("mode_topic: Other_Topic\n")
    with bridge(tmp_path, **options) as rig:
        with pytest.raises(AisleError, match="Another bridge on this machine"), bridge(tmp_path / "second", **options):
            pass
        _, failed = check(emulator, "--json", "--link-config", tmp_path / "wrong.yaml")
        assert not any("set_mode" in line for line in emulator.wire.read())
        emulator.switch("mode 2")
        prepare(rig, walk())
        assert wait_for(lambda: [line["set_mode"] for line in emulator.wire.read() if "set_mode" in line]) == [1]

    assert failed.keys() - {"rate"} == {"mode_topic", "sole_control", "mode"}
    assert "is on Control_Mode_Topic" in failed["mode_topic"]


def test_a_robot_that_has_restarted_is_left_to_its_remote_until_it_walks_again(tmp_path, domain):
    with closing(Emulator(tmp_path, domain)) as first, bridge(tmp_path, **link_options(tmp_path, domain)) as rig:
        prepare(rig, walk())
        first.close()
        wait_for(lambda: rig.bridge.health().status == "stale-telemetry")
        (tmp_path / "again").mkdir()
        with closing(Emulator(tmp_path / "again", domain, "--work-mode", 30)) as second:
            wait_for(lambda: len(second.wire.commands()) > 200)
            assert not any("set_mode" in line for line in second.wire.read())
            second.switch("mode 2")
            prepare(rig, walk("b"))
            assert wait_for(lambda: [line["mode"] for line in second.wire.read() if "set_mode" in line]) == [2]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP], ids=lambda each: each.name)
def test_a_bridge_that_dies_or_freezes_leaves_zeros(tmp_path, emulator, number):
    with closing(Served(tmp_path, **link_options(tmp_path, emulator.domain))) as served:
        served.execute(walk())
        emulator.wire.await_motion()
        served.process.send_signal(number)
        signalled = time.monotonic()

        _, rest = emulator.wire.await_rest(zeros=3)
        assert rest[0]["sent_s"] - signalled < (number == signal.SIGSTOP) * HEARTBEAT_S + 1
        if number == signal.SIGSTOP:
            served.process.send_signal(signal.SIGCONT)
            assert served.ended("a")["status"] == "Failed"
    wait_for(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in served.links))
    emulator.wire.await_rest(zeros=3)


def test_a_frozen_bridge_obeys_sigterm_once_it_runs_again(tmp_path):
    with launch("--link", "sim", "--state", tmp_path) as process:
        announced_url(process)
        process.send_signal(signal.SIGSTOP)
        wait_for(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)
        process.send_signal(signal.SIGCONT)
        process.terminate()
        try:
            assert process.wait(20) == 0
        finally:
            process.kill()


def test_ctrl_c_ends_a_bridge_whose_link_is_still_starting(tmp_path):
    (slow := tmp_path / "python").write_text("#!/bin/sh\nexec sleep 600")
    slow.chmod(0o700)
    with launch("--link", "dds", "--robot", "127.0.0.1", "--link-python", slow, "--state", tmp_path) as process:
        (child,) = wait_for(lambda: [each for each in psutil.Process(process.pid).children() if each.name() == "sleep"])
        time.sleep(0.2)  # so that the bridge is waiting for it
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert not child.is_running()


def test_closing_the_bridge_over_a_frozen_link_process_still_leaves_zeros(tmp_path, emulator):
    with bridge(tmp_path, **link_options(tmp_path, emulator.domain)) as rig:
        rig.execute(prepare(rig, walk()))
        emulator.wire.await_motion()
        owner().suspend()
    emulator.wire.await_rest(zeros=3)


def test_the_standby_sends_zeros_if_the_bridge_and_the_owner_die_together(tmp_path, emulator):
    with closing(Served(tmp_path, **link_options(tmp_path, emulator.domain))) as served:
        served.execute(walk())
        emulator.wire.await_motion()
        first = owner(served.process.pid)
        first.suspend()
        served.process.kill()
        first.kill()
        motion, rest = emulator.wire.await_rest(zeros=3)
    assert rest[0]["writer"] != motion[0]["writer"]
