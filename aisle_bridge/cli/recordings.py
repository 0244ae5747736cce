"""Commands that read recorded runs."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from aisle_bridge.cli.output import JsonFlag, reporting
from aisle_bridge.errors import AisleError

app = typer.Typer()

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, or its run.mcap.")]
SceneOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Build the scene from this file, if the run's robot has moved.")
]


@app.command()
def replay(
    run: Run,
    video: Annotated[Path | None, typer.Option(metavar="FILE.mp4", help="Film the replay.")] = None,
    ros: Annotated[bool, typer.Option("--ros", help="Publish it on the standard topics, in real time.")] = False,
    node: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run this participant's code on its recorded inputs.")
    ] = None,
    where: Annotated[
        str | None, typer.Option("--class", metavar="FILE.py:CLASS", help="With --node: run this class instead.")
    ] = None,
    scene: SceneOption = None,
    allow_changes: Annotated[bool, typer.Option("--allow-changes", help="Replay under another env_hash.")] = False,
    json: JsonFlag = False,
) -> None:
    """Feed a run's commands to a new scene, without its nodes, and verify every turn to the bit."""
    from aisle_bridge.cli.progress import built_scene, showing_turns
    from aisle_bridge.runs.recording.reader import Recording
    from aisle_bridge.runs.replay.node import NodeReplay
    from aisle_bridge.runs.replay.rebuild import check_environment, project_to_build
    from aisle_bridge.runs.replay.scene import replay
    from aisle_bridge.runs.replay.video import filming

    if node and (video or ros):
        raise typer.BadParameter("--node goes with neither --video nor --ros")
    if where and not node:
        raise typer.BadParameter("--class needs --node")
    with reporting(json) as report, ExitStack() as stack:
        recording = Recording(run)
        _make_way(video)
        if ros:
            try:
                from aisle_bridge.ros.sim.replay import publishing
            except ModuleNotFoundError as error:
                raise AisleError(f"{error}; --ros needs a sourced ROS 2 workspace") from None
        alone = NodeReplay(recording, node, where) if node else None
        stage, changes = None, []
        if not alone or alone.needs_scene:
            stage = stack.enter_context(built_scene(project_to_build(recording, scene)))
            changes = check_environment(recording, stage, allow_changes)
        if alone:
            outcome = alone.run(stage)
        else:
            assert stage
            viewers = [stack.enter_context(showing_turns(recording.length))]
            if video:
                viewers.append(stack.enter_context(filming(stage.scene, video)))
            if ros:
                viewers.append(stack.enter_context(publishing(stage)))
            outcome = replay(recording, stage, viewers)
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


@app.command()
def report(
    run: Run,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="A new file.", show_default="report.html in the run")
    ] = None,
    video: Annotated[bool, typer.Option(help="Replay the run to film it, which needs the simulator.")] = True,
    scene: SceneOption = None,
    json: JsonFlag = False,
) -> None:
    """Write one HTML page with a run's verdicts, video, joints, commands and time per turn."""
    from aisle_bridge.cli.progress import built_scene
    from aisle_bridge.pages.report.footage import footage
    from aisle_bridge.pages.report.page import Video, page
    from aisle_bridge.runs.recording.reader import Recording
    from aisle_bridge.runs.replay.rebuild import project_to_build

    with reporting(json) as report:
        recording = Recording(run)
        _make_way(out)
        film = Video("No video was asked for.")
        if video:
            try:
                with built_scene(project_to_build(recording, scene)) as stage:
                    film = footage(recording, stage)
            except AisleError as error:
                film = Video(f"There is no video: {error}.")
        stem = "" if run.is_dir() or run.stem == "run" else f"{run.stem}-"
        out = out or recording.path.with_name(f"{stem}report.html")
        out.write_text(page(recording, film), "utf-8")
        report.set({"ok": True, "report": str(out), "video": bool(film.mp4), "note": film.note}, f"{film.note}\n{out}")


def _make_way(file: Path | None) -> None:
    """Fails now, and not after the scene has been built."""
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
