"""The maximum a posteriori (MAP) trajectories of ratings that follow independent random walks.

A *node* is one player at one time. The posterior precision is a Laplacian on the nodes, with an
edge for each game and an edge between a player's consecutive nodes. Ratings here are in points
from the prior mean.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from elogit.arrays import FloatArray, Int32Array
from elogit.errors import ConvergenceError
from elogit.games.table import Games
from elogit.games.time_axis import get_game_times
from elogit.jit import jit, jit_without_allocation
from elogit.linalg.approximate_cholesky import build_cholesky_preconditioner
from elogit.linalg.conjugate_gradient import solve_pcg
from elogit.linalg.laplacian import Laplacian
from elogit.models.base import build_game_arrays
from elogit.models.smoothers.preconditioner import (
    CoarseCorrection,
    TridiagonalFactor,
    build_coarse_correction,
)
from elogit.scale import LOGITS_PER_POINT

MAX_ITERATIONS = 100

# Step sizes, in points.
_INEXACT_STEP_TOLERANCE = 1e-6
_EXACT_STEP_TOLERANCE = 3e-3  # An exact Newton step of s leaves an error of LOGITS_PER_POINT × s².
_TIGHT_SOLVE_THRESHOLD = 1.0

_LOOSE_RTOL, _TIGHT_RTOL = 1e-2, 1e-9
_MAX_LOOSE_PCG_ITERATIONS, _MAX_TIGHT_PCG_ITERATIONS = 15, 45
_MAX_CHOLESKY_PCG_ITERATIONS = 20
_MAX_LOGIT = 700.0  # Keeps the odds finite.
_MIN_TRANSITION_VARIANCE = 1e-14  # In points squared. A smaller one needs no new node.


@dataclass(frozen=True, eq=False)
class StateSpaceModel:
    """The games as observations of nodes, which are numbered in order of time.

    Attributes:
        game_nodes: The nodes of each game's two players, shaped (2, games).
        score: The first player's score in each game.
        advantage: The first player's advantage in each game, in points.
        weight: Each game's weight.
        player: Each node's player.
        time: Each node's time.
        previous_node: The same player's previous node, or -1.
        transition_variance: The prior variance of each node, given any previous one.
    """

    game_nodes: Int32Array
    score: FloatArray
    advantage: FloatArray
    weight: FloatArray
    player: Int32Array
    time: FloatArray
    previous_node: Int32Array
    transition_variance: FloatArray

    @cached_property
    def prior_precision(self) -> Laplacian:
        """The precision matrix of the random walks."""
        previous, variance = self.previous_node, self.transition_variance
        later = np.flatnonzero(previous >= 0).astype(np.int32)
        initial_precision = np.where(previous < 0, 1 / variance, 0.0)
        return Laplacian(previous[later], later, 1 / variance[later], initial_precision)

    def compute_differences(self, ratings: FloatArray) -> FloatArray:
        """Return the first player's rating minus the second's in each game."""
        ratings_a, ratings_b = ratings.take(self.game_nodes)
        differences: FloatArray = ratings_a - ratings_b
        return differences

    def compute_negative_log_posterior(self, ratings: FloatArray) -> float:
        """Return the objective, up to a constant."""
        logits = LOGITS_PER_POINT * (self.compute_differences(ratings) + self.advantage)
        softplus = np.maximum(logits, 0) + np.log(1 + np.exp(-np.abs(logits)))
        log_loss = self.weight * (softplus - self.score * logits)
        penalty = (ratings * self.prior_precision.multiply_by_edges(ratings)).sum() / 2
        return float(log_loss.sum() + penalty)

    def sum_by_node(self, values_a: FloatArray, values_b: FloatArray) -> FloatArray:
        """Add each game's `values_a` to its first player's node and `values_b` to its second's."""
        return _sum_by_node(self.game_nodes, values_a, values_b, len(self.player))

    def factorize_blocks(self, game_information: FloatArray) -> TridiagonalFactor:
        """Factorize each player's block of the posterior precision."""
        node_precision = self.sum_by_node(game_information, game_information)
        node_precision += self.prior_precision.diagonal_excess
        return TridiagonalFactor.factorize(
            self.previous_node, self.transition_variance, node_precision
        )


@dataclass(frozen=True, eq=False)
class Posterior:
    """The Laplace approximation to the posterior of the nodes.

    Attributes:
        model: The model.
        mode: The MAP rating of each node.
        precision: The negative Hessian of the log posterior at the mode.
        game_information: The weights of the games' edges in `precision`.
    """

    model: StateSpaceModel
    mode: FloatArray
    precision: Laplacian
    game_information: FloatArray


def build_state_space_model(
    games: Games, drift: float, spread: float, advantage: float
) -> StateSpaceModel:
    """Give each player a node for every time at which they played, or one node if `drift` is 0."""
    a, b, score, game_advantage, weight = build_game_arrays(games, advantage)
    game_nodes, player, time, previous_node, transition_variance = _assign_nodes(
        a, b, get_game_times(games), len(games.players), drift
    )
    transition_variance[previous_node < 0] = spread**2
    return StateSpaceModel(
        game_nodes, score, game_advantage, weight, player, time, previous_node, transition_variance
    )


def fit_map_trajectories(model: StateSpaceModel) -> Posterior:
    """Maximize the posterior by the Newton–CG method, to 1e-6 points.

    PCG uses the two-level preconditioner until that converges too slowly, and then an approximate
    Cholesky factorization.

    Raises:
        ConvergenceError: If `MAX_ITERATIONS` Newton iterations are not enough.
    """
    prior, (nodes_a, nodes_b) = model.prior_precision, model.game_nodes
    source, target = np.append(nodes_a, prior.source), np.append(nodes_b, prior.target)
    weights = np.append(np.empty(len(nodes_a)), prior.weight)
    information = weights[: len(nodes_a)]
    observations = model.game_nodes, model.score, model.advantage, model.weight
    coarse_correction = build_coarse_correction(prior, model.time)
    ratings, cholesky = _compute_initial_ratings(model), None
    is_well_conditioned, is_near_mode = True, False
    for _ in range(MAX_ITERATIONS):
        gradient = prior.multiply_by_edges(-ratings)
        _linearize_games(*observations, ratings, gradient, information)
        precision = Laplacian(source, target, weights, prior.diagonal_excess)
        if is_well_conditioned:
            blocks = model.factorize_blocks(information)
            step, converged = _solve_two_level(
                precision, blocks, coarse_correction, gradient, is_tight=is_near_mode
            )
            is_well_conditioned = converged
            # A loose solve can miss the slow mode across a bottleneck, so it is never the last.
            tolerance = _EXACT_STEP_TOLERANCE if is_near_mode else 0.0
        else:
            cholesky = cholesky or build_cholesky_preconditioner(precision)
            multiply, max_iterations = precision.multiply_by_edges, _MAX_CHOLESKY_PCG_ITERATIONS
            step, converged = solve_pcg(multiply, cholesky, gradient, _LOOSE_RTOL, max_iterations)
            if not converged:  # The factorization is of a Hessian that is now too different.
                cholesky = None
            tolerance = _INEXACT_STEP_TOLERANCE
        step_norm = np.abs(step).max()
        if converged and step_norm < tolerance:
            return Posterior(model, ratings + step, precision, information)
        is_near_mode = step_norm < _TIGHT_SOLVE_THRESHOLD
        ratings = ratings + _backtrack_step(model, ratings, step)
    raise ConvergenceError(
        f"whole_history did not converge in {MAX_ITERATIONS} Newton iterations. Reduce spread or "
        "drift, or use less extreme weights."
    )


def _compute_initial_ratings(model: StateSpaceModel) -> FloatArray:
    """Return constant trajectories at the mode without drift, which has far fewer nodes."""
    is_debut = model.previous_node < 0
    if is_debut.all():
        return np.zeros(len(is_debut))
    debut_nodes = np.empty(model.player.max() + 1, np.int32)
    debut_nodes[model.player[is_debut]] = np.arange(np.count_nonzero(is_debut))
    static_nodes = debut_nodes.take(model.player)
    node_fields = "player", "time", "previous_node", "transition_variance"
    fields = {name: getattr(model, name)[is_debut] for name in node_fields}
    static_model = replace(model, game_nodes=static_nodes.take(model.game_nodes), **fields)
    return fit_map_trajectories(static_model).mode.take(static_nodes)


def _solve_two_level(
    precision: Laplacian,
    blocks: TridiagonalFactor,
    coarse_correction: CoarseCorrection,
    gradient: FloatArray,
    *,
    is_tight: bool,
) -> tuple[FloatArray, bool]:
    """Return the Newton step by PCG with the additive two-level preconditioner, and convergence."""
    return solve_pcg(
        precision.multiply_by_edges,
        lambda residual: coarse_correction(residual, blocks.solve(residual)),
        gradient,
        _TIGHT_RTOL if is_tight else _LOOSE_RTOL,
        _MAX_TIGHT_PCG_ITERATIONS if is_tight else _MAX_LOOSE_PCG_ITERATIONS,
    )


def _backtrack_step(model: StateSpaceModel, ratings: FloatArray, step: FloatArray) -> FloatArray:
    """Halve `step` until the objective falls, as it must if no game changes by over one logit."""
    objective = model.compute_negative_log_posterior
    max_logit_change = LOGITS_PER_POINT * np.abs(model.compute_differences(step)).max()
    while max_logit_change > 1 and objective(ratings + step) > objective(ratings):
        step, max_logit_change = step / 2, max_logit_change / 2
    return step


@jit_without_allocation
def _linearize_games(
    game_nodes: Int32Array,
    score: FloatArray,
    advantage: FloatArray,
    weight: FloatArray,
    ratings: FloatArray,
    gradient: FloatArray,
    information: FloatArray,
) -> None:
    """Add the log likelihood's gradient to `gradient`, and write each game's `information`."""
    for game in range(len(score)):
        a, b = np.uint32(game_nodes[0, game]), np.uint32(game_nodes[1, game])
        logit = LOGITS_PER_POINT * (ratings[a] - ratings[b] + advantage[game])
        odds = math.exp(min(max(logit, -_MAX_LOGIT), _MAX_LOGIT))
        expected_b = 1 / (1 + odds)
        expected_a, scaled_weight = odds * expected_b, LOGITS_PER_POINT * weight[game]
        term = scaled_weight * (score[game] * expected_b - (1 - score[game]) * expected_a)
        gradient[a] += term
        gradient[b] -= term
        information[game] = scaled_weight * LOGITS_PER_POINT * expected_a * expected_b


@jit
def _sum_by_node(
    game_nodes: Int32Array, values_a: FloatArray, values_b: FloatArray, node_count: int
) -> FloatArray:
    totals = np.zeros(node_count)
    for game in range(len(values_a)):
        totals[np.uint32(game_nodes[0, game])] += values_a[game]
        totals[np.uint32(game_nodes[1, game])] += values_b[game]
    return totals


@jit
def _assign_nodes(
    a: Int32Array, b: Int32Array, game_times: FloatArray, player_count: int, drift: float
) -> tuple[Int32Array, Int32Array, FloatArray, Int32Array, FloatArray]:
    """Return `game_nodes`, then each node's player, time, previous node and transition variance."""
    game_nodes, latest_node = np.empty((2, len(a)), np.int32), np.full(player_count, -1, np.int32)
    players, previous_nodes = np.empty(2 * len(a), np.int32), np.empty(2 * len(a), np.int32)
    times, variances = np.empty(2 * len(a)), np.empty(2 * len(a))
    count = 0
    for game in range(len(a)):
        for side, player in enumerate((a[game], b[game])):
            previous = latest_node[player]
            variance = np.inf if previous < 0 else drift**2 * (game_times[game] - times[previous])
            if variance > _MIN_TRANSITION_VARIANCE:
                players[count], previous_nodes[count] = player, previous
                times[count], variances[count] = game_times[game], variance
                latest_node[player] = count
                count += 1
            game_nodes[side, game] = latest_node[player]
    return game_nodes, players[:count], times[:count], previous_nodes[:count], variances[:count]
