import numpy as np
import pytest
import trueskill as peer
from models.samples import build_games, simulate_league
from scipy.integrate import simpson

from elogit import trueskill
from elogit.models.filters.trueskill import _compute_truncated_moments

NATIVE_SETTINGS = {"start": 25, "spread": 25 / 3, "beta": 25 / 6, "step": 25 / 300, "draws": 0.1}


@pytest.mark.parametrize(
    ("score", "ratings", "deviation"), [(1, [29.396, 20.604], 7.171), (0.5, [25, 25], 6.458)]
)
def test_two_new_players(score, ratings, deviation):
    # From the documentation of the `trueskill` package.
    run = trueskill(build_games(("A", "B", score)), **NATIVE_SETTINGS)
    assert run.ratings.tolist() == pytest.approx(ratings, abs=5e-4)
    assert run.deviations.tolist() == pytest.approx([deviation] * 2, abs=5e-4)


@pytest.mark.slow
def test_equals_the_trueskill_package_at_48_points_to_its_unit():
    games = simulate_league(150, has_optional_columns=False)
    environment = peer.TrueSkill(backend="scipy")
    state = {name: environment.create_rating() for name in games.players}
    for a, b, score in games.to_frame().itertuples(index=False):
        (state[a],), (state[b],) = environment.rate([(state[a],), (state[b],)], [1 - score, score])
    run = trueskill(games)
    for name, rating in state.items():
        assert run.ratings[name] == pytest.approx(1500 + 48 * (rating.mu - 25), abs=1e-6)
        assert run.deviations[name] == pytest.approx(48 * rating.sigma, abs=1e-6)


@pytest.mark.parametrize("score", [0, 0.5])
def test_an_impossible_upset_stays_finite(score):
    run = trueskill(build_games(("A", "B", score)), start={"A": 900_000})
    assert 1500 < run.ratings["B"] < run.ratings["A"] < 900_000
    assert 0 < run.deviations["A"] < 400


@pytest.mark.parametrize("score", [0, 0.5, 1])
@pytest.mark.parametrize("deficit", [0.3, 5, 19.9, 20.1, 45, 133])
def test_the_update_is_exact_in_the_tails(deficit, score):
    # The truncated normal's moments, by quadrature about the end where its mass lies.
    margin = 0.125
    low, high = {0: (-12, deficit - margin), 0.5: (deficit - margin, deficit + margin)}.get(
        score, (deficit + margin, deficit + 12)
    )
    noise = np.linspace(low, high, 400_001)
    density = np.exp((np.min(noise**2) - noise**2) / 2)
    mean = simpson(noise * density) / simpson(density)
    variance = simpson((noise - mean) ** 2 * density) / simpson(density)
    actual = _compute_truncated_moments(float(deficit), margin, 2.0 * score - 1)[1:]
    assert actual == pytest.approx((mean, 1 - variance), abs=1e-7)


def test_an_upset_of_128_deviations_moves_the_winner_in_full():
    priors = {"start": {"A": 1253.2, "B": 2038.35}, "spread": {"A": 1.315, "B": 1.136}}
    run = trueskill(build_games(("A", "B", 1)), **NATIVE_SETTINGS | priors)
    assert run.ratings["A"] - 1253.2 == pytest.approx(36.14, abs=0.005)


def test_a_score_between_a_draw_and_a_win_moves_ratings_in_proportion():
    drawn, soft, won = (trueskill(build_games(("A", "B", 1), score=[s])) for s in (0.5, 0.6, 1))
    assert soft.ratings["A"] == pytest.approx(0.8 * drawn.ratings["A"] + 0.2 * won.ratings["A"])
