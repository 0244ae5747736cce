"""The file from which MoonRobo's writer takes its commands, and the `snapshot` link's process, which watches it.

That process imports this module, so it uses only the standard library and starts quickly.
"""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from aisle_bridge.deadman import process
from aisle_bridge.deadman.child import ChildChannel
from aisle_bridge.deadman.switch import LeasedMotion

ACTION_CODES = {"WALK": 0, "RUN": 4, "DEFAULT": 12}
"""As MoonRobo's envelopes have them. Its writer ignores the code, and looks the action's name up in the SDK."""
REPEAT_FOR_S, REPEAT_EVERY_S = 10.0, 0.5
"""The writer starts together with the bridge, and ignores the file that it finds. So the first stop is repeated."""


class Outbox:
    """`writer` names this process's temporary file, since two processes write the outbox."""

    def __init__(self, path: Path, writer: str) -> None:
        self.path = path
        self._draft, self._spare_stop = (path.with_name(f".{path.name}.{suffix}") for suffix in (writer, "stop"))

    def post_motion(self, intent_id: str, capability: str, action: str, x: float, yaw: float, duration_ms: int) -> None:
        # Written before the motion, so that stopping needs only a rename if the disk fills.
        self._write(self._spare_stop, _envelope(f"{intent_id}-end"))
        self._write(self.path, _envelope(intent_id, capability, action, x, yaw, duration_ms))

    def post_stop(self, intent_id: str) -> None:
        try:
            self._write(self.path, _envelope(intent_id))
        except OSError:
            with suppress(FileNotFoundError):
                self._spare_stop.replace(self.path)
            if not self.path.is_file() or self.standing_motion():
                raise

    def standing_motion(self) -> bytes | None:
        """The file's content, unless it is missing or holds a stop."""
        try:
            content = self.path.read_bytes()
        except FileNotFoundError:
            return None
        with suppress(ValueError, LookupError, TypeError):
            command = json.loads(content)
            if (command["action"], command["vertical"], command["horizontal"]) == ("DEFAULT", 0, 0):
                return None
        return content

    def repeat_stop(self) -> None:
        """Makes the writer send a standing stop again, by changing the file's time."""
        with suppress(OSError):
            if not self.standing_motion():
                os.utime(self.path)

    def _write(self, path: Path, envelope: str) -> None:
        self._draft.write_text(envelope)
        self._draft.replace(path)


class OutboxWatchdog(process.RobotDriver):
    """Replaces a motion that has no lease by a stop. The bridge writes motions and stops itself, to see any error."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._seen: bytes | None = None
        self._started = self._repeated = time.monotonic()

    def write(self, motion: LeasedMotion | None) -> None:
        with suppress(OSError):  # the next call tries again
            standing = None if motion else self._outbox.standing_motion()
            # A motion's lease is sent before its file is written. So it takes two looks, with the bridge's messages
            # read in between, to know that a motion has none.
            if standing and standing == self._seen:
                self._outbox.post_stop("intent-dead-man-stop")
            self._seen = standing
        if not motion and self._repeated + REPEAT_EVERY_S < (now := time.monotonic()) < self._started + REPEAT_FOR_S:
            self._repeated = now
            self._outbox.repeat_stop()


def main(channel: ChildChannel, options: Mapping[str, Any]) -> None:
    process.run(channel, lambda: OutboxWatchdog(Outbox(Path(options["outbox"]), "watchdog")))


def _envelope(
    intent_id: str,
    capability: str = "control.emergency.stop",
    action: str = "DEFAULT",
    x: float = 0.0,
    yaw: float = 0.0,
    duration_ms: int = 0,
) -> str:
    names = {"intent_id": intent_id, "capability": capability, "action": action, "action_code": ACTION_CODES[action]}
    text = json.dumps(names | {"vertical": x, "horizontal": yaw, "duration_ms": duration_ms, "data": 0})
    # The writer notices a command by the file's time and size, and two files can have the same time. So a stop's size
    # is always even, and a motion's odd.
    return text + " " * ((len(text) + (action != "DEFAULT")) % 2)
