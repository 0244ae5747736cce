"""The command that writes a run's or a campaign's report."""

import math
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from aisle_bridge.cli.output import JsonFlag, reporting
from aisle_bridge.cli.recordings import RunOrCampaign, SceneOption, check_new_file

app = typer.Typer()


@app.command()
def report(
    source: RunOrCampaign,
    other: Annotated[
        Path | None, typer.Argument(metavar="[CAMPAIGN]", help="A second campaign, to compare with the first.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="A new file.", show_default="report.html in the folder")
    ] = None,
    video: Annotated[bool, typer.Option(help="Draw a video from the recorded state.")] = True,
    env: Annotated[int, typer.Option(min=0, help="The env that a run's timeline shows.")] = 0,
    from_s: Annotated[float, typer.Option("--from", metavar="SECONDS", help="Where a run's timeline begins.")] = 0.0,
    to_s: Annotated[
        float, typer.Option("--to", metavar="SECONDS", help="Where it ends.", show_default=False)
    ] = math.inf,
    runs: Annotated[int, typer.Option(min=0, help="How many of a campaign's kept runs get a report too.")] = 10,
    scene: SceneOption = None,
    json: JsonFlag = False,
) -> None:
    """Write one HTML page about a run, a campaign, or the difference between two campaigns."""
    from aisle_bridge.pages.report.run import Excerpt
    from aisle_bridge.pages.report.writing import write_campaign_report, write_comparison_report, write_run_report
    from aisle_bridge.runs.export.sources import is_campaign
    from aisle_bridge.runs.recording.reader import Recording
    from aisle_bridge.runs.replay.playback import SceneCache

    excerpt = Excerpt(env, from_s, to_s)
    if (other or is_campaign(source)) and excerpt != Excerpt():
        raise typer.BadParameter("--env, --from and --to are for a run, and not for a campaign")
    with reporting(json) as result, closing(SceneCache(scene)) as scenes:
        check_new_file(out)
        if other:
            written = write_comparison_report(source, other, scenes, video, runs, out)
        elif is_campaign(source):
            written = write_campaign_report(source, scenes, video, runs, out)
        else:
            written = write_run_report(Recording(source), scenes, video, excerpt, out)
        result.set(written, f"{written['note']}\n{written['report']}")
