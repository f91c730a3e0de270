import numpy as np
import pandas as pd
import pytest

from elogit import World, competition, estimate_drift, law_for, read_games, simulate, tune_k
from elogit.theory.estimation import estimate_activity


def test_activity_groups_have_the_expected_weight_rate_and_turnover():
    # Two regulars meet in each of 100 rounds. Ten pairs of guests each meet twice, 5 rounds apart.
    rows = [("Ann", "Bob", t) for t in range(100)]
    rows += [(f"a{t // 10}", f"b{t // 10}", t) for t in range(0, 100, 5)]
    frame = pd.DataFrame(rows, columns=["a", "b", "time"]).assign(score=1.0)
    groups, duration, pool_size = estimate_activity(read_games(frame.sort_values("time")))
    assert (duration, pool_size) == (100, 4)
    np.testing.assert_allclose(groups, [(0.5, 0.2, 0.09), (0.5, 1, 0)], atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [{}, {"turnover": 0.02}, {"activity": "uneven"}, {"draws": 0.7}, {"pairing": "matchmaking"}],
)
def test_estimated_parameters_predict_the_optimal_k_of_their_world(change):
    world = World(players=100, rounds=300, spread=150, drift=8, **change)
    estimated, expected = estimate_drift(simulate(world, 1).games).law, law_for(world)
    assert (estimated.k, estimated.forecast_k) == pytest.approx(
        (expected.k, expected.forecast_k), rel=0.2
    )


@pytest.mark.usefixtures("real_files")
@pytest.mark.parametrize("name", ["chimps-male", "baboons-1", "ufc", "badminton-women", "wnba"])
@pytest.mark.slow
def test_forecast_k_is_close_to_the_tuned_k_in_real_competitions(name):
    games = competition(name)
    tuned = tune_k(games, advantage=games.has_sides).k
    assert 3 / 4 < estimate_drift(games, advantage=games.has_sides).law.forecast_k / tuned < 4 / 3
