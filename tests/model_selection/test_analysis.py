"""The default model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from model_selection.samples import (
    build_fixtures,
    simulate_ladder,
    simulate_prompt_votes,
    simulate_weekly_league,
)
from numpy.testing import assert_allclose
from sample_games import expand_records, simulate_league

from elogit import ElogitError, expected_score, fit, predict, read_games
from elogit.model_selection.analysis import Analysis
from elogit.model_selection.empirical_bayes import estimate_advantage, estimate_prior_sd

DRIFTING, CONSTANT = simulate_weekly_league(drift=20), simulate_weekly_league(drift=0)


def build_table(frame):
    return Analysis(read_games(frame)).build_standings().table


def compute_coverage(table, truth):
    return truth[table.index].between(table["low"], table["high"]).mean()


@pytest.mark.parametrize(
    ("frame", "weight", "reason"),
    [
        (DRIFTING, 1, "dynamic regression. The games show lasting change"),
        (DRIFTING.drop(columns="date"), 0, "no dates"),
        (DRIFTING.assign(date="2020-01-01"), 0, "at one time"),
        (DRIFTING.assign(count=2), 0, "counts of games"),
    ],
)
def test_the_weight_needs_an_order_of_play(frame, weight, reason):
    analysis = Analysis(read_games(frame))
    assert analysis.weights.dynamic == weight
    assert reason in analysis.describe_model()


@pytest.mark.slow
def test_constant_strengths_lower_the_weight_as_games_accumulate():
    games = read_games(simulate_weekly_league(30, 400, seed=2, drift=0))
    early, late = (Analysis(games.take(slice(count))).weights.dynamic for count in (300, None))
    assert late < 0.6 < 0.8 < early


@pytest.mark.slow
def test_margins_move_static_weight_to_the_regression_with_constant_strengths():
    games = read_games(CONSTANT)
    margin = (2 * games.score - 1) * np.random.default_rng(0).exponential(size=len(games))
    without, weights = Analysis(games).weights, Analysis(replace(games, margin=margin)).weights
    assert without.margins == 0 < weights.margins
    assert weights.static < without.static
    assert sum(weights) == pytest.approx(1)


@pytest.mark.slow
def test_one_more_game_changes_the_weight_and_the_other_ratings_little():
    games = read_games(simulate_weekly_league(rounds=80, drift=12))
    analyses = [Analysis(games.take(slice(count))) for count in range(195, 215)]
    assert np.abs(np.diff([analysis.weights.dynamic for analysis in analyses])).max() < 0.06
    ratings = pd.DataFrame([analysis.build_standings().table["rating"] for analysis in analyses])
    assert ratings.diff().abs().median(axis=1).max() < 3


@pytest.mark.slow
@pytest.mark.parametrize("has_dates", [False, True])
@pytest.mark.parametrize("loser", ["A", "C", "E"])
def test_a_loss_lowers_the_rating_even_of_an_unbeaten_or_winless_player(loser, has_dates):
    pairs = [*["AB", "AC", "AD", "AE", "BC", "CD", "DB", "BE", "CE", "DE"] * 2, f"B{loser}"]
    frame = pd.DataFrame(map(list, pairs), columns=["winner", "loser"])
    if has_dates:
        frame["date"] = pd.date_range("2026-01-01", periods=len(frame), freq="3D")
    assert build_table(frame)["rating"][loser] < build_table(frame[:-1])["rating"][loser]


@pytest.mark.slow
def test_forecasts_agree_with_the_standings():
    frame = CONSTANT.head(30).drop(columns="neutral")
    ratings = build_table(frame)["rating"]
    best, worst = ratings.index[[0, -1]]
    forecast = predict(frame, build_fixtures((best, worst))).table["expected"][0]
    assert forecast == pytest.approx(expected_score(ratings[best] - ratings[worst]), abs=0.08)


@pytest.mark.slow
@pytest.mark.parametrize("days", [0.1, 200])
@pytest.mark.parametrize("dropped", [[], ["question_id"]])
def test_votes_clustered_by_prompt_give_one_leaderboard_with_or_without_times(days, dropped):
    votes = simulate_prompt_votes(days=days)[0].drop(columns=dropped)
    timed, untimed = build_table(votes), build_table(votes.drop(columns="timestamp"))
    pd.testing.assert_frame_equal(timed[["rank", "rating"]], untimed[["rank", "rating"]])


@pytest.mark.slow
@pytest.mark.parametrize("dropped", [[], ["question_id"], ["timestamp"]])
def test_intervals_cover_when_votes_cluster_by_prompt(dropped):
    samples = [simulate_prompt_votes(seed) for seed in range(20)]
    coverage = [compute_coverage(build_table(v.drop(columns=dropped)), t) for v, t in samples]
    assert 0.9 <= np.mean(coverage) <= 0.98


@pytest.mark.slow
def test_a_sparse_matchmade_ladder_gets_no_intervals_and_shows_no_drift():
    analysis = Analysis(simulate_ladder()[0])
    standings = analysis.build_standings()
    assert standings.table[["se", "low", "high"]].isna().all(axis=None)
    assert "No intervals are shown" in standings.notes[0]
    assert not analysis.has_drift
    assert analysis.weights.static == 1


@pytest.mark.slow
def test_intervals_cover_when_pairing_is_random():
    games, strengths = simulate_ladder(player_count=300, game_count=9000, window=5000)
    assert 0.9 <= compute_coverage(build_table(games), strengths) <= 0.98


def test_a_method_that_takes_no_features_is_refused():
    with pytest.raises(ElogitError, match="Elo takes no features"):
        Analysis(read_games(CONSTANT.assign(rest=1)), ("rest",), "elo")


@pytest.mark.slow
@pytest.mark.parametrize("spread", [60, 300])
def test_the_prior_is_the_spread_of_strengths(spread):
    games = read_games(simulate_league(200, 3000, spread=spread))
    assert estimate_prior_sd(games) == pytest.approx(spread, rel=0.2)


def test_an_uncertain_advantage_is_shrunk_towards_zero():
    games = read_games(simulate_league(6, 40, advantage=80).assign(neutral=0))
    unshrunk = fit(games, advantage=True, prior=200).advantage
    assert 0 < estimate_advantage(games, 200) / unshrunk < 0.7
    assert estimate_advantage(replace(games, named_sides=False), 200) == 0


def test_with_many_games_the_ratings_approach_maximum_likelihood():
    frame = expand_records(("A", "B", 3000, 2000), ("B", "C", 3000, 1000))
    table, expected = build_table(frame), fit(frame).table
    assert_allclose(table[["rating", "se"]], expected[["rating", "se"]], atol=0.3)
