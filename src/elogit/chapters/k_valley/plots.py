"""The chapter's panels."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from elogit.plotting.primitives import (
    get_sequential_colors,
    plot_confidence_band,
    plot_identity_line,
    plot_intervals,
)
from elogit.plotting.sliders import SliderChart
from elogit.plotting.style import BLUE, GREEN, GREY, INK, ORANGE, RED
from elogit.scale import MEAN_RATING
from elogit.simulation.season import Season
from elogit.simulation.valley import Valley

_COLORS = {"Small": ORANGE, "Best": BLUE, "Large": GREEN}


def plot_final_ratings(season: Season, three_ks: pd.DataFrame, name: str, ax: Axes) -> None:
    """Plot the final ratings of row `name` against true strength, with common axis limits."""
    strengths = season.strengths[-1]
    final_ratings = {row: ratings[-1] for row, ratings in three_ks.ratings.items()}
    half_width = 1.1 * np.abs(np.array([strengths, *final_ratings.values()]) - MEAN_RATING).max()
    ax.scatter(strengths, final_ratings[name], s=14, color=_COLORS[name], label="_players")
    ax.set_xlim(MEAN_RATING - half_width, MEAN_RATING + half_width)
    ax.set(xlabel="True strength (points)", ylabel="Rating (points)")
    ax.set_title(f"{name}: K = {three_ks.k[name]:g}")
    plot_identity_line(ax, "Rating equals strength")


def plot_player_trajectory(season: Season, three_ks: pd.DataFrame, ax: Axes) -> None:
    """Plot the three ratings of the player whose final strength is furthest from the mean."""
    slot = np.abs(season.strengths[-1] - MEAN_RATING).argmax()
    rounds = np.arange(1, season.world.rounds + 1)
    for name, line_width in {"Large": 0.6, "Small": 1.7, "Best": 1.3}.items():
        ratings, label = three_ks.ratings[name][:, slot], f"K = {three_ks.k[name]:g}"
        ax.plot(rounds, ratings, color=_COLORS[name], lw=line_width, label=label)
    ax.plot(rounds, season.strengths[:, slot], color=INK, label="True strength")
    ax.set(xlabel="Round", ylabel="Rating (points)")


def plot_error_curves(valleys: Mapping[float, Valley], optima: pd.DataFrame, ax: Axes) -> None:
    """Plot the RMSE against K at each drift in `optima`."""
    for drift, color in zip(optima.index, get_sequential_colors(len(optima)), strict=True):
        curve, label = valleys[drift].curves, f"Drift {drift:g}"
        plot_confidence_band(ax, curve.k, curve.rmse, curve.rmse_se, color=color, label=label)
    ax.plot(optima.k, optima.rmse, "o", color=INK, label="Best K")
    ax.set(xlabel="K (points)", ylabel="RMSE (points)", yscale="log", xlim=(0, curve.k.max()))


def plot_bias_variance(result: Valley, ax: Axes) -> None:
    """Plot the RMSE against K, with its bias (lag) and standard deviation (noise)."""
    curves = result.curves.query("k > 0")
    for column, label, color in (
        ("rmse", "RMSE", INK),
        ("lag", "Bias (lag)", ORANGE),
        ("noise", "Standard deviation (noise)", GREEN),
    ):
        values, errors = curves[column], curves[f"{column}_se"]
        plot_confidence_band(ax, curves.k, values, errors, color=color, label=label)
    ax.axvline(result.best_k, color=GREY, linestyle=":", label="Best K")
    ax.set(xlabel="K (points)", ylabel="Error (points)", xscale="log", ylim=(0, None))


def plot_optima(optima: pd.DataFrame, ax: Axes) -> None:
    """Plot the optimal K against drift, with the near-optimal range as a band."""
    limits, label = (optima.near_low, optima.near_high), "Within 5% of the minimum RMSE"
    ax.fill_between(optima.index, *limits, color=BLUE, alpha=0.15, linewidth=0, label=label)
    estimates = optima.k, optima.low, optima.high
    plot_intervals(ax, optima.index, *estimates, fmt="o-", color=BLUE, label="Best K")
    ax.set(xlabel="Drift (points per round)", ylabel="K (points)", ylim=(0, None))


def plot_static_scatter(chart: SliderChart, ax: Axes, *, drift: int, k: int) -> None:
    """Plot the chart's scatter of ratings at one slider position, for print."""
    points = chart.final_ratings.query(f"drift == {drift} and k == {k}")
    ax.scatter(points.strength, points.rating, s=14, color=BLUE, label="_players")
    ax.set(xlabel="True strength (points above 1500)", ylabel="Rating (points above 1500)")
    ax.set_title("Players at the end of one season")
    plot_identity_line(ax)


def plot_static_error_curve(chart: SliderChart, ax: Axes, *, drift: int, k: int) -> None:
    """Plot the chart's error curve at one slider position, for print."""
    rmse = chart.error_curves.query(f"drift == {drift}").set_index("k").rmse
    ax.plot(rmse, color=BLUE, label="_valley")
    ax.plot(k, rmse[k], "o", color=RED, markersize=8, label="_chosen K")
    ax.set(xlabel="K (points)", ylabel="RMSE (points)", yscale="log", title="Over many seasons")
