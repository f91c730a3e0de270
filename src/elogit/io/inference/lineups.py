"""Inferring lineups: from a column for each member, or from names such as "Ann & Bo"."""

import itertools
import re

import numpy as np
import pandas as pd

from elogit.games.affixes import SIDE_AFFIXES, WINNER_AFFIXES
from elogit.games.cells import is_number
from elogit.games.columns import normalize_header
from elogit.io.inference.headers import GOALS_STEM, Headers, Pair
from elogit.io.inference.suggestions import explain_extra_players
from elogit.io.options import ChoiceRequiredError, ReaderOptions
from elogit.io.parsing.lineups import split_members
from elogit.io.parsing.rows import Rows, get_first_value
from elogit.io.parsing.sides import PLAYER_NOUN, find_affixes, swap_affix

type LineupColumns = tuple[tuple[str, ...], ...]

_MEMBER = re.compile(
    "(.+?)(?:player|member|p)?"
    "([1-9]|(?<=[0-9])[a-e]|front|back|offen[sc]e|defen[sc]e|attack(?:er)?|defender|goalie)(?:name)?"
)

_SEPARATORS = {"&": "&", " + ": "+", "/": "/", " and ": " and "}


def is_winner_and_loser(headers: tuple[str, str]) -> bool:
    """Return whether headers differ as `winner1` and `loser1`, or `win_back` and `lose_back`."""
    first, second = map(normalize_header, headers)
    return any(second in swap_affix(first, x, ".*") for x in (*WINNER_AFFIXES, ("win", "lose")))


def find_member_columns(rows: Rows, headers: Headers) -> LineupColumns | None:
    """Return two sides' columns such as `red_1`, `red_2` and `blue_1`, `blue_2`."""
    groups: dict[str, dict[str, str]] = {}
    for key, (header, *_) in headers.by_key.items():
        if (match := _MEMBER.fullmatch(key)) and not is_number(get_first_value(rows, header)):
            groups.setdefault(match[1], {})[match[2]] = header
    sides = [group for group in groups.values() if len(group) > 1]
    for first, second in ((x, y) for x in sides for y in sides if x is not y):
        if first.keys() != second.keys():
            continue
        columns = tuple(first.values()), tuple(second[member] for member in first)
        pair = columns[0][0], columns[1][0]
        if is_winner_and_loser(pair):
            return columns
        affixes = find_affixes(pair)
        is_in_order = headers.is_left_to_right(pair)
        if affixes in SIDE_AFFIXES and (is_in_order or affixes != ("red", "blue")):
            return columns
        has_goals = headers.find_pairs([affixes], GOALS_STEM)
        if (
            is_in_order
            and has_goals
            and (affixes[::-1] not in SIDE_AFFIXES or affixes[0] == "blue")
        ):
            return columns
    return None


def find_partner_columns(rows: Rows, headers: Headers, pair: Pair) -> LineupColumns | None:
    """Return each player with their partners, such as `partner1` or `winner2`.

    Raises:
        AmbiguousDataError: If other columns name players whose sides are not plain.
    """
    keys = [normalize_header(header) for header in pair.headers]
    third = {"1": "3", "0": "2", "a": "c", "one": "three"}.get(pair.affixes[0])
    numbered = swap_affix(keys[0], (pair.affixes[0], third), ".+") if third else []
    side = f"({'|'.join(map(re.escape, (*keys, *pair.affixes)))}|[0-9]|{PLAYER_NOUN}){{0,2}}"
    partners = f"({'|'.join(map(re.escape, keys))})[2-9b]|{side}s?(partner|teammate){side}(name)?"

    def find_names(pattern: str) -> list[str]:
        found = [x for x in headers.find_all(pattern) if x not in pair.headers]
        is_numeric = bool(found) and is_number(get_first_value(rows, pair.headers[0]))
        values = ((header, get_first_value(rows, header)) for header in found)
        return [header for header, value in values if value and is_number(value) == is_numeric]

    if numbered and find_names("|".join(map(re.escape, numbered))):
        pattern = re.escape(keys[0]).replace(pair.affixes[0], "[0-9]", 1)
        extra = find_names("|".join([pattern, *map(re.escape, numbered)]))
        raise explain_extra_players(rows, [x for x in headers.all if x in (*pair.headers, *extra)])
    if not (extra := find_names(partners)):
        return None
    members = [
        (first, second)
        for first, second in itertools.permutations(extra, 2)
        if normalize_header(second) in swap_affix(normalize_header(first), pair.affixes, ".*")
    ]
    if sorted(itertools.chain(*members)) == sorted(extra):
        return tuple(zip(pair.headers, *members, strict=True))
    raise explain_extra_players(rows, [x for x in headers.all if x in (*pair.headers, *extra)])


def infer_separator(rows: Rows, players: tuple[str, str]) -> str | None:
    """Return "&" if the first game is between joined names. Raise if only later rows suggest it."""
    names = rows.names
    if not names.str.contains("|".join(map(re.escape, _SEPARATORS))).any():
        return None
    is_exported_frame = rows.table.format == "memory" and players == ("a", "b")  # `to_frame`.
    for written, separator in _SEPARATORS.items():
        joined = names[names.str.contains(written, regex=False)]
        members, lineup_indices = split_members(joined, separator)
        codes = pd.factorize(pd.concat([members, names.to_series()]))[0]
        is_lone = np.bincount(codes)[codes[: len(members)]] == 1
        # A lineup's members also appear in other sides. Few clubs' do, and only after a merger.
        evident_count = len(joined) - len(np.unique(lineup_indices[is_lone]))
        is_evident = evident_count >= max(2, len(names) / 20)
        is_first_joined = separator == "&" and all(" & " in names[x[0]] for x in (rows.a, rows.b))
        if is_first_joined and (is_evident or len(joined) > len(names) / 2):
            return separator
        if separator == "&" and is_evident and is_exported_frame:
            return separator
        if is_evident or is_first_joined:
            raise ChoiceRequiredError(
                f"{rows.table.name}: names such as {joined[0]!r} may join a side's players.",
                ReaderOptions(lineup_separator=separator),
                ReaderOptions(exact_names=True),
            )
    return None
