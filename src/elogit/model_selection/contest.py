"""`contest`: a comparison on simulated seasons, where each game's true probability is known."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from elogit.arrays import FloatArray
from elogit.display import ReprMixin, ResultSummary
from elogit.errors import (
    InvalidDataError,
    InvalidParameterError,
    NotEstimableError,
    format_count,
    format_value,
    validate_integer,
)
from elogit.intervals import Interval, compute_rmse_ratio
from elogit.model_selection.comparison import VERDICTS, format_results_table, plot_differences
from elogit.model_selection.entrant import (
    Entrant,
    EntrantOutput,
    Entrants,
    add_baseline,
    get_forecasts,
)
from elogit.model_selection.leakage import check_no_lookahead
from elogit.model_selection.tuning import ErrorFunction, tune_entrants
from elogit.models.registry import get_method
from elogit.scale import LOGITS_PER_POINT
from elogit.scoring import compute_log_loss
from elogit.simulation.season import Season, simulate
from elogit.simulation.strengths import Strengths
from elogit.simulation.world import World

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Contest(ReprMixin):
    """Each entrant's error on the same simulated test seasons.

    Attributes:
        squares: The mean squared error, with a column for each entrant and a row for each season.
        settings: Each entrant's hyperparameters, by name.
        entrants: Each entrant, fixed at those values. A pickled copy keeps only built-in methods.
        baseline: The name of the entrant that the others are compared with.
    """

    squares: pd.DataFrame
    settings: Mapping[str, Mapping[str, Any]]
    entrants: Mapping[str, Entrant]
    baseline: str

    def __getstate__(self) -> dict[str, Any]:
        builtin = {name: entrant for name, entrant in self.entrants.items() if entrant.spec}
        return vars(self) | {"entrants": builtin}

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each entrant, in the order given.

        `error` is the root mean squared error in rating points. `change` is its change from the
        baseline's in per cent, with a paired 95% interval from `low` to `high`, and `verdict` says
        whether that excludes 0. `settings` has the tuned and fixed hyperparameters.
        """
        rows, baseline_mse = [], self.squares[self.baseline].to_numpy()
        for name, settings in self.settings.items():
            mse = self.squares[name].to_numpy()
            ratio = np.array(compute_rmse_ratio(mse, baseline_mse))
            change = Interval(*(100 * (ratio - 1)).tolist())
            verdict = "baseline" if name == self.baseline else VERDICTS[change.sign]
            rows.append((name, np.sqrt(mse.mean()), *change, verdict, dict(settings)))
        columns = ["method", "error", "change", "low", "high", "verdict", "settings"]
        return pd.DataFrame(rows, columns=columns)

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """Plot each entrant's change in error from the baseline.

        Args:
            ax: The matplotlib axes to draw on. By default, a new pyplot figure.

        Returns:
            The figure.

        Raises:
            ElogitError: If the baseline is the only entrant, or matplotlib is not installed.
        """
        title = f"{format_count(len(self.squares), 'simulated season')}, with 95% intervals"
        return plot_differences(self.table, f"Change in error from {self.baseline} (%)", title, ax)

    def _build_summary(self) -> ResultSummary:
        title = f"Contest on {format_count(len(self.squares), 'simulated season')}"
        note = f"The error is in points, and its change from {self.baseline}'s is in per cent."
        return ResultSummary(title, format_results_table(self.table, 2), [note])


def compute_season_forecast_mse(season: Season, output: EntrantOutput) -> float:
    """Return `compute_forecast_mse` on the season's games after its burn-in."""
    forecasts = get_forecasts(output)[season.scored]
    if not len(forecasts):
        raise NotEstimableError(
            f"A season had no games after its burn-in. Add rounds to {season.world}."
        )
    if np.isnan(forecasts).any():
        raise InvalidDataError(
            "In a simulated world, every game after the burn-in needs a forecast."
        )
    return compute_forecast_mse(season.chances[season.scored], forecasts)


def compute_forecast_mse(probabilities: FloatArray, forecasts: FloatArray) -> float:
    """Return the mean Kullback-Leibler divergence from the truth, in squared rating points.

    Small independent rating errors of variance m add c²hm to the log loss, where c is logits per
    point and h the mean Bernoulli variance. The result is the m that would forecast as badly.
    """
    entropy = compute_log_loss(probabilities, probabilities)
    divergence = compute_log_loss(probabilities, forecasts) - entropy
    bernoulli_variance = np.mean(probabilities * (1 - probabilities))
    return float(divergence.mean() / (LOGITS_PER_POINT**2 * bernoulli_variance))


def contest(
    world: World,
    methods: Entrants,
    *,
    seeds: int = 20,
    practice: int = 4,
    seed: int = 1,
    strengths: "Strengths | None" = None,
    baseline: str | None = None,
    error: ErrorFunction | None = None,
) -> Contest:
    """Run a Monte Carlo comparison: tune on training seasons, and score on common test seasons.

    Args:
        world: The simulation's configuration. An advantage is tuned if it has one.
        methods: Built-in methods or any functions, as for `compare`.
        seeds: The number of test seasons. Season i is `simulate(world, seed, season=i)`.
        practice: The number of further seasons to tune on.
        seed: The random seed.
        strengths: Your own true strengths, as for `simulate`.
        baseline: The name of the entrant to compare the others with. By default, tuned Elo.
        error: Maps a `Season` and an entrant's output for its games to a mean squared error. By
            default, that of the forecasts against the true probabilities, in rating points.

    Returns:
        Each entrant's error in each test season, and its change from the baseline's.

    Raises:
        ElogitError: If an entrant is not a method or a function, omits a forecast or looks ahead.

    Examples:
        >>> import elogit
        >>> world = elogit.World(players=20, rounds=200, drift=0)
        >>> elogit.contest(world, ["kalman"], seeds=6, practice=1).table["verdict"].tolist()
        ['baseline', 'better']
    """
    test_count = validate_integer("seeds", seeds, 1, 100_000)
    training_count = validate_integer("practice", practice, 1, 1000)
    if not isinstance(world, World):
        raise InvalidParameterError("world must be an elogit.World. For real games, use compare.")
    entrants, baseline = add_baseline(methods, baseline)
    for name, entrant in entrants.items():
        if not entrant.function:
            if isinstance(entrant.method, str):
                get_method(entrant.method)  # Raises, and suggests a name.
            raise InvalidParameterError(
                f"{format_value(name)} must be a method or a function, to forecast new games."
            )
    simulate_season = partial(simulate, world, seed, strengths=strengths)
    training = [simulate_season(season=test_count + index) for index in range(training_count)]
    advantage = None if world.advantage else False
    tuned = tune_entrants(entrants, training, advantage=advantage, error=error)
    for name, entrant in tuned.items():
        check_no_lookahead(name, entrant, training[0].games)
    seasons = (simulate_season(season=index) for index in range(test_count))
    return score_seasons(tuned, seasons, error or compute_season_forecast_mse, baseline=baseline)


def score_seasons(
    entrants: Mapping[str, Entrant],
    seasons: Iterable[Season],
    error: ErrorFunction = compute_season_forecast_mse,
    *,
    baseline: str | None = None,
) -> Contest:
    """Score the entrants without tuning them. The default baseline is the first."""
    errors = [
        [error(season, entrant.apply(season.games)) for entrant in entrants.values()]
        for season in seasons
    ]
    settings = {name: entrant.settings for name, entrant in entrants.items()}
    mse = pd.DataFrame(errors, columns=list(entrants))
    return Contest(mse, settings, entrants, baseline or next(iter(entrants)))
