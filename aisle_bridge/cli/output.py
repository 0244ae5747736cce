"""How every command reports: text or one JSON object on stdout, everything else on stderr."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

import typer

from aisle_bridge.errors import AisleError

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout, and all else on stderr.")]


@dataclass
class CommandResult:
    """A command's outcome, filled in by the command. It fails unless `data["ok"]` is true."""

    data: dict[str, Any] = field(default_factory=dict)
    text: str = ""

    def set(self, data: Mapping[str, Any], text: str) -> None:
        self.data, self.text = dict(data), text


@contextmanager
def reporting(as_json: bool) -> Iterator[CommandResult]:
    """Runs a command's body, prints its report or its error, and exits with 1 on failure."""
    report = CommandResult()
    try:
        with _stdout_to_stderr(as_json):
            yield report
    except (AisleError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        report.set({"ok": False, "error": _describe(error)}, "")
    except Exception as error:
        if as_json:
            print(json.dumps({"ok": False, "error": _describe(error)}))
        raise
    if as_json:
        print(json.dumps(report.data))
    elif report.text:
        print(report.text)
    if not report.data["ok"]:
        raise typer.Exit(1)


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """Put it around the imports of a feature whose libraries are optional."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise AisleError(f"{error}; {feature} needs aisle_bridge installed with its `{extra}` extra") from None


def _describe(error: Exception) -> dict[str, Any]:
    code = error.code if isinstance(error, AisleError) else type(error).__name__
    described: dict[str, Any] = {"code": code, "message": str(error)}
    if problems := getattr(error, "problems", None):
        described["problems"] = [asdict(problem) for problem in problems]
    return described


@contextmanager
def _stdout_to_stderr(enabled: bool) -> Iterator[None]:
    """Diverts the descriptor too, since native libraries and users' controllers print."""
    if not enabled:
        yield
        return
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
