# What the scripts beside this one share. Sourcing it moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
mkdir -p .cache
# Without cached bytecode, every process that imports torch compiles it again.
unset PYTHONDONTWRITEBYTECODE

# need PACKAGE...: installs the Debian packages that are missing, or prints the command and stops.
need() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so these packages were not checked: $*" >&2
        return
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
    done
    if ((${#missing[@]} == 0)); then
        return
    elif ((EUID != 0)); then
        echo "System packages are missing. Run this, then try again:" >&2
        echo "  sudo apt-get update && sudo apt-get install -y --no-install-recommends ${missing[*]}" >&2
        exit 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# uv ARGUMENT...: runs the pinned uv, which is fetched on first use.
uv() {
    local pin
    pin=$(grep '^uv==' "$root/tools/pins.txt")
    local home=$root/.cache/uv-${pin#uv==}
    if [[ ! -x $home/bin/uv ]]; then (
        cd /  # In the repository, pyenv refuses to start unless it has the release in .python-version.
        python3 -m pip --version >/dev/null 2>&1 || { need python3-pip; PATH=/usr/bin:$PATH; }
        PIP_REQUIRE_VIRTUALENV=0 PIP_USER=0 PIP_ROOT_USER_ACTION=ignore python3 -m pip install -q --target "$home" "$pin"
    ) >&2; fi
    env -u PYTHONPATH "$home/bin/uv" "$@"
}

# pip_install VENV ARGUMENT...: installs packages at their pinned releases. Only torch.compile would use triton (0.9 GB).
pip_install() {
    uv pip install --quiet --constraints tools/pins.txt --excludes <(echo triton) --python "$@"
}

# compile_bytecode PYTHON FOLDER: makes imports quick even where Python may not write its cache. It leaves out the large
# trees that nothing imports, and ignores files that are not valid Python, such as templates.
compile_bytecode() {
    "$1" -W ignore -m compileall -qq -j 0 -x '/(_inductor|_internal/opinfo|plotly|sympy|tests)/' "$2" || true
}

# when_changed STAMP FUNCTION FILE...: calls the function unless it has succeeded, here, on files with this content.
when_changed() {
    local stamp=$1 step=$2 state
    shift 2
    state=$(pwd; cat "$@" | sha256sum)
    [[ $state != "$(cat "$stamp" 2>/dev/null)" ]] || return 0
    rm -f "$stamp"
    "$step"
    echo "$state" >"$stamp"
}

# quietly LOG COMMAND...: keeps the command's output in a file, and shows it if the command fails.
quietly() {
    "${@:2}" >"$1" 2>&1 || { cat "$1" >&2; exit 1; }
}

# ros_script: prints the script that gives this machine a ROS 2 without emulation, if there is one.
ros_script() {
    if [[ -n ${AMENT_PREFIX_PATH:-} ]]; then
        echo tools/ros_colcon.sh
    elif [[ $(uname -sm) == "Linux x86_64" ]]; then
        echo tools/ros_wheels.sh
    fi
}

# build_inputs: prints all that calls for a new build when it changes.
build_inputs() {
    tail -n +1 CMakeLists.txt package.xml msg/*.msg srv/*.srv
    echo scripts/*
}

# linked_files: lists the files that a symlink install links. An edit to one needs no new install.
linked_files() {
    { find aisle_bridge launch -name __pycache__ -prune -o -type f -print 2>/dev/null || true; } | sort
}

# link_files: brings the links in $work/install up to date. Those to deleted files would still be found by a glob.
link_files() (
    cd "$work/build/aisle_bridge"  # CMake leaves its manifest in the current directory.
    quietly "$work/install.log" cmake --install .
    find "$work/install" -xtype l -delete
)

# run_module DIRECTORY MODULE ARGUMENT...: becomes `python -m MODULE`, started outside the root, whose aisle_bridge/
# would hide the installed package and its messages. Arguments that name files keep their meaning.
run_module() {
    local argument arguments=()
    for argument in "${@:3}"; do
        [[ $argument == [!/]*/* && -e ${argument%%::*} ]] && argument=$root/$argument
        arguments+=("$argument")
    done
    [[ $2 != benchmark.* ]] || export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$root
    cd "$1"
    exec python -m "$2" "${arguments[@]}"
}
