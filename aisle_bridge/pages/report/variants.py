"""The sections that a campaign's report and a comparison's share. Each shows one or more campaigns side by side."""

import numbers
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from aisle_bridge.pages.report.document import Html, Json, Tone, format_number, note, row, section, table, tag
from aisle_bridge.pages.report.rates import RATE_HEADS, rate_cells
from aisle_bridge.runs.campaign.jobs import FINISHED, SUCCESS
from aisle_bridge.runs.campaign.results import wilson
from aisle_bridge.runs.episode_table import flattened

MAX_ROWS, MAX_CHARTS, MAX_SERIES = 1000, 24, 8
MAX_BINS, MIN_RUNS_IN_BIN = 8, 8
MAX_CATEGORIES = 30
_SERIES = {"good": SUCCESS, "bad": "failure", "neutral": FINISHED}

type Links = Mapping[str, str]
"""From a kept run's folder to the address of its report, or of that folder."""


class Variant(NamedTuple):
    """One campaign: alone, in a sweep, or on one side of a comparison."""

    name: str
    results: Json
    """What `read_campaign` returns."""

    @property
    def runs(self) -> list[Json]:
        return list(self.results["runs"])


def succeeded(run: Json) -> bool:
    return bool(run["outcome"] == SUCCESS)


def tone_of(outcome: str) -> Tone:
    return "neutral" if outcome == FINISHED else "good" if outcome == SUCCESS else "bad"


def outcomes(variants: Sequence[Variant]) -> Html:
    """The rate of success, and of each label of failure."""
    named = len(variants) > 1
    found = [(variant, entry) for variant in variants for entry in variant.results["outcomes"]]
    order = {name: at for at, name in enumerate(dict.fromkeys(entry["outcome"] for _, entry in found))}
    rows = []
    for variant, entry in sorted(found, key=lambda pair: order[pair[1]["outcome"]])[:MAX_ROWS]:
        tone = tone_of(entry["outcome"])
        label, runs = (
            tag("span", entry["outcome"], class_=f"verdict {tone}"),
            f"{entry['count']} of {len(variant.runs)}",
        )
        rows.append(row(label, *[variant.name] * named, runs, *rate_cells(entry["rate"], entry["interval"], tone)))
    return section("Outcomes", table("outcomes", ("Outcome", *["Campaign"] * named, "Runs", *RATE_HEADS), rows))


def metrics(variants: Sequence[Variant], charts: list[Json]) -> Html | None:
    """Each metric's spread. Its histogram is added to `charts`."""
    named, rows, first = len(variants) > 1, [], len(charts)
    for name in dict.fromkeys(name for variant in variants for run in variant.runs for name in run["metrics"]):
        groups: defaultdict[str, list[float]] = defaultdict(list)
        for variant in variants:
            if not (runs := [run for run in variant.runs if name in run["metrics"]]):
                continue
            for run in runs:
                groups[variant.name if named else _SERIES[tone_of(run["outcome"])]].append(run["metrics"][name])
            summary = variant.results["metrics"][name]
            interval = " to ".join(map(format_number, summary["interval"] or ()))
            spread = np.quantile([run["metrics"][name] for run in runs], (0, 0.25, 0.5, 0.75, 1))
            cells = (
                summary["n"],
                format_number(summary["mean"]),
                interval,
                format_number(summary["sd"]),
                *map(format_number, spread),
            )
            rows.append(row(name, *[variant.name] * named, *cells))
        if len(charts) < first + MAX_CHARTS and len(groups) <= MAX_SERIES:
            charts.append(_histogram(name, groups if named else dict(sorted(groups.items(), reverse=True))))
    heads = (
        "Metric",
        *["Campaign"] * named,
        "Runs",
        "Mean",
        "95% interval",
        "SD",
        "Min",
        "25%",
        "Median",
        "75%",
        "Max",
    )
    grid = tag("div", id="histograms", class_="charts")
    return section("Metrics", table("metrics", heads, rows[:MAX_ROWS]), grid) if rows else None


def draws(variants: Sequence[Variant], charts: list[Json]) -> Html | None:
    """Success against each value that the scene drew at random. Those of numbers are added to `charts`."""
    samples: defaultdict[str, dict[str, list[tuple[Any, bool]]]] = defaultdict(lambda: defaultdict(list))
    for variant in variants[:MAX_SERIES]:
        for run in variant.runs if variant.results["judged"] else ():
            for name, value in flattened(run["drawn"]):
                samples[name][variant.name].append((value, succeeded(run)))
    varied = {name: groups for name, groups in samples.items() if len(_distinct(groups)) > 1}
    tables = []
    for name in sorted(varied, key=lambda name: -_dependence(varied[name]))[:MAX_CHARTS]:
        if _is_continuous(varied[name]):
            series = [{"label": label, "bins": list(_bins(pairs))} for label, pairs in varied[name].items()]
            charts.append({"kind": "rates", "into": "draws", "title": name, "series": series})
        else:
            tables.append(success_by_value(name, varied[name]))
    if not varied:
        return None
    return section(
        "Success against each randomised value",
        note(
            "Each point is the rate of success over a range of the value, with its 95% interval. ",
            "Those on which success seems to depend most come first. Among many, some will seem so by chance. ",
            len(varied) > MAX_CHARTS and f"These are {MAX_CHARTS} of {len(varied)} values. ",
            len(variants) > MAX_SERIES and f"They show the first {MAX_SERIES} campaigns.",
        ),
        tag("div", id="draws", class_="charts"),
        *tables,
    )


def success_by_value(name: str, groups: Mapping[str, Sequence[tuple[Any, bool]]]) -> Html:
    """A table with a row for each value, in each group of (value, whether the run succeeded)."""
    named, rows = len(groups) > 1, []
    for value in _distinct(groups)[:MAX_CATEGORIES]:
        for label, pairs in groups.items():
            if wins := [won for own, won in pairs if own == value]:
                cells = rate_cells(sum(wins) / len(wins), wilson(sum(wins), len(wins)), "good")
                rows.append(row(value, *[label] * named, f"{sum(wins)} of {len(wins)}", *cells))
    return table(f"by-{name}", (name, *["Campaign"] * named, "Succeeded", *RATE_HEADS), rows)


def kept_runs(variants: Sequence[Variant], links: Links) -> Html:
    kept = [(variant, run) for variant in variants for run in variant.runs if run["recording"] or run["error"]]
    kept.sort(key=lambda pair: succeeded(pair[1]))
    named = len(variants) > 1
    rows = (
        row(
            run_link(f"seed {run['seed']}", run["recording"], links),
            *[variant.name] * named,
            tag("span", run["outcome"], class_="verdict"),
            f"{run['sim_s']:g} s",
            tag("span", (run["error"] or "").strip().rpartition("\n")[2][:120], title=run["error"]),
            class_=tone_of(run["outcome"]),
        )
        for variant, run in kept
    )
    if not kept:
        return section("Kept runs", note("None. A campaign keeps its failures, and with --keep all every run."))
    return section(
        "Kept runs",
        table("runs", ("Run", *["Campaign"] * named, "Outcome", "Simulated", "Error"), rows),
        any(link.endswith("/") for link in links.values())
        and note("A link to a folder leads to a run that has no page yet. `aisle report FOLDER` writes it."),
    )


def run_link(text: str, recording: str | None, links: Links) -> object:
    return tag("a", text, href=links[recording]) if recording and recording in links else text


def _histogram(name: str, groups: Mapping[str, Sequence[float]]) -> Json:
    every = np.concatenate(list(groups.values()))
    low, high = every.min(), every.max()
    if high - low <= abs(high) * 1e-9:  # numpy cannot cut so narrow a range into bins
        low, high = low - (half := abs(high) / 10 or 0.5), high + half
    edges = np.linspace(low, high, min(max(round(len(every) ** 0.5), 5), 40) + 1)
    series = [{"label": label, "counts": np.histogram(values, edges)[0].tolist()} for label, values in groups.items()]
    return {"kind": "histogram", "into": "histograms", "title": name, "edges": edges.tolist(), "series": series}


def _distinct(groups: Mapping[str, Sequence[tuple[Any, bool]]]) -> list[Any]:
    values = list(dict.fromkeys(value for pairs in groups.values() for value, _ in pairs))
    return sorted(values) if all(isinstance(value, numbers.Real) for value in values) else values


def _is_continuous(groups: Mapping[str, Sequence[tuple[Any, bool]]]) -> bool:
    values, count = _distinct(groups), max(map(len, groups.values()))
    return all(isinstance(value, numbers.Real) for value in values) and len(values) > min(MAX_BINS, count // 2)


def _bins(pairs: Sequence[tuple[Any, bool]]) -> Iterator[Json]:
    """Ranges of the value with about as many runs each. Equal values are never split."""
    values, wins = (np.array(column) for column in zip(*pairs, strict=True))
    count = min(max(len(pairs) // MIN_RUNS_IN_BIN, 2), MAX_BINS)
    places = np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)
    for place in np.unique(places):
        own, won = values[places == place], int(wins[places == place].sum())
        span = {"low": own.min().item(), "middle": float(np.median(own)), "high": own.max().item()}
        yield span | {"successes": won, "runs": len(own), "interval": wilson(won, len(own))}


def _dependence(groups: Mapping[str, Sequence[tuple[Any, bool]]]) -> float:
    """How far the rates of success differ between the value's ranges or choices. It only orders the charts."""
    pairs = [pair for own in groups.values() for pair in own]
    if _is_continuous(groups):
        counts = [(part["successes"], part["runs"]) for part in _bins(pairs)]
    else:
        wins = defaultdict(list)
        for value, won in pairs:
            wins[value].append(won)
        counts = [(sum(own), len(own)) for own in wins.values()]
    rate = sum(won for _, won in pairs) / len(pairs)
    return sum(runs * (won / runs - rate) ** 2 for won, runs in counts) / max(len(counts) - 1, 1)
