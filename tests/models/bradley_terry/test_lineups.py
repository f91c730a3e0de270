"""`fit` on team games, and `build_design_matrix`, against statsmodels and dense linear algebra."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.linalg import null_space
from scipy.optimize import linprog
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import elogit
from elogit import Games
from elogit.errors import NotEstimableError
from elogit.scale import LOGITS_PER_POINT


def simulate_games(player_count=12, game_count=500, sizes=(1, 2, 3), seed=0, **fields):
    rng = np.random.default_rng(seed)
    names = np.array([f"P{index:03}" for index in range(player_count)])
    strengths = rng.normal(size=player_count)
    a, b, score = [], [], []
    for n, m in rng.choice(sizes, (game_count, 2)):
        first, second = np.split(rng.choice(player_count, n + m, replace=False), [n])
        a.append(names[first])
        b.append(names[second])
        predictor = strengths[first].mean() - strengths[second].mean() + np.log(n / m) + 0.2
        score.append(rng.random() < expit(predictor))
    return Games.from_lineups(a, b, score, **fields)


def parse_games(*lines):
    """Return games from lines such as "AB CD 101": two sides of letters, then each score."""
    rows = [(list(a), list(b), int(s)) for a, b, scores in map(str.split, lines) for s in scores]
    return Games.from_lineups(*zip(*rows, strict=True))


RNG = np.random.default_rng(1)
GAMES = simulate_games(
    neutral=RNG.random(500) < 0.3,
    columns={"rest": pd.Series(RNG.normal(size=500)), "event": pd.Series(np.arange(500) // 5)},
)
LEAGUE = ("AB CD 1101", "AC BD 100", "AD BC 10")


def test_the_design_matrix_has_the_documented_entries():
    games = parse_games("AB C 1", "C A 0")
    games = replace(games, score=[0.5, 0], count=[1, 2], weight=[3, 1], neutral=[False, True])
    data = elogit.build_design_matrix(games, advantage=True)
    assert data.columns.tolist() == ["A", "B", "C", "size_advantage", "advantage"]
    assert data.X.toarray().tolist() == [[0.5, 0.5, -1, np.log(2), 1], *[[-1, 0, 1, 0, 0]] * 2]
    assert (data.y.tolist(), data.weights.tolist()) == ([0.5, 0, 0], [3, 1, 1])
    data = elogit.build_design_matrix(games, reference="B", split_draws=True)
    assert data.columns.tolist() == ["A", "C", "size_advantage"]
    assert (data.y.tolist(), data.weights.tolist()) == ([1, 0, 0, 0], [1.5, 1.5, 1, 1])
    assert data.rows.tolist() == [0, 0, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize("cluster", [None, "event"])
def test_the_fit_equals_statsmodels(cluster):
    options = {"advantage": True, "features": ["rest"]}
    data = elogit.build_design_matrix(GAMES, reference="P000", **options)
    robust = {"groups": GAMES.columns["event"], "use_correction": False}
    expected = sm.Logit(data.y, data.X.toarray()).fit(
        disp=False, **({"cov_type": "cluster", "cov_kwds": robust} if cluster else {})
    )
    result = elogit.fit(GAMES, anchors={"P000": 0}, cluster=cluster, **options)
    table = result.summary().table.droplevel("kind").rename({"first player": "advantage"})
    table = table.loc[data.columns]
    expected_se = expected.bse * ((100 / 99) ** 0.5 if cluster else 1)
    assert table["estimate"].to_numpy() == pytest.approx(
        expected.params / LOGITS_PER_POINT, abs=1e-6
    )
    assert table["se"].to_numpy() == pytest.approx(expected_se / LOGITS_PER_POINT, abs=1e-6)
    assert result.log_likelihood == pytest.approx(expected.llf, abs=1e-8)
    assert result.summary().aic == pytest.approx(expected.aic)
    sides = (pd.Series(GAMES.side_names[side]) for side in (GAMES.a, GAMES.b))
    features = {"rest": GAMES.columns["rest"]}
    forecasts = result.predict(*sides, neutral=GAMES.neutral, features=features)
    assert forecasts == pytest.approx(expected.predict(), abs=1e-9)


def test_a_prior_with_draws_and_weights_equals_ridge_regression():
    games = simulate_games(sizes=[2], weight=RNG.random(500))
    games = replace(games, score=np.where(np.arange(500) % 7, games.score, 0.5))
    data = elogit.build_design_matrix(games, split_draws=True)
    model = LogisticRegression(
        alpha=(150 * LOGITS_PER_POINT) ** -2, fit_intercept=False, solver="newton-cg", tol=1e-12
    ).fit(*data, sample_weight=data.weights)
    expected = 1500 + model.coef_[0] / LOGITS_PER_POINT
    assert elogit.fit(games, prior=150).ratings.to_numpy() == pytest.approx(expected, abs=1e-5)


def test_fixing_the_size_advantage_at_its_estimate_changes_no_rating():
    fitted = elogit.fit(GAMES)
    fixed = elogit.fit(GAMES, size_advantage=fitted.size_advantage)
    assert fixed.ratings.to_numpy() == pytest.approx(fitted.ratings.to_numpy(), abs=1e-6)
    assert fixed.coefficients.empty
    sides = "P000 & P001", "P002"
    assert fixed.predict(*sides) == pytest.approx(fitted.predict(*sides))


def find_separated_rows(signed):
    """Solve the linear programme: maximize Σ t subject to A d ≥ t and 0 ≤ t ≤ 1."""
    row_count, column_count = signed.shape
    cost = np.append(np.zeros(column_count), -np.ones(row_count))
    bounds = [(None, None)] * column_count + [(0, 1)] * row_count
    constraints = np.hstack([-signed, np.eye(row_count)])
    return linprog(cost, constraints, np.zeros(row_count), bounds=bounds).x[column_count:] > 0.5


def check_against_dense_fit(games):
    """Compare groups, ratings and standard errors with a linear programme and a pseudo-inverse."""
    design, score = elogit.build_design_matrix(games)
    design, player_count = design.toarray(), len(games.players)
    is_kept = ~find_separated_rows(design * (2 * score - 1)[:, None])
    design, score = design[is_kept], score[is_kept]
    basis = null_space(np.vstack([design, np.zeros(design.shape[1])]))[:player_count]
    is_comparable = np.abs(basis[:, None] - basis).max(axis=2) < 1e-8
    np.fill_diagonal(is_comparable, is_rated := is_comparable.sum(axis=1) > 1)
    result = elogit.fit(games)
    groups = result.groups.to_numpy()
    assert np.array_equal((groups[:, None] == groups) & (groups > 0), is_comparable)

    params = np.zeros(design.shape[1])
    for _ in range(25):
        expected = expit(design @ params)
        covariance = np.linalg.pinv(design.T * expected * (1 - expected) @ design, 1e-11, True)
        params += covariance @ design.T @ (score - expected)
    contrasts = np.eye(player_count) - is_comparable / np.maximum(is_comparable.sum(axis=0), 1)
    contrasts = np.pad(contrasts[is_rated], [(0, 0), (0, len(params) - player_count)])
    table = result.table.loc[games.players[is_rated]]
    ratings = 1500 + contrasts @ params / LOGITS_PER_POINT
    se = np.sqrt(np.sum(contrasts @ covariance * contrasts, axis=1)) / LOGITS_PER_POINT
    assert table["rating"].to_numpy() == pytest.approx(ratings, abs=1e-5)
    assert table["se"].to_numpy() == pytest.approx(se, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("sizes", [[2], [1, 2]])
def test_sparse_schedules_equal_a_dense_fit(seed, sizes):
    check_against_dense_fit(simulate_games(10, 14 + 2 * seed, sizes, seed))


@pytest.mark.slow
def test_fill_in_that_cancels_leaves_standard_errors_exact():
    core = simulate_games(40, 500, [2])
    rng = np.random.default_rng(0)
    a, b = ([name.split(" & ") for name in core.side_names[side]] for side in (core.a, core.b))
    for guest in range(260):
        partner, *opponents = rng.choice(core.players, 3, replace=False)
        a += [[f"guest {guest}", partner]] * 2
        b += [opponents] * 2
    check_against_dense_fit(Games.from_lineups(a, b, [*core.score, *[1, 0] * 260]))


def test_mixed_doubles_rates_each_sex_on_its_own_scale():
    games = parse_games("Ax By 1101", "Ay Bx 100", "Ax Cy 10", "Bz Cx 110", "Cz Ay 10")
    check_against_dense_fit(games)
    result = elogit.fit(games)
    assert result.groups.to_dict() == dict(zip("ABCxyz", [1, 1, 1, 2, 2, 2], strict=True))
    assert 0 < result.predict("A & z", "B & y") < 1
    with pytest.raises(NotEstimableError, match=r"A & B.* against .*x & y"):
        result.predict("A & B", "x & y")


@pytest.mark.slow
def test_inseparable_partners_have_only_a_joint_rating():
    games = parse_games(*LEAGUE, "XY AB 1110")
    result = elogit.fit(games)
    assert result.table.loc[["X", "Y"], "status"].tolist() == ["inseparable"] * 2
    assert result.ratings[["X", "Y"]].isna().all()
    assert result.predict("X & Y", "A & B") == pytest.approx(0.75)
    expected = np.array([np.log(3), (4 * 0.75 * 0.25) ** -0.5]) / LOGITS_PER_POINT
    assert result.difference("X & Y", "A & B") == pytest.approx(expected)
    with pytest.raises(NotEstimableError):
        result.predict("X & A", "B & C")
    for shrunk in (elogit.fit(games, prior=200), elogit.elo(games), elogit.kalman(games)):
        table = shrunk.table
        assert table.index[table["status"] != "rated"].tolist() == ["X", "Y"]
        assert any("Listed as inseparable: 2" in note for note in shrunk.notes)


@pytest.mark.slow
def test_an_unbeaten_teammate_gets_an_exact_bound_and_moves_nobody():
    result = elogit.fit(parse_games(*LEAGUE, "UA BC 1111111111"))
    ratings = elogit.fit(parse_games(*LEAGUE)).ratings
    assert result.ratings.drop("U").to_numpy() == pytest.approx(ratings.to_numpy())
    leader = result.table.iloc[0]
    assert (leader.name, leader["status"], leader["rank"]) == ("U", "unbeaten", 1)
    difference = (leader["low"] + ratings["A"] - ratings["B"] - ratings["C"]) / 2
    assert elogit.expected_score(difference) ** 10 == pytest.approx(0.05)


@pytest.mark.slow
def test_a_separated_size_term_is_marked_and_a_prior_makes_it_finite():
    games = parse_games(*LEAGUE, "AB C 11")
    result = elogit.fit(games)
    assert result.size_advantage is None
    assert result.ratings.notna().all()
    with pytest.raises(NotEstimableError):
        result.predict("A & B", "C")
    assert 0 < elogit.fit(games, prior=200).size_advantage < 1000


@pytest.mark.slow
def test_a_player_who_is_always_outnumbered_is_confounded_with_the_size_term():
    games = parse_games(*LEAGUE, "S AB 100")
    result = elogit.fit(games)
    assert result.table.loc["S", "status"] == "undetermined"
    assert result.predict("S", "A & B") == pytest.approx(1 / 3)
    assert elogit.fit(games, size_advantage=0).ratings.notna().all()


def test_an_undetermined_player_has_no_rank():
    table = elogit.fit(parse_games("AB CD 10", "AC BD 1")).standings(min_games=0).table
    is_undetermined = table["status"].eq("undetermined")
    assert is_undetermined.any()
    assert table["rank"][is_undetermined].isna().all()


@pytest.mark.slow
def test_anchors_can_identify_a_partner():
    result = elogit.fit(parse_games(*LEAGUE, "XY AB 10"), anchors={"A": 1000, "X": 1200})
    assert result.ratings["Y"] == pytest.approx(result.ratings["B"] - 200)
    assert result.table.loc[["A", "X"], "se"].tolist() == [0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"cluster": "event", "prior": 300}])
def test_the_bootstrap_agrees_with_the_sandwich(options):
    result = elogit.fit(GAMES, **options)
    ratio = result.bootstrap(100)["se"] / result.table["se"]
    assert ratio.between(0.7, 1.3).all()
    assert ratio.ne(1).all()


def test_the_cross_table_counts_each_pair_of_opponents():
    points = elogit.cross_table(parse_games("AB C 110", "A B 1"), "points")
    assert points.loc["C", ["A", "B"]].tolist() == [1, 1]
    assert points.loc["A", ["B", "C"]].tolist() == [1, 2]
