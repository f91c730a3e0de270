"""Elo's error curve against K in one world, estimated by Monte Carlo over independent seasons."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from elogit.arrays import FloatArray, make_readonly
from elogit.display import ReprMixin, ResultSummary, require_matplotlib
from elogit.errors import InvalidParameterError, format_count, validate_number
from elogit.intervals import compute_standard_error
from elogit.simulation.metrics import compute_deviance
from elogit.simulation.minimum import LossSpline, Optimum
from elogit.simulation.replication import Replications, generate_blocks
from elogit.simulation.workload import validate_request
from elogit.simulation.world import World

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

type SeasonMetrics = NDArray[np.void]
"""A structured array by season and K, whose fields are named after the arrays of `Valley`."""

DEFAULT_K_GRID = (0.0, *(float(f"{k:.3g}") for k in np.geomspace(0.5, 256, 23)))
"""Zero, then a geometric sequence of 23 values from 0.5 to 256."""

_NEAR_OPTIMAL_RMSE_RATIO = 1.05
_MSE_ROUNDOFF = 1e-12  # A smaller mean squared error is reported as zero.


@dataclass(frozen=True, eq=False, repr=False)
class Valley(ReprMixin):
    """Elo's error curve against K. Each array has a row per season and a column per K.

    Attributes:
        world: The simulation parameters.
        ks: The values of K, in increasing order.
        mse: The mean squared error of the ratings in squared points, centred within each round.
        rank_agreement: Kendall's tau between ratings and strengths, from a sample of pairs.
        log_loss: The mean log loss of the one-step-ahead forecasts, in nats.
        closeness: The mean Bernoulli variance p(1 − p), where p is a game's true expected score.
        noise: The variance term of `mse`, over replications of the outcomes. It is None unless
            `split=True`.
    """

    world: World
    ks: FloatArray
    mse: FloatArray
    rank_agreement: FloatArray
    log_loss: FloatArray
    closeness: FloatArray
    noise: FloatArray | None = None

    @cached_property
    def best(self) -> Optimum:
        """The K that minimises the RMSE, with its confidence interval."""
        optimum = self._mse_spline.find_minimum(min_loss=0)
        return replace(optimum, value=math.sqrt(optimum.value))

    @cached_property
    def best_by_log_loss(self) -> Optimum:
        """The K that minimises the log loss."""
        return LossSpline(self.ks, self.log_loss).find_minimum()

    @cached_property
    def best_by_rank(self) -> Optimum:
        """The K that maximises Kendall's tau."""
        # At K = 0 all ratings tie, so tau is discontinuous there.
        is_included = (self.ks > 0) | (len(self.ks) == 1)
        spline = LossSpline(self.ks[is_included], 1 - self.rank_agreement[:, is_included])
        optimum = spline.find_minimum(min_loss=0)
        return replace(optimum, value=1 - optimum.value)

    @property
    def best_k(self) -> float:
        """The K that minimises the RMSE; only a bound if `best.edge` is set."""
        return self.best.k

    @property
    def rmse(self) -> float:
        """The RMSE at the best K, in points."""
        return self.best.value

    @property
    def rmse_se(self) -> float:
        """The Monte Carlo standard error of `rmse`."""
        return float(_compute_rms_standard_error(self._mse_spline.evaluate(self.best_k)))

    @property
    def near_best(self) -> tuple[float, float]:
        """The range of K, within the grid, whose RMSE is within 5% of the minimum."""
        max_mse = (_NEAR_OPTIMAL_RMSE_RATIO * self.rmse) ** 2
        return self._mse_spline.find_sublevel_range(max_mse, self.best_k)

    @property
    def h(self) -> float:
        """The mean of p(1 − p) over scored games. With matchmaking it is that of the best K."""
        return float(self.closeness[:, self.mse.mean(axis=0).argmin()].mean())

    @property
    def lag(self) -> FloatArray:
        """The squared bias term of `mse`. It requires `split=True`."""
        return self.mse - self._require_noise()

    @property
    def noise_share(self) -> float:
        """The variance as a fraction of the MSE, at the best K. It requires `split=True`."""
        share, _ = self._noise_share_estimate
        return share

    @property
    def noise_share_se(self) -> float:
        """The Monte Carlo standard error of `noise_share`, conditional on K."""
        _, standard_error = self._noise_share_estimate
        return standard_error

    @property
    def curves(self) -> pd.DataFrame:
        """Each metric by K, pooled over seasons, with its standard error. Errors are in points."""
        columns = {"k": self.ks}
        components = {} if self.noise is None else {"lag": self.lag, "noise": self.noise}
        for name, squares in ({"rmse": self.mse} | components).items():
            columns[name] = _compute_rms(squares)
            columns[f"{name}_se"] = _compute_rms_standard_error(squares)
        for name, values in (("rank_agreement", self.rank_agreement), ("log_loss", self.log_loss)):
            columns[name] = values.mean(axis=0)
            columns[f"{name}_se"] = compute_standard_error(values)
        return pd.DataFrame(columns)

    @property
    def table(self) -> pd.DataFrame:
        """The same as `curves`."""
        return self.curves

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """Plot the RMSE against K, with its 95% confidence band.

        Args:
            ax: The matplotlib axes to draw on. By default, a new pyplot figure.

        Returns:
            The matplotlib figure.

        Raises:
            MissingDependencyError: If matplotlib is not installed.
        """
        require_matplotlib()
        from elogit.plotting.k_curves import plot_error_curve
        from elogit.plotting.result_figure import plot_panels

        panel = partial(plot_error_curve, curves=self.curves, k=self.best_k, rmse=self.rmse)
        return plot_panels(panel, title=self._format_title(), ax=ax)

    def excess(self, k: float) -> float:
        """Compute the relative excess RMSE of one K over the best K.

        Args:
            k: A value within the range of `ks`.

        Returns:
            The excess as a fraction, so that 0.05 is 5% more than the minimum.

        Raises:
            InvalidParameterError: If `k` is outside the range of `ks`.
        """
        return float(self.excesses([validate_number("k", k, self.ks[0], self.ks[-1])])[0])

    def excesses(self, ks: ArrayLike) -> FloatArray:
        """Compute `excess` for several values of K.

        Args:
            ks: The values of K.

        Returns:
            The excesses, which are NaN outside the grid, and infinite if the minimum RMSE is zero.
        """
        mse = self._mse_spline.evaluate_mean(np.asarray(ks, np.float64))
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(mse <= self.rmse**2, 0.0, np.sqrt(mse) / self.rmse - 1)

    def _format_title(self) -> str:
        bound = {None: "", "low": "at most ", "high": "at least "}[self.best.edge]
        return f"The best K is {bound}{self.best_k:.3g}, with RMSE {self.rmse:.3g}"

    def _build_summary(self) -> ResultSummary:
        decimals = {"rmse": 1, "rmse_se": 2, "rank_agreement": 3, "log_loss": 4}
        title = f"{self._format_title()}, over {format_count(len(self.mse), 'simulated season')}."
        return ResultSummary(title, self.curves.set_index("k")[list(decimals)].round(decimals))

    @cached_property
    def _mse_spline(self) -> LossSpline:
        return LossSpline(self.ks, self.mse)

    def _require_noise(self) -> FloatArray:
        if self.noise is None:
            raise InvalidParameterError(
                "lag and noise (squared bias and variance) require split=True."
            )
        return self.noise

    @cached_property
    def _noise_share_estimate(self) -> tuple[float, float]:
        """The ratio estimator of variance over MSE, and its delta-method standard error."""
        noise = LossSpline(self.ks, self._require_noise()).evaluate(self.best_k)
        mse = self._mse_spline.evaluate(self.best_k)
        if not self.rmse:
            return math.nan, math.nan
        share = noise.mean() / mse.mean()
        return float(share), float(compute_standard_error(noise - share * mse) / mse.mean())


def _compute_rms(squares: FloatArray) -> FloatArray:
    """Return the square root of the mean over seasons."""
    rms: FloatArray = np.sqrt(np.maximum(squares.mean(axis=0), 0))
    return rms


def _compute_rms_standard_error(squares: FloatArray) -> FloatArray:
    """Return the standard error of `_compute_rms`, by the delta method."""
    rms = _compute_rms(squares)
    error: FloatArray = compute_standard_error(squares) / np.where(rms > 0, 2 * rms, np.inf)
    return error


def valley(
    world: World,
    ks: Iterable[float] = DEFAULT_K_GRID,
    seeds: int = 20,
    seed: int = 1,
    *,
    split: bool = False,
) -> Valley:
    """Estimate Elo's error at each K by Monte Carlo simulation, with common random numbers.

    Every K rates the same seasons and is scored after the burn-in. With matchmaking each K pairs by
    its own ratings, so the Ks share strengths and outcome variates but not games. Memory does not
    grow with the length of the season.

    Args:
        world: The simulation parameters.
        ks: The values of K.
        seeds: The number of seasons. Season i is `simulate(world, seed, season=i)`.
        seed: The random seed.
        split: Simulate each season's outcomes twice, for the bias–variance decomposition of the
            error into `lag` and `noise`.

    Returns:
        The metrics by season and K, and their optima.

    Raises:
        InvalidParameterError: If an argument is out of range, the request exceeds the limits on
            size, or a season has no games after its burn-in.

    Examples:
        >>> result = valley(World(players=20, rounds=200), ks=[0, 5, 10, 20, 40, 80], seeds=10)
        >>> result.mse.shape
        (10, 6)
        >>> 10 < result.best_k < 40
        True
    """
    grid = validate_request([world], ks, seeds, seed, split)
    return build_valley(world, grid, compute_season_metrics(world, grid, range(seeds), seed, split))


def build_valley(world: World, ks: FloatArray, metrics: SeasonMetrics) -> Valley:
    """Return the `Valley` for the result of `compute_season_metrics`."""
    arrays = {name: make_readonly(metrics[name]) for name in metrics.dtype.names or ()}
    return Valley(world, ks, **arrays)


def compute_season_metrics(
    world: World, ks: FloatArray, seasons: range, seed: int, split: bool
) -> SeasonMetrics:
    """Simulate some seasons and return their metrics. The arguments are as in `valley`."""
    rows = [_simulate_season(world, ks, season, seed, split) for season in seasons]
    metrics = np.empty((len(rows), len(ks)), [(name, np.float64) for name in rows[0]])
    for name in rows[0]:
        metrics[name] = [row[name] for row in rows]
    return metrics


def _simulate_season(
    world: World, ks: FloatArray, season: int, seed: int, split: bool
) -> dict[str, FloatArray]:
    """Return one season's metrics at each K."""
    blocks = generate_blocks(world, seed, season)
    first_block = next(blocks)
    replications = Replications(world, ks, first_block, seed, season, range(1 + split))
    for block in itertools.chain([first_block], blocks):
        replications.run_block(block)
    totals, game_count = replications.state.totals, replications.scored_game_count
    if not game_count:
        raise InvalidParameterError(
            f"A season had no games after its burn-in. Increase rounds in {world}."
        )
    rating_count = world.players * (world.rounds - world.first_scored)
    mse = totals["squared_error"] / rating_count
    metrics = {
        "mse": np.where(mse < _MSE_ROUNDOFF, 0.0, mse),
        "rank_agreement": totals["concordance"] / rating_count,
        "log_loss": compute_deviance(totals) / (2 * game_count),
        "closeness": totals["bernoulli_variance"] / game_count,
    }
    if split:
        metrics["noise"] = totals["replicate_variance"] / rating_count
    return {name: values.ravel()[: len(ks)] for name, values in metrics.items()}
