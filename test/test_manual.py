"""What holds for every page of the manual."""

import re
from pathlib import Path

import jsonschema_rs
import pytest
from ruamel.yaml import YAML

from aisle_bridge.starter.schemas import scene_schema

ROOT = Path(__file__).parents[1]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    found = {path: (ROOT / "aisle_bridge" / path).exists() or (ROOT / path).exists() for path in paths}
    assert len(found) > 40 and [path for path, exists in found.items() if not exists and "NAME" not in path] == []


@pytest.mark.parametrize("page", ["guides/your-robot.md", "guides/worlds.md", "reference/scenes.md"])
def test_the_parts_of_scenes_that_a_page_shows_fit_the_schema(page):
    parts = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    assert parts
    for part in parts:
        jsonschema_rs.validate(scene_schema(), YAML(typ="safe").load(part))
