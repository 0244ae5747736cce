"""The intent bridge's stop through the ROS service, with /e1_bridge in a process of its own on the mock link.

It is timed from just before the request is sent to the link's `stop`, idle and under the HTTP load of
benchmark/intents.py, and against the same baseline.
"""

import time
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger

from benchmark._ros import workplace
from benchmark.intents import running, time_stops

NODE = "from aisle_bridge.ros.intents.e1_bridge import main; main()"


def measure(folder: Path, label: str, loaded: bool) -> None:
    namespace = f"/bench_{folder.parent.name}_{folder.name}"  # so that no other bridge can be the one that is stopped
    settings = {"autostart": "true", "mode": "control-gated", "port": 0, "state": folder / "state"}
    arguments = ["--ros-args", "-r", f"__ns:={namespace}", "-p", f"mock_script:={folder}/mock.yaml"]
    arguments += [part for name, value in settings.items() for part in ("-p", f"{name}:={value}")]
    node = rclpy.create_node("caller", namespace=namespace)
    client = node.create_client(Trigger, "e1_bridge/emergency_stop")
    (executor := SingleThreadedExecutor()).add_node(node)

    def stop() -> None:
        reply, deadline = client.call_async(Trigger.Request()), time.monotonic() + 10
        while not reply.done():  # Jazzy's spin_until_future_complete takes more of a core with every call
            assert time.monotonic() < deadline, "The stop got no answer."
            executor.spin_once(1)

    with running(folder, NODE, *arguments) as server:
        client.wait_for_service(60)
        time_stops(label, server, stop, loaded)
        print(f"memory: {server.peak_mb():.0f} MB; simulators imported: {', '.join(server.simulators()) or 'none'}")
    node.destroy_node()


def main() -> None:
    with workplace() as scratch:
        measure(Path(scratch, "idle"), "by ROS, idle", loaded=False)
        measure(Path(scratch, "loaded"), "by ROS, 20 pollers and kinematic dry-runs", loaded=True)


if __name__ == "__main__":
    main()
