import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from model_selection.samples import simulate_prompt_votes

from elogit import (
    ElogitError,
    Games,
    World,
    competition,
    estimate_drift,
    expected_score,
    kalman,
    read_games,
    simulate,
    tune_k,
)
from elogit.games.time_axis import compute_mean_game_interval
from elogit.model_selection.parametric_bootstrap import (
    compute_rating_differences,
    fit_static_strengths,
    simulate_null_outcomes,
)
from elogit.scoring import compute_log_loss

GAMES = simulate(World(players=20, rounds=300, drift=10), seed=2).games


@pytest.mark.slow
def test_the_interval_ends_where_a_gridded_profile_likelihood_falls_by_1_92():
    def compute_profile_loss(drift):
        runs = (kalman(GAMES, drift, spread) for spread in np.geomspace(80, 400, 40))
        return min(compute_log_loss(GAMES.score, run.predictions).sum() for run in runs)

    estimate = estimate_drift(GAMES).uncorrected
    deviances = [
        compute_profile_loss(drift) - compute_profile_loss(estimate.value)
        for drift in (estimate.low, estimate.high)
    ]
    assert deviances == pytest.approx([1.92, 1.92], abs=0.15)


@pytest.mark.parametrize("change", [{}, {"draws": 0.7}, {"advantage": 80}])
@pytest.mark.slow
def test_a_large_league_reveals_its_drift_spread_and_advantage(change):
    world = World(players=200, rounds=400, spread=120, drift=6, **change)
    estimate = estimate_drift(simulate(world, seed=4).games, advantage=True)
    assert estimate.low < estimate.drift < estimate.high < 1.35 * estimate.low
    assert (estimate.drift, estimate.spread) == pytest.approx((6, 120), rel=0.12)
    assert estimate.advantage == pytest.approx(world.advantage, abs=8)
    assert estimate.rounds == 400


@pytest.mark.slow
def test_a_constant_league_shows_no_drift():
    estimate = estimate_drift(simulate(World(players=40, rounds=400, drift=0), seed=4).games)
    assert estimate.low == 0
    assert estimate.high < 4


@pytest.mark.slow
def test_drift_is_per_game_whatever_the_clock():
    weekly = replace(GAMES, time=19_000 + 7 * GAMES.time, dated=True)
    for games in (weekly, replace(GAMES, time=None)):
        assert estimate_drift(games).drift == pytest.approx(estimate_drift(GAMES).drift, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("scores", [[0.5] * 12, [1, 0] * 6, [1] * 12])
def test_a_few_games_set_little_limit_and_still_give_a_k(scores):
    estimate = estimate_drift(pd.DataFrame({"a": "A", "b": "B", "score": scores}))
    assert estimate.low == 0
    assert estimate.high > 30
    assert math.isfinite(estimate.law.k)


def test_games_all_at_one_time_are_refused():
    with pytest.raises(ElogitError, match="two different times"):
        estimate_drift(replace(GAMES, time=np.zeros(len(GAMES))))


@pytest.mark.parametrize("name", ["international_football.csv", "nfl_games.csv"])
@pytest.mark.slow
def test_on_real_games_the_law_is_near_the_tuned_k(real_files, name):
    games = read_games(real_files / name)
    law = estimate_drift(games, advantage=True).law
    assert law.forecast_k == pytest.approx(tune_k(games, advantage=True).k, rel=0.25)


def simulate_hierarchy(rng, drift):
    """Return the games of a steep field, in which the weak seldom play and join late."""
    players, rounds = 100, 300
    level = np.linspace(0, 1, players)
    strengths = 1200 * level + np.cumsum(rng.normal(0, drift, (rounds, players)), axis=0)
    rows = []
    for time in range(rounds):
        is_active = (rng.random(players) < 0.1 + 0.9 * level**2) & (time >= 250 * (1 - level))
        queue = np.flatnonzero(is_active)[
            np.argsort(level[is_active] + rng.normal(0, 0.1, is_active.sum()))
        ]
        rows += [(time, a, b) for a, b in zip(queue[::2], queue[1::2], strict=False)]
    time, a, b = np.transpose(rows)
    games = Games(pd.Index(map(str, range(players))), a, b, np.zeros(len(a)), time=time)
    return simulate_null_outcomes(games, strengths[time, a] - strengths[time, b], 1.0, rng)


@pytest.mark.slow
def test_fixtures_that_mislead_the_filter_show_no_drift():
    rng = np.random.default_rng(0)
    estimate = [estimate_drift(simulate_hierarchy(rng, 0)) for _ in range(6)]
    assert sum(item.uncorrected.low > 0 for item in estimate) >= 4
    assert sum(item.low > 0 for item in estimate) <= 1


@pytest.mark.slow
def test_true_drift_survives_the_correction():
    rng = np.random.default_rng(0)
    samples = [simulate_hierarchy(rng, 12) for _ in range(6)]
    estimate = [estimate_drift(games) for games in samples]
    assert all(item.low > 0 for item in estimate)
    truth = 12 * math.sqrt(compute_mean_game_interval(samples[0]))
    assert np.mean([item.drift for item in estimate]) == pytest.approx(truth, rel=1 / 3)


@pytest.mark.usefixtures("census_files")
@pytest.mark.slow
def test_fixed_strengths_on_real_fixtures_show_no_drift():
    games, rng = competition("ncaa-hockey-women"), np.random.default_rng(1)
    differences = compute_rating_differences(games, fit_static_strengths(games, 400, 0), 0)
    estimate = [
        estimate_drift(simulate_null_outcomes(games, differences, 1, rng)) for _ in range(6)
    ]
    assert sum(item.uncorrected.low > 0 for item in estimate) >= 3
    assert not any(item.low for item in estimate)


def test_a_knockout_whose_fixtures_follow_its_results_shows_no_drift():
    rng = np.random.default_rng(0)
    strengths, rows = rng.normal(0, 200, 64), []
    for _ in range(60):
        remaining = rng.permutation(64)
        while len(remaining) > 1:
            a, b = remaining.reshape(2, -1)
            won = rng.random(len(a)) < expected_score(strengths[a] - strengths[b])
            rows += zip(a, b, won.astype(float), strict=True)
            remaining = np.where(won, a, b)
    assert estimate_drift(pd.DataFrame(rows, columns=["a", "b", "score"])).low == 0


@pytest.mark.slow
def test_it_does_not_matter_who_is_listed_first():
    games = simulate_hierarchy(np.random.default_rng(0), 5)
    swapped = replace(games, a=games.b, b=games.a, score=1 - games.score)
    assert estimate_drift(swapped).drift == pytest.approx(estimate_drift(games).drift, rel=0.01)


@pytest.mark.parametrize("dispersion", [1.0, 0.6])
def test_a_null_sample_keeps_the_expected_score_and_has_the_requested_dispersion(dispersion):
    games = GAMES.take(np.zeros(100_000, int))
    score = simulate_null_outcomes(
        games, np.full(len(games), -100.0), dispersion, np.random.default_rng(0)
    ).score
    probability = expected_score(-100.0)
    expected = probability, dispersion * probability * (1 - probability)
    assert (score.mean(), score.var()) == pytest.approx(expected, rel=0.015)


@pytest.mark.slow
def test_it_shows_its_estimate_and_the_laws_k():
    estimate = estimate_drift(GAMES)
    for text in (repr(estimate), estimate._repr_html_()):
        assert f"Drift of {estimate.drift:.1f} points a round" in text
        assert f"{estimate.law.forecast_k:.1f} for forecasts" in text
        assert "do not show" not in text


@pytest.mark.slow
@pytest.mark.parametrize("dropped", [[], ["question_id"]])
def test_votes_that_cluster_by_prompt_show_no_drift(dropped):
    estimate = estimate_drift(simulate_prompt_votes()[0].drop(columns=dropped))
    assert estimate.uncorrected.low > 10
    assert estimate.low == 0
    assert estimate.drift < 5
