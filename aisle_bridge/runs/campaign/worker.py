"""What a worker does with a seed, wherever it runs. Its scene stays built from one seed to the next."""

import traceback
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

from pydantic import BaseModel

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.contract import EPISODE_RESULT
from aisle_bridge.lockstep.faults import Code
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.recording.manifest import Setup
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.description.schema import EngineName

type GraphChoice = tuple[Path, EngineName | None]

SUCCESS, NO_VERDICT, CRASHED, LOST = "success", "no_verdict", "CRASHED", "WORKER_LOST"


class Trial(BaseModel):
    """How one seed's run went."""

    seed: int
    outcome: str
    """`success`, the verifier's failure, `no_verdict`, or in capitals the code of what ended the run."""
    error: str | None = None
    digest: str | None = None
    turns: int = 0
    sim_s: float = 0.0
    wall_s: float = 0.0


class SeedReport(NamedTuple):
    trial: Trial
    setup: Setup
    attesting: bool = True


class CampaignRefused(NamedTuple):
    """A worker cannot run any seed. It is no exception, since ours do not survive pickling."""

    code: str
    message: str


class Pool(Protocol):
    @property
    def idle(self) -> int:
        """How many more seeds it can take now."""

    def submit(self, seed: int, folder: Path) -> None:
        """The recording of a run that did not succeed ends up in this empty folder."""

    def collect(self) -> Iterator[tuple[int, SeedReport | CampaignRefused | None]]:
        """Waits for at least one seed. None means that its worker was lost."""

    def close(self) -> None: ...


def attempt(graph: GraphChoice, seed: int, folder: Path) -> SeedReport | CampaignRefused:
    try:
        loaded = _loaded(graph)
    except Exception as error:
        return CampaignRefused(*_explain(error))
    setup = Setup.of(loaded)
    try:
        summary = run_on(loaded, RunSettings(seed=seed, out=folder), taps=False)
    except Exception as error:
        _loaded.cache_clear()  # A scene that has raised is beyond use.
        loaded.close()
        code, text = _explain(error)
        return SeedReport(Trial(seed=seed, outcome=code, error=text), setup)
    if fault := summary.get("error"):
        if fault["code"] == Code.RECORDING_FAILED:
            return CampaignRefused(fault["code"], fault["message"])
        outcome = fault["code"]
    elif summary["results"] or EPISODE_RESULT not in loaded.project.graph.bridge.inputs:
        outcome = next((result["failure"] for result in summary["results"] if result["failure"]), SUCCESS)
    else:
        outcome = NO_VERDICT
    trial = Trial.model_validate(summary | {"seed": seed, "outcome": outcome, "error": fault and fault["message"]})
    return SeedReport(trial, setup, summary["attesting"])


def _explain(error: Exception) -> tuple[str, str]:
    return (error.code, str(error)) if isinstance(error, AisleError) else (CRASHED, traceback.format_exc())


@cache
def _loaded(graph: GraphChoice) -> LoadedGraph:
    return LoadedGraph(load(graph[0], engine=graph[1]))
