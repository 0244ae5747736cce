"""The commands that verify a recorded run and compare two."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Any

import typer

from aisle_bridge.cli.output import JsonFlag, reporting
from aisle_bridge.cli.viewing import ViewFlag, ViewOption
from aisle_bridge.errors import AisleError

app = typer.Typer()

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, or its run.mcap.")]
RunOrCampaign = Annotated[
    Path, typer.Argument(metavar="RUN|CAMPAIGN", help="The folder of a run or of a campaign, or a run.mcap.")
]
SceneOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Build the scene from this file, if the run's robot has moved.")
]


@app.command()
def replay(
    run: Run,
    video: Annotated[Path | None, typer.Option(metavar="FILE.mp4", help="Film the replay.")] = None,
    ros: Annotated[bool, typer.Option("--ros", help="Publish it on the standard topics, in real time.")] = False,
    view: ViewFlag = False,
    node: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run this participant's code on its recorded inputs.")
    ] = None,
    where: Annotated[
        str | None, typer.Option("--class", metavar="FILE.py:CLASS", help="With --node: run this class instead.")
    ] = None,
    scene: SceneOption = None,
    allow_changes: Annotated[
        bool, typer.Option("--allow-changes", help="Replay although the scene or its files have changed.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Feed a run's commands to a new scene, without its nodes, and verify every turn to the bit."""
    from aisle_bridge.cli.progress import built_scene, showing_turns
    from aisle_bridge.runs.recording.reader import Recording
    from aisle_bridge.runs.replay.node import NodeReplay
    from aisle_bridge.runs.replay.playback import SceneCache
    from aisle_bridge.runs.replay.rebuild import check_environment, recorded_project, recorded_scene
    from aisle_bridge.runs.replay.scene import replay
    from aisle_bridge.runs.replay.video import filming

    if node and (video or ros or view):
        raise typer.BadParameter("--node goes with none of --video, --ros and --view")
    if where and not node:
        raise typer.BadParameter("--class needs --node")
    with reporting(json) as report, ExitStack() as stack:
        recording = Recording(run)
        if not recording.length:
            cause = (recording.ending and recording.ending.cause) or f"its run is {recording.status}"
            raise AisleError(f"{recording.path} holds no turn, so there is nothing to verify: {cause}")
        check_new_file(video)
        if ros:
            try:
                from aisle_bridge.ros.sim.replay import publishing
            except ModuleNotFoundError as error:
                raise AisleError(f"{error}; --ros needs a sourced ROS 2 workspace") from None
        live = stack.enter_context(closing(ViewOption(view)))
        live.start(recording.manifest.title)
        alone = NodeReplay(recording, node, where) if node else None
        loaded, changes = None, []
        if not alone or alone.needs_scene:
            loaded = stack.enter_context(built_scene(recorded_project(recording, recorded_scene(recording, scene))))
            changes = check_environment(recording, loaded, allow_changes)
        if alone:
            outcome = alone.run(loaded)
        else:
            assert loaded
            with ExitStack() as showing:
                viewers = [showing.enter_context(showing_turns(recording.length))]
                if video:
                    viewers.append(showing.enter_context(filming(loaded.scene, video)))
                if ros:
                    viewers.append(showing.enter_context(publishing(loaded)))
                outcome = replay(recording, loaded, viewers)
            if view:
                live.play(stack.enter_context(closing(SceneCache(scene))).playback(recording))
        outcome["changes"] = changes + outcome.get("changes", [])
        report.set(outcome, _describe_replay(outcome, node))


@app.command()
def diff(a: Run, b: Run, json: JsonFlag = False) -> None:
    """Name the first turn, node, port and element in which two runs differ, and what is to blame."""
    from aisle_bridge.runs.compare.diff import describe, diff
    from aisle_bridge.runs.recording.reader import Recording

    with reporting(json) as report:
        outcome = diff(Recording(a), Recording(b))
        report.set(outcome, describe(outcome))


def check_new_file(file: Path | None) -> None:
    """Refuses an existing file now, and not after the scene has been built. Makes the folder."""
    if file:
        if file.exists():
            raise AisleError(f"{file} exists, and is not written over")
        file.parent.mkdir(parents=True, exist_ok=True)


def _describe_replay(outcome: dict[str, Any], node: str | None) -> str:
    lines = [f"Matched  {outcome['turns']} turns{f' of {node}' if node else ''}, to the bit"]
    if difference := outcome["difference"]:
        lines.append(f"Differs  {difference['message']} (recorded, then replayed)")
    if error := outcome.get("error"):
        lines.append(f"Failed   {error['message']}")
    if outcome["changes"]:
        lines.append(f"Changed  {', '.join(outcome['changes'])}")
    lines.append(f"Run      {outcome['status']}" + (f": {outcome['cause']}" if outcome["cause"] else ""))
    if outcome["digest"]:
        lines.append(f"Digest   {outcome['digest']}")
    return "\n".join(lines)
