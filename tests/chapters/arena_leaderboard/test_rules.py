import pandas as pd
import pytest

from elogit.chapters.arena_leaderboard import rules
from elogit.chapters.arena_leaderboard.arena import Arena


def test_random_mover_shifts_the_mean_by_deficit_over_player_count():
    replications = rules.simulate_random_mover(Arena(6, 50, 0), [30_000], 32, 4, seed=1)
    batch = replications[replications.method == "Batch fit"].groupby("mover")
    assert batch["shift"].mean()["logistic"] == pytest.approx(
        rules.RANDOM_MOVER_DEFICIT / 7, rel=0.05
    )
    assert (
        batch["mse_included"].mean()["with stalemates"] > batch["mse_included"].mean()["logistic"]
    )


@pytest.mark.slow
def test_recording_capped_games_as_draws_attenuates_by_the_cap_rate():
    replications = rules.simulate_capped_games(Arena(6, 50, 0.3), 30_000, [0, 0.4], 4, seed=1)
    slope = replications.groupby(["cap_rate", "rule"]).slope.mean()
    assert slope[0].to_numpy() == pytest.approx(slope[0].iloc[0])
    assert slope[0.4, "Recorded as draws"] == pytest.approx(0.6, abs=0.04)
    assert slope[0.4, "Excluded"] == pytest.approx(1, abs=0.06)
    assert slope[0.4, "Recorded as draws"] < slope[0.4, "Adjudicated"] < 1


@pytest.mark.slow
def test_contamination_bias_decays_as_one_over_n_in_the_fit_and_vanishes_in_elo():
    replications = rules.simulate_contamination(Arena(6, 100, 0), [4000, 16_000], 10, 32, 3, seed=1)
    means = replications.groupby(["method", "games"]).mean()
    ratio = means.loc["Batch fit", 4000] / means.loc["Batch fit", 16_000]
    assert ratio.bias == pytest.approx(4, rel=0.1)
    assert ratio.se == pytest.approx(2, rel=0.05)
    assert means.bias["Elo"].abs().max() < 0.01


def test_group_means_have_t_intervals():
    replications = pd.DataFrame({"rule": list("bbbaa"), "x": [1.0, 2, 3, 5, 5]})
    table = rules.compute_group_means(replications, ["rule"], "x").set_index("rule")
    assert list(table.loc["b"]) == pytest.approx([2, 2 - 2.484, 2 + 2.484], abs=1e-3)
    assert table["mean"]["a"] == 5


def test_select_minimum_applies_the_filters():
    table = pd.DataFrame({"rule": list("aab"), "mean": [3, 2, 1], "low": 0, "high": [9, 8, 7]})
    assert rules.select_minimum(table, rule="a") == (2, 0, 8)


@pytest.mark.parametrize(("bias", "games"), [([100, 1], 1000), ([5, 1], None), ([100, 20], None)])
def test_crossover_is_found_only_within_the_simulated_range(bias, games):
    replications = pd.DataFrame(
        {"games": [100, 10_000], "method": "Batch fit", "bias": bias, "se": 10}
    )
    assert rules.find_bias_crossover(replications) == games


def test_quadrupled_mse_doubles_the_rmse():
    replications = pd.DataFrame(
        {"method": "Elo", "mover": "m", "games": 9, "mse_excluded": [1.0, 3, 2]}
    )
    changes = rules.compute_rmse_changes(
        replications.assign(mse_included=4 * replications.mse_excluded)
    )
    assert rules.select_minimum(changes, games=9) == pytest.approx((1, 1, 1))
