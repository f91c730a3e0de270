"""Sorting games into the order of play."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from elogit.arrays import FloatArray, IntArray, compute_range, is_sorted
from elogit.errors import format_count
from elogit.io.parsing.dates import DAYS_PER_YEAR, get_today
from elogit.io.parsing.rows import Rows
from elogit.io.schema import Schema
from elogit.option_format import format_option

_MIN_GAMES_BEFORE_GAP = 3


def sort_games(
    rows: Rows, sources: IntArray, schemas: Sequence[Schema], *, share_rounds: bool
) -> tuple[Rows, FloatArray | None, str | None]:
    """Sort finished games by time.

    Args:
        rows: The games of all the sources.
        sources: The index in `schemas` of each row's source.
        schemas: Each source's schema.
        share_rounds: Whether the sources cover the same rounds, as one file for each team does.

    Returns:
        The sorted rows; their times, if those are certain; and why the order is unknown, if it is.
    """
    if not rows.times:
        if rows.season is not None:
            keys = [key for key in (rows.stage, rows.season) if key is not None]
            rows = rows.take(np.lexsort(keys)).add_note("Sorted the games by season.")
        return rows, None, None
    starts = [0, *(np.flatnonzero(sources[1:] != sources[:-1]) + 1).tolist(), len(rows)]
    spans = [
        (slice(start, end), schemas[sources[start]].newest_first)
        for start, end in itertools.pairwise(starts)
    ]
    time, *other_times = rows.times.values()
    notes: list[str] = []
    if rows.time_unit != "day" and not share_rounds:
        time = _chain_rounds(time, [span for span, _ in spans], notes)
    if rows.time_unit == "day" and not other_times:
        _check_for_outlier(rows, sources, schemas)
    time, order = _sort_times(time, rows.stage, spans, notes)
    if undated_count := np.count_nonzero(np.isnan(time)):
        games = format_count(int(undated_count), "game")
        reason = f"The rows are not in date order, and no date is given for {games}."
        return rows, None, f"{reason} {describe_ignoring_dates()}"
    for other_time in other_times:
        reason = (
            "The dates do not show which number is the day. Say so with "
            f"{format_option('date_order', 'dmy')} or {format_option('date_order', 'mdy')}."
        )
        other_sorted, other_order = _sort_times(other_time, rows.stage, spans, [])
        if np.isnan(other_sorted).any() or not np.array_equal(
            np.asarray(order), np.asarray(other_order)
        ):
            return rows, None, reason
        notes.append(f"{reason} The order is the same either way, so only that is used.")
    rows = rows if order is None else rows.take(order)
    rows = replace(rows, notes=(*rows.notes, *dict.fromkeys(notes)))
    return rows, None if other_times or rows.time_unit == "order" else time, None


def describe_ignoring_dates() -> str:
    """Say how to use the order of the rows instead of their dates."""
    return f"To take the rows as they stand, name the date column in {format_option('ignore')}."


def _check_for_outlier(rows: Rows, sources: IntArray, schemas: Sequence[Schema]) -> None:
    """Raise for a date long after the rest, if it is in the future or the rest are close."""
    time, max_gap = rows.time, schemas[-1].max_gap * DAYS_PER_YEAR
    first, last = compute_range(time, skip_nan=True)
    if not last - first > max_gap:
        return
    days = time[np.append(True, time[1:] != time[:-1])]  # Consecutive rows often share a time.
    days = np.sort(pd.unique(np.floor(days[~np.isnan(days)])))
    if not len(gaps := np.flatnonzero(np.diff(days) > max_gap)):
        return
    before, after = days[gaps[-1]], days[gaps[-1] + 1]
    is_late = time >= after
    is_lone = after == days[-1] and after - before > 3 * (before - days[0])
    late_count = int(is_late.sum())
    if after > get_today() + 1 or (
        is_lone and len(rows) >= late_count * (1 + _MIN_GAMES_BEFORE_GAP)
    ):
        years = int((after - before) / DAYS_PER_YEAR)
        cause = f"That is {years} years after the previous date. Correct it, if it is a typo."
        date_column = schemas[sources[is_late.argmax()]].date[0]
        rows.raise_if_any(is_late, date_column, cause, {"max_gap": years + 1})


def _chain_rounds(rounds: FloatArray, spans: list[slice], notes: list[str]) -> FloatArray:
    """Return rounds that continue from one source to the next, if they restart."""
    distinct = [np.unique(rounds[span]) for span in spans] if len(spans) > 1 else []
    if not distinct or len(np.unique(np.concatenate(distinct))) == sum(map(len, distinct)):
        return rounds
    notes.append("The rounds restart, so the files follow one another in the order given.")
    rounds, last = rounds.copy(), np.fmin.reduce(distinct[0]) - 1
    for span in spans:
        rounds[span] += last + 1 - np.fmin.reduce(rounds[span])
        last = np.fmax.reduce(rounds[span])
    return rounds


def _sort_times(
    time: FloatArray, stage: FloatArray | None, spans: list[tuple[slice, bool]], notes: list[str]
) -> tuple[FloatArray, IntArray | None]:
    """Return the sorted times and a stable sort order, which is None if no row moves."""
    is_reversed = any(newest_first for _, newest_first in spans)
    if stage is None and not is_reversed and is_sorted(time):
        return time, None
    time, order = time.copy(), np.arange(len(time))
    for span, newest_first in spans:
        if (is_missing := np.isnan(time[span])).any():
            steps = np.diff(time[span][~is_missing])
            if (steps >= 0).all() or (steps <= 0).all():
                time[span] = pd.Series(time[span]).ffill().bfill()
                games = format_count(int(is_missing.sum()), "game")
                notes.append(f"Gave {games} with no date that of the nearest dated row above.")
        if newest_first:
            notes.append("The newest game comes first, so the rows are read from the bottom up.")
            order[span] = order[span][::-1].copy()
    time = time[order]
    if is_unsorted := bool((time[1:] < time[:-1]).any()):
        notes.append("Sorted the games by date.")
    if is_unsorted or stage is not None:
        by_time = np.lexsort((time,) if stage is None else (stage[order], time))
        time, order = time[by_time], order[by_time]
    return time, order if (np.diff(order) != 1).any() else None
