"""Dixon–Coles, Elo–Davidson, and the backtests that compare our methods with them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

from elogit.census.download import has_files
from elogit.chapters.borrowing_from_regression import backtests, conclusions, dixon_coles
from elogit.chapters.borrowing_from_regression.backtests import (
    CHESS,
    DIXON_COLES,
    ELO_DAVIDSON,
    PREMIER_LEAGUE,
    REGRESSION,
    TOP_FLIGHT,
)

BACKTEST = replace(TOP_FLIGHT, start="2019-01-01", test_from="2019-07-01")


def simulate_results(*, min_goals=0):
    """Return 200 daily games among four teams, from Tuesday 1 January 2019."""
    rng = np.random.default_rng(1)
    home = rng.integers(4, size=200)
    away = (home + rng.integers(1, 4, size=200)) % 4
    names = np.array(list("ABCD"))
    return pd.DataFrame(
        {
            "date": pd.date_range("2019-01-01", periods=200).strftime("%Y-%m-%d"),
            "home": names[home],
            "away": names[away],
            "hgoal": min_goals + rng.poisson(np.exp(0.4 + 0.2 * (home - away))),
            "vgoal": rng.poisson(np.exp(0.2 * (away - home))),
        }
    )


def fit_results(results):
    games = backtests.select_games(BACKTEST, results)
    design, goals = dixon_coles.build_design_matrix(games), results[["hgoal", "vgoal"]].to_numpy()
    weights = np.linspace(0.2, 1, len(games))
    parameters = dixon_coles.fit_parameters(design, goals, weights, np.zeros(11))
    return games, goals, weights, parameters


def compute_reference_tau(x, y, home_rate, away_rate, rho):
    return np.select(
        [(x == 0) & (y == 0), (x == 0) & (y == 1), (x == 1) & (y == 0), (x == 1) & (y == 1)],
        [1 - home_rate * away_rate * rho, 1 + home_rate * rho, 1 + away_rate * rho, 1 - rho],
        1,
    )


def build_scores(loss, change):
    titles = [CHESS.title, PREMIER_LEAGUE.title, TOP_FLIGHT.title]
    interval = {"change": change, "low": change - 0.005, "high": change + 0.005}
    return pd.DataFrame(
        {"backtest": titles, "method": REGRESSION, "three_way_log_loss": loss, **interval}
    )


def test_fit_without_low_scores_equals_poisson_glm(monkeypatch):
    monkeypatch.setattr(dixon_coles, "PRIOR_SD", 1e4)
    results = simulate_results(min_goals=2)
    games, goals, weights, parameters = fit_results(results)
    rows = pd.DataFrame(
        {
            "team": results[["home", "away"]].to_numpy().ravel(),
            "opponent": results[["away", "home"]].to_numpy().ravel(),
            "is_home": [1, 0] * len(results),
        }
    )
    design = sm.add_constant(pd.get_dummies(rows, drop_first=True, dtype=float))
    glm = sm.GLM(goals.ravel(), design, sm.families.Poisson(), var_weights=weights.repeat(2)).fit()
    rates = np.exp(dixon_coles.build_design_matrix(games) @ parameters[:-1])
    assert rates == pytest.approx(glm.fittedvalues.to_numpy(), rel=1e-3)


@pytest.mark.slow
def test_fit_maximizes_reference_posterior():
    games, goals, weights, parameters = fit_results(simulate_results())

    def compute_loss(values):
        attack, defence, (intercept, advantage, rho) = np.split(values, [4, 8])
        home_rate = np.exp(intercept + advantage + attack[games.a] - defence[games.b])
        away_rate = np.exp(intercept + attack[games.b] - defence[games.a])
        likelihood = stats.poisson.pmf(goals.T, [home_rate, away_rate]).prod(axis=0)
        likelihood *= compute_reference_tau(*goals.T, home_rate, away_rate, rho)
        return values[:8] @ values[:8] / 2 - weights @ np.log(likelihood)

    assert abs(parameters[-1]) > 0.01
    assert optimize.approx_fprime(parameters, compute_loss) == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("rho", [0, -0.1])
def test_outcome_probabilities_equal_corrected_skellam(rho):
    difference = stats.skellam(1.6, 0.9)
    correction = rho * 1.6 * 0.9 * np.exp(-2.5) * np.array([1, -2, 1])
    expected = correction + np.array([difference.sf(0), difference.pmf(0), difference.cdf(-1)])
    probabilities = dixon_coles.compute_outcome_probabilities(np.array([[1.6, 0.9]]), rho)
    assert probabilities[0] == pytest.approx(expected)


@pytest.mark.slow
def test_weekly_forecasts_use_only_games_before_monday():
    results = simulate_results()
    games, goals = backtests.select_games(BACKTEST, results), results[["hgoal", "vgoal"]].to_numpy()
    monday = results["date"].tolist().index("2019-07-08")
    modified_goals = goals + 3 * (np.arange(len(goals)) >= monday)[:, None]
    original, modified = (
        dixon_coles.forecast_weekly(games, values, 183) for values in (goals, modified_goals)
    )
    assert np.isnan(original[:183]).all()
    assert np.flatnonzero((original != modified)[183:, 0])[0] + 183 == monday + 7


@pytest.mark.slow
def test_backtest_scores_benchmark_by_its_own_draw_probability():
    results = simulate_results()
    games = backtests.select_games(BACKTEST, results)
    scores = backtests.score_backtest(BACKTEST, games).set_index("method")
    probabilities = dixon_coles.forecast_weekly(games, results[["hgoal", "vgoal"]].to_numpy(), 181)
    losses = -np.log(probabilities[np.arange(200), (2 - 2 * games.score).astype(int)][181:])
    assert scores["game_count"][DIXON_COLES] == 19
    assert scores["three_way_log_loss"][DIXON_COLES] == pytest.approx(losses.mean())
    assert scores["change"].tolist() == pytest.approx(
        (scores["three_way_log_loss"] - losses.mean()).tolist()
    )


@pytest.mark.parametrize(("keep_duplicates", "game_count"), [(True, 400), (False, 200)])
def test_duplicates_are_kept_on_request(keep_duplicates, game_count):
    backtest = replace(BACKTEST, keep_duplicates=keep_duplicates)
    assert len(backtests.select_games(backtest, pd.concat([simulate_results()] * 2))) == game_count


def test_competitions_without_backtests_give_no_rows():
    assert backtests.run_backtests(["nfl"])["name"].tolist() == []


@pytest.mark.slow
@pytest.mark.skipif(
    not (has_files("chess-elite") and has_files("soccer-england")), reason="needs the census files"
)
def test_benchmarks_match_outside_values():
    scores = backtests.run_backtests(["chess-elite", "soccer-england"])
    losses = scores.set_index(["backtest", "method"])["three_way_log_loss"]
    for title, (expected, _) in backtests.PUBLISHED_LOSSES.items():
        assert losses[title, ELO_DAVIDSON] == pytest.approx(expected, abs=5e-4)
    # The loss of penaltyblog's weekly refits, with the same decay, on 1,893 games of this period.
    assert losses[TOP_FLIGHT.title, DIXON_COLES] == pytest.approx(0.973, abs=1e-3)


@pytest.mark.parametrize(
    ("loss", "expected_text"),
    [
        (0.9612, "lower in *Chess, 2019* (0.961 against 0.972) and equal in"),
        (0.98, "higher in *Chess, 2019* (0.980 against 0.972) and higher in"),
    ],
)
def test_comparison_with_best_filter_follows_rounded_losses(loss, expected_text):
    assert expected_text in conclusions.compare_with_best_filter(build_scores(loss, 0), REGRESSION)


@pytest.mark.parametrize(
    ("change", "expected_text"),
    [
        (0.004, "trails Dixon–Coles by 0.004 in log loss, which is not significant"),
        (-0.01, "leads Dixon–Coles by 0.010 in log loss, which is significant"),
    ],
)
def test_dixon_coles_comparison_reports_direction_and_significance(change, expected_text):
    assert expected_text in conclusions.describe_dixon_coles_comparison(build_scores(1, change))
