"""What a worker does with a job, wherever it runs. Its scenes stay built from one job to the next."""

import gc
import time
import traceback
from collections.abc import Iterator
from contextlib import closing, suppress

from aisle_bridge.errors import AisleError, encodable
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.outcomes import first_failure
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.campaign.batch import SceneBatch
from aisle_bridge.runs.campaign.jobs import (
    CRASHED,
    FINISHED,
    LOST,
    SUCCESS,
    GraphChoice,
    JobEnded,
    SeedJob,
    SeedReport,
    Trial,
)
from aisle_bridge.runs.embedded import load, take_turns
from aisle_bridge.runs.recording.manifest import Setup
from aisle_bridge.runs.runtime.folders import empty_folder
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session
from aisle_bridge.sim.physics import PressedThrough


class SeedWorker:
    """It serves one campaign or sweep, so every job has the same scene."""

    def __init__(self) -> None:
        self._graph: GraphChoice | None = None
        self._loaded: LoadedGraph | None = None
        self._batch: SceneBatch | None = None
        self._can_batch = True

    def run(self, job: SeedJob) -> Iterator[SeedReport | JobEnded]:
        try:
            left = dict(job.folders)
            for report in self._run_together(job) if job.envs > 1 and self._can_batch else ():
                del left[report.trial.seed]
                yield report
            for seed, folder in left.items():
                yield self._run_alone(job, RunSettings(seed=seed, out=empty_folder(folder)))
        except Exception as error:
            yield JobEnded(_explain(error))
        else:
            yield JobEnded()

    def _load(self, graph: GraphChoice) -> LoadedGraph:
        if not self._loaded or graph != self._graph:
            project = load(graph.path, engine=graph.engine, settings=graph.settings)
            is_first, self._graph = not self._graph, graph
            self._loaded = LoadedGraph(project, self._loaded.scene if self._loaded else None)
            self._setup = Setup.of(self._loaded)
            project.code.renew()  # so that the first run's time includes the nodes' imports, like every other's
            if is_first:
                gc.freeze()  # The engine's many objects stay anyway, and each collection would visit them all.
        return self._loaded

    def _run_alone(self, job: SeedJob, settings: RunSettings) -> SeedReport:
        loaded = self._load(job.graph)
        began, session = time.monotonic(), Session(loaded, settings)
        session.only_failures = not job.keep_all
        try:
            fault = take_turns(session, taps=False)
        except Exception as error:
            if not isinstance(error, PressedThrough):
                self._loaded = None  # The scene is beyond use.
                loaded.close()
            code, text = _explain(error)
            trial = Trial(seed=settings.seed, outcome=code, error=text, episodes=session.episodes)
            return SeedReport(trial, self._setup, session.files)
        report = self._report(session, fault)
        in_scene_s = report.trial.wall_s - session.work_ns.total() / 1e9
        return report._replace(scene_share=in_scene_s / (time.monotonic() - began))

    def _run_together(self, job: SeedJob) -> Iterator[SeedReport]:
        """It leaves out the seeds that the shared scene could not finish. They then run alone, which shows why."""
        loaded = self._load(job.graph)
        with suppress(Exception):
            self._batch = self._batch or SceneBatch(loaded, job.envs)
        if not (batch := self._batch):
            self._can_batch = False
            return
        runs = [RunSettings(seed=seed, out=empty_folder(folder)) for seed, folder in job.folders.items()]
        try:
            with closing(batch.run(loaded, runs, only_failures=not job.keep_all)) as ended:
                for session, fault in ended:
                    yield self._report(session, fault)
        except Exception:
            self._batch, self._can_batch = None, batch.isolated
            batch.close()

    def _report(self, session: Session, fault: Fault | None) -> SeedReport:
        if fault and fault.code == Code.RECORDING_FAILED:
            raise fault
        bridge, episodes = session.bridge, session.episodes
        if fault:
            outcome = str(fault.code)
        elif failure := first_failure(episodes, bridge.episode_log.judged):
            outcome = f"failed: {failure}" if failure in (SUCCESS, FINISHED, LOST) else failure
        else:
            outcome = SUCCESS if bridge.episode_log.judged else FINISHED
        trial = Trial(
            **{key: value for key, value in session.progress().items() if key != "episodes"},
            episodes=episodes,
            seed=session.settings.seed,
            outcome=outcome,
            error=str(fault) if fault else None,
            processor=self._setup.processor,
            digest=bridge.digest.hex(),
            trajectory=bridge.digest.trajectory(),
        )
        stack = session.stack_report()
        return SeedReport(trial, self._setup, session.files, stack_notes=tuple(stack["notes"]) if stack else ())


def _explain(error: Exception) -> tuple[str, str]:
    code, text = (error.code, str(error)) if isinstance(error, AisleError) else (CRASHED, traceback.format_exc())
    return str(code), encodable(text)
