"""YAML as people type and save it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aisle_bridge.files import FileError, YamlFile, parse_yaml_value

TEMPLATE = "a:_1_# one\nb:_[1,_2_,_{c:_d}_]_\n_\n_# a comment\ne:_\n  -_x y_\n  -_'z'_# two\nf:_|_\n  text\n"
MEANING = {"a": 1, "b": [1, 2, {"c": "d"}], "e": ["x y", "z"], "f": "text\n"}


@given(st.lists(st.text(" \t", min_size=1, max_size=3), min_size=TEMPLATE.count("_"), max_size=TEMPLATE.count("_")))
def test_a_tab_separates_wherever_a_space_does(blanks):
    text = "".join(part + blank for part, blank in zip(TEMPLATE.split("_"), [*blanks, ""], strict=True))
    assert parse_yaml_value(text) == MEANING


def test_a_tab_inside_a_value_is_kept():
    assert parse_yaml_value("a: x\ty\nb: |\n  x\ty\t\n") == {"a": "x\ty", "b": "x\ty\t\n"}


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"a:\n\tb: 1\n", ":2: .*a tab cannot indent"),
        ("a: 1\n# 20\N{DEGREE SIGN}\n".encode("cp1252"), ":2: .*save it as UTF-8"),
        ("a: 1\n".encode("utf-16-le"), "save it as UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, raw, cause):
    (file := tmp_path / "graph.yaml").write_bytes(raw)
    with pytest.raises(FileError, match=cause):
        YamlFile(file)
