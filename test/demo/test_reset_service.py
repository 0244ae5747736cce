import numpy as np
import pytest

from aisle_bridge.demo.reset import ResetService

from .bench import Bench, message

HOME = np.float32([0, -0.785, 0, -2.356, 0, 1.571, 0.785, 0.04, 0.04])
BARE_FLOOR = {
    "joint_state": message(HOME),
    "depth": message(np.full((480, 640), 1.2, np.float32)),
    "color": message(np.zeros((480, 640, 3), np.uint8)),
}


def request(data, env_id=None, request_id="r"):
    return message(data, env_id, request_id=request_id)


def refusal(sent):
    assert list(sent) == ["reset_refused"]
    assert sent["reset_refused"][0].data.tolist() == [0]
    return sent["reset_refused"][0].meta


@pytest.fixture
def service(info):
    return Bench(ResetService(), info)


def test_a_teleport_is_answered_when_the_bridge_has_done_it(service):
    (teleport,) = service.turn(reset=request([5, 0]))["teleport"]
    assert (teleport.data.tolist(), teleport.meta) == ([5, 0], {"request_id": "r"})
    reply = service.turn(done=message([1], 0))["reset_done"][0].meta
    assert reply.pop("t_reset_ms") > 0
    assert reply == {"request_id": "r", "seed": 5, "mode": 0}


@pytest.mark.parametrize(
    ("data", "cause", "echoed"),
    [
        ([5, 2], "mode 2", {"seed": 5, "mode": 2}),
        ([-1, 0], "a seed from 0", {"seed": -1, "mode": 0}),
        ([5], "two integers", {}),
        ([5.5, 0], "two integers", {}),
        ([5, 1], "needs color and depth and joint_state", {"seed": 5, "mode": 1}),
    ],
)
def test_a_bad_request_is_refused_and_the_service_stays_up(service, data, cause, echoed):
    reply = refusal(service.turn(reset=request(data)))
    assert cause in reply.pop("error")
    assert reply == {"request_id": "r", "t_reset_ms": 0} | echoed
    assert list(service.turn(reset=request([5, 0]))) == ["teleport"]


def test_a_request_without_an_id_is_logged_and_dropped(service, caplog):
    assert not service.turn(reset=message([5, 0]))
    assert "request_id" in caplog.text


@pytest.mark.parametrize("mode", [0, 1])
def test_a_second_request_is_refused_while_one_is_under_way(service, mode):
    sent = service.turn(reset=[request([5, mode]), request([6, 0], request_id="second")], **BARE_FLOOR)
    (refused,) = sent.pop("reset_refused")
    assert (refused.meta["request_id"], list(sent)) == ("second", ["joint_cmd" if mode else "teleport"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"embodiment": "so101"}, "Franka"), ({"n_envs": 2}, "single env"), ({"calibration": None}, "calibration")],
)
def test_a_routine_that_cannot_start_is_refused_and_not_reported_as_a_fallback(info, change, cause):
    service = Bench(ResetService(), info | change)
    assert cause in refusal(service.turn(reset=request([5, 1], 0), **BARE_FLOOR))["error"]


def test_each_env_is_reset_on_its_own(info):
    service = Bench(ResetService(), info | {"n_envs": 3})
    assert "env_id" in refusal(service.turn(reset=request([5, 0])))["error"]
    assert [each.env_id for each in service.turn(reset=[request([5, 0], 2), request([6, 0], 0)])["teleport"]] == [2, 0]
    (done,) = service.turn(done=message([1], 2))["reset_done"]
    assert (done.env_id, done.meta["seed"]) == (2, 5)


@pytest.mark.parametrize("inputs", [BARE_FLOOR, {"joint_state": message(HOME)}], ids=["empty tray", "no more frames"])
def test_after_three_failed_attempts_it_teleports_and_says_so(service, inputs):
    service.turn(reset=request([5, 1]), **BARE_FLOOR)
    sent = next(sent for sent in (service.turn(**inputs) for _ in range(700)) if "joint_cmd" not in sent)
    assert (list(sent), sent["teleport"][0].data.tolist()) == (["teleport"], [5, 0])
    reply = service.turn(done=message([1], 0))["reset_done"][0].meta
    assert (reply["mode"], reply["fallback"], reply["behavioral_attempts"]) == (1, True, 3)
