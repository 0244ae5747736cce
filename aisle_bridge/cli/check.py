"""The command that checks a graph: its files, whether it repeats, and whether its result depends on the physics."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aisle_bridge.cli.output import JsonFlag, reporting
from aisle_bridge.cli.sim import EngineOption, Episodes, GraphFile, Out, Seed, Settings

if TYPE_CHECKING:
    from aisle_bridge.runs.project import Project

app = typer.Typer()

type CheckOutcome = tuple[dict[str, Any], str]


@app.command()
def check(
    graph: GraphFile,
    determinism: Annotated[
        bool, typer.Option("--determinism", help="Also run it several times, and name a node that does not repeat.")
    ] = False,
    physics: Annotated[
        bool, typer.Option("--physics", help="Also run it on both engines and with a finer step, and compare.")
    ] = False,
    seed: Seed = 0,
    episodes: Episodes = 1,
    out: Out = None,
    engine: EngineOption = None,
    settings: Settings = None,
    json: JsonFlag = False,
) -> None:
    """Check a graph, its scene, its robot and its classes. Only --determinism and --physics run it."""
    from aisle_bridge.runs.embedded import load
    from aisle_bridge.runs.project import Project

    with reporting(json) as report:
        project = (load if determinism or physics else Project)(graph, engine=engine, settings=settings or ())
        findings = [_check_files(project)]
        if determinism or physics:
            from aisle_bridge.runs.runtime.folders import run_folder

            folder = run_folder(out, f"{graph.stem}-{'physics' if physics else 'determinism'}")
            if determinism:
                findings.append(_check_determinism(project, seed, episodes, folder))
            if physics:
                findings.append(_check_physics(project, seed, episodes, folder))
            findings.append(({"ok": True}, f"The runs are in {folder}"))
        data = {key: value for found, _ in findings for key, value in found.items()}
        report.set(data | {"ok": all(found["ok"] for found, _ in findings)}, "\n".join(text for _, text in findings))


def _check_files(project: "Project") -> CheckOutcome:
    project.check_classes(name for name, node in project.graph.nodes.items() if node.participant)
    plan, ignored = project.plan, []
    if readable := bool(find_spec("mujoco")):
        from aisle_bridge.sim.assembly import SceneAssembly

        SceneAssembly(project.scene)
        ignored = project.scene.ignored
    lines = [
        f"{project.source.path} is valid.",
        f"Participants: {', '.join(plan.flow)}",
        f"Taps: {', '.join(plan.taps) or 'none'}",
    ]
    if not readable:
        lines.append("The robot's file was not read, since that needs the extra `mujoco` or `sim`.")
    if ignored:
        lines += ["The simulation ignores these parts of the robot's file:", *map("  {}".format, ignored)]
    return {"ok": True, "participants": plan.flow, "taps": plan.taps, "ignored": ignored}, "\n".join(lines)


def _check_determinism(project: "Project", seed: int, episodes: int, out: Path) -> CheckOutcome:
    from aisle_bridge.cli.progress import built_scene
    from aisle_bridge.lockstep.participant import RunSettings
    from aisle_bridge.runs.compare.determinism import check_determinism, describe

    with built_scene(project) as loaded:
        outcome = check_determinism(loaded, RunSettings(seed=seed, episodes=episodes, out=out))
    return outcome, describe(outcome)


def _check_physics(project: "Project", seed: int, episodes: int, out: Path) -> CheckOutcome:
    from aisle_bridge.cli.progress import built_scene
    from aisle_bridge.lockstep.participant import RunSettings
    from aisle_bridge.runs.compare.physics import check_physics, describe

    outcome = check_physics(project, RunSettings(seed=seed, episodes=episodes, out=out), built_scene)
    return {"ok": outcome["ok"], "physics": outcome}, describe(outcome)
