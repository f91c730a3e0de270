"""`elogit compare`."""

from typing import Any

import click

from elogit.cli.output import output_format_option, write_frame
from elogit.cli.reading import Source, add_reader_options
from elogit.cli.terminal import print_note, show_progress
from elogit.models.registry import METHODS, format_settings

_NO_DRAW_COLUMN = "-"
_THREE_WAY_COLUMNS = ["three_way_log_loss", "rps"]
_COLUMN_FORMATS = {
    **dict.fromkeys(["log_loss", "brier", *_THREE_WAY_COLUMNS], ".4f"),
    **dict.fromkeys(["difference", "low", "high"], "+.4f"),
    "calibration_error": ".3f",
}


@click.command()
@add_reader_options
@click.option(
    "--method",
    "methods",
    type=click.Choice(list(METHODS), case_sensitive=False),
    multiple=True,
    help="Compare only this method with Elo. May be repeated.",
)
@click.option(
    "--forecast",
    "forecast_columns",
    metavar="COLUMN",
    multiple=True,
    help="Also score this column of the first player's expected scores. May be repeated.",
)
@click.option(
    "--odds",
    "odds_columns",
    metavar="HOME DRAW AWAY",
    nargs=3,
    multiple=True,
    help="Also score these columns of decimal odds, with the bookmaker's margin removed. "
    f"Give {_NO_DRAW_COLUMN} as DRAW if no draw is offered. May be repeated.",
)
@click.option(
    "--train",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The initial fraction of the games to tune on.  [default: 0.5]",
)
@click.option(
    "--test-from",
    metavar="DATE",
    help="Tune on the games before this date or round, and score the rest. Replaces --train.",
)
@click.option(
    "--advantage",
    is_flag=True,
    help="Estimate an advantage for the first player, even if the file names no sides.",
)
@output_format_option
def compare(
    source: Source,
    methods: tuple[str, ...],
    forecast_columns: tuple[str, ...],
    odds_columns: tuple[tuple[str, str, str], ...],
    train: float | None,
    test_from: str | None,
    advantage: bool,
    output_format: str,
) -> None:
    """Tune each rating method on the earlier games, and score it on the later ones.

    Lower losses are better. The difference is a method's log loss minus tuned Elo's, with a 95%
    interval from low to high. Where games are drawn, win, draw and loss are also scored by
    three-way log loss and the ranked probability score (rps).
    """
    from elogit.models.filters.dynamic_regression.precompile import start_precompilation

    if not methods:
        start_precompilation(with_auto_k=True)
    from elogit.model_selection import backtest
    from elogit.model_selection.external_forecasts import read_forecast_column

    games = source.read()
    names, notes = (list(methods), []) if methods else backtest.select_default_methods(games)
    entrants: dict[str, Any] = {name: name for name in names}
    for column in forecast_columns:
        name = f"{column} (column)" if column in METHODS else column
        entrants[name] = read_forecast_column(column, games)
    odds = {}
    for home, draw, away in odds_columns:
        headers = [home, away] if draw == _NO_DRAW_COLUMN else [home, draw, away]
        odds["odds" if len(odds_columns) == 1 else f"odds ({' '.join(headers)})"] = headers
    with show_progress("Tuning methods") as advance:
        comparison = backtest.compare(
            games,
            entrants,
            train=train,
            test_from=test_from,
            odds=odds,
            advantage=advantage or None,
            progress=advance,
        )
    for note in (*comparison.notes, *notes):
        print_note(note)
    table = comparison.table
    if output_format != "json":
        table = table.assign(settings=table["settings"].map(format_settings))
    if output_format != "table":
        write_frame(table, output_format)
        return
    three_way_columns = list(table.columns.intersection(_THREE_WAY_COLUMNS))
    sections = [table.drop(columns=["tuning_loss", "settings", *three_way_columns])]
    if three_way_columns:
        sections.append(table[["method", *three_way_columns]])
    sections.append(table.loc[table["settings"] != "", ["method", "settings"]])
    for index, section in enumerate(sections):
        if index:
            click.echo()
        write_frame(section, output_format, _COLUMN_FORMATS)
