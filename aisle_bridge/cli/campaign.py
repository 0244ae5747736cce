"""The commands for many runs: `campaign` and `compare`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from aisle_bridge.cli.output import JsonFlag, reporting
from aisle_bridge.cli.sim import EngineOption, GraphFile, Settings

app = typer.Typer()


@app.command()
def campaign(
    graph: GraphFile,
    seeds: Annotated[str, typer.Option(metavar="0-999", help="One run for each, such as 0-999 or 3,7,10-19.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder, or a campaign to resume.", show_default="a new one in out/"),
    ] = None,
    engine: EngineOption = None,
    settings: Settings = None,
    sweeps: Annotated[
        list[str] | None,
        typer.Option("--sweep", metavar="NODE.PARAM=A,B,C", help="Run the seeds for each value. It can be repeated."),
    ] = None,
    min_success: Annotated[
        float | None, typer.Option(min=0, max=1, help="Fail below this rate of success.", show_default="1")
    ] = None,
    keep: Annotated[Literal["failures", "all"], typer.Option(help="Which runs keep their recording.")] = "failures",
    recheck: Annotated[int, typer.Option(min=0, help="How many seeds to run again, to check that they repeat.")] = 3,
    workers: Annotated[
        int | None, typer.Option(min=1, help="How many processes run seeds.", show_default="one a core, here up to 8")
    ] = None,
    batch: Annotated[
        int | None,
        typer.Option(
            min=1, max=1024, help="How many seeds share a worker's scene.", show_default="up to 32 on Genesis"
        ),
    ] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    memory: Annotated[
        float | None,
        typer.Option(
            min=0.01, metavar="GB", help="On Ray, the memory of a worker.", show_default="2.5, or 1 on MuJoCo"
        ),
    ] = None,
    gpus: Annotated[
        float | None,
        typer.Option(min=0, help="On Ray, the GPUs of a worker.", show_default="0, or 0.25 if the scene runs on one"),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Run a graph once for each seed, and keep the recording of each failure."""
    from aisle_bridge.cli.progress import showing_trials, stopping_on_signals
    from aisle_bridge.runs.campaign.driver import Campaign
    from aisle_bridge.runs.campaign.seeds import parse_seeds
    from aisle_bridge.runs.campaign.sweep import Sweep
    from aisle_bridge.runs.campaign.table import describe_campaign, describe_sweep

    if not ray and (memory or gpus):
        raise typer.BadParameter("--memory and --gpus need --ray")
    with reporting(json) as report, stopping_on_signals():
        wanted, given = parse_seeds(seeds), settings or ()
        running = Sweep(graph, out, engine, given, sweeps) if sweeps else Campaign(graph, out, engine, given)
        total = len(wanted) * (len(running) if isinstance(running, Sweep) else 1)
        print(f"Starting the workers. If this is interrupted, resume it with --out {running.folder}", file=sys.stderr)
        with closing(running), showing_trials(running.done(wanted), total) as (progress, announce):
            results = running.run(
                wanted,
                workers=workers,
                ray=ray,
                memory_gb=memory,
                gpus=gpus,
                batch=batch,
                min_success=min_success,
                keep=keep,
                recheck=recheck,
                progress=progress,
                announce=announce,
            )
        report.set(results, (describe_sweep if sweeps else describe_campaign)(results))


@app.command()
def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="The folder of the baseline's campaign.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="The folder of a campaign with the same seeds.")],
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit with 1 if the data show that B is worse.")
    ] = False,
    lower_is_better: Annotated[
        list[str] | None, typer.Option(metavar="METRIC", help="B is worse if this metric rises. It can be repeated.")
    ] = None,
    higher_is_better: Annotated[
        list[str] | None, typer.Option(metavar="METRIC", help="B is worse if this metric falls. It can be repeated.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Pair two campaigns by seed, and test the difference in success and in each metric."""
    from aisle_bridge.runs.campaign.results import read_campaign
    from aisle_bridge.runs.compare.campaigns import compare, describe_comparison

    with reporting(json) as report:
        found = compare(read_campaign(a), read_campaign(b), lower_is_better or (), higher_is_better or ())
        report.set({"ok": not (fail_on_regression and found["regression"])} | found, describe_comparison(found))
