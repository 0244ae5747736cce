"""Writes camera frames as H.264 in MP4, which browsers play."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from numpy.typing import NDArray


def write_video(file: Path | BinaryIO, frames: Iterable[Sequence[NDArray[np.uint8]]], fps: int) -> None:
    """Each frame is one RGB image for each camera, and they stand side by side."""
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast"})
        for index, images in enumerate(frames):
            picture = _side_by_side(images)
            if not index:
                stream.height, stream.width, _ = picture.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())


def _side_by_side(images: Sequence[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    height, width = max(image.shape[0] for image in images), sum(image.shape[1] for image in images)
    picture, left = np.zeros((height + height % 2, width + width % 2, 3), np.uint8), 0  # H.264 takes even sizes
    for image in images:
        top = (height - image.shape[0]) // 2
        picture[top : top + image.shape[0], left : left + image.shape[1]] = image
        left += image.shape[1]
    return picture
