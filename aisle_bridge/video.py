"""Compresses camera frames as browsers read them: H.264 in MP4, or JPEG."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image


class VideoWriter:
    """More keyframes make the file larger, and seeking in it quicker."""

    def __init__(self, file: Path | BinaryIO, fps: int | Fraction, keyframe_every: int = 30) -> None:
        self._container = av.open(file, "w", format="mp4")
        self._stream = self._container.add_stream("libx264", fps, {"preset": "veryfast", "g": str(keyframe_every)})
        self.frames = 0

    def add(self, images: Sequence[NDArray[np.uint8]]) -> None:
        """A frame is one RGB image for each camera, and they stand side by side."""
        picture = _side_by_side(images)
        if not self.frames:
            self._stream.codec_context.height, self._stream.codec_context.width, _ = picture.shape
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        self.frames += 1

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())


def write_video(file: Path | BinaryIO, frames: Iterable[Sequence[NDArray[np.uint8]]], fps: int) -> None:
    with closing(VideoWriter(file, fps)) as video:
        for images in frames:
            video.add(images)


def encode_jpeg(image: NDArray[np.uint8], quality: int) -> bytes:
    Image.fromarray(image).save(file := BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def _side_by_side(images: Sequence[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    height, width = max(image.shape[0] for image in images), sum(image.shape[1] for image in images)
    picture, left = np.zeros((height + height % 2, width + width % 2, 3), np.uint8), 0  # H.264 takes even sizes
    for image in images:
        top = (height - image.shape[0]) // 2
        picture[top : top + image.shape[0], left : left + image.shape[1]] = image
        left += image.shape[1]
    return picture
