"""Normalization and encoding of player names."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from elogit.arrays import Int32Array
from elogit.errors import InvalidDataError, format_value, format_values
from elogit.games.columns import Column
from elogit.games.factorize import factorize_columns, remap_codes

MAX_NAME_LENGTH = 1_000

# Normalisation leaves ASCII, precomposed Latin letters and control pictures as they are.
_NEEDS_NORMALIZATION = "[^ -~\u00c0-\u024f\u2400-\u241f]|^ | $|  "
_CONTROL_CHARACTERS = {
    **dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\ufeff")),
    # A control character becomes its Unicode picture, so that a name cannot inject terminal codes.
    **{code: 0x2400 + code for code in range(1, 32) if not chr(code).isspace()},
}
_MAX_COMPARED_NAMES = 20_000


def normalize_name(name: str) -> str:
    """Return a name in NFC, without control characters or extra spaces. Line breaks are kept."""
    lines = unicodedata.normalize("NFC", name).translate(_CONTROL_CHARACTERS).strip().split("\n")
    return "\n".join(" ".join(line.split()) for line in lines)


def validate_name_length(name: str) -> None:
    """Raise `InvalidDataError` if `name` has more than `MAX_NAME_LENGTH` characters."""
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidDataError(
            f"The player name {format_value(name)} has {len(name):,} characters, and the limit is "
            f"{MAX_NAME_LENGTH:,}. Use a column of shorter names or ids."
        )


def factorize_names(*columns: Column) -> tuple[list[Int32Array], "pd.Index[str]"]:
    """Encode columns of equal length as indices into their sorted, normalized names.

    Returns:
        The codes of each column, and the names. The first name is "" if any cell is blank.

    Raises:
        InvalidDataError: If a name is longer than `MAX_NAME_LENGTH`.
    """
    codes, strings = factorize_columns(*columns)
    if too_long := strings.filter(pc.greater(pc.utf8_length(strings), MAX_NAME_LENGTH)):
        validate_name_length(too_long[0].as_py())
    mask = pc.match_substring_regex(strings, _NEEDS_NORMALIZATION)
    if mask.true_count:
        normalized = pa.array(map(normalize_name, strings.filter(mask).to_pylist()), strings.type)
        strings = pc.replace_with_mask(strings, mask, normalized)
    ranks = pc.rank(strings, tiebreaker="dense").to_numpy().astype(np.int32) - 1
    representatives = np.empty(ranks.max(initial=-1) + 1, np.int64)
    representatives[ranks] = np.arange(len(ranks))
    names = pd.Index(strings.take(representatives), dtype="str")
    return np.split(remap_codes(codes, ranks), len(columns)), names


def describe_similar_names(players: "pd.Index[str]") -> tuple[str, ...]:
    """Return a note on names such as "Li, B." and "Li,B", which may or may not be one player."""
    if len(players) > _MAX_COMPARED_NAMES:
        return ()
    keys = players.str.replace(" ", "").str.rstrip(".")
    similar = players[keys.duplicated(keep=False)]
    note = (
        f"Kept apart names that differ only in spaces or a final stop: {format_values(similar, 6)}."
    )
    return (note,) if len(similar) else ()
