"""`estimate_drift`: the process noise of strengths, from results alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elogit.arrays import FloatArray
from elogit.display import ReprMixin, ResultSummary
from elogit.errors import NotEstimableError
from elogit.games.table import Games, GamesLike
from elogit.games.time_axis import compute_mean_game_interval, get_game_times
from elogit.intervals import Interval
from elogit.model_selection.drift_likelihood import (
    compute_profile_interval,
    compute_typical_game_count,
    maximize_likelihood,
    run_filter,
)
from elogit.model_selection.k_tuning import parse_advantage, read_ordered_games
from elogit.model_selection.parametric_bootstrap import (
    compute_rating_differences,
    estimate_dispersion,
    fit_static_strengths,
    simulate_null_outcomes,
)
from elogit.model_selection.persistence import ResidualModel
from elogit.model_selection.tuning import require_finite_advantage
from elogit.scale import Z_95, expected_score
from elogit.theory.estimation import estimate_league_parameters
from elogit.theory.league import LeagueParameters
from elogit.theory.optimal_k import predict_optimal_k
from elogit.theory.result import Law

_BOOTSTRAP_COUNT = 4
_NULL_PRIOR_SD = 1000.0  # Points. A narrow prior would shrink the gaps that bias the filter.


@dataclass(frozen=True, repr=False)
class DriftEstimate(ReprMixin):
    """How fast strengths change, in points per round. A round is one game for each player.

    Attributes:
        drift: The estimated standard deviation of a strength's change in one round.
        low: The lower end of its 95% interval. 0 means that the results show no drift.
        high: The upper end, which is infinite if the results set no limit.
        spread: The estimated standard deviation of strengths at a player's first game, in points.
        advantage: The first player's advantage, in points, whether estimated or fixed.
        draws: The fraction of the later half of the games that was drawn.
        rounds: The mean number of games per player, weighted by that number.
        uncorrected: The filter's maximum-likelihood estimate and interval, before any correction.
        days_a_round: The mean time between a player's games, in days, if they had dates.
    """

    drift: float
    low: float
    high: float
    spread: float
    advantage: float
    draws: float
    rounds: int
    _league: LeagueParameters
    uncorrected: Interval
    days_a_round: float | None = None
    _is_advantage_fitted: bool = False
    _reader_notes: tuple[str, ...] = ()

    @cached_property
    def law(self) -> Law:
        """The predicted optimal K for a league like this one. `forecast_k` forecasts best."""
        return predict_optimal_k(self._league)

    def drift_on(self, games: Games) -> float:
        """Convert the drift to the time unit of some games, as the filters take it.

        Args:
            games: The games that a filter is to rate.

        Returns:
            The standard deviation of a strength's change in a day if `games` are dated, and
            otherwise in one unit of their time, in points.
        """
        round_length = (games.dated and self.days_a_round) or compute_mean_game_interval(games)
        return self.drift / math.sqrt(round_length) if round_length else 0.0

    def _build_summary(self) -> ResultSummary:
        title = (
            f"Drift of {self.drift:.1f} points a round "
            f"(95% interval {self.low:.1f} to {self.high:.1f})"
        )
        law = self.law
        notes = [
            f"The estimated spread is {self.spread:.0f} points.",
            f"The estimated advantage is {self.advantage:z.0f} points."
            if self._is_advantage_fitted
            else f"The advantage was fixed at {self.advantage:zg}. advantage=True estimates it.",
            f"The law gives K = {law.k:.1f} for ratings, and {law.forecast_k:.1f} for forecasts.",
        ]
        if self.low == 0:
            notes.insert(0, "These games do not show that anyone changed.")
        return ResultSummary(title, None, notes, self._reader_notes)


def estimate_drift(games: GamesLike, *, advantage: bool | float = False) -> DriftEstimate:
    """Estimate the step size of a random walk in strengths, with a profile-likelihood interval.

    The estimate maximises a Kalman filter's predictive likelihood (the prediction-error
    decomposition). Strengths drift with the games' dates, if they have any, and the estimate is
    scaled to the mean time between a player's games. The filter's bias is estimated by a seeded
    parametric bootstrap on the same pairings with constant strengths, and subtracted.

    Only lasting change counts. A filter also follows transient effects, such as those of a prompt
    that many consecutive votes share, so the fraction that a variance-components model of the
    residuals attributes to them is removed. `low` is 0 unless that model too finds drift.

    Args:
        games: The games, in the order of play.
        advantage: True also fits a home or first-move advantage. A number fixes it, in points.

    Returns:
        The drift in points per round, with its 95% interval.

    Raises:
        NotEstimableError: If the order of play is unknown, nobody played at two different times,
            the games have teams, or the advantage has no finite estimate.

    Examples:
        >>> import elogit
        >>> season = elogit.simulate(elogit.World(players=20, rounds=300, drift=10), seed=2)
        >>> estimate = elogit.estimate_drift(season.games)
        >>> estimate.low < 10 < estimate.high
        True
    """
    games = source_games = read_ordered_games(games)
    games.require_pairs("estimate_drift")
    round_length = compute_mean_game_interval(games)
    if not round_length:
        raise NotEstimableError("Drift cannot be estimated: nobody played at two different times.")
    days_a_round = round_length if games.dated else None
    games = replace(games, time=get_game_times(games) / round_length, dated=False)

    free, fixed = parse_advantage(games, advantage)
    optimum = maximize_likelihood(games, free, fixed)
    require_finite_advantage(optimum)
    settings = optimum.settings
    run = run_filter(games, settings)
    # The filter assumes Var(score) = p(1 − p). Draws reduce it by the dispersion, which rescales
    # every variance in the filter, and the log likelihood.
    dispersion = estimate_dispersion(games, run.predictions)
    profile = compute_profile_interval(games, optimum, dispersion)
    uncorrected = Interval(*(math.sqrt(dispersion) * limit for limit in profile))
    null_variances = dispersion * _bootstrap_null_variances(games, settings, dispersion)
    corrected = _subtract_bias(uncorrected, null_variances)
    if corrected.value:
        corrected = _remove_transient_effects(corrected, source_games, settings)
    spread = math.sqrt(dispersion) * settings["spread"]
    return DriftEstimate(
        *corrected,
        spread=spread,
        advantage=settings["advantage"],
        draws=float(np.mean(games.score[len(games) // 2 :] == 0.5)),
        rounds=compute_typical_game_count(games),
        # Elo has to follow whatever the filter does, so its optimal K uses the uncorrected drift.
        _league=estimate_league_parameters(games, run, uncorrected.value, spread, dispersion),
        uncorrected=uncorrected,
        days_a_round=days_a_round,
        _is_advantage_fitted=bool(free),
        _reader_notes=games.notes,
    )


def _bootstrap_null_variances(
    games: Games, settings: Mapping[str, float], dispersion: float
) -> FloatArray:
    """Return the filter's estimate of the squared drift in each sample with constant strengths.

    The filter has one prior mean and a diagonal covariance. So it converges slowly on outlying
    players, and on those who mostly meet their equals, and mistakes that convergence for drift.
    """
    strengths = fit_static_strengths(games, _NULL_PRIOR_SD, settings["advantage"])
    differences = compute_rating_differences(games, strengths, settings["advantage"])
    rng = np.random.default_rng(0)
    samples = (
        simulate_null_outcomes(games, differences, dispersion, rng) for _ in range(_BOOTSTRAP_COUNT)
    )
    return np.array(
        [maximize_likelihood(sample, [], settings).settings["variance"] for sample in samples]
    )


def _subtract_bias(drift: Interval, null_variances: FloatArray) -> Interval:
    """Subtract the mean of `null_variances` from drift², and widen the interval by their spread."""
    value, low, high = np.square(drift)
    below, above = np.hypot([value - low, high - value], Z_95 * null_variances.std(ddof=1))
    variance = max(value - null_variances.mean(), 0.0)
    return Interval(*map(math.sqrt, (variance, max(variance - below, 0.0), variance + above)))


def _remove_transient_effects(
    drift: Interval, games: Games, settings: Mapping[str, float]
) -> Interval:
    """Scale the estimate and its lower limit to the lasting part. The upper limit holds."""
    strengths = fit_static_strengths(games, settings["spread"], settings["advantage"])
    differences = compute_rating_differences(games, strengths, settings["advantage"])
    residuals = ResidualModel(games, expected_score(differences))
    # A ramp over one standard error keeps the lower limit continuous at the critical value.
    significance = min(max(residuals.drift_z - Z_95, 0.0), 1.0)
    scale = math.sqrt(residuals.lasting_fraction)
    return Interval(scale * drift.value, scale * significance * drift.low, drift.high)
