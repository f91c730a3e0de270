"""Elo's update and its streaming error metrics, for a block of K values in one SIMD vector."""

import math

import numpy as np

from elogit.arrays import FloatArray, RecordArray
from elogit.jit import compute_expected_scores, jit_without_allocation
from elogit.simd import Vector, define_vector_load, store_vector

LANE_COUNT = 8
"""The number of K values in a block."""

load_vector = define_vector_load(LANE_COUNT)

_RESCALE_PERIOD = 4  # Games. One game divides the likelihood by at most e**80, or 2**116.
_RESCALE_FACTOR = 2.0**500
_INVERSE_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2

_TOTAL_NAMES = (
    "bernoulli_variance",  # The sum of p(1 − p), where p is the true expected score.
    "likelihood",  # Squared, and rescaled. A product avoids one logarithm per game.
    "rescale_count",  # How often `likelihood` was multiplied by `_RESCALE_FACTOR`.
    "squared_error",  # Of the ratings, centred within each round.
    "concordance",  # Concordant minus discordant pairs of rating and strength.
    "replicate_variance",  # The variance term of `squared_error`.
    "rating_inflation",  # The points that turnover has added to the ratings, from round 0.
)
_TOTALS_DTYPE = np.dtype([(name, np.float64, LANE_COUNT) for name in _TOTAL_NAMES])

type Totals = np.void
"""One block's running totals over the rounds after the burn-in, with a lane for each K."""


def create_totals(block_count: int) -> RecordArray:
    """Return each block's totals before any game."""
    totals = np.zeros(block_count, _TOTALS_DTYPE)
    totals["likelihood"] = 1.0
    return totals


def compute_deviance(totals: RecordArray) -> FloatArray:
    """Return twice the total log loss in nats, by block and lane."""
    deviance: FloatArray = totals["rescale_count"] * math.log(_RESCALE_FACTOR)
    return deviance - np.log(totals["likelihood"])


@jit_without_allocation
def compute_update(ks: Vector, difference: Vector, score: Vector) -> tuple[Vector, Vector]:
    """Return the first player's change of rating, and the game's squared likelihood.

    That is the likelihood of the two half points as independent Bernoulli trials. `score` is 0, ½
    or 1, and may be a scalar.
    """
    expected_a, expected_b = compute_expected_scores(difference)
    # Multiplying by 0 or 1 selects exactly, with no branch to mispredict.
    is_not_loss, is_win = min(2.0 * score, 1.0), max(2.0 * score - 1.0, 0.0)
    first_half = is_not_loss * expected_a + (1.0 - is_not_loss) * expected_b
    second_half = is_win * expected_a + (1.0 - is_win) * expected_b
    return ks * (score - expected_a), first_half * second_half


@jit_without_allocation
def add_to_vector(array: FloatArray, increment: Vector) -> None:
    """Add a vector, or a scalar, to the lanes of `array`."""
    store_vector(array, load_vector(array) + increment)


@jit_without_allocation
def accumulate_likelihood(totals: Totals, game: int, likelihood: Vector) -> None:
    """Multiply in the `likelihood` of a round's game number `game`, rescaling against underflow."""
    product = load_vector(totals["likelihood"])
    if game % _RESCALE_PERIOD == 0:
        is_small = 1 / _RESCALE_FACTOR > product  # noqa: SIM300  Vectors have no `<`.
        product *= max(is_small * _RESCALE_FACTOR, 1.0)
        add_to_vector(totals["rescale_count"], is_small)
    store_vector(totals["likelihood"], product * likelihood)


@jit_without_allocation
def accumulate_rating_errors(
    totals: Totals, ratings: FloatArray, strengths: FloatArray, round_index: int
) -> None:
    """Add a round's squared errors, and each slot's concordance with one other slot.

    The offset to the other slot follows a golden-ratio low-discrepancy sequence, so the mean
    concordance estimates Kendall's tau in linear time.
    """
    slot_count, inflation = len(ratings), load_vector(totals["rating_inflation"])
    offset = 1 + int(round_index * _INVERSE_GOLDEN_RATIO % 1 * (slot_count - 1))
    squared_error = inflation * inflation * (-1 / slot_count)
    concordance = load_vector(totals["concordance"])
    for slot in range(slot_count):
        other_slot = np.uint64(slot + offset - (slot_count if slot + offset >= slot_count else 0))
        rating, other_rating = load_vector(ratings[slot]), load_vector(ratings[other_slot])
        error = rating - strengths[slot]
        squared_error += error * error
        agreement = (rating - other_rating) * (strengths[slot] - strengths[other_slot])
        concordance += (agreement > 0.0) - (0.0 > agreement)  # noqa: SIM300
    add_to_vector(totals["squared_error"], squared_error)
    store_vector(totals["concordance"], concordance)


@jit_without_allocation
def accumulate_replicate_variance(
    totals: Totals, ratings: FloatArray, replicate_ratings: FloatArray
) -> None:
    """Add half the centred squared differences of two replications: their variance's estimate."""
    total = load_vector(ratings[0]) - load_vector(replicate_ratings[0])
    squares = total * total
    for slot in range(1, len(ratings)):
        difference = load_vector(ratings[slot]) - load_vector(replicate_ratings[slot])
        total += difference
        squares += difference * difference
    centered_squares = squares - total * total / float(len(ratings))
    add_to_vector(totals["replicate_variance"], 0.5 * centered_squares)
