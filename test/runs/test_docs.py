import shlex
import shutil

from runs.rig import MANUAL, aisle, aisle_text, examples, project, record


def test_the_commands_of_the_manual_work(tmp_path, kinematic, monkeypatch):
    """With fewer seeds. Those for ROS and Ray are run where their traffic is kept in."""
    project(tmp_path)
    shutil.copy(tmp_path / "nodes.py", tmp_path / "fixed.py")
    monkeypatch.chdir(tmp_path)
    commands = [shlex.split(line, comments=True) for line in examples("sh").replace("0-999", "0").splitlines()]
    answers = [aisle(*words[1:]) for words in commands if not {"--ros", "--ray"} & set(words)]
    assert [answer["ok"] for answer in answers] == [True] * 5


def test_diff_prints_what_the_manual_shows(tmp_path, kinematic):
    graph = project(tmp_path, quirk="random")
    found, blame = aisle_text("diff", *(record(graph, name)[1].path for name in "ab")).splitlines()
    assert found.partition("]: ")[0] in MANUAL.read_text()
    assert blame.partition(". ")[0] in MANUAL.read_text()
