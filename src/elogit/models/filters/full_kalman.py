"""A Kalman filter for the dynamic Bradley–Terry model, with the full covariance matrix."""

import math
from typing import NamedTuple, override

import numpy as np
import pandas as pd

from elogit.arrays import FloatArray, Int32Array, make_readonly
from elogit.errors import InvalidDataError
from elogit.games.prediction_request import PredictionRequest
from elogit.games.table import GamesLike
from elogit.games.time_axis import get_game_times
from elogit.jit import jit_without_allocation
from elogit.models.base import GameArrays
from elogit.models.filters.covariance import (
    UPDATE_RANK,
    allocate_covariance,
    flush_updates,
    get_stored_covariance,
)
from elogit.models.filters.gaussian import (
    add_entry_offsets,
    compute_entry_offset,
    compute_logistic_update,
    compute_marginal_score,
)
from elogit.models.filters.kalman import (
    add_process_variance,
    compute_idle_variance,
    compute_process_factor,
    compute_process_variance,
)
from elogit.models.filters.runner import FilterEstimator, FilterOutput
from elogit.models.registry import FULL_KALMAN
from elogit.models.results import Run
from elogit.models.resumable import Checkpoint
from elogit.models.validation import Drift, PerPlayer

MAX_PLAYERS = 2_000
MAX_OPERATION_COUNT = 10**11
"""The largest games × players² in one pass."""


def full_kalman(
    games: GamesLike,
    drift: Drift = FULL_KALMAN.defaults["drift"],
    spread: PerPlayer = FULL_KALMAN.defaults["spread"],
    *,
    entry: float = FULL_KALMAN.defaults["entry"],
    start: PerPlayer = FULL_KALMAN.defaults["start"],
    advantage: float | bool = FULL_KALMAN.defaults["advantage"],
) -> Run:
    """Rate games by the Kalman filter of `kalman`, keeping the covariance of every two players.

    A result moves every player who is correlated with either side: when a team beats one from
    another continent, its neighbours rise too. Each game costs time proportional to players².

    Args:
        games: The games, in the order of play.
        drift: The process noise: the standard deviation of a strength's change over a day, or a
            round, in points. The result of `estimate_drift` is accepted too.
        spread: A new player's prior standard deviation in points, or values by name.
        entry: Points added to the initial rating of a newcomer whose first opponent has played ten
            games.
        start: The initial rating in points, or initial ratings by name.
        advantage: Points added to the first player, off neutral ground. True fits them.

    Returns:
        The ratings and predictions. A deviation is that of the rating minus the mean rating.

    Raises:
        ElogitError: If there are over 2,000 players or games × players² exceeds 10¹¹, and in the
            cases of `kalman`.
    """
    return FullKalmanFilter.run(
        games, drift=drift, spread=spread, entry=entry, start=start, advantage=advantage
    )


class FullKalmanState(NamedTuple):
    """The joint posterior.

    Players have slots in order of first appearance, which confines an update to the leading block
    of the covariance. Only `slot` is indexed by player; the other arrays are indexed by slot.

    Attributes:
        slot: Each player's slot.
        rating: The posterior mean.
        last_time: The time of the last game, or infinity before the first.
        game_count: The number of games played. It is kept only if `entry` is not 0.
        covariance: The lower triangle of the posterior covariance.
        pending: The buffer of delayed downdates. It is 0 between passes.
    """

    slot: Int32Array
    rating: FloatArray
    last_time: FloatArray
    game_count: FloatArray
    covariance: FloatArray
    pending: FloatArray


class FullKalmanFilter(FilterEstimator[FullKalmanState]):
    """The estimator behind `full_kalman`."""

    spec = FULL_KALMAN
    history_columns = ("rating", "deviation", "k")
    shared_fields = ("rating", "last_time", "game_count", "covariance", "pending")

    @override
    def initialize_state(self) -> FullKalmanState:
        player_count, game_count = len(self.games.players), self.first_row + len(self.games)
        if player_count > MAX_PLAYERS or game_count * player_count**2 > MAX_OPERATION_COUNT:
            raise InvalidDataError(
                f"The full Kalman filter takes at most {MAX_PLAYERS:,} players, and games × "
                f"players² up to {MAX_OPERATION_COUNT:.0e}; here are {game_count:,} games among "
                f"{player_count:,}. Use kalman."
            )
        covariance, pending = allocate_covariance(self.expand_setting("spread") ** 2)
        return FullKalmanState(
            slot=np.arange(player_count, dtype=np.int32),
            rating=self.expand_setting("start"),
            last_time=self.fill_by_player(np.inf),
            game_count=self.fill_by_player(0.0),
            covariance=covariance,
            pending=pending,
        )

    @override
    def restore_state(self, state: FullKalmanState, checkpoint: Checkpoint) -> None:
        new_players = np.delete(state.slot, self.get_checkpoint_indices(checkpoint))
        new_slots = np.arange(len(checkpoint.players), len(state.slot))
        state.slot[new_players], state.rating[new_slots] = new_slots, state.rating[new_players]
        state.covariance[new_slots, new_slots] = state.covariance[new_players, new_players]
        super().restore_state(state, checkpoint)

    @override
    def advance(self, state: FullKalmanState, rows: slice, output: FilterOutput) -> None:
        games, times = self.slice_games(rows), get_game_times(self.games)[rows]
        active_count = _count_active_players(state)
        _assign_slots(state, games, active_count)
        games = games._replace(a=state.slot[games.a], b=state.slot[games.b])
        if entry := self.settings["entry"]:
            # With the types that `slice_games` gives, the kernel is not compiled a second time.
            a, b = (make_readonly(side.view(np.uint32)) for side in (games.a, games.b))
            add_entry_offsets(None, a, b, entry, state.rating, state.game_count)
        row_means = np.empty(len(state.slot))
        _filter_games(state, games, times, self.settings["drift"], active_count, row_means, output)

    @override
    def compute_estimates(self, state: FullKalmanState) -> dict[str, FloatArray]:
        covariance, active_count = state.covariance.copy(), _count_active_players(state)
        idle_variance = compute_idle_variance(self.settings["drift"], state.last_time)
        variance = covariance.diagonal() + idle_variance
        np.fill_diagonal(covariance, variance)
        row_means = np.empty(active_count)
        grand_mean = _compute_covariance_means(covariance, active_count, row_means)
        variance[:active_count] = variance[:active_count] - 2 * row_means + grand_mean
        deviation = np.sqrt(np.maximum(variance, 0.0))
        return {"rating": state.rating[state.slot], "deviation": deviation[state.slot]}

    @override
    def predict_scores(self, state: FullKalmanState, request: PredictionRequest) -> FloatArray:
        slot = state.slot.astype(np.int64)
        request = request._replace(a=slot[request.a], b=slot[request.b])
        difference = self.compute_differences(state.rating, request)
        difference += compute_entry_offset(state.game_count, request, self.settings["entry"])
        j, i = np.sort([request.a, request.b], axis=0)
        variance = state.covariance[i, i] + state.covariance[j, j] - 2 * state.covariance[i, j]
        variance = add_process_variance(variance, self.settings["drift"], state.last_time, request)
        return compute_marginal_score(difference, variance)


def _count_active_players(state: FullKalmanState) -> int:
    """Return the number of players who have played. They have the first slots."""
    return int(np.isfinite(state.last_time).sum())


def _assign_slots(state: FullKalmanState, games: GameArrays, active_count: int) -> None:
    """Reorder the players who have not played, whose block is diagonal, by first appearance."""
    appearances = state.slot[np.column_stack([games.a, games.b]).ravel()]
    old_slots = pd.unique(np.r_[:active_count, appearances, : len(state.slot)])
    state.slot[:] = np.argsort(old_slots)[state.slot]
    state.rating[:] = state.rating[old_slots]
    np.fill_diagonal(state.covariance, state.covariance.diagonal()[old_slots])


@jit_without_allocation
def _filter_games(
    state: FullKalmanState,
    games: GameArrays,
    times: FloatArray,
    drift: float,
    active_count: int,
    row_means: FloatArray,
    output: FilterOutput,
) -> None:
    for game in range(len(games.a)):
        i, j, pending_count = games.a[game], games.b[game], game % UPDATE_RANK
        active_count = max(active_count, i + 1, j + 1)
        cross_covariance = state.pending[pending_count]
        _compute_cross_covariance(state, i, j, active_count, pending_count, cross_covariance)
        variance = _predict_covariance(state, i, j, times[game], drift, cross_covariance)
        difference = state.rating[i] - state.rating[j] + games.advantage[game]
        expected, gain, curvature = compute_logistic_update(
            difference, variance, games.weight[game]
        )
        output.predictions[game], innovation = expected, games.score[game] - expected
        k_a, k_b = cross_covariance[i] * gain, -cross_covariance[j] * gain
        _update_state(state, active_count, cross_covariance, gain * innovation, curvature)
        if pending_count == UPDATE_RANK - 1 or len(output.rating) or game == len(games.a) - 1:
            flush_updates(state.covariance, state.pending, active_count)
        if len(output.rating):
            grand_mean = _compute_covariance_means(state.covariance, active_count, row_means)
            for side, slot, k in ((0, i, k_a), (1, j, k_b)):
                centred_variance = state.covariance[slot, slot] - 2 * row_means[slot] + grand_mean
                output.rating[game, side] = state.rating[slot]
                output.deviation[game, side] = math.sqrt(max(centred_variance, 0.0))
                output.k[game, side] = k


@jit_without_allocation
def _compute_cross_covariance(
    state: FullKalmanState, i: int, j: int, active_count: int, pending_count: int, out: FloatArray
) -> None:
    """Write P h to `out`, where h = eᵢ − eⱼ: each rating's covariance with the difference."""
    lower, pending = state.covariance, state.pending
    for slot in range(active_count):
        out[slot] = get_stored_covariance(lower, i, slot) - get_stored_covariance(lower, j, slot)
    for index in range(pending_count):
        projection = pending[index, i] - pending[index, j]
        for slot in range(active_count):
            out[slot] -= projection * pending[index, slot]


@jit_without_allocation
def _predict_covariance(
    state: FullKalmanState, i: int, j: int, time: float, drift: float, cross_covariance: FloatArray
) -> float:
    """Predict step: P += Q for both players, in P and in P h. Returns hᵀ P h."""
    process_a = compute_process_variance(drift, time - state.last_time[i])
    process_b = compute_process_variance(drift, time - state.last_time[j])
    factor = compute_process_factor(
        cross_covariance[i] - cross_covariance[j], process_a + process_b
    )
    process_a, process_b = factor * process_a, factor * process_b
    state.last_time[i] = state.last_time[j] = time
    state.covariance[i, i] += process_a
    state.covariance[j, j] += process_b
    cross_covariance[i] += process_a
    cross_covariance[j] -= process_b
    variance: float = cross_covariance[i] - cross_covariance[j]
    return variance


@jit_without_allocation
def _update_state(
    state: FullKalmanState,
    active_count: int,
    cross_covariance: FloatArray,
    scaled_innovation: float,
    curvature: float,
) -> None:
    """Update step: μ += P h × gain × (S − E), and P −= (P h)(P h)ᵀ × curvature.

    `cross_covariance` is a row of `state.pending`, so scaling it queues the downdate.
    """
    root_curvature = math.sqrt(curvature)
    for slot in range(active_count):
        state.rating[slot] += cross_covariance[slot] * scaled_innovation
        cross_covariance[slot] *= root_curvature


@jit_without_allocation
def _compute_covariance_means(lower: FloatArray, size: int, row_means: FloatArray) -> float:
    """Write each rating's covariance with the mean rating, and return that mean's variance."""
    grand_mean = 0.0
    for i in range(size):
        row_means[i] = 0.0
        for j in range(size):
            row_means[i] += get_stored_covariance(lower, i, j)
        row_means[i] /= size
        grand_mean += row_means[i] / size
    return grand_mean
