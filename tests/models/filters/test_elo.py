import numpy as np
import pandas as pd
import pytest
from models.samples import build_games, simulate_league

from elogit import ElogitError, elo


def test_the_order_of_games_matters():
    rows = [("A", "B", 1), ("B", "A", 1)]
    assert elo(build_games(*rows), 32).ratings["A"] == pytest.approx(1498.53, abs=0.005)
    assert elo(build_games(*rows[::-1]), 32).ratings["A"] == pytest.approx(1501.47, abs=0.005)


def test_equals_a_reference_implementation():
    games = simulate_league()
    ratings, predictions = dict.fromkeys(games.players, 400.0), []
    for game in games.to_frame().itertuples():
        difference = ratings[game.a] - ratings[game.b] + (0 if game.neutral else 50)
        predictions.append(1 / (1 + 10 ** (-difference / 400)))
        gain = 24 * game.weight * (game.score - predictions[-1])
        ratings[game.a] += gain
        ratings[game.b] -= gain
    run = elo(games, 24, start=400, advantage=50)
    assert run.ratings.to_dict() == pytest.approx(ratings, abs=1e-9)
    assert run.predictions == pytest.approx(predictions, abs=1e-12)
    assert run.ratings.mean() == pytest.approx(400)
    assert run.deviations is None


def test_a_player_against_themselves_moves_nothing():
    run = elo(build_games(("A", "A", 1), ("A", "B", 0.5)))
    assert run.ratings.tolist() == [1500, 1500]


def test_continuing_from_earlier_ratings_equals_one_pass():
    games = simulate_league()
    earlier = elo(games.take(slice(100))).ratings
    assert elo(games.take(slice(100, None)), start=earlier[::-1]).ratings.equals(elo(games).ratings)


def test_a_player_left_out_of_the_start_begins_at_1500():
    run = elo(build_games(("A", "B", 1)), 0, start={"A": 1900, "retired": 1200})
    assert run.ratings.to_dict() == {"A": 1900, "B": 1500, "retired": 1200}
    assert run.predictions[0] == pytest.approx(10 / 11)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"A": np.nan}, "start for 'A'"),
        ({"A": "strong"}, "'strong'"),
        ({"a": 1600}, "none of the players"),
        (pd.Series([1, 2], ["A", "A"]), "more than once"),
    ],
)
def test_a_bad_start_raises(start, message):
    with pytest.raises(ElogitError, match=message):
        elo(build_games(("A", "B", 1)), start=start)


@pytest.mark.slow
def test_matches_the_curve_of_fivethirtyeight(real_files):
    # Their published forecasts are Elo's curve with 65 points for the home side.
    for game in pd.read_csv(real_files / "nfl_games.csv").iloc[::400].itertuples():
        games = build_games(("A", "B", game.result1), neutral=[game.neutral])
        run = elo(games, start={"A": game.elo1, "B": game.elo2}, advantage=65)
        assert run.predictions[0] == pytest.approx(game.elo_prob1, abs=1e-14)
