"""Sides of several players. Until `build_teams`, a side is one name that joins its members'."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from elogit.arrays import IntArray
from elogit.games.columns import Column
from elogit.games.lineups import MEMBER_SEPARATOR, Lineups, encode_sides
from elogit.games.names import factorize_names
from elogit.io.parsing.rows import Rows

_JOINER = "\N{SYMBOL FOR UNIT SEPARATOR}"  # Unlike "&", it is in no real name.
_ABSENT_MEMBERS = ("-", "\N{EN DASH}", "\N{EM DASH}", "n/a")


def join_members(rows: Rows, headers: Sequence[str]) -> Column:
    """Return each row's side from its members' columns. Blanks and dashes are skipped."""
    codes, names = factorize_names(*map(rows.get_column, headers))
    names = names.where(~names.str.lower().isin(_ABSENT_MEMBERS), "")
    side = pd.Series(names.take(codes[0]))
    for member in (pd.Series(names.take(own)) for own in codes[1:]):
        side = (side + _JOINER + member).str.strip(_JOINER).where(member != "", side)
    return side


def sort_members(names: Column) -> Column:
    """Return names with each lineup in one form, whatever its separator and order of members."""
    separator = f"[&/{_JOINER}]"
    if not (is_joined := names.str.contains(separator)).any():
        return names
    lineups = (map(str.strip, re.split(separator, name)) for name in names[is_joined].tolist())
    names = names.copy()
    names[is_joined.to_numpy()] = [_JOINER.join(sorted(lineup)) for lineup in lineups]
    return names


def split_members(names: "pd.Index[str]", separator: str) -> tuple["pd.Series[str]", IntArray]:
    """Return the stripped parts of every name, in order, and the index of each part's name."""
    lists = pc.split_pattern(pa.array(names), separator)
    members = pc.utf8_trim_whitespace(pc.list_flatten(lists))
    return pd.Series(members, dtype="str"), np.asarray(pc.list_parent_indices(lists))


def unify_members(rows: Rows, separator: str | None, unify_names: Callable[[Rows], Rows]) -> Rows:
    """Apply `unify_names` to the members of each side, and sort them within it."""
    order = pd.unique(np.column_stack([rows.a, rows.b]).ravel())
    written = rows.names[order]
    joined = written.str.replace(separator, _JOINER, regex=False) if separator else written
    # A name that consists of separators alone is one player.
    joined = joined.where(joined.str.contains(f"[^ {_JOINER}]"), written)
    members, side_indices = split_members(joined, _JOINER)
    is_kept = (members != "").to_numpy()
    members, side_indices = members[is_kept], side_indices[is_kept]
    # `unify_names` takes games, so each member is given one against a placeholder.
    (codes,), names = factorize_names(pd.concat([members, pd.Series([_JOINER])]))
    first_rows = np.zeros(len(members), np.int64)
    games = Rows(rows.table.take(first_rows), first_rows, rows.notes, names, codes[:-1])
    games = unify_names(replace(games, b=np.full(len(members), codes[-1])))
    ranks = games.names.argsort().argsort()
    sorted_members = pa.array(games.names).take(games.a[np.lexsort((ranks[games.a], side_indices))])
    offsets = side_indices.searchsorted(np.arange(len(order) + 1))
    lineups = pa.LargeListArray.from_arrays(offsets, sorted_members)
    sides = pc.binary_join(lineups, pa.scalar(_JOINER, sorted_members.type))
    (side_codes,), side_names = factorize_names(pd.Series(sides, dtype="str"))
    new_codes = np.zeros(len(rows.names), np.int32)
    new_codes[order] = side_codes
    return replace(rows.remap_players(new_codes, side_names), notes=games.notes)


def build_teams(rows: Rows) -> dict[str, Any]:
    """Return the arguments `players`, `a`, `b` and `teams` of `Games`."""
    names, side_indices = split_members(rows.names, _JOINER)
    (members,), players = factorize_names(names)
    side_table = Lineups.from_sizes(members, np.bincount(side_indices))
    games = Lineups.from_sides(rows.a, rows.b, side_table)
    game_indices = np.repeat(np.arange(len(rows)), games.game_sizes)
    is_repeat = pd.Index(game_indices * len(players) + games.members).duplicated()
    if is_repeat.any():
        name = players[games.members[is_repeat.argmax()]]
        raise rows.table.build_error(game_indices[is_repeat.argmax()], f"{name!r} plays twice.")
    sides, teams = encode_sides(side_table, len(players))
    return {"players": players, "a": sides[rows.a], "b": sides[rows.b], "teams": teams}


def format_sides(names: "pd.Index[str]") -> "pd.Index[str]":
    """Return sides as `Games.side_names` writes them."""
    return names.str.replace(_JOINER, MEMBER_SEPARATOR, regex=False)
