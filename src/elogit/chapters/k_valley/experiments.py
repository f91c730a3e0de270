"""Error curves, and single seasons rated with several values of K."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from elogit.arrays import FloatArray
from elogit.models.filters.elo import elo
from elogit.scale import MEAN_RATING
from elogit.simulation.season import Season, simulate
from elogit.simulation.valley import Valley, valley
from elogit.simulation.world import World
from elogit.text import round_significant
from elogit.theory.optimal_k import law_for

_MIN_K_OCTAVES = 8  # The grid spans at least 0.5 to 128.
_GRID_MARGIN = 1.5  # The minimum ratio of the largest K to the predicted optimum.
_SLIDER_K_STEPS, _SLIDER_DRIFTS = 32, range(0, 17, 2)


def build_k_grid(world: World, max_drift: float) -> FloatArray:
    """Return 0 and four Ks per octave from 0.5, beyond the predicted optimum at `max_drift`."""
    max_k = _GRID_MARGIN * law_for(replace(world, drift=max_drift)).k
    octave_count = max(_MIN_K_OCTAVES, math.ceil(math.log2(max_k / 0.5)))
    return np.append(0, np.geomspace(0.5, 2 ** (octave_count - 1), 4 * octave_count + 1))


def compare_three_ks(season: Season, best_k: float) -> pd.DataFrame:
    """Rate `season` with a sixth of `best_k`, `best_k` itself, and six times `best_k`.

    Returns:
        The rows Small, Best and Large, with `k` and the `ratings` by round and slot. For the last
        round, `rmse` is their error and `slope` is their regression on the true strengths.
    """
    rows, strengths = {}, season.strengths[-1]
    ks = map(round_significant, (best_k / 6, best_k, best_k * 6))
    for name, k in zip(("Small", "Best", "Large"), ks, strict=True):
        ratings = season.by_round(elo(season.games, k))
        slope, _ = np.polyfit(strengths, ratings[-1], 1)
        rows[name] = k, ratings, np.std(ratings[-1] - strengths), slope
    return pd.DataFrame(rows.values(), list(rows), ["k", "ratings", "rmse", "slope"])


def tabulate_optima(valleys: Mapping[float, Valley], drifts: Iterable[float]) -> pd.DataFrame:
    """Return the optimal K at each of `drifts`, with its interval and whether it is interior."""
    selected = [valleys[drift] for drift in drifts]
    return pd.DataFrame(
        [
            (v.best_k, v.best.low, v.best.high, v.rmse, *v.near_best, not v.best.edge)
            for v in selected
        ],
        pd.Index([v.world.drift for v in selected], name="drift"),
        ["k", "low", "high", "rmse", "near_low", "near_high", "is_interior"],
    )


def simulate_slider_positions(
    world: World, max_k: float, seeds: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate the error curve, and one season's final ratings, at every slider position."""
    ks = np.linspace(0, max_k, _SLIDER_K_STEPS + 1).round().astype(int).tolist()
    error_curves, final_ratings = [], []
    for drift in _SLIDER_DRIFTS:
        variant = replace(world, drift=drift)
        error_curves.append(valley(variant, ks, seeds, seed).curves.assign(drift=drift))
        season = simulate(variant, seed)
        strengths = (season.final - MEAN_RATING).to_frame().assign(drift=drift)
        final_ratings += [
            strengths.assign(k=k, rating=elo(season.games, k, start=0).ratings) for k in ks
        ]
    return pd.concat(error_curves), pd.concat(final_ratings)
