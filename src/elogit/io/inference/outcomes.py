"""Inferring which columns give the outcomes, and how each is coded."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from elogit.arrays import BoolArray, FloatArray
from elogit.errors import AmbiguousDataError, format_value, format_values
from elogit.games.affixes import HOME_AFFIXES, SIDE_AFFIXES
from elogit.games.cells import FALSE_VALUES, MISSING_VALUES, TRUE_VALUES, is_number
from elogit.games.columns import normalize_header
from elogit.io.inference import headers as patterns
from elogit.io.inference.headers import Headers, Pair, has_affix
from elogit.io.options import ChoiceRequiredError, ReaderOptions
from elogit.io.parsing.labels import (
    DRAW_LABELS,
    NO_GAME_LABELS,
    RESULT_LABELS,
    State,
    parse_scoreline,
)
from elogit.io.parsing.outcome_columns import (
    PLACEHOLDER_GOALS,
    ParsedOutcome,
    match_winner_names,
    parse_flags,
    parse_outcome,
)
from elogit.io.parsing.outcomes import STATED_KINDS, get_outcome_options
from elogit.io.parsing.rows import Rows, get_first_value, get_labels, get_numbers, has_only_scores
from elogit.io.parsing.sides import build_side_patterns
from elogit.io.schema import Outcome, Schema

_STATUS_FLAGS = {
    "finished|completed?|played": {"false": "unplayed"},
    "postponed": {"true": "unplayed"},
    "cancell?ed|abandoned|void|walkover|forfeit|nocontest": {"true": "skip"},
    "retired": {"true": "stopped"},
    "drawn?|tied?": {"true": "draw"},
}
_SIGNED_CODES = {"1": "win", "0": "draw", "-1": "loss"}
_ROMANCE_CODES = {"v": "win", "d": "loss", "n": "draw", "e": "draw"}  # Victoire, défaite, nul.
_UNINFORMATIVE = {*MISSING_VALUES, *NO_GAME_LABELS, *DRAW_LABELS} - {"1/2"}
_MAX_CODES = 12
_MIN_AGREEMENT = 0.75


@dataclass(frozen=True)
class Context:
    """What inference knows once the players are read."""

    rows: Rows
    schema: Schema
    headers: Headers
    players: Pair
    options: ReaderOptions

    @property
    def is_chess(self) -> bool:
        """Whether the players are white and black."""
        return set(self.players.affixes) == {"white", "black"}

    def parse(self, outcome: Outcome) -> ParsedOutcome:
        """Parse an outcome as the final schema will."""
        return parse_outcome(self.rows, outcome, self.schema.labels, self.schema.players)

    def is_plausible(self, outcome: Outcome) -> bool:
        """Return whether most cells are valid, or a valid win or loss precedes any invalid cell."""
        parsed = self.parse(outcome)
        if not (is_invalid := parsed.has_state(State.INVALID)).any():
            return True
        is_decisive = np.abs(parsed.score[: is_invalid.argmax()] - 0.5) > 0
        return bool(is_decisive.any() or is_invalid.sum() < parsed.has_state(State.SCORED).sum())

    def ask(self, cause: str, *candidates: ReaderOptions) -> ChoiceRequiredError:
        """Return an error that names the source."""
        return ChoiceRequiredError(f"{self.rows.table.name}: {cause}", *candidates)


def infer_outcomes(context: Context) -> tuple[Outcome, ...]:
    """Return the outcomes that the options name or the headers suggest, without any status."""
    options, is_winner_first = context.options, context.schema.sides == "winner"
    candidates = list(_list_candidates(context))
    if not candidates and not is_winner_first and (counts := _infer_counts(context)):
        return (counts,)
    valid = [x for x in candidates if _is_named(context, x) or context.is_plausible(x)]
    # A column with a result's header but other words, such as "runs" or "tie", is a status.
    unreadable = [x.columns for x in candidates if x not in valid and len(x.columns) == 1]
    if not (valid or is_winner_first):
        valid, unreadable = candidates[:1], []
    # Beside a result, numbers between 0 and 1 are a confidence or a forecast.
    hard = [
        x for x in valid if len(valid) == 1 or _is_named(context, x) or not _is_soft(context, x)
    ]
    outcomes = hard or valid
    is_result_named = bool(options.get("result"))
    stated = [x for x in outcomes if x.kind in STATED_KINDS]
    if is_result_named and not is_winner_first:
        stated = outcomes[:1]
    scores = sorted((x for x in outcomes if x not in stated), key=_rank_scores)
    if is_winner_first or stated:
        stated_score = context.parse(stated[0]).score if stated else None
        result = (
            np.ones(len(context.rows)) if stated_score is None or is_winner_first else stated_score
        )
        scores = [x for score in scores if (x := _relate_to_result(context, score, result))][:1]
        has_full_result = any(outcome.kind != "flag" for outcome in stated)
        stated = [
            replace(outcome, overrides_draw=outcome.kind == "flag")
            if has_full_result
            else _infer_flag_meaning(context, outcome, scores)
            for outcome in stated
        ]
    elif len(scores) > 1:
        scores = _choose_among_scores(context, scores)
    outcomes = [*stated, *scores]
    outcomes += _infer_margin(context, outcomes)
    statuses = (Outcome("status", columns) for columns in unreadable)
    return (*outcomes, *(x for x in statuses if (context.parse(x).state != State.BLANK).any()))


def infer_statuses(context: Context, outcomes: tuple[Outcome, ...]) -> tuple[Outcome, ...]:
    """Return the status columns that the options name, or whose headers plainly say so."""
    rows, headers, options = context.rows, context.headers, context.options
    if any(outcome.kind == "counts" for outcome in outcomes):
        return ()
    named = map(rows.resolve_header, options.get("status") or ())
    statuses = {x: Outcome("status", (x,)) for x in (*named, *headers.find_all(patterns.STATUS))}
    for pattern, labels in _STATUS_FLAGS.items():
        for header in headers.find_all(f"(is)?({pattern})"):
            is_invalid = parse_flags(rows, header)[1]
            status = Outcome("status", (header,), labels)
            if not is_invalid.any():
                statuses[header] = status
            elif (context.parse(status).state[: is_invalid.argmax()] != State.BLANK).any():
                cause = "The rows above it are yes or no."
                rows.raise_if_any(is_invalid, header, cause, {"ignore": [header]})
    if (name := options.get("draws")) and (header := rows.resolve_header(name)):
        rows.raise_if_any(parse_flags(rows, header)[1], header, "A draw's flag is yes or no.")
        statuses[header] = Outcome("status", (header,), {"true": "draw"})
    used = {*context.schema.players, *(header for x in outcomes for header in x.columns)}
    return tuple(status for header, status in statuses.items() if header not in used)


def infer_result(context: Context, header: str) -> Outcome:
    """Return the kind and the codes of one column, from its header and its first values."""
    rows, key, affixes = context.rows, normalize_header(header), context.players.affixes
    is_winner_header = bool(re.search(patterns.WINNER, key))
    is_second = affixes[0] != affixes[1] and has_affix(key, affixes[1], patterns.WINS_STEM)
    outcome = Outcome("result", (header,), perspective="second" if is_second else "first")
    is_flag_header = re.search("win|won", key) and not is_winner_header
    is_numeric = rows.get_column(header).dtype.kind in "fiub"
    if is_numeric and not (is_winner_header or is_flag_header) and has_only_scores(rows, header):
        return outcome
    codes, texts = get_labels(rows, header)
    is_informative = ~texts.isin(_UNINFORMATIVE).to_numpy()[codes]
    first_row = int(is_informative.argmax())
    first = str(texts.iloc[codes[first_row]]) if is_informative.any() else ""
    if first and _names_winner(context, header, first_row, is_winner_header=is_winner_header):
        winner = Outcome("winner", (header,))
        is_invalid = context.parse(winner).has_state(State.INVALID)
        by_name, by_code = context.parse(winner).score, context.parse(outcome)
        prefix = slice(is_invalid.argmax())
        if (  # A player's name can coincide with a code, if both give the same results.
            not is_invalid.any()
            or by_code.has_state(State.INVALID).any()
            or np.any(match_winner_names(rows, header), axis=0)[is_invalid].any()
            or not np.array_equal(by_name[prefix], by_code.score[prefix], equal_nan=True)
        ):
            return winner
    if re.fullmatch("[0-9]+/[0-9]+( [0-9]+/[0-9]+)*", first) and first != "1/2":
        return replace(outcome, kind="scoreline", separator="/")
    scoreline = parse_scoreline(first)
    if context.is_chess and not scoreline.total > 1:  # 0-0 is a double forfeit.
        outcome = replace(outcome, labels={"0-0": "skip"})
    elif scoreline.state != State.INVALID or not (first or is_winner_header or is_flag_header):
        return replace(outcome, kind="scoreline")
    if is_flag_header and first in (*TRUE_VALUES, *FALSE_VALUES):
        return replace(outcome, kind="flag")
    return _infer_codes(context, outcome, is_winner_header=is_winner_header and not is_second)


def _names_winner(context: Context, header: str, row: int, *, is_winner_header: bool) -> bool:
    """Return whether one cell is the name of a player in its row, rather than a code."""
    rows = context.rows.take(np.array([row]))
    rows = rows.remap_players(
        np.arange(len(rows.names)) == rows.b[0], rows.names[[*rows.a, *rows.b]]
    )
    if not np.any(match_winner_names(rows, header)):
        return False
    text = get_first_value(rows, header)
    if any(pattern.fullmatch(text) for pattern in build_side_patterns(context.schema.players)):
        return str(rows.get_column(header).iloc[0]).strip() in rows.names
    return is_winner_header or not (is_number(text) or text in RESULT_LABELS)


def _infer_codes(context: Context, outcome: Outcome, *, is_winner_header: bool) -> Outcome:
    """Choose a codebook that agrees with how every prefix of the column would be read."""
    (header,), rows = outcome.columns, context.rows
    codes, texts = get_labels(rows, header)
    labels = texts.str.removesuffix(".0")
    if len(labels) <= _MAX_CODES:
        labels = labels.iloc[codes[np.sort(np.unique(codes, return_index=True)[1])]]
    order = [x for x in labels.tolist() if x not in map(str.lower, context.schema.labels)]
    numbers = [float(text.replace(",", ".")) for text in order if is_number(text)]
    letters = "".join(text for text in order if text in ("v", "d", "w", "l", "h", "a"))
    if letters.startswith("vd"):
        return replace(outcome, labels=_ROMANCE_CODES)
    if letters == "dv":
        raise context.ask(
            f"in {format_value(header)}, D may be a draw or a defeat.",
            {"outcomes": {x: y for x, y in _ROMANCE_CODES.items() if x in order}},
            {"outcomes": {"d": "draw", "v": "unplayed"}},
        )
    if is_winner_header and numbers:
        if context.players.affixes == ("0", "1") and not context.options.get("result"):
            return replace(outcome, labels={"0": "win", "1": "loss"})
        if 0.5 in numbers and max(numbers) <= 1:
            return outcome
        if max(numbers) > 1 or (min(numbers) == 1 and not context.options.get("result")):
            return replace(outcome, kind="preference")
        if -1 not in numbers and not context.options.get("result"):
            raise context.ask(
                f"in {format_value(header)}, 1 could mean either player.",
                {"result": header},
                {"result": header, "outcomes": {"0": "win", "1": "loss"}},
            )
    is_home = context.players.affixes in HOME_AFFIXES
    if "x" in order and {*numbers} <= {1, 2} and (is_home or 2 in numbers):
        return replace(outcome, labels={"1": "win", "x": "draw", "2": "loss"})
    if {*numbers} <= {-1, 0, 1} and [x for x in numbers if x != 1][:1] == [-1]:
        values = get_numbers(rows, header)[0]
        loss_count, draw_count = np.count_nonzero(values == -1), np.count_nonzero(values == 0)
        is_placeholder = (values[-loss_count:] == -1).all() or loss_count < draw_count / 4
        return outcome if is_placeholder else replace(outcome, labels=_SIGNED_CODES)
    return outcome


def _list_candidates(context: Context) -> Iterator[Outcome]:
    """Yield the outcomes that are named, then those that the headers suggest."""
    rows, headers, players, options = (
        context.rows,
        context.headers,
        context.players,
        context.options,
    )
    result, goals, sets = options.get("result"), options.get("goals"), options.get("sets")
    if result:
        yield infer_result(context, rows.resolve_header(result))
    elif not (goals or sets or options.get("wins")):
        margin = rows.resolve_header(name) if (name := options.get("margin")) else None
        results = (header for header in headers.find_result_columns(players) if header != margin)
        yield from (infer_result(context, header) for header in results)
    if goals:
        yield _infer_goals(context, (rows.resolve_header(goals[0]), rows.resolve_header(goals[1])))
    elif sets:
        yield _infer_sets(context, [rows.resolve_header(name) for name in sets])
    elif not options.get("wins"):
        with suppress(*[AmbiguousDataError] * bool(result)):
            pairs = headers.find_goal_pairs(players)
            yield from (_infer_goals(context, x.headers) for x in pairs if result not in x.headers)
        set_pairs = sorted(headers.find_side_pairs(players, patterns.SET_STEM))
        columns = [x for pair in set_pairs for x in pair.headers]
        if len(columns := columns or sorted(headers.find_all("set[1-9]"))) > 1:
            yield _infer_sets(context, columns)
        if context.schema.sides == "winner":  # These say only which games were drawn.
            pairs = headers.find_pairs(SIDE_AFFIXES, "result|outcome")
            yield from (Outcome("side_results", pair.headers) for pair in pairs)
    if not (result or goals or sets):
        for columns in _list_win_columns(context):
            flags = Outcome("side_flags", tuple(columns))
            if not context.parse(flags).has_state(State.INVALID).any():
                yield flags


def _list_win_columns(context: Context) -> list[list[str]]:
    rows, headers, options = context.rows, context.headers, context.options
    pairs = [options["wins"]] if options.get("wins") else []
    if not (pairs := pairs or [pair.headers for pair in headers.find_win_pairs(context.players)]):
        return []
    initials = ("d", "t") if "w" in headers.by_key else ()
    draws = options.get("draws") or headers.find_first(patterns.DRAWS, *initials)
    return [[rows.resolve_header(x) for x in (*(pair or ()), draws) if x] for pair in pairs]


def _infer_counts(context: Context) -> Outcome | None:
    columns = _list_win_columns(context)
    return Outcome("counts", tuple(columns[0])) if len(columns) == 1 else None


def _infer_sets(context: Context, columns: list[str]) -> Outcome:
    first = get_first_value(context.rows, columns[0])
    kind = "set_goals" if is_number(first) and len(columns) % 2 == 0 else "sets"
    return Outcome(kind, tuple(columns), separator="/" if "/" in first else None)


def _infer_goals(context: Context, columns: tuple[str, str]) -> Outcome:
    rows = context.rows
    is_result_header = bool(re.search("result|outcome", normalize_header(columns[0])))
    if is_result_header and not any(is_number(get_first_value(rows, x)) for x in columns):
        return Outcome("side_results", columns)
    outcome = Outcome("goals", columns)
    first, second = (get_numbers(rows, header)[0] for header in columns)
    if min(np.fmin.reduce(first), np.fmin.reduce(second)) < 0:
        lowest = np.fmin(first, second)
        is_real = ~np.isin(lowest[lowest < 0], PLACEHOLDER_GOALS)
        if is_real[0] or (context.options.get("goals") and is_real.any()):
            return replace(outcome, negative_goals=True)
    if is_result_header or context.is_chess:
        total = first + second
        if total[np.argmax(total > 0)] == 1:  # 1 and 0 are results, not goals.
            labels = {"0-0": "skip"} if context.is_chess else {}
            return replace(outcome, use="result", labels=labels)
    return outcome


def _is_named(context: Context, outcome: Outcome) -> bool:
    options = context.options
    if len(outcome.columns) == 1:
        return bool(options.get("result") or options.get("sets"))
    return bool(options.get("goals") or options.get("sets") or options.get("wins"))


def _is_soft(context: Context, outcome: Outcome) -> bool:
    return bool(np.any(context.parse(outcome).score % 0.5 > 0))


def _rank_scores(outcome: Outcome) -> int:
    """Rank sets before goals, and goals before points, which may be ranking points."""
    key = normalize_header(outcome.columns[0])
    return 0 if "sets" in key else 2 if re.search("points|pts", key) else 1


def _relate_to_result(context: Context, outcome: Outcome, result: FloatArray) -> Outcome | None:
    """Return how to use goals beside a stated result, or None if they are something else."""
    rows, parsed = context.rows, context.parse(outcome)
    is_winner_first = context.schema.sides == "winner"
    if is_winner_first and re.search("tie|draw", normalize_header(context.schema.players[0])):
        return outcome
    if outcome.kind == "scoreline":
        outcome = _infer_perspective(context, outcome, result)
    if not (is_winner_first or context.options.get("result")):
        return outcome
    outcome = replace(outcome, use="margin") if outcome.use == "both" else outcome
    if _is_named(context, outcome) and len(outcome.columns) > 1:
        is_invalid = parsed.has_state(State.INVALID)
        rows.raise_if_any(is_invalid & (result >= 0), outcome.columns[0], "Goals are numbers.")
        return outcome
    if outcome.use == "result" or outcome.perspective == "winner":
        return outcome if outcome.use == "margin" else None
    is_comparable = (result >= 0) & (parsed.score >= 0) & (is_winner_first | (parsed.score != 0.5))
    agrees = (parsed.score == result)[is_comparable]
    has_ranks = context.headers.find_side_pairs(context.players, "rank(ing)?")
    is_doubtful = _rank_scores(outcome) == 2 or not is_winner_first
    if is_doubtful and (not agrees[:1].all() or (has_ranks and _rank_scores(outcome) == 2)):
        return None
    choices: tuple[ReaderOptions, ...] = (
        {"ignore": outcome.columns[:1]},
        get_outcome_options(outcome),
    )
    if len(agrees) >= 10 and agrees.mean() < _MIN_AGREEMENT:
        raise context.ask(f"{format_values(outcome.columns)} often favour the loser.", *choices)
    if is_winner_first and parsed.state[0] == State.BLANK:
        if len(agrees):
            cause = "the first rows name a winner but have no goals, so they may be fixtures."
            raise context.ask(cause, *choices)
        return None
    return outcome


def _infer_perspective(context: Context, outcome: Outcome, result: FloatArray) -> Outcome:
    """Make a column the winner's if it contradicts the first win or the first loss."""
    score = context.parse(outcome).score
    is_decisive = np.abs(score - 0.5) == 0.5
    first_rows = (np.flatnonzero(is_decisive & (result == value))[:1] for value in (0, 1))
    is_contradicted = any((score[row] != result[row]).any() for row in first_rows)
    is_unsigned = is_contradicted or (context.schema.sides == "winner" and outcome.kind != "margin")
    return replace(outcome, perspective="winner") if is_unsigned else outcome


def _infer_flag_meaning(context: Context, outcome: Outcome, scores: list[Outcome]) -> Outcome:
    """Let a flag decide level games if it gives the first of them to a player."""
    if outcome.kind != "flag" or not scores:
        return outcome
    (header,), is_level = outcome.columns, context.parse(scores[0]).score == 0.5
    is_win: BoolArray = is_level & parse_flags(context.rows, header)[0]
    if is_win[is_level.argmax()] or context.options.get("result"):
        return replace(outcome, overrides_draw=bool(is_win.any()))
    cause = "The goals are level, and earlier level games have no winner."
    context.rows.raise_if_any(is_win, header, cause, {"result": header})
    return outcome


def _choose_among_scores(context: Context, scores: list[Outcome]) -> list[Outcome]:
    """Let sets decide a match that has any. Other scores must agree on every winner."""
    first, second, *_ = scores
    if _rank_scores(first) == 0 and _rank_scores(second) > 0:
        return [replace(first, use="result", labels={"0-0": "blank"}), second]
    for other in scores[1:]:
        difference = context.parse(first).score - context.parse(other).score
        if (is_conflict := np.abs(difference) > 0).any():
            columns = f"{format_values(first.columns)} and {format_values(other.columns)}"
            error = context.rows.table.build_error(
                int(is_conflict.argmax()), f"{columns} disagree."
            )
            raise ChoiceRequiredError(str(error), *map(get_outcome_options, (first, other)))
    return [first]


def _infer_margin(context: Context, outcomes: list[Outcome]) -> list[Outcome]:
    """Return a column of margins, if it is named or there are no goals."""
    rows, name = context.rows, context.options.get("margin")
    header = rows.resolve_header(name) if name else context.headers.find_first("margin")
    if header is None or (not name and any(x.kind not in STATED_KINDS for x in outcomes)):
        return []
    margin, is_winner_first = Outcome("margin", (header,)), context.schema.sides == "winner"
    if not (name or is_number(get_first_value(rows, header))):
        return []
    parsed = context.parse(margin)
    if not (outcomes or is_winner_first):
        return [margin] if name or (parsed.score == 0).any() else []
    result = np.ones(len(rows)) if is_winner_first else context.parse(outcomes[0]).score
    if name:
        is_invalid = parsed.has_state(State.INVALID) & (result >= 0)
        rows.raise_if_any(is_invalid, header, "A margin is a number.")
    return [replace(_infer_perspective(context, margin, result), use="margin")]
