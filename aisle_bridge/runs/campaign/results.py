"""A campaign's results, made from its journal: rates and means with their 95% intervals, and a row for each seed."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import NormalDist, fmean, stdev
from typing import Any

from aisle_bridge.lockstep.outcomes import Episode
from aisle_bridge.runs.campaign.jobs import FINISHED, SUCCESS, Trial
from aisle_bridge.runs.campaign.journal import CampaignHistory
from aisle_bridge.runs.campaign.junit import junit
from aisle_bridge.runs.campaign.seeds import format_seeds
from aisle_bridge.runs.episode_table import write_episode_table
from aisle_bridge.runs.recording.manifest import FILE_NAME
from aisle_bridge.runs.summary import mean_metrics

RESULTS, JUNIT = "results.json", "junit.xml"
_Z = NormalDist().inv_cdf(0.975)


def read_campaign(folder: Path | str) -> dict[str, Any]:
    """The results of a campaign as far as it has come, in the form of its results.json."""
    return results_of(CampaignHistory(Path(folder)))


def results_of(history: CampaignHistory, min_success: float | None = None) -> dict[str, Any]:
    trials, judged, graph = [trial for _, trial in sorted(history.trials.items())], history.judged, history.header.graph
    runs = [_run(history, trial) for trial in trials]
    distinct = {(run["trajectory"] or run["seed"], run["outcome"], *run["metrics"].items()) for run in runs}
    same_run = len(runs) > 1 and len(distinct) == 1
    successes = sum(trial.outcome == SUCCESS for trial in trials)
    repeatable = not any(check.differing for check in history.rechecks) if history.rechecks else None
    enough = not judged or (bool(trials) and successes / len(trials) >= (1 if min_success is None else min_success))
    return {
        "ok": enough and repeatable is not False and not any(trial.error for trial in trials),
        "seeds": len(trials),
        "judged": judged,
        "successes": successes,
        "outcomes": _outcomes(trials, judged, same_run),
        "metrics": _metrics(runs, same_run),
        "same_run": same_run,
        "repeatable": repeatable,
        "rechecked": sorted({seed for check in history.rechecks for seed in check.seeds}),
        "notes": list(_notes(history, same_run)),
        "env_hash": history.setup and history.setup.env_hash,
        "setup": history.setup and history.setup.model_dump(),
        "settings": list(graph.settings) if graph else [],
        "command": graph and graph.command,
        "out": str(history.folder),
        "runs": runs,
    }


def write_results(history: CampaignHistory, results: Mapping[str, Any]) -> None:
    folder, graph = history.folder, history.header.graph
    (folder / RESULTS).write_text(json.dumps(results))
    (folder / JUNIT).write_bytes(junit({graph.path.stem if graph else folder.name: results}))
    write_episode_table(folder, episode_rows(history, {}))


def episode_rows(history: CampaignHistory, leading: Mapping[str, Any]) -> list[tuple[Mapping[str, Any], Episode]]:
    """For `episodes.csv`. A run that ended before its first episode gets a row too, so that no seed is missing."""
    return [
        ({**leading, "run_seed": seed, "outcome": trial.outcome}, episode)
        for seed, trial in sorted(history.trials.items())
        for episode in trial.episodes or [Episode(env_id=0, seed=seed, goal_id="")]
    ]


def seed_folder(campaign: Path, seed: int, failed: bool) -> Path:
    return campaign / ("failures" if failed else "successes") / f"seed-{seed}"


def wilson(count: int, total: int) -> tuple[float, float]:
    """The 95% score interval of a rate. Unlike the normal one, it has a width at 0% and at 100%."""
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    reach = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return centre - reach if count else 0.0, centre + reach if count < total else 1.0


def _run(history: CampaignHistory, trial: Trial) -> dict[str, Any]:
    folder = seed_folder(history.folder, trial.seed, trial.failed)
    return trial.model_dump() | {
        "metrics": mean_metrics([episode.metrics for episode in trial.episodes]),
        "drawn": trial.episodes[0].drawn if trial.episodes else {},
        "recording": str(folder) if (folder / FILE_NAME).is_file() else None,
    }


def _outcomes(trials: Sequence[Trial], judged: bool, same_run: bool) -> list[dict[str, Any]]:
    """Successes first, then by frequency. Without a verifier there is no rate."""
    counts, first = Counter(trial.outcome for trial in trials), SUCCESS if judged else FINISHED
    return [
        {
            "outcome": outcome,
            "count": counts[outcome],
            "rate": counts[outcome] / len(trials) if judged else None,
            "interval": list(wilson(counts[outcome], len(trials))) if judged and not same_run else None,
        }
        for outcome in [first, *(outcome for outcome, _ in counts.most_common() if outcome != first)]
        if trials
    ]


def _metrics(runs: Sequence[Mapping[str, Any]], same_run: bool) -> dict[str, dict[str, Any]]:
    samples = defaultdict[str, list[float]](list)
    for run in runs:
        for name, value in run["metrics"].items():
            samples[name].append(value)
    return {name: _mean(values, same_run) for name, values in sorted(samples.items())}


def _mean(values: Sequence[float], same_run: bool) -> dict[str, Any]:
    count, mean = len(values), fmean(values)
    if count == 1 or same_run:
        return {"n": count, "mean": mean, "sd": None, "interval": None}
    from scipy.special import stdtrit  # the quantile of Student's t, without the second that scipy.stats takes

    reach = float(stdtrit(count - 1, 0.975)) * (sd := stdev(values)) / math.sqrt(count)
    return {"n": count, "mean": mean, "sd": sd, "interval": [mean - reach, mean + reach]}


def _notes(history: CampaignHistory, same_run: bool) -> Iterator[str]:
    if not history.judged:
        yield "The graph has no verifier, so its runs are finished, not judged, and there is no rate of success."
    if same_run:
        yield "Every seed gave the same run, so there is no interval. Randomise the scene, or use the seed in a node."
    if differing := [seed for check in history.rechecks for seed in check.differing]:
        yield (
            f"Run again in a new process, seed(s) {format_seeds(differing)} gave another run, so these results do "
            f"not repeat. `aisle check GRAPH --determinism --seed {differing[0]}` looks for the node."
        )
    elif history.rechecks:
        count = len({seed for check in history.rechecks for seed in check.seeds})
        yield f"Run again in a new process, {count} seed(s) gave the same digests."
    if history.isolation:
        yield f"The nodes keep state outside their own modules, so each seed had a {history.isolation} to itself."
    if len(processors := {trial.processor for trial in history.trials.values()} - {None}) > 1:
        yield f"The seeds ran on {len(processors)} kinds of processor. Each repeats to the bit only on its own kind."
    yield from history.notes
