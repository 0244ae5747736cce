"""What makes the renderer start quickly must not change a pixel."""

import subprocess
import sys
from pathlib import Path

import pytest

from aisle_bridge.camera import levels
from aisle_bridge.camera.model import Lens
from camera.shapes import at_rest, ball, geometry, shoot


def picture(radius=0.2):
    poses = at_rest(1)
    poses[1][0, 2] = -3
    return b"".join(shoot(geometry(ball(radius, 5)), Lens(64, 48, 20), poses))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


def test_a_cached_mesh_gives_the_same_frame_without_being_simplified_again(cache, monkeypatch):
    first, other = picture(), picture(0.21)
    monkeypatch.delattr(levels, "simplify")
    assert (picture(), picture(0.21)) == (first, other)
    assert first != other


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:999], lambda data: data[:999] + b"?" + data[1000:]]
)
def test_a_damaged_cache_is_written_again(cache, damage):
    first, (file,) = picture(), cache.rglob("*.npz")
    file.write_bytes(damaged := damage(file.read_bytes()))
    assert picture() == first
    assert file.read_bytes() != damaged


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    (cache / "aisle_bridge").touch()
    assert any(picture())


def test_cached_kernels_load_without_numbas_compiler(cache):
    """If this fails on a new numba, `_QuickCache` in kernel.py no longer fits it."""
    script = (
        "import sys; from camera.test_start import picture; frame = picture();"
        "assert 'numba.np.arraymath' not in sys.modules; sys.stdout.buffer.write(frame)"
    )
    first = picture()
    assert subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[1]) == first
