import numpy as np
import pandas as pd
import pytest

from elogit import Games
from elogit.games.advantage import is_advantage_identifiable


@pytest.mark.slow
def test_the_advantage_is_identifiable_iff_its_column_increases_the_design_rank():
    rng, outcomes = np.random.default_rng(1), set()
    for _ in range(150):
        game_count = rng.integers(1, 11)
        a = rng.integers(8, size=game_count)
        b, neutral = (a + rng.integers(1, 8, game_count)) % 8, rng.random(game_count) < 0.3
        design = np.eye(8)[a] - np.eye(8)[b]
        ranks = map(np.linalg.matrix_rank, (np.column_stack([design, ~neutral]), design))
        outcomes.add(expected := next(ranks) > next(ranks))
        games = Games(pd.Index(list("ABCDEFGH")), a, b, np.ones(game_count), neutral=neutral)
        assert is_advantage_identifiable(games) == expected
    assert outcomes == {True, False}
