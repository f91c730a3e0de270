"""Whether changes in strength last: a variance-components model of the static fit's residuals.

Votes on one prompt, or games in one session, share an effect that a filter follows as if it were
drift. Here each player's deviation from a static fit is the sum of a constant, a random walk
(lasting change) and a stationary Ornstein–Uhlenbeck process of short memory (a transient effect).
The Bernoulli likelihood is replaced by its quadratic expansion about the static fit, so a Kalman
filter with two states per player evaluates it. The constant has a diffuse prior, as in restricted
maximum likelihood, so a player whom the fit merely misplaces is no evidence of change.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from elogit.arrays import FloatArray, IntArray
from elogit.games.columns import find_column
from elogit.games.pairs import count_pairs
from elogit.games.table import Games
from elogit.games.time_axis import compute_mean_game_interval, get_game_times
from elogit.jit import jit_without_allocation
from elogit.model_selection.parametric_bootstrap import estimate_dispersion
from elogit.models.bradley_terry.design import build_design
from elogit.scale import LOGITS_PER_POINT

CLUSTER_COLUMNS = (
    *("question_id", "prompt_id", "prompt", "question", "task_id", "item_id", "sample_id"),
    *("instance_id", "example_id", "query_id", "instruction", "query", "task"),
)
"""Headers of a column whose equal values mark comparisons on one item, in order of preference."""

_DIFFUSE_VARIANCE = 1000.0**2
_MIN_DETERMINANT, _MAX_EXPONENT = 1e-200, 36.0  # Limits of underflow, and of double precision.
# A transient effect's time constant is at most this fraction of the rows, and this many days.
_MAX_TRANSIENT_FRACTION, _MAX_TRANSIENT_DAYS = 0.05, 30.0
_TYPICAL_DRIFT, _LOG_DRIFT_SD = 5.0, 0.6  # A log-normal prior: its median is in points per round.
_CLUSTER_EFFECT_SCALE, _FORM_SCALE = 150.0, 20.0  # Points: half-normal priors on the transient SD.
_TRANSIENT_LOG_PRIOR_ODDS = -3.0

# The optimiser's parameters, each of order 1, with their bounds.
_TRANSIENT_UNIT = 50.0
_DRIFT_BOUNDS, _LOG_DRIFT_BOUNDS = (0.0, 60.0), (-6.0, 4.0)
_TRANSIENT_BOUNDS = [(0.0, 20.0), (-6.0, 0.0)]  # The SD, and the log of the time constant.


class Clusters(NamedTuple):
    """The name of a column that groups the games by item, and each row's group, from 0."""

    column: str
    indices: IntArray


def find_clusters(games: Games) -> Clusters | None:
    """Return the first of `CLUSTER_COLUMNS` that has several values and no blank, if any."""
    for name in CLUSTER_COLUMNS:
        if (column := find_column(name, games.columns)) is not None:
            labels = games.columns[column].astype("str").str.strip()
            indices, distinct = pd.factorize(labels.mask(labels == ""))
            if len(distinct) > 1 and indices.min() >= 0:
                return Clusters(column, indices.astype(np.int64))
    return None


class _Series(NamedTuple):
    """One entry per player per game, sorted by player and then by time.

    Attributes:
        player: The player's index.
        elapsed_rounds: The time since that player's previous game.
        elapsed_rows: The rows since that game, or 0 if it was in the same cluster.
        gradient: The first derivative of the game's log likelihood in the player's rating.
        information: The negative of the second derivative.
    """

    player: IntArray
    elapsed_rounds: FloatArray
    elapsed_rows: FloatArray
    gradient: FloatArray
    information: FloatArray


class _Optimum(NamedTuple):
    log_posterior: float
    params: Sequence[float]


@dataclass(frozen=True, eq=False)
class ResidualModel:
    """Evidence on lasting change. Each part is computed when first asked for.

    Attributes:
        games: Games in the order of play, in which somebody played at two different times.
        expected: The first player's expected score in each row, under a static fit.
    """

    games: Games
    expected: FloatArray

    @property
    def log_bayes_factor(self) -> float:
        """The log odds, at each posterior mode, of typical drift against transient effects alone.

        Typical drift may come with a small transient effect, as form does in sport.
        """

        def compute_log_posterior(log_drift: float, transient: float, log_memory: float) -> float:
            z_scores = log_drift / _LOG_DRIFT_SD, transient * _TRANSIENT_UNIT / _FORM_SCALE
            log_prior = -(math.hypot(*z_scores) ** 2) / 2
            return log_prior + self._compute_log_likelihood(
                math.exp(log_drift), transient, log_memory
            )

        bounds = [_LOG_DRIFT_BOUNDS, *_TRANSIENT_BOUNDS]
        drifting = _maximize_objective(compute_log_posterior, [0.0, 0.3, -1.0], bounds)
        return drifting.log_posterior - self._transient_only.log_posterior

    @property
    def drift_z(self) -> float:
        """The root likelihood ratio for any drift against none, averaged over transient or not."""
        with_drift, without_drift = (
            np.logaddexp(plain, _TRANSIENT_LOG_PRIOR_ODDS + transient.log_posterior)
            for plain, transient in (
                (self._drift_only.log_posterior, self._drift_and_transient),
                (0.0, self._transient_only),
            )
        )
        return math.sqrt(2 * max(with_drift - without_drift, 0.0))

    @property
    def lasting_fraction(self) -> float:
        """The fraction of the apparent drift variance that a transient effect does not explain."""
        plain, both = self._drift_only, self._drift_and_transient
        if both.params[0] >= plain.params[0]:
            return 1.0
        log_odds = _TRANSIENT_LOG_PRIOR_ODDS + both.log_posterior - plain.log_posterior
        return float(1 - expit(log_odds) * (1 - (both.params[0] / plain.params[0]) ** 2))

    @cached_property
    def design_effects(self) -> FloatArray:
        """The factor by which transient effects inflate the variance of each static rating."""
        independent, correlated = np.ones((2, len(self.games.players)))
        _run_filter(self._series, 0.0, 0.0, 1.0, independent)
        _run_filter(
            self._series, *self._convert_parameters(0.0, *self._transient_only.params), correlated
        )
        probability = expit(_TRANSIENT_LOG_PRIOR_ODDS + self._transient_only.log_posterior)
        design_effects: FloatArray = 1 + probability * (correlated / independent - 1)
        return design_effects

    @cached_property
    def _transient_only(self) -> _Optimum:
        return _maximize_objective(
            lambda *params: self._evaluate_with_prior(0.0, *params), [1.0, -1.0], _TRANSIENT_BOUNDS
        )

    @cached_property
    def _drift_only(self) -> _Optimum:
        return _maximize_objective(
            lambda drift: self._compute_log_likelihood(drift, 0.0, 0.0), [1.0], [_DRIFT_BOUNDS]
        )

    @cached_property
    def _drift_and_transient(self) -> _Optimum:
        transient, log_memory = self._transient_only.params
        # Both gradients vanish at zero, so the search starts away from it.
        initial = [max(self._drift_only.params[0] / 2, 0.3), max(transient, 0.3), log_memory]
        bounds = [_DRIFT_BOUNDS, *_TRANSIENT_BOUNDS]
        # The search can still stop at such a stationary point, below either nested model's optimum.
        candidates = (
            self._drift_only._replace(params=[*self._drift_only.params, 0.0, log_memory]),
            self._transient_only._replace(params=[0.0, transient, log_memory]),
            _maximize_objective(self._evaluate_with_prior, initial, bounds),
        )
        return max(candidates, key=lambda optimum: optimum.log_posterior)

    def _evaluate_with_prior(self, drift: float, transient: float, log_memory: float) -> float:
        log_prior = -((transient * _TRANSIENT_UNIT / _CLUSTER_EFFECT_SCALE) ** 2) / 2
        return log_prior + self._compute_log_likelihood(drift, transient, log_memory)

    def _compute_log_likelihood(self, drift: float, transient: float, log_memory: float) -> float:
        """Return the log likelihood, relative to that with no drift and no transient effect."""
        variances = np.empty(len(self.games.players))
        total = _run_filter(
            self._series, *self._convert_parameters(drift, transient, log_memory), variances
        )
        return self._composite_weight * (total - self._null_log_likelihood)

    def _convert_parameters(
        self, drift: float, transient: float, log_memory: float
    ) -> tuple[float, float, float]:
        """Return the optimiser's parameters as two variances and a time constant in rows."""
        fraction = _MAX_TRANSIENT_FRACTION
        if self.games.dated:
            times = get_game_times(self.games)
            fraction = min(fraction, _MAX_TRANSIENT_DAYS / (times[-1] - times[0]))
        memory = float(fraction * len(self.games) * math.exp(log_memory))
        return (_TYPICAL_DRIFT * drift) ** 2, (_TRANSIENT_UNIT * transient) ** 2, memory

    @cached_property
    def _null_log_likelihood(self) -> float:
        return _run_filter(self._series, 0.0, 0.0, 1.0, np.empty(len(self.games.players)))

    @cached_property
    def _composite_weight(self) -> float:
        """Corrects for a game's being in several series: ½ for two players, near 1 for many."""
        pairs = count_pairs(self.games)
        design = build_design(self.games, pairs.a, pairs.b)
        gram = design.compute_gram_matrix(pairs.game_counts, 0.0)
        totals = gram.diagonal
        shared = gram.weight**2 @ (1 / totals[gram.source] + 1 / totals[gram.target])
        return float(1 / (1 + shared / totals.sum()))

    @cached_property
    def _series(self) -> _Series:
        games, expected = self.games, self.expected
        players = games.lineups.members.astype(np.int64)
        order = np.argsort(players, kind="stable")
        rows = np.arange(len(games)).repeat(games.lineups.game_sizes)[order]
        loadings = games.lineups.compute_weights()[order]
        rounds = get_game_times(games) / compute_mean_game_interval(games)
        elapsed_rows = np.diff(rows, prepend=0).astype(np.float64)
        if clusters := find_clusters(games):
            elapsed_rows *= np.diff(clusters.indices[rows], prepend=-1) != 0
        # Weights set a game's influence on ratings, and not its precision: only 0 matters here.
        is_used = 1.0 if games.weight is None else games.weight > 0
        scale = is_used * LOGITS_PER_POINT / estimate_dispersion(games, expected)
        return _Series(
            players[order],
            np.diff(rounds[rows], prepend=0),
            elapsed_rows,
            (scale * (games.score - expected))[rows] * loadings,
            (scale * LOGITS_PER_POINT * expected * (1 - expected))[rows] * loadings**2,
        )


def _maximize_objective(
    function: Callable[..., float], initial: list[float], bounds: list[tuple[float, float]]
) -> _Optimum:
    """Maximise a function of a few scalars by L-BFGS-B."""

    def compute_loss(params: FloatArray) -> float:
        return -function(*params.tolist())

    result = minimize(
        compute_loss, initial, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-5, "ftol": 1e-4}
    )
    return _Optimum(-float(result.fun), result.x.tolist())


@jit_without_allocation
def _run_filter(
    series: _Series,
    drift_variance: float,
    transient_variance: float,
    memory_rows: float,
    level_variances: FloatArray,
) -> float:
    """Return the log likelihood of all the series, and store each level's final variance."""
    total = level = transient = level_var = transient_var = covariance = 0.0
    determinant, decay_rate = 1.0, 1 / memory_rows
    for entry in range(len(series.player)):
        # Time update.
        if entry == 0 or series.player[entry] != series.player[entry - 1]:
            level = transient = covariance = 0.0
            level_var, transient_var = _DIFFUSE_VARIANCE, transient_variance
        else:
            exponent = series.elapsed_rows[entry] * decay_rate
            decay = math.exp(-exponent) if transient_variance and exponent < _MAX_EXPONENT else 0.0
            transient, covariance = decay * transient, decay * covariance
            transient_var = decay**2 * transient_var + (1 - decay**2) * transient_variance
            level_var += drift_variance * series.elapsed_rounds[entry]
        # Measurement update, in information form.
        gradient, information = series.gradient[entry], series.information[entry]
        mean = level + transient
        level_cov, transient_cov = level_var + covariance, transient_var + covariance
        variance = level_cov + transient_cov
        shrinkage = 1 / (1 + information * variance)
        innovation = gradient - information * mean
        total += mean * (gradient + innovation) + innovation**2 * variance * shrinkage
        determinant *= shrinkage  # A logarithm for each entry would double the running time.
        if determinant < _MIN_DETERMINANT:
            total, determinant = total + math.log(determinant), 1.0
        level += level_cov * innovation * shrinkage
        transient += transient_cov * innovation * shrinkage
        level_var -= level_cov**2 * information * shrinkage
        covariance -= level_cov * transient_cov * information * shrinkage
        transient_var -= transient_cov**2 * information * shrinkage
        level_variances[series.player[entry]] = level_var
    return (total + math.log(determinant)) / 2
