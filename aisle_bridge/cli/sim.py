"""Commands for simulated runs."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from aisle_bridge.cli.output import JsonFlag, reporting

app = typer.Typer()


def _graph_path(name: str) -> Path:
    from aisle_bridge.runs.project import graph_path

    return graph_path(name)


GraphFile = Annotated[Path, typer.Argument(parser=_graph_path, metavar="GRAPH.yaml", help="A graph file, or `demo`.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The seed of the first episode.")]
Episodes = Annotated[int, typer.Option(min=1, help="How many episodes to run, with consecutive seeds.")]
Jitter = Annotated[
    int | None, typer.Option(help="Delay and reorder messages from this seed. The digest must not change.")
]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder for the run's files.", show_default="a new one in out/")
]
EngineOption = Annotated[
    Literal["genesis", "mujoco"] | None, typer.Option(help="The physics engine.", show_default="the scene's")
]
FullImages = Annotated[bool, typer.Option("--full-images", help="Record each image, and not only its hash.")]


@app.command()
def demo(
    seed: Seed = 0,
    episodes: Episodes = 1,
    jitter: Jitter = None,
    out: Out = None,
    engine: EngineOption = None,
    full_images: FullImages = False,
    json: JsonFlag = False,
) -> None:
    """Pick and place in lockstep, with all four camera streams on."""
    from aisle_bridge.runs.project import DEMO_GRAPH

    run(DEMO_GRAPH, seed, episodes, jitter, out, engine, full_images, json)


@app.command()
def run(
    graph: GraphFile,
    seed: Seed = 0,
    episodes: Episodes = 1,
    jitter: Jitter = None,
    out: Out = None,
    engine: EngineOption = None,
    full_images: FullImages = False,
    json: JsonFlag = False,
) -> None:
    """Run a graph, with every node in this process, and record it."""
    from aisle_bridge.cli.progress import built_scene, showing_progress, stopping_on_signals
    from aisle_bridge.lockstep.participant import RunSettings
    from aisle_bridge.runs.embedded import load, run_on
    from aisle_bridge.runs.runtime.folders import run_folder
    from aisle_bridge.runs.summary import describe

    with reporting(json) as report:
        project = load(graph, engine=engine)
        settings = RunSettings(seed=seed, episodes=episodes, out=run_folder(out, graph.stem), full_images=full_images)
        with built_scene(project) as loaded, showing_progress(episodes) as progress, stopping_on_signals():
            summary = run_on(loaded, settings, jitter, progress)
        report.set(summary, describe(summary))


@app.command()
def check(
    graph: GraphFile,
    determinism: Annotated[
        bool, typer.Option("--determinism", help="Also run it under several delay schedules, and compare the runs.")
    ] = False,
    seed: Seed = 0,
    episodes: Episodes = 1,
    out: Out = None,
    engine: EngineOption = None,
    json: JsonFlag = False,
) -> None:
    """Check a graph, its scene file and its classes. Only --determinism builds the scene and takes a run's options."""
    from aisle_bridge.runs.project import Project

    with reporting(json) as report:
        if determinism:
            report.set(*_check_determinism(graph, seed, episodes, out, engine))
            return
        project = Project(graph, engine=engine)
        project.check_classes(name for name, node in project.graph.nodes.items() if node.participant)
        project.scene.assets()
        ignored = list(getattr(project.scene.robot, "ignored", ()))
        plan = project.plan
        text = f"{graph} is valid.\nParticipants: {', '.join(plan.flow)}\nTaps: {', '.join(plan.taps) or 'none'}"
        if ignored:
            text += "\n".join(
                ["\nThe simulation ignores these parts of the robot's file:", *map("  {}".format, ignored)]
            )
        report.set({"ok": True, "participants": plan.flow, "taps": plan.taps, "ignored": ignored}, text)


def _check_determinism(
    graph: Path, seed: int, episodes: int, out: Path | None, engine: EngineOption
) -> tuple[dict[str, Any], str]:
    from aisle_bridge.cli.progress import built_scene
    from aisle_bridge.lockstep.participant import RunSettings
    from aisle_bridge.runs.compare.determinism import check_determinism
    from aisle_bridge.runs.compare.diff import describe
    from aisle_bridge.runs.embedded import load
    from aisle_bridge.runs.runtime.folders import run_folder

    project = load(graph, engine=engine)
    settings = RunSettings(seed=seed, episodes=episodes, out=run_folder(out, f"{graph.stem}-determinism"))
    with built_scene(project) as loaded:
        outcome = check_determinism(loaded, settings)
    return outcome, f"{describe(outcome)}\nThe {len(outcome['runs'])} runs are in {settings.out}"
