"""Finds the recordings that a path on the command line stands for."""

from pathlib import Path

from aisle_bridge.errors import AisleError
from aisle_bridge.runs.campaign.jobs import SUCCESS
from aisle_bridge.runs.campaign.results import read_campaign
from aisle_bridge.runs.campaign.sweep import campaign_folders


def is_campaign(path: Path) -> bool:
    """Whether it is the folder of a campaign, or that of a sweep, which holds several."""
    return bool(campaign_folders(path))


def kept_runs_of(campaign: Path, only_successes: bool) -> tuple[dict[str, Path], int]:
    """The folders of a campaign's runs, each by a relative path of its own, and how many more were not kept."""
    runs = {
        str(folder.relative_to(campaign) / f"seed-{run['seed']}"): run["recording"]
        for folder in campaign_folders(campaign)
        for run in read_campaign(folder)["runs"]
        if run["outcome"] == SUCCESS or not only_successes
    }
    kept = {name: Path(recording) for name, recording in runs.items() if recording}
    if not runs:
        raise AisleError(
            f"there is nothing to export: no run of {campaign} has {'succeeded' if only_successes else 'ended'}"
        )
    if not kept:
        raise AisleError(f"{campaign} has kept none of its {len(runs)} runs; run the campaign with --keep all")
    return kept, len(runs) - len(kept)
