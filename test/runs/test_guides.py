"""The commands of the guides on replay, reports and export, as a reader would run them."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from runs.cart import cart_project
from runs.rig import aisle

GUIDES = Path(__file__).parents[2] / "docs" / "guides"


@pytest.mark.parametrize("guide", ["replay", "reports", "export"])
def test_a_guides_commands_work(tmp_path, monkeypatch, guide):
    """With fewer seeds and one worker."""
    monkeypatch.chdir(cart_project(tmp_path).parent)
    shutil.copy("cart.py", "fixed.py")
    script = "".join(re.findall(r"```sh\n(.*?)```", (GUIDES / f"{guide}.md").read_text(), re.DOTALL))
    lines = script.replace("--seeds 0-7", "--seeds 2-3 --workers 1 --recheck 0").splitlines()
    assert len(lines) > 3
    for line in lines:
        assert aisle(*shlex.split(line)[1:])["ok"], line
