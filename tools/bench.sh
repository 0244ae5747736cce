#!/usr/bin/env bash
# Runs every benchmark, one at a time. Those named ros*.py need rclpy and the built messages.
source "$(dirname "$0")/common.sh"
shopt -s nullglob

ros=$(ros_script)
status=0
for file in benchmark/[!_]*.py; do
    module=benchmark.$(basename "$file" .py)
    echo "== $module"
    if [[ $module != benchmark.ros* ]]; then
        env -u PYTHONPATH .venv/bin/python -m "$module" || status=1
    elif [[ -n $ros ]]; then
        "$ros" "$module" || status=1
    else
        echo "Skipped: no ROS 2 is sourced and the rclpy wheels are x86-64 only."
    fi
done
exit $status
