"""A randomized approximate Cholesky factorization of a Laplacian, as a preconditioner for PCG.

Eliminating a node joins all its neighbors in a clique, which fills in a graph such as the
smoother's. Here a random spanning tree, equal to the clique in expectation, replaces it. That takes
nearly linear time on any graph. The randomness affects the rate of convergence, not the solution.
"""

from typing import NamedTuple

import numpy as np

from elogit.arrays import FloatArray, Int32Array, IntArray
from elogit.jit import jit, jit_without_allocation
from elogit.linalg.conjugate_gradient import LinearOperator
from elogit.linalg.laplacian import Laplacian

_UNIFORM_VARIATE_COUNT = 4099  # A prime. The variates are reused cyclically.


class _Factor(NamedTuple):
    """L D Lᵀ in compressed columns: column k, of node `order[k]`, has −`multipliers` in `rows`."""

    order: Int32Array
    column_starts: IntArray
    rows: Int32Array
    multipliers: FloatArray
    pivots: FloatArray


def build_cholesky_preconditioner(matrix: Laplacian) -> LinearOperator:
    """Return a function that multiplies a vector by an approximate inverse of `matrix`.

    The matrix must be nonsingular, with nonnegative weights. The random seed is fixed.
    """
    node_count, rng = matrix.node_count, np.random.default_rng(0)
    degree = sum(np.bincount(ends, minlength=node_count) for ends in (matrix.source, matrix.target))
    # A randomized minimum-degree ordering. Each bucket keeps its nodes in order, for locality.
    bucket = np.log2((degree + 1) / (1 - rng.random(node_count))) * 2
    order = np.argsort(bucket.astype(np.uint8), kind="stable").astype(np.int32)
    weight, excess = matrix.weight.copy(), matrix.diagonal_excess.copy()
    uniforms = rng.random(_UNIFORM_VARIATE_COUNT)
    factor = _Factor(
        order, *_factorize_kernel(matrix.source, matrix.target, weight, excess, order, uniforms)
    )
    return lambda rhs: _substitute(factor, rhs)


@jit
def _substitute(factor: _Factor, rhs: FloatArray) -> FloatArray:
    """Solve L D Lᵀ x = `rhs` by forward and back substitution."""
    order, column_starts, rows, multipliers, pivots = factor
    x = rhs.copy()
    for k in range(len(order)):
        value = x[order[k]]
        for entry in range(np.uint64(column_starts[k]), np.uint64(column_starts[k + 1])):
            x[np.uint32(rows[entry])] += multipliers[entry] * value
    for k in range(len(order) - 1, -1, -1):
        total = x[order[k]] / pivots[k]
        for entry in range(np.uint64(column_starts[k]), np.uint64(column_starts[k + 1])):
            total += multipliers[entry] * x[np.uint32(rows[entry])]
        x[order[k]] = total
    return x


class _EdgeLists(NamedTuple):
    """For each node, a linked list of its edges to nodes that are eliminated later."""

    elimination_index: Int32Array  # By node.
    first_edge: Int32Array  # By node, or -1.
    links: Int32Array  # By edge: its other node and the next edge, adjacent for locality.


@jit
def _factorize_kernel(
    source: Int32Array,
    target: Int32Array,
    weight: FloatArray,
    diagonal_excess: FloatArray,
    order: Int32Array,
    uniforms: FloatArray,
) -> tuple[IntArray, Int32Array, FloatArray, FloatArray]:
    """Return the other fields of `_Factor`. This overwrites `weight` and `diagonal_excess`."""
    node_count = len(order)
    lists = _EdgeLists(
        np.empty(node_count, np.int32),
        np.full(node_count, -1, np.int32),
        np.empty((len(source), 2), np.int32),
    )
    for k in range(node_count):
        lists.elimination_index[order[k]] = k
    for edge in range(len(weight)):
        _insert_edge(lists, edge, source[edge], target[edge])
    column_starts, pivots = np.zeros(node_count + 1, np.int64), np.empty(node_count)
    rows, multipliers = np.empty(4 * node_count, np.int32), np.empty(4 * node_count)
    entry_of_node, free_edges = np.full(node_count, -1, np.int64), np.empty(node_count, np.int32)
    tail_weight = np.empty(node_count)  # The weight of each neighbor and all the heavier ones.
    for k in range(node_count):
        start = end = column_starts[k]
        if start + node_count > len(multipliers):
            rows = np.concatenate((rows, rows))
            multipliers = np.concatenate((multipliers, multipliers))
        edge, degree = lists.first_edge[order[k]], 0.0
        while edge >= 0:  # Gather the pivot's column, merging parallel edges.
            neighbor, next_edge = lists.links[edge, 0], lists.links[edge, 1]
            if entry_of_node[neighbor] < start:
                entry_of_node[neighbor], rows[end], multipliers[end] = end, neighbor, 0.0
                free_edges[end - start] = edge
                end += 1
            multipliers[entry_of_node[neighbor]] += weight[edge]
            degree += weight[edge]
            edge = next_edge
        column_starts[k + 1], pivots[k] = end, degree + diagonal_excess[order[k]]
        _sort_by_key(multipliers, rows, start, end)
        tail_weight[end - start] = 0.0
        for entry in range(end - 1, start - 1, -1):
            tail_weight[entry - start] = tail_weight[entry - start + 1] + multipliers[entry]
            multipliers[entry] /= pivots[k]
            diagonal_excess[rows[entry]] += multipliers[entry] * diagonal_excess[order[k]]
        # Join each neighbor to a heavier one, sampled in proportion to weight by binary search.
        for i in range(end - start - 1):
            threshold = uniforms[(start + i) % len(uniforms)] * tail_weight[i + 1]
            low, high = i + 1, end - start - 1
            while low < high:
                middle = (low + high + 1) // 2
                low, high = (middle, high) if tail_weight[middle] > threshold else (low, middle - 1)
            weight[free_edges[i]] = multipliers[start + i] * tail_weight[i + 1]
            _insert_edge(lists, free_edges[i], rows[start + i], rows[start + low])
    return column_starts, rows, multipliers, pivots


@jit_without_allocation
def _insert_edge(lists: _EdgeLists, edge: int, i: int, j: int) -> None:
    """Put the edge between i and j on the list of the node that is eliminated first."""
    earlier, later = (i, j) if lists.elimination_index[i] < lists.elimination_index[j] else (j, i)
    lists.links[edge, 0], lists.links[edge, 1] = later, lists.first_edge[earlier]
    lists.first_edge[earlier] = edge


@jit_without_allocation
def _sort_by_key(keys: FloatArray, values: Int32Array, start: int, end: int) -> None:
    """Shellsort a short slice of both arrays in place. `argsort` would allocate for every node."""
    gap = end - start
    while gap > 1:
        gap = gap // 3 if gap > 12 else 1
        for index in range(start + gap, end):
            key, value, slot = keys[index], values[index], index
            while slot - gap >= start and keys[slot - gap] > key:
                keys[slot], values[slot] = keys[slot - gap], values[slot - gap]
                slot -= gap
            keys[slot], values[slot] = key, value
