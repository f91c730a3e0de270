"""`Fit`: the estimates of a Bradley–Terry model, and inference about them."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from elogit.arrays import FloatArray, IntArray, make_readonly
from elogit.display import ResultSummary
from elogit.errors import (
    NotEstimableError,
    format_value,
    validate_integer,
    validate_number,
)
from elogit.games.components import NO_COMPONENT
from elogit.games.prediction_request import build_prediction_request
from elogit.games.selection import PlayerSelection, get_player_indices
from elogit.games.table import Games
from elogit.models.base import Results
from elogit.models.bradley_terry.inference.bootstrap import sample_bootstrap_ratings
from elogit.models.bradley_terry.inference.bounds import (
    CrossGames,
    compute_component_gap_bounds,
    compute_rating_bounds,
    select_cross_games,
)
from elogit.models.bradley_terry.inference.covariance import ModelBasedCovariance, build_covariance
from elogit.models.bradley_terry.inference.wald import (
    compute_cdf,
    compute_critical_values,
    compute_rank_intervals,
)
from elogit.models.bradley_terry.likelihood import ADVANTAGE, SIZE, compute_outcome_probabilities
from elogit.models.bradley_terry.notes import describe_model
from elogit.models.bradley_terry.prediction import (
    compute_lineup_differences,
    compute_request_offsets,
)
from elogit.models.bradley_terry.solution import Solution
from elogit.models.bradley_terry.summary import FitSummary, build_summary
from elogit.scale import LOGITS_PER_POINT
from elogit.standings.component_order import sort_components
from elogit.standings.result import Standings, format_standings
from elogit.standings.table import Estimates, add_gap_bounds, build_standings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_BOOTSTRAP_CELLS = 10**8
_MIN_BOOTSTRAP_DECISIVE_GAMES = 5
_MIN_BOOTSTRAP_SE_RATIO = 0.1


class Gap(NamedTuple):
    """A difference between two ratings (a contrast) and its standard error, in points."""

    gap: float
    se: float


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Results):
    """The result of `fit`. Standard errors are computed on first use.

    Attributes:
        prior: The prior's standard deviation in points, or None.
        draws: "halves" or "davidson".
        cluster: The column that standard errors are clustered by, or None.
    """

    prior: float | None
    draws: str
    cluster: str | None
    _selection: PlayerSelection
    _solution: Solution
    _clusters: IntArray | None
    _fixed_size_advantage: float | None = None

    @property
    def games(self) -> Games:
        """The games that were read, including any that were left out."""
        return self._selection.all_games

    @property
    def groups(self) -> "pd.Series[int]":
        """Each player's group (connected component) by name. The largest is 1, and 0 is none."""
        return pd.Series(self._component, self.games.players, name="group", copy=True)

    @property
    def advantage(self) -> float | None:
        """The first player's advantage in points, fitted or given, or None if there is none."""
        if self._solution.pairs.home_indicator is None:
            return None
        return float(self._solution.params[ADVANTAGE] / LOGITS_PER_POINT)

    @cached_property
    def advantage_se(self) -> float | None:
        """The advantage's standard error in points, if it was fitted."""
        if ADVANTAGE not in self._solution.likelihood.global_indices:
            return None
        return self._covariance.compute_global_se(ADVANTAGE) / LOGITS_PER_POINT

    @property
    def size_advantage(self) -> float | None:
        """The points per unit of ln(n/m) for sides of n and m players, if fitted or given."""
        if self._solution.features.has_size_term and SIZE in self._solution.fitted_features:
            return float(self._solution.coefficients[-1])
        return self._fixed_size_advantage

    @property
    def coefficients(self) -> pd.DataFrame:
        """Each feature's coefficient (points per unit), se, and 95% interval from low to high."""
        names = self._solution.fitted_features
        estimate = self._solution.coefficients[: len(names)]
        se = np.array([self._covariance.compute_global_se(index) for index in names])
        se /= LOGITS_PER_POINT * self._solution.features.scales[: len(names)]
        half_width = compute_critical_values(np.full(len(se), self._covariance.global_df)) * se
        low, high = estimate - half_width, estimate + half_width
        columns = {"coefficient": estimate, "se": se, "low": low, "high": high}
        return pd.DataFrame(columns, pd.Index(list(names.values()), name="feature"))

    @property
    def nu(self) -> float | None:
        """Davidson's ν, if fitted. Two equal players draw with probability ν / (2 + ν)."""
        if self.draws != "davidson" or not self._solution.is_fitted_pair.any():
            return None
        log_nu = self._solution.log_nu
        return 0.0 if log_nu is None else math.exp(log_nu)

    @cached_property
    def log_likelihood(self) -> float:
        """The weighted log-likelihood at the estimates, without the prior (statsmodels' `llf`).

        With draws as halves it is the Bernoulli quasi-likelihood, the sum of s ln p + (1 − s)
        ln(1 − p) for score s and expected score p. A separated game adds its supremum, 0.
        """
        return self._solution.likelihood.compute_log_likelihood(self._solution.params)

    @property
    def gaps(self) -> pd.DataFrame:
        """Each group `above` that won all its `games` against one `below`.

        `low` is a one-sided 95% lower bound on the difference of their mean ratings, in points.
        """
        return compute_component_gap_bounds(self._solution, self._cross_games)

    def summary(self, confidence_level: float = 0.95) -> FitSummary:
        """Return the regression table: estimates, standard errors, Wald tests and intervals.

        Args:
            confidence_level: The coverage of the intervals, which is 1 − `alpha` in statsmodels.

        Returns:
            The table, with the log-likelihood, AIC and BIC. It prints as text, or as HTML.

        Raises:
            InvalidParameterError: If `confidence_level` is not from 0.5 to 0.999999.

        Examples:
            >>> import pandas as pd, elogit
            >>> games = pd.DataFrame({"a": "Ana", "b": "Ben", "score": [1] * 7 + [0] * 3})
            >>> summary = elogit.fit(games, anchors={"Ben": 0}).summary(0.9)
            >>> summary.table.loc["rating", "Ana"][["estimate", "low", "high"]].round().tolist()
            [147.0, -50.0, 344.0]
        """
        level = validate_number("confidence_level", confidence_level, 0.5, 0.999999)
        summary = build_summary(self._covariance, level)
        return replace(summary, notes=(*self._selection.notes, *summary.notes, *self.games.notes))

    def standings(self, *, min_games: int | None = None, since: object = None) -> Standings:
        """Return the leaderboard and its notes. Everyone is listed, and no rating is changed.

        Args:
            min_games: Rank only players with at least this many games. The default is a fifth of a
                typical player's, up to 20.
            since: Rank only players who have played since this date, or round.

        Raises:
            InvalidParameterError: If an argument is invalid, or `since` needs missing times.
        """
        solution, covariance, ratings = self._solution, self._covariance, self._ratings
        se, bounds = covariance.rating_se, compute_rating_bounds(solution, self._cross_games)
        half_width = compute_critical_values(covariance.rating_df) * se
        estimates = Estimates(
            ratings,
            se,
            low=np.fmax(ratings - half_width, bounds.low),
            high=np.fmin(ratings + half_width, bounds.high),
            component=np.maximum(self._component, bounds.component),
        )
        order = sort_components(self._component, self._cross_games.pairs)
        standings = build_standings(
            self._selection, estimates, order, min_games, since, is_dynamic=False
        )
        if self._component.max() > 1:
            standings = add_gap_bounds(standings, self.gaps)
        notes = (*standings.notes, *describe_model(self, solution), *covariance.notes)
        return replace(standings, notes=notes)

    def plot(self, top: int = 30, *, ax: "Axes | None" = None) -> "Figure":
        """Return a matplotlib figure of the highest ratings, with their 95% intervals.

        Args:
            top: The number of players from each group, up to 200.
            ax: The matplotlib axes to draw on. By default, a new pyplot figure.

        Raises:
            NotEstimableError: If nobody has both a rating and a rank.
        """
        return self._standings.plot(top, ax=ax)

    def predict(
        self,
        a: ArrayLike,
        b: ArrayLike,
        *,
        neutral: ArrayLike = False,
        features: Mapping[str, ArrayLike] | None = None,
    ) -> Any:
        """Return the expected score of `a` against `b`.

        Args:
            a: The first player, who has any advantage, or a list of them. If the games have teams,
                a list of names is one lineup, as is "Ann & Bo", and a list of lineups or a Series
                is several games. A lineup need not have played together.
            b: The same for the second side.
            neutral: Whether neither has the advantage.
            features: The value of each feature, by name. A missing feature is 0.

        Returns:
            A number for single names, and an array for lists.

        Raises:
            NotEstimableError: If two opponents are not in one group or, with teams, the games do
                not determine the forecast.
            InvalidParameterError: If a player or a feature is unknown.
        """
        request = build_prediction_request(self.games, a, b, neutral, features=features)
        predictor = compute_request_offsets(self._solution, request)
        if self.games.teams is None:
            component_a, component_b = self._component[[request.a, request.b]]
            for row in np.flatnonzero((component_a != component_b) | (component_a == NO_COMPONENT)):
                self._get_comparable_indices(*self.games.players[[request.a[row], request.b[row]]])
            predictor += LOGITS_PER_POINT * (self._ratings[request.a] - self._ratings[request.b])
        else:
            size_terms = request.lineups.log_size_ratios
            predictor += compute_lineup_differences(self._solution, request.lineups, size_terms)
            predictor += LOGITS_PER_POINT * (self.size_advantage or 0) * size_terms
        probabilities = compute_outcome_probabilities(predictor, self._solution.log_nu)
        return request.unwrap_scalar(probabilities.expected_a)

    def difference(self, a: str, b: str) -> Gap:
        """Return the rating of `a` minus that of `b`, with its standard error, in points.

        Args:
            a: A player or, with teams, a lineup such as "Ann & Bo", rated by its members' mean.
            b: Another.

        Raises:
            NotEstimableError: If the difference has no unique, finite estimate.
        """
        if self._is_lineup(a) or self._is_lineup(b):
            solution, lineups = self._solution, build_prediction_request(self.games, a, b).lineups
            (gap,) = compute_lineup_differences(solution, lineups, np.zeros(1))
            row = lineups.to_design_matrix(len(solution.likelihood.active_indices)).toarray()[0]
            se = self._covariance.compute_contrast_se(row)
            return Gap(float(gap / LOGITS_PER_POINT), se / LOGITS_PER_POINT)
        players, contrast = self._get_comparable_indices(a, b), np.array([1.0, -1.0])
        variance = contrast @ self._covariance.compute_rating_covariance(players) @ contrast
        return Gap(float(contrast @ self._ratings[players]), math.sqrt(max(variance, 0)))

    def probability_better(self, a: str, b: str) -> float:
        """Return the probability that `a` is stronger than `b`, by the normal approximation.

        It is 1 minus the one-sided Wald p-value. With `cluster` it uses Student's t.

        Args:
            a: A player, or a lineup, as for `difference`.
            b: Another.

        Raises:
            NotEstimableError: If the players are not in one group.
        """
        gap, se = self.difference(a, b)
        if not se:
            return float(np.sign(gap) + 1) / 2
        players = build_prediction_request(self.games, a, b).lineups.members
        df = self._covariance.rating_df[players].min()
        return compute_cdf(gap / se, df)

    def covariance(self, players: Iterable[str] | None = None) -> pd.DataFrame:
        """Return the covariance matrix of some ratings, in points squared.

        Args:
            players: The names. The default is all of group 1.

        Raises:
            NotEstimableError: If the players are not in one group.
            InvalidParameterError: If their number times that of all players exceeds 8 million.
        """
        if players is None:
            indices = self._get_group_members(1)
        else:
            indices = self._get_comparable_indices(*players)
        names = self.games.players[indices]
        return pd.DataFrame(self._covariance.compute_rating_covariance(indices), names, names)

    def rank_intervals(self, group: int = 1, standings: Standings | None = None) -> pd.DataFrame:
        """Return 95% confidence intervals for ranks, from Bonferroni-corrected pairwise tests.

        Args:
            group: The group to rank.
            standings: Which players have a rank. The default is `standings()`.

        Returns:
            Each ranked player's rank, best and worst. If the players are too many for a covariance
            matrix, the intervals are conservative, and `attrs["note"]` says so.

        Raises:
            InvalidParameterError: If there is no such group.
            NotEstimableError: If nobody in it has a rank.
        """
        ranks = (standings or self._standings).table["rank"].dropna()
        players = self._get_group_members(group)
        players = players[self.games.players[players].isin(ranks.index)]
        if not len(players):
            raise NotEstimableError(f"Nobody in group {group} has a rank.")
        best, worst, is_conservative = compute_rank_intervals(
            self._covariance, players, self._ratings[players]
        )
        limits = pd.DataFrame({"best": best, "worst": worst}, self.games.players[players])
        table = ranks.to_frame().join(limits + ranks[limits.index].min() - 1, how="inner")
        if is_conservative:
            table.attrs["note"] = "With so many players, rank intervals are wider than necessary."
        return table

    def bootstrap(
        self,
        resamples: int = 1000,
        seed: int = 1,
        progress: Callable[[int, int], None] | None = None,
    ) -> pd.DataFrame:
        """Return `table`, with standard errors and intervals from the Bayesian bootstrap.

        Each refit puts a random weight on every game or, with `cluster`, on every cluster. A player
        with fewer than 5 decisive games, or 30 clusters, keeps the sandwich interval, because
        reweighting would underestimate the variance.

        Args:
            resamples: The number of refits, from 50 to 100,000.
            seed: The seed of the weights.
            progress: Called after each refit with the number completed and `resamples`.

        Raises:
            InvalidParameterError: If `resamples` times the number of players exceeds 100 million.
        """
        solution, covariance, ratings = self._solution, self._covariance, self._ratings
        max_resamples = min(_MAX_BOOTSTRAP_CELLS // len(ratings), 100_000)
        resamples = validate_integer("resamples", resamples, 50, max_resamples)
        table, seed = self.table, validate_integer("seed", seed)
        if not solution.is_fitted_pair.any():
            return table
        replicates = sample_bootstrap_ratings(solution, self._clusters, resamples, seed, progress)
        # Percentile intervals would add the refits' outward bias to the fit's own, and undercover.
        se = replicates.std(axis=0, ddof=1)
        half_width = compute_critical_values(covariance.rating_df) * se
        columns = {"se": se, "low": ratings - half_width, "high": ratings + half_width}
        pairs = solution.unweighted_pairs.take(solution.is_fitted_pair)
        design = solution.likelihood.design
        decisive_counts = design.sum_by_player(pairs.wins + pairs.losses)
        is_reliable = decisive_counts >= _MIN_BOOTSTRAP_DECISIVE_GAMES
        is_reliable &= se > _MIN_BOOTSTRAP_SE_RATIO * covariance.rating_se
        is_reliable &= covariance.supports_bootstrap
        table.update(pd.DataFrame(columns, self.games.players)[is_reliable])
        return table

    def _build_summary(self) -> ResultSummary:
        title = f"Fit to {self._selection.games.total:,} games"
        return ResultSummary(title, format_standings(self.table), self.notes, self.games.notes)

    def _is_lineup(self, side: object) -> bool:
        return self.games.teams is not None and not (
            isinstance(side, str) and side in self.games.players
        )

    def _get_group_members(self, group: int) -> IntArray:
        if not (group_count := int(self._component.max())):
            raise NotEstimableError("Nobody has a finite rating. A prior rates everyone.")
        return np.flatnonzero(self._component == validate_integer("group", group, 1, group_count))

    def _get_comparable_indices(self, *names: str) -> IntArray:
        """Return the indices of the named players, or raise unless they are in one component."""
        players = get_player_indices(self.games, names)
        components = self._component[players]
        for name, component in zip(names, components, strict=True):
            if component == NO_COMPONENT:
                raise NotEstimableError(f"{format_value(name)} has no rating in this fit.")
            if component != components[0]:
                raise NotEstimableError(
                    f"{format_value(names[0])} and {format_value(name)} are in different groups, "
                    "so their rating difference has no finite estimate."
                )
        return players

    @property
    def _component(self) -> IntArray:
        return self._solution.likelihood.component

    @cached_property
    def _ratings(self) -> FloatArray:
        return make_readonly(self._solution.compute_ratings(self._solution.params))

    @cached_property
    def _cross_games(self) -> CrossGames:
        return select_cross_games(self._solution)

    @cached_property
    def _covariance(self) -> ModelBasedCovariance:
        return build_covariance(self._solution, self._clusters)
