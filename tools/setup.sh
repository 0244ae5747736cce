#!/usr/bin/env bash
# Creates .venv, or adds what an existing one lacks, with the system packages that Genesis loads.
source "$(dirname "$0")/common.sh"

# Genesis opens a GL context for every scene, even one without cameras. Mesa provides it with no GPU or display.
need libegl1 libgl1 libgl1-mesa-dri

install_packages() {
    uv pip install --python .venv --constraints tools/pins.txt --editable '.[sim]' --group dev
}

if [[ ! -x .venv/bin/python ]]; then
    uv venv --clear --python "$(<.python-version)" .venv || uv venv --clear --python '>=3.12,<3.15' .venv
fi
when_changed .venv/installed install_packages pyproject.toml tools/pins.txt
tools/e1_link.sh || echo "The E1's dds link, emulator and check were not set up, for the reason above. All else works without them." >&2
