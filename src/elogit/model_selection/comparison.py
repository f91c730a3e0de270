"""`Comparison`: proper scores of several forecasters on the same games, paired with a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from elogit import scoring
from elogit.arrays import FloatArray, IntArray
from elogit.display import ReprMixin, ResultSummary, require_matplotlib
from elogit.errors import (
    InvalidParameterError,
    NotEstimableError,
    format_value,
    format_values,
    suggest_name,
)
from elogit.games.table import Games
from elogit.intervals import Interval, compute_batch_means_interval
from elogit.model_selection.entrant import Entrant, EntrantOutput, get_forecasts
from elogit.model_selection.parallel import map_entrants
from elogit.models.registry import format_settings
from elogit.models.results import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MIN_SPLIT_GAMES = 5
"""The minimum size of the training set, and of the test set."""

MIN_GAMES_FOR_VERDICT = 100
"""With fewer test games, no method is called better or worse than another."""

VERDICTS = {-1: "better", 0: "no clear difference", 1: "worse"}

type Metric = Literal["log_loss", "brier", "three_way_log_loss", "rps"]

_TWO_WAY_METRICS = {"log_loss": scoring.compute_log_loss, "brier": scoring.compute_brier_score}
_THREE_WAY_METRICS = {
    "three_way_log_loss": scoring.compute_three_way_log_loss,
    "rps": scoring.compute_ranked_probability_score,
}
_GAMES_PER_BIN, _MAX_BINS = 50, 10


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ReprMixin):
    """The result of a backtest: each entrant's scores on games that it was not tuned on.

    Attributes:
        forecasts: Each entrant's forecast of every game, a column each, and NaN where it has none.
        score: The first player's score in every game.
        rows: The rows that were scored: the test games for which every entrant has a forecast.
        split: The first row of the test set.
        sided: Whether the first player moved first or played at home.
        baseline: The name of the entrant that the others are compared with.
        settings: Each entrant's hyperparameters, by name.
        runs: The `Run` over all the games of each entrant that returns one, by name.
        notes: What was done, what was left out, and what cannot be concluded.
        draw_probabilities: Each entrant's probability of a draw in the scored rows, a column each.
            None if no training game was drawn, or a score is not 0, 0.5 or 1.
    """

    forecasts: pd.DataFrame
    score: FloatArray
    rows: IntArray
    split: int
    sided: bool
    baseline: str
    settings: Mapping[str, Mapping[str, Any]]
    runs: Mapping[str, Run]
    notes: tuple[str, ...] = ()
    draw_probabilities: pd.DataFrame | None = None
    _reader_notes: tuple[str, ...] = ()

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each entrant, in increasing order of log loss.

        `log_loss`, `brier` and `calibration_error` are on the scored games. `difference` is the log
        loss minus the baseline's, with a 95% interval from `low` to `high`, and `verdict` says
        whether that excludes 0. `tuning_loss` is the log loss on the training games, and `settings`
        has the tuned and fixed hyperparameters. With `draw_probabilities`, there are also
        `three_way_log_loss` and `rps`, the ranked probability score.
        """
        return self.against(self.baseline)

    @cached_property
    def losses(self) -> pd.DataFrame:
        """The log loss of each entrant, a column each, in each game that was scored."""
        score, forecasts = self.score[self.rows], self.forecasts.iloc[self.rows]
        return forecasts.apply(lambda column: scoring.compute_log_loss(score, column.to_numpy()))

    @property
    def scored(self) -> int:
        """The number of games scored."""
        return len(self.rows)

    @property
    def best(self) -> str:
        """The entrant of least loss among those with the verdict "better", or else the baseline."""
        return next(iter(self.table["method"][self.table["verdict"] == "better"]), self.baseline)

    def difference(
        self, method: str, baseline: str | None = None, *, metric: Metric = "log_loss"
    ) -> Interval:
        """Compare two entrants game by game, as in a Diebold-Mariano test.

        Args:
            method: An entrant's name.
            baseline: Another entrant's name. By default, the baseline's.
            metric: "log_loss", "brier", "three_way_log_loss" or "rps".

        Returns:
            The mean loss of `method` minus that of `baseline`, with a 95% interval by batch means.

        Raises:
            ElogitError: If a name is unknown, or `table` has no such metric.
        """
        losses = self._compute_losses(method, metric)
        baseline_losses = self._compute_losses(baseline or self.baseline, metric)
        return compute_batch_means_interval(losses - baseline_losses)

    def against(self, baseline: str) -> pd.DataFrame:
        """Recompute `table` with another baseline.

        Args:
            baseline: An entrant's name.

        Returns:
            The table, with differences and verdicts relative to that entrant.

        Raises:
            ElogitError: If the name is unknown.
        """
        table = pd.DataFrame([self._build_row(name, baseline) for name in self.settings])
        return table.sort_values("log_loss", kind="stable", ignore_index=True)

    def calibration(self, method: str) -> pd.DataFrame:
        """Tabulate an entrant's reliability diagram on the scored games.

        Args:
            method: An entrant's name.

        Returns:
            One row for each of up to ten equal bins by forecast, with the mean `predicted` and
            `observed` scores, a 95% interval from `low` to `high`, and the number of `games`.

        Raises:
            ElogitError: If the name is unknown.
        """
        score, forecasts = self.score[self.rows], self._get_scored_forecasts(method)
        if not self.sided:  # The winner may be listed first, so take the favourite's side.
            side = np.sign(forecasts - 0.5)
            score, forecasts = 0.5 + side * (score - 0.5), 0.5 + side * (forecasts - 0.5)
        bin_count = min(max(self.scored // _GAMES_PER_BIN, 1), _MAX_BINS)
        return scoring.compute_calibration_table(score, forecasts, bin_count)

    def plot(self, *, ax: "Axes | None" = None) -> "Figure":
        """Plot each entrant's difference in log loss from the baseline.

        Args:
            ax: The matplotlib axes to draw on. By default, a new pyplot figure.

        Returns:
            The figure.

        Raises:
            ElogitError: If the baseline is the only entrant, or matplotlib is not installed.
        """
        table = self.table.rename(columns={"difference": "change"})
        title = f"Forecasts of {self.scored:,} games, with 95% intervals"
        return plot_differences(table, f"Change in log loss from {self.baseline}", title, ax)

    def _build_summary(self) -> ResultSummary:
        title = f"Comparison on {self.scored:,} games"
        return ResultSummary(
            title, format_results_table(self.table, 4), self.notes, self._reader_notes
        )

    def _get_scored_forecasts(self, name: str) -> FloatArray:
        if name not in self.settings:
            raise InvalidParameterError(
                f"There is no entrant {format_value(name)}.{suggest_name(name, self.settings)}"
            )
        forecasts: FloatArray = self.forecasts[name].to_numpy()[self.rows]
        return forecasts

    def _compute_losses(self, name: str, metric: str) -> FloatArray:
        score, forecasts = self.score[self.rows], self._get_scored_forecasts(name)
        if metric == "log_loss":
            return self.losses[name].to_numpy()
        if metric in _TWO_WAY_METRICS:
            return _TWO_WAY_METRICS[metric](score, forecasts)
        if metric not in _THREE_WAY_METRICS:
            metrics = format_values([*_TWO_WAY_METRICS, *_THREE_WAY_METRICS])
            raise InvalidParameterError(
                f"metric must be one of {metrics}, not {format_value(metric)}."
            )
        if self.draw_probabilities is None:
            raise NotEstimableError(
                f"{metric} needs a draw among the training games, and scores of 0, 0.5 or 1."
            )
        draw_probabilities = self.draw_probabilities[name].to_numpy()
        return _THREE_WAY_METRICS[metric](score, forecasts, draw_probabilities)

    def _build_row(self, name: str, baseline: str) -> dict[str, object]:
        difference = self.difference(name, baseline)
        has_verdict = self.scored >= MIN_GAMES_FOR_VERDICT
        verdict = VERDICTS[difference.sign] if has_verdict else "too few games"
        training_losses = scoring.compute_log_loss(
            self.score[: self.split], self.forecasts[name].to_numpy()[: self.split]
        )
        three_way_metrics = () if self.draw_probabilities is None else _THREE_WAY_METRICS
        return {
            "method": name,
            **{metric: self._compute_losses(name, metric).mean() for metric in _TWO_WAY_METRICS},
            "calibration_error": scoring.compute_calibration_error(self.calibration(name)),
            "difference": difference.value,
            "low": difference.low,
            "high": difference.high,
            "verdict": "baseline" if name == baseline else verdict,
            "tuning_loss": pd.Series(training_losses).mean(),  # Skips missing forecasts.
            "settings": dict(self.settings[name]),
            **{metric: self._compute_losses(name, metric).mean() for metric in three_way_metrics},
        }


def format_results_table(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Return a table of entrants indexed by name, rounded, and with the settings as text."""
    table = table.assign(settings=table["settings"].map(format_settings))
    return table.set_index("method").round(digits)


def plot_differences(table: pd.DataFrame, xlabel: str, title: str, ax: "Axes | None") -> "Figure":
    """Plot each entrant's `change` from the baseline, with its interval from `low` to `high`."""
    require_matplotlib()
    from elogit.plotting.comparison import plot_loss_differences
    from elogit.plotting.result_figure import plot_panels

    rows = table[table["verdict"] != "baseline"].set_index("method")
    if rows.empty:
        raise NotEstimableError("There is only the baseline, so there is no difference to plot.")
    rows.loc[rows["verdict"] == "too few games", ["low", "high"]] = np.nan
    return plot_panels(
        lambda axes: plot_loss_differences(axes, rows, xlabel),
        title=title,
        height=1.4 + 0.28 * len(rows),
        ax=ax,
    )


def score_entrants(
    entrants: Mapping[str, Entrant],
    histories: Sequence[Games],
    *,
    train: float = 0.5,
    baseline: str | None = None,
) -> Comparison:
    """Score the entrants, without tuning them, after the fraction `train` of each history.

    Each history is rated from scratch, and the results are concatenated; `runs` and `split` are
    those of the first. The default baseline is the first entrant.
    """
    outputs = map_entrants(
        entrants, lambda entrant: [entrant.apply_eagerly(games) for games in histories]
    )
    splits = [int(train * len(games)) for games in histories]
    return build_comparison(entrants, outputs, histories, splits, baseline or next(iter(entrants)))


def build_comparison(
    entrants: Mapping[str, Entrant],
    outputs: Mapping[str, Sequence[EntrantOutput]],
    histories: Sequence[Games],
    splits: Sequence[int],
    baseline: str,
) -> Comparison:
    """Score each entrant's output for each history, from that history's row in `splits` on."""
    forecasts = pd.DataFrame(
        {name: np.concatenate(list(map(get_forecasts, outputs[name]))) for name in outputs}
    )
    is_test = np.concatenate(
        [np.arange(len(games)) >= split for games, split in zip(histories, splits, strict=True)]
    )
    is_missing = forecasts[is_test].isna()
    rows, test_count = is_missing.index[~is_missing.any(axis=1)].to_numpy(), len(is_missing)
    notes = []
    if incomplete := format_values(is_missing.columns[is_missing.any()]):
        if len(rows) < MIN_SPLIT_GAMES:
            raise NotEstimableError(
                f"Only {len(rows)} of the last {test_count:,} games have a forecast from "
                f"{incomplete}, and at least {MIN_SPLIT_GAMES} are needed."
            )
        notes.append(
            f"{test_count - len(rows):,} of the last {test_count:,} games have no forecast from "
            f"{incomplete}, so all are compared on the other {len(rows):,}."
        )
    return Comparison(
        forecasts=forecasts,
        score=np.concatenate([games.score for games in histories]),
        rows=rows,
        split=splits[0],
        sided=all(games.sided and games.named_sides for games in histories),
        baseline=baseline,
        settings={name: entrant.settings for name, entrant in entrants.items()},
        runs={name: run for name, (run, *_) in outputs.items() if isinstance(run, Run)},
        notes=tuple(notes),
    )
