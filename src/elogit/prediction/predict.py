"""`predict`: the probabilities of a win, a draw and a loss in games yet to be played."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from elogit.display import ReprMixin, ResultSummary
from elogit.errors import InvalidDataError, InvalidParameterError, format_count, validate_number
from elogit.games.columns import deduplicate_headers
from elogit.games.table import Games, GamesLike
from elogit.io.formats.sources import Source
from elogit.io.read import read_fixtures, read_games
from elogit.model_selection.analysis import MODEL_AVERAGE, Analysis
from elogit.model_selection.component_models import BATCH
from elogit.models.draws import DrawModel, fit_draw_model
from elogit.models.registry import ELO, ELO_AUTO, get_method
from elogit.option_format import format_option
from elogit.prediction.fixtures import build_matchups, check_no_training_rows, find_overdue

PROBABILITY_COLUMNS = ["win", "draw", "loss", "expected"]


@dataclass(frozen=True, eq=False, repr=False)
class Forecasts(ReprMixin):
    """The result of `predict`.

    Attributes:
        table: A row for each fixture: any `date`, the players `a` and `b`, any `neutral`, then a's
            probabilities of a `win`, a `draw` and a `loss`, and a's `expected` score. `note` is
            empty unless the forecast rests on an assumption, as for a player with no games. The
            fixtures' other columns follow, and a DataFrame's index is kept.
        method: "model_average", "batch", or the name of the sequential method.
        settings: Its hyperparameters. The average has each component's under a prefix, with its
            weight: "dynamic.weight", "static.prior" and so on.
        notes: Which model was used, and what was assumed.
    """

    table: pd.DataFrame
    method: str
    settings: Mapping[str, float]
    notes: tuple[str, ...]
    _reader_notes: tuple[str, ...] = ()

    def _build_summary(self) -> ResultSummary:
        rounded = self.table.round(dict.fromkeys(PROBABILITY_COLUMNS, 3))
        title = f"Forecasts of {format_count(len(rounded), 'game')}"
        return ResultSummary(title, rounded, self.notes, self._reader_notes)


def predict(
    games: GamesLike,
    fixtures: Source | None = None,
    *,
    method: str | None = None,
    features: Iterable[str] = (),
    advantage: bool | None = None,
    k: float | Literal["auto"] | None = None,
    settings: Mapping[str, float] | None = None,
) -> Forecasts:
    """Forecast each fixture as if it were the next game played.

    The default is a Bayesian model average of a static Bradley–Terry fit with an empirical Bayes
    prior, and dynamic regression. Draws follow Davidson's model.

    Args:
        games: The games so far.
        fixtures: A file or DataFrame of games to come. By default, the source's unplayed rows.
        method: "batch" for the static fit alone, or the name of a sequential method, in place of
            the average. Hyperparameters are estimated from the games, unless `k` or `settings`
            is given.
        features: Columns of both the games and the fixtures, named as for `fit`.
        advantage: Whether the first player has an advantage. By default they do only if the games
            have sides, such as home and away or white and black.
        k: Elo's K, or "auto". It makes "elo" the default `method`.
        settings: Hyperparameters of a sequential `method`, such as a run's `settings`. With these
            or `k`, nothing is tuned: the others keep the defaults of the method's function.

    Returns:
        The probabilities, with the model's name and hyperparameters.

    Raises:
        InvalidDataError: If there are no fixtures, or a fixture is one of the games.
        InvalidParameterError: If `method` is unknown, or does not take these features or settings.
        NotEstimableError: If `method` needs an order of play, or `advantage` needs sides, that
            the games lack.

    Examples:
        >>> import elogit, pandas
        >>> games = pandas.DataFrame({"winner": ["Ann", "Ann", "Bo"], "loser": ["Bo", "Bo", "Ann"]})
        >>> fixtures = pandas.DataFrame({"a": ["Ann", "Bo"], "b": ["Bo", "Ann"]})
        >>> elogit.predict(games, fixtures).table["win"].round(1).tolist()
        [0.6, 0.4]
    """
    games = read_games(games)
    table = games.fixtures if fixtures is None else read_fixtures(fixtures, schema=games.schema)
    names = (features,) if isinstance(features, str) else tuple(features)
    method, settings = resolve_settings(method, k, settings, advantage)
    return forecast_fixtures(Analysis(games, names, method, advantage, settings), table)


def resolve_settings(
    method: str | None,
    k: float | Literal["auto"] | None,
    settings: Mapping[str, float] | None,
    advantage: bool | None,
) -> tuple[str | None, dict[str, float] | None]:
    """Return the method and its fixed settings, which are None if they are to be tuned."""
    if k is None and settings is None:
        return method, None
    fixed = dict(settings or {})
    if k is not None and "k" in fixed:
        raise InvalidParameterError(f"Give {format_option('k')} or a setting named k, not both.")
    if advantage is not None and "advantage" in fixed:
        raise InvalidParameterError(
            f"Give {format_option('advantage', advantage)} or a setting named advantage, not both."
        )
    method = ELO.name if method is None and k is not None else method
    if method is None or method in (MODEL_AVERAGE, BATCH):
        raise InvalidParameterError(
            "Settings need a method that follows the games in order, such as "
            f"{format_option('method', ELO.name)}."
        )
    if k == "auto" and method in (ELO.name, ELO_AUTO.name):
        method = ELO_AUTO.name
    elif k is not None:
        fixed["k"] = validate_number("k", k)
    get_method(method).check_names(fixed)
    return method, fixed


def forecast_fixtures(analysis: Analysis, fixtures: pd.DataFrame | None) -> Forecasts:
    """Return the result of `predict`, from a model that may already be fitted."""
    if fixtures is None or fixtures.empty:
        raise InvalidDataError(
            "There is nothing to forecast. Add rows that name two players and leave the result "
            f"blank, or list the games to come in {format_option('fixtures')}."
        )
    games = analysis.source_games
    if fixtures is not games.fixtures:  # The source's own unplayed rows are not its results.
        check_no_training_rows(games, fixtures)
    index, fixtures, notes = fixtures.index, fixtures.reset_index(drop=True), []
    if fixtures[["a", "b"]].isin(games.unrated).to_numpy().any():
        analysis = replace(analysis, source_games=replace(games, unrated=()))
        notes.append("A fixture names an unrated player, so the model uses their games too.")
    matchups, warnings = build_matchups(games, fixtures, analysis.features)
    model, rated_games = analysis.model, analysis.selection.games
    expected, draws = model.forecast(matchups), fit_draw_model(rated_games, model.expected)
    win, draw, loss = draws.predict_outcome_probabilities(expected)
    table = fixtures[[name for name in ("date", "a", "b", "neutral") if name in fixtures]].assign(
        win=win, draw=draw, loss=loss, expected=expected, note=pd.array(warnings, "str")
    )
    table = pd.concat([table, _select_other_columns(games, fixtures)], axis=1)
    table = table.set_axis(deduplicate_headers(table.columns), axis=1).set_axis(index)
    notes += [
        f"{analysis.describe_model()} {model.describe_settings()}".strip(),
        _describe_draws(rated_games, draws),
    ]
    if games.sided and not games.named_sides and analysis.requested_advantage is None:
        notes.append(
            "The games have no sides, so being listed first is no advantage. If it is one, give "
            f"{format_option('advantage', True)}."
        )
    if overdue_count := int(find_overdue(games, fixtures).sum()):
        notes.append(
            f"Dated before the games end: {format_count(overdue_count, 'fixture')}. Each is "
            "forecast as of now, from all the results."
        )
    if warning_count := sum(map(bool, warnings)):
        notes.append(
            f"A note marks {format_count(warning_count, 'forecast')} for which something was "
            "assumed."
        )
    return Forecasts(table, analysis.method, analysis.settings, tuple(notes), games.notes)


def _select_other_columns(games: Games, fixtures: pd.DataFrame) -> pd.DataFrame:
    """Return the source's columns, except empty ones and those that gave the players or date."""
    parsed = ["date", "a", "b", "neutral"]
    if games.schema is not None:
        parsed += [*games.schema.players, *games.schema.date]
        parsed += [header for side in games.schema.lineups or () for header in side]
    others = fixtures.drop(columns=parsed, errors="ignore")
    return others.loc[:, others.astype("str").fillna("").ne("").any()]


def _describe_draws(games: Games, draws: DrawModel) -> str:
    window = "the games" if draws.row_count == len(games) else f"the last {draws.row_count:,} games"
    if not draws.nu:
        return f"None of {window} was drawn, so no draw is forecast."
    return f"Equal players draw {draws.nu / (2 + draws.nu):.1%} of the time, judging by {window}."
