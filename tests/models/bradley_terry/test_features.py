"""The fit with features (covariates): agreement with statsmodels, invariances, identifiability."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sample_games import (
    build_dense_design,
    sample_pairs,
    simulate_league,
    simulate_outcomes,
)
from scipy.optimize import approx_fprime

from elogit import expected_score, fit
from elogit.cli.rate import rate
from elogit.errors import (
    InvalidParameterError,
    NotEstimableError,
)
from elogit.scale import LOGITS_PER_POINT

ANCHORS = {"P00000": 0}
FEATURES = ["len", "derby"]


def simulate_votes(players=8, games=1500, seed=0, draws=0.0):
    rng = np.random.default_rng(seed)
    a, b = sample_pairs(rng, players, games)
    verbosity = rng.normal(0, 100, players)
    len_a, len_b = (800 + verbosity[side] + rng.normal(0, 150, games) for side in (a, b))
    derby = rng.random(games) < 0.2
    offset = 30 + 0.4 * (len_a - len_b) - 50 * derby
    frame = simulate_outcomes(rng, a, b, rng.normal(0, 80, players), draws, offset)
    return frame.assign(len_a=len_a, len_b=len_b, derby=derby, prompt=np.arange(games) % 60)


VOTES = simulate_votes()


def build_regressors(frame, result):
    players = build_dense_design(frame, result.ratings.index)[:, 1:]
    return np.c_[players, frame["len_a"] - frame["len_b"], frame["derby"], np.ones(len(frame))]


def get_estimates(result):
    return np.r_[result.ratings[1:], result.coefficients["coefficient"], result.advantage]


def get_standard_errors(result):
    rating_se = result.table["se"].sort_index()[1:]
    return np.r_[rating_se, result.coefficients["se"], result.advantage_se]


@pytest.mark.parametrize(("players", "games"), [(8, 1500), (260, 9000)], ids=["dense", "sparse"])
@pytest.mark.slow
def test_estimates_and_standard_errors_match_statsmodels(players, games):
    frame = simulate_votes(players, games)
    result = fit(frame, advantage=True, features=FEATURES, anchors=ANCHORS)
    logit = sm.Logit(frame["score"], build_regressors(frame, result)).fit(disp=0, tol=1e-12)
    assert_allclose(get_estimates(result), logit.params / LOGITS_PER_POINT, atol=1e-6, rtol=0)
    assert_allclose(get_standard_errors(result), logit.bse / LOGITS_PER_POINT, rtol=1e-6)
    assert_allclose(
        result.coefficients[["low", "high"]], logit.conf_int()[-3:-1] / LOGITS_PER_POINT, rtol=1e-6
    )


@pytest.mark.slow
def test_cluster_robust_errors_match_statsmodels():
    result = fit(VOTES, advantage=True, features=FEATURES, anchors=ANCHORS, cluster="prompt")
    logit = sm.Logit(VOTES["score"], build_regressors(VOTES, result)).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": VOTES["prompt"], "use_correction": False}
    )
    assert_allclose(
        get_standard_errors(result), logit.bse / LOGITS_PER_POINT * np.sqrt(60 / 59), rtol=1e-6
    )


@pytest.mark.parametrize("column", ["weight", "count"])
def test_weights_and_counts_equal_repeated_rows(column):
    repeats = np.arange(len(VOTES)) % 3 + 1
    options = {"advantage": True, "features": FEATURES}
    repeated = fit(VOTES.loc[VOTES.index.repeat(repeats)], **options)
    assert_allclose(
        get_estimates(fit(VOTES.assign(**{column: repeats}), **options)), get_estimates(repeated)
    )


def test_davidson_with_a_prior_is_a_stationary_point():
    frame = simulate_votes(draws=0.3)
    result = fit(frame, advantage=True, features=FEATURES, draws="davidson", prior=100)
    columns = np.c_[
        build_dense_design(frame, result.ratings.index)[:, :1], build_regressors(frame, result)
    ]
    columns[:, -3] /= 100

    def compute_log_posterior(params):
        half_predictor, ratings = columns @ params[:-1] / 2, params[:8]
        logits = np.c_[-half_predictor, np.full(len(half_predictor), params[-1]), half_predictor]
        observed_logits = logits[np.arange(len(half_predictor)), (2 * frame["score"]).astype(int)]
        prior = np.sum(ratings**2) / (2 * (100 * LOGITS_PER_POINT) ** 2)
        return np.sum(observed_logits - np.log(np.exp(logits).sum(axis=1))) - prior

    effects = result.coefficients["coefficient"] * [100, 1]
    params = np.r_[
        LOGITS_PER_POINT * np.r_[result.ratings - 1500, effects, result.advantage],
        np.log(result.nu),
    ]
    assert np.abs(approx_fprime(params, compute_log_posterior, 1e-7)).max() < 1e-3


@pytest.mark.slow
def test_bootstrap_agrees_with_the_sandwich_errors():
    result = fit(VOTES, features=FEATURES)
    assert_allclose(result.bootstrap(150)["se"], result.table["se"], rtol=0.25)


@pytest.mark.parametrize("outlier", [1e4, 1e8])
def test_coefficient_is_invariant_to_units_and_a_concordant_outlier(outlier):
    frame = VOTES.assign(x=(VOTES["len_a"] - VOTES["len_b"]) * 1e-9)
    extra = frame[frame["score"] == 1].head(1).assign(x=outlier * 1e-9)
    actual = fit(pd.concat([frame, extra]), features="x").coefficients["coefficient"].item()
    expected = fit(VOTES, features="len").coefficients["coefficient"].item()
    assert actual * 1e-9 == pytest.approx(expected, rel=1e-6)


def test_winner_loser_layout_gives_the_same_ratings():
    won = VOTES["score"] == 1
    sides = {"winner": ("a", "b"), "loser": ("b", "a")}
    sides |= {"winner_len": ("len_a", "len_b"), "loser_len": ("len_b", "len_a")}
    frame = pd.DataFrame({name: VOTES[x].where(won, VOTES[y]) for name, (x, y) in sides.items()})
    assert_allclose(fit(frame, features="len").ratings, fit(VOTES, features="len").ratings)


def test_predictions_and_bounds_include_the_features():
    newcomer = VOTES.head(1).assign(a="New", score=1.0, len_a=900, len_b=800)
    result = fit(pd.concat([VOTES, newcomer]), features="len")
    coefficient = result.coefficients.loc["len", "coefficient"]
    gap = result.difference("P00001", "P00002").gap
    forecast = result.predict("P00001", "P00002", features={"len": 50})
    assert forecast == pytest.approx(expected_score(gap + 50 * coefficient))
    difference = (
        result.table.loc["New", "low"] - result.ratings[newcomer["b"].item()] + 100 * coefficient
    )
    assert expected_score(difference) == pytest.approx(0.05)
    with pytest.raises(InvalidParameterError, match="Did you mean 'len'"):
        result.predict("P00001", "P00002", features={"lens": 1})


MODEL_SIZE = {f"P0000{number}": float(number**2) for number in range(8)}
SIZE_DIFFERENCE = VOTES["a"].map(MODEL_SIZE) - VOTES["b"].map(MODEL_SIZE)
RARE_WIN_INDICATOR = (VOTES.index < 9) & (VOTES["score"] == 1)


@pytest.mark.parametrize("prior", [None, 200])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (SIZE_DIFFERENCE, "'x' is not identifiable: it is collinear with the ratings"),
        (0.0, "'x' is not identifiable: it is collinear with the ratings"),
        (3.0, "'x' is not identifiable: it is collinear with the advantage"),
        (
            VOTES["len_b"] - VOTES["len_a"] + SIZE_DIFFERENCE,
            "'x' is not identifiable: it is collinear with 'len'",
        ),
        (VOTES["score"] - 0.5, "'x'.* no finite estimate"),
        (RARE_WIN_INDICATOR, "feature 'x' has no finite estimate"),
    ],
)
def test_collinear_or_separating_feature_is_named(values, message, prior):
    with pytest.raises(NotEstimableError, match=message):
        fit(VOTES.assign(x=values), features=["len", "x"], advantage=True, prior=prior)


def test_separation_jointly_with_the_ratings_is_detected():
    with pytest.raises(NotEstimableError, match="feature 'x' has no finite estimate"):
        fit(VOTES.assign(x=SIZE_DIFFERENCE + 5.0 * RARE_WIN_INDICATOR), features=["len", "x"])


@pytest.mark.slow
def test_fixed_advantage_is_an_offset():
    frame = simulate_league(advantage=60).assign(neutral=np.arange(1500) % 3 == 0)
    result = fit(frame, advantage=25, anchors=ANCHORS)
    columns, offset = (
        build_dense_design(frame, result.ratings.index)[:, 1:],
        25 * LOGITS_PER_POINT * ~frame["neutral"],
    )
    logit = sm.Logit(frame["score"], columns, offset=offset).fit(disp=0)
    assert_allclose(result.ratings[1:], logit.params / LOGITS_PER_POINT, atol=1e-6)
    assert (result.advantage, result.advantage_se) == (pytest.approx(25), None)


@pytest.mark.slow
def test_cli_reports_coefficients(tmp_path):
    VOTES.to_csv(file := tmp_path / "votes.csv", index=False)
    invocation = CliRunner().invoke(rate, [str(file), "--feature", "len", "--format", "json"])
    output = json.loads(invocation.stdout)
    expected = fit(VOTES, features=["len"]).coefficients.loc["len"]
    assert output["features"]["len"] == pytest.approx(expected.to_dict())
    assert any("net of 'len_a'" in note for note in output["notes"])
