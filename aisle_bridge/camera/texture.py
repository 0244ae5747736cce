"""Textures: their mipmaps, and filtered look-ups in them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from aisle_bridge.camera.kernel import inline
from aisle_bridge.camera.lanes import Lanes, floor, gather_pairs, high_bytes, to_int
from aisle_bridge.camera.layout import Ints, PackedScene, Record, Triple

MAX_SIDE = 2048
MAX_FOOTPRINT = 1.7
"""The most texels that a pixel may span before the next smaller mipmap is used."""
ALTERNATE, HALVES = 0x00FF00FF, 0x00800080
"""A mask for every other channel of a packed colour, and one half in 256ths for both, which rounds them."""


def mip_chain(texture: NDArray[np.uint8]) -> Iterator[Ints]:
    """The texture at each size down to one texel, laid out as layout.MIP says."""
    height, width = (min(1 << (side - 1).bit_length(), MAX_SIDE) for side in texture.shape[:2])
    image = Image.fromarray(texture).resize((width, height), Image.Resampling.BILINEAR)
    while True:
        yield np.pad(np.asarray(image).view(np.int32)[..., 0], (0, 1), "wrap")
        if image.size == (1, 1):
            return
        image = image.reduce(2)


@inline
def choose_mip(packed: PackedScene, part: Record, u: Triple, v: Triple, w: Triple) -> int:
    """The mipmap for a pixel at (u / w, v / w). Each argument holds its value there, then its steps in x and y."""
    mip, last = part.first_mip, part.first_mip + part.n_mips - 1
    footprint = max(_change(u, w) * packed.mips[mip].width, _change(v, w) * packed.mips[mip].height)
    limit = MAX_FOOTPRINT * w[0] * w[0]
    while footprint > limit and mip < last:
        limit, mip = 2 * limit, mip + 1
    return int(mip)


@inline
def _change(top: Triple, bottom: Triple) -> float:
    """The larger step of a quotient, times the square of its divisor."""
    return max(abs(top[1] * bottom[0] - top[0] * bottom[1]), abs(top[2] * bottom[0] - top[0] * bottom[2]))


@inline
def sample(texels: Ints, mip: Record, u: Lanes, v: Lanes) -> Lanes:
    """Packed RGBA at (u, v), bilinear."""
    # In 256ths of a texel.
    x = to_int((u - floor(u)) * (256 * mip.width)) - 128
    y = to_int((v - floor(v)) * (256 * mip.height)) - 128
    index = mip.start + ((y >> 8) & (mip.height - 1)) * (mip.width + 1) + ((x >> 8) & (mip.width - 1))
    top_left, top_right = gather_pairs(texels, index, 1)
    bottom_left, bottom_right = gather_pairs(texels, index + (mip.width + 1), 1)
    return mix(mix(top_left, top_right, x & 255), mix(bottom_left, bottom_right, x & 255), y & 255)


@inline
def mix(a: Lanes, b: Lanes, share: Lanes) -> Lanes:
    """Packed colours, `share` 256ths of the way from `a` to `b`. Each product carries two channels."""
    rest = 256 - share
    even = (a & ALTERNATE) * rest + (b & ALTERNATE) * share + HALVES
    odd = ((a >> 8) & ALTERNATE) * rest + ((b >> 8) & ALTERNATE) * share + HALVES
    return high_bytes(even, odd)
