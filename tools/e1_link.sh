#!/usr/bin/env bash
# Creates .venv-e1, the interpreter of the E1's dds link, emulator and check. cyclonedds does not import on Python 3.14
# and has no Arm wheel, so it is built here for Python 3.10 to 3.13, against the system's Cyclone DDS 0.10.
source "$(dirname "$0")/common.sh"

install_cyclonedds() {
    need gcc libc6-dev python3-dev cyclonedds-dev cyclonedds-tools
    local home=${CYCLONEDDS_HOME:-$root/.venv-e1/cyclonedds}
    # The system's Python comes first, since python3-dev holds its headers. If it is too new, uv finds or fetches one.
    PATH=/usr/bin:$PATH uv venv --quiet --clear --no-project --python '>=3.10,<3.14' .venv-e1
    if [[ -z ${CYCLONEDDS_HOME:-} ]]; then
        mkdir "$home"
        ln -s /usr/bin /usr/include "$home"
        ln -s "/usr/lib/$(gcc -print-multiarch)" "$home/lib"
    fi
    # The build records where the library is, so a cached one could be for another folder.
    CYCLONEDDS_HOME=$home CFLAGS=$(.venv-e1/bin/python -c \
        'import sys; print("-D_Py_IsFinalizing=Py_IsFinalizing" if sys.version_info >= (3, 13) else "")') \
        uv pip install --quiet --python .venv-e1/bin/python --no-cache --no-deps --no-binary cyclonedds cyclonedds==0.10.5
    env -u LD_LIBRARY_PATH -u PYTHONPATH .venv-e1/bin/python -c 'import cyclonedds'
}

when_changed .venv-e1/installed install_cyclonedds tools/e1_link.sh
