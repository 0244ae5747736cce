"""The command for many runs."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from aisle_bridge.cli.output import JsonFlag, reporting
from aisle_bridge.cli.sim import EngineOption, GraphFile

app = typer.Typer()

MAX_LISTED = 10


@app.command()
def campaign(
    graph: GraphFile,
    seeds: Annotated[str, typer.Option(metavar="0-999", help="One run for each, such as 0-999 or 3,7,10-19.")],
    workers: Annotated[
        int | None, typer.Option(min=1, help="How many runs at once.", show_default="one a core, here up to 8")
    ] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    min_success: Annotated[float, typer.Option(min=0, max=1, help="Fail below this rate of success.")] = 1.0,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder, or a campaign to resume.", show_default="a new one in out/"),
    ] = None,
    engine: EngineOption = None,
    json: JsonFlag = False,
) -> None:
    """Run a graph once for each seed, on warm workers, and keep the recording of each failure."""
    from aisle_bridge.cli.progress import showing_trials, stopping_on_signals
    from aisle_bridge.runs.campaign.driver import Campaign
    from aisle_bridge.runs.campaign.seeds import parse_seeds

    with reporting(json) as report, stopping_on_signals():
        wanted = parse_seeds(seeds)
        with closing(Campaign(graph, out, engine)) as running:
            print(
                f"Starting the workers. If this is interrupted, resume it with --out {running.folder}", file=sys.stderr
            )
            with showing_trials(running.done(wanted), len(wanted)) as progress:
                results = running.run(wanted, workers=workers, ray=ray, min_success=min_success, progress=progress)
        report.set(results, _describe(results))


def _describe(results: dict[str, Any]) -> str:
    from aisle_bridge.runs.campaign.seeds import format_seeds

    lines = [f"{'Outcome':<18}{'Runs':>7}{'Rate':>9}   {'95% interval':<19}Seeds"]
    for row in results["outcomes"]:
        seeds = format_seeds(run["seed"] for run in results["runs"] if run["outcome"] == row["outcome"]).split(",")
        listed = ",".join(seeds[:MAX_LISTED]) + (",..." if len(seeds) > MAX_LISTED else "")
        interval = "{:.1%} to {:.1%}".format(*row["interval"])
        lines.append(f"{row['outcome']:<18}{row['count']:>7}{row['rate']:>9.1%}   {interval:<19}{listed}")
    lines.append(f"Files    {results['out']}")
    if failed := next((run for run in results["runs"] if run["recording"]), None):
        lines.append(f"Inspect  aisle report {failed['recording']}")
    return "\n".join(lines)
