"""`aisle check --physics`: runs a graph on both engines and with a finer step, and compares the runs."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib.util import find_spec
from itertools import zip_longest
from typing import Any, NamedTuple

from aisle_bridge.errors import AisleError, one_line
from aisle_bridge.lockstep.outcomes import Episode, count_episodes
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.compare.trajectories import Trajectories, deviations
from aisle_bridge.runs.embedded import run_session
from aisle_bridge.runs.project import ENGINES, Project
from aisle_bridge.runs.runtime.folders import run_folder
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session
from aisle_bridge.runs.summary import indented
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.description.schema import EngineName

FINER = 4
"""How many times as many substeps the finer run has."""
MAX_LISTED = 6
_EXTRAS = {"genesis": "sim", "mujoco": "mujoco"}

type SceneBuilder = Callable[[Project], AbstractContextManager[LoadedGraph]]


class _Run(NamedTuple):
    report: dict[str, Any]
    episodes: list[Episode]
    trajectories: Trajectories | None


def check_physics(project: Project, settings: RunSettings, build: SceneBuilder) -> dict[str, Any]:
    """Each other run is compared with the first, which has the scene's own engine and step.

    `ok` means that every run could be made and finished, with the same verdicts.
    """
    from aisle_bridge.sim.assembly import SceneAssembly

    engine, substeps = project.scene.config.engine, SceneAssembly(project.scene).substeps
    variants = [(engine, substeps), (engine, substeps * FINER), *((it, substeps) for it in ENGINES if it != engine)]
    first, *others = (_run(project, *variant, settings, build) for variant in variants)
    for other in others:
        if first.trajectories and other.trajectories:
            other.report["verdicts_differ"] = _differing_verdicts(first.episodes, other.episodes)
            other.report["deviations"] = deviations(first.trajectories, other.trajectories)
    runs = [first.report, *(other.report for other in others)]
    agree = not any(run.get("verdicts_differ") for run in runs)
    judged = count_episodes(first.episodes).judged
    return {"ok": agree and not any(run["error"] for run in runs), "agree": agree if judged else None, "runs": runs}


def _run(project: Project, engine: EngineName, substeps: int, settings: RunSettings, build: SceneBuilder) -> _Run:
    assert settings.out
    report: dict[str, Any] = {"engine": engine, "substeps": substeps, "installed": bool(find_spec(engine))}
    if not report["installed"]:
        cause = f"{engine} is not installed; install aisle_bridge with its `{_EXTRAS[engine]}` extra"
        return _Run(report | {"error": cause}, [], None)
    out = run_folder(settings.out / f"{engine}-{substeps}-substeps", "")
    try:
        scene = SceneFile(project.scene.source.path, project.graph.n_envs, engine=engine, substeps=substeps)
        unpinned = project.graph.model_copy(update={"env_hash": None})
        with build(Project.of(project.source, unpinned, scene)) as loaded:
            session, trajectories = Session(loaded, replace(settings, out=out)), Trajectories(loaded.scene)
            summary = run_session(session, taps=False, viewers=[trajectories.add])
    except AisleError as error:
        return _Run(report | {"error": str(error)}, [], None)
    trajectories.episodes = session.episodes
    report |= {"out": str(out), "verdict": str(count_episodes(session.episodes)), "results": summary["results"]}
    return _Run(report | {"error": summary.get("error", {}).get("message")}, session.episodes, trajectories)


def _differing_verdicts(ours: list[Episode], theirs: list[Episode]) -> list[dict[str, Any]]:
    def verdict(episode: Episode | None) -> str:
        return (episode.failure or episode.status) if episode else "not run"

    return [
        {"seed": (a or b).seed, "first": verdict(a), "this": verdict(b)}
        for env in sorted({episode.env_id for episode in (*ours, *theirs)})
        for a, b in zip_longest(*([episode for episode in run if episode.env_id == env] for run in (ours, theirs)))
        if verdict(a) != verdict(b)
    ]


def describe(outcome: dict[str, Any]) -> str:
    lines = []
    for run in outcome["runs"]:
        lines.append(f"{run['engine']}, {run['substeps']} substep(s): {run.get('verdict', 'not run')}")
        if run["error"]:
            lines.append(f"  Failed {indented(run['error'])}")
        differing = run.get("verdicts_differ", ())
        lines += [one_line("  seed {seed}: {this} here, {first} in the first run".format(**it)) for it in differing]
        if "deviations" in run:
            lines += _describe_deviations(run["deviations"])
    if outcome["agree"] is False:
        lines.append("The verdicts differ, so this result depends on the simulator.")
    elif not outcome["ok"]:
        lines.append("Not every run was made and finished, so the check is incomplete.")
    else:
        lines.append(
            "The verdicts agree." if outcome["agree"] else "The graph has no verifier, so no verdicts were compared."
        )
    return "\n".join(lines)


def _describe_deviations(found: list[dict[str, Any]]) -> list[str]:
    parted = [each for each in found if each["parts_at_s"] is not None]
    if not parted:
        return [
            "  The trajectories stay together. Furthest apart: {name}, by {largest:.2g} {unit}".format(**each)
            for each in found[:1]
        ]
    text = "  {name} parts at {parts_at_s:g} s of seed {seed}, by up to {largest:.3g} {unit} at {largest_at_s:g} s"
    more = [f"  and {len(parted) - MAX_LISTED} more"] * (len(parted) > MAX_LISTED)
    return [*(one_line(text.format(**each)) for each in parted[:MAX_LISTED]), *more]
