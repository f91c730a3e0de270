"""The observation model: link functions, intransitive styles, and sampling a score."""

import math
from statistics import NormalDist

import numpy as np
from numpy.random import Generator

from elogit.arrays import FloatArray
from elogit.jit import compute_expected_scores, jit_without_allocation
from elogit.scale import expected_score
from elogit.simd import Vector
from elogit.simulation.state import OutcomeModel
from elogit.simulation.world import CATEGORICAL_LEVELS, World

_PROBIT, _STUDENT_T = map(CATEGORICAL_LEVELS["curve"].index, ("normal", "heavy"))

# Every link agrees with the logistic at this difference, which fixes the units of strength.
_REFERENCE_DIFFERENCE = 200.0
_REFERENCE_SCORE = float(expected_score(_REFERENCE_DIFFERENCE))
NORMAL_SCALE = math.sqrt(2) * _REFERENCE_DIFFERENCE / NormalDist().inv_cdf(_REFERENCE_SCORE)
STUDENT_T_SCALE = (
    _REFERENCE_DIFFERENCE
    * math.sqrt(_REFERENCE_SCORE * (1 - _REFERENCE_SCORE))
    / (_REFERENCE_SCORE - 0.5)
)


@jit_without_allocation
def apply_link(link: int, differences: FloatArray) -> None:
    """Replace each strength difference with its expected score, by the inverse link function.

    Args:
        link: An index into `CATEGORICAL_LEVELS["curve"]`.
        differences: Differences in points, which are overwritten.
    """
    if link == _PROBIT:
        for i in range(len(differences)):
            differences[i] = 0.5 + 0.5 * math.erf(differences[i] / NORMAL_SCALE)
    elif link == _STUDENT_T:  # The distribution function with two degrees of freedom.
        for i in range(len(differences)):
            difference = differences[i]
            differences[i] = 0.5 + 0.5 * difference / math.sqrt(difference**2 + STUDENT_T_SCALE**2)
    else:
        for i in range(len(differences)):
            differences[i], _ = compute_expected_scores(differences[i])


def sample_outcome_variates(draw_rate: float, rng: Generator, *shape: int) -> FloatArray:
    """Sample a uniform variate for each half point of each game.

    The two halves share a variate u, except with probability `draw_rate`, when they get the
    antithetic pair (u, 1 − u). Both are marginally uniform, so draws preserve the expected score.

    Args:
        draw_rate: The probability of a draw between equal players.
        rng: The random number generator.
        shape: The shape of the array of games.

    Returns:
        An array with one more axis, for the half point. That has length 1 if `draw_rate` is 0.
    """
    variates = rng.random((*shape, 1))
    if not draw_rate:
        return variates
    is_antithetic = rng.random(variates.shape) < draw_rate
    return np.concatenate([variates, np.abs(is_antithetic - variates)], axis=-1)


def sample_styles(world: World, rng: Generator) -> FloatArray:
    """Return a uniform point on a circle per slot. Cross products give intransitive effects."""
    angles = rng.uniform(0, 2 * math.pi, world.players)
    styles: FloatArray = math.sqrt(world.cycles) * np.column_stack([np.cos(angles), np.sin(angles)])
    return styles


@jit_without_allocation
def compute_true_difference(model: OutcomeModel, strengths: FloatArray, a: int, b: int) -> float:
    """Return the true linear predictor, in points, when slot `a` moves first against slot `b`."""
    styles = model.styles
    interaction = styles[a, 1] * styles[b, 0] - styles[a, 0] * styles[b, 1]
    difference: float = strengths[a] - strengths[b] + model.advantage + interaction
    return difference


@jit_without_allocation
def compute_score(p: Vector, first_variate: float, second_variate: float) -> Vector:
    """Return the first player's score, given its expectation `p` and a variate per half point.

    `p` may be a scalar.
    """
    return 0.5 * ((p > first_variate) + (p > second_variate))
