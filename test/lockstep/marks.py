"""Arbitrary watermarks."""

from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from aisle_bridge.lockstep.cdr import DTYPES
from aisle_bridge.lockstep.messages import Message, Stamp, Watermark, encode_meta

names = st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=9)
stamps = st.builds(Stamp, st.integers(0, 2**64 - 1), st.integers(0, 2**64 - 1), st.integers(0, 2**63 - 1))
values = arrays.arrays(st.sampled_from(list(DTYPES.values())), arrays.array_shapes(min_dims=0, min_side=0, max_side=3))
metas = st.dictionaries(names, st.integers() | names, max_size=2).map(encode_meta)
messages = st.builds(Message, stamps, names, st.integers(0, 2**64 - 1), st.none() | st.integers(-1, 99), values, metas)
marks = st.builds(
    Watermark,
    stamps,
    names,
    st.lists(names, max_size=3).map(tuple),
    st.lists(st.integers(-5, 5), max_size=3).map(tuple),
    st.lists(messages, max_size=3).map(tuple),
    st.integers(0, 2**32 - 1),
    st.booleans(),
    st.integers(0, 2**40),
)


def plain(mark):
    """The same with arrays as comparable values."""
    return mark._replace(
        messages=[each._replace(data=(each.data.dtype, each.data.shape, each.data.tobytes())) for each in mark.messages]
    )
