"""`Run`: the results of every method that rates games in order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from elogit.arrays import FloatArray, make_readonly
from elogit.display import ResultSummary, require_matplotlib
from elogit.errors import InvalidParameterError, format_value, suggest_name, validate_number
from elogit.games.prediction_request import build_prediction_request, find_new_players
from elogit.games.selection import PlayerSelection, get_player_indices, resolve_anchors
from elogit.games.table import Games, GamesLike
from elogit.games.time_axis import (
    format_game_time,
    get_game_times,
    parse_game_time,
)
from elogit.io.parsing.rows import NoGamesError
from elogit.io.read import read_games
from elogit.models.base import Estimator, Results
from elogit.models.extension import RunState, read_later_games
from elogit.models.history import add_game_details, build_history
from elogit.models.precomputed import PrecomputedRatings
from elogit.models.registry import METHODS, ModelSpec
from elogit.scale import MEAN_RATING
from elogit.standings.result import Standings, format_standings
from elogit.standings.table import build_online_estimates, build_standings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DEFAULT_CAREER_COUNT = 5


@dataclass(frozen=True, eq=False, repr=False)
class Run(Results):
    """The ratings after a pass through the games, and the one-step-ahead predictions.

    Each member is computed on first use.

    Attributes:
        method: The method's name.
    """

    method: str
    _estimator: Estimator
    _extended_state: RunState | None = field(default=None, kw_only=True)

    @staticmethod
    def from_history(
        games: GamesLike,
        after: ArrayLike,
        *,
        start: float = MEAN_RATING,
        advantage: float = 0.0,
        method: str = "own",
    ) -> "Run":
        """Build a run from the ratings that a rule of your own computed.

        Args:
            games: The games, in the order of play.
            after: Both players' ratings after each game, in points, shaped (games, 2).
            start: Every player's initial rating, in points.
            advantage: The points that the rule adds to the first player, off neutral ground.
            method: The rule's name.

        Returns:
            A run that predicts by Elo's logistic curve. It cannot be extended.

        Raises:
            ElogitError: If the order of play is unknown, or `after` has the wrong shape or is not
                finite.
        """
        games, after = read_games(games), np.array(after, np.float64)
        games.require_order()
        games.require_pairs("Run.from_history")
        if after.shape != (len(games), 2) or not np.isfinite(after).all():
            raise InvalidParameterError(
                f"after must hold two finite ratings for each of {len(games)} games."
            )
        settings = {
            "start": validate_number("start", start),
            "advantage": validate_number("advantage", advantage),
        }
        return Run(method, PrecomputedRatings(games, settings, after))

    @property
    def games(self) -> Games:
        """The games that were rated."""
        return self.state.full_estimator.games

    @property
    def settings(self) -> Mapping[str, float]:
        """The hyperparameters' values, except any that were given by player."""
        settings = self._estimator.settings
        return {name: value for name, value in settings.items() if isinstance(value, float)}

    @property
    def advantage(self) -> float:
        """The first player's advantage, in points."""
        return self.settings["advantage"]

    @cached_property
    def predictions(self) -> FloatArray:
        """The first player's expected score in each game, from earlier games only."""
        return make_readonly(self.state.get_predictions())

    @property
    def ratings(self) -> "pd.Series[float]":
        """Each player's rating in points, by name.

        Ratings are comparable only within a group of connected players.
        """
        return pd.Series(self._ratings, self._estimator.games.players, name="rating", copy=True)

    @property
    def deviations(self) -> "pd.Series[float] | None":
        """Each final rating's posterior standard deviation in points, or None if there is none."""
        if (deviation := self._final_state.get("deviation")) is None:
            return None
        return pd.Series(deviation, self._estimator.games.players, name="deviation", copy=True)

    @property
    def history(self) -> pd.DataFrame:
        """A row for each player of each `game`, with the `rating` after it and why it moved.

        Each row has the `date` or `round`, the `opponents`, any `partners`, the side's `expected`
        and actual `score`, and the `change` in rating since the player's previous game.
        """
        return self._detailed_history.copy(deep=False)

    def after(self, column: str = "rating") -> FloatArray:
        """Return a column of `history` as an array.

        Args:
            column: "rating", or another of the method's columns, such as "deviation".

        Returns:
            A read-only array shaped (games, 2), with the first player in column 0. With teams,
            a value for each row of `history`.

        Raises:
            KeyError: If the method has no such column.
        """
        values = self._history_columns[column]
        return make_readonly(values.reshape(-1, 2) if self.games.teams is None else values.ravel())

    def standings(
        self,
        *,
        min_games: int | None = None,
        since: object = None,
        anchors: Mapping[str, float] | None = None,
    ) -> Standings:
        """Build the leaderboard.

        Args:
            min_games: Rank only players with at least this many games. By default, a fifth of a
                typical player's count, up to 20; or 0, if `start` was given by player.
            since: Rank only players with a game since this date, or round. By default, in the last
                year of dated games.
            anchors: One player's name and rating. That player's group is shifted to match it.

        Returns:
            The leaderboard and its notes. Unranked players are listed too.

        Raises:
            ElogitError: If `since` is not a date or round, or an anchor is invalid.
        """
        selection = PlayerSelection(self.games, self.games, {}, ())
        return self.build_standings_for(selection, min_games, since, anchors)

    def predict(
        self,
        a: ArrayLike,
        b: ArrayLike,
        *,
        neutral: ArrayLike = False,
        date: object = None,
        features: Mapping[str, ArrayLike] | None = None,
        allow_new: bool = False,
    ) -> Any:
        """Predict games, each as `predictions` would if that game were the next.

        Args:
            a: The name of the first player, who has the advantage, or a list of names. If the
                games have teams, a list of names is one lineup, as is "Ann & Bo", and a list of
                lineups or a Series is several games.
            b: The same for the second side.
            neutral: Whether the venue is neutral.
            date: The date, or the round if the games have no dates. By default, the earliest
                possible.
            features: The value of each feature, for a run that has features.
            allow_new: Whether an unknown name is a new player, who is forecast from the method's
                prior. Otherwise it is an error, because it may be misspelt.

        Returns:
            The expected score of `a`: a float for names, and an array for lists.

        Raises:
            ElogitError: If a player or feature is unknown, or `date` precedes the last game.
        """
        if features and not (self.spec and self.spec.supports_features):
            raise InvalidParameterError(f"{self.method} takes no features.")
        estimator, next_time = self._estimator, self.state.log.get_next_time()
        if len(new_players := find_new_players(estimator.games, a, b)):
            if not allow_new:
                name = new_players[0]
                raise InvalidParameterError(
                    f"There is no player {format_value(name)}."
                    f"{suggest_name(name, estimator.games.players)} To forecast a player who has "
                    "no games, pass allow_new=True."
                )
            estimator = self.state.add_players(new_players)
        request = build_prediction_request(
            estimator.games, a, b, neutral, date, features, next_time=next_time
        )
        return request.unwrap_scalar(estimator.forecast(request))

    def as_of(self, date: object) -> Self:
        """Truncate the run.

        Args:
            date: The last date, or round, to include.

        Returns:
            The run on the games up to the end of `date`, with the same `settings`.

        Raises:
            ElogitError: If `date` is not a date or round, or precedes the first game.
        """
        cutoff, times = parse_game_time(self.games, date), get_game_times(self.games)
        is_whole_day = self.games.dated and cutoff.is_integer()
        game_count = np.count_nonzero((np.floor(times) if is_whole_day else times) <= cutoff)
        if not game_count:
            first_time = format_game_time(self.games, times[0])
            raise InvalidParameterError(
                f"No game had been played by then. The first is of {first_time}."
            )
        round_offset = self.state.round_offset
        round_offset = round_offset if times[game_count - 1] > round_offset else 0.0
        estimator = self._full_estimator.with_games(self.state.log.games.take(slice(game_count)))
        return self.with_state(RunState.from_estimator(estimator, round_offset))

    def extend(self, games: GamesLike, *, allow_repeats: bool = False) -> Self:
        """Continue the run through later games, leaving this run unchanged.

        A filter resumes from its state, so the time does not grow with the number of earlier games.

        Args:
            games: The later games. A table is read as the run's own source was. If it has no
                finished game, the run is returned unchanged.
            allow_repeats: Whether to accept games that cannot be distinguished from games that the
                run already has, because they are rematches with the same results.

        Returns:
            The run that the same call would give on all the games. An advantage that was fitted is
            fitted again.

        Raises:
            ElogitError: If the games repeat earlier ones or are dated before the run ends, only one
                of the two sets has dates, or the run was made by `from_history`.
        """
        try:
            later = read_later_games(self.state.trimmed_log.recent, games)
        except NoGamesError:
            return self
        if not len(later):
            return self
        self.check_games(later)
        return self.with_state(self.state.append(later, allow_repeats=allow_repeats))

    def careers(self, *players: str | Iterable[str]) -> pd.DataFrame:
        """Select players' rating trajectories.

        Args:
            *players: Names, or lists of names. By default, the five leaders.

        Returns:
            These players' rows of `history`, grouped by player.

        Raises:
            ElogitError: If a player is unknown.
        """
        return self._select_careers(self._detailed_history, players)

    def plot(self, *players: str | Iterable[str], ax: "Axes | None" = None) -> "Figure":
        """Plot players' rating trajectories, with 95% bands if the method has deviations.

        Args:
            *players: Names, or lists of names. By default, the five leaders.
            ax: The matplotlib axes to draw on. By default, a new pyplot figure.

        Returns:
            A matplotlib figure.

        Raises:
            ElogitError: If matplotlib is not installed, a player is unknown, or there are too many.
        """
        require_matplotlib()
        from elogit.plotting.result_figure import plot_panels
        from elogit.plotting.trajectories import MAX_TRAJECTORIES, plot_rating_history

        history = self._select_careers(self._history, players)
        if not 0 < history["player"].nunique() <= MAX_TRAJECTORIES:
            raise InvalidParameterError(
                f"A plot takes from 1 to {MAX_TRAJECTORIES} players who have played."
            )
        title = f"Ratings by {self.method}" + ", with 95% bands" * ("deviation" in history)
        return plot_panels(partial(plot_rating_history, history=history), title=title, ax=ax)

    @property
    def spec(self) -> ModelSpec | None:
        """The method's specification, or None for a run made by `from_history`.

        :meta private:
        """
        return None if isinstance(self._estimator, PrecomputedRatings) else METHODS[self.method]

    @cached_property
    def state(self) -> RunState:
        """What `extend` and `save_run` continue from.

        :meta private:
        """
        return self._extended_state or RunState.from_estimator(self._estimator)

    def check_games(self, games: Games) -> None:
        """Raise `NotEstimableError` unless this run's method and settings can rate `games`.

        :meta private:
        """
        games.require_order()
        if self.spec and not self.spec.supports_teams:
            games.require_pairs(self.method)
        if self.settings.get("advantage"):
            games.require_sides()

    def with_state(self, state: RunState) -> Self:
        """Return a run of the same class and method.

        :meta private:
        """
        return replace(self, _estimator=state.estimator, _extended_state=state)

    def build_standings_for(
        self,
        selection: PlayerSelection,
        min_games: int | None,
        since: object,
        anchors: Mapping[str, float] | None,
    ) -> Standings:
        """Return `standings`, listing also the players that `selection` excluded.

        :meta private:
        """
        initialized_players = None
        if isinstance(start := self._estimator.settings.get("start"), pd.Series):
            initialized_players = self.games.players.get_indexer(start.index)
            min_games = min_games or 0
        estimates = build_online_estimates(
            selection,
            self._final_state["rating"],
            self._final_state.get("deviation"),
            initialized_players,
            resolve_anchors(selection, anchors or {}),
        )
        standings = build_standings(selection, *estimates, min_games, since, is_dynamic=True)
        return replace(standings, notes=(*self._estimator.get_notes(), *standings.notes))

    def _build_summary(self) -> ResultSummary:
        settings = ", ".join(f"{name}={value:g}" for name, value in self.settings.items())
        title = f"Run of {self.method}({settings}) on {self.games.total:,} games"
        return ResultSummary(title, format_standings(self.table), self.notes, self.games.notes)

    @property
    def _ratings(self) -> FloatArray:
        return self._final_state["rating"]

    @cached_property
    def _final_state(self) -> Mapping[str, FloatArray]:
        return self._estimator.get_final_state()

    @property
    def _full_estimator(self) -> Any:
        """An estimator of the class of `_estimator`, which has only recent games after `extend`."""
        return self.state.full_estimator

    @cached_property
    def _history_columns(self) -> Mapping[str, FloatArray]:
        return self.state.full_estimator.compute_history()

    @cached_property
    def _history(self) -> pd.DataFrame:
        return build_history(self.games, self._history_columns)

    @cached_property
    def _detailed_history(self) -> pd.DataFrame:
        if self._estimator.is_history_smoothed:  # No single game explains a smoothed change.
            return self._history
        start = self._estimator.settings.get("start", MEAN_RATING)
        return add_game_details(self._history, self.games, self.predictions, start)

    def _select_careers(
        self, history: pd.DataFrame, players: Iterable[str | Iterable[str]]
    ) -> pd.DataFrame:
        names = [name for item in players for name in ([item] if isinstance(item, str) else item)]
        indices = get_player_indices(self.games, names or self.table.index[:_DEFAULT_CAREER_COUNT])
        player_column = history["player"].cat.codes
        rows = [np.flatnonzero(player_column == index) for index in pd.unique(indices)]
        name_columns = history.select_dtypes("category").columns
        return history.iloc[np.concatenate(rows)].astype(dict.fromkeys(name_columns, "str"))
