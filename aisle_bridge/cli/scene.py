"""The command that starts a project for a user's own robot."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from aisle_bridge.cli.output import JsonFlag, reporting

app = typer.Typer()


@app.command()
def scene(
    robot: Annotated[
        str, typer.Option(metavar="FILE", help="A URDF, xacro or MJCF, or genesis://PATH for one that Genesis ships.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to write to.", show_default="ROBOT_scene")
    ] = None,
    fixed: Annotated[
        bool | None,
        typer.Option("--fixed/--floating", help="Bolt the base to the world, or not.", show_default="a guess"),
    ] = None,
    embodiment: Annotated[
        str | None, typer.Option(metavar="SCENE", help="Put the robot into this built-in scene, such as so101.")
    ] = None,
    arg: Annotated[list[str] | None, typer.Option(metavar="NAME:=VALUE", help="An argument of a xacro.")] = None,
    json: JsonFlag = False,
) -> None:
    """Write a scene, a graph and a small controller for a robot's file."""
    from aisle_bridge.starter.project import FILES, write_project

    pairs = [each.partition("=") for each in arg or ()]
    if not all(equals for _, equals, _ in pairs):
        raise typer.BadParameter("write it as NAME:=VALUE", param_hint="--arg")
    with reporting(json) as report:
        out = out or Path(f"{Path(robot).name.partition('.')[0]}_scene")
        args = {name.removesuffix(":"): value for name, _, value in pairs}
        made = write_project(robot, out, args, fixed, embodiment).config.robot
        base, other = ("fixed", "--floating") if made.fixed else ("floating", "--fixed")
        doubt = f" (if that is wrong, use {other})" if fixed is None and not embodiment else ""
        report.set(
            {"ok": True, "files": [str(out / name) for name in FILES], "joints": [*made.joints], "fixed": made.fixed},
            f"Wrote {', '.join(FILES)} to {out}: {len(made.joints)} driven joints on a {base} base{doubt}.\n"
            f"Run it with: aisle run {shlex.quote(str(out / 'graph.yaml'))}",
        )
