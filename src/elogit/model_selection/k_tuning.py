"""`tune_k`: Elo's K by one-step-ahead log loss, with the loss curve and a confidence set."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from elogit.arrays import FloatArray, IntArray
from elogit.display import ReprMixin, ResultSummary, require_matplotlib
from elogit.errors import NotEstimableError, validate_number
from elogit.games.advantage import require_identifiable_advantage
from elogit.games.lineups import SIZE_TERM
from elogit.games.selection import get_player_indices
from elogit.games.table import Games, GamesLike
from elogit.hyperparameters import ADVANTAGE, Setting, rescale_team_size
from elogit.intervals import Interval, compute_batch_means_interval
from elogit.io.read import read_games
from elogit.model_selection.entrant import Entrant
from elogit.model_selection.tuning import DEFAULT_BURN_IN, tune_hyperparameters
from elogit.models.filters.elo import elo
from elogit.models.registry import ELO
from elogit.scoring import compute_log_loss

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MIN_GAMES = 10


@dataclass(frozen=True, eq=False, repr=False)
class TunedK(ReprMixin):
    """The tuned K, and the range of K whose log loss is not significantly higher.

    Attributes:
        k: The tuned K, in rating points.
        advantage: The first player's advantage, in rating points.
        log_loss: The mean log loss at `k`. It is a training loss, and so slightly optimistic.
        boundary: "lower" if K is 0.1, its lower bound, so that no ratings beat equal ratings.
            "upper" if K is `max_k`, so that a larger one may do better. Otherwise None.
        games: The games.
        rows: The rows that were scored.
        size_advantage: The points per unit of ln(n/m), if any sides of n and m players are unequal.
    """

    k: float
    advantage: float
    log_loss: float
    boundary: Literal["lower", "upper"] | None
    games: Games
    rows: IntArray
    _has_prior: bool = True
    size_advantage: float | None = None

    @property
    def max_k(self) -> float:
        """The upper bound of the search, which is 400 times the mean size of a side."""
        return _get_k_setting(self.games).high

    @property
    def scored(self) -> int:
        """The number of games scored."""
        return len(self.rows)

    @cached_property
    def low(self) -> float:
        """The smallest K that is not significantly worse. With 0, ratings may be no help at all."""
        return self._find_confidence_limit(self.curve)

    @cached_property
    def high(self) -> float:
        """The largest K that is not significantly worse. With 400, the games set no limit."""
        return self._find_confidence_limit(self.curve[::-1])

    @property
    def informative(self) -> bool:
        """False if neither 0 nor `max_k` is significantly worse than `k`."""
        return self.low > 0 or self.high < self.max_k

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The `log_loss` at each `k`, and its `excess` with 95% limits `low` and `high`."""
        k_grid = np.union1d(np.geomspace(0.5, self.max_k, 30), [0.0, self.k])
        curve = pd.DataFrame(map(self.excess, k_grid)).rename(columns={"value": "excess"})
        curve = curve.assign(k=k_grid, log_loss=self.log_loss + curve["excess"])
        return curve[["k", "log_loss", "excess", "low", "high"]]

    @property
    def table(self) -> pd.DataFrame:
        """The same as `curve`."""
        return self.curve

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """Plot the loss curve.

        Args:
            ax: The matplotlib axes to draw on. By default, a new pyplot figure.

        Returns:
            The figure.

        Raises:
            ElogitError: If matplotlib is not installed.
        """
        require_matplotlib()
        from elogit.plotting.k_curves import plot_tuning_curve
        from elogit.plotting.result_figure import plot_panels

        return plot_panels(
            lambda axes: plot_tuning_curve(axes, self.curve, self.k, self.low, self.high),
            title=self._format_title(),
            ax=ax,
        )

    def losses(self, k: float) -> FloatArray:
        """Score Elo at another K, with the same advantage.

        Args:
            k: The K, in rating points.

        Returns:
            The log loss of each scored game.
        """
        run = elo(self.games, k, advantage=self.advantage, size_advantage=self.size_advantage)
        return compute_log_loss(self.games.score[self.rows], run.predictions[self.rows])

    def excess(self, k: float) -> Interval:
        """Compare another K with the tuned one.

        Args:
            k: The K, in rating points.

        Returns:
            Its mean log loss minus the tuned K's, with a paired 95% interval by batch means.
        """
        return compute_batch_means_interval(self.losses(k) - self._tuned_losses)

    def _format_title(self) -> str:
        if not self.informative:
            return f"These games cannot tell any K from 0 to {self.max_k:g} from another"
        qualifier = "at least " if self.boundary == "upper" else ""
        return (
            f"The best K is {qualifier}{self.k:.3g}, and none from {self.low:.3g} to "
            f"{self.high:.3g} is clearly worse"
        )

    def _build_summary(self) -> ResultSummary:
        advantage = f", with an advantage of {self.advantage:.0f}" if self.advantage else ""
        notes = [f"Its log loss is {self.log_loss:.4f}, over {self.scored:,} games{advantage}."]
        if self.size_advantage is not None:
            notes.append(f"The tuned size_advantage is {self.size_advantage:z.0f}.")
        if self.low == 0:
            notes.append("K = 0 is not clearly worse, so ratings may be no help.")
        if self._has_prior:
            notes.append(
                f"A prior shrinks K towards {_get_k_setting(self.games).first:g}. "
                "shrink=False gives the maximum-likelihood K."
            )
        return ResultSummary(f"{self._format_title()}.", None, notes, self.games.notes)

    @cached_property
    def _tuned_losses(self) -> FloatArray:
        return self.losses(self.k)

    def _find_confidence_limit(self, curve: pd.DataFrame) -> float:
        """Return the first K, in the order of `curve`, whose excess is not significant."""
        index = int((curve["low"] <= 0).argmax())
        outside, inside = curve["k"].iloc[[max(index - 1, 0), index]]
        if inside == self.k:  # The excess is exactly 0 there, which is a spurious root.
            inside += (outside - inside) / 1000
        if not index or self.excess(inside).low > 0:
            return float(curve["k"].iloc[index])
        return float(brentq(lambda k: self.excess(k).low, inside, outside, rtol=1e-3))


def tune_k(
    games: GamesLike,
    *,
    advantage: bool | float | None = None,
    burn_in: float = DEFAULT_BURN_IN,
    player: str | None = None,
    shrink: bool = True,
) -> TunedK:
    """Tune Elo's K by its one-step-ahead log loss, as `compare` and `elogit rate --tune` do.

    The result is the maximum a posteriori K from 0.1 to 400, under a prior that is roughly
    log-normal with median 20. With teams, 400 and 20 are multiplied by the mean size of a side, and
    any `size_advantage` is tuned too. Each game counts once, whatever its weight.

    Args:
        games: The games, in the order of play.
        advantage: True fits a home or first-move advantage along with K. A number fixes it, in
            rating points, and False omits it. By default it is fitted if the games have sides.
        burn_in: The initial fraction of the games that is rated but not scored. The first games
            favour a large K, which suits only ratings that have not yet converged.
        player: Score only this player's games. Every game is still rated.
        shrink: False ignores the priors, and gives the maximum-likelihood K.

    Returns:
        The tuned K, with its loss curve and a 95% confidence set.

    Raises:
        ElogitError: If the games are unordered or fewer than 10, none is left to score, `player`
            is unknown, or a requested advantage cannot be estimated.

    Examples:
        >>> import elogit
        >>> games = elogit.simulate(elogit.World(players=20, rounds=400, drift=10)).games
        >>> tuned = elogit.tune_k(games)
        >>> 0 < tuned.low < tuned.k < tuned.high < 400
        True
    """
    games = read_ordered_games(games)
    rows = _select_scored_rows(games, validate_number("burn_in", burn_in, 0, 0.99), player)
    entrant = Entrant("elo")
    if advantage is not None:
        free, fixed = parse_advantage(games, advantage)
        entrant = entrant.with_settings({"advantage": True} if free else fixed)
    optimum = tune_hyperparameters(entrant, games, rows=rows, shrink=shrink)
    k = optimum.settings["k"]
    boundary: Literal["lower", "upper"] | None = None
    if "k" in optimum.boundary:
        boundary = "lower" if k < _get_k_setting(games).first else "upper"
    points, size_points = optimum.settings.get("advantage", 0.0), optimum.settings.get(SIZE_TERM)
    return TunedK(k, points, optimum.log_loss, boundary, games, rows, shrink, size_points)


def _get_k_setting(games: Games) -> Setting:
    return rescale_team_size(ELO.tunable[0], games.mean_side_size)


def read_ordered_games(source: GamesLike) -> Games:
    """Return the games, or raise if they are unordered or too few to estimate change over time."""
    games = read_games(source)
    games.require_order()
    if len(games) < _MIN_GAMES:
        raise NotEstimableError(
            f"This needs at least {_MIN_GAMES} games, and there are {len(games)}."
        )
    return games


def parse_advantage(
    games: Games, advantage: bool | float
) -> tuple[list[Setting], dict[str, float]]:
    """Return the advantage as a free hyperparameter if True, and its initial or fixed value."""
    if not isinstance(advantage, bool | np.bool_):
        return [], {"advantage": validate_number("advantage", advantage)}
    if advantage:
        require_identifiable_advantage(games)
    return [ADVANTAGE] if advantage else [], {"advantage": 0.0}


def _select_scored_rows(games: Games, burn_in: float, player: str | None) -> IntArray:
    is_scored = np.arange(len(games)) >= int(burn_in * len(games))
    if player is not None:
        (player_index,) = get_player_indices(games, [player])
        is_scored &= games.lineups.sum_by_game(1.0 * (games.lineups.members == player_index)) > 0
    if not is_scored.any():
        raise NotEstimableError(f"No game is left to score after burn_in={burn_in:g}.")
    return np.flatnonzero(is_scored)
