"""A run's summary in words."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from aisle_bridge.errors import one_line
from aisle_bridge.lockstep.outcomes import EpisodeCount

MAX_LISTED = 20


def describe(summary: dict[str, Any]) -> str:
    results = summary["results"]
    listed = results if len(results) <= MAX_LISTED else [result for result in results if result["failure"]][:MAX_LISTED]
    lines = [
        f"{result['goal_id']}: {result['failure'] or 'success'} after {result['t_end']:g} s"
        + (f" ({numbers(result['metrics'])})" if result["metrics"] else "")
        for result in listed
    ]
    if followed := summary.get("from"):
        lines.append(f"From     {followed['run']}, whose commands were followed until {followed['at_s']:g} s")
        if followed["disagreed_s"] is not None:
            lines[-1] += f"; from {followed['disagreed_s']:g} s on, these nodes would have sent others"
    if summary["episodes"]:
        failures = len(results) - summary["successes"]
        lines.append(
            f"Verdict  {EpisodeCount(summary['episodes'], summary['successes'], failures, summary['unfinished'])}"
        )
    if len(results) > 1 and (means := mean_metrics([result["metrics"] for result in results])):
        lines.append(f"Means    {numbers(means)}")
    lines += [f"Speed    {pace(summary)}", f"Digest   {summary['digest']}"]
    if stack := summary.get("stack"):
        lines += [f"Stack    {note}" for note in stack["notes"]]
        lines.append("Stack    Not attested: run `aisle check GRAPH --determinism`")
    if summary["out"]:
        lines.append(f"Files    {summary['out']}")
    lines = list(map(one_line, lines))
    if error := summary.get("error"):
        lines.append(f"Failed   {indented(error['message'])}")
    return "\n".join(lines)


def pace(summary: dict[str, Any]) -> str:
    sim_s, wall_s = summary["sim_s"], summary["wall_s"]
    factor = f", {sim_s / wall_s:.1f}x real time" if wall_s else ""
    return f"{summary['turns']} turns, {sim_s:.2f} s simulated in {wall_s:.2f} s{factor}"


def mean_metrics(metrics: list[Mapping[str, float]]) -> dict[str, float]:
    """Each metric's mean over the episodes that have it."""
    values = defaultdict[str, list[float]](list)
    for each in metrics:
        for name, value in each.items():
            values[name].append(value)
    return {name: fmean(found) for name, found in sorted(values.items())}


def numbers(metrics: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in metrics.items())


def indented(text: str) -> str:
    """A message of several lines, such as a traceback, whose later lines cannot pass for a summary's own."""
    return "\n         ".join(map(one_line, text.split("\n")))
