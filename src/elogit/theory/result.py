"""`Law`: the predicted optimal K, and the predicted loss as a function of K."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from elogit.display import ReprMixin, ResultSummary, require_matplotlib
from elogit.errors import validate_number
from elogit.theory.moment_equations import Losses

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

type LossFunction = Callable[[float], Losses]

RMSE_TOLERANCE = 0.02
"""A K is near-optimal if its RMSE exceeds the minimum by at most this fraction."""

_MAX_K = 10_000.0


@dataclass(frozen=True, repr=False)
class Law(ReprMixin):
    """The theoretical prediction of the optimal K.

    Attributes:
        k: The K that minimises the RMSE of the ratings.
        rmse: The RMSE at `k`, in points.
        steady_k: σ/√h for the drift between games: the steady-state optimum with equal activity.
        h: The mean of p(1 − p) over games, at the midpoint of the scored rounds.
        forecast_k: The K that minimises the log loss.
    """

    k: float
    rmse: float
    steady_k: float
    h: float
    forecast_k: float
    _loss_function: LossFunction = field(compare=False)

    def curve(self, ks: ArrayLike) -> pd.DataFrame:
        """Predict the losses at several values of K.

        Args:
            ks: The values of K, from 0 to 10,000.

        Returns:
            The columns `k`, `rmse` in points, and `excess_log_loss` over that at `forecast_k`.

        Raises:
            InvalidParameterError: If a K is out of range.
        """
        k_values = [validate_number("k", k, 0, _MAX_K) for k in np.ravel(ks).tolist()]
        losses = [self._loss_function(k) for k in k_values]
        min_log_loss = self._loss_function(self.forecast_k).log_loss
        excess = np.maximum([loss.log_loss - min_log_loss for loss in losses], 0)
        rmse = np.sqrt([loss.mse for loss in losses])
        return pd.DataFrame({"k": k_values, "rmse": rmse, "excess_log_loss": excess})

    def rmse_at(self, k: float) -> float:
        """Predict the RMSE of the ratings.

        Args:
            k: Elo's K, from 0 to 10,000.

        Returns:
            The RMSE, in points.

        Raises:
            InvalidParameterError: If `k` is out of range.
        """
        return math.sqrt(self._loss_function(validate_number("k", k, 0, _MAX_K)).mse)

    def within(self, excess: float = RMSE_TOLERANCE) -> tuple[float, float]:
        """Find the range of near-optimal K.

        Args:
            excess: The fraction by which the RMSE may exceed its minimum.

        Returns:
            The lowest and highest such K, from 0 to 10,000.

        Raises:
            InvalidParameterError: If `excess` is negative.
        """
        max_rmse = (1 + validate_number("excess", excess, 0)) * self.rmse

        def compute_residual(k: float) -> float:
            return self.rmse_at(k) - max_rmse

        upper = min(4 * self.k + 1, _MAX_K)
        low, high = (
            end if compute_residual(end) <= 0 else float(brentq(compute_residual, self.k, end))
            for end in (0.0, upper if compute_residual(upper) > 0 else _MAX_K)
        )
        return low, high

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """Plot the predicted RMSE against K, with both optimal Ks.

        Args:
            ax: The matplotlib axes to draw on. By default, a new pyplot figure.

        Returns:
            The matplotlib figure.

        Raises:
            MissingDependencyError: If matplotlib is not installed.
        """
        require_matplotlib()
        from elogit.plotting.result_figure import plot_panels

        return plot_panels(self._plot_curve, title=self._format_title(), ax=ax)

    def _plot_curve(self, ax: "Axes") -> None:
        ks = np.geomspace(max(self.forecast_k, 0.8) / 8, min(4 * max(self.k, 2), _MAX_K), 60)
        ax.plot(ks, self.curve(ks).rmse, label="Predicted error")
        ax.set(xlabel="K (points)", ylabel="RMSE (points)", xscale="log", xlim=ks[[0, -1]])
        ax.axvspan(*self.within(), alpha=0.15, label=f"Within {RMSE_TOLERANCE:.0%} of the minimum")
        ax.plot(self.k, self.rmse, "o", label="Minimum RMSE")
        ax.plot(self.forecast_k, self.rmse_at(self.forecast_k), "D", label="Minimum log loss")

    def _format_title(self) -> str:
        return f"K = {self.k:,.1f} for ratings, and {self.forecast_k:,.1f} for forecasts"

    def _build_summary(self) -> ResultSummary:
        low, high = self.within()
        note = (
            f"The predicted minimum RMSE is {self.rmse:,.0f} points. "
            f"K from about {low:,.1f} to {high:,.1f} is within {RMSE_TOLERANCE:.0%} of that."
        )
        return ResultSummary(self._format_title(), notes=[note])
