"""Trials of tuning K and estimating the drift, by season length and by kind of world."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from elogit.chapters.trials import run_k_trials
from elogit.simulation.world import World

TARGET_EXCESS_RMSE = 0.02
"""The median excess RMSE that counts as a successful selection of K."""
CLUB = World(players=20, drift=8, drift_kind="reverting")
SEASON_LENGTHS = [12, 25, 50, 100, 200, 400, 800, 1600, 3200]
RANDOM_WALK = World(players=20, rounds=400, drift=8)
DRIFT_WORLDS = {
    "No drift": replace(RANDOM_WALK, drift=0),
    "Random walk": RANDOM_WALK,
    "Mean-reverting": replace(RANDOM_WALK, drift_kind="reverting"),
    "Rare jumps": replace(RANDOM_WALK, drift_kind="jumps"),
    "Steady trends": replace(RANDOM_WALK, drift_kind="trends"),
    "Many draws": replace(RANDOM_WALK, draws=0.6),
    "Swiss pairing": replace(RANDOM_WALK, pairing="swiss"),
    "Matchmaking": replace(RANDOM_WALK, pairing="matchmaking"),
}


def run_season_length_trials(
    lengths: Iterable[int], seasons: int, career_count: int, seed: int
) -> pd.DataFrame:
    """Tune K on seasons of each length, scoring all the games and then one player's."""
    # The prior's median is near CLUB's optimal K, so shrinkage would hide the sampling error.
    worlds = (replace(CLUB, rounds=rounds) for rounds in lengths)
    return run_k_trials(
        worlds, seasons, career_count, seed, selectors=["tuned", "one_player"], shrink=False
    )


def run_drift_kind_trials(seasons: int, seed: int) -> pd.DataFrame:
    """Estimate the drift in seasons of each `kind` of world."""
    trials = run_k_trials(DRIFT_WORLDS.values(), seasons, 100, seed, selectors=["estimated"])
    return trials.assign(kind=np.take(list(DRIFT_WORLDS), trials.world))
