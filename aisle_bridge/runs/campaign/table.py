"""The results of a campaign or a sweep, as text."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from aisle_bridge.errors import one_line
from aisle_bridge.runs.campaign.jobs import FINISHED, SUCCESS
from aisle_bridge.runs.campaign.seeds import format_seeds

MAX_RANGES = 10


def describe_campaign(results: Mapping[str, Any]) -> str:
    rows = [("Outcome", "Runs", "Rate", "95% interval", "Seeds")]
    for row in results["outcomes"]:
        ranges = format_seeds(run["seed"] for run in results["runs"] if run["outcome"] == row["outcome"]).split(",")
        name = "finished, not judged" if row["outcome"] == FINISHED else row["outcome"]
        rows.append(
            (name, str(row["count"]), *_rate(row), ",".join(ranges[:MAX_RANGES]) + ",..." * (len(ranges) > MAX_RANGES))
        )
    lines = aligned(rows if results["judged"] else [(*row[:2], row[4]) for row in rows])
    if results["metrics"]:
        rows_of_metrics = [
            (name, str(metric["n"]), f"{metric['mean']:.4g}", span(metric["interval"], ".4g"))
            for name, metric in results["metrics"].items()
        ]
        lines += ["", *aligned([("Metric", "Runs", "Mean", "95% interval"), *rows_of_metrics]), ""]
    if results["asked"] < results["seeds"]:
        lines.append(
            f"These are all {results['seeds']} seeds in the folder, of which {results['asked']} were asked for."
        )
    lines += [*results["notes"], f"Files    {results['out']}"]
    if failed := next((run for run in results["runs"] if run["recording"] and run["outcome"] != SUCCESS), None):
        lines.append(f"Inspect  aisle report {shlex.quote(failed['recording'])}")
    return "\n".join(map(one_line, lines))


def describe_sweep(results: Mapping[str, Any]) -> str:
    variants = results["variants"]
    swept = list(dict.fromkeys(name for variant in variants for name in variant["swept"]))
    metrics = sorted({name for variant in variants for name in variant["metrics"]})
    rows = [(*swept, "Runs", "Errors", "Success", "95% interval", *metrics)]
    for variant in variants:
        means = [f"{found['mean']:.4g}" if (found := variant["metrics"].get(name)) else "" for name in metrics]
        counts = str(variant["seeds"]), str(sum(bool(run["error"]) for run in variant["runs"]))
        rate = _rate(variant["outcomes"][0]) if variant["judged"] and variant["seeds"] else ("not judged", "")
        rows.append((*(variant["swept"].get(name, "") for name in swept), *counts, *rate, *means))
    lines = aligned(rows)
    for note in dict.fromkeys(note for variant in variants for note in variant["notes"]):
        where = [" ".join(map("=".join, it["swept"].items())) for it in variants if note in it["notes"]]
        lines.append(note if len(where) == len(variants) else f"{', '.join(where)}: {note}")
    lines.append(f"Files    {results['out']}")
    if len(variants) > 1:
        lines.append(f"Compare  aisle compare {shlex.join((variants[0]['out'], variants[-1]['out']))}")
    return "\n".join(map(one_line, lines))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def span(interval: Sequence[float] | None, form: str) -> str:
    return " to ".join(format(end, form) for end in interval) if interval else "none"


def _rate(row: Mapping[str, Any]) -> tuple[str, str]:
    return ("", "") if row["rate"] is None else (f"{row['rate']:.1%}", span(row["interval"], ".1%"))
