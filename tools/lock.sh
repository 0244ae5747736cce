#!/usr/bin/env bash
# Rewrites the pins after a change of dependencies. With --upgrade, it moves every pin to the latest release.
source "$(dirname "$0")/common.sh"

compile() {
    uv pip compile --quiet --no-header --no-annotate --python-version 3.12 "$@"
}

compile pyproject.toml --extra export --extra sim --extra view --group dev --universal -o tools/pins.txt "$@"
compile --group ros-wheels --constraints tools/pins.txt --python-platform x86_64-manylinux_2_35 \
    -o tools/pins-ros-wheels.txt "$@"
