import pytest

from elogit import World, simulate
from elogit.chapters.sequential_vs_batch.estimation_tasks import (
    compute_trajectories,
    measure_band_coverage,
    run_backtest,
    score_tasks,
)
from elogit.model_selection.backtest import compare
from elogit.model_selection.entrant import Entrant

TRUE_PARAMETERS = {"drift": 8.0, "spread": 200.0}


@pytest.fixture(scope="module")
def seasons():
    return [simulate(World(20, 400, drift=8), 1, season=index) for index in range(6)]


@pytest.mark.slow
def test_smoothing_reduces_past_error_but_not_final_error(seasons):
    entrants = {
        "Elo": Entrant("kalman", TRUE_PARAMETERS),
        "Smoother": Entrant("whole_history", TRUE_PARAMETERS),
    }
    change = score_tasks(entrants, seasons).swaplevel().change
    assert change.xs("Elo").to_numpy() == pytest.approx(0)
    # Away from the ends of a season, the gain would be 1 − 1/√2.
    assert change["Smoother", "Smoothing"] == pytest.approx(-100 * (1 - 0.5**0.5), abs=8)
    assert change["Smoother", "Filtering"] == pytest.approx(0, abs=5)


@pytest.mark.slow
def test_smoother_with_true_parameters_has_nominal_coverage(seasons):
    assert measure_band_coverage(
        Entrant("whole_history", TRUE_PARAMETERS), seasons
    ).value == pytest.approx(0.95, abs=0.025)


@pytest.mark.slow
def test_trajectory_lies_within_smoother_band(seasons):
    trajectories = compute_trajectories(
        {"Whole history": Entrant("whole_history", TRUE_PARAMETERS)}, seasons[0]
    )
    assert trajectories.index.tolist() == list(range(1, 401))
    assert (
        (trajectories["Whole history"] - trajectories.truth).abs() < 3 * trajectories.deviation
    ).mean() > 0.9


def test_backtest_scores_elo_as_compare_does():
    games = simulate(World(10, 80, drift=8), 1).games
    expected = compare(games, ["elo"]).table.log_loss[0]
    assert run_backtest(games).log_loss["Elo"] == pytest.approx(expected)
