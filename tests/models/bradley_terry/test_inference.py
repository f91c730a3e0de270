"""Standard errors and intervals: agreement with dense references, and coverage."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sample_games import (
    build_dense_design,
    expand_records,
    sample_pairs,
    simulate_league,
    simulate_outcomes,
)

from elogit import expected_score, fit
from elogit.arrays import override_jit_threshold
from elogit.errors import (
    InvalidParameterError,
)
from elogit.linalg import elimination
from elogit.models.bradley_terry.inference import covariance, variances
from elogit.scale import LOGITS_PER_POINT

VOTES = simulate_league(games=3000, advantage=40).assign(voter=np.arange(3000) % 60)


def get_se_by_name(table):
    return table["se"].sort_index().to_numpy()


def test_all_draws_give_a_positive_standard_error():
    table = fit(expand_records(("A", "B", 0, 0, 10))).table
    assert table["rating"].tolist() == [1500, 1500]
    assert table["se"].between(15, 40).all()


def test_newcomer_interval_depends_on_own_games_not_league_size():
    frame = simulate_league(20, 100_000, spread=1)
    newcomer_games = expand_records(*[("New", f"P{number:05}", 1, 1) for number in range(10)])
    row = fit(pd.concat([frame, newcomer_games])).table.loc["New"]
    # Centering on 21 players scales the ±152.3 of 20 even games by 20/21.
    assert row["high"] - row["rating"] == pytest.approx(152.3 * 20 / 21, abs=0.5)


@pytest.mark.parametrize("draws", [0.0, 0.3, 0.7])
@pytest.mark.slow
def test_interval_coverage_for_veterans_and_newcomers(draws):
    rng, veterans, newcomers, covered = np.random.default_rng(5), 30, 30, []
    for _ in range(80):
        strengths = rng.normal(0, 100, veterans + newcomers)
        a, b = sample_pairs(rng, veterans, 3000)
        a = np.append(a, np.arange(veterans, veterans + newcomers).repeat(20))
        b = np.append(b, rng.integers(veterans, size=20 * newcomers))
        table = fit(simulate_outcomes(rng, a, b, strengths, draws)).table.sort_index()
        truth = 1500 + strengths - strengths[table["rating"].notna()].mean()
        covered.append(~((truth < table["low"]) | (truth > table["high"])))
    for players in np.split(np.array(covered), [veterans], axis=1):
        assert 0.93 <= players.mean() <= 0.97


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"advantage": True},
        {"draws": "davidson", "advantage": True},
        {"prior": 100, "advantage": True},
        {"prior": 100, "anchors": {"P00001": 1400, "P00002": 1500}},
        {"cluster": "voter", "advantage": True, "prior": 300},
        {"cluster": "few", "draws": "davidson"},
    ],
)
def test_sparse_variances_equal_the_covariance_diagonal(options):
    frame = simulate_league(150, 900, draws=0.3, advantage=40)
    frame = frame.assign(weight=1 + frame.index % 3, voter=frame.index % 400, few=frame.index % 4)
    frame = pd.concat(
        [frame, frame.head(200).replace({"a": {"P0": "Q0"}, "b": {"P0": "Q0"}}, regex=True)]
    )
    result = fit(frame, **options)
    for group in (1, 2):
        members = result.groups.index[result.groups == group]
        dense = np.diag(result.covariance(members))
        assert_allclose(result.table["se"][members] ** 2, dense, rtol=1e-6, atol=1e-6)


def test_weighted_covariance_equals_the_dense_sandwich():
    frame = simulate_league().assign(weight=1 + np.arange(1500) % 5)
    result = fit(frame)
    x = build_dense_design(frame, result.ratings.index)
    p = expected_score(x @ result.ratings.to_numpy())
    bread, meat = ((x.T * p * (1 - p) * frame["weight"].to_numpy() ** n) @ x for n in (1, 2))
    inverse = np.linalg.pinv(bread, hermitian=True, rcond=1e-10)
    assert_allclose(result.covariance(), inverse @ meat @ inverse / LOGITS_PER_POINT**2, atol=1e-6)


def test_cluster_robust_errors_match_statsmodels():
    result = fit(VOTES, advantage=True, cluster="Voter", anchors={"P00000": 0})
    x = np.column_stack(
        [build_dense_design(VOTES, result.ratings.index)[:, 1:], np.ones(len(VOTES))]
    )
    settings = {"groups": VOTES["voter"], "use_correction": False}
    logit = sm.Logit(VOTES["score"], x).fit(disp=False, cov_type="cluster", cov_kwds=settings)
    actual = [*get_se_by_name(result.table)[1:], result.advantage_se]
    assert_allclose(actual, logit.bse / LOGITS_PER_POINT * np.sqrt(60 / 59), rtol=1e-6)


@pytest.mark.slow
def test_duplicating_games_within_clusters_leaves_errors_unchanged():
    once, thrice = (fit(pd.concat([VOTES] * copies), cluster="voter") for copies in (1, 3))
    assert_allclose(thrice.table["se"], once.table["se"])
    assert_allclose(thrice.bootstrap(300)["se"], once.table["se"], rtol=0.15)


def test_player_in_one_cluster_gets_the_model_based_error():
    frame = pd.concat([VOTES, expand_records(("New", "P00001", 5, 5)).assign(voter=7)])
    clustered, baseline = (fit(frame, cluster=name) for name in ("voter", None))
    assert clustered.table.loc["New", "se"] == pytest.approx(baseline.table.loc["New", "se"])
    assert "fewer than 10" in clustered.notes[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"prior": 200, "advantage": True}, {"anchors": {"P00007": 0}}]
)
@pytest.mark.parametrize("shape", ["random", "bridge"])
def test_sampled_errors_have_the_stated_precision(monkeypatch, options, shape):
    frame = simulate_league(400, 6000, draws=0.3)
    if shape == "bridge":
        second_league = frame.assign(a="Q" + frame["a"], b="Q" + frame["b"])
        frame = pd.concat([frame, second_league, expand_records(("P00001", "QP00001", 2, 2))])
    exact = fit(frame, **options)
    exact_se = exact.table["se"]
    monkeypatch.setattr(variances, "MAX_INVERTED_CORE_NODES", 10)
    monkeypatch.setattr(elimination, "MAX_INVERTED_CORE_NODES", 10)
    sampled = fit(frame, **options)
    stated_error = float(sampled.notes[-1].split("relative error of ")[1].rstrip("%.")) / 100
    errors = (sampled.table["se"] / exact_se - 1).dropna()
    assert 0 < np.sqrt(np.mean(errors**2)) < 2 * stated_error < 0.1


def test_sampled_cluster_robust_errors_have_the_stated_precision(monkeypatch):
    frame = VOTES.assign(voter=VOTES.index // 2)
    exact = fit(frame, cluster="voter").table["se"]
    monkeypatch.setattr(variances, "_MAX_EXACT_CLUSTERED_PARAMETERS", 5)
    sampled = fit(frame, cluster="voter")
    assert "relative error of 4.4%" in sampled.notes[-1]
    assert 0 < np.sqrt(np.mean((sampled.table["se"] / exact - 1) ** 2)) < 0.07


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"advantage": True, "draws": "davidson"}])
def test_bootstrap_agrees_with_the_sandwich_and_is_reproducible(options):
    result = fit(simulate_league(draws=0.4).assign(weight=1 + np.arange(1500) % 3), **options)
    bootstrap_table = result.bootstrap(400, seed=2)
    assert_allclose(bootstrap_table["se"], result.table["se"], rtol=0.15)
    assert not np.allclose(bootstrap_table["se"], result.table["se"])
    assert result.bootstrap(50, seed=3).equals(result.bootstrap(50, seed=3))


@pytest.mark.slow
def test_bootstrap_is_finite_with_one_loss_or_only_draws():
    frame = expand_records(("A", "B", 30, 1), ("B", "C", 0, 0, 10))
    table = fit(frame).bootstrap(200)
    assert np.isfinite(table[["low", "high"]]).all(axis=None)
    assert (fit(expand_records(("B", "C", 0, 0, 10))).bootstrap(50)["se"] > 15).all()


def test_probability_better_matches_the_normal_cdf():
    result = fit(expand_records(("A", "B", 7, 3)))
    assert result.probability_better("A", "B") == pytest.approx(
        0.8902, abs=1e-4
    )  # Φ(147.19/119.88)
    assert result.probability_better("B", "A") == pytest.approx(1 - 0.8902, abs=1e-4)


@pytest.mark.slow
def test_rank_intervals_cover_and_converge():
    rng, covered = np.random.default_rng(3), []
    strengths = np.linspace(100, -100, 10)
    for _ in range(60):
        ranks = (
            fit(simulate_outcomes(rng, *sample_pairs(rng, 10, 1500), strengths))
            .rank_intervals()
            .sort_index()
        )
        covered.append((ranks["best"] <= np.arange(1, 11)) & (np.arange(1, 11) <= ranks["worst"]))
    assert np.mean(covered) >= 0.95
    ranks = fit(simulate_outcomes(rng, *sample_pairs(rng, 10, 300_000), strengths)).rank_intervals()
    assert ranks["best"].tolist() == ranks["worst"].tolist() == list(range(1, 11))


def test_rank_intervals_are_conservative_above_the_covariance_limit(monkeypatch):
    result = fit(simulate_league(games=20_000))
    exact = result.rank_intervals()
    monkeypatch.setattr(covariance, "_MAX_DENSE_CELLS", 50)
    conservative = result.rank_intervals()
    assert (conservative["best"] <= exact["best"]).all()
    assert (conservative["worst"] >= exact["worst"]).all()
    assert conservative["best"].max() > 6
    assert "wider" in conservative.attrs["note"]
    with pytest.raises(InvalidParameterError, match="at most 4 players"):
        result.covariance()


@pytest.mark.parametrize("prior", [1000, 100_000])
def test_wide_prior_is_negligible_with_many_games(prior):
    rows = [("A", "B", 4e6, 3e6, 1e6), ("B", "C", 5e6, 1e6, 0), ("C", "D", 300, 200, 0)]
    counts = pd.DataFrame(rows, columns=["a", "b", "wins_a", "wins_b", "draws"])
    columns = ["rating", "se"]
    assert_allclose(fit(counts, prior=prior).table[columns], fit(counts).table[columns], rtol=1e-3)


def test_bootstrap_with_few_clusters_keeps_the_t_interval():
    result = fit(VOTES.assign(voter=VOTES.index % 6), cluster="voter")
    assert result.bootstrap(50).equals(result.table)


@pytest.mark.slow
def test_bootstrap_interval_coverage():
    rng, covered = np.random.default_rng(8), []
    for seed in range(30):
        strengths = rng.normal(0, 150, 40)
        table = fit(simulate_outcomes(rng, *sample_pairs(rng, 40, 1200), strengths)).bootstrap(
            100, seed
        )
        truth = 1500 + strengths - strengths.mean()
        covered.append(table.sort_index().eval("low < @truth < high", local_dict={"truth": truth}))
    assert 0.93 <= np.mean(covered) <= 0.97


@pytest.mark.slow
def test_compiled_kernels_match_numpy():
    frame = simulate_league(400, 6000, draws=0.3, advantage=30)
    baseline = fit(frame, advantage=True).table
    with override_jit_threshold(1):
        compiled = fit(frame, advantage=True).table
    assert_allclose(compiled[["rating", "se"]], baseline[["rating", "se"]], atol=1e-6)
