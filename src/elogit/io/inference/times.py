"""Inferring which columns say when each game was played."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from elogit.arrays import FloatArray, is_sorted
from elogit.errors import InvalidDataError
from elogit.games.cells import is_number
from elogit.games.columns import normalize_header
from elogit.io.inference.headers import Headers, Pair
from elogit.io.options import ReaderOptions
from elogit.io.parsing.dates import (
    FINAL,
    SEMI_FINAL,
    detect_date_format,
    parse_date_parts,
    parse_seasons,
    parse_stages,
    parse_time_column,
    parse_time_of_day,
)
from elogit.io.parsing.rows import Rows, get_first_value, get_numbers, get_sample
from elogit.io.schema import CALENDAR_FORMATS, Schema

# The headers that plainly hold the date of play, in order of priority.
_DATE_HEADERS = (
    *("datetime", "utcdate", "dateutc", "date", "(game|match|fight|bout)date(s|time|utc|est)?"),
    *("dateplayed|playdate|played(at|on)", "timestamp|tstamp", "kickoff(time)?"),
    *("starttime|startdate", "createdat", "(tourney|tournament|event|schedule)date"),
    "datum|fecha|data|dates|gameday|yyyymmdd|ddmmyyyy|дата|日期|日付",
)
_TIME_OF_DAY_HEADERS = "time kickoff gametime starttime matchtime startet start".split()
_DATE_LIKE = re.compile(
    r"(19|20|18)[0-9]{2}[-/. ]+\w+[-/. ]+[0-9]|[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{4}"
    r"|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}|[0-9]{2}[-.][0-9]{2}[-.][0-9]{2}|[0-9]{4}年"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*[0-9]{2}|^(18|19|20)[0-9]{6}$"
)
_OTHER_DATE_HEADER = re.compile(
    r"(?i)birth|born|dob|updat|modif|scrap|retriev|export|download|releas|regist|join|debut"
    r"|id$|version|record|rank|rating|found|establish|expir"
)
_TIME_HEADER = re.compile(r"(?i)time|dat[eau]|day|epoch|when|start|end|played|(\b|_)(ts|at)$")
_MAX_ROUNDS = 100_000
_MAX_BOUT_ROUND = 5 / 24  # Five minutes, if read as hours.

type Fields = dict[str, Any]


def infer_times(
    rows: Rows, schema: Schema, headers: Headers, players: Pair, options: ReaderOptions
) -> Fields:
    """Return the schema's fields for dates, rounds and seasons."""
    if name := options.get("date"):
        return _describe_column(rows, schema, headers, rows.resolve_header(name))
    for header in _list_date_headers(rows, headers):
        fields = _describe_column(rows, schema, headers, header)
        if normalize_header(header) == "utcdate":
            fields["fallback_date"] = headers.find_first("date")
        return fields
    parts = list(filter(None, map(headers.find_first, ("year", "month", "day"))))
    if len(parts) == 3 and not np.isnan((days := parse_date_parts(rows, tuple(parts)))[0]):
        return {"date": parts, "newest_first": _is_descending(days)}
    for header in _list_other_dates(rows, headers, players):
        return _describe_column(rows, schema, headers, header) | {"sorted_by_date": True}
    return _infer_rounds(rows, headers) or _infer_seasons(rows, headers)


def share_date_order(schemas: Sequence[Schema]) -> str | None:
    """Return the date order that some sources show, if they agree, for use in the others."""
    orders = {schema.date_order for schema in schemas} - {None}
    return orders.pop() if len(orders) == 1 else None


def _list_date_headers(rows: Rows, headers: Headers) -> Iterator[str]:
    """Yield the columns whose headers plainly hold the date, unless they hold no date."""
    for header in filter(None, map(headers.find_first, _DATE_HEADERS)):
        first = get_first_value(rows, header)
        is_time_of_day = re.fullmatch(r"\d\d?:\d\d.{0,12}", first)
        is_ambiguous_header = normalize_header(header) in ("data", "gameday")
        if is_ambiguous_header and not _DATE_LIKE.search(first[:40]):
            continue
        is_unknown_utc = first.startswith("??") and normalize_header(header) == "utcdate"
        if first and not (is_time_of_day or is_unknown_utc):
            yield header


def _list_other_dates(rows: Rows, headers: Headers, players: Pair) -> Iterator[str]:
    """Yield the columns whose first value is a date, unless the header says whose it is."""
    candidates = []
    for header in headers.find_all(".*"):
        words = set(map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", header)))
        is_excluded = words & set(players.affixes) or _OTHER_DATE_HEADER.search(header)
        if header not in players.headers and not is_excluded:
            candidates.append(header)
    for header in sorted(candidates, key=lambda header: "creat" in header.lower()):
        sample = get_sample(rows, header, 20)
        first = next(filter(None, sample), "")
        if not (
            _DATE_LIKE.search(first[:40]) or (is_number(first) and _TIME_HEADER.search(header))
        ):
            continue
        first_row = rows.take(np.array([sample.index(first)]))
        if (date_format := detect_date_format(first_row, header)) in CALENDAR_FORMATS:
            try:
                parse_time_column(first_row, header, date_format, None)
            except InvalidDataError:
                continue
            yield header


def _describe_column(rows: Rows, schema: Schema, headers: Headers, header: str) -> Fields:
    date_format = detect_date_format(rows, header)
    times = parse_time_column(rows, header, date_format, schema.date_order)
    (date_order, time), *other_orders = times.items()
    fields: Fields = {"date": header, "date_format": date_format}
    if date_order and not other_orders:
        fields["date_order"] = date_order
    if date_format not in CALENDAR_FORMATS:
        if np.fmax.reduce(time) - np.fmin.reduce(time) > max(_MAX_ROUNDS, 10 * len(time)):
            fields["date_format"] = "order"
        return fields | {"newest_first": _is_descending(time[~rows.is_fixture])}
    if clock := _find_time_of_day(rows, headers, header, time):
        fields["time_of_day"] = clock
        time = time + np.nan_to_num(parse_time_of_day(rows, clock))
    stage = headers.find_first("round", "stage", "roundname")
    if stage and not is_number(get_first_value(rows, stage)):
        ranks = parse_stages(rows, stage)  # A knockout with one date is ordered by round.
        if np.isin(time[ranks == FINAL], time[ranks == SEMI_FINAL]).any():
            fields["stage"] = stage
    played = time[~rows.is_fixture] if rows.is_fixture.any() else time
    return fields | {"newest_first": _is_descending(played)}


def _is_descending(time: FloatArray) -> bool:
    if is_sorted(time):
        return False
    steps = np.diff(time[~np.isnan(time)])
    return bool(np.count_nonzero(steps < 0) > 3 * np.count_nonzero(steps > 0))


def _find_time_of_day(rows: Rows, headers: Headers, date: str, days: FloatArray) -> str | None:
    is_utc = normalize_header(date) == "utcdate"
    header = headers.find_first(*(["utctime"] if is_utc else _TIME_OF_DAY_HEADERS))
    if header is None or header == date or ":" not in get_first_value(rows, header):
        return None
    fraction = parse_time_of_day(rows, header)
    is_timed = (fraction < 1) | rows.is_fixture | (is_utc & np.isnan(days))
    is_duration = "round" in headers.by_key and np.mean(fraction <= _MAX_BOUT_ROUND) > 0.5
    if normalize_header(header) == "time" and is_duration:
        return None
    return header if is_timed.all() and not (np.floor(days) < days).any() else None


def _infer_rounds(rows: Rows, headers: Headers) -> Fields:
    """Use rounds as the times if they run in one direction. A duration or a restart does not."""
    header = headers.find_first("time", "period", "round")
    if header is None:
        return {}
    rounds, key = get_numbers(rows, header)[0], normalize_header(header)
    steps = np.diff(rounds)
    if np.isnan(rounds).any() or ((steps < 0).any() and (steps > 0).any()):
        return {}
    if key == "time" and not steps.any():
        return {}
    date_format, is_descending = "round", bool((steps < 0).any())
    sizes, counts = np.unique(rounds, return_counts=True)
    if key == "round" and sizes[0] >= 1 and not (np.log2(sizes) % 1).any():
        is_halving = counts[-1] > counts[0] and (counts <= sizes).all()
        if sum((is_halving, sizes[-1] >= 4, is_descending)) >= 2:  # 8, 4, then 2 players remain.
            date_format, is_descending = "knockout", bool((steps > 0).any())
    if sizes[-1] - sizes[0] > max(_MAX_ROUNDS, 10 * len(rounds)):
        date_format = "order"
    fields = {"date": header, "date_format": date_format, "newest_first": is_descending}
    return fields | {"sorted_by_date": True}


def _infer_seasons(rows: Rows, headers: Headers) -> Fields:
    """Sort by season if the seasons are out of order, and within each by round."""
    if (header := headers.find_first("season", "year")) is None:
        return {}
    seasons = parse_seasons(rows, header)
    if np.isnan(seasons).any() or not (np.diff(seasons) < 0).any():
        return {}
    if stage := headers.find_first("round", "week", "matchday"):
        final_count = np.count_nonzero(parse_stages(rows, stage) == FINAL)
        is_numbered = not np.isnan(get_numbers(rows, stage)[0]).any()
        if is_numbered or 0 < final_count <= len(np.unique(seasons)):
            return {"season": header, "stage": stage}
    return {"season": header}
