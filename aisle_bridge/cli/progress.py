"""What a person sees of a run: its progress on stderr, and its outcome."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from aisle_bridge.runs.project import Project
from aisle_bridge.runs.stage import Stage

MAX_LISTED = 20


@contextmanager
def built_scene(project: Project) -> Iterator[Stage]:
    Console(stderr=True).print("Building the scene. The first time, this compiles kernels for a minute or two.")
    with closing(Stage(project)) as stage:
        yield stage


@contextmanager
def showing_progress(episodes: int) -> Iterator[Callable[[dict[str, Any]], None] | None]:
    """On a terminal, one line that is redrawn between turns. Elsewhere, a line for each episode."""
    console, shown = Console(stderr=True), 0

    def show(summary: dict[str, Any]) -> None:
        nonlocal shown
        line = Text(f"Episode {summary['episodes']} of {episodes}: {_pace(summary)}")
        if console.is_terminal:
            live.update(line, refresh=True)
        elif summary["episodes"] > shown:
            shown = summary["episodes"]
            console.print(f"Episode {shown} of {episodes} is running.")

    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield show


def describe(summary: dict[str, Any]) -> str:
    results = summary["results"]
    listed = results if len(results) <= MAX_LISTED else [result for result in results if result["failure"]][:MAX_LISTED]
    lines = [f"{result['goal_id']}: {result['failure'] or 'success'} after {result['t_end']:g} s" for result in listed]
    if results:
        lines.append(f"Verdict  {summary['successes']} of {len(results)} succeeded")
    lines += [f"Speed    {_pace(summary)}", f"Digest   {summary['digest']}"]
    if summary["out"]:
        lines.append(f"Files    {summary['out']}")
    if error := summary.get("error"):
        lines.append(f"Failed   {error['message']}")
    return "\n".join(lines)


def _pace(summary: dict[str, Any]) -> str:
    sim_s, wall_s = summary["sim_s"], summary["wall_s"]
    factor = f", {sim_s / wall_s:.1f}x real time" if wall_s else ""
    return f"{summary['turns']} turns, {sim_s:.2f} s simulated in {wall_s:.2f} s{factor}"
