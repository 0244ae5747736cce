"""Hands out the seeds that a campaign's folder lacks, and sums up."""

import json
import os
import shutil
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from aisle_bridge.errors import AisleError
from aisle_bridge.runs.campaign.journal import JOURNAL, Journal
from aisle_bridge.runs.campaign.local import LocalPool
from aisle_bridge.runs.campaign.results import junit, tally
from aisle_bridge.runs.campaign.worker import LOST, SUCCESS, CampaignRefused, Pool, Trial
from aisle_bridge.runs.embedded import load
from aisle_bridge.runs.provenance.bridge_info import declared_files
from aisle_bridge.runs.provenance.code import node_code
from aisle_bridge.runs.recording.manifest import FILE_NAME
from aisle_bridge.runs.runtime.folders import run_folder
from aisle_bridge.sim.description.schema import EngineName

ATTEMPTS = 3
"""How many workers a seed may lose before it counts as an error."""
MAX_DEFAULT_WORKERS = 8
"""Each holds a Genesis, of more than a gigabyte."""

type Progress = Callable[[Trial], None]


class Campaign:
    """Making one checks the graph and claims the folder, which is new or holds an earlier part of this campaign."""

    def __init__(self, graph: Path, out: Path | None = None, engine: EngineName | None = None) -> None:
        project = load(graph, engine=engine)
        if project.scene.config.n_envs > 1:
            raise AisleError("a campaign needs a scene with one env: with more, runs would share their episodes' seeds")
        self._graph, self._name = (graph.absolute(), engine), graph.stem
        self.folder = out if out and (out / JOURNAL).is_file() else run_folder(out, f"{graph.stem}-campaign")
        files = {name: digest.hex() for name, digest in declared_files(project).items()}
        code = {f"the code of {name}": digest for name, digest in node_code(project).items()}
        self._journal = Journal(self.folder, files | code)

    def close(self) -> None:
        self._journal.close()

    def done(self, seeds: Sequence[int]) -> list[Trial]:
        return [self._journal.trials[seed] for seed in seeds if seed in self._journal.trials]

    def run(
        self,
        seeds: Sequence[int],
        *,
        workers: int | None = None,
        ray: str | None = None,
        min_success: float = 1.0,
        progress: Progress = lambda trial: None,
    ) -> dict[str, Any]:
        """Returns what it writes to results.json."""
        began, lost = time.monotonic(), dict[int, Trial]()
        if pending := deque(seed for seed in seeds if seed not in self._journal.trials):
            with closing(self._pool(workers, ray)) as pool:
                lost = self._drain(pool, pending, progress)
        trials = [lost.get(seed) or self._journal.trials[seed] for seed in seeds]
        failed = (trial.seed for trial in trials if trial.outcome != SUCCESS)
        kept = {seed: str(self._folder_of(seed)) for seed in failed if (self._folder_of(seed) / FILE_NAME).is_file()}
        outcomes, setup = tally(trials), self._journal.setup
        results = {
            "ok": outcomes[0]["rate"] >= min_success and not any(trial.error for trial in trials),
            "seeds": len(trials),
            "successes": outcomes[0]["count"],
            "outcomes": outcomes,
            "env_hash": setup and setup.env_hash,
            "wall_s": time.monotonic() - began,
            "out": str(self.folder),
            "runs": [trial.model_dump() | {"recording": kept.get(trial.seed)} for trial in trials],
        }
        (self.folder / "results.json").write_text(json.dumps(results))
        (self.folder / "junit.xml").write_bytes(junit(self._name, trials, kept))
        return results

    def _pool(self, workers: int | None, ray: str | None) -> Pool:
        if ray:
            from aisle_bridge.runs.campaign.cluster import RayPool

            return RayPool(self._graph, ray, workers)
        return LocalPool(self._graph, workers or min(len(os.sched_getaffinity(0)), MAX_DEFAULT_WORKERS))

    def _drain(self, pool: Pool, pending: deque[int], progress: Progress) -> dict[int, Trial]:
        """Returns the seeds that lost every worker. They stay out of the journal, so that a resume tries again."""
        losses, lost, left = Counter[int](), {}, len(pending)
        while left:
            for _ in range(min(pool.idle, len(pending))):
                folder = self._folder_of(seed := pending.popleft())
                shutil.rmtree(folder, ignore_errors=True)  # what an unfinished attempt left
                folder.mkdir(parents=True)
                pool.submit(seed, folder.absolute())
            for seed, answer in pool.collect():
                if isinstance(answer, CampaignRefused):
                    error = AisleError(f"the worker of seed {seed} cannot run: {answer.message}")
                    error.code = answer.code
                    raise error
                if answer:
                    self._journal.add(answer)
                    trial = answer.trial
                elif losses[seed] + 1 < ATTEMPTS:
                    losses[seed] += 1
                    pending.appendleft(seed)
                    continue
                else:
                    trial = lost[seed] = Trial(seed=seed, outcome=LOST, error=f"{ATTEMPTS} workers died on this seed")
                if trial.outcome == SUCCESS:
                    shutil.rmtree(self._folder_of(seed))
                left -= 1
                progress(trial)
            if len(lost) >= ATTEMPTS and not self._journal.trials:
                raise AisleError(f"{sum(losses.values()) + len(lost)} workers have died, and none has finished a seed")
        return lost

    def _folder_of(self, seed: int) -> Path:
        return self.folder / "failures" / f"seed-{seed}"
