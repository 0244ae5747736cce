#!/usr/bin/env bash
# Runs every check and test. The ROS tests run beside the others, and their output comes last.
source "$(dirname "$0")/common.sh"

# The report is tested in a real browser, and Ray in a network namespace.
need chromium iproute2

failed=()
check() {
    echo "== $*"
    env -u PYTHONPATH ".venv/bin/$1" "${@:2}" || failed+=("$*")
}

ros_tests() {
    local script
    script=$(ros_script)
    if [[ -n $script || -n ${EMULATE_ROS:-} ]]; then
        "${script:-tools/ros_wheels.sh}"
    else
        echo "Skipped test/ros: no ROS 2 is sourced and the rclpy wheels are x86-64 only (EMULATE_ROS=1 emulates them)."
    fi
}

# Ctrl-C does not reach a background job, so it gets a process group that can be ended with this script.
set -m
ros_tests </dev/null >.cache/ros-tests.log 2>&1 &
ros=$!
set +m
trap 'kill -- -$ros 2>/dev/null || true' EXIT

check ruff check
check ruff format --check
check mypy
check lint-imports --no-logo
# Genesis saves its compiled kernels only when a process ends. After this one, no test has to compile them.
rm -rf .cache/demo
check aisle demo --out .cache/demo
check pytest --numprocesses 2 --dist loadfile --durations 10

echo "== test/ros (as it runs: .cache/ros-tests.log)"
wait $ros || failed+=("test/ros")
cat .cache/ros-tests.log

if ((${#failed[@]})); then
    printf 'FAILED: %s\n' "${failed[@]}" >&2
    exit 1
fi
