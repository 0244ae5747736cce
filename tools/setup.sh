#!/usr/bin/env bash
# Creates .venv, or adds what an existing one lacks, with the system packages that Genesis loads.
source "$(dirname "$0")/common.sh"

# Genesis opens a GL context for every scene, even one without cameras. Mesa provides it with no GPU or display.
# Its viewer library cannot be imported without libxrender1.
need libegl1 libgl1 libgl1-mesa-dri libxrender1

install_packages() {
    echo "Installing Genesis, torch and the rest into .venv. The first time, this downloads about 3 GB." >&2
    pip_install .venv --editable '.[export,sim,view]' --group dev
    compile_bytecode .venv/bin/python .venv/lib
}

if [[ ! -x .venv/bin/python ]]; then
    uv venv --clear --python "$(<.python-version)" .venv || uv venv --clear --python '>=3.12,<3.15' .venv
fi
when_changed .venv/installed install_packages pyproject.toml tools/pins.txt
tools/e1_link.sh || echo "The E1's dds link, emulator and check were not set up, for the reason above. All else works without them." >&2
