"""A parser for each kind of `Outcome`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elogit.arrays import BoolArray, FloatArray, Int32Array
from elogit.games.cells import (
    FALSE_VALUES,
    MISSING_VALUES,
    TRUE_VALUES,
    factorize_normalized,
    is_number,
    parse_number_strings,
)
from elogit.games.columns import Column
from elogit.io.parsing.labels import (
    BLANK,
    DRAW_LABELS,
    DRAW_REASONS,
    FORFEIT_LABELS,
    INVALID,
    LOSS,
    NO_GAME_LABELS,
    RESULT_LABELS,
    WIN,
    Cell,
    State,
    build_codebook,
    is_code,
    parse_result_label,
    parse_status,
)
from elogit.io.parsing.lineups import sort_members
from elogit.io.parsing.rows import Rows, get_labels, get_numbers, has_only_scores, memoize
from elogit.io.parsing.sides import build_side_patterns
from elogit.io.schema import Labels, Outcome

PLACEHOLDER_GOALS = (-1, -9, -99, -999)
_SENTENCE_SUFFIX = r" (?:won|wins|beat)\b.*|^match | without .*"


@dataclass(frozen=True, eq=False)
class ParsedOutcome:
    """What one `Outcome` says of each row.

    Attributes:
        state: A `State` for each row.
        score: The first player's score where the state is SCORED, and otherwise NaN.
        margin: The first player's goals minus the second's, if the columns give goals.
        total: The sum of both players' goals, likewise.
    """

    state: NDArray[np.int8]
    score: FloatArray
    margin: FloatArray | None = None
    total: FloatArray | None = None

    def has_state(self, state: State) -> BoolArray:
        """Return which rows have this state."""
        return np.asarray(self.state == int(state))

    def override(self, mask: BoolArray, cell: Cell) -> "ParsedOutcome":
        """Return a copy with one state and score in some rows."""
        if not mask.any():
            return self
        state = np.where(mask, np.int8(cell.state), self.state)
        return replace(self, state=state, score=np.where(mask, cell.score, self.score))

    def flip(self, mask: BoolArray | bool) -> "ParsedOutcome":
        """Return a copy that has the other player's score and margin in some rows."""
        margin = None if self.margin is None else np.where(mask, 0.0 - self.margin, self.margin)
        return replace(self, score=np.where(mask, 1 - self.score, self.score), margin=margin)


type Codebook = dict[str, Cell]


@memoize
def parse_outcome(
    rows: Rows, outcome: Outcome, labels: Labels, players: tuple[str, str]
) -> ParsedOutcome:
    """Parse one outcome's columns. `labels` take priority over the outcome's own."""
    if outcome.kind == "status":  # The labels of results mean nothing in a yes-or-no column.
        labels = {} if outcome.labels else {key: x for key, x in labels.items() if key}
    codebook = build_codebook(outcome.labels, labels)
    if outcome.kind in _PARSERS:
        parsed = _PARSERS[outcome.kind](rows, outcome, codebook)
    else:
        parsed = _parse_result(rows, outcome, codebook, players)
    if parsed.total is not None and "0-0" in codebook:
        parsed = parsed.override(parsed.total == 0, codebook["0-0"])
    if outcome.perspective == "second":
        parsed = parsed.flip(True)
    has_margin = outcome.use != "result" and outcome.kind not in ("result", "flag", "preference")
    return parsed if has_margin else replace(parsed, margin=None)


def match_winner_names(rows: Rows, name: str) -> tuple[BoolArray, BoolArray]:
    """Return where a column names the first player, and where the second, in any case."""
    codes, texts = get_labels(rows, name)
    name_codes, names = factorize_normalized(rows.names.to_series())
    texts = texts.str.replace(r"[\x{200b}-\x{200f}\x{feff}]", "", regex=True)
    texts = texts.str.replace(r"\s+", " ", regex=True)
    if rows.names.str.isdigit().all():
        texts = texts.str.removesuffix(".0")
    texts = texts.where(texts.isin(names), _get_subjects(texts))
    keys = pd.factorize(sort_members(pd.concat([names, texts], ignore_index=True)))[0]
    winner, player_keys = keys[len(names) :][codes], keys[: len(names)][name_codes]
    is_first, is_second = winner == player_keys[rows.a], winner == player_keys[rows.b]
    if (is_both := is_first & is_second).any():  # Only case distinguishes these players.
        exact = rows.names.get_indexer(pd.Index(rows.get_column(name).astype("str").str.strip()))
        return is_first & (~is_both | (exact == rows.a)), is_second & (~is_both | (exact == rows.b))
    return is_first, is_second


def parse_flags(rows: Rows, name: str) -> tuple[BoolArray, BoolArray]:
    """Return where a yes-or-no column is true, and where it is neither yes, no nor missing."""
    if (column := rows.get_column(name)).dtype == bool:
        return column.to_numpy(), np.zeros(len(rows), bool)
    codes, texts = get_labels(rows, name)
    is_valid = texts.isin([*TRUE_VALUES, *FALSE_VALUES, *MISSING_VALUES]).to_numpy()
    return texts.isin(TRUE_VALUES).to_numpy()[codes], ~is_valid[codes]


def _get_subjects(sentences: Column) -> Column:
    """Return "oz" for "oz won by 5 runs", and "tied" for "match tied (oz won the toss)"."""
    bare = sentences.str.replace(r"^(match \w+) \(.*", r"\1", regex=True)
    return bare.str.replace(_SENTENCE_SUFFIX, "", regex=True)


def _expand_codes(cells: Sequence[Cell] | FloatArray, codes: Int32Array) -> ParsedOutcome:
    """Return each row's outcome from the cell of its code."""
    state, score, margin, total = np.reshape(cells, (-1, len(Cell._fields))).T
    parsed = ParsedOutcome(state.astype(np.int8)[codes], score[codes])
    if np.isnan(total).all():
        return parsed
    return replace(parsed, margin=margin[codes], total=total[codes])


def _from_scores(score: FloatArray) -> ParsedOutcome:
    return ParsedOutcome(np.isnan(score).view(np.int8), score)  # SCORED is 0, and BLANK is 1.


def _parse_result(
    rows: Rows, outcome: Outcome, codebook: Codebook, players: tuple[str, str]
) -> ParsedOutcome:
    """Parse numbers, words, sides, scorelines and winners' names, in that order of priority."""
    (name,) = outcome.columns
    column, is_preference = rows.get_column(name), outcome.kind == "preference"
    is_plain = pd.api.types.is_numeric_dtype(column) and not codebook and not is_preference
    if is_plain and has_only_scores(rows, name):
        return _from_scores(get_numbers(rows, name)[0])
    codes, texts = get_labels(rows, name)
    numbers = parse_number_strings(texts)
    score = 2 - numbers if is_preference else numbers
    cells = np.full((len(texts), len(Cell._fields)), INVALID)
    is_score = (score >= 0) & (score <= 1)
    cells[is_score, 0], cells[is_score, 1] = State.SCORED, score[is_score]
    # A code that is given the meaning "win" leaves no room for another code for a win.
    assigned = {cell.score for text, cell in codebook.items() if is_code(text)} & {0.0, 1.0}
    cells[is_score & np.isin(score, list(assigned))] = INVALID
    side_patterns = build_side_patterns(players)
    for index in np.flatnonzero(np.isnan(numbers) | texts.isin(codebook).to_numpy()):
        text = str(texts.iloc[index])
        cell = codebook.get(text) or _parse_side(text, side_patterns)
        if cell is None:
            cell = _parse_label(text, outcome)
            cell = INVALID if is_code(text) and cell.score in assigned else cell
        cells[index] = cell
    parsed = _expand_codes(cells, codes)
    is_word = (cells[:, 0] == State.INVALID) & np.isnan(numbers)
    if not is_word.any():
        return parsed
    is_word = is_word[codes]
    by_name = _parse_winner(rows, outcome, codebook)
    state = np.where(is_word, by_name.state, parsed.state)
    return replace(parsed, state=state, score=np.where(is_word, by_name.score, parsed.score))


def _parse_side(text: str, side_patterns: tuple[re.Pattern[str], ...]) -> Cell | None:
    key = re.sub(r"[\s_.-]", "", text)
    matches = zip(side_patterns, (WIN, LOSS), strict=True)
    return next((cell for pattern, cell in matches if pattern.fullmatch(key)), None)


def _parse_label(text: str, outcome: Outcome) -> Cell:
    if outcome.separator and text[:1].isdigit():
        text = text.replace(outcome.separator, "-")
    if outcome.kind == "flag" and text in (*TRUE_VALUES, *FALSE_VALUES):
        return WIN if text in TRUE_VALUES else LOSS
    return parse_result_label(text)


def _parse_winner(rows: Rows, outcome: Outcome, codebook: Codebook) -> ParsedOutcome:
    (name,) = outcome.columns
    codes, texts = get_labels(rows, name)
    words = dict.fromkeys(MISSING_VALUES, BLANK) | DRAW_LABELS | NO_GAME_LABELS
    cells = np.full((len(texts), len(Cell._fields)), INVALID)
    for labels, meanings in ((_get_subjects(texts), words), (texts, words | codebook)):
        for index in np.flatnonzero(labels.isin(meanings)):
            cells[index] = meanings[labels.iloc[index]]
    parsed = _expand_codes(cells, codes)
    is_first, is_second = match_winner_names(rows, name)
    is_named = (is_first | is_second) & ~texts.isin(codebook).to_numpy()[codes]
    is_ambiguous = is_named & (parsed.score == 0.5)  # The player is called "draw".
    parsed = parsed.override(is_named & is_first, WIN).override(is_named & is_second, LOSS)
    return parsed.override(is_ambiguous, INVALID)


def _parse_goals(rows: Rows, outcome: Outcome, codebook: Codebook) -> ParsedOutcome:
    (first, first_invalid), (second, second_invalid) = (
        get_numbers(rows, name) for name in outcome.columns
    )
    with np.errstate(invalid="ignore", over="ignore"):
        margin, total = first - second, first + second
    parsed = replace(_from_scores(np.sign(margin) / 2 + 0.5), margin=margin, total=total)
    if not np.isfinite(margin).all():
        is_blank = np.isnan(first) & np.isnan(second) & ~first_invalid & ~second_invalid
        parsed = parsed.override(~np.isfinite(margin) & ~is_blank, INVALID)
        parsed = parsed.override(is_blank, codebook.get("", BLANK))
        words = NO_GAME_LABELS | {"p": Cell(State.UNPLAYED)} | codebook
        for name, is_word in zip(outcome.columns, (first_invalid, second_invalid), strict=True):
            if is_word.any():
                codes, texts = get_labels(rows, name)
                for index in np.flatnonzero(texts.isin(words)):
                    parsed = parsed.override(is_word & (codes == index), words[texts.iloc[index]])
    if not outcome.negative_goals and min(np.fmin.reduce(first), np.fmin.reduce(second)) < 0:
        is_first, is_second = np.isin(first, PLACEHOLDER_GOALS), np.isin(second, PLACEHOLDER_GOALS)
        parsed = parsed.override(is_first | is_second, Cell(State.VOID))
        parsed = parsed.override(is_first & is_second, Cell(State.UNPLAYED))
        parsed = parsed.override((first < 0) & ~is_first | (second < 0) & ~is_second, INVALID)
    return parsed


def _parse_sets(rows: Rows, outcome: Outcome, codebook: Codebook) -> ParsedOutcome:
    """Join each row's sets into one scoreline, and parse that."""
    columns = []
    for codes, texts in (get_labels(rows, name) for name in outcome.columns):
        present = texts.mask(texts.isin(MISSING_VALUES), "").str.removesuffix(".0")
        columns.append(present.take(codes).reset_index(drop=True))
    if outcome.kind == "set_goals":
        sets = (x + "-" + y for x, y in zip(columns[::2], columns[1::2], strict=True))
        columns = [column.mask(column == "-", "") for column in sets]
    joined = columns[0]
    for column in columns[1:]:
        joined = joined + " " + column
    codes, texts = factorize_normalized(joined)
    return _expand_codes(
        [
            codebook.get(x) or (INVALID if is_number(x) else _parse_label(x, outcome))
            for x in texts.tolist()
        ],
        codes,
    )


def _parse_side_results(rows: Rows, outcome: Outcome, codebook: Codebook) -> ParsedOutcome:
    """Parse a result for each player, such as "win" and "resigned"."""
    (first_codes, first), (second_codes, second) = (get_labels(rows, x) for x in outcome.columns)
    codes, pairs = pd.factorize(first_codes.astype(np.int64) * len(second) + second_codes)
    texts = ((first.iloc[pair // len(second)], second.iloc[pair % len(second)]) for pair in pairs)
    words = dict.fromkeys(MISSING_VALUES, BLANK) | RESULT_LABELS | DRAW_REASONS | codebook
    return _expand_codes([_combine_sides(*pair, words) for pair in texts], codes.astype(np.int32))


def _combine_sides(first_text: str, second_text: str, words: Codebook) -> Cell:
    first, second = words.get(first_text, INVALID), words.get(second_text, INVALID)
    for text, cell in ((first_text, first), (second_text, second)):
        if text in FORFEIT_LABELS and cell.state == State.VOID:
            return cell
    if first.state == second.state == State.SCORED:
        return first if first.score + second.score == 1 else INVALID
    if is_number(first_text) or is_number(second_text):
        return INVALID
    if first == WIN or (second == LOSS and first is BLANK):  # The loser's label may be any reason.
        return WIN
    if second == WIN or (first == LOSS and second is BLANK):
        return LOSS
    return first if first.state == second.state else INVALID


def _parse_side_flags(rows: Rows, outcome: Outcome, codebook: Codebook) -> ParsedOutcome:
    flags, invalid = zip(*(parse_flags(rows, name) for name in outcome.columns), strict=True)
    parsed = _from_scores(np.select(flags, [1.0, 0.0, 0.5][: len(flags)], np.nan))
    parsed = parsed.override(parsed.has_state(State.BLANK), codebook.get("", BLANK))
    return parsed.override(np.any(invalid, axis=0) | (np.sum(flags, axis=0) > 1), INVALID)


def _parse_margin(rows: Rows, outcome: Outcome, _codebook: Codebook) -> ParsedOutcome:
    margin, is_invalid = get_numbers(rows, outcome.columns[0])
    parsed = replace(_from_scores(np.sign(margin) / 2 + 0.5), margin=margin)
    return parsed.override(is_invalid, INVALID)


def _parse_status_column(rows: Rows, outcome: Outcome, codebook: Codebook) -> ParsedOutcome:
    codes, texts = get_labels(rows, outcome.columns[0])
    return _expand_codes(
        [codebook.get(text) or parse_status(text) for text in texts.tolist()], codes
    )


_PARSERS: dict[str, Callable[[Rows, Outcome, Codebook], ParsedOutcome]] = {
    "winner": _parse_winner,
    "goals": _parse_goals,
    "sets": _parse_sets,
    "set_goals": _parse_sets,
    "side_results": _parse_side_results,
    "side_flags": _parse_side_flags,
    "margin": _parse_margin,
    "status": _parse_status_column,
}
