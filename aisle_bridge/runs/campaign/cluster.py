"""Workers on a Ray cluster. Each is an actor, which holds its share of a node for as long as it holds its scene."""

import logging
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from aisle_bridge.errors import AisleError
from aisle_bridge.runs.campaign.jobs import JobEnded, SeedJob, SeedReport
from aisle_bridge.runs.campaign.worker import SeedWorker
from aisle_bridge.runs.recording.manifest import FILE_NAME
from aisle_bridge.runs.runtime.folders import empty_folder

try:
    import ray
except ModuleNotFoundError as error:
    raise AisleError("--ray needs aisle_bridge installed with its `ray` extra") from error

CONNECT_S = 10

log = logging.getLogger(__name__)


class Reservation(NamedTuple):
    """What each worker takes on its node, beside one CPU."""

    memory_gb: float
    gpus: float


class RayPool:
    """Asks for a worker for each CPU that the cluster has, and one more, which shows the demand to its autoscaler.

    A job goes only to a worker that has started, so none waits for a worker that the cluster has no room for.
    """

    def __init__(self, address: str, reservation: Reservation, limit: int) -> None:
        try:
            if address != "auto":
                _check_reachable(address)
            ray.init(address=address, logging_level=logging.WARNING)
        except (ValueError, RuntimeError, OSError, ImportError, ray.exceptions.RayError) as error:
            raise AisleError(f"the Ray cluster at {address} cannot be used: {error}") from None
        self._limit, self._needs = limit, {"CPU": 1, "memory": reservation.memory_gb * 1e9, "GPU": reservation.gpus}
        self._actor: Any = ray.remote(num_cpus=1, memory=int(self._needs["memory"]), num_gpus=reservation.gpus)(_Actor)
        self._starting: dict[Any, Any] = {}
        self._idle: dict[Any, bool] = {}
        """Whether each has run a job."""
        self._busy: dict[Any, tuple[Any, SeedJob]] = {}
        if not self._room():
            log.warning(
                "No node has %g GB and %g GPU(s) for a worker. Waiting for one; see --memory, --gpus", *reservation
            )

    @property
    def size(self) -> int:
        return max(min(self._room(), self._limit), 1)

    def offer(self, job: SeedJob) -> bool:
        if actor := next((actor for actor, used in self._idle.items() if not (used and job.new_process)), None):
            del self._idle[actor]
            self._busy[actor.run.remote(job)] = actor, job
            return True
        if self._idle:  # its place is needed for a new process
            ray.kill(self._idle.popitem()[0])
        for _ in range(min(self._room() + 1, self._limit) - len(self._starting) - len(self._idle) - len(self._busy)):
            actor = self._actor.remote()
            self._starting[actor.__ray_ready__.remote()] = actor
        return False

    def collect(self) -> Iterator[tuple[SeedJob, SeedReport | JobEnded]]:
        (done,), _ = ray.wait([*self._busy, *self._starting])
        actor, job = self._busy.pop(done, None) or (self._starting.pop(done), None)
        try:
            answer = ray.get(done)
            self._idle[actor] = bool(job)
        except ray.exceptions.RayError as error:
            is_ours = isinstance(error, ray.exceptions.RayTaskError | ray.exceptions.RuntimeEnvSetupError)
            if is_ours or (not job and getattr(error, "actor_init_failed", False)):
                raise AisleError(f"a worker cannot run on the Ray cluster: {error}") from None
            answer = [(JobEnded(), b"")]
        if job:
            for news, recording in answer:
                if recording:
                    (empty_folder(job.folders[news.trial.seed]) / FILE_NAME).write_bytes(recording)
                yield job, news

    def close(self) -> None:
        ray.shutdown()

    def _room(self) -> int:
        """How many workers fit on the nodes that the cluster has now."""
        nodes = (node["Resources"] for node in ray.nodes() if node["Alive"])  # type: ignore[no-untyped-call]
        return sum(int(min(node.get(kind, 0) / need for kind, need in self._needs.items() if need)) for node in nodes)


class _Actor:
    def __init__(self) -> None:
        self._worker = SeedWorker()

    def run(self, job: SeedJob) -> list[tuple[SeedReport | JobEnded, bytes]]:
        """Each report, with the recording if the campaign keeps it."""
        answer = []
        with tempfile.TemporaryDirectory() as scratch:
            folders = {seed: Path(scratch) / str(seed) for seed in job.folders}
            for news in self._worker.run(job._replace(folders=folders)):
                kept = isinstance(news, SeedReport) and (news.trial.failed or job.keep_all)
                file = folders[news.trial.seed] / FILE_NAME if kept and isinstance(news, SeedReport) else None
                answer.append((news, file.read_bytes() if file and file.is_file() else b""))
        return answer


def _check_reachable(address: str) -> None:
    """Where nothing listens, Ray would try for minutes, and for `local` it would start a cluster."""
    parts = urlsplit(address if "//" in address else f"//{address}")
    if not (parts.hostname and parts.port):
        raise ValueError("give a running cluster as HOST:PORT, ray://HOST:PORT or auto")
    socket.create_connection((parts.hostname, parts.port), CONNECT_S).close()
