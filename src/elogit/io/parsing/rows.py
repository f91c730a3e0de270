"""`Rows`: a table's remaining rows, with the values parsed so far."""

import functools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Concatenate, Self, override

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elogit.arrays import BoolArray, FloatArray, Int32Array, IntArray, compute_range
from elogit.errors import (
    InvalidDataError,
    format_count,
    format_value,
    format_values,
    suggest_name,
)
from elogit.games.cells import (
    MISSING_VALUES,
    factorize_normalized,
    normalize_cell,
    parse_numbers,
)
from elogit.games.columns import Column, find_column, take_rows
from elogit.io.formats.table import Table
from elogit.io.options import ChoiceRequiredError, ReaderOptions

SAMPLE_SIZE = 100
ROW_ARRAYS = (
    *("source_rows", "a", "b", "score", "margin", "count", "weight"),
    *("neutral", "is_away", "game_id", "season", "stage"),
)
"""The fields of `Rows` that hold one value for each row."""


class NoGamesError(InvalidDataError):
    """A source is valid but holds no game, which is acceptable in one of several."""


class MissingColumnError(InvalidDataError):
    """A schema or an option names a column that the table lacks."""


@dataclass(frozen=True)
class RowNote:
    """A note on some rows. Their count replaces the braces in `template`."""

    template: str
    count: int
    row_noun: str
    first_row: str

    def __str__(self) -> str:
        text = self.template.replace("{}", format_count(self.count, self.row_noun), 1)
        return f"{text} ({'the first is ' * (self.count > 1)}{self.first_row})."


@dataclass(frozen=True, eq=False)
class JoinedTable(Table):
    """Several tables, concatenated. `index` holds each row's position among all their rows."""

    parts: tuple[Table, ...] = ()

    def locate(self, row: int) -> tuple[Table, int]:
        """Return the table that a row came from, and its position there."""
        starts = np.cumsum([0, *map(len, self.parts)])
        part = int(np.searchsorted(starts, self.index[row], "right")) - 1
        return self.parts[part], int(self.index[row] - starts[part])

    @override
    def build_error(self, row: int, cause: str) -> InvalidDataError:
        table, position = self.locate(row)
        return table.build_error(position, cause)


def memoize[**Parameters, Result](
    function: Callable[Concatenate["Rows", Parameters], Result],
) -> Callable[Concatenate["Rows", Parameters], Result]:
    """Cache a pure function's results on its `Rows`, so that inference and parsing share work."""

    @functools.wraps(function)
    def wrapper(rows: Rows, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        key = function, args, tuple(kwargs.items())
        if key not in rows.cache:
            rows.cache[key] = function(rows, *args, **kwargs)
        result: Result = rows.cache[key]
        return result

    return wrapper


@dataclass(frozen=True, eq=False)
class Rows:
    """Immutable rows. Each parsing step returns new ones, and `drop` counts those that it removes.

    Attributes:
        table: The cells of the rows.
        source_rows: Each row's position in its source.
        notes: What was assumed and dropped.
        names: The players, which `a` and `b` index.
        score: The first player's score, or NaN for a fixture. The other arrays that are not listed
            here are as in `Games`.
        is_away: Where the first player was away.
        game_id: A code that the rows of one game share.
        season: The sort key of undated games.
        stage: The sort key within a date or a season.
        times: Each row's time, for every date order that fits; keyed by "" if none is needed.
        time_unit: "day", "round", or "order" for numbers that only order the games.
    """

    table: Table
    source_rows: IntArray
    notes: tuple[str | RowNote, ...] = ()
    names: "pd.Index[str]" = field(default_factory=lambda: pd.Index([], dtype="str"))
    a: Int32Array = field(default_factory=lambda: np.empty(0, np.int32))
    b: Int32Array = field(default_factory=lambda: np.empty(0, np.int32))
    score: FloatArray = field(default_factory=lambda: np.empty(0))
    margin: FloatArray | None = None
    count: FloatArray | None = None
    weight: FloatArray | None = None
    neutral: BoolArray | None = None
    is_away: BoolArray | None = None
    game_id: IntArray | None = None
    season: FloatArray | None = None
    stage: FloatArray | None = None
    times: Mapping[str, FloatArray] = field(default_factory=dict)
    time_unit: str | None = None
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False)
    # The last `score` that was tested for NaN, and the result. `replace` shares the list.
    _fixture_cache: list[NDArray[Any]] = field(default_factory=list)

    @classmethod
    def from_table(cls, table: Table) -> Self:
        """Return all the rows of a table, with nothing parsed."""
        return cls(table, np.arange(len(table)), table.notes)

    def __len__(self) -> int:
        return len(self.source_rows)

    @functools.cached_property
    def is_fixture(self) -> BoolArray:
        """Which rows have no result yet. None does until the outcomes are parsed."""
        if not len(self.score):
            return np.zeros(len(self), bool)
        if not self._fixture_cache or self._fixture_cache[0] is not self.score:
            self._fixture_cache[:] = self.score, np.isnan(self.score)
        return self._fixture_cache[1]

    @property
    def time(self) -> FloatArray:
        """Each row's time, in the first date order that fits."""
        return next(iter(self.times.values()))

    def take(self, indices: NDArray[Any]) -> Self:
        """Select, repeat or reorder the rows."""
        arrays = {name: getattr(self, name) for name in ROW_ARRAYS}
        taken = {name: x[indices] for name, x in arrays.items() if x is not None and len(x)}
        times = {order: values[indices] for order, values in self.times.items()}
        return replace(self, **taken, table=self.table.take(indices), times=times)

    def add_note(self, note: str, mask: BoolArray | None = None) -> Self:
        """Add a note. With a `mask`, it counts those rows, and is omitted if there are none."""
        if mask is None:
            return replace(self, notes=(*self.notes, note))
        if not (count := int(np.count_nonzero(mask))):
            return self
        table, row, prefix = self.table, int(mask.argmax()), ""
        if isinstance(table, JoinedTable):
            table, row = table.locate(row)
            prefix = f"{table.name}, "
        noun = table.row_noun
        first_row = f"{prefix}{noun} {table.index[row]}"
        return replace(self, notes=(*self.notes, RowNote(note, count, noun, first_row)))

    def drop(self, mask: BoolArray, reason: str) -> Self:
        """Remove some rows, with a note of how many and why."""
        if not mask.any():
            return self
        rows = self.add_note(f"Left out {{}} {reason}", mask)
        if mask.all():
            raise NoGamesError(rows.describe_no_games())
        return rows.take(np.flatnonzero(~mask))

    def describe_no_games(self) -> str:
        """Say that the source has no games, and why."""
        return " ".join([f"{self.table.name} holds no games to rate.", *map(str, self.notes)])

    def remap_players(self, codes: NDArray[Any], names: "pd.Index[str]") -> Self:
        """Give player `i` the index `codes[i]` in `names`."""
        codes = codes.astype(np.int32)
        return replace(self, a=codes[self.a], b=codes[self.b], names=names)

    def drop_unused_names(self) -> Self:
        """Remove the players who are in none of the rows."""
        is_used = np.zeros(len(self.names), bool)
        is_used[self.a] = is_used[self.b] = True
        if is_used.all():
            return self
        return self.remap_players(np.cumsum(is_used) - 1, self.names[is_used])

    def resolve_header(self, name: str) -> str:
        """Return the header that `name` means, ignoring case and punctuation."""
        headers = self.table.columns
        if (header := name if name in headers else find_column(name, headers)) is None:
            hint = suggest_name(name, headers) or f" There are {format_values(headers)}."
            raise MissingColumnError(
                f"{self.table.name}: there is no column {format_value(name)}.{hint}"
            )
        return header

    def get_column(self, name: str) -> Column:
        """Return a column by name."""
        return self.table.columns[self.resolve_header(name)]

    def format_examples(self, name: str, max_count: int = 8) -> str:
        """Return some of a column's distinct values, for a message."""
        values = self.get_column(name).astype("str").dropna().unique()
        return format_values(values[: max_count + 1], max_count)

    def raise_if_any(
        self, is_invalid: BoolArray, name: str, cause: str, *candidates: ReaderOptions
    ) -> None:
        """Raise for the first invalid cell of a column, unless it is in a fixture's row.

        Args:
            is_invalid: Which rows are invalid.
            name: The column.
            cause: What is wrong, or what is accepted.
            *candidates: Options that may settle the error.
        """
        if not is_invalid.any() or not (is_invalid := is_invalid & ~self.is_fixture).any():
            return
        row, other_count = int(is_invalid.argmax()), int(is_invalid.sum()) - 1
        cell = self.get_column(name).iloc[row : row + 1]
        (value,) = cell.tolist()
        content = "is empty" if cell.hasnans or not str(value) else f"holds {format_value(value)}"
        if other_count:
            noun = f"more {self.table.row_noun}"
            cause += f" The same goes for {format_count(other_count, noun)}."
        error = self.table.build_error(row, f"column {format_value(name)} {content}. {cause}")
        raise ChoiceRequiredError(str(error), *candidates) if candidates else error


@memoize
def get_sample(rows: Rows, name: str, size: int = SAMPLE_SIZE) -> list[str]:
    """Return a column's first cells, normalized, with "" for a missing value."""
    cells = take_rows(rows.table.columns, slice(size))[rows.resolve_header(name)]
    texts = (normalize_cell(None if cell is pd.NA else cell) for cell in cells.tolist())
    return ["" if text in MISSING_VALUES else text for text in texts]


@memoize
def get_labels(rows: Rows, name: str) -> tuple[Int32Array, Column]:
    """Return a code for each cell, and the normalized text of each code."""
    return factorize_normalized(rows.get_column(name))


@memoize
def get_numbers(rows: Rows, name: str, *, integer: bool = False) -> tuple[FloatArray, BoolArray]:
    """Return each cell's number or NaN, and which cells are neither numbers nor missing."""
    return parse_numbers(rows.get_column(name), integer=integer)


@memoize
def has_only_scores(rows: Rows, name: str) -> bool:
    """Return whether every number in a column is from 0 to 1."""
    minimum, maximum = compute_range(get_numbers(rows, name)[0], skip_nan=True)
    return not (minimum < 0 or maximum > 1)


def get_first_value(rows: Rows, name: str) -> str:
    """Return a column's first normalized value that is not missing, or ""."""
    if value := next(filter(None, get_sample(rows, name)), ""):
        return value
    codes, texts = get_labels(rows, name)
    is_present = ~texts.isin(MISSING_VALUES).to_numpy()[codes]
    return str(texts.iloc[codes[is_present.argmax()]]) if is_present.any() else ""
