"""The command that writes runs as a LeRobot dataset or as ROS 2 bags."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from aisle_bridge.cli.output import JsonFlag, needing_extra, reporting
from aisle_bridge.cli.recordings import RunOrCampaign, SceneOption

app = typer.Typer()


@app.command()
def export(
    source: RunOrCampaign,
    kind: Annotated[Literal["lerobot", "rosbag"], typer.Option("--format", help="What to write.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    successes: Annotated[
        bool, typer.Option("--successes", help="Only the episodes of a dataset, or a campaign's bags, that succeeded.")
    ] = False,
    fps: Annotated[
        int | None, typer.Option(min=1, help="A dataset's frames per second.", show_default="25 at 100 steps a second")
    ] = None,
    task: Annotated[
        str | None, typer.Option(help="A dataset's instruction.", show_default="each goal's, or the graph's name")
    ] = None,
    env: Annotated[int | None, typer.Option(min=0, help="The env that a bag shows.", show_default="0")] = None,
    scene: SceneOption = None,
    json: JsonFlag = False,
) -> None:
    """Write a run, or a campaign's kept runs, as a LeRobot dataset or as ROS 2 bags of standard topics."""
    from aisle_bridge.cli.progress import showing_items, stopping_on_signals
    from aisle_bridge.runs.export.sources import is_campaign, kept_runs_of
    from aisle_bridge.runs.recording.reader import Recording
    from aisle_bridge.runs.replay.playback import SceneCache

    if kind == "rosbag" and (fps or task):
        raise typer.BadParameter("--fps and --task are for --format lerobot")
    if kind == "rosbag" and successes and not is_campaign(source):
        raise typer.BadParameter("a bag holds a whole run, so --successes needs a campaign or --format lerobot")
    if kind == "lerobot" and env is not None:
        raise typer.BadParameter("--env is for --format rosbag; a dataset holds the episodes of every env")
    with reporting(json) as result, stopping_on_signals(), closing(SceneCache(scene)) as scenes:
        with needing_extra("export", "aisle export"):
            from aisle_bridge.runs.export.lerobot import export_lerobot
            from aisle_bridge.runs.export.rosbag import export_rosbags
        runs, not_kept = kept_runs_of(source, successes) if is_campaign(source) else ({"": source}, 0)
        with _filling(out) as folder, showing_items("Exporting", list(runs)) as names:
            opened = ((name, Recording(runs[name])) for name in names)
            if kind == "lerobot":
                recordings = (recording for _, recording in opened)
                done = export_lerobot(recordings, scenes, folder, only_successes=successes, fps=fps, task=task)
            else:
                done = export_rosbags(opened, scenes, folder, out.resolve(), env or 0)
        done |= {"ok": True, "out": str(out), "runs": len(runs), "not_kept": not_kept, "changes": scenes.edited}
        result.set(done, _describe(done))


@contextmanager
def _filling(out: Path) -> Iterator[Path]:
    """A folder whose content moves into `out` at the end. So a failure leaves no half of a dataset there."""
    from aisle_bridge.runs.runtime.folders import run_folder

    with tempfile.TemporaryDirectory(prefix=".partial-", dir=run_folder(out, "")) as scratch:
        yield (folder := Path(scratch) / out.resolve().name)
        for entry in list(folder.iterdir()):
            entry.rename(out / entry.name)


def _describe(done: Mapping[str, Any]) -> str:
    if "episodes" in done:
        lines = [f"Wrote    {done['episodes']} episode(s), {done['frames']} frames at {done['fps']} a second"]
        lines += [f"Left out {done['left_out']} episode(s) that failed or did not finish"] * bool(done["left_out"])
    else:
        lines = [f"Wrote    {sum(done['topics'].values())} messages on {len(done['topics'])} topics"]
    if done["not_kept"]:
        lines.append(f"Missing  {done['not_kept']} run(s) that the campaign did not keep; --keep all keeps every one")
    if done["changes"]:
        lines.append(f"Changed  since the run, so images may differ: {', '.join(done['changes'])}")
    return "\n".join([*lines, f"Files    {done['out']}"])
