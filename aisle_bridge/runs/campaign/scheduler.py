"""Hands seeds to a pool's workers, and runs a seed again when its worker was lost."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from aisle_bridge.errors import AisleError
from aisle_bridge.runs.campaign.jobs import LOST, JobEnded, SeedJob, SeedReport, Trial, WorkerPool

ATTEMPTS = 3
"""How many workers a seed may lose before it counts as an error."""
MAX_ENVS, MIN_ENVS = 32, 4
SEEDS_PER_ENV = 4
"""An env takes the job's next seed when its run ends, so a longer job leaves fewer envs idle."""
BUILD_S = 1.5
"""About how long it takes to build another scene."""


class SeedScheduler:
    """`template` is a job without seeds. If its `envs` is 0, the first run shows whether batches pay."""

    def __init__(self, pool: WorkerPool, template: SeedJob, folder_of: Callable[[int], Path]) -> None:
        self._pool, self._template, self._folder_of = pool, template, folder_of
        self._envs = template.envs
        self.batched = False
        """Whether any job has had several envs."""

    def run(self, seeds: Iterable[int], *, in_one_job: bool = False) -> Iterator[SeedReport | Trial]:
        """A report for each seed as it finishes, or a bare trial for a seed that lost every worker."""
        pending, retries, losses = deque(seeds), deque[int](), Counter[int]()
        unreported: set[int] = set()
        running, reported, given_up = 0, False, 0
        while pending or retries or running:
            while queue := retries or pending:
                job = self._retry(queue[0]) if retries else self._job(pending, in_one_job)
                if not self._pool.offer(job):
                    break
                unreported.update(queue.popleft() for _ in job.folders)
                running, self.batched = running + 1, self.batched or job.envs > 1
            for job, news in self._pool.collect():
                if not isinstance(news, JobEnded):
                    unreported.remove(news.trial.seed)
                    self._envs = self._envs or self._envs_that_pay(news, len(pending))
                    reported = True
                    yield news
                    continue
                running -= 1
                if news.refusal:
                    error = AisleError(f"the worker of seed {min(job.folders)} cannot run: {news.refusal[1]}")
                    error.code = news.refusal[0]
                    raise error
                for seed in sorted(unreported.intersection(job.folders)):
                    losses[seed] += len(job.folders) == 1  # of several, nothing says which is to blame
                    if losses[seed] < ATTEMPTS:
                        retries.append(seed)
                    elif (given_up := given_up + 1) >= ATTEMPTS and not reported:
                        raise AisleError(f"{losses.total()} workers have died, and none has finished a seed")
                    else:
                        yield Trial(seed=seed, outcome=LOST, error=f"{ATTEMPTS} workers died on this seed")

    def _job(self, pending: deque[int], whole: bool) -> SeedJob:
        count, envs = len(pending) if whole else 1, 1
        if self._envs > 1:
            # Jobs shrink towards the end, so that the workers finish together.
            share = math.ceil(len(pending) / self._pool.size / self._envs) * self._envs
            count = min(len(pending), share, SEEDS_PER_ENV * self._envs)
            envs = self._envs if count * MIN_ENVS > self._envs else 1
        folders = {seed: self._folder_of(seed) for seed, _ in zip(pending, range(count), strict=False)}
        return self._template._replace(folders=folders, envs=envs)

    def _retry(self, seed: int) -> SeedJob:
        return self._template._replace(folders={seed: self._folder_of(seed)}, envs=1, keep_all=True)

    def _envs_that_pay(self, report: SeedReport, pending: int) -> int:
        """Nodes that take most of the time gain little, and each env would load their models again."""
        each = math.ceil(pending / self._pool.size)
        saved_s = each * report.trial.wall_s * report.scene_share / 2
        if report.trial.error or report.scene_share < 0.5 or each < MIN_ENVS or saved_s < BUILD_S:
            return 0
        return math.ceil(each / math.ceil(each / MAX_ENVS))
