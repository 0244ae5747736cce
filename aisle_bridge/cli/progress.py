"""Shows the progress of a run, a replay or a campaign on stderr."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text

from aisle_bridge.errors import one_line
from aisle_bridge.lockstep.messages import Stamp
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.replay.scene import Viewer
from aisle_bridge.runs.runtime.interrupts import interrupt
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.summary import pace

if TYPE_CHECKING:
    from aisle_bridge.runs.campaign.jobs import Trial


def build_scene(project: Project) -> LoadedGraph:
    if project.scene.config.engine == "genesis":
        print("Building the scene.", file=sys.stderr)
    return LoadedGraph(project)


def built_scene(project: Project) -> closing[LoadedGraph]:
    return closing(build_scene(project))


@contextmanager
def showing_progress(episodes: int) -> Iterator[Callable[[dict[str, Any]], None] | None]:
    """On a terminal, one line that is redrawn between turns. Elsewhere, a line for each episode."""
    console, shown = Console(stderr=True), 0

    def show(summary: dict[str, Any]) -> None:
        nonlocal shown
        line = Text(f"Episode {summary['episodes']} of {episodes}: {pace(summary)}")
        if console.is_terminal:
            live.update(line, refresh=True)
        elif summary["episodes"] > shown:
            shown = summary["episodes"]
            console.print(f"Episode {shown} of {episodes} is running.")

    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield show


@contextmanager
def showing_turns(turns: int) -> Iterator[Viewer]:
    def show(stamp: Stamp, step: int) -> None:
        if not stamp.turn % 100:
            bar.update(task, completed=stamp.turn)

    with _bar() as bar:
        task = bar.add_task("Replaying", total=turns)
        yield show


@contextmanager
def showing_items[T](action: str, items: Sequence[T]) -> Iterator[Iterator[T]]:
    """Gives the items one by one, and counts each as done when the next is asked for."""

    def counted() -> Iterator[T]:
        for item in items:
            yield item
            bar.advance(task)

    with _bar() as bar:
        task = bar.add_task(action, total=len(items))
        yield counted()


@contextmanager
def showing_trials(
    done: Sequence["Trial"], total: int
) -> Iterator[tuple[Callable[["Trial"], None], Callable[[str], None]]]:
    """Functions that show a finished seed and a message.

    Each failure gets a line. A terminal also gets a bar, and a log a line for each twentieth of the seeds.
    """
    count, failures = len(done), sum(trial.failed for trial in done)

    def announce(text: str) -> None:
        bar.console.out(one_line(text), highlight=False)

    def show(trial: "Trial") -> None:
        nonlocal count, failures, total
        count, failures = count + 1, failures + trial.failed
        total = max(total, count)  # seeds may have to run again
        bar.update(task, completed=count, total=total, description=f"{failures} failed")
        if trial.failed or (bar.disable and count * 20 % total < 20):
            announce(f"{count} of {total}, seed {trial.seed}: {trial.outcome}")

    with _bar() as bar:
        task = bar.add_task(f"{failures} failed", total=total, completed=count)
        yield show, announce


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Ctrl-C, and the SIGTERM of a cancelled CI job, then leave the files whole. An ignored Ctrl-C stays ignored."""
    with ExitStack() as undo:
        undo.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, interrupt))
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt))
        yield


def _bar() -> Progress:
    console = Console(stderr=True)
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    return Progress(*columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal)
