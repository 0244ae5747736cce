"""Why the bridge said no. Each error has a stable code, for programs, and a sentence."""

from pathlib import Path

from aisle_bridge.errors import AisleError


class BridgeError(AisleError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Refusal(BridgeError):
    """The request was understood and is not allowed."""


class LinkError(BridgeError):
    """The robot cannot be read or commanded."""


class StorageError(BridgeError):
    """The state folder cannot be read or written."""

    def __init__(self, message: str) -> None:
        super().__init__("storage-failed", message)


class DamagedLedgerError(BridgeError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(
            "ledger-damaged",
            f"The ledger {path} is damaged ({cause}). `aisle bridge export` saves the records that can still be read. "
            f"Then move {path.name}* out of the folder, and the bridge starts a new ledger.",
        )
        self.cause = str(cause)


def explain(error: Exception) -> str:
    """An error on one line. For a failed validation, that is its first findings, without the input."""
    if not hasattr(error, "errors"):
        return str(error)
    findings = ((".".join(map(str, found["loc"])), found["msg"]) for found in error.errors()[:3])
    return "; ".join(f"{where[:100]}: {what}" if where else what for where, what in findings)
