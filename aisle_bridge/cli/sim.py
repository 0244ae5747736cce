"""The commands that run a graph once: `demo` and `run`."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from aisle_bridge.cli.output import JsonFlag, reporting
from aisle_bridge.cli.viewing import ViewFlag, ViewOption

app = typer.Typer()


def _graph_path(name: str) -> Path:
    from aisle_bridge.runs.project import graph_path

    return graph_path(name)


GraphFile = Annotated[Path, typer.Argument(parser=_graph_path, metavar="GRAPH.yaml", help="A graph file, or `demo`.")]
MAX_SEED = 2**32 - 1
_SEED_HELP, _EPISODES_HELP = "The seed of the first episode.", "How many episodes to run, with consecutive seeds."
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED, help=_SEED_HELP)]
Episodes = Annotated[int, typer.Option(min=1, help=_EPISODES_HELP)]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NODE.PARAM=VALUE", help="Change a parameter of a node. It can be repeated."),
]
Jitter = Annotated[
    int | None, typer.Option(help="Delay and reorder messages from this seed. The digest must not change.")
]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder for the run's files.", show_default="a new one in out/")
]
EngineOption = Annotated[
    Literal["genesis", "mujoco"] | None, typer.Option(help="The physics engine.", show_default="the scene's")
]
WatchFlag = Annotated[
    bool, typer.Option("--watch", help="Keep the scene, and run again whenever a file of the project is saved.")
]
FullImages = Annotated[bool, typer.Option("--full-images", help="Record each image, and not only its hash.")]


@app.command()
def demo(
    seed: Seed = 0,
    episodes: Episodes = 1,
    jitter: Jitter = None,
    out: Out = None,
    engine: EngineOption = None,
    settings: Settings = None,
    full_images: FullImages = False,
    view: ViewFlag = False,
    watch: WatchFlag = False,
    json: JsonFlag = False,
) -> None:
    """Pick and place in lockstep, with all four camera streams on."""
    from aisle_bridge.runs.project import DEMO_GRAPH

    run(DEMO_GRAPH, seed, episodes, jitter, out, engine, settings, None, None, full_images, view, watch, json)


@app.command()
def run(
    graph: GraphFile,
    seed: Annotated[int | None, typer.Option(min=0, max=MAX_SEED, help=_SEED_HELP, show_default="0")] = None,
    episodes: Annotated[int | None, typer.Option(min=1, help=_EPISODES_HELP, show_default="1")] = None,
    jitter: Jitter = None,
    out: Out = None,
    engine: EngineOption = None,
    settings: Settings = None,
    earlier: Annotated[
        Path | None,
        typer.Option("--from", metavar="RUN", help="Follow this recording's commands until --at, then go on."),
    ] = None,
    at: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="With --from. A negative time counts back from its end.")
    ] = None,
    full_images: FullImages = False,
    view: ViewFlag = False,
    watch: WatchFlag = False,
    json: JsonFlag = False,
) -> None:
    """Run a graph, with every node in this process, and record it."""
    from aisle_bridge.cli.progress import built_scene, showing_progress, stopping_on_signals
    from aisle_bridge.lockstep.participant import RunSettings
    from aisle_bridge.runs.embedded import Viewers, check_runnable, run_session
    from aisle_bridge.runs.project import Project, graph_title
    from aisle_bridge.runs.runtime.folders import run_folder
    from aisle_bridge.runs.runtime.session import Session
    from aisle_bridge.runs.summary import describe

    if (earlier is None) != (at is None):
        raise typer.BadParameter("--from and --at go together")
    make_session: Callable[[Any, RunSettings, int | None], Session] = Session
    options = RunSettings(seed=seed or 0, episodes=episodes or 1, full_images=full_images)
    live = ViewOption(view)

    def read() -> Project:
        nonlocal make_session, options
        live.start(graph_title(graph))
        if not earlier or at is None:
            return Project(graph, engine=engine, settings=settings or ())
        from aisle_bridge.runs.recording.reader import Recording
        from aisle_bridge.runs.runtime.follow import FollowingSession, check_followable

        recording = Recording(earlier)
        check_followable(recording, at, seed)
        manifest, make_session = recording.manifest, partial(FollowingSession, recording=recording, at_s=at)
        options = replace(options, seed=manifest.seed, episodes=episodes or manifest.episodes)
        return Project(graph, engine=engine or manifest.scene.get("engine", "genesis"), settings=settings or ())

    def run_once(loaded: Any, folder: Path, viewers: Viewers = ()) -> dict[str, Any]:
        viewers = [*viewers, *live.viewers(loaded.scene)]
        with showing_progress(options.episodes) as progress, stopping_on_signals():
            return run_session(make_session(loaded, replace(options, out=folder), jitter), progress, viewers=viewers)

    if watch:
        from aisle_bridge.cli import watching

        with closing(live):
            return watching.watch(graph, read, run_once, out, json)
    with reporting(json) as report, closing(live):
        project = check_runnable(read())
        folder = run_folder(out, graph.stem)
        with built_scene(project) as loaded:
            summary = run_once(loaded, folder)
        report.set(summary, describe(summary))
