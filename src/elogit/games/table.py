"""`Games`: the table that every rating method takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from elogit.arrays import (
    BoolArray,
    FloatArray,
    Int32Array,
    IntArray,
    compute_range,
    is_sorted,
    make_readonly,
)
from elogit.display import ResultSummary
from elogit.errors import InvalidDataError, NotEstimableError, format_value
from elogit.games.columns import Columns, take_rows
from elogit.games.lineups import MEMBER_SEPARATOR, Lineups, build_side_table, encode_sides

_ROW_DTYPES = {
    "a": np.int32,
    "b": np.int32,
    "score": np.float64,
    "count": np.int64,
    "weight": np.float64,
    "neutral": np.bool_,
    "time": np.float64,
    "margin": np.float64,
    "source_rows": np.int64,
}
_MAX_FLOAT = float(np.finfo(np.float64).max)
_VALID_RANGES = {
    "score": (0, 1, "from 0 to 1"),
    "count": (0, _MAX_FLOAT, "at least 0"),
    "weight": (0, _MAX_FLOAT, "finite and at least 0"),
}
_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True, eq=False, repr=False)
class Games:
    """Finished games, one to a row, in the order of play. `read_games` returns them.

    The constructor validates every array, and raises `InvalidDataError` for an impossible value.

    Attributes:
        players: The unique names of the individual players.
        a: The first side of each row, white or at home, as an index into `side_names`. Without
            `teams`, those are the `players`.
        b: The second side.
        score: The first player's score: 1, 0.5 or 0, or any value between.
        count: The number of identical games that each row represents, if the source has counts.
        weight: Each row's weight in the likelihood, if the source has weights.
        neutral: True where neither side had the advantage, if the source says.
        time: The non-decreasing time of each game: days since 1970 if `dated`, else rounds.
        dated: Whether `time` is in calendar days.
        sided: False if `a` need not have moved first, so that no advantage can be estimated.
        unordered: A sentence on why the order of play is unknown, or None if it is known.
        unrated: Players whom the source's own rules leave unrated.
        columns: The source's columns, aligned with the rows, for features and clusters. Each is
            loaded when it is accessed.
        notes: What the reader used, assumed and dropped.
        margin: The first player's goals or points minus the second's, if the source says, with NaN
            where unknown. Its sign may disagree with `score`, as in tennis.
        fixtures: The source's unplayed games, if any: columns `a` and `b`, `date` and `neutral`
            where known, then the source's other columns.
        source_rows: Each game's position, from 0, among the rows of the concatenated sources.
        source_index: A label for each source row: a DataFrame's index, or else the position.
        named_sides: False if the source merely lists two players, with no home and away, white and
            black or venue. An advantage is then estimated only on request.
        schema: The `Schema` with which the source was parsed, if it was read from one.
        teams: The distinct sides of several players, if there are any. See `from_lineups`.

    Examples:
        >>> games = Games(["Ann", "Bob"], a=[0, 1], b=[1, 0], score=[1, 0.5], count=[3, 2])
        >>> len(games), games.total
        (2, 5)
    """

    players: "pd.Index[str]"
    a: Int32Array
    b: Int32Array
    score: FloatArray
    count: IntArray | None = None
    weight: FloatArray | None = None
    neutral: BoolArray | None = None
    time: FloatArray | None = None
    dated: bool = False
    sided: bool = True
    unordered: str | None = None
    unrated: tuple[str, ...] = ()
    columns: Columns = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    margin: FloatArray | None = None
    fixtures: pd.DataFrame | None = None
    source_rows: IntArray | None = None
    source_index: "pd.Index[Any] | None" = None
    named_sides: bool = True
    schema: Any = None  # Not typed, because this package does not import the reader.
    teams: Lineups | None = None

    def __post_init__(self) -> None:
        players: Any = self.players
        if not isinstance(players, pd.Index):
            object.__setattr__(self, "players", pd.Index(players))
        if not self.players.is_unique:
            duplicate = self.players[self.players.duplicated()][0]
            raise InvalidDataError(f"The player {format_value(duplicate)} is in players twice.")
        for name, dtype in _ROW_DTYPES.items():
            if (values := getattr(self, name)) is not None or name in ("a", "b", "score"):
                object.__setattr__(self, name, _convert_array(name, values, dtype, np.size(self.a)))
        if self.teams is not None:
            object.__setattr__(self, "teams", _validate_teams(self.teams, len(self.players)))
        max_index = self.side_count - 1
        index_range = 0, max_index, f"an index into players, from 0 to {max_index:,}"
        for name, valid_range in (dict.fromkeys("ab", index_range) | _VALID_RANGES).items():
            if (values := getattr(self, name)) is not None:
                _validate_range(name, values, *valid_range)
        if len(rows := self._find_self_play()):
            raise InvalidDataError(f"A player meets themselves in row {rows[0]}.")
        if self.time is not None and len(self):
            _validate_times(self.time)
        if self.margin is not None and np.isinf(self.margin).any():
            raise InvalidDataError("margin must be finite, or NaN where it is unknown.")
        if self.dated and self.time is None:
            raise InvalidDataError("Games that are dated need a time.")

    def _find_self_play(self) -> IntArray:
        """Return the rows that list a player twice."""
        if self.teams is None:
            return np.flatnonzero(self.a == self.b)
        rows = np.repeat(np.arange(len(self)), self.lineups.game_sizes)
        keys = np.sort(rows * len(self.players) + self.lineups.members)
        return rows[np.flatnonzero(keys[1:] == keys[:-1])]

    @staticmethod
    def from_lineups(
        a: Sequence[Sequence[str]], b: Sequence[Sequence[str]], score: ArrayLike, **fields: Any
    ) -> "Games":
        """Build games between sides of any size. The order within a side is ignored.

        Args:
            a: The names of the first side's players, for each game.
            b: The same for the second side.
            score: The first side's score in each game.
            **fields: Other attributes of `Games`, such as `time`.

        Returns:
            The games, with the players sorted by name.

        Raises:
            InvalidDataError: If a side is empty or is a string, or a game lists a player twice.

        Examples:
            >>> games = Games.from_lineups([["Bo", "Ann"], ["Cy"]], [["Cy"], ["Ann"]], [1, 0])
            >>> games.side_names[games.a].tolist()
            ['Ann & Bo', 'Cy']
        """
        if len(a) != len(b):
            raise InvalidDataError(f"a has {len(a):,} lineups, but b has {len(b):,}.")
        lineups = [lineup for game in zip(a, b, strict=True) for lineup in game]
        if any(isinstance(lineup, str) or not len(lineup) for lineup in lineups):
            raise InvalidDataError("Each lineup must be a list of at least one name.")
        names = pd.Index([name for lineup in lineups for name in lineup], dtype="str")
        players = names.unique().sort_values()
        members = players.get_indexer(names)
        sizes = np.fromiter(map(len, lineups), np.int64)
        sides, teams = encode_sides(Lineups.from_sizes(members, sizes), len(players))
        return Games(players, sides[::2], sides[1::2], np.asarray(score), teams=teams, **fields)

    def __reduce__(self) -> tuple[type["Games"], tuple[Any, ...]]:
        # Unpickling calls the constructor, which makes the arrays read-only again.
        return type(self), tuple(getattr(self, attribute.name) for attribute in fields(self))

    def __len__(self) -> int:
        """Return the number of rows."""
        return len(self.a)

    def __repr__(self) -> str:
        return f"<Games: {self.total:,} games among {len(self.players):,} players>"

    def _repr_html_(self) -> str:
        return ResultSummary(repr(self).strip("<>"), reader_notes=self.notes).render_html()

    @property
    def total(self) -> int:
        """The number of games, which exceeds the number of rows if the source has counts."""
        return len(self) if self.count is None else int(self.count.sum())

    @property
    def has_sides(self) -> bool:
        """Whether the source names a first mover or a home side in any game."""
        return self.sided and self.named_sides and (self.neutral is None or not self.neutral.all())

    @property
    def side_count(self) -> int:
        """The number of distinct sides, which are the players and any teams."""
        return len(self.players) + (0 if self.teams is None else len(self.teams.offsets) - 1)

    @cached_property
    def side_names(self) -> "pd.Index[str]":
        """The names that `a` and `b` index. Any teams follow the players, as in "Ann & Bo"."""
        if self.teams is None:
            return self.players
        names = self.players[self.teams.members].tolist()
        bounds = pairwise(self.teams.offsets.tolist())
        team_names = [MEMBER_SEPARATOR.join(names[start:stop]) for start, stop in bounds]
        return self.players.append(pd.Index(team_names, dtype=self.players.dtype))

    @cached_property
    def side_table(self) -> Lineups | None:
        """The members of each side, or None if there are no teams.

        :meta private:
        """
        return build_side_table(self.teams, len(self.players))

    @cached_property
    def lineups(self) -> Lineups:
        """The members of both sides of each row.

        :meta private:
        """
        return Lineups.from_sides(self.a, self.b, self.side_table)

    @property
    def has_unequal_sides(self) -> bool:
        """Whether the two sides of any game differ in size."""
        return self.teams is not None and bool(self.lineups.log_size_ratios.any())

    @property
    def mean_side_size(self) -> float:
        """The mean number of players on a side.

        :meta private:
        """
        return 1.0 if self.teams is None or not len(self) else float(self.lineups.sizes.mean())

    def reduce_by_player(self, function: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Combine a value for each side into one for each player, over all of the player's sides.

        :meta private:
        """
        reduced = values[: len(self.players)].copy()
        if self.teams is not None:
            team_values = np.repeat(values[len(self.players) :], self.teams.sizes)
            function.at(reduced, self.teams.members, team_values)
        return reduced

    def append_players(self, names: "pd.Index[str]") -> "Games":
        """Return the same games, with more players who play in none of them.

        :meta private:
        """
        a, b = (side + len(names) * (side >= len(self.players)) for side in (self.a, self.b))
        return replace(self, players=self.players.append(names), a=a, b=b)

    def take(self, rows: slice | NDArray[Any]) -> "Games":
        """Select rows.

        Args:
            rows: A slice, an array of positions or a boolean mask.

        Returns:
            Those rows, with the same `players`. If they are out of time order, `time` is None.
        """
        changes = {
            name: values[rows]
            for name in _ROW_DTYPES
            if (values := getattr(self, name)) is not None
        }
        if "time" in changes and not is_sorted(changes["time"]):
            changes |= {"time": None, "dated": False}
        return replace(self, **changes, columns=take_rows(self.columns, rows))

    def require_order(self) -> None:
        """Check that the order of play is known.

        Raises:
            NotEstimableError: If it is not.
        """
        if self.unordered:
            raise NotEstimableError(f"This method needs the order of play. {self.unordered}")

    def require_pairs(self, subject: str) -> None:
        """Check that every game has two players.

        Args:
            subject: The name of the method or feature that needs this, for the message.

        Raises:
            NotEstimableError: If there are teams.
        """
        if self.teams is not None:
            raise NotEstimableError(
                f"{subject} takes games of two players, but these have teams. For teams, use fit, "
                "elo, kalman or dynamic_regression."
            )

    def require_sides(self) -> None:
        """Check that `a` is the player who moved first or played at home.

        Raises:
            NotEstimableError: If `sided` is False.
        """
        if not self.sided:
            raise NotEstimableError(
                "An advantage needs to know who moved first or played at home, but these games do "
                "not say. A winner and a loser, or a player and an opponent, are not enough."
            )

    def to_frame(self) -> pd.DataFrame:
        """Convert the games to a DataFrame.

        Returns:
            Columns `a` and `b` with the sides' names, `score`, and whichever of `count`,
            `weight`, `neutral`, `margin` and `date` or `time` the games have.
        """
        frame = pd.DataFrame(
            {"a": self.side_names[self.a], "b": self.side_names[self.b], "score": self.score}
        )
        for name in ("count", "weight", "neutral", "margin"):
            if (values := getattr(self, name)) is not None:
                frame[name] = values
        if self.time is not None and self.dated:
            frame["date"] = convert_days_to_dates(self.time)
        elif self.time is not None:
            frame["time"] = self.time
        return frame


@runtime_checkable
class ArrowStreamExportable(Protocol):
    """A table with the Arrow PyCapsule stream interface, such as those of Polars and PyArrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type TableLike = pd.DataFrame | ArrowStreamExportable | Sequence[Sequence[Any] | Mapping[str, Any]]
type GamesLike = Games | TableLike


def convert_days_to_dates(days: FloatArray) -> pd.DatetimeIndex:
    """Return days since 1970 as dates, rounded to the second."""
    return pd.DatetimeIndex(np.rint(days * _SECONDS_PER_DAY).astype("M8[s]"))


def _convert_array(name: str, values: Any, dtype: type, row_count: int) -> NDArray[Any]:
    """Return a read-only array of `dtype`, or raise if the conversion would change a value."""
    try:
        original = np.asarray(values)
        with np.errstate(invalid="ignore"):
            array: NDArray[Any] = original.astype(dtype, copy=False)
    except TypeError, ValueError:
        raise InvalidDataError(f"{name} must contain numbers.") from None
    if original.shape != (row_count,):
        raise InvalidDataError(
            f"{name} must have one value for each of the {row_count:,} rows of a."
        )
    if array is not original and array.dtype.kind != "f" and not np.array_equal(array, original):
        expected = "True or False" if array.dtype == bool else "integers"
        raise InvalidDataError(f"{name} must contain {expected}.")
    return make_readonly(array)


def _validate_teams(teams: Lineups, player_count: int) -> Lineups:
    members, offsets = (np.asarray(array) for array in teams)
    sizes = np.diff(offsets)
    if offsets[0] != 0 or offsets[-1] != len(members) or (sizes < 2).any():
        raise InvalidDataError("teams must split its members into lineups of at least two.")
    _validate_range("teams", members, 0, player_count - 1, "indices into players")
    return Lineups.from_sizes(members, sizes)


def _validate_times(time: FloatArray) -> None:
    if not (is_sorted(time) and np.isfinite(time[[0, -1]]).all()):
        _validate_range("time", time, -_MAX_FLOAT, _MAX_FLOAT, "finite")
        row = np.argmax(time[1:] < time[:-1]) + 1
        raise InvalidDataError(f"time must never decrease, but does in row {row}.")


def _validate_range(
    name: str, values: NDArray[Any], minimum: float, maximum: float, expected: str
) -> None:
    if len(values) and not all(minimum <= x <= maximum for x in compute_range(values)):
        row = int(np.argmin((values >= minimum) & (values <= maximum)))
        raise InvalidDataError(f"{name} must be {expected}, but is {values[row]} in row {row}.")
