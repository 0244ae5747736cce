"""Codes that stand in for the operator's token where others can read a request, as on ROS 2 or a command line.

A code is a time and a signature, made with the token, of that time and of the one request that the code is good for.
So `aisle intent code` needs only the state folder, and a code tells nothing about the token.
"""

import hmac
import threading
from dataclasses import dataclass

from aisle_bridge.intents.clock import Clock
from aisle_bridge.intents.links.interface import Motion
from aisle_bridge.intents.refusals import Refusal
from aisle_bridge.intents.state import Token

LIFETIME_S = 60


@dataclass(frozen=True)
class OneTimeCode:
    text: str


def issue_code(token: Token, clock: Clock, motion: Motion | None) -> str:
    """A code that approves `motion`, or for None releases the stop."""
    return _signed(token, clock, motion, str(int(clock.now() * 1e6)))


class CodeChecker:
    def __init__(self, token: Token, clock: Clock) -> None:
        self._token, self._clock, self._started = token, clock, clock.now()
        self._lock = threading.Lock()
        self._used: set[str] = set()

    def spend(self, code: OneTimeCode, motion: Motion | None, last_stop: float) -> None:
        """Raises Refusal unless the code is for this request, unused, recent, and newer than the last stop."""
        text = code.text.strip()
        issued_us = text.partition("x")[0]
        if not hmac.compare_digest(text.encode(), _signed(self._token, self._clock, motion, issued_us).encode()):
            raise Refusal(
                "operator-code-required", "This needs a code for this request. `aisle intent code` prints one."
            )
        with self._lock:
            # Used codes are remembered by this process only, so one from before its start does not count.
            oldest = max(self._clock.now() - LIFETIME_S, self._started, last_stop)
            if text in self._used or int(issued_us) / 1e6 <= oldest:
                cause = f"The code was used, is over {LIFETIME_S} s old, or is older than the last stop or restart."
                raise Refusal("operator-code-expired", f"{cause} `aisle intent code` prints a new one.")
            self._used.add(text)


def _signed(token: Token, clock: Clock, motion: Motion | None, issued_us: str) -> str:
    request = (
        [motion.intent_id, motion.capability, motion.x + 0.0, motion.yaw + 0.0, motion.duration_ms] if motion else []
    )
    signature = hmac.digest(token.secret, repr([clock.boot, issued_us, request]).encode(), "sha256")
    return f"{issued_us}x{signature[:12].hex()}"  # the letter keeps YAML from reading it as a number
