import pytest

from elogit import World
from elogit.chapters.adaptive_k import experience
from elogit.model_selection.entrant import Entrant


@pytest.mark.slow
def test_k_converges_to_drift_over_root_h():
    # Strengths stay close together here, so h is just under a quarter.
    world = World(20, 300, spread=30, drift=8, drift_kind="reverting")
    curve = experience.compute_k_by_experience(world, seeds=2, seed=1)
    assert curve["game"].tolist() == list(range(1, 301))
    assert curve["k"].iloc[-1] == pytest.approx(16, rel=0.06)


def test_rmse_of_constant_ratings_equals_spread():
    world = World(40, 100, drift=0, turnover=0.1)
    curve = experience.compute_rmse_by_experience(world, Entrant("elo", {"k": 0}), seeds=8, seed=1)
    assert curve["game"][0] == 1
    assert curve["rmse"][0] == pytest.approx(200, rel=0.06)
