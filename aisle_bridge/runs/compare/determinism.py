"""Runs a graph under several delay schedules, and names a node whose output does not follow from its inputs."""

from dataclasses import replace
from typing import Any

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.compare.diff import diff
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
    for jitter in SCHEDULES:
        out = run_folder(settings.out / (f"jitter-{jitter}" if jitter else "plain"), "")
        summary = run_on(loaded, replace(settings, out=out), jitter, taps=False)
        runs.append(Recording(out))
        if jitter and not (outcome := diff(runs[0], runs[-1]))["ok"]:
            break
    if outcome["ok"] and not summary["ok"]:
        outcome |= {"ok": False, "cause": "fault", "explanation": f"Each run failed: {summary['error']['message']}"}
    return outcome | {"runs": [str(run.path.parent) for run in runs]}
