import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from elogit import ElogitError, World, best_k, expected_score, law_for, valley
from elogit.scale import LOGITS_PER_POINT
from elogit.simulation.outcomes import apply_link
from elogit.simulation.world import CATEGORICAL_LEVELS
from elogit.study.design import sample
from elogit.theory.league import derive_league_parameters
from elogit.theory.moment_equations import (
    build_moment_system,
    compute_round_increment,
    integrate_moments,
)
from elogit.theory.probit_mixtures import (
    PROBIT_MIXTURES,
    compute_link_expectations,
    compute_mean_bernoulli_variance,
)


@pytest.mark.slow
@pytest.mark.parametrize("spread", [1, 50, 200, 400, 1500])
def test_mean_bernoulli_variance_is_within_4_percent_of_quadrature(spread):
    exact = norm(scale=spread * math.sqrt(2)).expect(
        lambda difference: expected_score(difference) * expected_score(-difference)
    )
    assert compute_mean_bernoulli_variance(float(spread**2)) == pytest.approx(exact, rel=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("curve", PROBIT_MIXTURES)
@pytest.mark.parametrize(("mean", "sd"), [(0, 0), (150, 50), (-500, 300), (200, 1000)])
def test_probit_mixture_matches_the_gaussian_expectation_of_its_link(curve, mean, sd):
    z = norm.ppf(np.linspace(0, 1, 20_001)[1::2])
    p = mean + sd * z
    apply_link(CATEGORICAL_LEVELS["curve"].index(curve), p)
    score, slope, _, bernoulli_variance = compute_link_expectations(
        PROBIT_MIXTURES[curve], mean, sd**2
    )
    assert score == pytest.approx(p.mean(), abs=0.004)
    assert bernoulli_variance == pytest.approx(np.mean(p * (1 - p)), abs=0.012)
    (above, _, upper_integral, _), (below, _, lower_integral, _) = (
        compute_link_expectations(PROBIT_MIXTURES[curve], mean + step, sd**2)
        for step in (0.5, -0.5)
    )
    assert (above - below, upper_integral - lower_integral) == pytest.approx(
        (slope, score), rel=1e-4
    )


def test_steady_state_matches_its_closed_form():
    law = best_k(4, spread=0)
    assert (law.h, law.steady_k) == (0.25, 8)
    assert law.k == pytest.approx(8, rel=1e-4)
    assert law.rmse == pytest.approx(math.sqrt(8 / LOGITS_PER_POINT))
    # At r times the best K, the error is sqrt((r + 1/r) / 2) times the least.
    assert law.curve([4, 16]).rmse.tolist() == pytest.approx([law.rmse * math.sqrt(1.25)] * 2)


def test_reversion_and_draws_match_their_closed_forms():
    assert best_k(4, 0, reversion=0.001).k == pytest.approx(
        8 - 0.001 / (LOGITS_PER_POINT / 4), rel=1e-4
    )
    assert best_k(4, 0, draws=0.75).k == pytest.approx(16, rel=1e-4)


def test_turnover_activity_and_edge_match_their_closed_forms():
    # In the steady state turnover acts as drift, minus a term for the errors that it removes.
    h, turnover = compute_mean_bernoulli_variance(100.0**2), 1e-4
    turnover_correction = turnover / (2 * LOGITS_PER_POINT * h)
    expected = (
        math.sqrt((16 + turnover * 100**2) / h + turnover_correction**2) - turnover_correction
    )
    assert best_k(4, 100, turnover=turnover).k == pytest.approx(expected, rel=1e-3)
    uneven = best_k(4, 0, activity=[1, 0.1, 0.1])
    assert (uneven.k, uneven.forecast_k) == pytest.approx((8 * 7**0.5, 8 / 0.4**0.5), rel=1e-3)
    assert best_k(4, 0, edge=200 * math.sqrt(2)).k == pytest.approx(best_k(4, 200).k)


def test_forms_agree_in_the_small_error_steady_state():
    laws = [best_k(0.2, 20, 50_000, form=form) for form in ("steady", "linear", "normal", "full")]
    ks = [k for law in laws for k in (law.k, law.forecast_k)]
    assert ks == pytest.approx([ks[0]] * 8, rel=0.01)


def test_linear_and_full_forms_agree_on_the_transient_for_a_small_spread():
    linear, full = (best_k(0, 20, 500, form=form) for form in ("linear", "full"))
    assert (linear.k, linear.rmse) == pytest.approx((full.k, full.rmse), rel=0.01)


@pytest.mark.parametrize("form", ["linear", "full"])
def test_error_at_zero_k_is_the_strength_deviation(form):
    assert best_k(0, 150, 100, form=form).curve([0]).rmse[0] == pytest.approx(150)
    random_walk_rmse = best_k(3, 0, 1000, form=form).curve([0]).rmse[0]
    assert random_walk_rmse == pytest.approx(3 * math.sqrt(750), rel=1e-3)


def test_warm_start_without_drift_has_optimum_at_zero():
    law = best_k(0, 200, 100, warm=True)
    assert (law.k, law.rmse) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "world",
    [
        World(players=10, rounds=60, spread=120, drift=0),
        World(rounds=300, spread=100, drift=10, drift_kind="reverting"),
        World(rounds=200, drift=3, start="warm", burn_in=0.2),
        World(rounds=300, turnover=0.02),
        World(rounds=300, activity="uneven"),
        World(rounds=300, pairing="divisions"),
        World(players=16, rounds=300, spread=50, drift=8, pairing="divisions", start="warm"),
        World(rounds=300, spread=100, pairing="matchmaking"),
        World(rounds=300, spread=100, pairing="swiss"),
        World(rounds=300, draws=0.8),
        World(rounds=300, spread=100, advantage=200),
        World(players=12, rounds=300, spread=60, cycles=200),
        World(rounds=300, drift=8, drift_kind="trends", start="warm"),
        World(rounds=300, curve="heavy"),
        World(rounds=300, spread=500, drift=0),
    ],
)
def test_predicted_error_curve_matches_simulation(world):
    simulated = valley(world, np.geomspace(1, 128, 12), seeds=3000 // world.players, seed=3)
    law = law_for(world)
    # With assortative pairing, the law underestimates the variance at very large K.
    max_k = 1.5 * law.k if world.pairing in {"swiss", "matchmaking"} else math.inf
    compared = simulated.curves[simulated.ks < max_k]
    np.testing.assert_allclose(law.curve(compared.k).rmse, compared.rmse, rtol=0.06)
    assert simulated.excess(law.k) < 0.005
    assert law.forecast_k == pytest.approx(simulated.best_by_log_loss.k, rel=0.15)


@pytest.mark.parametrize("pairing", ["random", "matchmaking", "divisions", "swiss"])
def test_best_k_matches_law_for_on_the_same_league(pairing):
    world = World(2000, 400, activity="uneven", turnover=0.002, advantage=80, pairing=pairing)
    arguments = {
        "activity": [1, 0.1, 0.1, 0.1, 0.1],
        "turnover": 0.002,
        "edge": 80,
        "pairing": pairing,
    }
    assert best_k(4, 200, 400, players=2000, **arguments).k == pytest.approx(
        law_for(world).k, rel=0.03
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "world", sample(6, 5, World(rounds=400, turnover=0.005), **CATEGORICAL_LEVELS)
)
def test_adaptive_steps_match_single_round_steps(world):
    system = build_moment_system(derive_league_parameters(world), 400, stratify=True)
    state, increment, losses = system.initial_state.copy(), system.initial_state.copy(), []
    for round_index in range(400):
        if system.trend_rounds and round_index % system.trend_rounds == 0:
            state["trend_strength_covariance"] = state["trend_rating_covariance"] = 0
        mse, log_loss, _ = compute_round_increment(system, 25.0, state, increment)
        losses.append((mse, log_loss))
        for name in state.dtype.names:
            state[name] += increment[name]
    assert integrate_moments(system, 25.0) == pytest.approx(np.mean(losses[200:], axis=0), rel=5e-3)


@pytest.mark.slow
def test_optimum_is_the_global_minimum_in_extreme_worlds():
    extremes = {"players": [2, 3, 4, 100_000], "rounds": [1, 2, 300], "spread": [0, 200, 2000]}
    extremes |= {"turnover": [0, 0.01, 1], "draws": [0, 1], "cycles": [0, 1000]}
    for world in sample(60, 1, World(drift=0), **extremes, **CATEGORICAL_LEVELS):
        law = law_for(replace(world, drift=world.spread / 20))
        assert law.curve([0, 1, 10, 100, 1000]).rmse.min() >= law.rmse * 0.999, world


def test_near_optimal_range_matches_the_steady_closed_form():
    # (r + 1/r) / 2 is 1.25 at r = 1/2 and r = 2.
    assert best_k(4, spread=0).within(math.sqrt(1.25) - 1) == pytest.approx((4, 16), rel=1e-4)
    assert best_k(0, 5, 10).within()[0] == 0


@pytest.mark.parametrize("rounds", [None, 100])
def test_law_can_be_pickled_displayed_and_plotted(rounds):
    law = best_k(4, 200, rounds, turnover=0.01)
    copy = pickle.loads(pickle.dumps(law))
    assert (copy, copy.rmse_at(20)) == (law, law.rmse_at(20))
    assert f"K = {law.k:.1f} for ratings, and {law.forecast_k:.1f} for" in law._repr_html_()
    (ax,) = law.plot().axes
    assert ax.lines[0].get_ydata().min() == pytest.approx(law.rmse, rel=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"drift": -1}, "drift must be"),
        ({"drift": math.nan}, "drift must be"),
        ({"drift": 1, "rounds": 10**9}, "rounds must be"),
        ({"drift": 1, "players": 1}, "players must be"),
        ({"drift": 1, "form": "exact"}, "form must be"),
        ({"drift": 1, "turnover": 2}, "turnover must be"),
        ({"drift": 1, "activity": [1, 0]}, "activity must be"),
        ({"drift": 1, "activity": "uneven"}, "activity must be"),
        ({"drift": 1, "activity": []}, "at least one"),
        ({"drift": 1, "pairing": "ladder"}, "pairing must be"),
        ({"drift": 1, "pairing": "divisions"}, "requires rounds"),
        ({"drift": 1, "draws": 0.9}, "can be drawn"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(ElogitError, match=message):
        best_k(**arguments)
