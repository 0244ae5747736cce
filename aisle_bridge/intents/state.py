"""The state folder: one bridge owns it at a time, and it holds the tokens, the stop latch and the ledger."""

import fcntl
import hmac
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from aisle_bridge.intents.refusals import BridgeError

DEFAULT_PORT = 5391

type Role = Literal["operator", "access"]


def default_state() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "aisle_bridge"


def ledger_path(folder: Path) -> Path:
    return folder / "ledger.sqlite"


def wal_path(ledger: Path) -> Path:
    """SQLite's write-ahead log, which holds the newest records while a bridge runs and after it has crashed."""
    return ledger.with_name(f"{ledger.name}-wal")


def token_path(folder: Path, role: Role) -> Path:
    return folder / f"{role}.token"


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def lock_state_folder(folder: Path) -> Iterator[None]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with opened(folder) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BridgeError("state-in-use", f"Another bridge is running on {folder}.") from None
        yield


def sync_folder(folder: Path) -> None:
    with opened(folder) as descriptor:
        os.fsync(descriptor)


def write_private(path: Path, text: str) -> None:
    """Writes a file that only its owner can read: whole or not at all, and durably."""
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600, exist_ok=False)
    with draft.open("w") as stream:
        stream.write(text + "\n")
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(path)
    sync_folder(path.parent)


@dataclass(frozen=True, repr=False)
class Token:
    """A secret made on first start. The operator's approves and releases; `access` lets a remote caller in."""

    secret: bytes

    @classmethod
    def load(cls, folder: Path, role: Role) -> "Token":
        path = token_path(folder, role)
        if not path.exists():
            write_private(path, secrets.token_hex(32))
        if path.stat().st_mode & 0o077:
            raise BridgeError("token-exposed", f"Other users can read {path}. Delete it to get a new token.")
        secret = path.read_bytes().strip()
        if len(secret) < 16:
            raise BridgeError("token-weak", f"{path} holds under 16 characters. Delete it to get a new token.")
        return cls(secret)

    def matches(self, offered: str) -> bool:
        return hmac.compare_digest(self.secret, offered.strip().encode())
