"""The files of a LeRobot dataset, format v3.0: Parquet tables, a video for each camera, and their metadata."""

import json
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet

from aisle_bridge.runs.export.statistics import RunningStatistics
from aisle_bridge.video import VideoWriter

FILES_PER_CHUNK, FRAMES_PER_FILE, FRAMES_PER_GROUP = 1000, 10_000, 250
"""A new set of files begins with the first episode after FRAMES_PER_FILE. A group is held in memory until written."""
KEYFRAME_EVERY = 2
"""Training reads single frames in random order, so LeRobot's own videos have this too."""
PIXELS_PER_FRAME = 1000
"""About how many of an image's pixels count towards its statistics."""
_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO, _EPISODES = (
    f"data/{_FILE}.parquet",
    f"videos/{{video_key}}/{_FILE}.mp4",
    f"meta/episodes/{_FILE}.parquet",
)
_VIDEO_DTYPE = "video"

type Frame = Mapping[str, Any]
"""A value for each feature."""


class Feature(NamedTuple):
    dtype: str
    shape: tuple[int, ...] = (1,)
    names: list[str] | None = None

    @classmethod
    def video(cls, height: int, width: int) -> "Feature":
        """H.264 takes only even sizes, so the video of an odd one has a black edge."""
        return cls(_VIDEO_DTYPE, (height + height % 2, width + width % 2, 3), ["height", "width", "channels"])


_INDICES = {"timestamp": Feature("float32")} | dict.fromkeys(
    ("frame_index", "episode_index", "index", "task_index"), Feature("int64")
)


class LeRobotWriter:
    def __init__(self, root: Path, fps: int, features: Mapping[str, Feature], robot_type: str) -> None:
        self.features, self.episodes, self.frames = features, 0, 0
        self._root, self._fps, self._robot_type = root, fps, robot_type
        self._all = {**features, **_INDICES}
        self._cameras = [key for key, feature in features.items() if feature.dtype == _VIDEO_DTYPE]
        self._schema = pa.schema(
            (key, _column_type(feature)) for key, feature in self._all.items() if key not in self._cameras
        )
        self._statistics = self._new_statistics()
        self._tasks: dict[str, int] = {}
        self._files, self._file_count, self._file_start = ExitStack(), 0, 0
        self._episode_rows: list[dict[str, Any]] = []

    def add_episode(self, frames: Iterable[Frame], task: str, extra: Mapping[str, Any]) -> None:
        """`extra` becomes further columns of the table of episodes."""
        if not self._episode_rows:
            self._open_files()
        first, statistics = self.frames, self._new_statistics()
        group: dict[str, list[Any]] = {key: [] for key in self._all}
        for number, frame in enumerate(frames):
            indices = (
                number / self._fps,
                number,
                self.episodes,
                self.frames,
                self._tasks.setdefault(task, len(self._tasks)),
            )
            for key, value in {**frame, **dict(zip(_INDICES, indices, strict=True))}.items():
                if key in self._videos:
                    self._videos[key].add([value])
                group[key].append(_some_pixels(value) if key in self._videos else value)
            self.frames += 1
            if len(group["index"]) == FRAMES_PER_GROUP:
                self._write_group(group, statistics)
        self._write_group(group, statistics)

        row = {"episode_index": self.episodes, "tasks": [task], "length": self.frames - first}
        row |= {"dataset_from_index": first, "dataset_to_index": self.frames, **extra}
        for part in ("data", "meta/episodes", *(f"videos/{key}" for key in self._cameras)):
            row |= {f"{part}/{name}": index for name, index in self._place.items()}
        for key in self._cameras:
            row[f"videos/{key}/from_timestamp"] = (first - self._file_start) / self._fps
            row[f"videos/{key}/to_timestamp"] = (self.frames - self._file_start) / self._fps
        for key, summary in self._summaries(statistics, self.frames - first).items():
            row |= {f"stats/{key}/{name}": values for name, values in summary.items()}
        self._episode_rows.append(row)
        self.episodes += 1
        if self.frames - self._file_start >= FRAMES_PER_FILE:
            self._finish_files()

    def finish(self) -> None:
        """Writes the metadata, without which the folder is no dataset."""
        self._finish_files()
        info = {
            "codebase_version": "v3.0",
            "robot_type": self._robot_type,
            "fps": self._fps,
            "total_episodes": self.episodes,
            "total_frames": self.frames,
            "total_tasks": len(self._tasks),
            "chunks_size": FILES_PER_CHUNK,
            "data_files_size_in_mb": 100,  # These two are for LeRobot's tools, when they add to the dataset.
            "video_files_size_in_mb": 200,
            "splits": {"train": f"0:{self.episodes}"},
            "data_path": _DATA,
            "video_path": _VIDEO if self._cameras else None,
            "features": {key: self._describe(feature) for key, feature in self._all.items()},
        }
        for name, content in (("info", info), ("stats", self._summaries(self._statistics, self.frames))):
            self._new_path(f"meta/{name}.json").write_text(json.dumps(content, indent=2, allow_nan=False))
        # LeRobot reads this table with pandas, and needs the tasks' texts as its index.
        index = {
            "name": "task",
            "field_name": "task",
            "pandas_type": "unicode",
            "numpy_type": "object",
            "metadata": None,
        }
        metadata = {"pandas": json.dumps({"index_columns": ["task"], "columns": [index], "column_indexes": []})}
        tasks = pa.table({"task_index": list(self._tasks.values()), "task": list(self._tasks)}, metadata=metadata)
        parquet.write_table(tasks, self._new_path("meta/tasks.parquet"))

    def close(self) -> None:
        self._files.close()

    def _open_files(self) -> None:
        self._place = dict(zip(("chunk_index", "file_index"), divmod(self._file_count, FILES_PER_CHUNK), strict=True))
        self._file_count, self._file_start = self._file_count + 1, self.frames
        table = parquet.ParquetWriter(self._new_path(_DATA.format(**self._place)), self._schema)
        self._table = self._files.enter_context(table)
        self._videos: dict[str, VideoWriter] = {}
        for key in self._cameras:
            video = VideoWriter(self._new_path(_VIDEO.format(video_key=key, **self._place)), self._fps, KEYFRAME_EVERY)
            self._videos[key] = self._files.enter_context(closing(video))

    def _finish_files(self) -> None:
        self._files.close()
        if self._episode_rows:
            parquet.write_table(
                pa.Table.from_pylist(self._episode_rows), self._new_path(_EPISODES.format(**self._place))
            )
            self._episode_rows = []

    def _write_group(self, group: dict[str, list[Any]], statistics: Mapping[str, RunningStatistics]) -> None:
        """Empties the group."""
        if not group["index"]:
            return
        columns = []
        for key, values in group.items():
            feature = self._all[key]
            if key in self._videos:
                rows = np.concatenate(values) / 255
            else:
                rows = np.array(values, feature.dtype).reshape(len(values), -1)
                flat = pa.array(rows.ravel())
                columns.append(
                    flat if feature.shape == (1,) else pa.FixedSizeListArray.from_arrays(flat, rows.shape[1])
                )
            statistics[key].add(rows)
            self._statistics[key].add(rows)
            values.clear()
        self._table.write_table(pa.table(columns, schema=self._schema))

    def _new_statistics(self) -> dict[str, RunningStatistics]:
        return {key: RunningStatistics(feature.shape[-1]) for key, feature in self._all.items()}

    def _summaries(self, statistics: Mapping[str, RunningStatistics], frames: int) -> dict[str, dict[str, Any]]:
        """An image's statistics are by channel, in a shape that broadcasts over [channel, height, width]."""
        return {
            key: {
                name: (values.reshape(3, 1, 1) if key in self._cameras else values).tolist()
                for name, values in each.summary().items()
            }
            | {"count": [frames]}
            for key, each in statistics.items()
        }

    def _describe(self, feature: Feature) -> dict[str, Any]:
        if feature.dtype != _VIDEO_DTYPE:
            return feature._asdict()
        video = dict(zip(("height", "width", "channels"), feature.shape, strict=True))
        stream = {**video, "codec": "h264", "pix_fmt": "yuv420p", "fps": self._fps, "g": KEYFRAME_EVERY}
        info = {f"video.{key}": value for key, value in stream.items()} | {"has_audio": False, "is_depth_map": False}
        return feature._asdict() | {"info": info}

    def _new_path(self, name: str) -> Path:
        (path := self._root / name).parent.mkdir(parents=True, exist_ok=True)
        return path


def _column_type(feature: Feature) -> Any:
    kind = pa.from_numpy_dtype(feature.dtype)
    return kind if feature.shape == (1,) else pa.list_(kind, feature.shape[0])


def _some_pixels(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    stride = max(round((image.size / 3 / PIXELS_PER_FRAME) ** 0.5), 1)
    return image[::stride, ::stride].reshape(-1, 3).copy()
