"""Precomputed forecasts and odds, and their alignment with games that the reader has sorted."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from elogit import ElogitError, World, compare, read_games, simulate
from elogit.cli.app import app
from elogit.errors import AmbiguousDataError
from elogit.scoring import compute_mean_log_loss

SEASON = simulate(World(10, 160))
TRUE_LOSS = compute_mean_log_loss(SEASON.games.score[400:], SEASON.chances[400:])
IN_ORDER = SEASON.games.to_frame()[["a", "b", "score"]].assign(
    date=pd.date_range("2000-01-01", periods=800), book=SEASON.chances
)
SHUFFLED = IN_ORDER.sample(frac=1, random_state=0)
UNPLAYED = IN_ORDER.head(30).assign(score=np.nan).set_axis(range(800, 830))
ODDS_COLUMNS = ["o_home", "o_draw", "o_away"]
SOURCES = {
    "in order": IN_ORDER,
    "newest first": IN_ORDER[::-1].reset_index(drop=True),
    "shuffled": SHUFFLED,
    "labelled": SHUFFLED.rename(index="game {}".format),
    "repeated labels": SHUFFLED.set_axis([0, 1] * 400),
    "with unplayed rows": pd.concat([UNPLAYED, SHUFFLED], ignore_index=True),
}


def score_forecasts(games, forecasts):
    return compare(games, {"book": forecasts}, baseline="book").table["log_loss"][0]


def list_representations(source):
    column = source["book"]
    played = column[source["score"].notna()]
    resorted = [column.sort_values()] if column.index.is_unique else []
    return [column, column.to_numpy(), column.tolist(), played, played.to_numpy(), *resorted]


@pytest.mark.slow
@pytest.mark.parametrize("source", SOURCES.values(), ids=list(SOURCES))
def test_forecasts_equal_to_a_column_are_aligned_with_it(source):
    assert score_forecasts(source, "book") == pytest.approx(TRUE_LOSS)
    for forecasts in list_representations(source):
        assert score_forecasts(read_games(source), forecasts) == pytest.approx(TRUE_LOSS)


@pytest.mark.slow
@pytest.mark.parametrize("name", SOURCES)
def test_forecasts_for_a_data_frame_follow_its_rows_or_index(name):
    source = SOURCES[name].drop(columns="book")
    for forecasts in list_representations(SOURCES[name]):
        assert score_forecasts(source, forecasts) == pytest.approx(TRUE_LOSS)


@pytest.mark.parametrize("name", ["shuffled", "labelled", "repeated labels"])
def test_series_with_source_index_is_aligned_by_it(name):
    games = read_games(SOURCES[name].drop(columns="book"))
    assert score_forecasts(games, SOURCES[name]["book"]) == pytest.approx(TRUE_LOSS)


@pytest.mark.parametrize("forecasts", [SEASON.chances, SEASON.chances[::-1]])
def test_alignment_is_never_chosen_by_fit_to_results(forecasts):
    games = read_games(SOURCES["newest first"].drop(columns="book"))
    with pytest.raises(AmbiguousDataError, match="could be aligned"):
        compare(games, [forecasts])


def test_series_may_cover_more_rows_than_source():
    subset = SHUFFLED[SHUFFLED.index >= 400].drop(columns="book")
    expected = compute_mean_log_loss(SEASON.games.score[600:], SEASON.chances[600:])
    assert score_forecasts(subset, IN_ORDER["book"]) == pytest.approx(expected)


def test_ambiguous_alignment_error_suggests_working_remedies():
    source = IN_ORDER.iloc[[*range(798), 799, 798]].reset_index(drop=True)
    games = read_games(source.drop(columns="book"))
    with pytest.raises(ElogitError, match="could be aligned with the source's rows or with the"):
        score_forecasts(games, source["book"])
    assert score_forecasts(games, lambda _: SEASON.chances) == pytest.approx(TRUE_LOSS)
    assert score_forecasts(read_games(source), source["book"].to_numpy()) == pytest.approx(
        TRUE_LOSS
    )


def test_all_entrants_are_scored_on_common_games():
    book = IN_ORDER["book"]
    result = compare(IN_ORDER, {"odd": book[1::2], "late": book.where(book.index >= 600)})
    assert result.rows.tolist() == list(range(601, 800, 2))
    assert "300 of the last 400 games have no forecast from 'odd', 'late'" in result.notes[1]
    elo = compute_mean_log_loss(SEASON.games.score[601::2], result.runs["elo"].predictions[601::2])
    assert result.losses["elo"].mean() == pytest.approx(elo)


def test_text_accepts_missing_values_and_decimal_commas():
    text = IN_ORDER["book"].astype("str").str.replace(".", ",")
    text[:3] = ["", "NA", None]
    assert score_forecasts(IN_ORDER, text) == pytest.approx(TRUE_LOSS)


@pytest.mark.parametrize(
    ("forecasts", "message"),
    [
        (100 * SEASON.chances, "percentages"),
        ([f"{probability:.0%}" for probability in SEASON.chances], "percentages"),
        (1 / SEASON.chances, r"odds=\['HOME', 'DRAW', 'AWAY'\]"),
        ([-150, 130] * 400, "Convert odds"),
        (SEASON.chances - 0.5, "from 0 to 1"),
        (["evens"] * 800, "'evens'"),
        (SEASON.chances[1:], "799 forecasts for 800 games"),
        (np.full(800, np.nan), "Only 0 of the last 400"),
        ("bok", "Did you mean 'book'"),
    ],
)
def test_invalid_forecasts_raise(forecasts, message):
    with pytest.raises(ElogitError, match=message):
        score_forecasts(IN_ORDER, forecasts)


@pytest.mark.parametrize(
    ("forecasts", "note"),
    [
        (1 - SEASON.chances, "second player"),
        (SEASON.games.score, "contain results"),
        (SEASON.chances.round(), "certain and wrong"),
        (np.random.default_rng(1).permutation(SEASON.chances), "worse than a coin"),
    ],
)
def test_suspicious_forecasts_get_a_note(forecasts, note):
    assert note in compare(IN_ORDER, [forecasts]).notes[-1]


def test_command_scores_each_forecast_column(tmp_path):
    SHUFFLED.assign(elo=0.5).to_csv(path := tmp_path / "games.csv", index=False)
    options = "--forecast book --forecast elo --method elo --format json".split()
    rows = json.loads(CliRunner().invoke(app, ["compare", str(path), *options]).stdout)
    losses = {row["method"]: row["log_loss"] for row in rows}
    assert list(losses) == ["book", "elo", "elo (column)"]
    assert (losses["book"], losses["elo (column)"]) == pytest.approx((TRUE_LOSS, np.log(2)))


@pytest.mark.slow
def test_fivethirtyeight_nfl_forecasts_match_reference(real_files):
    path = real_files / "nfl_games.csv"
    for forecasts in ("elo_prob1", pd.read_csv(path)["elo_prob1"]):
        assert score_forecasts(read_games(path), forecasts) == pytest.approx(0.6282, abs=5e-5)


def build_odds_table(overround=1.06):
    """Return shuffled games whose odds are 1 / (overround × each outcome's true probability)."""
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([9, 5, 6], 800)
    outcomes = rng.multinomial(1, probabilities)
    odds = dict(zip(ODDS_COLUMNS, 1 / (overround * probabilities.T), strict=True))
    table = IN_ORDER.assign(score=outcomes @ [1, 0.5, 0], **odds)
    return table.sample(frac=1, random_state=0), probabilities, outcomes


def test_odds_are_normalized_and_scored_three_way():
    table, probabilities, outcomes = build_odds_table()
    result = compare(table, ["elo"], odds=ODDS_COLUMNS)
    row = result.table.set_index("method").loc["odds"]
    assert result.forecasts["odds"].to_numpy() == pytest.approx(probabilities @ [1, 0.5, 0])
    observed = (probabilities * outcomes).sum(axis=1)[400:]
    assert row["three_way_log_loss"] == pytest.approx(-np.log(observed).mean())
    cumulative_errors = np.cumsum(probabilities - outcomes, axis=1)[400:]
    assert row["rps"] == pytest.approx((cumulative_errors**2).sum(axis=1).mean() / 2)
    assert "margin (median 6.0%)" in " ".join(result.notes)


def test_games_with_missing_odds_are_not_scored():
    table = build_odds_table()[0].sort_index()
    table.loc[500:509, "o_draw"], table.loc[510:519, "o_away"] = np.nan, 0
    assert compare(table, ["elo"], odds={"book": ODDS_COLUMNS}).scored == 380


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["o_home", "o_away"], "odds of a draw too"),
        (["o_home", "o_home", "o_away"], "different column for each outcome"),
        ("o_home", "different column for each outcome"),
        (["o_home", "book", "o_away"], "decimal odds are at least 1"),
        (["o_home", "o_drew", "o_away"], "Did you mean 'o_draw'"),
    ],
)
def test_invalid_odds_raise(columns, message):
    with pytest.raises(ElogitError, match=message):
        compare(build_odds_table()[0], ["elo"], odds=columns)


@pytest.mark.slow
def test_command_scores_two_way_odds_from_a_date(tmp_path):
    table = IN_ORDER.assign(o_home=1 / SEASON.chances, o_away=1 / (1 - SEASON.chances))
    table.to_csv(path := tmp_path / "games.csv", index=False)
    date = f"{table['date'][400]:%F}"
    options = f"--odds o_home - o_away --test-from {date} --method elo --format json".split()
    rows = json.loads(CliRunner().invoke(app, ["compare", str(path), *options]).stdout)
    assert (rows[0]["method"], rows[0]["log_loss"]) == ("odds", pytest.approx(TRUE_LOSS))
