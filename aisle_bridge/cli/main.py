"""The `aisle` command's table of subcommands."""

import typer

from aisle_bridge.cli import campaign, check, doctor, export, recordings, report, robot, scene, sim

app = typer.Typer(
    help="Repeatable robot simulation and a safety gate for real robots, with or without ROS 2.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(sim.app)
app.add_typer(check.app)
app.add_typer(scene.app)
app.add_typer(recordings.app)
app.add_typer(report.app)
app.add_typer(export.app)
app.add_typer(campaign.app)
app.add_typer(robot.app)
app.add_typer(doctor.app)
