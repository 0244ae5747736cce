"""`journal.jsonl`, from which a campaign resumes and its results are made: a line of JSON for each thing it learns."""

import fcntl
import os
import time
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from aisle_bridge.errors import AisleError, encodable
from aisle_bridge.runs.campaign.jobs import FINISHED, SUCCESS, GraphChoice, SeedReport, Trial
from aisle_bridge.runs.provenance.bridge_info import EnvHashMismatch
from aisle_bridge.runs.recording.manifest import Setup, environment_changes

JOURNAL = "journal.jsonl"
SYNC_S = 1.0
"""A power cut loses the seeds of at most this long, which a resume runs again."""

type Isolation = Literal["scene", "process"]
"""What each seed has to itself, beyond its nodes' modules."""


class Recheck(BaseModel):
    """Seeds that were run again in a new process."""

    seeds: list[int]
    differing: list[int]


class JournalLine(BaseModel):
    format: Literal[1] = 1
    files: dict[str, str] | None = None
    """The hashes that are known before a scene is built."""
    graph: GraphChoice | None = None
    judged: bool | None = None
    setup: Setup | None = None
    used: dict[str, str] | None = None
    """The hashes of further modules and files that the nodes turned out to use."""
    notes: list[str] | None = None
    trial: Trial | None = None
    recheck: Recheck | None = None
    restart: Isolation | None = None
    """The trials so far are void, because seeds affected each other. From here on, they are kept further apart."""


class CampaignHistory:
    """The content of a campaign's journal. A last line that a crash cut short is ignored."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / JOURNAL
        self.header = JournalLine()
        self.setup: Setup | None = None
        self.trials: dict[int, Trial] = {}
        self.used: dict[str, str] = {}
        self.notes: list[str] = []
        self.rechecks: list[Recheck] = []
        self.unchecked: list[int] = []
        """The seeds that have finished since the last recheck, in that order."""
        self.isolation: Isolation | None = None
        if not self.path.is_file():
            inside = sorted(str(file.parent) for file in folder.glob(f"*/{JOURNAL}"))
            advice = f"; name one of those inside it, such as {inside[0]}" if inside else ""
            raise AisleError(f"{folder} is no campaign's folder: it has no {JOURNAL}{advice}")
        *lines, torn = self.path.read_bytes().split(b"\n")
        self._torn_bytes = len(torn)
        for number, text in enumerate(lines, 1):
            try:
                self._take(JournalLine.model_validate_json(text))
            except ValidationError as error:
                raise AisleError(f"{self.path}:{number} is damaged: {error.errors()[0]['msg']}") from None

    @property
    def judged(self) -> bool:
        """Whether the graph has a verifier. The first release did not say, but it hashed each verifier's code."""
        if self.header.judged is not None:
            return self.header.judged
        return any(name.startswith("nodes/") and name != "nodes/episodes.py" for name in self.header.files or ())

    def _take(self, line: JournalLine) -> None:
        if line.files is not None:
            self.header = line
        self.setup = line.setup or self.setup
        self.used.update(line.used or {})
        self.notes += line.notes or ()
        if trial := line.trial:
            if trial.outcome == SUCCESS and not self.judged:  # as the first release called it
                trial.outcome = FINISHED
            self.trials[trial.seed] = trial
            self.unchecked.append(trial.seed)
        if line.recheck:
            self.rechecks.append(line.recheck)
            self.unchecked = []
        if line.restart:
            self.isolation, self.trials, self.unchecked, self.rechecks = line.restart, {}, [], []


class Journal(CampaignHistory):
    """A journal that is open for writing, by one campaign at a time. It takes only results of the same setup."""

    def __init__(self, folder: Path, header: JournalLine) -> None:
        self._file, self._synced = (folder / JOURNAL).open("a+b", buffering=0), 0.0
        try:
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise AisleError(f"another campaign is running in {folder}") from None
            super().__init__(folder)
            if self.header.files is not None:
                self.refuse_changes(environment_changes(self.header.files, header.files or {}))
            self._file.truncate(self.path.stat().st_size - self._torn_bytes)
            if self.header.files is None:
                self.append(header)
        except BaseException:
            self._file.close()
            raise

    def refuse_changes(self, changes: list[str]) -> None:
        if changes:
            raise EnvHashMismatch(
                f"{self.folder} holds a campaign that differs in: {', '.join(changes)}; name a new folder"
            )

    def verify(self, report: SeedReport) -> None:
        """Raises EnvHashMismatch if the run had other code, files or versions than the rest.

        A cluster may mix processors. They change the last bits, but not how often a controller succeeds.
        """
        setup, ours = report.setup, self.header.files or {}
        theirs = setup.environment | {f"the code of {name}": digest for name, digest in setup.code.items()}
        changes = environment_changes(ours, {name: theirs[name] for name in ours.keys() & theirs.keys()})
        changes = changes or (self.setup.changes(setup.without_processor()) if self.setup else [])
        changes += [f"the file {name}" for name, found in report.files.items() if self.used.get(name, found) != found]
        if changes:
            raise EnvHashMismatch(
                f"the worker of seed {report.trial.seed} differs from the rest of the campaign in: {', '.join(changes)}"
            )

    def add(self, report: SeedReport) -> None:
        self.verify(report)
        used = {
            name: found for name, found in report.files.items() if name not in self.used and name == encodable(name)
        }
        notes = [note for note in report.stack_notes if note not in self.notes and len(self.notes) < 20]
        setup = None if self.setup else report.setup
        self.append(JournalLine(setup=setup, used=used or None, notes=notes or None, trial=report.trial))

    def append(self, line: JournalLine) -> None:
        text = line.model_dump_json(exclude_none=True).encode() + b"\n"
        if self._file.write(text) < len(text):
            raise AisleError(f"{self.path} cannot be written: its disk is full")
        self._take(line)
        if time.monotonic() > self._synced + SYNC_S:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())
