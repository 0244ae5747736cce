"""The manual's participant, as a reader would run it."""

import subprocess

from intents.manual import blocks, environment

from aisle_bridge.runs.recording.reader import Recording


def test_the_manual_s_participant_checks_and_runs(tmp_path):
    for text in (*blocks("participants.md", "python"), *blocks("participants.md", "yaml")):
        (tmp_path / text.split()[1]).write_text(text)
    (script,) = blocks("participants.md")
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=environment(tmp_path), text=True)
    (run,) = tmp_path.glob("out/*")
    recording = Recording(run)
    assert recording.last.sim_time_ns == 6 * 10**9 and recording.ending.digest in printed
