"""Workers on a Ray cluster. Ray keeps its processes between tasks, and with them their scenes."""

import logging
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from aisle_bridge.errors import AisleError
from aisle_bridge.runs.campaign.worker import SUCCESS, CampaignRefused, GraphChoice, SeedReport, attempt
from aisle_bridge.runs.recording.manifest import FILE_NAME

try:
    import ray
except ModuleNotFoundError as error:
    raise AisleError("--ray needs aisle_bridge installed with its `ray` extra") from error

KNOCK_S = 10


class RayPool:
    """One seed for each CPU that the cluster has now and one more, which shows the demand to its autoscaler."""

    def __init__(self, graph: GraphChoice, address: str, limit: int | None) -> None:
        self._graph, self._limit = graph, limit
        self._busy: dict[Any, tuple[int, Path]] = {}
        try:
            if address != "auto":
                _knock(address)
            ray.init(address=address, logging_level=logging.WARNING)
        except (ValueError, RuntimeError, OSError, ImportError, ray.exceptions.RayError) as error:
            raise AisleError(f"the Ray cluster at {address} cannot be used: {error}") from None
        self._task = ray.remote(num_cpus=1, max_retries=0)(_attempt_there)

    @property
    def idle(self) -> int:
        return (self._limit or int(ray.cluster_resources().get("CPU", 0)) + 1) - len(self._busy)

    def submit(self, seed: int, folder: Path) -> None:
        self._busy[self._task.remote(self._graph, seed)] = seed, folder

    def collect(self) -> Iterator[tuple[int, SeedReport | CampaignRefused | None]]:
        (done,), _ = ray.wait(list(self._busy))
        seed, folder = self._busy.pop(done)
        try:
            answer, recording = ray.get(done)
        except (ray.exceptions.RayTaskError, ray.exceptions.RuntimeEnvSetupError) as error:
            answer, recording = CampaignRefused("RAY_TASK_FAILED", str(error)), b""
        except ray.exceptions.RayError:
            answer, recording = None, b""
        if recording:
            (folder / FILE_NAME).write_bytes(recording)
        yield seed, answer

    def close(self) -> None:
        ray.shutdown()


def _knock(address: str) -> None:
    """Where nothing listens, Ray would try for minutes, and for `local` it would start a cluster."""
    parts = urlsplit(address if "//" in address else f"//{address}")
    if not (parts.hostname and parts.port):
        raise ValueError("give a running cluster as HOST:PORT, ray://HOST:PORT or auto")
    socket.create_connection((parts.hostname, parts.port), KNOCK_S).close()


def _attempt_there(graph: GraphChoice, seed: int) -> tuple[SeedReport | CampaignRefused, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        answer, file = attempt(graph, seed, Path(folder)), Path(folder) / FILE_NAME
        failed = isinstance(answer, SeedReport) and answer.trial.outcome != SUCCESS
        return answer, file.read_bytes() if failed and file.is_file() else b""
