import json
import random
import signal
import subprocess
import sys

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer
from rosbags.highlevel import AnyReader

from aisle_bridge.cli.progress import stopping_on_signals
from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.recording.reader import NotARecording, Recording
from aisle_bridge.runs.recording.turns import DamagedRecording
from aisle_bridge.runs.recording.writer import BATCH, LAG, RecordingFile
from aisle_bridge.runs.runtime.caller import Caller, Output
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session
from runs.rig import AISLE, aisle, project, record, start, wait_until

pytestmark = pytest.mark.usefixtures("kinematic")


def test_the_manifest_and_ending_describe_the_run(tmp_path):
    summary, run = record(project(tmp_path), seed=3)
    manifest = run.manifest
    assert (run.status, run.length, run.ending.digest) == ("finished", summary["turns"], summary["digest"])
    assert (manifest.seed, manifest.attesting, manifest.setup.env_hash) == (3, True, summary["env_hash"])
    assert manifest.graph.nodes["pilot"].participant == "nodes.py:Pilot"
    assert manifest.scene["cameras"]["wrist"]["resolution"] == [32, 24]
    assert manifest.setup.versions["numpy"] == np.__version__
    assert [result.failure for result in run.ending.results] == ["dropped"]


@pytest.mark.parametrize("full_images", [False, True])
def test_an_independent_reader_decodes_every_message(tmp_path, full_images):
    summary, run = record(project(tmp_path), full_images=full_images, jitter=1)
    with AnyReader([run.path]) as bag:
        decoded = [(topic.topic, bag.deserialize(raw, topic.msgtype)) for topic, _, raw in bag.messages()]
    turns = [message for topic, message in decoded if topic == "/aisle/turns"]
    joints = [message for topic, message in decoded if topic == "/joint_states"]
    assert [turn.stamp.turn_id for turn in turns] == list(range(summary["turns"]))

    turn = turns[5]
    assert [mark.sender for mark in turn.watermarks] == ["bridge", "episodes", "judge", "pilot", "relay"]
    sent = {payload.port: payload for mark in turn.watermarks for payload in mark.payloads}
    assert sent["wish"].meta == '{"phase":"sway"}'
    assert sent["joint_cmd"].data.tobytes() == sent["wish"].data.tobytes()
    assert list(sent["rgb_overhead"].shape) == ([48, 64, 3] if full_images else [16])
    assert (joints[4].header.stamp.nanosec, joints[4].name[0]) == (40_000_000, "joint1")
    assert list(joints[4].position) == list(sent["joint_state"].data.view(np.float32)) == list(turn.state[:9])


def test_a_failed_run_keeps_its_cause_and_the_turn_in_which_it_failed(tmp_path):
    summary, run = record(project(tmp_path, quirk="raise"))
    *_, last = run.turns()
    assert (run.status, run.ending.cause) == ("failed", summary["error"]["message"])
    assert last.stamp.turn == 20
    assert "bridge" in last.senders
    assert "pilot" not in last.senders


def test_a_session_that_is_left_early_is_interrupted_and_replays(tmp_path):
    driven = Project.driven("desk")
    with Session(LoadedGraph(driven), RunSettings(out=tmp_path)) as session:
        caller = Caller(session, "caller")
        session.start()
        for outputs in [[Output("reset", [1, 0], meta={"request_id": "a"})], *[[Output("gripper_cmd", [1])]] * 5]:
            caller.close(session.bridge.stamp, outputs)
            session.commit()
    replayed = aisle("replay", tmp_path)
    assert (replayed["ok"], replayed["status"], replayed["turns"]) == (True, "interrupted", 7)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, "incomplete"), (signal.SIGTERM, "interrupted")])
def test_a_run_that_is_killed_stays_readable_and_says_so(tmp_path, number, status):
    graph = project(tmp_path, judge=False, graph={"episode_s": 1e6})
    file = tmp_path / "run" / "run.mcap"
    with start("run", graph, "--out", file.parent) as running:
        try:
            wait_until(lambda: file.exists() and file.stat().st_size > 50_000)
            flushed = wait_until(lambda: Recording(file).length)
        finally:
            running.send_signal(number)
    replayed = aisle("replay", file)
    assert (replayed["ok"], replayed["status"]) == (True, status)
    assert replayed["turns"] >= flushed


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_in_the_middle_of_a_write_loses_no_turn(tmp_path, monkeypatch, number):
    add = RecordingFile.add

    def add_and_stop(file, stamp, *rest):
        add(file, stamp, *rest)
        if stamp.turn == 5:
            signal.raise_signal(number)

    monkeypatch.setattr(RecordingFile, "add", add_and_stop)
    monkeypatch.setattr("aisle_bridge.runs.recording.writer.FLUSH_S", 1e6)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    try:
        with pytest.raises(KeyboardInterrupt), stopping_on_signals():
            record(project(tmp_path, judge=False, graph={"episode_s": 10}))
    finally:
        signal.signal(signal.SIGINT, previous)
    run = Recording(tmp_path / "run")
    assert (run.status, run.length) == ("interrupted", BATCH + LAG)


def test_a_file_cut_off_anywhere_is_incomplete_and_never_passes_for_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("aisle_bridge.runs.recording.writer.FLUSH_S", 0)
    _, run = record(project(tmp_path))
    whole, lengths = run.path.read_bytes(), []
    ending = whole.index(b"aisle.ending")
    for size in range(whole.index(b"zstd"), ending, 211):
        (tmp_path / "cut.mcap").write_bytes(whole[:size])
        cut = Recording(tmp_path / "cut.mcap")
        assert cut.status == "incomplete"
        lengths.append(cut.length)
    assert lengths == sorted(lengths)
    assert (lengths[0], lengths[-1] > run.length - 5) == (0, True)


def test_any_damaged_byte_before_the_index_is_refused(tmp_path):
    _, run = record(project(tmp_path))
    whole, chance = run.path.read_bytes(), random.Random(0)
    data_end = int.from_bytes(whole[-28:-20], "little") - 13
    for at in [*range(60), *chance.sample(range(data_end), 400)]:
        damaged = bytearray(whole)
        damaged[at] ^= 1 << chance.randrange(8)
        (tmp_path / "damaged.mcap").write_bytes(damaged)
        with pytest.raises((DamagedRecording, NotARecording)):
            Recording(tmp_path / "damaged.mcap")


def rewrite(run, path, message=lambda number, data: data, metadata=lambda fields: fields):
    """Edits a recording with the MCAP library, which gets every checksum of the container right."""
    with run.path.open("rb") as source, path.open("wb") as target:
        reader, writer = make_reader(source), Writer(target)
        writer.start("ros2")
        (manifest, ending), channels = reader.iter_metadata(), {}
        writer.add_metadata(manifest.name, metadata(manifest.metadata))
        for number, (schema, channel, found) in enumerate(reader.iter_messages(log_time_order=False)):
            if channel.id not in channels:
                kind = writer.register_schema(schema.name, schema.encoding, schema.data)
                channels[channel.id] = writer.register_channel(channel.topic, "cdr", kind)
            writer.add_message(channels[channel.id], found.log_time, message(number, found.data), found.log_time)
        writer.flush()
        writer.add_metadata(ending.name, metadata(ending.metadata))
        writer.finish()
    return path


def test_an_edit_made_with_mcap_tools_is_refused_at_its_turn(tmp_path):
    _, run = record(project(tmp_path), seed=3)
    assert Recording(rewrite(run, tmp_path / "copy.mcap")).status == "finished"

    def last_command(number, data):
        return data[:-1] + bytes([data[-1] ^ 1]) if number == 2 * 17 else data

    refused = aisle("replay", rewrite(run, tmp_path / "command.mcap", last_command))["error"]
    assert refused["code"] == "DAMAGED_RECORDING"
    assert "at turn 17:" in refused["message"]
    for old, new in (('"seed":3,"episodes"', '"seed":4,"episodes"'), ('"dropped"', '"timeout"')):
        edited = rewrite(
            run, tmp_path / "text.mcap", metadata=lambda f, a=old, b=new: f | {"json": f["json"].replace(a, b)}
        )
        with pytest.raises(DamagedRecording):
            Recording(edited)


def test_what_is_no_recording_of_this_format_is_named_as_such(tmp_path):
    _, run = record(project(tmp_path))
    (tmp_path / "empty.mcap").touch()
    newer = rewrite(run, tmp_path / "newer.mcap", metadata=lambda fields: fields | {"format": "2"})
    for path, cause in ((tmp_path, "there is no recording"), (tmp_path / "empty.mcap", "no MCAP"), (newer, "format 2")):
        assert cause in aisle("replay", path)["error"]["message"]


def test_a_run_is_never_written_over(tmp_path):
    _, run = record(graph := project(tmp_path))
    before = run.path.read_bytes()
    with pytest.raises(AisleError, match="not empty"):
        record(graph)
    assert run_on(LoadedGraph(load(graph)), RunSettings(out=run.path.parent))["error"]["code"] == "RECORDING_FAILED"
    assert run.path.read_bytes() == before


def test_a_full_disk_fails_the_run(tmp_path):
    graph, disk = project(tmp_path, judge=False, graph={"episode_s": 1e6}), tmp_path / "disk"
    disk.mkdir()
    small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=64k tmpfs "$0" && exec "$@"', disk]
    if subprocess.run([*small_disk, "true"], capture_output=True).returncode:
        pytest.skip("a small disk needs a mount namespace, which this machine does not allow")
    done = subprocess.run(
        [*small_disk, *AISLE, "run", graph, "--out", disk, "--json"], capture_output=True, timeout=120
    )
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, error["code"]) == (1, "RECORDING_FAILED")
    assert "No space left on device" in error["message"]


def test_recording_needs_no_simulator():
    code = "import sys, aisle_bridge.runs.runtime.session, aisle_bridge.runs.compare.diff; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "mcap" in loaded
    assert not {"av", "genesis", "numba", "torch"} & set(loaded)
