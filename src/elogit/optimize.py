"""A bound-constrained trust-region optimizer for hyperparameters.

Gradients are forward differences. When the loss is the log loss of forecasts, the same evaluations
give the Jacobian of the forecasts, and so the Gauss-Newton (Fisher scoring) approximation of the
Hessian. Damped BFGS updates correct that approximation. After convergence, a coordinate search
tries the directions in which the loss is flat or discontinuous, and restarts from any improvement.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from elogit.arrays import FloatArray
from elogit.hyperparameters import Setting
from elogit.scoring import compute_mean_log_loss

_MAX_RESTARTS = 6
_MAX_ITERATIONS = 60

# Lengths, in transformed coordinates.
_FINITE_DIFFERENCE_STEP = 1e-3
_MAX_TRUST_RADIUS = 2.0
_NONSMOOTH_TRUST_RADIUS = 0.05
_BOUNDARY_TOLERANCE = 1e-3

_RELATIVE_TOLERANCE = 1e-6
_GAUSS_NEWTON_TOLERANCE = 20 * _RELATIVE_TOLERANCE
"""A Gauss-Newton step with this predicted relative reduction ends within `_RELATIVE_TOLERANCE`."""
_FLAT_CURVATURE = 1e-3
"""A coordinate is flat if a unit step has a smaller predicted relative increase in the loss."""


class ScoredForecasts(NamedTuple):
    """Observed and expected scores. The optimizer minimizes their mean log loss."""

    score: FloatArray
    expected: FloatArray


type LossFunction = Callable[[Mapping[str, float]], float | ScoredForecasts]


@dataclass(frozen=True)
class TuningResult:
    """The optimum that a search found.

    Attributes:
        settings: The hyperparameters' values, by name.
        log_loss: The training loss at those values, without the prior's penalty.
        boundary: The names of the hyperparameters that ended at a bound.
    """

    settings: Mapping[str, float]
    log_loss: float
    boundary: tuple[str, ...]


class _Iterate(NamedTuple):
    x: FloatArray
    loss: float
    penalized_loss: float
    forecasts: ScoredForecasts | None


class _Objective:
    """The penalized loss as a function of the transformed coordinates x = asinh(value / unit)."""

    def __init__(
        self, loss: LossFunction, settings: Sequence[Setting], game_count: int | None
    ) -> None:
        self.loss = loss
        self.names = [setting.name for setting in settings]
        rows = [(s.low, s.high, s.first, s.unit, s.pull) for s in settings]
        self.low, self.high, first, self.unit, pull = np.array(rows, np.float64).reshape(-1, 5).T
        self.lower_bound, self.upper_bound = self.transform(self.low), self.transform(self.high)
        self.prior_mean = self.transform(first)
        self.prior_precision = pull / game_count if game_count else np.zeros_like(pull)

    def transform(self, values: FloatArray) -> FloatArray:
        return np.arcsinh(values / self.unit)

    def to_settings(self, x: FloatArray) -> dict[str, float]:
        values = np.clip(self.unit * np.sinh(x), self.low, self.high)
        return dict(zip(self.names, values.tolist(), strict=True))

    def evaluate(self, x: FloatArray) -> _Iterate:
        x = np.clip(x, self.lower_bound, self.upper_bound)
        output = self.loss(self.to_settings(x))
        forecasts = output if isinstance(output, ScoredForecasts) else None
        loss = compute_mean_log_loss(*output) if isinstance(output, ScoredForecasts) else output
        penalty = float(self.prior_precision @ (x - self.prior_mean) ** 2) / 2
        return _Iterate(x, loss, loss + penalty, forecasts)

    def differentiate(self, iterate: _Iterate) -> tuple[FloatArray, FloatArray]:
        """Return the gradient, and a positive definite approximation of the Hessian."""
        exceeds_bound = iterate.x + _FINITE_DIFFERENCE_STEP > self.upper_bound
        steps = np.where(exceeds_bound, -_FINITE_DIFFERENCE_STEP, _FINITE_DIFFERENCE_STEP)
        outputs: list[Any] = [self.loss(self.to_settings(x)) for x in iterate.x + np.diag(steps)]
        if iterate.forecasts is None:
            gradient = (np.array(outputs) - iterate.loss) / steps
            hessian = np.eye(len(gradient)) * iterate.loss / 100
        else:
            score, expected = iterate.forecasts
            weights = 1 / np.sqrt(len(score) * np.maximum(expected * (1 - expected), 1e-15))
            differences = np.array([(output.expected - expected) * weights for output in outputs])
            jacobian = differences / steps[:, None]
            # Unlike BLAS, einsum sums in the same order on any number of threads.
            gradient = np.einsum("in,n", jacobian, (expected - score) * weights)
            hessian = np.einsum("in,jn", jacobian, jacobian)
        hessian += np.diag(self.prior_precision + 1e-9 * iterate.loss)
        return gradient + self.prior_precision * (iterate.x - self.prior_mean), hessian


def minimize_loss(
    loss: LossFunction,
    settings: Sequence[Setting],
    game_count: int | None = None,
    start: Mapping[str, float] | None = None,
) -> TuningResult:
    """Find a local minimum of a positive loss within the hyperparameters' bounds.

    Args:
        loss: Maps values by name to a number or, for far fewer evaluations, to `ScoredForecasts`.
        settings: The hyperparameters.
        game_count: The number of games of which the loss is a mean. With it, the result is the
            maximum a posteriori estimate under the settings' priors. Without it, they are ignored.
        start: Initial values by name, in place of the settings' `first`.

    Returns:
        The values at the minimum, the loss there, and which values are at a bound.
    """
    objective = _Objective(loss, settings, game_count)
    initial = np.array([(start or {}).get(setting.name, setting.first) for setting in settings])
    best = objective.evaluate(objective.transform(initial))
    for _ in range(_MAX_RESTARTS if settings else 0):
        minimum, probe_steps = _run_trust_region(objective, best)
        probes = np.clip(
            minimum.x + np.vstack([probe_steps, -probe_steps]),
            objective.lower_bound,
            objective.upper_bound,
        )
        candidates = (
            objective.evaluate(x) for x in np.unique(probes, axis=0) if any(x != minimum.x)
        )
        best = min(chain([minimum], candidates), key=lambda iterate: iterate.penalized_loss)
        if best.penalized_loss >= minimum.penalized_loss * (1 - 3 * _RELATIVE_TOLERANCE):
            break
    slacks = np.minimum(best.x - objective.lower_bound, objective.upper_bound - best.x)
    boundary = tuple(
        name
        for name, slack in zip(objective.names, slacks, strict=True)
        if slack < _BOUNDARY_TOLERANCE
    )
    return TuningResult(objective.to_settings(best.x), best.loss, boundary)


def _run_trust_region(objective: _Objective, iterate: _Iterate) -> tuple[_Iterate, FloatArray]:
    """Return a local minimum, and the coordinate steps from it that might still reduce the loss.

    Each flat coordinate gets a unit step. A coordinate in which the loss is piecewise constant, as
    with rounding or a threshold, gets a shorter step too.
    """
    history_length, tolerance = (
        (1, _GAUSS_NEWTON_TOLERANCE)
        if iterate.forecasts
        else (_MAX_ITERATIONS, _RELATIVE_TOLERANCE / 10)
    )
    radius, points, gradients = _MAX_TRUST_RADIUS, list[FloatArray](), list[FloatArray]()
    for _ in range(_MAX_ITERATIONS):
        gradient, initial_hessian = objective.differentiate(iterate)
        points = [*points[-history_length:], iterate.x]
        gradients = [*gradients[-history_length:], gradient]
        hessian = initial_hessian
        for secant in zip(np.diff(points, axis=0), np.diff(gradients, axis=0), strict=True):
            hessian = _update_damped_bfgs(hessian, *secant)
        while True:
            lower = np.maximum(objective.lower_bound - iterate.x, -radius)
            upper = np.minimum(objective.upper_bound - iterate.x, radius)
            step = _solve_box_quadratic(gradient, hessian, lower, upper) * (gradient != 0)
            predicted_reduction = -(gradient + hessian @ step / 2) @ step
            trial = objective.evaluate(iterate.x + step)
            reduction = iterate.penalized_loss - trial.penalized_loss
            step_length = float(np.abs(step).max())
            has_converged = not predicted_reduction > tolerance * iterate.penalized_loss
            if reduction > 0 or has_converged:
                break
            radius = step_length / 3
        iterate = trial if reduction > 0 else iterate
        if has_converged:
            break
        if reduction < predicted_reduction / 4:
            radius = step_length / 2
        else:
            radius = min(max(radius, 2 * step_length), _MAX_TRUST_RADIUS)
    is_nonsmooth = (gradient == 0) | (radius < _NONSMOOTH_TRUST_RADIUS)
    is_flat = np.diag(initial_hessian) / 2 < _FLAT_CURVATURE * iterate.penalized_loss
    is_probed = is_flat | is_nonsmooth | (iterate.forecasts is None)
    axes = np.eye(len(gradient))
    return iterate, np.vstack([axes[is_probed], axes[is_nonsmooth] / 3])


def _update_damped_bfgs(
    hessian: FloatArray, step: FloatArray, gradient_change: FloatArray
) -> FloatArray:
    """Return the BFGS update, with Powell's damping to keep it positive definite."""
    predicted_change = hessian @ step
    curvature = step @ predicted_change
    if step @ gradient_change < curvature / 5:
        excess = (gradient_change - predicted_change) * 0.8 * curvature
        gradient_change = predicted_change + excess / (curvature - step @ gradient_change)
    return (
        hessian
        + np.outer(gradient_change, gradient_change) / (step @ gradient_change)
        - np.outer(predicted_change, predicted_change) / curvature
    )


def _solve_box_quadratic(
    gradient: FloatArray, hessian: FloatArray, lower: FloatArray, upper: FloatArray
) -> FloatArray:
    """Minimize the quadratic model within the bounds, as a bounded least-squares problem."""
    eigenvalues, eigenvectors = np.linalg.eigh(hessian)
    roots = np.sqrt(np.maximum(eigenvalues, 1e-12 * eigenvalues[-1]))
    rhs = -gradient @ eigenvectors / roots
    step: FloatArray = eigenvectors @ (rhs / roots)
    if (step < lower).any() or (step > upper).any():
        step = lsq_linear((eigenvectors * roots).T, rhs, (lower, upper), "bvls", tol=1e-14).x
    return step
