#!/usr/bin/env bash
# Builds the package against the sourced ROS 2, in a workspace under .cache/. Several may run at once.
#   tools/ros_colcon.sh                      runs colcon test
#   tools/ros_colcon.sh MODULE ARGUMENT...   runs `python -m MODULE` there, such as: pytest test/ros/common/test_lifecycle.py
source "$(dirname "$0")/common.sh"

ros2=$(command -v ros2) || { echo "No ros2 command was found: source a ROS 2 first." >&2; exit 1; }
ros_python=$(sed -n '1s/^#! *//p' "$ros2")
work=$root/.cache/ros-${ROS_DISTRO:-sourced}
mkdir -p "$work"

install_packages() {
    $ros_python -c 'import colcon_ros' 2>/dev/null || need python3-colcon-common-extensions
    uv venv --quiet --allow-existing --system-site-packages \
        --python "$($ros_python -c 'import sys; print(sys.executable)')" "$work/venv"
    # A ROS that was built in a virtual environment keeps colcon and its generators' libraries there.
    $ros_python -c 'import site; print(*site.getsitepackages(), sep="\n")' \
        >"$(echo "$work"/venv/lib/python3*/site-packages)/ros.pth"
    pip_install "$work/venv" --requirements pyproject.toml --extra sim hypothesis psutil
    # launch_testing works only with the pytest that came with ROS.
    pip_install "$work/venv" --no-deps pytest-timeout
}

colcon() {
    python -m colcon --log-base "$work/log" "$@" --paths "$root" --build-base "$work/build" --install-base "$work/install"
}

build() {
    echo "Building the package in ${work#"$root"/}." >&2
    quietly "$work/build.log" colcon build --symlink-install --cmake-args "-DPython3_EXECUTABLE=$work/venv/bin/python"
}

exec {lock}>"$work/lock"
flock $lock
when_changed "$work/installed" install_packages pyproject.toml tools/pins.txt "$0" "$ros2"
export VIRTUAL_ENV=$work/venv PATH=$work/venv/bin:$PATH
when_changed "$work/built" build "$work/installed" <(build_inputs)
when_changed "$work/linked" link_files "$work/built" <(linked_files)
exec {lock}>&-

if (($# == 0)); then
    colcon test --event-handlers console_direct+ --return-code-on-test-failure
else
    set +u
    source "$work/install/local_setup.bash"
    run_module "$work" "$@"
fi
