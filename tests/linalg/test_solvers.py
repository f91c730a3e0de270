"""The Laplacian and its solvers, against dense linear algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sample_games import sample_pairs

from elogit.errors import ConvergenceError
from elogit.linalg import solvers
from elogit.linalg.approximate_cholesky import build_cholesky_preconditioner
from elogit.linalg.conjugate_gradient import solve_pcg
from elogit.linalg.elimination import eliminate_nodes
from elogit.linalg.laplacian import BorderedLaplacian, Laplacian
from elogit.linalg.solvers import LaplacianSolver, SchurSolver

SIZE = 300
GRAPHS = pytest.mark.parametrize("shape", ["random", "path", "star"])
ALL_FREE, ONE_COMPONENT = np.ones(SIZE, bool), np.zeros(SIZE, np.int64)
RHS = np.random.default_rng(1).normal(size=(SIZE, 3))


def build_matrices(shape):
    """Return a Laplacian, and the same matrix built densely from its incidence matrix."""
    rng, nodes = np.random.default_rng(0), np.arange(1, SIZE)
    edges = {"random": sample_pairs(rng, SIZE, 9000), "path": (nodes - 1, nodes)}
    source, target = np.array(edges.get(shape, (0 * nodes, nodes)), np.int32)
    weight, excess = rng.uniform(0.5, 2, len(source)), np.full(SIZE, 1e-4)
    incidence = np.eye(SIZE)[source] - np.eye(SIZE)[target]
    dense = (incidence.T * weight) @ incidence + np.diag(excess)
    return Laplacian(source, target, weight, excess), dense


@pytest.mark.slow
@GRAPHS
def test_products_and_conversions_match_the_dense_matrix(shape):
    matrix, dense = build_matrices(shape)
    assert_allclose(matrix @ RHS, dense @ RHS, atol=1e-10)
    assert_allclose(matrix.multiply_by_edges(RHS[:, 0].copy()), dense @ RHS[:, 0], atol=1e-10)
    restored = Laplacian.from_adjacency(matrix.to_adjacency(ALL_FREE), matrix.diagonal)
    assert_allclose(restored.to_dense(), dense)


def test_edgewise_product_keeps_a_small_excess_beside_a_large_weight():
    source, target = np.array([[0], [1]], np.int32)
    matrix = Laplacian(source, target, np.array([1e14]), np.array([1e-6, 0]))
    assert matrix.multiply_by_edges(np.ones(2)).tolist() == [1e-6, 0]


@pytest.mark.slow
@GRAPHS
def test_solver_fixes_grounded_nodes_and_switches_method_on_a_path(shape):
    matrix, dense = build_matrices(shape)
    solver = LaplacianSolver(matrix, np.arange(SIZE) > 0, ONE_COMPONENT)
    expected = np.vstack([np.zeros(3), np.linalg.solve(dense[1:, 1:], RHS[1:])])
    assert_allclose(solver.solve(RHS), expected, atol=1e-7)
    assert solver.is_ill_conditioned == (shape == "path")


@pytest.mark.slow
def test_iteration_limit_on_the_core_raises_convergence_error(monkeypatch):
    monkeypatch.setattr(solvers, "_MAX_DENSE_CORE_NODES", 0)
    matrix, dense = build_matrices("random")
    solver = LaplacianSolver(matrix, ALL_FREE, ONE_COMPONENT, is_ill_conditioned=True)
    assert_allclose(dense @ solver.solve(RHS), RHS, atol=1e-7)
    monkeypatch.setattr(solvers, "_MAX_CORE_ITERATIONS", 2)
    with pytest.raises(ConvergenceError, match="in 2 iterations"):
        solver.solve(RHS)


@pytest.mark.slow
def test_schur_solver_inverts_the_bordered_matrix():
    matrix, _ = build_matrices("random")
    bordered = BorderedLaplacian(matrix, RHS[:, :2] / 100, 100 * np.eye(2))
    solver = SchurSolver(bordered, LaplacianSolver(matrix, ALL_FREE, ONE_COMPONENT))
    rhs = np.vstack([RHS, np.ones((2, 3))])
    assert_allclose(bordered @ solver.solve(rhs), rhs, atol=1e-6)


@pytest.mark.slow
@GRAPHS
def test_selected_inversion_matches_the_dense_inverse(shape):
    matrix, dense = build_matrices(shape)
    elimination = eliminate_nodes(matrix.to_adjacency(ALL_FREE), matrix.diagonal, ALL_FREE)
    assert_allclose(elimination.compute_inverse_diagonal(), np.linalg.inv(dense).diagonal())


@GRAPHS
def test_approximate_cholesky_converges_in_few_iterations(shape):
    (matrix, dense), rhs = build_matrices(shape), RHS[:, 0].copy()
    preconditioner = build_cholesky_preconditioner(matrix)
    solution, converged = solve_pcg(matrix.multiply_by_edges, preconditioner, rhs, 1e-10, 25)
    assert converged
    assert_allclose(solution, np.linalg.solve(dense, rhs), rtol=1e-6)


def test_pcg_needs_one_iteration_per_eigenvalue_and_accepts_a_zero_column():
    diagonal, rhs = np.array([[1.0], [2], [2], [5]]), np.c_[np.ones(4), np.zeros(4)]
    solution, converged = solve_pcg(diagonal.__mul__, np.copy, rhs, 1e-12, 4)
    assert converged
    assert_allclose(solution, rhs / diagonal)
    assert not solve_pcg(diagonal.__mul__, np.copy, rhs, 1e-12, 2)[1]
