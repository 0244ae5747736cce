import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from aisle_bridge.lockstep.cdr import DTYPES
from aisle_bridge.lockstep.commands import command_values
from aisle_bridge.lockstep.contract import CommandPort


@pytest.mark.parametrize("rows", [None, 1])
@given(data=arrays(st.sampled_from(list(DTYPES.values())), 3), low=st.sampled_from([-np.inf, 0]))
def test_a_command_passes_exactly_when_each_number_is_a_finite_float32_in_range(rows, data, low):
    port, exact = CommandPort(size=3, low=low), data.astype(float)
    if (abs(exact) <= np.finfo(np.float32).max).all() and (exact >= low).all():
        assert command_values(port, data, rows).tobytes() == data.astype(np.float32).tobytes()
    else:
        with pytest.raises(ValueError, match=r"NaN or infinity|is outside"):
            command_values(port, data, rows)
