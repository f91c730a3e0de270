"""Parsing one table: its players, outcomes, times, venues, counts and weights."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from elogit.arrays import BoolArray, FloatArray
from elogit.errors import format_value, format_values
from elogit.games.cells import FALSE_VALUES, MISSING_VALUES, TRUE_VALUES
from elogit.io.parsing.conditions import evaluate_condition, is_condition, parse_condition
from elogit.io.parsing.dates import (
    parse_date_parts,
    parse_seasons,
    parse_stages,
    parse_time_column,
    parse_time_of_day,
)
from elogit.io.parsing.outcome_columns import parse_flags
from elogit.io.parsing.outcomes import MAX_COUNT, describe_outcome, parse_counts, parse_scores
from elogit.io.parsing.players import parse_players
from elogit.io.parsing.rows import (
    NoGamesError,
    Rows,
    get_labels,
    get_numbers,
    memoize,
)
from elogit.io.schema import CALENDAR_FORMATS, Schema
from elogit.option_format import format_option

VENUES = {
    **dict.fromkeys(("home", "h", "vs", "vs.", *TRUE_VALUES, *MISSING_VALUES), "home"),
    **dict.fromkeys(("away", "a", "@", "at", "road", *FALSE_VALUES), "away"),
    **dict.fromkeys(("neutral", "n"), "neutral"),
}


def parse_rows(rows: Rows, schema: Schema) -> Rows:
    """Return one table's games and fixtures, in the order of its rows."""
    if not len(rows):
        raise NoGamesError(f"{rows.table.name} holds no games.")
    rows = parse_scores(parse_players(rows, schema), schema)
    fields = _parse_times(rows, schema) | _parse_venues(rows, schema)
    if schema.count and rows.count is None:
        fields["count"] = count = parse_counts(rows, schema.count)
        rows.raise_if_any(np.isnan(count), schema.count, "A game with a result needs its count.")
    if schema.weight:
        fields["weight"] = weight = get_numbers(rows, schema.weight)[0]
        cause = f"A weight is a number from 0 to {MAX_COUNT:,.0f}, with no thousands separator."
        is_invalid = ~((weight >= 0) & (weight <= MAX_COUNT))
        rows.raise_if_any(is_invalid, schema.weight, cause, {"ignore": [schema.weight]})
    rows = replace(rows, **fields)
    for name in ("count", "weight"):
        if (values := getattr(rows, name)) is not None:
            rows = rows.drop((values == 0) & ~rows.is_fixture, f"with a {name} of 0")
    if rows.count is not None and (rows.count[~rows.is_fixture] == 1).all():
        rows = replace(rows, count=None) if np.diff(rows.source_rows).all() else rows
    if schema.neutral and rows.neutral is not None and not rows.neutral.any():
        is_by_condition = any(is_condition(text, rows) for text in schema.neutral)
        rows = rows.add_note("No row is marked as neutral.") if is_by_condition else rows
    return rows


def describe_schema(schema: Schema) -> list[str]:
    """Return a phrase for each role that a schema gives to columns."""
    role = "winner and loser" if schema.sides == "winner" else "players"
    sides = " against ".join(map(format_values, schema.lineups or [schema.players]))
    if schema.lineup_separator:
        sides += f" (split at {format_value(schema.lineup_separator)})"
    phrases = [f"{role} {sides}", *map(describe_outcome, schema.outcomes)]
    if schema.shape == "player":
        phrases.append(f"game {format_value(schema.game_id)}")
    for name, header in (
        ("count", schema.count),
        ("weight", schema.weight),
        ("venue", schema.venue),
    ):
        phrases += [f"{name} {format_value(header)}"] * (header is not None)
    if schema.neutral:
        phrases.append(f"neutral venue {format_values(schema.neutral)}")
    if schema.date:
        role = "date" if schema.date_format in CALENDAR_FORMATS else "order of play"
        detail = schema.date_order if schema.date_format == "text" else schema.date_format
        phrases.append(
            f"{role} {format_values(schema.date)}{f' ({detail})' * (detail not in (None, 'round'))}"
            + f" at {format_value(schema.time_of_day)}" * (schema.time_of_day is not None)
        )
    for name, header in (("season", schema.season), ("round", schema.stage)):
        phrases += [f"{name} {format_value(header)}"] * (header is not None)
    return phrases


@memoize
def parse_venues(rows: Rows, name: str) -> tuple[BoolArray, BoolArray, BoolArray]:
    """Return where the first player was away, where the venue was neutral, and where it is invalid.

    A cell may also be a matchup, such as "A @ B" or "A vs. B".
    """
    codes, texts = get_labels(rows, name)
    words = (re.sub(r"^.+ (@|at|vs\.?) .+$", r"\1", text) for text in texts.tolist())
    venues = np.array([VENUES.get(word, "") for word in words])
    if (texts == "n").any() and texts.isin(TRUE_VALUES).any():  # N means no, beside Y.
        venues[texts == "n"] = "away"
    return (venues == "away")[codes], (venues == "neutral")[codes], (venues == "")[codes]


def _parse_venues(rows: Rows, schema: Schema) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if schema.venue is not None:
        is_away, is_neutral, is_invalid = parse_venues(rows, schema.venue)
        cause = "A venue is home, away or neutral."
        rows.raise_if_any(is_invalid, schema.venue, cause, {"ignore": [schema.venue]})
        if rows.game_id is not None:  # A game in which both players are away is neutral.
            is_neutral = is_neutral | (np.bincount(rows.game_id, is_away) == 2)[rows.game_id]
        fields = {"neutral": is_neutral} if is_neutral.any() else {}
        fields |= {} if schema.sides in ("home", "winner") else {"is_away": is_away}
    for text in schema.neutral:
        if is_condition(text, rows):
            is_neutral = evaluate_condition(rows, parse_condition(text), schema.date_order)
        else:
            is_neutral, is_invalid = parse_flags(rows, text)
            if is_invalid.any() and not (venues := parse_venues(rows, text))[2].any():
                is_neutral, is_invalid = venues[1:]
            example = format_option("neutral", f"{text}=WORD")
            cause = f"A flag is true, yes or 1, or false, no, 0 or empty. Otherwise use {example}."
            rows.raise_if_any(is_invalid, text, cause)
        fields["neutral"] = fields.get("neutral", False) | is_neutral
    return fields


def _parse_times(rows: Rows, schema: Schema) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if schema.stage:
        fields["stage"] = parse_stages(rows, schema.stage)
    if schema.season:
        fields["season"] = season = parse_seasons(rows, schema.season)
        rows.raise_if_any(np.isnan(season), schema.season, "A season starts with a year.")
    if not schema.date:
        return fields
    name, date_format = schema.date[0], schema.date_format
    if len(schema.date) > 1:
        times = {"": parse_date_parts(rows, schema.date)}
    else:
        times = parse_time_column(rows, name, date_format, schema.date_order)
    if (
        schema.fallback_date in rows.table.columns
        and np.isnan(time := next(iter(times.values()))).any()
    ):
        fallback = parse_time_column(
            rows, str(schema.fallback_date), date_format, schema.date_order
        )
        times = {order: np.where(np.isnan(time), x, time) for order, x in fallback.items()}
    if all(np.isnan(time[0]) and np.isnan(time).all() for time in times.values()):
        return fields
    if schema.time_of_day:
        fraction = np.nan_to_num(parse_time_of_day(rows, schema.time_of_day))
        times = {order: days + fraction for order, days in times.items()}
    if schema.sorted_by_date:
        times = _require_monotonic(rows, name, times)
    unit = {"order": "order"}.get(
        date_format, "day" if date_format in CALENDAR_FORMATS else "round"
    )
    return fields | {"times": times, "time_unit": unit}


def _require_monotonic(
    rows: Rows, name: str, times: dict[str, FloatArray]
) -> dict[str, FloatArray]:
    """Return the times if they run in one direction under some date order, or else raise."""
    is_reversal = np.zeros(len(rows), bool)
    for time in times.values():
        indices = np.flatnonzero(~np.isnan(time) & ~rows.is_fixture)
        steps = np.sign(np.diff(time[indices]))
        is_reversal = np.zeros(len(rows), bool)
        is_reversal[indices[1:]] = steps * steps[steps != 0][:1].sum() < 0
        if not is_reversal.any():
            return times
    cause = "The rows are not in this column's order, so it may not be the time of play."
    rows.raise_if_any(is_reversal, name, cause, {"date": name}, {"ignore": [name]})
    return times
