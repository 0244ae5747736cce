"""The parameters of /sim_bridge, which are also the arguments of its launch file: name, default and meaning."""

PARAMETERS: dict[str, tuple[str | int | float, str]] = {
    "graph": ("", "A graph file, or a built-in graph such as demo. Without one, the turn service drives the scene."),
    "scene": ("", "Without a graph: a scene file, or the name of a built-in scene. desk by default."),
    "stack": ("", "Without a graph: a shell command that starts ROS 2 software, which then drives the scene."),
    "paced": (False, "With `stack`: run in real time and never wait for it, for software that loops on wall time."),
    "episode_s": (10.0, "With `stack`: the length of an episode in simulated seconds."),
    "engine": ("", "genesis or mujoco: replaces the engine that the scene file names."),
    "placement": (
        "",
        "embedded, process or external: puts every node that has a class there, whatever the graph says.",
    ),
    "seed": (0, "The seed of the first episode."),
    "episodes": (1, "How many episodes to run."),
    "out": ("", "An empty or new folder for the run's files. By default a new one in out/, and in free-run mode none."),
    "free_run": (False, "Step by the wall clock, with unstamped commands. Such a run attests nothing."),
    "real_time_factor": (0.0, "Run no faster than this, which changes no result. 0 means no limit, and 1 in free-run."),
    "cmd_vel_timeout_s": (0.5, "In free-run mode or with `stack`: the base stops after this long without a cmd_vel."),
    "robot_tf": (True, "Publish the robot's frames and robot_description. False leaves them to robot_state_publisher."),
    "shared_memory": (True, "Let our own nodes on this host use shared memory and pipes instead of DDS."),
    "exit_on_end": (False, "End the process with its run, with status 1 if that failed."),
    "autostart": (False, "Configure and activate at start."),
}
EXITS_VARIABLE = "AISLE_PARTICIPANT_EXITS"
"""Names a file in which launch tells the bridge of each participant that has died: a line of its name and status."""
