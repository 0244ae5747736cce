import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aisle_bridge.lockstep import cdr
from aisle_bridge.lockstep.cdr import Kind, decode, encode
from aisle_bridge.lockstep.messages import Message, Stamp, Watermark
from lockstep.marks import marks, plain


@given(marks, st.sampled_from(Kind), st.text(max_size=9))
def test_a_watermark_survives_the_wire(mark, kind, note):
    found = decode(encode(mark, kind, note))
    assert (found.kind, plain(found.mark), found.note) == (kind, plain(mark), note)
    assert not any(message.data.flags.writeable for message in found.mark.messages)


@given(marks, st.data())
def test_damaged_bytes_raise_nothing_but_a_value_error(mark, data):
    raw = bytearray(encode(mark))
    decode(bytes(raw))  # so that its form is known
    with pytest.raises(ValueError):
        decode(bytes(raw[: data.draw(st.integers(0, len(raw) - 1))]))
    raw[data.draw(st.integers(0, len(raw) - 1))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(ValueError):
        decode(bytes(raw))


@given(marks, st.data())
def test_bytes_mean_the_same_whether_or_not_a_similar_form_is_known(mark, data):
    def read(raw):
        try:
            kind, found, note = decode(bytes(raw))
        except ValueError:
            return None
        return kind, plain(found), note

    raw = bytearray(encode(mark))
    read(raw)
    raw[data.draw(st.integers(0, len(raw) - 1))] ^= 1
    after_the_original = read(raw)
    cdr._forms.clear()
    assert read(raw) == after_the_original


def test_only_the_wanted_ports_are_read():
    stamp, image = Stamp(1, 2, 3), np.arange(9000, dtype=np.float16).reshape(90, 100)
    messages = (Message(stamp, "a", 1, None, np.ones(3, np.uint8)), Message(stamp, "b", 1, 0, image))
    (found,) = decode(encode(Watermark(stamp, "n", ("a", "b"), (1, 1), messages)), {"b"}).mark.messages
    assert np.array_equal(found.data, image)


@pytest.mark.parametrize("meta", ["[1]", "{", pytest.param("[" * 100_000, id="deep")])
def test_meta_must_be_a_json_object(meta):
    stamp = Stamp(1, 2, 3)
    with pytest.raises(ValueError, match="the meta of a is no JSON object"):
        decode(encode(Watermark(stamp, "n", ("a",), (1,), (Message(stamp, "a", 1, None, np.ones(1), meta),))))
