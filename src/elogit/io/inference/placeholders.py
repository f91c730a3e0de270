"""Results that may stand for something else: 0-0 for a fixture, and a blank or dash for a draw."""

from dataclasses import replace

import numpy as np
import pandas as pd

from elogit.arrays import BoolArray, FloatArray, iterate_blocks
from elogit.errors import format_value
from elogit.games.affixes import HOME_AFFIXES
from elogit.games.cells import is_number, normalize_cell
from elogit.games.columns import normalize_header, take_rows
from elogit.io.inference.outcomes import Context
from elogit.io.inference.suggestions import find_winner_column
from elogit.io.options import ReaderOptions
from elogit.io.parsing.labels import FORFEIT_LABELS, NO_GAME_LABELS, State, parse_status
from elogit.io.parsing.outcome_columns import ParsedOutcome
from elogit.io.parsing.outcomes import STATED_KINDS, get_outcome_options
from elogit.io.parsing.rows import SAMPLE_SIZE, get_labels, get_sample
from elogit.io.parsing.sides import build_side_patterns
from elogit.io.schema import Outcome
from elogit.option_format import format_option

_MIN_GAMES = 10
_MIN_HIGH_TOTAL = 15  # In units of the smallest difference between two scores.
_RUN_SIGNIFICANCE = 1e-5
_MAX_SEARCHED_COLUMNS = 100


def resolve_placeholders(context: Context, outcomes: tuple[Outcome, ...]) -> tuple[Outcome, ...]:
    """Return the outcomes, with a label for 0-0 if it marks fixtures. Raise if that is unclear."""
    if not outcomes or outcomes[0].kind == "counts":
        return outcomes
    statuses = [outcome for outcome in outcomes if outcome.kind == "status"]
    stated = next((outcome for outcome in outcomes if outcome.kind in STATED_KINDS), None)
    _check_remarks(context, outcomes)
    if context.schema.sides == "winner":
        return outcomes
    _check_perspective(context, outcomes[0])
    goals = next((x for x in outcomes if x.kind in ("goals", "scoreline")), None)
    if goals is None:
        if stated:
            _check_blanks(context, stated, statuses)
            _check_confidence(context, stated)
        return outcomes
    parsed = context.parse(goals)
    if parsed.total is None or "0-0" in (*goals.labels, *context.schema.labels):
        return outcomes
    if not (is_nil := parsed.total == 0).any():
        return outcomes
    for source in map(context.parse, [*statuses, stated] if stated else statuses):
        is_nil &= source.has_state(State.BLANK) | source.has_state(State.FINISHED)
    if not is_nil.any():
        return outcomes
    _check_nil_statuses(context, outcomes, parsed, is_nil)
    if _is_nil_unplayed(context, goals, is_nil, context.parse(stated).score if stated else None):
        return tuple(replace(x, labels={"0-0": "unplayed"}) if x is goals else x for x in outcomes)
    return outcomes


def _is_nil_unplayed(
    context: Context, goals: Outcome, is_nil: BoolArray, stated: FloatArray | None
) -> bool:
    """Decide from the rows up to the first 0-0, and raise if later rows suggest otherwise."""
    parsed, first = context.parse(goals), int(is_nil.argmax())
    is_scoring = np.asarray(parsed.total) > 0

    def is_unplayed(end: int) -> bool:
        if _is_high_scoring(parsed, is_scoring[:end]):
            return True
        if stated is None or (is_scoring & (parsed.score == 0.5) & np.isnan(stated))[:end].any():
            return False
        # A blank result is no draw if the column has a word for one, or if no result follows it.
        return bool(
            (stated[:end] == 0.5).any() or np.isnan(stated[first + 1 : max(end, first + 2)]).all()
        )

    choices: list[ReaderOptions] = [{"outcomes": {"0-0": x}} for x in ("unplayed", "draw")]
    decision = is_unplayed(first)
    if decision != is_unplayed(len(is_nil)) or (
        decision and first == len(is_nil) - 1 and stated is not None and not (stated == 0.5).any()
    ):
        cause = "A 0-0 here may be a draw, or a placeholder for a fixture."
        context.rows.raise_if_any(is_nil, goals.columns[0], cause, *choices)
    if not decision and (is_run := _find_improbable_runs(is_nil, is_scoring)).any():
        cause = (
            "So many 0-0s in a row may be placeholders for fixtures. If so, leave their goals "
            f"empty, or keep only the played rows with {format_option('where')}. If not, define "
            "0-0 as an outcome."
        )
        has_other_nils = (is_nil & ~is_run).any()
        context.rows.raise_if_any(is_run, goals.columns[0], cause, *choices * (not has_other_nils))
    return decision


def _is_high_scoring(parsed: ParsedOutcome, is_scoring: BoolArray) -> bool:
    """Return whether every total is far above 0, as in basketball, whatever the unit of goals.

    `is_scoring` selects among the first rows.
    """
    if parsed.total is None or np.count_nonzero(is_scoring) < _MIN_GAMES:
        return False
    min_total, doubled_goals = np.inf, [np.zeros(1)]
    for block in iterate_blocks(len(is_scoring)):
        rows = block.start + np.flatnonzero(is_scoring[block])
        total = parsed.total[rows]
        margin = 0 if parsed.margin is None else np.nan_to_num(parsed.margin[rows])
        min_total = total.min(initial=min_total)
        doubled_goals += [pd.unique(total + margin), pd.unique(total - margin)]
    unit = np.diff(np.unique(np.concatenate(doubled_goals))).min() / 2
    return bool(
        min_total >= _MIN_HIGH_TOTAL * unit
        and min_total >= np.median(parsed.total[np.flatnonzero(is_scoring)]) / 20
    )


def _find_improbable_runs(is_nil: BoolArray, is_scoring: BoolArray) -> BoolArray:
    """Return the 0-0s that open or close the source, if they are too many to be chance."""
    is_run = np.zeros_like(is_nil)
    if len(scoring := np.flatnonzero(is_scoring)) >= _MIN_GAMES:
        rate = (np.count_nonzero(is_nil[scoring[0] : scoring[-1]]) + 2) / (np.ptp(scoring) + 11)
        for end in (slice(scoring[0]), slice(scoring[-1], None)):
            is_run[end] = is_nil[end] & (rate ** np.count_nonzero(is_nil[end]) < _RUN_SIGNIFICANCE)
    return is_run


def _list_unused_columns(
    context: Context, outcomes: tuple[Outcome, ...], pattern: str
) -> list[str]:
    used = {*context.schema.players, *(header for x in outcomes for header in x.columns)}
    unused = [header for header in context.headers.find_all(pattern) if header not in used]
    return unused[:_MAX_SEARCHED_COLUMNS]


def _check_nil_statuses(
    context: Context, outcomes: tuple[Outcome, ...], goals: ParsedOutcome, is_nil: BoolArray
) -> None:
    """Raise if 0-0s have a status that is unknown, or that is in a column that is not a status."""
    rows = context.rows
    for (header,) in (x.columns for x in outcomes if x.kind == "status" and not x.labels):
        codes, texts = get_labels(rows, header)
        is_unknown = (np.bincount(codes, goals.total != 0, len(texts)) == 0) & (texts != "")
        is_unknown &= np.array([parse_status(x).state == State.BLANK for x in texts.tolist()])
        is_unknown &= ~texts.isin(map(normalize_cell, context.schema.labels))
        if (is_flagged := is_unknown.to_numpy()[codes] & is_nil).any() and not is_nil.all():
            label = texts.iloc[codes[is_flagged.argmax()]]
            choices: list[ReaderOptions] = [{"outcomes": {label: x}} for x in ("unplayed", "draw")]
            rows.raise_if_any(is_flagged, header, "All such games are 0-0.", *choices)
    indices = np.flatnonzero(is_nil)[-SAMPLE_SIZE:]
    columns = take_rows(rows.table.columns, indices)
    for header in _list_unused_columns(context, outcomes, ".*"):
        cells = [cell for cell in columns[header].tolist() if isinstance(cell, str)]
        labels = {text for text in map(normalize_cell, set(cells)) if len(text) > 3}
        labels = {x for x in labels if parse_status(x).state in (State.UNPLAYED, State.VOID)}
        if labels:
            codes, texts = get_labels(rows, header)
            is_flagged = texts.isin(labels).to_numpy()[codes]
            if np.mean(is_nil[is_flagged] | np.isnan(goals.score[is_flagged])) > 0.5:
                _ask_about_status(context, header, is_flagged & is_nil)


def _check_remarks(context: Context, outcomes: tuple[Outcome, ...]) -> None:
    """Raise if a column of remarks says that a game was forfeited, since it is not a status."""
    labels = [x for x in FORFEIT_LABELS if len(x) > 4 or x == "w/o"]
    for header in _list_unused_columns(context, outcomes, "(comment|note|remark)s?"):
        codes, texts = get_labels(context.rows, header)
        is_forfeit = texts.isin([*labels, *(x for x in NO_GAME_LABELS if x.startswith("aban"))])
        _ask_about_status(context, header, is_forfeit.to_numpy()[codes])


def _ask_about_status(context: Context, header: str, mask: BoolArray) -> None:
    cause = "That may mean that the game was not played."
    context.rows.raise_if_any(mask, header, cause, {"status": [header]}, {"ignore": [header]})


def _check_blanks(context: Context, stated: Outcome, statuses: list[Outcome]) -> None:
    """Raise for a dash among the results, or a finished game's blank, if nothing else is a draw."""
    parsed = context.parse(stated)
    if not (is_blank := parsed.has_state(State.BLANK)).any() or len(stated.columns) > 1:
        return
    sources = [context.parse(status) for status in statuses]
    if any((source.score == 0.5).any() for source in (parsed, *sources)):
        return
    codes, texts = get_labels(context.rows, stated.columns[0])
    is_dash = (texts == "-").to_numpy()[codes] & is_blank
    is_dash &= np.logical_or.accumulate(parsed.score[::-1] >= 0)[::-1]  # A result follows it.
    is_dash &= np.logical_or.accumulate(parsed.score >= 0)
    is_finished = np.zeros_like(is_blank)
    for source in sources:
        is_dash &= source.has_state(State.BLANK)
        is_finished |= source.has_state(State.FINISHED) & is_blank
    for label, mask in (("-", is_dash), ("", is_finished)):
        choices: list[ReaderOptions] = [{"outcomes": {label: x}} for x in ("draw", "skip")]
        context.rows.raise_if_any(mask, stated.columns[0], "That may be a draw.", *choices)


def _check_confidence(context: Context, stated: Outcome) -> None:
    """Raise if the only result is fractional, while another column names a winner."""
    if context.options.get("result") or stated.kind != "result":
        return
    is_fractional = np.any(context.parse(stated).score[:1000] % 0.5 > 0)
    if is_fractional and (header := find_winner_column(context.rows, context.schema.players)):
        raise context.ask(
            f"{format_value(header)} names a winner, so {format_value(stated.columns[0])} may be "
            "only a confidence.",
            {"result": header},
            get_outcome_options(stated),
        )


def _check_perspective(context: Context, outcome: Outcome) -> None:
    """Raise if the away side is listed first, and a result could be either side's."""
    players, header = context.players, outcome.columns[0]
    if (
        players.affixes not in HOME_AFFIXES
        or context.headers.is_left_to_right(players.headers)
        or context.options.get("players")
        or outcome.kind not in ("result", "scoreline", "flag", "preference")
        or outcome.perspective == "second"
        or players.affixes[0] in normalize_header(header)
    ):
        return
    is_decisive = np.abs(context.parse(outcome).score[:SAMPLE_SIZE] - 0.5) > 0
    texts = np.compress(is_decisive, get_sample(context.rows, header)).tolist()
    patterns = build_side_patterns(players.headers)
    keys = (normalize_header(text) for text in texts)
    if any(is_number(key) or not any(x.fullmatch(key) for x in patterns) for key in keys):
        raise context.ask(
            f"the away side is listed first, so it is unclear whose result {format_value(header)} "
            "is. It is read as the first player's.",
            {"players": players.headers[::-1]},
            {"players": players.headers},
        )
