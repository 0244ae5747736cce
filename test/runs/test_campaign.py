import json
import math
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing
from xml.etree import ElementTree

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from aisle_bridge.errors import AisleError
from aisle_bridge.runs.campaign.driver import Campaign
from aisle_bridge.runs.campaign.jobs import SeedReport, Trial
from aisle_bridge.runs.campaign.journal import Journal, JournalLine
from aisle_bridge.runs.campaign.results import wilson
from aisle_bridge.runs.campaign.seeds import format_seeds, parse_seeds
from aisle_bridge.runs.recording.reader import Recording
from runs.rig import HERE, aisle, aisle_text, project, record, start, wait_until

pytestmark = pytest.mark.usefixtures("kinematic")
PATIENT = {"watchdog": {"turn_s": 600}}


def digests(results):
    return {run["seed"]: run["digest"] for run in results["runs"]}


def alone(graph, seeds):
    return {seed: record(graph, f"alone-{seed}", seed=seed)[0]["digest"] for seed in seeds}


@pytest.mark.parametrize("workers", [1, 2])
def test_each_seed_has_the_digest_of_a_run_of_its_own(tmp_path, workers):
    graph, out = project(tmp_path), tmp_path / "out"
    results = aisle("campaign", graph, "--seeds", "0-7", "--workers", workers, "--out", out, "--min-success", 0.75)
    assert digests(results) == alone(graph, range(8))
    assert len(set(digests(results).values())) == 8
    assert (results["ok"], results["successes"]) == (True, 6)
    assert (results["repeatable"], len(results["rechecked"])) == (True, 3)
    assert json.loads((out / "results.json").read_text()) == results


def test_the_command_of_a_colcon_workspace_can_start_workers(tmp_path):
    command = [sys.executable, HERE.parents[1] / "tools/aisle", "campaign", project(tmp_path), "--seeds", "0", "--json"]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=120))["successes"] == 1


def test_failures_are_counted_reported_and_kept(tmp_path, quick_campaigns):
    graph, out = project(tmp_path, quirk="raise", seeds=[5]), tmp_path / "out"
    results = aisle("campaign", graph, "--seeds", "0-7", "--workers", 1, "--out", out, "--min-success", 0)
    counts = [(row["outcome"], row["count"]) for row in results["outcomes"]]
    assert (results["ok"], counts) == (False, [("success", 5), ("dropped", 2), ("NODE_FAILED", 1)])
    assert sorted(path.name for path in (out / "failures").iterdir()) == ["seed-3", "seed-5", "seed-7"]
    assert aisle("replay", results["runs"][3]["recording"])["digest"] == results["runs"][3]["digest"]

    suite = ElementTree.parse(out / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["8", "2", "1"]
    assert "the <b>pilot</b> gave up" in suite.find("testcase[@name='seed 5']/error").text
    table = aisle_text("campaign", graph, "--seeds", "0-7", "--out", out)
    assert "dropped 2 25.0% 7.1% to 59.1% 3,7" in " ".join(table.split())


def test_a_killed_campaign_resumes_with_the_seeds_that_it_lacks(tmp_path):
    marker, out = tmp_path / "stalled", tmp_path / "out"
    graph = project(tmp_path, graph=PATIENT, quirk="stall", seeds=[2], marker=str(marker))
    command = "campaign", graph, "--seeds", "0-4", "--workers", 1, "--recheck", 0, "--out", out
    with start(*command) as running:
        try:
            wait_until(marker.exists)
            assert "another campaign is running" in aisle(*command)["error"]["message"]
        finally:
            running.kill()
    os.kill(int(marker.read_text()), signal.SIGKILL)
    with (out / "journal.jsonl").open("a") as journal:
        journal.write('{"format":1,"trial":{"se')

    ran = []
    with closing(Campaign(graph, out)) as campaign:
        results = campaign.run(range(5), workers=1, recheck=0, progress=lambda trial: ran.append(trial.seed))
    assert ran == [2, 3, 4]
    assert digests(results) == digests(aisle(*command)) == alone(graph, range(5))


def test_a_lost_worker_is_replaced_and_its_seed_is_run_again(tmp_path):
    marker = tmp_path / "stalled"
    graph = project(tmp_path, graph=PATIENT, quirk="stall", seeds=[1], marker=str(marker))
    with start(
        "campaign", graph, "--seeds", "0-2", "--workers", 1, "--recheck", 0, "--out", tmp_path / "out"
    ) as running:
        try:
            wait_until(marker.exists)
            os.kill(int(marker.read_text()), signal.SIGKILL)
            results = json.loads(running.communicate(timeout=120)[0])
        finally:
            running.terminate()
    assert results["ok"]
    assert digests(results) == alone(graph, range(3))


def test_a_seed_that_kills_every_worker_is_an_error_and_the_rest_go_on(tmp_path):
    results = aisle(
        "campaign",
        project(tmp_path, quirk="die", seeds=[1]),
        "--seeds",
        "0-1",
        "--recheck",
        0,
        "--out",
        tmp_path / "out",
    )
    assert [run["outcome"] for run in results["runs"]] == ["success", "WORKER_LOST"]
    assert Recording(results["runs"][1]["recording"]).status == "incomplete"


def test_results_of_other_code_are_never_mixed_in(tmp_path):
    graph, out = project(tmp_path), tmp_path / "out"
    with (tmp_path / "nodes.py").open("a") as nodes:
        nodes.write("\nimport campaign_gains\n")
    (gains := tmp_path / "campaign_gains.py").write_text("GAIN = 1")
    with closing(Campaign(graph, out)) as campaign:
        gains.write_text("GAIN = 2")
        with pytest.raises(AisleError, match=r"worker of seed 0 differs .* the code of pilot"):
            campaign.run([0], workers=1)
    error = aisle("campaign", graph, "--seeds", "0", "--out", out)["error"]
    assert error["code"] == "ENV_HASH_MISMATCH"
    assert "the code of pilot" in error["message"]


def test_a_pinned_env_hash_that_differs_ends_the_campaign(tmp_path):
    graph = project(tmp_path, graph={"env_hash": "0" * 63 + "a"})
    answer = aisle("campaign", graph, "--seeds", "0-99", "--workers", 1, "--out", tmp_path / "out")
    assert answer["error"]["code"] == "ENV_HASH_MISMATCH"


def test_a_run_with_other_libraries_does_not_count(tmp_path):
    setup = record(project(tmp_path))[1].manifest.setup
    older = setup.model_copy(update={"versions": setup.versions | {"numpy": "1.0"}})
    with closing(Journal(tmp_path, JournalLine(files={}))) as journal:
        journal.add(SeedReport(Trial(seed=0, outcome="success"), setup, {}))
        with pytest.raises(AisleError, match=r"numpy \(.*, then 1.0\)"):
            journal.add(SeedReport(Trial(seed=2, outcome="success"), older, {}))
        assert list(journal.trials) == [0]


def test_an_address_with_no_cluster_is_refused_before_ray_starts(tmp_path, monkeypatch):
    monkeypatch.setattr("ray.init", lambda **_: pytest.fail("Ray was started"))
    command = "campaign", project(tmp_path), "--seeds", "0", "--out", tmp_path / "out", "--ray"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        causes = {f"127.0.0.1:{deaf.getsockname()[1]}": "refused", "local": "HOST:PORT", "127.0.0.1:x": "Port"}
        for address, cause in causes.items():
            assert cause in aisle(*command, address)["error"]["message"]


def test_an_interrupted_campaign_ends_its_workers_and_keeps_its_finished_seeds(tmp_path):
    marker, out = tmp_path / "stalled", tmp_path / "out"
    graph = project(tmp_path, graph=PATIENT, quirk="stall", seeds=[2], marker=str(marker))
    with start("campaign", graph, "--seeds", "0-4", "--workers", 1, "--out", out) as running:
        try:
            wait_until(marker.exists)
        finally:
            running.terminate()
    assert running.returncode
    assert not psutil.pid_exists(int(marker.read_text()))
    with closing(Campaign(graph, out)) as campaign:
        assert [trial.seed for trial in campaign.done(range(5))] == [0, 1]


@given(st.sets(st.integers(0, 40) | st.integers(0, 2**32 - 1), min_size=1))
def test_seeds_read_as_they_are_written(seeds):
    assert parse_seeds(format_seeds(seeds)) == sorted(seeds)


@pytest.mark.parametrize("text", ["", "a", "1,,2", "-1", "5-3", "1.5", "0..9", "4294967296", "0-4000000000"])
def test_bad_seeds_are_refused(text):
    with pytest.raises(AisleError):
        parse_seeds(text)


@pytest.mark.parametrize(("count", "total"), [(0, 1), (1, 1), (0, 50), (17, 50), (999, 1000)])
def test_the_interval_is_wilsons(count, total):
    reference = binomtest(count, total).proportion_ci(0.95, "wilson")
    assert all(math.isclose(a, b, abs_tol=1e-12) for a, b in zip(wilson(count, total), reference, strict=True))
