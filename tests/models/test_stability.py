"""No method diverges on games that it accepts."""

from dataclasses import replace

import numpy as np
import pytest
from models.samples import build_games, simulate_league

from elogit import elo, fide, glicko, glicko2
from elogit.models.registry import METHODS
from elogit.scale import LOGITS_PER_POINT

SCORES = {
    "coin flips": lambda rng, games: rng.integers(2, size=len(games)),
    "one-sided": lambda _, games: games.a < games.b,
    "rare upsets": lambda rng, games: (games.a < games.b) ^ (rng.random(len(games)) < 0.03),
    "streaks": lambda _, games: (games.a < games.b) ^ (np.arange(len(games)) // 300 % 2 == 0),
    "soft": lambda rng, games: rng.beta(0.3, 0.3, len(games)),
    "drawn": lambda _, games: np.full(len(games), 0.5),
}


def simulate_extreme_history(scores, seed):
    """A long history, with its size, weights and gaps each drawn over many powers of ten."""
    rng = np.random.default_rng(seed)
    games = simulate_league(
        int(rng.choice([300, 4000])), int(rng.choice([2, 3, 12])), seed, has_optional_columns=False
    )
    max_weight, mean_interval = rng.choice([1, 10, 1e3, 1e6]), rng.choice([1, 30, 1e4, 1e7])
    weight = np.exp(
        rng.uniform(rng.choice([-5, np.log(max_weight)]), np.log(max_weight), len(games))
    )
    time = np.rint(rng.exponential(mean_interval, len(games))).cumsum()
    weight[rng.random(len(games)) < 0.02] = 0
    return replace(games, score=SCORES[scores](rng, games), weight=weight, time=time)


@pytest.mark.slow
@pytest.mark.parametrize("scores", SCORES)
@pytest.mark.parametrize("name", METHODS)
def test_ratings_stay_within_bounds_on_extreme_histories(name, scores):
    for seed in range(12):
        run = METHODS[name].run(simulate_extreme_history(scores, seed))
        # With weights of a million and no upsets, twelve players truly span so much.
        is_mild = run.games.weight.max() <= 10 and run.games.time[-1] < 100 * len(run.games)
        bound = 3000 if is_mild else 25_000
        assert np.abs(np.append(run.after(), run.ratings) - 1500).max() < bound, seed
        assert ((run.predictions >= 0) & (run.predictions <= 1)).all(), seed
        assert run.deviations is None or np.isfinite(run.deviations).all(), seed


def test_glicko2_stays_near_glicko_when_every_weight_is_large():
    games = simulate_league(400)
    games = replace(games, weight=np.full(400, 10), time=7 * np.arange(400) // 4)
    assert glicko2(games).ratings.to_numpy() == pytest.approx(glicko(games).ratings, abs=100)


@pytest.mark.slow
def test_glicko2_stays_near_1500_through_300_000_coin_flips():
    games = simulate_league(300_000, 2, has_optional_columns=False)
    run = glicko2(
        replace(games, score=np.random.default_rng(1).integers(2, size=300_000)),
        0.06 / LOGITS_PER_POINT,
    )
    assert np.abs(run.after()[100:] - 1500).max() < 300
    assert run.after("drift").max() * LOGITS_PER_POINT == pytest.approx(0.1)


def test_fide_rating_difference_is_bounded_when_one_side_wins_97_per_cent():
    after = fide(build_games(*([("A", "B", 1)] * 32 + [("A", "B", 0)]) * 300)).after()
    assert after.min() == 1000
    assert after[1500:, 0] - after[1500:, 1] == pytest.approx(1650, abs=40)


def test_fide_floor_follows_the_start_unless_it_is_given():
    games = build_games(*[("A", "B", 1)] * 1000)
    assert fide(games, start=0).ratings["B"] == -500
    assert fide(games, floor=1400).ratings["B"] == 1400
    assert fide(games, floor=1400, start={"B": 1200}).ratings["B"] == 1200


@pytest.mark.parametrize("method", [elo, fide])
def test_k_times_weight_is_capped_at_700(method):
    assert method(build_games(("A", "B", 1), weight=[1e6])).ratings["A"] == pytest.approx(1850)
