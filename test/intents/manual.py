"""Runs the commands that the docs print, as a reader would, in a home folder and on a port of the test's own."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from intents.rig import ROOT, wait_for, write_profile

DOCUMENTED_URL = "http://127.0.0.1:5391"
# A free port, and a heartbeat that a loaded test machine cannot miss.
SERVERS = {"aisle bridge serve": "--port 0 --profile patient.json", "ros2 launch": "port:=0"}


def blocks(page, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def environment(home):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("AISLE_", "XDG_STATE"))}
    kept.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # Genesis's compiled kernels
    return kept | {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}:{kept['PATH']}", "no_proxy": "*"}


@contextmanager
def started(command, home, ready="Operator token"):
    """Runs a server until the block ends, then presses Ctrl-C. `url` is the address that it announced, if any."""
    log = home / "server.log"
    options = {"cwd": home, "env": environment(home), "stderr": subprocess.STDOUT, "start_new_session": True}
    with log.open("w") as out, subprocess.Popen(f"exec {command}", shell=True, stdout=out, **options) as process:
        try:
            wait_for(lambda: ready in log.read_text() or process.poll() is not None, 120)
            assert process.poll() is None, log.read_text()
            process.url = next(iter(re.findall(r"Serving .* (http://\S+)", log.read_text())), None)
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
    # `ros2 launch` itself sometimes prints this as it exits, for an executor that launch_ros has left behind.
    ours = re.sub(r"(?m)^Exception ignored .*Executor.__del__.*\nTraceback", "", log.read_text())
    assert process.returncode == 0 and "Traceback" not in ours, log.read_text()


def follow(scripts, home, **limits):
    """What the commands printed. A block that starts a server replaces the one before."""
    printed = ""
    write_profile(home / "patient.json", **limits)
    with ExitStack() as running:
        for script in scripts:
            if added := next((option for name, option in SERVERS.items() if script.startswith(name)), None):
                running.close()
                if re.search(r"--profile \S+\.yaml", script):
                    added = "--port 0"
                url = running.enter_context(started(f"{script.strip()} {added}", home)).url
                continue
            command, env = ["sh", "-ec", script.replace(DOCUMENTED_URL, url)], environment(home) | {"AISLE_URL": url}
            done = subprocess.run(command, cwd=home, env=env, input="y\n", capture_output=True, text=True, timeout=120)
            assert done.returncode == 0, done.stdout + done.stderr
            printed += done.stdout
    return printed
