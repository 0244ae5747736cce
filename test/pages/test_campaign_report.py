"""The reports of campaigns and of comparisons, in a browser."""

from random import Random

import pytest
from browser import PHONE, cut_off_tables, fits_the_screen
from playwright.sync_api import expect
from runs.cart import SCENE, cart_project
from runs.rig import aisle
from scipy.stats import binomtest

from aisle_bridge.lockstep.outcomes import Episode
from aisle_bridge.runs.campaign.jobs import Trial
from aisle_bridge.runs.campaign.journal import Journal, JournalLine


def campaign(folder, strength, seeds=200):
    """A journal in which a grasp fails exactly when the mug weighs more than `strength`. Returns the successes."""
    folder.mkdir()
    journal, successes = Journal(folder, JournalLine(files={}, judged=True)), 0
    for seed in range(seeds):
        random = Random(seed)
        drawn = {
            "light": random.random(),
            "mug.pos": [random.random(), 0],
            "mug.mass": random.random(),
            "lid": seed % 2,
        }
        outcome = "success" if drawn["mug.mass"] < strength else "<b>dropped</b>" if seed % 3 else "timeout"
        episode = Episode(env_id=0, seed=seed, goal_id="", drawn=drawn, metrics={"time_s": seed / strength})
        journal.append(JournalLine(trial=Trial(seed=seed, outcome=outcome, episodes=[episode])))
        successes += outcome == "success"
    journal.close()
    return successes


def cells(page, table, text):
    return page.locator(f'[id="{table}"] tr', has_text=text).first.locator("td").all_inner_texts()


def test_a_campaign_shows_rates_labels_spreads_and_the_value_on_which_success_depends(tmp_path, visit):
    successes = campaign(tmp_path / "a", 0.6)
    page = visit(aisle("report", tmp_path / "a")["report"], PHONE)

    expect(page.locator("#outcome.bad")).to_contain_text(f"{successes} of 200 runs succeeded")
    low, high = binomtest(successes, 200).proportion_ci(method="wilson")
    assert cells(page, "outcomes", "success")[2:4] == [f"{successes / 200:.1%}", f"{low:.1%} to {high:.1%}"]
    expect(page.locator("#outcomes .verdict")).to_have_text(["success", "<b>dropped</b>", "timeout"])
    assert [float(cell) for cell in cells(page, "metrics", "time_s")[5:]] == pytest.approx(
        [share * 199 / 0.6 for share in (0, 0.25, 0.5, 0.75, 1)], rel=1e-3
    )
    expect(page.locator("#histograms canvas")).to_have_count(1)
    expect(page.locator("#draws figcaption b")).to_have_count(3)
    first = page.locator("#draws figure").first
    expect(first).to_contain_text("mug.mass")
    for x, text in ((5, "25 of 25"), (first.locator(".u-over").bounding_box()["width"] - 5, "0 of 25")):
        first.locator(".u-over").hover(position={"x": x, "y": 20})
        expect(first.locator(".readout")).to_contain_text(text)
    expect(page.locator("#by-lid tbody tr")).to_have_count(2)
    assert fits_the_screen(page)
    assert set(cut_off_tables(page)) <= {"metrics", "differences"}


def test_a_comparison_shows_the_difference_and_the_seeds_that_flipped(tmp_path, visit):
    lost = campaign(tmp_path / "a", 0.8) - campaign(tmp_path / "b", 0.6)
    page = visit(aisle("report", tmp_path / "a", tmp_path / "b")["report"], PHONE)

    expect(page.locator("#outcome.bad")).to_contain_text("B is worse in success")
    assert cells(page, "differences", "success")[1::3][:2] == ["worse", f"{-lost / 200:.1%}"]
    expect(page.locator("#flipped tbody tr.bad")).to_have_count(lost)
    assert fits_the_screen(page)
    assert set(cut_off_tables(page)) <= {"metrics", "differences"}


def test_a_sweep_shows_success_by_parameter_and_links_to_a_kept_runs_report(tmp_path, visit):
    out, robot = (
        tmp_path / "a night #1",
        SCENE["robot"] | {"joints": {"slide": {"kp": {"uniform": [1000, 2000]}, "kv": 90}}},
    )
    options = "--seeds", "0-1", "--sweep", "driver.speed=0.5,0.01", "--workers", 1, "--recheck", 0, "--out", out
    aisle("campaign", cart_project(tmp_path, scene={"robot": robot}), *options)
    page = visit(aisle("report", out, "--runs", 1, "--out", tmp_path / "pages" / "night.html")["report"])

    assert [cells(page, "by-driver.speed", speed)[1] for speed in ("0.5", "0.01")] == ["2 of 2", "0 of 2"]
    expect(page.locator("#runs a")).to_have_count(2)
    page.locator("#runs a").first.click()
    expect(page.locator("#outcome.bad")).to_contain_text("0 of 1 succeeded")
    expect(page.locator("video")).to_have_js_property("videoWidth", 96)
