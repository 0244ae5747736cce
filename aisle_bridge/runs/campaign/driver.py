"""Runs the seeds that a campaign's folder lacks, and proves by running some again that each had a run of its own."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.contract import EPISODE_RESULT
from aisle_bridge.lockstep.faults import Code
from aisle_bridge.runs.campaign.jobs import LOST, GraphChoice, SeedJob, SeedReport, Trial, WorkerPool
from aisle_bridge.runs.campaign.journal import JOURNAL, Journal, JournalLine, Recheck
from aisle_bridge.runs.campaign.local import LocalPool
from aisle_bridge.runs.campaign.results import results_of, seed_folder, write_results
from aisle_bridge.runs.campaign.scheduler import SeedScheduler
from aisle_bridge.runs.embedded import load
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.provenance.bridge_info import declared_files
from aisle_bridge.runs.provenance.code import node_code
from aisle_bridge.runs.provenance.used_files import changed_files, scene_files
from aisle_bridge.runs.runtime.folders import run_folder
from aisle_bridge.sim.description.schema import EngineName

MAX_DEFAULT_WORKERS = 8
"""Each may hold a Genesis, of more than a gigabyte."""
MEMORY_GB = {"genesis": 2.5, "mujoco": 1.0}
GPUS = 0.25
"""What a worker reserves on a Ray cluster by default. It takes a share of a GPU only if its scene runs on one."""
_BY_CHANCE = (LOST, Code.WATCHDOG)
"""Outcomes that depend on the machine's load, so that they say nothing of whether a seed repeats."""


@dataclass(frozen=True, kw_only=True)
class CampaignOptions:
    """The options of `aisle campaign` that do not change any seed's run."""

    workers: int | None = None
    ray: str | None = None
    memory_gb: float | None = None
    gpus: float | None = None
    batch: int | None = None
    min_success: float | None = None
    keep: Literal["failures", "all"] = "failures"
    recheck: int = 3
    progress: Callable[[Trial], None] = lambda trial: None
    announce: Callable[[str], None] = lambda text: None


class Campaign:
    """The constructor checks the graph and locks the folder, which is new or holds a part of this campaign."""

    def __init__(
        self, graph: Path, out: Path | None = None, engine: EngineName | None = None, settings: Sequence[str] = ()
    ) -> None:
        project = self.project = load_for_campaign(graph, engine, settings)
        self._graph = GraphChoice(path=graph.absolute(), engine=engine, settings=tuple(settings))
        self.folder = out if out and (out / JOURNAL).is_file() else run_folder(out, f"{graph.stem}-campaign")
        files = {name: digest.hex() for name, digest in declared_files(project).items()}
        files |= {f"the code of {name}": digest for name, digest in node_code(project).items()}
        judged = EPISODE_RESULT in project.graph.bridge.inputs
        header = JournalLine(files=files, graph=self._graph, judged=judged, used=scene_files(project))
        self._journal = Journal(self.folder, header)
        try:
            self._journal.refuse_changes([f"the file {name}" for name in changed_files(project, self._journal.used)])
        except AisleError:
            self.close()
            raise

    def close(self) -> None:
        self._journal.close()

    def done(self, seeds: Sequence[int]) -> list[Trial]:
        """A seed that lost its workers is not done: a resume tries it again."""
        return [trial for seed in seeds if (trial := self._journal.trials.get(seed)) and trial.outcome != LOST]

    def run(self, seeds: Sequence[int], **options: Any) -> dict[str, Any]:
        """Takes CampaignOptions by keyword. Returns what it writes to results.json."""
        chosen = CampaignOptions(**options)
        with worker_pool(self.project, chosen, len(seeds)) as pool:
            return self.run_on(pool, seeds, chosen)

    def run_on(self, pool: Callable[[], WorkerPool], seeds: Sequence[int], options: CampaignOptions) -> dict[str, Any]:
        """The results cover every seed in the folder, also those that were not asked for this time."""
        began, journal = time.monotonic(), self._journal
        if options.min_success and not journal.judged:
            raise AisleError("the graph has no verifier, so there is no rate of success for --min-success to judge")
        asked, seeds = len(seeds), list(seeds)
        while True:
            batched = self._run_missing(pool, seeds, options)
            if not options.recheck or not journal.unchecked or self._recheck(pool(), options):
                break
            seeds = sorted({*seeds, *journal.trials})
            journal.append(JournalLine(restart="scene" if batched else "process"))
            options.announce(
                f"Seeds affected each other through state outside their nodes' modules, such as a library's. "
                f"Running all of them again, each in a {journal.isolation} of its own."
            )
        results = results_of(journal, options.min_success) | {"asked": asked, "wall_s": time.monotonic() - began}
        write_results(journal, results)
        return results

    def _run_missing(self, pool: Callable[[], WorkerPool], seeds: Sequence[int], options: CampaignOptions) -> bool:
        """Returns whether seeds shared a scene."""
        journal, keep_all = self._journal, options.keep == "all"
        done = {trial.seed for trial in self.done(seeds) if not keep_all or self._folder_of(trial).is_dir()}
        if not (pending := [seed for seed in seeds if seed not in done]):
            return False
        template = SeedJob(self._graph, {}, self._envs(options.batch), journal.isolation == "process", keep_all)
        scheduler = SeedScheduler(pool(), template, lambda seed: seed_folder(self.folder, seed, True).absolute())
        for news in scheduler.run(pending):
            trial = news if isinstance(news, Trial) else news.trial
            self._keep_recording(trial, keep_all)
            if isinstance(news, SeedReport):
                journal.add(news)
            else:
                journal.append(JournalLine(trial=trial))
            options.progress(trial)
        with suppress(OSError):
            seed_folder(self.folder, 0, True).parent.rmdir()
        return scheduler.batched

    def _envs(self, batch: int | None) -> int:
        """How many seeds share a scene, or 0 to choose that from the first run."""
        config, project = self.project.scene.config, self.project
        if self._journal.isolation or project.camera_ports or project.stack:
            return 1
        return batch or (0 if config.engine == "genesis" and config.backend == "cpu" else 1)

    def _keep_recording(self, trial: Trial, keep_all: bool) -> None:
        """Every run is made among the failures, where the recording of a worker that dies belongs."""
        made, success = seed_folder(self.folder, trial.seed, True), seed_folder(self.folder, trial.seed, False)
        shutil.rmtree(success, ignore_errors=True)
        if not trial.failed and keep_all:
            success.parent.mkdir(exist_ok=True)
            made.rename(success)
        elif not trial.failed:
            shutil.rmtree(made, ignore_errors=True)

    def _folder_of(self, trial: Trial) -> Path:
        return seed_folder(self.folder, trial.seed, trial.failed)

    def _recheck(self, pool: WorkerPool, options: CampaignOptions) -> bool:
        """Runs a few seeds again in a new process. False if that shows that the seeds have affected each other."""
        journal = self._journal
        sample = _sample([journal.trials[seed] for seed in dict.fromkeys(journal.unchecked)], options.recheck)
        if not sample or (len(journal.trials) == 1 and not self.project.stack):
            return True
        options.announce(f"Running {len(sample)} seed(s) again in a new process, to check that they repeat.")
        again = self._run_afresh(pool, sample, in_one_job=journal.isolation != "process")
        again = [it for it in again if it.outcome not in _BY_CHANCE and not it.ran_elsewhere(journal.trials[it.seed])]
        if not again:
            options.announce("None could be compared: they timed out, or ran on another kind of processor.")
            return True
        differing = [trial.seed for trial in again if not trial.repeats(journal.trials[trial.seed])]
        if differing and journal.isolation != "process":
            # A seed that repeats in processes of its own was disturbed by the others. Otherwise a node is to blame.
            (first,), (second,) = (self._run_afresh(pool, differing[:1], in_one_job=True) for _ in range(2))
            if first.repeats(second):
                return False
        journal.append(JournalLine(recheck=Recheck(seeds=[trial.seed for trial in again], differing=differing)))
        return True

    def _run_afresh(self, pool: WorkerPool, seeds: list[int], *, in_one_job: bool) -> list[Trial]:
        trials = []
        with tempfile.TemporaryDirectory() as scratch:
            scheduler = SeedScheduler(pool, SeedJob(self._graph, {}, 1, True), lambda seed: Path(scratch) / str(seed))
            for news in scheduler.run(seeds, in_one_job=in_one_job):
                if isinstance(news, SeedReport):
                    self._journal.verify(news)
                trials.append(news if isinstance(news, Trial) else news.trial)
        return trials


def load_for_campaign(graph: Path, engine: EngineName | None, settings: Sequence[str]) -> Project:
    project = load(graph, engine=engine, settings=settings)
    if project.scene.config.n_envs > 1:
        raise AisleError("a campaign needs a scene with one env: with more, runs would share their episodes' seeds")
    if project.stack and project.stack.paced:
        raise AisleError("a paced stack's results depend on the machine's load, so they cannot count in a campaign")
    return project


@contextmanager
def worker_pool(project: Project, options: CampaignOptions, seeds: int) -> Iterator[Callable[[], WorkerPool]]:
    """A function that gives the pool. It is made at the first call, so a finished campaign needs no cluster."""
    pools: list[WorkerPool] = []

    def pool() -> WorkerPool:
        pools[:] = pools or [_new_pool(project, options, seeds)]
        return pools[0]

    try:
        yield pool
    finally:
        for made in pools:
            made.close()


def _new_pool(project: Project, options: CampaignOptions, seeds: int) -> WorkerPool:
    # Stacks in one ROS domain would hear each other.
    workers = 1 if project.stack and project.stack.domain is not None else options.workers
    if not options.ray:
        return LocalPool(workers or min(len(os.sched_getaffinity(0)), MAX_DEFAULT_WORKERS))
    from aisle_bridge.runs.campaign.cluster import RayPool, Reservation

    config = project.scene.config
    gpus = GPUS * (config.backend != "cpu") if options.gpus is None else options.gpus
    return RayPool(options.ray, Reservation(options.memory_gb or MEMORY_GB[config.engine], gpus), workers or seeds)


def _sample(trials: Sequence[Trial], count: int) -> list[int]:
    """The latest seeds have had the most runs before them in their worker. Each outcome gets its turn first."""
    latest = [trial for trial in reversed(trials) if trial.outcome not in _BY_CHANCE]
    of_each_outcome: dict[str, int] = {}
    for trial in latest:
        of_each_outcome.setdefault(trial.outcome, trial.seed)
    return list(dict.fromkeys([*of_each_outcome.values(), *(trial.seed for trial in latest)]))[:count]
