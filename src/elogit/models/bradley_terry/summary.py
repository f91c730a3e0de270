"""`FitSummary`: the regression table of a fit, in the manner of statsmodels."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from elogit.arrays import FloatArray
from elogit.display import ReprMixin, ResultSummary
from elogit.errors import format_count
from elogit.games.components import NO_COMPONENT
from elogit.models.bradley_terry.inference.covariance import ModelBasedCovariance
from elogit.models.bradley_terry.inference.wald import compute_cdf, compute_critical_values
from elogit.models.bradley_terry.likelihood import ADVANTAGE, LOG_NU
from elogit.scale import LOGITS_PER_POINT

_DISPLAY_FORMATS = {"statistic": "{:z.3f}", "p_value": "{:.3f}", "group": "{:.0f}"}


@dataclass(frozen=True, eq=False, repr=False)
class FitSummary(ReprMixin):
    """The estimates of a fit with their Wald tests, and its goodness of fit.

    Attributes:
        table: A row for each parameter, indexed by kind ("advantage", "feature", "draws" or
            "rating") and name. The columns are estimate, se, statistic, p_value, low and high, in
            points, apart from log ν. The two-sided test compares a rating with its group's mean, or
            with the anchors' mean, and any other parameter with 0. An anchor has no test.
            If there are several groups, a last column, group, gives each rating's.
        confidence_level: The coverage of the interval from `low` to `high`.
        game_count: The number of games in the likelihood: those that are not separated.
        parameter_count: The number of free parameters.
        log_likelihood: `Fit.log_likelihood`.
        aic: Akaike's information criterion. It is None with a prior or with weights.
        bic: The Bayesian information criterion. It is None with a prior or with weights.
        notes: What the tests and the log-likelihood assume.
    """

    table: pd.DataFrame
    confidence_level: float
    game_count: int
    parameter_count: int
    log_likelihood: float
    aic: float | None
    bic: float | None
    notes: tuple[str, ...]

    def _build_summary(self) -> ResultSummary:
        title = (
            f"Bradley–Terry fit: {format_count(self.game_count, 'game')}, "
            f"{format_count(self.parameter_count, 'parameter')}, "
            f"log-likelihood {self.log_likelihood:z,.2f}"
        )
        if self.aic is not None:
            title += f", AIC {self.aic:z,.2f}, BIC {self.bic:z,.2f}"
        columns = {
            name: column.map(_DISPLAY_FORMATS.get(str(name), "{:z.6g}").format, na_action="ignore")
            for name, column in self.table.items()
        }
        tail = (1 - self.confidence_level) / 2
        headers = {"low": f"[{tail:.10g}", "high": f"{1 - tail:.10g}]"}
        return ResultSummary(title, pd.DataFrame(columns).rename(columns=headers), self.notes)


def build_summary(covariance: ModelBasedCovariance, confidence_level: float) -> FitSummary:
    """Return the summary of the fit that has this covariance."""
    solution, likelihood = covariance.solution, covariance.solution.likelihood
    alpha, component = 1 - confidence_level, likelihood.component
    ratings = solution.compute_ratings(solution.params)
    players = np.lexsort((-ratings, component))
    players = players[component[players] != NO_COMPONENT]
    rating_table = _build_wald_table(
        [("rating", name) for name in solution.games.players[players]],
        ratings[players],
        covariance.rating_se[players],
        covariance.rating_df[players],
        alpha,
        solution.origins[players],
    )
    if component.max() > 1:
        rating_table["group"] = pd.array(component[players], "Int64")
    table = pd.concat([_build_global_table(covariance, alpha), rating_table])

    game_count = round(solution.unweighted_pairs.game_counts[solution.is_fitted_pair].sum())
    parameter_count = int(likelihood.is_free.sum()) + len(likelihood.global_indices)
    log_likelihood = likelihood.compute_log_likelihood(solution.params)
    weight = solution.games.weight
    is_weighted = weight is not None and not np.isin(weight, (0, 1)).all()
    aic = bic = None
    if game_count and not likelihood.prior_precision and not is_weighted:
        aic = 2 * parameter_count - 2 * log_likelihood
        bic = math.log(game_count) * parameter_count - 2 * log_likelihood
    notes = (*_describe_assumptions(covariance, is_weighted=is_weighted), *covariance.notes)
    return FitSummary(
        table, confidence_level, game_count, parameter_count, log_likelihood, aic, bic, notes
    )


def _build_global_table(covariance: ModelBasedCovariance, alpha: float) -> pd.DataFrame:
    """Return the rows of the fitted advantage, features and log ν."""
    solution, features = covariance.solution, covariance.solution.features
    labels = {ADVANTAGE: ("advantage", "first player")}
    labels |= {index: ("feature", name) for index, name in solution.fitted_features.items()}
    labels[LOG_NU] = "draws", "log ν"
    logits_per_unit = np.full(len(solution.params), LOGITS_PER_POINT)
    logits_per_unit[features.indices] *= features.scales
    logits_per_unit[LOG_NU] = 1
    indices = [index for index in labels if index in solution.likelihood.global_indices]
    se = np.array([covariance.compute_global_se(index) for index in indices])
    return _build_wald_table(
        [labels[index] for index in indices],
        solution.params[indices] / logits_per_unit[indices],
        se / logits_per_unit[indices],
        np.full(len(indices), covariance.global_df),
        alpha,
        0.0,
    )


def _build_wald_table(
    labels: list[tuple[str, str]],
    estimate: FloatArray,
    se: FloatArray,
    df: FloatArray,
    alpha: float,
    null_value: FloatArray | float,
) -> pd.DataFrame:
    """Return the two-sided Wald test against `null_value`, and the interval, of each estimate."""
    statistic = np.divide(estimate - null_value, se, out=np.full(len(se), np.nan), where=se > 0)
    tail_probability = np.array(list(map(compute_cdf, -np.abs(statistic), df, strict=True)))
    half_width = compute_critical_values(df, alpha) * se
    columns = {
        "estimate": estimate,
        "se": se,
        "statistic": statistic,
        "p_value": 2 * tail_probability,
        "low": estimate - half_width,
        "high": estimate + half_width,
    }
    return pd.DataFrame(columns, pd.MultiIndex.from_tuples(labels, names=["kind", "name"]))


def _describe_assumptions(covariance: ModelBasedCovariance, *, is_weighted: bool) -> list[str]:
    solution, likelihood = covariance.solution, covariance.solution.likelihood
    distribution = "the normal distribution" if math.isinf(covariance.global_df) else "Student's t"
    reference = (
        "the mean of the anchors" if solution.is_anchored.any() else "its group's mean, 1500"
    )
    notes = [f"Wald tests use {distribution}. A rating is tested against {reference}."]
    if (group_count := likelihood.component.max()) > 1:
        notes.append(
            f"There are {group_count:,} groups, and ratings compare only within a group."
            + " A group with no anchor is tested against 1500." * bool(solution.is_anchored.any())
        )
    if unrated_count := int(np.sum(likelihood.component == NO_COMPONENT)):
        notes.append(f"Omitted, with no finite rating: {format_count(unrated_count, 'player')}.")
    if solution.log_nu is None and solution.pairs.draws[solution.is_fitted_pair].any():
        notes.append(
            "Draws count as half a win, so the log-likelihood is a quasi-likelihood, and standard "
            "errors allow for underdispersion."
        )
    if likelihood.prior_precision:
        notes.append("Estimates are maximum a posteriori. The log-likelihood excludes the prior.")
    if is_weighted:
        notes.append("The log-likelihood is weighted.")
    return notes
