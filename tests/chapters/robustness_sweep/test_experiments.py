import numpy as np
import pandas as pd
import pytest

from elogit import World, valley
from elogit.chapters.robustness_sweep import design
from elogit.chapters.robustness_sweep.experiments import (
    SweepResults,
    classify_curve_shapes,
    estimate_effects,
    run_sweep,
)
from elogit.intervals import Interval
from elogit.simulation.valley import Valley


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        ([9, 4, 1, 4, 9], [True, True, False]),
        ([0, 1, 2, 3, 4], [False, True, False]),
        ([9, 1, 5, 2, 9], [True, True, True]),
        ([1.001, 1, 1.001, 1, 9], [False, True, False]),
    ],
)
def test_curve_shape_counts_only_significant_differences(curve, expected):
    noise = 0.1 * np.outer([1, -1] * 5, [1, -1, 1, -1, 1])
    mse = np.array(curve) + noise
    assert (
        classify_curve_shapes([Valley(World(), np.arange(5.0), mse, mse, mse, mse)])
        .iloc[0]
        .tolist()
        == expected
    )


def test_duplicates_within_a_cluster_do_not_narrow_the_interval():
    values = np.random.default_rng(1).normal(size=400)
    table = pd.DataFrame({"league": np.arange(400).repeat(5), "value": values.repeat(5)})
    result = SweepResults([], table, seed=1).bootstrap(table.value)
    assert result.value == pytest.approx(values.mean())
    assert result.high - result.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)


def test_interval_formats_its_three_values_alike():
    assert f"{Interval(0.12, 0.09, 0.15):.0%}" == "12% (9% to 15%)"


@pytest.mark.slow
def test_rows_match_their_worlds_and_large_pools_use_fewer_seasons():
    leagues = [World(players=400, rounds=20), World(players=10, rounds=20, start="warm")]
    updates = []
    sweep = run_sweep(
        leagues, [8], 8, 2, split_count=1, progress=lambda *args: updates.append(args)
    )
    assert updates == sorted(updates)
    assert updates[-1] == (4, 4)
    assert [len(result.mse) for result in sweep.valleys] == [4, 4, 8, 8]
    assert sweep.table.noise_share.notna().tolist() == [True, True, False, False]
    assert sweep.nondegenerate.index.tolist() == [0, 1, 3]
    assert (
        sweep.select_drift(8).best_k[2]
        == valley(design.cross_with_drifts(leagues, [8])[3], seeds=8, seed=2).best_k
    )


def test_sample_stays_within_custom_ranges():
    levels = design.get_factor_levels((20, 20), (100, 150), (22, 30), pairing=["swiss"])
    sample = pd.DataFrame(design.sample_leagues(50, 1, levels))
    assert (set(sample.rounds), set(sample.pairing)) == ({20}, {"swiss"})
    assert set(sample.players) == {22, 24, 28, 30}
    assert sample.spread.between(100, 150).all()


def test_regression_omits_constant_factors_and_uses_the_first_level_as_reference():
    levels = design.get_factor_levels((20, 20), pairing=["swiss", "random"], draws=[0.3])
    worlds = design.cross_with_drifts(design.sample_leagues(100, 1, levels), [2, 16])
    table = pd.DataFrame(worlds).assign(league=range(300))
    noise = np.random.default_rng(1).lognormal(0, 0.01, 300)
    table["best_k"] = np.where(table.pairing == "random", 30, 10) * noise
    result, _ = estimate_effects(table, "warm", levels)
    assert result.factor["pairing = random"] == pytest.approx(3, rel=0.02)
    assert not result.index.str.contains("rounds|draw|Swiss").any()


def test_regression_recovers_injected_effects():
    table = pd.DataFrame(design.cross_with_drifts(design.sample_leagues(200), [2, 16])).assign(
        league=range(600)
    )
    noise = np.random.default_rng(1).lognormal(0, 0.01, 600)
    table["best_k"] = table.drift * np.where(table.pairing == "divisions", 3, 1) * noise
    result, r_squared = estimate_effects(table, "cold", design.get_factor_levels())
    assert result.index[:2].tolist() == ["drift 2 → 16", "divisions"]
    assert result.factor.tolist() == pytest.approx([8, 3] + [1] * (len(result) - 2), rel=0.02)
    assert r_squared > 0.99
