#!/usr/bin/env bash
# Builds the package against the third-party rclpy wheels (Kilted, Fast DDS, Python 3.12), under .cache/.
# They are x86-64 only, so any other processor emulates them, and goes without Genesis.
#   tools/ros_wheels.sh                      runs test/ros
#   tools/ros_wheels.sh MODULE ARGUMENT...   runs `python -m MODULE` there, such as: pytest test/ros/common/test_lifecycle.py
source "$(dirname "$0")/common.sh"

work=$root/.cache/ros-wheels
venv=$work/venv
site=lib/python3.12/site-packages
mkdir -p "$work"

if [[ $(uname -m) == x86_64 ]]; then
    need cmake g++
    extras=(--extra sim)
    generator=$venv/bin/python
elif [[ -z ${QEMU_LD_PREFIX:-} ]]; then
    need cmake g++-x86-64-linux-gnu qemu-user-static
    command -v micromamba >/dev/null || { echo "Emulation needs micromamba, to fetch an x86-64 Python." >&2; exit 1; }
    # The handler lets x86-64 programs start each other. It lives in a namespace of ours, which needs Linux 6.7.
    export QEMU_LD_PREFIX=/usr/x86_64-linux-gnu QEMU_CPU=Nehalem
    exec unshare --map-root-user --mount bash -ec '
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        cat /usr/lib/binfmt.d/qemu-x86_64.conf >/proc/sys/fs/binfmt_misc/register
        exec "$@"' - tools/ros_wheels.sh "$@"
else
    export CC=x86_64-linux-gnu-gcc CXX=x86_64-linux-gnu-g++
    extras=()
    generator=$work/generator
fi

# conda_python FOLDER ARGUMENT...
conda_python() {
    [[ -x $1/bin/python ]] || quietly "$work/python.log" micromamba create -y -c conda-forge python=3.12 -p "$@"
}

# Emulated Python is ten times slower, so a native one compiles the bytecode and runs the message generators, which
# are pure Python. Only CMake's questions about the interpreter go to the emulated one.
add_native_python() {
    conda_python "$work/native"
    cat >"$generator" <<END
#!/usr/bin/env bash
[[ \$1 != -[cV] ]] || exec "$venv/bin/python" "\$@"
PYTHONPATH="$venv/$site" exec "$work/native/bin/python" "\$@"
END
    chmod +x "$generator"
    compile_bytecode "$work/native/bin/python" "$venv/$site"
}

install_packages() {
    local python=$work/python/bin/python
    if command -v micromamba >/dev/null; then
        conda_python "$work/python" --platform linux-64
    else
        python=3.12
    fi
    uv venv --quiet --allow-existing --python "$python" "$venv"
    pip_install "$venv" --constraints tools/pins-ros-wheels.txt --requirements pyproject.toml "${extras[@]}" --group ros-wheels
    # The wheels' CMake files name the Python that they were built with.
    local headers
    headers=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    sed -i "s|/opt/python/cp312-cp312/include/python3.12|$headers|g; s|/opt/python/cp312-cp312|$venv|g" \
        "$venv"/share/*/cmake/*Export.cmake
    [[ -z ${QEMU_LD_PREFIX:-} ]] || add_native_python
}

# build SOURCE NAME
build() {
    echo "Building the messages of $2 for the rclpy wheels." >&2
    rm -rf "$work/build/$2"
    quietly "$work/$2.log" cmake -S "$1" -B "$work/build/$2" -DBUILD_TESTING=OFF -DAMENT_CMAKE_SYMLINK_INSTALL=ON \
        -DCMAKE_INSTALL_PREFIX="$work/install" -DCMAKE_PREFIX_PATH="$venv" -DPython3_EXECUTABLE="$generator"
    quietly "$work/$2.log" cmake --build "$work/build/$2" --parallel "$(nproc)"
}
build_tf2_msgs() {
    build tools/tf2_msgs tf2_msgs
    quietly "$work/install.log" env -C "$work/build/tf2_msgs" cmake --install .
}
build_aisle_bridge() {
    # CMake refuses to export Python's headers from below the source directory, so it gets one made of links.
    mkdir -p "$work/source"
    ln -sf "$root"/{CMakeLists.txt,package.xml,aisle_bridge,launch,msg,scripts,srv,tools} "$work/source"
    build "$work/source" aisle_bridge
}

# Under emulation, native programs inherit LD_PRELOAD too. They pass over the first library and find an empty one.
build_timedwait() {
    mkdir -p "$work"/preload/{x86_64,other}
    "${CC:-cc}" -shared -fPIC tools/timedwait.c -o "$work/preload/x86_64/libtimedwait.so" -ldl
    cc -shared -x c /dev/null -o "$work/preload/other/libtimedwait.so"
}

exec {lock}>"$work/lock"
flock $lock
when_changed "$work/installed" install_packages pyproject.toml tools/pins*.txt "$0"

# The wheels would restart each Python once to set LD_LIBRARY_PATH.
export _ROS_WHEELS_BOOTSTRAP_COMPLETE=1
LD_LIBRARY_PATH=$work/install/lib:$venv/lib$(printf ':%s' "$venv/$site"/ros_*.libs)
export LD_LIBRARY_PATH PATH=$work/install/bin:$venv/bin:$PATH AMENT_PREFIX_PATH=$work/install:$venv
export PYTHONPATH=$work/install/$site${PYTHONPATH:+:$PYTHONPATH} RMW_IMPLEMENTATION=rmw_fastrtps_cpp

when_changed "$work/built-tf2_msgs" build_tf2_msgs tools/pins-ros-wheels.txt tools/tf2_msgs/{*.*,msg/*}
when_changed "$work/built" build_aisle_bridge tools/pins-ros-wheels.txt <(build_inputs)
when_changed "$work/linked" link_files "$work/built" <(linked_files)
when_changed "$work/built-timedwait" build_timedwait tools/timedwait.c
exec {lock}>&-

export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$work/preload/x86_64:$work/preload/other
export LD_PRELOAD=libtimedwait.so${LD_PRELOAD:+:$LD_PRELOAD}

(($#)) || set -- pytest test/ros
run_module "$work" "$@"
