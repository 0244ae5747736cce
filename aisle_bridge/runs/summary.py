"""A run's summary in words."""

from typing import Any

MAX_LISTED = 20


def describe(summary: dict[str, Any]) -> str:
    results = summary["results"]
    listed = results if len(results) <= MAX_LISTED else [result for result in results if result["failure"]][:MAX_LISTED]
    lines = [f"{result['goal_id']}: {result['failure'] or 'success'} after {result['t_end']:g} s" for result in listed]
    if results:
        lines.append(f"Verdict  {summary['successes']} of {len(results)} succeeded")
    lines += [f"Speed    {pace(summary)}", f"Digest   {summary['digest']}"]
    if summary["out"]:
        lines.append(f"Files    {summary['out']}")
    if error := summary.get("error"):
        lines.append(f"Failed   {error['message']}")
    return "\n".join(lines)


def pace(summary: dict[str, Any]) -> str:
    sim_s, wall_s = summary["sim_s"], summary["wall_s"]
    factor = f", {sim_s / wall_s:.1f}x real time" if wall_s else ""
    return f"{summary['turns']} turns, {sim_s:.2f} s simulated in {wall_s:.2f} s{factor}"
