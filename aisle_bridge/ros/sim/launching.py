"""What `sim.launch.py` starts, and how the launch ends.

`ros2 launch` runs on ROS's own Python, which does not see a virtual environment. So this module imports none of our
dependencies, and asks the `python3` that the nodes will run on to read the graph.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown, TimerAction
from launch.logging import launch_config
from launch.substitutions import LaunchConfiguration, NotSubstitution
from launch_ros.actions import LifecycleNode, Node
from launch_ros.parameter_descriptions import ParameterValue

from aisle_bridge.errors import AisleError
from aisle_bridge.ros.sim.parameters import EXITS_VARIABLE, PARAMETERS

LINGER_S = 30.0
"""How long a tap may go on after the bridge has ended, and the bridge after Ctrl-C, to finish their files."""
_PACKAGE = "aisle_bridge"


def actions() -> list[Any]:
    described = {
        "namespace": ("", "For the bridge, its nodes and the standard topics."),
        "rviz": (False, "Open RViz 2 until you close it, and run in real time unless real_time_factor says otherwise."),
    } | PARAMETERS
    defaults = {"autostart": "true", "exit_on_end": NotSubstitution(LaunchConfiguration("rviz"))}
    declared = [
        DeclareLaunchArgument(name, default_value=defaults.get(name, str(value)), description=text)
        for name, (value, text) in described.items()
    ]
    return [*declared, OpaqueFunction(function=_start)]


def _start(context: Any) -> list[Any]:
    given = context.launch_configurations
    rviz = given["rviz"].lower() in ("true", "1")
    plan, ending = _plan({name: given[name] for name in PARAMETERS}, rviz), _ExitHandlers()
    if rviz:
        plan["parameters"]["real_time_factor"] = plan["parameters"]["real_time_factor"] or 1.0
    values = {name: ParameterValue(value, value_type=type(value)) for name, value in plan["parameters"].items()}
    shared = {"namespace": given["namespace"], "output": "screen"}
    started = [
        LifecycleNode(
            package=_PACKAGE,
            executable="sim_bridge",
            name="sim_bridge",
            parameters=[values],
            on_exit=ending.of_bridge,
            additional_env={EXITS_VARIABLE: f"/proc/{os.getpid()}/fd/{ending.exits.fileno()}"},
            sigterm_timeout=str(LINGER_S),
            **shared,
        )
    ]
    for name in plan["processes"]:
        own = {"name": name, "exec_name": name, "on_exit": ending.of_participant(name, tap=name in plan["taps"])}
        started.append(
            Node(package=_PACKAGE, executable="participant", arguments=[plan["graph"], name], **own, **shared)
        )
    if rviz:
        relative = [(f"/{topic}", topic) for topic in ("tf", "tf_static", "clock")]
        config = Path(launch_config.log_dir) / f"sim{given['namespace'].replace('/', '_')}.rviz"
        config.write_text(json.dumps(plan["rviz"], ensure_ascii=False), "utf-8")
        own = {"arguments": ["-d", str(config)], "remappings": relative, "parameters": [{"use_sim_time": True}]}
        started.append(Node(package="rviz2", executable="rviz2", on_exit=ending.of_rviz, **own, **shared))
    return started


def _plan(values: dict[str, str], rviz: bool) -> Any:
    # -P, or a checkout as the working directory would hide the installed package.
    command = ["python3", "-P", "-m", "aisle_bridge.ros.sim.settings", json.dumps([values, rviz])]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise AisleError(done.stderr.strip())
    return json.loads(done.stdout)


class _ExitHandlers:
    """An exception in an event handler is what makes launch stop every process and exit with 1."""

    def __init__(self) -> None:
        self.exits = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._running: set[str] = set()
        self._bridge_ended = False

    def of_bridge(self, event: Any, context: Any) -> list[Any]:
        self._bridge_ended = True
        if context.is_shutdown:
            return []
        if event.returncode:
            raise AisleError(f"the run has failed: sim_bridge ended with status {event.returncode}")
        return (
            [TimerAction(period=LINGER_S, actions=[Shutdown()])]
            if self._running
            else [Shutdown(reason="the run has ended")]
        )

    def of_rviz(self, event: Any, context: Any) -> list[Any]:
        if event.returncode and not context.is_shutdown:
            raise AisleError(f"RViz ended with status {event.returncode}")
        return [] if context.is_shutdown else [Shutdown(reason="RViz was closed")]

    def of_participant(self, name: str, *, tap: bool) -> Any:
        self._running.add(name)

        def ended(event: Any, context: Any) -> list[Any]:
            self._running.remove(name)
            if context.is_shutdown:
                return []
            if event.returncode and not tap:
                if self._bridge_ended:
                    raise AisleError(f"the run has failed: participant {name} ended with status {event.returncode}")
                # The bridge ends the run itself, so that the recording has the cause.
                self.exits.write(f"{name} {event.returncode}\n".encode())
                return []
            if self._bridge_ended and not self._running:
                return [Shutdown(reason="the run has ended")]
            return [LogInfo(msg=f"tap {name} has ended, which does not affect the run")] if event.returncode else []

        return ended
