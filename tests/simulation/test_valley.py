import tracemalloc

import numpy as np
import pytest
from scipy import stats

from benchmarks import numpy_sweep
from elogit import ElogitError, World, elo, simulate, valley
from elogit.scale import LOGITS_PER_POINT
from elogit.simulation.minimum import LossSpline
from elogit.simulation.valley import DEFAULT_K_GRID
from elogit.simulation.world import CATEGORICAL_LEVELS
from elogit.study import design

GRID = np.array(DEFAULT_K_GRID)
SAMPLED_WORLDS = design.sample(
    20,
    base=World(rounds=80),
    **(CATEGORICAL_LEVELS | {"start": ["cold"]}),
    players=[9, 24, 500],
    turnover=[0, 0.03],
    draws=[0, 0.4],
    advantage=[0, 60],
    cycles=[0, 80],
    burn_in=[0, 0.5, 0.9],
)


@pytest.mark.slow
@pytest.mark.parametrize("world", SAMPLED_WORLDS)
def test_each_k_matches_elo_on_the_simulated_games(world):
    result = valley(world, seeds=2, seed=5)
    for k_index in (9, 23):
        season = simulate(world, 5, season=1, k=DEFAULT_K_GRID[k_index])
        run = elo(season.games, DEFAULT_K_GRID[k_index])
        score, forecast = season.games.score[season.scored], run.predictions[season.scored]
        loss = -np.mean(score * np.log(forecast) + (1 - score) * np.log1p(-forecast))
        true_expected = season.chances[season.scored]
        assert result.mse[1, k_index] == pytest.approx(season.rmse(run) ** 2, rel=1e-10)
        assert result.log_loss[1, k_index] == pytest.approx(loss, rel=1e-10)
        assert result.closeness[1, k_index] == pytest.approx(
            np.mean(true_expected * (1 - true_expected))
        )


@pytest.mark.parametrize("start", CATEGORICAL_LEVELS["start"])
def test_metrics_match_the_numpy_reference_on_the_same_games(start):
    world = World(13, 300, start=start, draws=0.3)
    season, result = simulate(world), valley(world, seeds=1)
    games = season.games
    columns = (column.reshape(world.rounds, 1, -1) for column in (games.a, games.b, games.score))
    rounds = zip(season.strengths[:, None], *columns, strict=True)
    expected = numpy_sweep.run_elo(
        rounds, season.start.to_numpy()[None], DEFAULT_K_GRID, world.first_scored
    )
    assert np.array([result.mse, result.rank_agreement, result.log_loss]) == pytest.approx(expected)


@pytest.mark.slow
def test_baseline_world_agrees_with_an_independent_simulation():
    world, ks = World(30, 200), [4, 16, 64]
    result, reference = valley(world, ks, 200), numpy_sweep.compute_error_curves(world, ks, 200)
    metrics = np.array([result.mse, result.rank_agreement, result.log_loss])
    assert stats.ttest_ind(metrics, reference, axis=1).pvalue.min() > 0.002


@pytest.mark.slow
def test_rank_agreement_estimates_kendalls_tau():
    season = simulate(World(20, 1000))
    pairs = zip(season.by_round(elo(season.games, 40))[500:], season.strengths[500:], strict=True)
    tau = np.mean([stats.kendalltau(*pair).statistic for pair in list(pairs)[::2]])
    assert valley(season.world, [40], 1).rank_agreement[0, 0] == pytest.approx(tau, abs=0.01)


@pytest.mark.slow
def test_variance_and_squared_bias_match_the_linear_theory():
    # Steady state of the linearised update: noise K/(2c), lag σ²/(2cKh). Accurate for small K.
    world = World(200, 4000, spread=60, drift=1, drift_kind="reverting", start="warm")
    result = valley(world, [2, 4, 8], seeds=4, split=True)
    assert result.noise.mean(axis=0) == pytest.approx(result.ks / (2 * LOGITS_PER_POINT), rel=0.07)
    assert result.lag.mean(axis=0)[:2] == pytest.approx(
        1 / (2 * LOGITS_PER_POINT * result.ks[:2] * result.h), rel=0.15
    )


def test_variance_is_half_the_squared_difference_between_replications():
    world = World(400, 200, turnover=0.01)
    seasons = [simulate(world, replay=replay) for replay in (0, 1)]
    first, second = (season.by_round(elo(season.games, 25))[100:] for season in seasons)
    split, unsplit = valley(world, [0, 25], 1, split=True), valley(world, [0, 25], 1)
    assert split.noise[0] == pytest.approx([0, (first - second).var(axis=1).mean() / 2])
    assert np.array_equal(split.mse, unsplit.mse)
    with pytest.raises(ElogitError, match="split=True"):
        _ = unsplit.noise_share


def test_minimum_is_interpolated_between_grid_points():
    ks = GRID[1:]
    spline = LossSpline(ks, np.array([ks + 170 / ks] * 3))
    best = spline.find_minimum()
    assert (best.k, best.value) == pytest.approx((170**0.5, 2 * 170**0.5), rel=0.002)
    # K/K* + K*/K = 2.5 at half and at twice K*.
    assert spline.find_sublevel_range(1.25 * best.value, best.k) == pytest.approx(
        (best.k / 2, best.k * 2), rel=0.005
    )


@pytest.mark.slow
def test_confidence_interval_has_nominal_coverage():
    reference = valley(World(20, 100), GRID[10:], seeds=2000)
    optima = [
        LossSpline(reference.ks, batch).find_minimum() for batch in np.split(reference.mse, 200)
    ]
    assert (
        0.9
        <= np.mean([optimum.low <= reference.best_k <= optimum.high for optimum in optima])
        <= 0.985
    )


def test_near_optimal_range_has_5_percent_excess_at_its_limits():
    result = valley(World(20, 300))
    assert [result.excess(k) for k in result.near_best] == pytest.approx([0.05, 0.05], abs=0.002)
    with pytest.raises(ElogitError, match="from 0 to 256"):
        result.excess(300)


@pytest.mark.parametrize(
    ("world", "ks", "edge", "k"),
    [
        (World(20, 100, drift=0, start="warm"), DEFAULT_K_GRID, "low", 0),
        (World(20, 100), [1, 2, 4], "high", 4),
        (World(20, 100), [100, 150, 200], "low", 100),
        (World(20, 100), [20], "low", 20),
    ],
)
def test_optimum_on_the_boundary_is_flagged(world, ks, edge, k):
    best = valley(world, ks).best
    assert (best.edge, best.k, best.low, best.high) == (edge, k, k, k)


def test_memory_is_constant_in_season_length():
    def measure_peak_memory(rounds):
        tracemalloc.start()
        valley(World(100, rounds), [10], 1, split=True)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    assert measure_peak_memory(20_000) < 1.1 * measure_peak_memory(2000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"world": World(100_000, 10**8)}, "hours, and the limit is"),
        ({"seeds": 0}, "seeds must be"),
        ({"seed": -1}, "seed must be"),
        ({"ks": []}, "values of K"),
        ({"ks": range(10**12)}, "values of K"),
        ({"ks": [-1, 2]}, "each K must be"),
        ({"world": "baseline"}, "elogit.World"),
        ({"world": World(2, 4, pairing="divisions")}, "no games after its burn-in"),
    ],
)
def test_invalid_request_raises(arguments, message):
    with pytest.raises(ElogitError, match=message):
        valley(**({"world": World()} | arguments))
