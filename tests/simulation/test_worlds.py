"""Each parameter of a world has its documented effect."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from elogit import ElogitError, World, elo, expected_score, simulate
from elogit.simulation.outcomes import apply_link, compute_expected_scores
from elogit.simulation.world import CATEGORICAL_LEVELS
from elogit.study import design


def get_true_differences(season):
    """Return each game's true strength difference, in a world with a fixed roster."""
    games, rounds = season.games, season.games.time.astype(int)
    return season.strengths[rounds, games.a] - season.strengths[rounds, games.b]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"players": 1}, "players must be a whole number from 2"),
        ({"rounds": 2.5}, "rounds must be a whole number"),
        ({"drift": float("nan")}, "drift must be a number"),
        ({"burn_in": 1}, "burn_in must be a number from 0"),
        ({"pairing": "swis"}, "Did you mean 'swiss'"),
        ({"drift_kind": "reverting", "spread": 3}, "drift=4 and spread=3"),
    ],
)
def test_invalid_world_raises(change, message):
    with pytest.raises(ElogitError, match=message):
        World(**change)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["walk", "jumps", "trends", "uneven"])
def test_drift_kinds_have_equal_variance_over_100_rounds(kind):
    strengths = simulate(World(2000, 201, drift=3, drift_kind=kind)).strengths
    assert strengths.mean(axis=1) == pytest.approx(1500)
    assert strengths[0].std() == pytest.approx(200, rel=0.06)
    assert np.diff(strengths[::100], axis=0).std() == pytest.approx(30, rel=0.1)


def test_drift_kinds_have_their_documented_distributions():
    def get_increments(kind):
        return np.diff(simulate(World(500, 100, drift_kind=kind)).strengths, axis=0)

    assert stats.kstest(get_increments("walk").ravel(), stats.norm(0, 4).cdf).pvalue > 0.01
    assert np.mean(np.abs(get_increments("jumps")) > 2) == pytest.approx(0.01, rel=0.2)
    assert np.ptp(get_increments("trends"), axis=0).max() < 1e-9
    assert np.log(get_increments("uneven").std(axis=0)).std() == pytest.approx(0.8, rel=0.15)


def test_reverting_strengths_are_stationary_with_ar1_autocorrelation():
    world = World(2000, 101, spread=100, drift=20, drift_kind="reverting")
    strengths = simulate(world).strengths
    assert strengths[-1].std() == pytest.approx(100, rel=0.05)
    assert np.corrcoef(strengths[0], strengths[50])[0, 1] == pytest.approx(0.96**25, abs=0.06)


@pytest.mark.parametrize("pairing", CATEGORICAL_LEVELS["pairing"])
@pytest.mark.parametrize("players", [2, 11, 20])
def test_no_player_has_two_games_in_a_round(pairing, players):
    games = simulate(World(players, 60, pairing=pairing, activity="uneven")).games
    appearances = np.concatenate([games.time * players + games.a, games.time * players + games.b])
    assert len(np.unique(appearances)) == 2 * len(games) > 0


def test_random_pairing_is_uniform_over_ordered_pairs():
    games = simulate(World(5, 4000)).games
    counts = np.bincount(games.a * 5 + games.b, minlength=25).reshape(5, 5)
    assert stats.chisquare(counts[~np.eye(5, dtype=bool)]).pvalue > 0.01


@pytest.mark.parametrize(("players", "cycle"), [(8, 7), (9, 9)])
def test_double_round_robin_plays_each_ordered_pair_once(players, cycle):
    games = simulate(World(players, 2 * cycle, pairing="round_robin")).games
    assert len(set(zip(games.a, games.b, strict=True))) == len(games) == players * (players - 1)


def test_swiss_pairs_equal_scores_and_resets_between_events():
    games = simulate(World(64, 18, pairing="swiss")).games
    for first in (0, 9):
        points = np.zeros(64)
        for round_index in range(first, first + 6):  # 64 players split evenly for six rounds.
            round_games = games.take(games.time == round_index)
            assert np.array_equal(points[round_games.a], points[round_games.b])
            points[round_games.a] += round_games.score
            points[round_games.b] += 1 - round_games.score


def test_matchmaking_pairs_adjacent_ratings_of_its_own_k():
    season = simulate(World(8, 50, pairing="matchmaking"), k=30)
    games, before = season.games, season.by_round(elo(season.games, 30))[:-1]
    for round_index in range(20, 50):
        ranks, round_games = (
            before[round_index - 1].argsort().argsort(),
            games.take(games.time == round_index),
        )
        assert np.array_equal(ranks[round_games.a] // 2, ranks[round_games.b] // 2)
    assert not np.array_equal(games.a, simulate(season.world, k=5).games.a)


def test_divisions_mix_only_in_cross_division_rounds():
    season = simulate(World(22, 100, pairing="divisions"))
    upper = season.strengths[0] > np.median(season.strengths[0])
    is_cross_division = upper[season.games.a] != upper[season.games.b]
    assert set(season.games.time[is_cross_division]) == {24, 49, 74, 99}


def test_uneven_activity_concentrates_games_in_the_regulars():
    games = simulate(World(100, 500, activity="uneven")).games
    game_counts = np.sort(np.bincount(np.append(games.a, games.b)))
    assert game_counts[-20:].sum() / game_counts.sum() == pytest.approx(20 / (20 + 8), abs=0.02)


def test_turnover_replaces_players_with_newcomers():
    season = simulate(World(100, 400, drift=0, turnover=0.02, start="warm"))
    games, changed = season.games, np.diff(season.roster, axis=0) != 0
    assert changed.mean() == pytest.approx(0.02, rel=0.1)
    assert season.strengths[1:][changed].std() == pytest.approx(200, rel=0.1)
    assert len(games.players) == 100 + changed.sum()
    assert (season.roster[games.time.astype(int)] == games.a[:, None]).any(axis=1).all()
    assert np.array_equal(season.start, np.append(season.strengths[0], [1500] * changed.sum()))
    assert season.final.to_numpy() == pytest.approx(season.strengths[-1])


@pytest.mark.slow
def test_vectorized_logistic_matches_expected_score():
    differences = np.linspace(-20_000, 20_000, 4001)
    scores = np.array([compute_expected_scores(difference) for difference in differences])
    assert (
        np.abs(
            scores - np.column_stack([expected_score(differences), expected_score(-differences)])
        ).max()
        < 1e-14
    )


@pytest.mark.parametrize(
    ("curve", "distribution"),
    [("logistic", stats.logistic), ("normal", stats.norm), ("heavy", stats.t(2))],
)
def test_links_match_their_distributions_and_agree_at_200_points(curve, distribution):
    differences = np.linspace(-1000, 1000, 21)
    expected = distribution.cdf(differences / 200 * distribution.ppf(expected_score(200.0)))
    apply_link(CATEGORICAL_LEVELS["curve"].index(curve), differences)
    assert differences == pytest.approx(expected, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("draws", [0, 0.7])
@pytest.mark.parametrize("pairing", ["random", "matchmaking"])
def test_scores_are_unbiased_with_and_without_draws(draws, pairing):
    season = simulate(World(200, 600, draws=draws, advantage=50, pairing=pairing))
    true_expected, scores = season.chances, season.games.score
    assert true_expected == pytest.approx(expected_score(get_true_differences(season) + 50))
    for quartile in np.array_split(true_expected.argsort(), 4):
        assert scores[quartile].mean() == pytest.approx(true_expected[quartile].mean(), abs=0.012)
        draw_rate = 2 * draws * np.minimum(true_expected, 1 - true_expected)[quartile].mean()
        assert np.mean(scores[quartile] == 0.5) == pytest.approx(draw_rate, abs=0.012)


def test_cycles_are_antisymmetric_and_intransitive():
    season = simulate(World(30, 58, spread=0, drift=0, cycles=100, pairing="round_robin"))
    difference = np.zeros((30, 30))
    difference[season.games.a, season.games.b] = 400 * np.log10(
        season.chances / (1 - season.chances)
    )
    assert difference == pytest.approx(-difference.T)
    assert difference.max() == pytest.approx(100, rel=0.01)
    assert np.trace(np.linalg.matrix_power(1 * (difference > 50), 3)) > 0


def test_replay_changes_only_the_scores():
    world = World(20, 100, activity="uneven", turnover=0.01, cycles=50)
    first, repeated, replay = simulate(world, 3), simulate(world, 3), simulate(world, 3, replay=1)
    assert first.games.to_frame().equals(repeated.games.to_frame())
    assert np.array_equal(first.strengths, replay.strengths)
    assert np.array_equal(first.chances, replay.chances)
    assert not np.array_equal(first.games.score, replay.games.score)
    for other in (simulate(world, 4), simulate(world, 3, season=1)):
        assert not np.array_equal(first.strengths, other.strengths)


def test_season_over_the_size_limit_raises():
    with pytest.raises(ElogitError, match="simulate stores every round"):
        simulate(World(10_000, 1_000_000))


def test_grid_is_a_full_factorial_design():
    worlds = design.grid(World(rounds=7), drift=[0, 2], players=[4, 6])
    assert worlds == [replace(World(p, 7), drift=d) for d in (0, 2) for p in (4, 6)]
    with pytest.raises(ElogitError, match="Did you mean 'drift'"):
        design.grid(drfit=[1])
    with pytest.raises(ElogitError, match="1,000,000 worlds"):
        design.grid(players=range(2, 1002), rounds=range(1, 1001))


def test_sample_is_space_filling():
    worlds = design.sample(120, players=design.Between(10, 1000), curve=CATEGORICAL_LEVELS["curve"])
    cells = [(world.players > 100, world.curve) for world in worlds]
    assert [cells.count(cell) for cell in set(cells)] == pytest.approx([20] * 6, abs=2)
