"""Commands for simulated runs."""

from pathlib import Path
from typing import Annotated

import typer

from aisle_bridge.cli.output import JsonFlag, reporting

app = typer.Typer()

GraphFile = Annotated[Path, typer.Argument(metavar="GRAPH.yaml", help="The graph file.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The seed of the first episode.")]
Episodes = Annotated[int, typer.Option(min=1, help="How many episodes to run, with consecutive seeds.")]
Jitter = Annotated[
    int | None, typer.Option(help="Delay and reorder messages from this seed. The digest must not change.")
]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder for the run's files.", show_default="a new one in out/")
]


@app.command()
def demo(
    seed: Seed = 0, episodes: Episodes = 1, jitter: Jitter = None, out: Out = None, json: JsonFlag = False
) -> None:
    """Pick and place in lockstep, with all four camera streams on."""
    from aisle_bridge.runs.project import DEMO_GRAPH

    run(DEMO_GRAPH, seed, episodes, jitter, out, json)


@app.command()
def run(
    graph: GraphFile,
    seed: Seed = 0,
    episodes: Episodes = 1,
    jitter: Jitter = None,
    out: Out = None,
    json: JsonFlag = False,
) -> None:
    """Run a graph, with every node in this process."""
    from aisle_bridge.cli.progress import built_scene, describe, showing_progress
    from aisle_bridge.lockstep.participant import RunSettings
    from aisle_bridge.runs.embedded import load, run_on
    from aisle_bridge.runs.folders import run_folder

    with reporting(json) as report:
        project = load(graph)
        settings = RunSettings(seed=seed, episodes=episodes, out=run_folder(out, graph.stem))
        with built_scene(project) as stage, showing_progress(episodes) as progress:
            summary = run_on(stage, settings, jitter, progress)
        report.set(summary, describe(summary))


@app.command()
def check(graph: GraphFile, json: JsonFlag = False) -> None:
    """Check a graph, its scene file and its classes, without building the scene."""
    from aisle_bridge.runs.project import Project

    with reporting(json) as report:
        project = Project(graph)
        project.check_classes(name for name, node in project.graph.nodes.items() if node.participant)
        plan = project.plan
        order = sorted(plan.participants, key=plan.depths.__getitem__)
        text = f"{graph} is valid.\nParticipants: {', '.join(order)}\nTaps: {', '.join(plan.taps) or 'none'}"
        report.set({"ok": True, "participants": order, "taps": plan.taps}, text)
