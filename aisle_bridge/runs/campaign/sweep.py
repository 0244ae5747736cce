"""A sweep: one campaign for each combination of some parameters' values, with the same seeds and workers."""

import json
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from xxhash import xxh32_hexdigest

from aisle_bridge.errors import AisleError
from aisle_bridge.runs.campaign.driver import Campaign, CampaignOptions, load_for_campaign, worker_pool
from aisle_bridge.runs.campaign.jobs import Trial
from aisle_bridge.runs.campaign.journal import JOURNAL, CampaignHistory
from aisle_bridge.runs.campaign.junit import junit
from aisle_bridge.runs.campaign.results import JUNIT, RESULTS, episode_rows, results_of
from aisle_bridge.runs.episode_table import write_episode_table
from aisle_bridge.runs.runtime.folders import run_folder
from aisle_bridge.runs.settings import sweep_variants
from aisle_bridge.sim.description.schema import EngineName

SWEEP = "sweep.json"
"""Lists the sweep's campaigns: for each folder, its swept settings."""
_MAX_NAME = 120


class Sweep:
    """The constructor checks every combination, so that a bad value is not found hours later."""

    def __init__(
        self, graph: Path, out: Path | None, engine: EngineName | None, settings: Sequence[str], sweeps: Sequence[str]
    ) -> None:
        self._graph, self._engine, self._settings = graph, engine, settings
        self._variants = {_folder_name(variant): variant for variant in sweep_variants(sweeps)}
        for variant in self._variants.values():
            self.project = load_for_campaign(graph, engine, [*settings, *variant])
        self.folder = out if out and (out / SWEEP).is_file() else run_folder(out, f"{graph.stem}-sweep")
        self._all = _listed(self.folder) | self._variants
        for name in self._all:
            self._campaign(name).close()  # It notes today's setup in the journal, or refuses one with another.
        (self.folder / SWEEP).write_text(json.dumps(self._all))

    def __len__(self) -> int:
        return len(self._variants)

    def close(self) -> None:
        """It holds a campaign open only while that runs."""

    def done(self, seeds: Sequence[int]) -> list[Trial]:
        trials = []
        for name in self._variants:
            with closing(self._campaign(name)) as campaign:
                trials += campaign.done(seeds)
        return trials

    def run(self, seeds: Sequence[int], **options: Any) -> dict[str, Any]:
        """Takes CampaignOptions by keyword. The results cover every campaign in the folder."""
        chosen = CampaignOptions(**options)
        with worker_pool(self.project, chosen, len(seeds)) as pool:
            for name, variant in self._variants.items():
                chosen.announce(f"Running {' '.join(variant)}")
                with closing(self._campaign(name)) as campaign:
                    campaign.run_on(pool, seeds, chosen)
        histories = [CampaignHistory(folder) for folder in campaign_folders(self.folder)]
        variants, rows = [], []
        for history in histories:
            swept = dict(setting.split("=", 1) for setting in self._all[history.folder.name])
            variants.append(results_of(history, chosen.min_success) | {"swept": swept})
            rows += episode_rows(history, swept)
        results = {"ok": all(variant["ok"] for variant in variants), "out": str(self.folder), "variants": variants}
        (self.folder / RESULTS).write_text(json.dumps(results))
        (self.folder / JUNIT).write_bytes(junit({h.folder.name: it for h, it in zip(histories, variants, strict=True)}))
        write_episode_table(self.folder, rows)
        return results

    def _campaign(self, name: str) -> Campaign:
        return Campaign(self._graph, self.folder / name, self._engine, [*self._settings, *self._all[name]])


def campaign_folders(folder: Path) -> list[Path]:
    """The folders of a sweep's campaigns that have begun, or the folder itself if it is a campaign's."""
    if (folder / JOURNAL).is_file():
        return [folder]
    return [folder / name for name in _listed(folder) if (folder / name / JOURNAL).is_file()]


def _listed(folder: Path) -> dict[str, tuple[str, ...]]:
    if not (file := folder / SWEEP).is_file():
        return {}
    try:
        return {Path(name).name: tuple(settings) for name, settings in json.loads(file.read_bytes()).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise AisleError(f"{file} is damaged: {error}") from None


def _folder_name(variant: Sequence[str]) -> str:
    """The settings themselves, where they make a name that needs no quotes in a shell."""
    text = ",".join(variant)
    name = re.sub(r"[^A-Za-z0-9_.,=+-]+", "_", text)[:_MAX_NAME]
    return name if name == text else f"{name}-{xxh32_hexdigest(text.encode(errors='replace'))}"
