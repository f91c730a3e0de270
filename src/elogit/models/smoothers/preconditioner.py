"""The two levels of the smoother's preconditioner: block Jacobi, and a coarse correction.

Each block is one player's trajectory, given the opponents' ratings. The coarse space holds the
functions of time that all players share, on which the games carry no information. If the players
are well connected, the two account for nearly all of the posterior precision.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from elogit.arrays import FloatArray, Int32Array
from elogit.jit import jit
from elogit.linalg.laplacian import Laplacian

_MAX_KNOTS = 100

type CoarseCorrection = Callable[[FloatArray, FloatArray], FloatArray]
"""Adds its solution for a right-hand side to a second array in place, and returns that array."""


class TridiagonalFactor(NamedTuple):
    """The players' tridiagonal blocks, factorized by the forward pass of a Kalman filter.

    Attributes:
        previous_node: The same player's previous node, or -1.
        transition_variance: The prior variance of each node, given the previous one.
        smoother_gain: The Rauch–Tung–Striebel gain from each node to the previous one.
        final_scale: The filtered variance at each player's last node, and 1 at other nodes.
    """

    previous_node: Int32Array
    transition_variance: FloatArray
    smoother_gain: FloatArray
    final_scale: FloatArray

    @classmethod
    def factorize(
        cls, previous_node: Int32Array, transition_variance: FloatArray, node_precision: FloatArray
    ) -> "TridiagonalFactor":
        """Run the filter, overwriting the precision that each node's games and prior give it."""
        gain, scale = _filter_variances(previous_node, transition_variance, node_precision)
        return cls(previous_node, transition_variance, gain, scale)

    def solve(self, information: FloatArray) -> FloatArray:
        """Return the smoothed means, given each node's information (precision times mean)."""
        return _smooth_means(*self, information)

    def compute_variances(self) -> FloatArray:
        """Return the smoothed variances: the diagonal of the blocks' inverses."""
        return _smooth_variances(*self)


def build_coarse_correction(prior: Laplacian, time: FloatArray) -> CoarseCorrection:
    """Return the Galerkin solver on piecewise linear functions of time that all players share.

    Args:
        prior: The prior precision of the nodes.
        time: The time of each node, in ascending order.
    """
    times = time[np.diff(time, prepend=-np.inf) > 0] if len(prior.weight) else time[:1]
    knots = times[np.linspace(0, len(times) - 1, min(len(times), _MAX_KNOTS)).astype(int)]
    position = np.interp(time, knots, np.arange(len(knots), dtype=float))  # A fractional index.
    size = len(knots) + 1  # The extra knot lets the last node interpolate like the others.
    edges = prior.source, prior.target, prior.weight
    coarse_matrix = _project_onto_knots(*edges, prior.diagonal_excess, position, size)
    inverse = np.linalg.pinv(coarse_matrix, hermitian=True)
    return lambda rhs, out: _add_interpolant(
        position, inverse @ _restrict_to_knots(position, rhs, size), out
    )


@jit
def _filter_variances(
    previous_node: Int32Array, transition_variance: FloatArray, node_precision: FloatArray
) -> tuple[FloatArray, FloatArray]:
    gain, scale = np.zeros(len(node_precision)), np.empty(len(node_precision))
    for node in range(len(previous_node)):
        if previous_node[node] >= 0:
            previous = np.uint32(previous_node[node])
            gain[node] = 1 / (1 + transition_variance[node] * node_precision[previous])
            node_precision[node] += gain[node] * node_precision[previous]
            scale[previous] = 1.0
        scale[node] = 1 / node_precision[node]
    return gain, scale


@jit
def _smooth_means(
    previous_node: Int32Array,
    transition_variance: FloatArray,
    gain: FloatArray,
    final_scale: FloatArray,
    information: FloatArray,
) -> FloatArray:
    values = np.empty(len(information))  # The filtered information, and then the smoothed mean.
    for node in range(len(previous_node)):
        value = information[node]
        if previous_node[node] >= 0:
            value += gain[node] * values[np.uint32(previous_node[node])]
        values[node] = value
    for offset in range(len(previous_node)):
        later = np.uint32(len(previous_node) - 1 - offset)
        values[later] = mean = values[later] * final_scale[later]
        if previous_node[later] >= 0:
            earlier = np.uint32(previous_node[later])
            values[earlier] = gain[later] * (mean + transition_variance[later] * values[earlier])
    return values


@jit
def _smooth_variances(
    previous_node: Int32Array,
    transition_variance: FloatArray,
    gain: FloatArray,
    final_scale: FloatArray,
) -> FloatArray:
    variance = final_scale.copy()  # The loop overwrites all but each player's last node.
    for node in range(len(previous_node) - 1, -1, -1):
        previous = previous_node[node]
        if previous >= 0:
            variance[previous] = gain[node] * (
                transition_variance[node] + gain[node] * variance[node]
            )
    return variance


@jit
def _restrict_to_knots(position: FloatArray, values: FloatArray, knot_count: int) -> FloatArray:
    """Return Pᵀ `values`, where P interpolates linearly from the knots to the nodes."""
    restricted, node = np.zeros(knot_count), 0
    for knot in range(knot_count - 1):
        total = upper_total = 0.0
        while node < len(position) and position[node] < knot + 1:
            total += values[node]
            upper_total += values[node] * (position[node] - knot)
            node += 1
        restricted[knot] += total - upper_total
        restricted[knot + 1] += upper_total
    return restricted


@jit
def _add_interpolant(position: FloatArray, values: FloatArray, out: FloatArray) -> FloatArray:
    """Add P `values` to `out`, and return `out`."""
    for node in range(len(position)):
        knot = np.uint32(np.int32(position[node]))
        out[node] += values[knot] + (position[node] - knot) * (values[knot + 1] - values[knot])
    return out


@jit
def _project_onto_knots(
    source: Int32Array,
    target: Int32Array,
    weight: FloatArray,
    diagonal_excess: FloatArray,
    position: FloatArray,
    knot_count: int,
) -> FloatArray:
    """Return Pᵀ A P for a Laplacian A. A diagonal excess is an edge from a node fixed at 0."""
    matrix = np.zeros((knot_count, knot_count))
    for term in range(len(source) + len(diagonal_excess)):
        node, is_edge = term - len(source), term < len(source)
        if is_edge:
            start, end, term_weight = position[source[term]], position[target[term]], weight[term]
        elif diagonal_excess[node]:
            start, end, term_weight = 0.0, position[node], diagonal_excess[node]
        else:
            continue
        i, j = int(start), int(end)
        knots = i, i + 1, j, j + 1
        coefficients = is_edge * (start - i - 1), is_edge * (i - start), j + 1 - end, end - j
        for row, left in zip(knots, coefficients):  # noqa: B905 (numba has no strict)
            for column, right in zip(knots, coefficients):  # noqa: B905
                matrix[row, column] += term_weight * left * right
    return matrix
