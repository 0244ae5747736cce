"""What a run and a campaign say of their episodes."""

import csv
import signal
from xml.etree import ElementTree

import pytest

from aisle_bridge.runs.embedded import run_graph
from aisle_bridge.runs.recording.reader import Recording
from runs.rig import aisle, aisle_text
from runs.study import study

pytestmark = pytest.mark.usefixtures("kinematic", "quick_campaigns")
BOXES = "amoxicillin", "ibuprofen", "cetirizine", "omeprazole", "metformin"


def rows(folder):
    with (folder / "episodes.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_an_episode_without_a_verdict_is_a_failure_everywhere(tmp_path):
    graph = study(tmp_path, judge="seed or self.verdict(True)")
    assert "1 of 4 succeeded" in aisle_text("run", graph, "--episodes", 4, "--out", tmp_path / "run")
    assert [each.failure for each in Recording(tmp_path / "run").episodes] == [None, *["no_verdict"] * 3]
    assert [row["status"] for row in rows(tmp_path / "run")] == ["success", *["fail"] * 3]
    results = aisle("campaign", graph, "--seeds", "0-3", "--out", tmp_path / "out")
    assert [(row["outcome"], row["count"]) for row in results["outcomes"]] == [("success", 1), ("no_verdict", 3)]


def test_without_a_verifier_there_is_no_rate(tmp_path):
    graph, out = study(tmp_path, judge=None), tmp_path / "out"
    assert "2 finished, not judged" in aisle_text("run", graph, "--episodes", 2, "--out", tmp_path / "run")
    command = "campaign", graph, "--seeds", "0-2", "--out", out
    text, results = aisle_text(*command), aisle(*command)
    assert "finished, not judged" in text and "%" not in text
    assert (results["ok"], results["successes"]) == (True, 0)
    assert results["outcomes"] == [{"outcome": "finished", "count": 3, "rate": None, "interval": None}]
    assert ElementTree.parse(out / "junit.xml").getroot().get("skipped") == "3"
    assert "no verifier" in aisle(*command, "--min-success", 0.5)["error"]["message"]
    assert "no verifier" in aisle("compare", out, out)["error"]["message"]


def test_seeds_that_all_give_the_same_run_get_no_interval(tmp_path):
    (tmp_path / "bare.yaml").write_text(f"{{extends: desk, objects: {{{', '.join(f'{box}: null' for box in BOXES)}}}}}")
    graph = study(tmp_path, "self.targets[0] = 1", scene="bare.yaml")
    results = aisle("campaign", graph, "--seeds", "0-3", "--out", tmp_path / "out")
    assert results["same_run"] and "Every seed gave the same run" in results["notes"][0]
    assert results["outcomes"][0]["interval"] is results["metrics"]["angle"]["interval"] is None


def test_labels_and_metrics_reach_every_result_and_a_few_seeds_again_do_not_shrink_them(tmp_path):
    labels = ["success", "=1+1\nVerdict  all well", "\udc80<b>"]
    graph, out = (
        study(tmp_path, judge=f"self.verdict(seed > 2, {labels!r}[seed % 3], error=seed / 2)"),
        tmp_path / "out",
    )
    aisle("campaign", graph, "--seeds", "0-5", "--out", out)
    results = aisle(*(again := ("campaign", graph, "--seeds", "3-5", "--out", out)))
    assert (results["ok"], results["successes"], results["seeds"]) == (False, 3, 6)
    assert results["metrics"]["error"]["interval"] == pytest.approx([0.2683, 2.2317], abs=1e-4)
    assert [row["error"] for row in rows(out)] == ["0.0", "0.5", "1.0", "1.5", "2.0", "2.5"]
    assert rows(out)[1]["failure"] == "'=1+1\\nVerdict  all well"
    metric = ElementTree.parse(out / "junit.xml").find(".//testcase[@name='seed 5']/properties/property")
    assert metric.attrib == {"name": "error", "value": "2.5"}
    for text in (aisle_text(*again), aisle_text("run", graph, "--seed", 1, "--out", tmp_path / "run")):
        assert "=1+1\\nVerdict  all well" in text and "\nVerdict  all well" not in text


@pytest.mark.parametrize("value", ["float('nan')", "'near'", "[1, 2]", "None"])
def test_a_metric_that_is_no_number_is_a_fault(tmp_path, value):
    error = run_graph(study(tmp_path, judge=f"self.verdict(True, error={value})"))["error"]
    assert error["node"] == "judge" and error["code"] in ("BAD_RESULT", "BAD_PAYLOAD")


def test_an_exception_with_a_lone_surrogate_ends_only_its_run(tmp_path):
    graph = study(tmp_path, act="if self.run.seed: raise OSError('no file \\udcff')")
    results = aisle("campaign", graph, "--seeds", "0-2", "--out", tmp_path / "out")
    assert [run["outcome"] for run in results["runs"]] == ["success", "NODE_FAILED", "NODE_FAILED"]
    replayed = aisle("replay", results["runs"][1]["recording"])
    assert (replayed["turns"], replayed["status"]) == (3, "failed") and "no file \\udcff" in replayed["cause"]


def test_a_recording_without_a_turn_does_not_pass_for_a_verified_run(tmp_path):
    run_graph(study(tmp_path, "1 / 0"), out=tmp_path / "run")
    assert "holds no turn" in aisle("replay", tmp_path / "run")["error"]["message"]


def test_ctrl_c_in_run_graph_leaves_an_interrupted_recording(tmp_path):
    graph = study(tmp_path, act=f"if state.seq == 9: os.kill(os.getpid(), {int(signal.SIGINT)})")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_graph(graph, out=tmp_path / "run")
    finally:
        signal.signal(signal.SIGINT, previous)
    recording = Recording(tmp_path / "run")
    assert (recording.status, [each.status for each in recording.episodes]) == ("interrupted", ["unfinished"])


def test_a_sweep_is_a_campaign_for_each_value_and_can_be_extended(tmp_path):
    graph, out = study(tmp_path), tmp_path / "out"
    command = "campaign", graph, "--seeds", "0-2", "--out", out, "--min-success", 0, "--sweep"
    assert "gain" in aisle(*command, "arm.gain=1,fast")["error"]["message"] and not out.exists()
    aisle(*command, "arm.gain=0,1")
    variants = aisle(*command, "arm.gain=2")["variants"]
    assert [(it["swept"]["arm.gain"], it["successes"]) for it in variants] == [("0", 0), ("1", 3), ("2", 3)]
    assert variants[2]["runs"][1]["digest"] == run_graph(graph, seed=1, params={"arm.gain": 2})["digest"]
    assert [row["arm.gain"] for row in rows(out)] == list("000111222")
    assert "aisle compare" in aisle_text(*command, "arm.gain=2")
    assert "arm.gain=0" in aisle("compare", out, out)["error"]["message"]


def test_a_campaign_can_keep_its_successes(tmp_path):
    command = "campaign", study(tmp_path), "--seeds", "0-1", "--out", tmp_path / "out"
    assert [run["recording"] for run in aisle(*command)["runs"]] == [None, None]
    for run in aisle(*command, "--keep", "all")["runs"]:
        assert Recording(run["recording"]).ending.digest == run["digest"]
