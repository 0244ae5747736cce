"""The emergency stop's latch."""

import secrets
import threading
from concurrent.futures import Future
from pathlib import Path

from aisle_bridge.intents.clock import Clock
from aisle_bridge.intents.refusals import Refusal, StorageError
from aisle_bridge.intents.retrying_task import RetryingTask
from aisle_bridge.intents.state import sync_folder, write_private


class StopLatch:
    """Motion needs a permit, kept in a file. A stop deletes it, which a full disk allows; a release makes a new one.

    An approval names the permit that it was given under, so a stop voids them all without writing anything.
    """

    def __init__(self, folder: Path, clock: Clock, first_start: bool) -> None:
        self._path, self._clock = folder / "motion.permit", clock
        self._memory = threading.Lock()  # never held across I/O
        self._disk = threading.Lock()
        if first_start:
            write_private(self._path, _new_permit(0))
        stored = self._path.read_text(errors="replace").strip() if self._path.exists() else ""
        self.permit = stored if stored.partition("-")[0].isdecimal() else None
        self.stops = 0
        self.stopped_at = 0.0
        """The time of the last stop, in seconds since boot."""
        self._saver = RetryingTask("Storing the stop latch", self._save)

    @property
    def released_at_ms(self) -> int:
        return int((self.permit or "0").partition("-")[0])

    def engage(self) -> None:
        with self._memory:
            self.permit = None
            self.stops += 1
            self.stopped_at = self._clock.now()

    def void_approvals(self) -> None:
        """Replaces the permit, before the bridge takes requests. If the disk refuses, it latches instead."""
        if self.permit:
            self.permit = _new_permit(self._clock.forward_wall_ms())
            try:
                write_private(self._path, self.permit)
            except OSError:
                self.engage()
                self.save()

    def save(self) -> Future[bool]:
        return self._saver.request()

    def release(self, stops_seen: int) -> None:
        """Releases the first `stops_seen` stops. If another has come since, it stays latched."""
        permit = _new_permit(self._clock.forward_wall_ms())
        try:
            with self._disk:
                if self.permit:
                    return
                if self.stops == stops_seen:
                    write_private(self._path, permit)
                with self._memory:
                    if self.stops != stops_seen:
                        raise Refusal("stopped-again", "Another stop arrived after this release. It stays latched.")
                    self.permit = permit
        except OSError as error:
            raise StorageError(f"The release could not be stored, so the stop stays latched: {error}") from error
        finally:
            self._saver.request()

    def close(self) -> None:
        self._saver.close()

    def _save(self) -> None:
        with self._disk:
            if self.permit is None:
                self._path.unlink(missing_ok=True)
                sync_folder(self._path.parent)


def _new_permit(now_ms: int) -> str:
    return f"{now_ms}-{secrets.token_hex(8)}"
