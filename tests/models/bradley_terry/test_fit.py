"""Bradley–Terry point estimates: closed forms, invariances and degenerate inputs."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sample_games import (
    build_dense_design,
    expand_records,
    sample_pairs,
    simulate_league,
    simulate_outcomes,
)

from elogit import ElogitError, expected_score, fit, read_games
from elogit.errors import (
    ConvergenceError,
    InvalidDataError,
    InvalidParameterError,
    NotEstimableError,
)
from elogit.scale import LOGITS_PER_POINT

LEAGUE = simulate_league()


def sum_residuals(frame, result):
    """Return each player's sum of residuals within groups: the score, which is 0 at the MLE."""
    first, second = (result.groups[frame[side]].to_numpy() for side in "ab")
    frame = frame[(first == second) & (first > 0)]
    difference = result.ratings[frame["a"]].to_numpy() - result.ratings[frame["b"]].to_numpy()
    residual = frame["score"] - expected_score(difference + (result.advantage or 0))
    residual *= frame.get("weight", 1)
    first_total, second_total = (residual.groupby(frame[side]).sum() for side in "ab")
    return first_total.sub(second_total, fill_value=0)


def test_two_players_match_the_closed_form():
    assert fit(expand_records(("A", "B", 7, 3))).difference("A", "B") == pytest.approx(
        (400 * math.log10(7 / 3), math.sqrt(1 / 7 + 1 / 3) / LOGITS_PER_POINT), abs=1e-6
    )


def test_differences_depend_on_pairs_not_pooled_scores():
    ratings = fit(expand_records(("A", "B", 3, 1), ("A", "C", 3, 1))).ratings
    assert_allclose(ratings["A"] - ratings[["B", "C"]], 190.85, atol=0.005)
    assert ratings.mean() == pytest.approx(1500)


def test_one_win_each_gives_equal_ratings():
    assert fit(expand_records(("A", "B", 1, 1))).ratings.tolist() == [1500, 1500]


@pytest.mark.slow
@pytest.mark.parametrize("player_count", [100, 3000])
def test_path_graph_matches_the_closed_form(player_count):
    rows = [(f"v{n + 1}", f"v{n}", 53, 47, 0) for n in range(player_count - 1)]
    counts = pd.DataFrame(rows, columns=["a", "b", "wins_a", "wins_b", "draws"])
    result = fit(counts, anchors={"v0": 0})
    last = result.table.iloc[0]
    assert last["rating"] == pytest.approx((player_count - 1) * 400 * math.log10(53 / 47), abs=1e-6)
    assert last["se"] == pytest.approx(
        math.sqrt((player_count - 1) * (1 / 53 + 1 / 47)) / LOGITS_PER_POINT
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("record", "status", "bound"), [((1, 0), "unbeaten", "low"), ((0, 3), "winless", "high")]
)
def test_perfect_record_gets_a_bound_and_changes_no_other_rating(record, status, bound):
    before = fit(LEAGUE).table
    after = fit(pd.concat([LEAGUE, expand_records(("New", "P00003", *record))])).table
    columns = ["rating", "se"]
    assert_allclose(after.loc[before.index, columns], before[columns], atol=1e-6)
    new = after.loc["New"]
    assert (new["status"], new["group"]) == (status, 1)
    assert new[["rank", "rating", "se", "low", "high"]].dropna().index.tolist() == [bound]
    score = expected_score(new[bound] - before.loc["P00003", "rating"])
    assert score ** record[0] * (1 - score) ** record[1] == pytest.approx(0.05)


@pytest.mark.slow
def test_bound_includes_the_advantage_and_davidson_draws():
    frame = pd.concat(
        [simulate_league(draws=0.3, advantage=90), expand_records(("P00003", "New", 0, 2))]
    )
    result = fit(frame, advantage=True, draws="davidson")
    difference = result.table.loc["New", "low"] - result.ratings["P00003"] - result.advantage
    odds = math.exp(LOGITS_PER_POINT * difference)
    assert (odds / (odds + result.nu * odds**0.5 + 1)) ** 2 == pytest.approx(0.05)


def test_disconnected_groups_are_rated_separately():
    result = fit(expand_records(("A", "B", 3, 1), ("C", "D", 1, 1)))
    assert result.groups.tolist() == [1, 1, 2, 2]
    assert result.table["rank"].tolist() == [1, 2, 1, 1]
    assert_allclose(result.ratings, [1595.42, 1404.58, 1500, 1500], atol=0.005)
    assert "2 separate scales" in result.notes[0]
    for compare in (result.predict, result.probability_better):
        with pytest.raises(NotEstimableError, match="different groups"):
            compare("A", "C")
    assert fit(expand_records(("A", "B", 3, 1), ("C", "D", 1, 0)), prior=200).groups.nunique() == 2


def test_single_game_gives_finite_ratings_only_with_a_prior():
    result = fit(expand_records(("A", "B", 1, 0)))
    assert result.ratings.isna().all()
    assert result.table["status"].tolist() == ["unbeaten", "winless"]
    assert "Nobody has a finite rating" in result.notes[0]
    assert "prior=200" in result.notes[0]
    assert result.bootstrap(50)["se"].isna().all()
    high, low = fit(expand_records(("A", "B", 1, 0)), prior=200).ratings
    assert (high - 1500) / 200**2 == pytest.approx(LOGITS_PER_POINT * expected_score(low - high))


def test_player_in_no_cycle_is_unlinked():
    table = fit(expand_records(("A", "B", 1, 0), ("B", "C", 1, 0))).table
    assert table["status"].tolist() == ["unbeaten", "unlinked", "winless"]


@given(st.integers(0, 10**6), st.integers(2, 15), st.integers(1, 60))
@pytest.mark.slow
def test_small_inputs_solve_the_score_equations_and_are_permutation_invariant(seed, players, games):
    frame = simulate_league(players, games, seed, draws=0.2)
    result = fit(frame)
    assert_allclose(sum_residuals(frame, result), 0, atol=1e-9)
    rated = result.table[result.table["status"] == "rated"]
    assert_allclose(rated.groupby("group")["rating"].mean(), 1500)
    assert (rated["high"] > rated["low"] + 1).all()
    names = dict(zip(result.ratings.index, result.ratings.index[::-1], strict=True))
    renamed = frame.sample(frac=1, random_state=0).replace({"a": names, "b": names})
    renamed_table = fit(renamed).table.loc[[names[name] for name in result.table.index]]
    assert_allclose(renamed_table[["rating", "se"]], result.table[["rating", "se"]], atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["random", "gauntlet", "bridge", "ladder"])
def test_large_graphs_solve_the_score_equations(shape):
    rng, players = np.random.default_rng(1), 1200
    a, b = sample_pairs(rng, players, 40_000)
    a, b = {
        "random": (a, b),
        "gauntlet": (a % 2 * np.maximum(b, 1), (1 - a % 2) * np.maximum(b, 1)),
        "bridge": (a, a // 600 * 600 + (a + 1 + b % 599) % 600),
        "ladder": (a % 1190, a % 1190 + 1 + b % 10),
    }[shape]
    frame = simulate_outcomes(rng, a, b, rng.normal(0, 100, players), advantage=40)
    frame.loc[0] = ["P00000", "P01100", 0.5]
    assert_allclose(sum_residuals(frame, fit(frame, advantage=True)), 0, atol=1e-8)


def test_integer_weights_equal_repeated_rows_and_are_scale_invariant():
    weight = np.arange(len(LEAGUE)) % 4
    weighted = fit(LEAGUE.assign(weight=weight))
    assert_allclose(weighted.ratings, fit(LEAGUE.loc[LEAGUE.index.repeat(weight)]).ratings)
    scaled = fit(LEAGUE.assign(weight=weight / 1000))
    assert_allclose(scaled.table[["rating", "se"]], weighted.table[["rating", "se"]])


@pytest.mark.parametrize("prior", [None, 150])
def test_single_anchor_shifts_its_group(prior):
    baseline = fit(LEAGUE, prior=prior)
    anchored = fit(LEAGUE, prior=prior, anchors={"P00002": 2800})
    assert_allclose(anchored.ratings, baseline.ratings - baseline.ratings["P00002"] + 2800)
    gap = baseline.difference("P00005", "P00002")
    assert anchored.table.loc["P00005", "se"] == pytest.approx(gap.se)


def test_multiple_anchors_are_fixed_and_merge_their_groups():
    frame = pd.concat([LEAGUE, expand_records(("X", "Y", 3, 1))], ignore_index=True)
    anchors = {"P00001": 1000, "P00002": 1100, "Y": 2000}
    result = fit(frame, anchors=anchors)
    assert result.ratings[list(anchors)].to_dict() == pytest.approx(anchors)
    assert result.ratings["X"] == pytest.approx(2190.85, abs=0.005)
    assert (result.groups == 1).all()
    assert_allclose(sum_residuals(frame, result).drop(list(anchors)), 0, atol=1e-9)


def test_prior_gradient_cancels_the_likelihood_gradient():
    result = fit(LEAGUE, prior=50)
    assert_allclose(
        LOGITS_PER_POINT * sum_residuals(LEAGUE, result),
        (result.ratings - 1500) / 50**2,
        atol=1e-12,
    )


def test_exclusion_equals_removing_the_games():
    result = fit(LEAGUE, exclude="P00004")
    remaining_games = LEAGUE[(LEAGUE[["a", "b"]] != "P00004").all(axis=1)]
    assert_allclose(result.ratings.drop("P00004"), fit(remaining_games).ratings)
    assert result.table.loc["P00004", ["status", "games"]].tolist() == [
        "excluded",
        len(LEAGUE) - len(remaining_games),
    ]


def test_arena_random_player_is_unrated_by_default(tmp_path):
    path = tmp_path / "results.json"
    expand_records(("A", "B", 3, 1), ("A", "random", 9, 1), ("B", "random", 1, 1)).to_json(
        path, orient="values"
    )
    result = fit(read_games(path))
    assert result.ratings["A"] == pytest.approx(1595.42, abs=0.005)
    assert result.table.loc["random", "status"] == "unrated"
    assert "rate_all=True" in result.notes[0]
    assert fit(read_games(path), rate_all=True).ratings.notna().all()


def test_predictions_include_the_advantage_unless_neutral():
    result = fit(simulate_league(advantage=70), advantage=True)
    difference = result.ratings["P00000"] - result.ratings["P00001"]
    assert result.predict("P00000", "P00001", neutral=True) == pytest.approx(
        expected_score(difference)
    )
    assert result.predict("P00000", "P00001") == pytest.approx(
        expected_score(difference + result.advantage)
    )


def test_davidson_without_draws_equals_bradley_terry():
    result = fit(LEAGUE, draws="davidson")
    assert result.nu == 0
    assert_allclose(result.ratings, fit(LEAGUE).ratings)


def test_neutral_games_have_no_advantage():
    frame = simulate_league(advantage=60).assign(neutral=np.arange(1500) % 3 == 0)
    result = fit(frame, advantage=True, anchors={"P00000": 0})
    columns = np.column_stack(
        [build_dense_design(frame, result.ratings.index)[:, 1:], ~frame["neutral"]]
    )
    logit = sm.Logit(frame["score"], columns).fit(disp=False, tol=1e-12)
    assert_allclose(
        [*result.ratings[1:], result.advantage], logit.params / LOGITS_PER_POINT, atol=1e-6
    )
    assert_allclose(
        [*result.table["se"].sort_index()[1:], result.advantage_se], logit.bse / LOGITS_PER_POINT
    )


@pytest.mark.parametrize(
    ("games", "options", "error", "message"),
    [
        (LEAGUE, {"anchors": {"P0001": 0}}, ElogitError, "no player 'P0001'. Did you mean"),
        (LEAGUE, {"exclude": ["p00001"]}, ElogitError, "Did you mean 'P00001'"),
        (
            LEAGUE,
            {"anchors": {"P00001": math.nan}},
            InvalidParameterError,
            "anchor of 'P00001' must be a number",
        ),
        (
            LEAGUE,
            {"anchors": {"P00001": 0}, "exclude": ["P00001"]},
            ElogitError,
            "cannot be an anchor",
        ),
        (LEAGUE, {"prior": 0}, InvalidParameterError, "prior must be"),
        (LEAGUE, {"advantage": "yes"}, InvalidParameterError, "must be a number"),
        (LEAGUE, {"draws": "half"}, InvalidParameterError, "halves or davidson"),
        (LEAGUE, {"cluster": "scor"}, InvalidParameterError, "Did you mean 'score'"),
        (LEAGUE.assign(day=1), {"cluster": "day"}, NotEstimableError, "one value"),
        (LEAGUE.assign(score=1.0), {"advantage": True}, NotEstimableError, "no finite estimate"),
        (
            LEAGUE.assign(score=0.5),
            {"draws": "davidson"},
            NotEstimableError,
            "ν has no finite estimate",
        ),
        (LEAGUE.assign(neutral=True), {"advantage": True}, ElogitError, "neutral ground"),
        (
            pd.DataFrame({"winner": ["A", "B"], "loser": ["B", "A"]}),
            {"advantage": True},
            ElogitError,
            "who moved first",
        ),
        (
            expand_records(("A", "B", 3, 1)),
            {"advantage": True},
            NotEstimableError,
            "advantage (is not identifiable|cannot be told apart)",
        ),
        (expand_records(("A", "B", 3, 1)), {"exclude": ["A"]}, ElogitError, "No games are left"),
        (
            expand_records(("A", "B", 3, 1), ("C", "A", 1, 0)),
            {"anchors": {"C": 0}},
            NotEstimableError,
            "no finite rating",
        ),
    ],
)
def test_invalid_request_raises_a_typed_error_with_its_cause(games, options, error, message):
    with pytest.raises(error, match=message):
        fit(games, **options)


def test_results_are_immutable_and_html_is_escaped():
    result = fit(expand_records(("<b>x</b>", "B", 3, 1)))
    table, ratings = result.table, result.ratings
    table.loc["B", "rating"] = ratings["B"] = 0
    assert result.table.loc["B", "rating"] == result.ratings["B"] > 1000
    assert "<b>x" not in result._repr_html_()


def test_blank_cluster_is_invalid_data():
    with pytest.raises(InvalidDataError, match="'voter' is blank in 1 row"):
        fit(LEAGUE.assign(voter=["", *map(str, range(1, len(LEAGUE)))]), cluster="voter")


def test_iteration_limit_raises_convergence_error(monkeypatch):
    monkeypatch.setattr("elogit.models.bradley_terry.newton.MAX_ITERATIONS", 1)
    with pytest.raises(ConvergenceError, match="in 1 Newton iterations"):
        fit(LEAGUE)


def test_fit_can_be_pickled_after_an_iterative_solve():
    result = fit(simulate_league(300, 6000), advantage=True)
    expected = result.difference("P00000", "P00001")
    assert pickle.loads(pickle.dumps(result)).difference("P00000", "P00001") == expected
