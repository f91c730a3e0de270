"""The preconditioned conjugate gradient method (PCG)."""

from collections.abc import Callable

import numpy as np

from elogit.arrays import FloatArray

type LinearOperator = Callable[[FloatArray], FloatArray]
"""A function that multiplies its argument by a fixed matrix."""

_MIN_DENOMINATOR = 1e-300


def solve_pcg(
    multiply: LinearOperator,
    preconditioner: LinearOperator,
    rhs: FloatArray,
    rtol: float,
    max_iterations: int,
) -> tuple[FloatArray, bool]:
    """Solve A x = `rhs` for a symmetric positive definite A, starting from x = 0.

    Unlike `scipy.sparse.linalg.cg`, this iterates on all right-hand sides together, and measures
    the residual in the preconditioner's norm, which does not depend on the scaling of the rows.

    Args:
        multiply: Multiplies by A, into a new array.
        preconditioner: Multiplies by an approximation of A⁻¹.
        rhs: A vector, or a matrix with one right-hand side per column.
        rtol: The factor by which the norm of each residual must fall.
        max_iterations: The maximum number of products with A.

    Returns:
        The last iterate, shaped like `rhs`, and whether every column converged.
    """
    solution, direction, residual = np.zeros(rhs.shape), np.zeros(rhs.shape), rhs.copy()
    previous_squared_norm = threshold = np.zeros(rhs.shape[1:])
    for iteration in range(max_iterations):
        preconditioned = preconditioner(residual)
        squared_norm = _dot_columns(residual, preconditioned)
        if iteration == 0:
            threshold = rtol**2 * squared_norm
        if (squared_norm <= threshold).all():
            return solution, True
        direction *= divide_or_zero(squared_norm, previous_squared_norm)
        direction += preconditioned
        product = multiply(direction)
        # A column that has converged takes no further step.
        step_size = divide_or_zero(
            squared_norm * (squared_norm > threshold), _dot_columns(direction, product)
        )
        residual -= np.multiply(step_size, product, out=product)
        solution += np.multiply(step_size, direction, out=product)
        previous_squared_norm = squared_norm
    return solution, False


def divide_or_zero(numerator: FloatArray | float, denominator: FloatArray) -> FloatArray:
    """Return the elementwise quotient, or 0 where `denominator` is not positive."""
    # Operators are several times faster on scalars than `np.divide` with a mask.
    is_positive = denominator > _MIN_DENOMINATOR
    quotient: FloatArray = numerator * is_positive / (abs(denominator) + _MIN_DENOMINATOR)
    return quotient


def _dot_columns(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return the inner products along the first axis, without starting BLAS threads."""
    products: FloatArray = np.einsum("i...,i...->...", left, right)
    return products
