"""Runs a graph several times, and names a node whose output does not follow from its inputs."""

from dataclasses import replace
from typing import Any

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.compare.diff import describe as describe_diff
from aisle_bridge.runs.compare.diff import diff
from aisle_bridge.runs.compare.set_order import first_difference_elsewhere
from aisle_bridge.runs.embedded import run_on
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.runtime.folders import run_folder
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph

SCHEDULES = (None, 1, 2, 3)
"""Seeds for `--jitter`. The first run has no delays."""


def check_determinism(loaded: LoadedGraph, settings: RunSettings) -> dict[str, Any]:
    """The diff of the first run and the first that differs from it, or the last. `runs` are their folders."""
    assert settings.out
    runs: list[Recording] = []
    stacks = []
    for jitter in SCHEDULES:
        out = run_folder(settings.out / (f"jitter-{jitter}" if jitter else "plain"), "")
        # The last run keeps its images, so that other processes can feed them to the nodes without a scene.
        summary = run_on(loaded, replace(settings, out=out, full_images=jitter == SCHEDULES[-1]), jitter, taps=False)
        runs.append(Recording(out))
        stacks += [summary["stack"]] if "stack" in summary else []
        if jitter and not (outcome := diff(runs[0], runs[-1]))["ok"]:
            break
    if not summary["ok"] and (outcome["ok"] or not runs[0].length):
        outcome |= {"ok": False, "cause": "fault", "explanation": f"Each run failed: {summary['error']['message']}"}
    if outcome["ok"] and (found := first_difference_elsewhere(runs[-1])):
        outcome |= {"ok": False, "cause": "nondeterministic_node"} | found
    if outcome["ok"] and not all(stack["attestable"] for stack in stacks):
        cause = "The runs agree, but the stack did things that may not repeat, so that may be luck."
        outcome |= {"ok": False, "cause": "stack", "explanation": cause}
    notes = list(dict.fromkeys(note for stack in stacks for note in stack["notes"]))
    return outcome | {"attesting": outcome["ok"], "notes": notes, "runs": [str(run.path.parent) for run in runs]}


def describe(outcome: dict[str, Any]) -> str:
    return "\n".join([describe_diff(outcome), *(f"Stack: {note}" for note in outcome["notes"])])
