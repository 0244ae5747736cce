"""`aisle compare`, on simulated campaigns whose right answer is known."""

import numpy as np
import pytest

from aisle_bridge.lockstep.outcomes import Episode
from aisle_bridge.runs.campaign.jobs import Trial
from aisle_bridge.runs.campaign.journal import Journal, JournalLine
from aisle_bridge.runs.campaign.results import read_campaign
from aisle_bridge.runs.compare.campaigns import compare
from aisle_bridge.runs.compare.paired_statistics import holm, mean_difference, rate_difference
from runs.rig import aisle, aisle_text

STUDIES = 600
"""A rate of 5% is then measured to within 1.8%, nineteen times in twenty."""


def simulated(rng, difficulty, skill=0.0):
    """A controller whose success and skewed errors depend on the seed's difficulty, and on its own luck."""
    won = difficulty + rng.normal(size=len(difficulty)) < 0.5 + skill
    errors = np.exp(difficulty[:, None] / 2 + rng.normal(size=(len(difficulty), 3)) / 2)
    runs = [
        {"seed": seed, "outcome": "success" if won[seed] else "missed", "metrics": dict(zip("xyz", own, strict=True))}
        | dict.fromkeys(("error", "digest", "recording"))
        for seed, own in enumerate(errors.tolist())
    ]
    absent = dict.fromkeys(("same_run", "repeatable", "setup", "command", "out"))
    return {"runs": runs, "seeds": len(runs), "judged": True, "metrics": dict.fromkeys("xyz")} | absent


def test_equal_controllers_are_called_different_about_one_time_in_twenty():
    rng = np.random.default_rng(0)
    found = [compare(simulated(rng, hard), simulated(rng, hard)) for hard in rng.normal(size=(STUDIES, 50))]
    assert 0.03 < np.mean([each["different"] for each in found]) < 0.07
    for alone in np.mean([[measure["p"] < 0.05 for measure in each["measures"]] for each in found], axis=0):
        assert 0.025 < alone < 0.07


def test_the_intervals_cover_the_true_difference_and_a_real_one_is_found():
    rng = np.random.default_rng(1)
    rates, means = [], []
    for _ in range(STUDIES // 2):
        kind, a = rng.choice(4, 50, p=[0.5, 0.3, 0.05, 0.15]), rng.normal(size=50)
        rates.append(rate_difference(np.isin(kind, (0, 2)) * 1.0, np.isin(kind, (0, 1)) * 1.0))
        means.append(mean_difference(a, a + rng.normal(0.25, 0.5, 50)))
    for tests in (rates, means):
        assert 0.92 < np.mean([test.interval[0] <= 0.25 <= test.interval[1] for test in tests]) < 0.98
        assert np.mean([test.p < 0.05 for test in tests]) > 0.8


def test_small_cases_have_the_values_that_follow_by_hand():
    assert rate_difference([0] * 5 + [1] * 9, [1] * 14).p == pytest.approx(2**-5)
    assert rate_difference([1, 0], [1, 0]).p == 1
    assert mean_difference([1, 2, 3], [1, 2, 3]) == (1, (0, 0))
    assert mean_difference([0, 0, 0], [1e200, 2e200, 3e200]).p == pytest.approx(1 - (12 / 14) ** 0.5)
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def campaign(folder, outcomes, time=lambda seed: 1.0, trajectory=None):
    folder.mkdir()
    journal = Journal(folder, JournalLine(files={}, judged=True))
    for seed, outcome in outcomes.items():
        episode = Episode(env_id=0, seed=seed, goal_id="", metrics={"time": time(seed)})
        journal.append(JournalLine(trial=Trial(seed=seed, outcome=outcome, episodes=[episode], trajectory=trajectory)))
    journal.close()
    return folder


def test_only_a_loss_that_the_data_show_is_a_regression(tmp_path):
    def lost(count):
        return {seed: "missed" if seed < count else "success" for seed in range(30)}

    good, unlucky, bad = (campaign(tmp_path / str(count), lost(count)) for count in (0, 2, 10))
    slow = campaign(tmp_path / "slow", lost(0), lambda seed: 2 + seed % 2)
    gate = "--fail-on-regression"
    assert "cannot tell A and B apart" in aisle_text("compare", good, unlucky)
    assert aisle("compare", good, unlucky, gate)["ok"] and aisle("compare", bad, good, gate)["ok"]
    assert aisle("compare", good, bad)["ok"]
    found = aisle("compare", unlucky, bad, gate)
    assert not found["ok"] and found["conclusion"].startswith("B is worse in success")
    assert [flip["seed"] for flip in found["flipped"]] == list(range(2, 10))
    assert aisle("compare", good, slow, gate)["conclusion"].startswith("B is higher in time")
    assert not aisle("compare", good, slow, gate, "--lower-is-better", "time")["ok"]
    assert aisle("compare", good, slow, gate, "--higher-is-better", "time")["ok"]
    assert "did you mean 'time'" in aisle("compare", good, slow, "--lower-is-better", "tim")["error"]["message"]


def test_only_shared_seeds_are_paired(tmp_path):
    a, b, c = (campaign(tmp_path / str(at), dict.fromkeys(range(at, at + 5), "success")) for at in (0, 3, 9))
    found = aisle("compare", a, b)
    assert found["pairs"] == 2 and "3 seed(s) that only A has are left out." in found["notes"]
    assert "no seed in common" in aisle("compare", a, c)["error"]["message"]


def test_many_copies_of_one_run_are_not_taken_for_evidence(tmp_path):
    a, b = (campaign(tmp_path / it, dict.fromkeys(range(30), it), trajectory=it) for it in ("success", "missed"))
    found = aisle("compare", a, b)
    assert found["regression"] and "two single runs" in found["notes"][0]
    assert [(measure["p"], measure["interval"]) for measure in found["measures"]] == [(None, None)] * 2


@pytest.mark.parametrize(("verifier", "outcome"), [(',"nodes/judge.py":"00"', "success"), ("", "finished")])
def test_a_journal_of_the_first_release_is_read_and_its_unjudged_runs_are_no_successes(tmp_path, verifier, outcome):
    (tmp_path / "journal.jsonl").write_text(
        f'{{"format":1,"files":{{"nodes/episodes.py":"00"{verifier},"graph":"00","scene":"00"}}}}\n'
        '{"format":1,"trial":{"seed":7,"outcome":"success","digest":"00","turns":42,"sim_s":0.4,"wall_s":0.01}}\n'
    )
    assert [(run["seed"], run["outcome"]) for run in read_campaign(tmp_path)["runs"]] == [(7, outcome)]
