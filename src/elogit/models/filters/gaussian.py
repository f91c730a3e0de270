"""The measurement model and newcomer offset that the Gaussian filters share."""

import math

import numpy as np
from numpy.typing import NDArray

from elogit import scale
from elogit.arrays import FloatArray
from elogit.games.lineups import Lineups
from elogit.games.prediction_request import PredictionRequest
from elogit.games.table import Games
from elogit.jit import expected_score, jit_without_allocation
from elogit.models.filters.runner import MAX_STEP
from elogit.models.filters.sides import (
    compute_side_mean,
    get_member,
    get_side_size,
)
from elogit.scale import LOGITS_PER_POINT

_MIN_ESTABLISHED_GAMES = 10
_PROBIT_COEFFICIENT = math.pi / 8 * LOGITS_PER_POINT * LOGITS_PER_POINT


def compute_marginal_score(difference: FloatArray, variance: FloatArray) -> FloatArray:
    """Return the expected scores of `compute_logistic_update`, for arrays."""
    return scale.expected_score(difference / np.sqrt(1.0 + _PROBIT_COEFFICIENT * variance))


@jit_without_allocation
def compute_logistic_update(
    difference: float, variance: float, weight: float
) -> tuple[float, float, float]:
    """Linearise the logistic likelihood of one game, marginalised by the probit approximation.

    Args:
        difference: The prior mean of the rating difference, in points.
        variance: Its prior variance.
        weight: The game's weight.

    Returns:
        The expected score E, `gain` and `curvature`. A state component whose covariance with the
        rating difference is u moves by u × gain × (S − E), and loses u² × curvature of variance.
    """
    slope = LOGITS_PER_POINT / math.sqrt(1.0 + _PROBIT_COEFFICIENT * variance)
    expected = expected_score(slope / LOGITS_PER_POINT * difference)
    curvature = slope * slope * expected * (1.0 - expected)
    if weight == 1.0:  # The usual case needs no further division.
        return expected, slope, curvature
    factor = compute_weight_factor(weight, variance, curvature)
    if factor > 1.0:  # In the tails, a heavily weighted upset would overshoot without limit.
        factor = max(min(factor, 2 * MAX_STEP / (variance * slope)), 1.0)
    return expected, factor * slope, factor * curvature


@jit_without_allocation
def compute_weight_factor(weight: float, variance: float, curvature: float) -> float:
    """Return the factor on an update that multiplies the measurement's precision by `weight`."""
    return weight / (1.0 + (weight - 1.0) * variance * curvature)


@jit_without_allocation
def add_entry_offsets(
    sides: Lineups | None,
    a: NDArray[np.integer],
    b: NDArray[np.integer],
    entry: float,
    rating: FloatArray,
    game_count: FloatArray,
) -> None:
    """Add `entry` to the `rating` of each newcomer whose first opponents are established.

    `game_count` has each player's number of earlier games, and is advanced through these.
    """
    for game in range(len(a)):
        i, j = a[game], b[game]
        count_a, count_b = (
            compute_side_mean(sides, i, game_count),
            compute_side_mean(sides, j, game_count),
        )
        for side, opponent_count in ((i, count_b), (j, count_a)):
            for index in range(get_side_size(sides, side)):
                player = get_member(sides, side, index)
                if game_count[player] == 0 and opponent_count >= _MIN_ESTABLISHED_GAMES:
                    rating[player] += entry
                game_count[player] += 1


def compute_initial_ratings(games: Games, start: float | FloatArray, entry: float) -> FloatArray:
    """Return each player's rating before their first game: `start`, plus any `entry` offset."""
    rating = np.full(len(games.players), start, np.float64)
    a, b = games.a.view(np.uint32), games.b.view(np.uint32)  # As the filters pass them.
    add_entry_offsets(games.side_table, a, b, entry, rating, np.zeros(len(rating)))
    return rating


def compute_entry_offset(
    game_count: FloatArray, request: PredictionRequest, entry: float
) -> FloatArray:
    """Return what `entry` adds to the rating difference in each requested game."""
    lineups = request.lineups
    counts = game_count[lineups.members]
    mean_counts = np.add.reduceat(counts, lineups.offsets[:-1]) / lineups.sizes
    opponent_counts = np.repeat(mean_counts.reshape(-1, 2)[:, ::-1], lineups.sizes)
    is_entering = (counts == 0) & (opponent_counts >= _MIN_ESTABLISHED_GAMES)
    return lineups.sum_by_game(entry * is_entering * lineups.compute_weights())
