"""What passes between a campaign and its workers: jobs one way, and a report for each seed the other."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from pydantic import BaseModel

from aisle_bridge.lockstep.outcomes import Episode
from aisle_bridge.runs.recording.manifest import Setup
from aisle_bridge.sim.description.schema import EngineName

SUCCESS, FINISHED, CRASHED, LOST = "success", "finished", "CRASHED", "WORKER_LOST"


class GraphChoice(BaseModel, frozen=True):
    """A graph file, with the options that `aisle run` would take for it."""

    path: Path
    engine: EngineName | None = None
    settings: tuple[str, ...] = ()

    @property
    def command(self) -> str:
        path = self.path.relative_to(Path.cwd()) if self.path.is_relative_to(Path.cwd()) else self.path
        options: list[tuple[str, str]] = [("--engine", self.engine)] if self.engine else []
        options += [("--set", setting) for setting in self.settings]
        return shlex.join(["aisle", "run", str(path), *(word for option in options for word in option)])


class Trial(BaseModel):
    """How one seed's run went."""

    seed: int
    outcome: str
    """`success`, the verifier's failure, `finished` without a verifier, or in capitals the code of a fault."""
    error: str | None = None
    digest: str | None = None
    trajectory: str | None = None
    """A hash of the scene's motion alone. Unlike the digest, it does not include the seed."""
    processor: str | None = None
    turns: int = 0
    sim_s: float = 0.0
    wall_s: float = 0.0
    episodes: list[Episode] = []

    @property
    def failed(self) -> bool:
        return self.outcome not in (SUCCESS, FINISHED)

    def ran_elsewhere(self, other: "Trial") -> bool:
        """Whether the two ran on processors of different kinds, so that their bits need not agree."""
        return len({self.processor, other.processor} - {None}) > 1

    def repeats(self, other: "Trial") -> bool:
        return (self.outcome, self.digest) == (other.outcome, other.digest)


class SeedJob(NamedTuple):
    """Seeds for one worker."""

    graph: GraphChoice
    folders: dict[int, Path]
    """For each seed, an empty folder in which its recording ends up."""
    envs: int = 1
    """How many of the seeds run at a time, as the envs of one scene."""
    new_process: bool = False
    keep_all: bool = False
    """Record a success too. Such a recording is also written as the run goes, so that it survives a crash."""


class SeedReport(NamedTuple):
    trial: Trial
    setup: Setup
    files: dict[str, str]
    """A hash of each module and file that the nodes used."""
    scene_share: float = 0.0
    """The part of the run's wall time that its nodes did not take."""
    stack_notes: tuple[str, ...] = ()


class JobEnded(NamedTuple):
    """The last that a pool says of a job. A seed that has had no report by then has lost its worker."""

    refusal: tuple[str, str] | None = None
    """The code and message of an error that no other seed would escape. Our exceptions do not survive pickling."""


class WorkerPool(Protocol):
    @property
    def size(self) -> int:
        """How many jobs it can work on at a time."""

    def offer(self, job: SeedJob) -> bool:
        """Starts the job if a worker is free."""

    def collect(self) -> Iterator[tuple[SeedJob, SeedReport | JobEnded]]:
        """Waits until there is news of a job, or until another worker is ready."""

    def close(self) -> None: ...
