"""The chapter's panels."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from elogit.chapters.k_from_results.experiments import (
    CLUB,
    DRIFT_WORLDS,
    SEASON_LENGTHS,
    TARGET_EXCESS_RMSE,
)
from elogit.chapters.trials import DEFAULT_K
from elogit.intervals import compute_median_interval, compute_proportion_interval
from elogit.model_selection.k_tuning import TunedK
from elogit.plotting.excess_error import plot_excess_ecdf
from elogit.plotting.primitives import (
    plot_band,
    plot_confidence_band,
    plot_identity_line,
    plot_intervals,
)
from elogit.plotting.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE
from elogit.simulation.valley import Valley

_LEAGUE_COLORS = {"Constant": PURPLE, "Drifting": GREEN}
_SELECTOR_LABELS = {"tuned": "Tuned by log loss", "estimated": "The law, at the estimated drift"}


def plot_log_loss_curves(tuned: Mapping[str, TunedK], ax: Axes) -> None:
    """Plot each league's log loss against K."""
    for name, color in _LEAGUE_COLORS.items():
        curve = tuned[name].curve.query("1 <= k <= 128")
        plot_band(
            ax, curve.k, curve.excess, curve.low, curve.high, color=color, label=f"{name} strengths"
        )
        ax.plot(tuned[name].k, 0, "o", color=INK, label="Minimum")
    ax.set(xlabel="K (points)", ylabel="Excess log loss (nats)", xscale="log")
    ax.set_title("From one file of results")


def plot_rmse_curves(oracle_curves: Mapping[str, Valley], ax: Axes) -> None:
    """Plot each league's RMSE against K."""
    for name, color in _LEAGUE_COLORS.items():
        curve = oracle_curves[name].curves.query("1 <= k <= 128")
        plot_confidence_band(
            ax, curve.k, curve.rmse, curve.rmse_se, color=color, label=f"{name} strengths"
        )
        ax.plot(
            oracle_curves[name].best_k, oracle_curves[name].rmse, "o", color=INK, label="Minimum"
        )
    ax.set(xlabel="K (points)", ylabel="RMSE (points)", xscale="log")
    ax.set_title("From the true strengths")


def plot_selected_k(trials: pd.DataFrame, ax: Axes) -> None:
    """Plot each selector's K against the oracle K."""
    for (selector, label), color in zip(_SELECTOR_LABELS.items(), (ORANGE, BLUE), strict=True):
        selected_k = trials[f"{selector}_k"].clip(1)
        ax.scatter(trials.best_k, selected_k, s=9, color=color, alpha=0.7, lw=0, label=f"_{label}")
    ax.set(xlabel="Oracle K (points)", ylabel="K from results (points)", title="The selected K")
    ax.set(xscale="log", yscale="log")
    plot_identity_line(ax)


def plot_excess_rmse(trials: pd.DataFrame, ax: Axes) -> None:
    """Plot the distribution over worlds of each selector's excess RMSE, and the default K's."""
    labels = _SELECTOR_LABELS | {"usual": f"K = {DEFAULT_K:g}"}
    plot_excess_ecdf(ax, trials[list(labels)].rename(columns=labels), [ORANGE, BLUE, GREY])
    ax.set_title("Its excess RMSE")


def plot_learning_curves(trials: pd.DataFrame, ax: Axes) -> None:
    """Plot the tuned K's median excess RMSE against the length of the season."""
    labels = {"tuned": f"All {CLUB.players} players' games", "one_player": "One player's games"}
    for (selector, label), color in zip(labels.items(), (ORANGE, PURPLE), strict=True):
        medians = [
            compute_median_interval(excess) for _, excess in trials.groupby("rounds")[selector]
        ]
        median, low, high = 100 * np.clip(medians, 1e-4, 10).T
        plot_band(ax, SEASON_LENGTHS, median, low, high, color=color, marker="o", label=label)
    ax.axhline(100 * TARGET_EXCESS_RMSE, color=GREY, linestyle=":")
    ax.set(xlabel="Games per player", ylabel="Median excess RMSE (%)", xscale="log", yscale="log")


def plot_drift_estimates(trials: pd.DataFrame, ax: Axes) -> None:
    """Plot the median and the central 80% of the drift estimates, in each kind of world."""
    kinds, estimates = list(DRIFT_WORLDS), trials.groupby("kind").estimate
    values = (estimates.quantile(level)[kinds] for level in (0.5, 0.1, 0.9))
    plot_intervals(ax, kinds, *values, across=True, color=BLUE, label="_estimate")
    truth = [world.drift for world in DRIFT_WORLDS.values()]
    ax.plot(truth, kinds, "|", color=INK, markersize=13, label="True drift")
    ax.set(xlabel="Estimated drift (points per round)", title="The estimate")
    ax.invert_yaxis()


def plot_coverage(trials: pd.DataFrame, ax: Axes) -> None:
    """Plot the coverage of the drift's 95% interval, in each kind of world."""
    coverages = [
        compute_proportion_interval(trials.covered[trials.kind == kind]) for kind in DRIFT_WORLDS
    ]
    plot_intervals(
        ax,
        list(DRIFT_WORLDS),
        *100 * np.transpose(coverages),
        across=True,
        c=BLUE,
        label="_coverage",
    )
    ax.axvline(95, color=GREY, linestyle=":")
    ax.set(xlabel="Coverage (%)", title="Its 95% confidence interval")
    ax.invert_yaxis()
