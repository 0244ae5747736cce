"""The episodes of a run and how each one ended. Every summary, report and campaign counts them with this code."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, model_validator

from aisle_bridge.errors import encodable
from aisle_bridge.lockstep.contract import EPISODE_RESULT
from aisle_bridge.lockstep.episodes import has_builtin_episodes
from aisle_bridge.lockstep.graph import Graph
from aisle_bridge.lockstep.messages import Stamp

NO_VERDICT = "no_verdict"
"""The failure of an episode that ended before its verifier had judged it."""
MAX_METRICS = 1000

_Encodable = BeforeValidator(lambda value: encodable(value) if isinstance(value, str) else value)
type _Label = Annotated[str, Field(min_length=1, max_length=1000), _Encodable]
type EpisodeStatus = Literal["success", "fail", "unjudged", "unfinished"]


class EpisodeResult(BaseModel):
    """A verifier's verdict on one episode. The bridge fills in `t_end`, `seed` and `goal_id` if they are left out."""

    status: Literal["success", "fail"]
    failure: _Label | None = None
    t_end: FiniteFloat | None = None
    seed: int | None = None
    goal_id: Annotated[str, _Encodable] | None = None
    verifier: Literal["oracle", "realistic"] = "oracle"
    env_id: int = 0
    metrics: dict[_Label, FiniteFloat] = Field(default_factory=dict, max_length=MAX_METRICS)

    @model_validator(mode="after")
    def _failure_matches_status(self) -> Self:
        if (self.status == "fail") != (self.failure is not None):
            raise ValueError("give a `failure` label with the status 'fail', and none with 'success'")
        return self


@dataclass(kw_only=True, slots=True)
class Episode:
    """One attempt at the task in one env."""

    env_id: int
    seed: int
    goal_id: str
    status: EpisodeStatus = "unfinished"
    """`unjudged` in a graph with no verifier, and `unfinished` if the run was cut off before the episode ended."""
    failure: str | None = None
    t_end: float = 0.0
    """Simulated seconds from its start to its verdict, or to its end if it has no verdict."""
    metrics: dict[str, float] = field(default_factory=dict)
    drawn: dict[str, Any] = field(default_factory=dict)
    """The values that the scene drew at random for it."""
    first_turn: int = 0
    last_turn: int = 0
    start_s: float = 0.0
    end_s: float = 0.0


class EpisodeCount(NamedTuple):
    episodes: int
    successes: int
    failures: int
    unfinished: int

    @property
    def judged(self) -> bool:
        return bool(self.successes or self.failures)

    def __str__(self) -> str:
        ended = self.episodes - self.unfinished
        if not ended:
            return "no episode finished"
        text = f"{self.successes} of {ended} succeeded" if self.judged else f"{ended} finished, not judged"
        return f"{text}, and {self.unfinished} did not finish" if self.unfinished else text


def count_episodes(episodes: Iterable[Episode]) -> EpisodeCount:
    counts = Counter(episode.status for episode in episodes)
    return EpisodeCount(counts.total(), counts["success"], counts["fail"], counts["unfinished"])


def first_failure(episodes: Sequence[Episode], judged: bool) -> str | None:
    """Why a finished run does not count as a success, if it does not. `judged` says that it had a verifier."""
    return next((each.failure for each in episodes if each.failure), NO_VERDICT if judged and not episodes else None)


class EpisodeLog:
    """Builds the episodes of a run from its resets and verdicts.

    An episode begins with a reset, and its first verdict decides it. A further verdict for another goal counts as
    another episode: that is how a task looks that the robot sets up again by itself, without a reset of the scene.
    """

    def __init__(self, graph: Graph, dt_s: float) -> None:
        self.judged = EPISODE_RESULT in graph.bridge.inputs
        """Whether the graph has a verifier."""
        self._limit_s = graph.episode_s if has_builtin_episodes(graph) else None
        self._dt_s = dt_s
        self._episodes: list[Episode] = []
        self._latest: dict[int, Episode] = {}

    def reset(self, env: int, seed: int, stamp: Stamp, drawn: Mapping[str, Any] | None = None) -> None:
        """Takes a reset that was asked for in the turn with this stamp."""
        if previous := self._latest.get(env):
            self._end(previous, stamp)
        self._begin(env, seed, stamp.turn + 1, stamp.sim_time_ns / 1e9).drawn.update(drawn or {})

    def judge(self, result: EpisodeResult, stamp: Stamp) -> EpisodeResult:
        """Takes a verdict that was sent in the turn with this stamp. Returns it with nothing left out."""
        now, episode = stamp.sim_time_ns / 1e9, self._latest.get(result.env_id)
        if not episode:  # sent in turn 0, before any episode
            return result.model_copy(update=_given(result, t_end=0.0, seed=0, goal_id=""))
        known = _given(result, t_end=round(now - episode.start_s, 9), seed=episode.seed, goal_id=episode.goal_id)
        if result.verifier == "oracle" and self._is_in_time(episode, stamp):
            if episode.status != "unfinished" and (known["goal_id"], known["seed"]) != (episode.goal_id, episode.seed):
                first_turn = min(episode.last_turn + 1, stamp.turn)
                episode = self._begin(result.env_id, known["seed"], first_turn, episode.end_s)
            if episode.status == "unfinished":
                episode.status, episode.failure, episode.metrics = result.status, result.failure, result.metrics
                episode.t_end, episode.seed, episode.goal_id = known["t_end"], known["seed"], known["goal_id"]
                episode.last_turn, episode.end_s = stamp.turn, now
        return result.model_copy(update=known)

    def finish(self, stamp: Stamp) -> None:
        """Takes the turn in which a node ended the run."""
        for episode in self._latest.values():
            self._end(episode, stamp)

    def episodes(self, last: Stamp) -> list[Episode]:
        """All so far, in the order in which they began. `last` is the latest turn."""
        now = last.sim_time_ns / 1e9
        return [
            replace(episode, last_turn=last.turn, end_s=now, t_end=round(now - episode.start_s, 9))
            if episode.status == "unfinished"
            else episode
            for episode in self._episodes
        ]

    def forget(self) -> None:
        """Frees the episodes so far, for a run that goes on without end and reports none."""
        self._episodes.clear()

    def _begin(self, env: int, seed: int, first_turn: int, start_s: float) -> Episode:
        episode = Episode(env_id=env, seed=seed, goal_id=f"seed-{seed}", first_turn=first_turn, start_s=start_s)
        self._episodes.append(episode)
        self._latest[env] = episode
        return episode

    def _end(self, episode: Episode, stamp: Stamp) -> None:
        if episode.status == "unfinished":
            episode.status, episode.failure = ("fail", NO_VERDICT) if self.judged else ("unjudged", None)
            episode.last_turn, episode.end_s = stamp.turn, stamp.sim_time_ns / 1e9
            episode.t_end = min(round(episode.end_s - episode.start_s, 9), self._limit_s or inf)

    def _is_in_time(self, episode: Episode, stamp: Stamp) -> bool:
        """An env that has had its last episode keeps moving while other envs finish, which must not earn a success."""
        return self._limit_s is None or stamp.sim_time_ns / 1e9 - self._dt_s < episode.start_s + self._limit_s - 1e-9


def _given(result: EpisodeResult, **defaults: Any) -> dict[str, Any]:
    return {name: default if (own := getattr(result, name)) is None else own for name, default in defaults.items()}
