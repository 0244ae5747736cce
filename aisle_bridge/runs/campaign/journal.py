"""A campaign's memory: a line of JSON for what it runs, one for its setup, and one for each finished seed."""

import fcntl
import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from aisle_bridge.errors import AisleError
from aisle_bridge.runs.campaign.worker import SeedReport, Trial
from aisle_bridge.runs.provenance.bridge_info import EnvHashMismatch
from aisle_bridge.runs.recording.manifest import Setup, changed

JOURNAL = "journal.jsonl"


class NotAttesting(AisleError):
    code = "NOT_ATTESTING"


class _Line(BaseModel):
    format: Literal[1] = 1
    files: dict[str, str] | None = None
    setup: Setup | None = None
    trial: Trial | None = None


class Journal:
    """`files` are the hashes that are known before a scene is built. Every result must come from the same setup."""

    def __init__(self, folder: Path, files: dict[str, str]) -> None:
        self.path, self._files = folder / JOURNAL, files
        self.trials: dict[int, Trial] = {}
        self.setup: Setup | None = None
        self._file = self.path.open("a+b", buffering=0)
        try:
            self._load()
        except BaseException:
            self.close()
            raise

    def add(self, answer: SeedReport) -> None:
        trial, setup, attesting = answer
        if not attesting:
            raise NotAttesting(f"the run of seed {trial.seed} is not attesting, so it cannot count")
        theirs = setup.environment | {f"the code of {name}": digest for name, digest in setup.code.items()}
        changes = changed(self._files, {name: theirs[name] for name in self._files.keys() & theirs.keys()})
        if changes := changes or (self.setup.changes(setup) if self.setup else []):
            raise EnvHashMismatch(
                f"the worker of seed {trial.seed} differs from the rest of the campaign in: {', '.join(changes)}"
            )
        if not self.setup:
            self._append(_Line(setup=setup))
            self.setup = setup
        self._append(_Line(trial=trial))
        self.trials[trial.seed] = trial

    def close(self) -> None:
        self._file.close()

    def _load(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AisleError(f"another campaign is running in {self.path.parent}") from None
        *lines, torn = self.path.read_bytes().split(b"\n")
        for number, text in enumerate(lines, 1):
            try:
                line = _Line.model_validate_json(text)
            except ValidationError as error:
                raise AisleError(f"{self.path}:{number} is damaged: {error.errors()[0]['msg']}") from None
            if line.files is not None and (changes := changed(line.files, self._files)):
                raise EnvHashMismatch(
                    f"{self.path.parent} holds a campaign that differs in: {', '.join(changes)}; name a new folder"
                )
            self.setup = line.setup or self.setup
            if line.trial:
                self.trials[line.trial.seed] = line.trial
        self._file.truncate(self.path.stat().st_size - len(torn))
        if not lines:
            self._append(_Line(files=self._files))

    def _append(self, line: _Line) -> None:
        text = line.model_dump_json(exclude_none=True).encode() + b"\n"
        if self._file.write(text) < len(text):
            raise AisleError(f"{self.path} cannot be written: its disk is full")
        os.fsync(self._file.fileno())
