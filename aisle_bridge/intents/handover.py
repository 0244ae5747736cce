"""What one bridge process leaves in the state folder for the next: whether the robot is known to be at rest.

The rule is that a starting bridge sends a stop and voids every approval, unless the last one is known to have left the
robot at rest. That takes two things, and neither depends on reading the ledger's records:

- There is no file `LINK.stop-owed`. A bridge that can command the robot creates it when it starts, and deletes it only
  when it closes with its last stop delivered. Each link has its own, so a mock cannot take a real robot's stop.
- The ledger still has the checksum that it had when it was closed, so no record of a motion has been lost.
"""

import logging
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

import xxhash

from aisle_bridge.intents.interlock import Interlock
from aisle_bridge.intents.latch import StopLatch
from aisle_bridge.intents.links.interface import RobotLink
from aisle_bridge.intents.refusals import StorageError
from aisle_bridge.intents.state import ledger_path, sync_folder, wal_path, write_private

log = logging.getLogger(__name__)


class Handover:
    def __init__(self, state: Path, link: RobotLink, interlock: Interlock, first_start: bool) -> None:
        self._state, self._link, self._interlock = state, link, interlock
        self._owed_file = state / f"{quote(link.name, safe='')}.stop-owed"
        self._checksum_file = state / "ledger.checksum"
        self.known_at_rest = not self._owed_file.exists() and (first_start or self._ledger_is_unchanged())

    def take_over(self, latch: StopLatch) -> None:
        """Applies the rule. Call it before the ledger is opened."""
        commands = not self._interlock.cannot_command
        if self._owed_file.exists() or (commands and not (self.known_at_rest and self._link.confirms_stops)):
            self._interlock.stop_at_start()
        if not self.known_at_rest:
            latch.void_approvals()
            log.warning("The last bridge on %s is not known to have closed cleanly. Approvals are void.", self._state)
        if commands:
            self._mark_stop_owed()
        for other in set(self._state.glob("*.stop-owed")) - {self._owed_file}:
            log.warning("A stop is owed on the %s link. Its next control-gated start sends it.", unquote(other.stem))

    def note_unfinished_motion(self) -> None:
        """For a motion that only the ledger knows of, as in a folder from a release that wrote no `stop-owed` file."""
        if self._interlock.cannot_command and not self._owed_file.exists():
            self._interlock.stop_at_start()
            self._mark_stop_owed()

    def hand_over(self) -> None:
        """Call it once the link and the ledger are closed. If it fails, the next start sends a needless stop."""
        commands = not self._interlock.cannot_command
        if (commands or self.known_at_rest) and not self._interlock.owed_stop():
            with suppress(OSError):
                self._owed_file.unlink(missing_ok=True)
                write_private(self._checksum_file, self._checksum())

    def _mark_stop_owed(self) -> None:
        try:
            self._owed_file.touch(mode=0o600)
            sync_folder(self._state)
        except OSError as error:
            raise StorageError(f"Cannot write {self._owed_file}: {error.strerror}.") from error

    def _ledger_is_unchanged(self) -> bool:
        try:
            return self._checksum_file.read_text(errors="replace").strip() == self._checksum()
        except OSError:
            return False

    def _checksum(self) -> str:
        ledger, digest = ledger_path(self._state), xxhash.xxh3_128()
        for path in (ledger, *filter(Path.exists, [wal_path(ledger)])):
            with path.open("rb") as stream:
                while chunk := stream.read(1 << 20):
                    digest.update(chunk)
        return digest.hexdigest()
