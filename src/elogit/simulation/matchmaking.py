"""Matchmaking: each K pairs the players of a lobby by its own ratings, with common variates."""

from typing import NamedTuple

import numpy as np

from elogit.arrays import FloatArray, UInt32Array
from elogit.jit import jit_without_allocation
from elogit.simd import store_vector
from elogit.simulation.metrics import (
    LANE_COUNT,
    Totals,
    accumulate_likelihood,
    add_to_vector,
    compute_update,
    load_vector,
)
from elogit.simulation.outcomes import apply_link, compute_score, compute_true_difference
from elogit.simulation.pairing import LOBBY_SIZE
from elogit.simulation.state import GameLog, OutcomeModel, log_game


class MatchmakingBuffers(NamedTuple):
    """Work buffers for one round. Each is flat, with `LANE_COUNT` entries for each item."""

    ranks: FloatArray  # By position in the lobby.
    sorted_slots: UInt32Array  # By position in the round. Positions 2i and 2i + 1 play game i.
    true_expected: FloatArray  # By game.
    differences: FloatArray  # By game: the difference in rating, and then the change of rating.


def create_matchmaking_buffers(slot_count: int) -> MatchmakingBuffers:
    """Return the buffers for a pool of `slot_count` players."""
    size = slot_count * LANE_COUNT
    ranks = np.zeros(LOBBY_SIZE * LANE_COUNT)
    return MatchmakingBuffers(ranks, np.zeros(size, np.uint32), *np.zeros((2, size // 2)))


@jit_without_allocation
def run_matchmaking_round(
    buffers: MatchmakingBuffers,
    model: OutcomeModel,
    k_values: FloatArray,
    ratings: FloatArray,
    parity: int,
    slots: UInt32Array,
    strengths: FloatArray,
    variates: FloatArray,
    round_log: GameLog,
    totals: Totals,
    is_scored: bool,
) -> None:
    """Simulate a round for one block of K values. `parity` selects who of a pair moves first.

    Each step runs over the whole round, so that it does not wait for the previous step's stores.
    """
    _, sorted_slots, true_expected, differences = buffers
    game_count, lane_count = len(slots) // 2, len(k_values)
    for start in range(0, len(slots), LOBBY_SIZE):
        lobby = slots[start : start + LOBBY_SIZE]
        _sort_lobby(ratings, lobby, buffers.ranks, sorted_slots[start * LANE_COUNT :])
    slots_a, slots_b = (
        sorted_slots[parity * LANE_COUNT :],
        sorted_slots[(1 - parity) * LANE_COUNT :],
    )
    for game in range(game_count):
        for lane in range(lane_count):
            position, index = _get_indices(game, lane)
            a, b = slots_a[position], slots_b[position]
            true_expected[index] = compute_true_difference(model, strengths, a, b)
            differences[index] = ratings[a, lane] - ratings[b, lane]
    apply_link(model.link, true_expected[: game_count * LANE_COUNT])
    ks = load_vector(k_values)
    for game in range(game_count):
        p, row = load_vector(true_expected[game * LANE_COUNT :]), differences[game * LANE_COUNT :]
        score = compute_score(p, variates[game, 0], variates[game, -1])
        change, likelihood = compute_update(ks, load_vector(row), score)
        store_vector(row, change)
        if is_scored:
            accumulate_likelihood(totals, game, likelihood)
            add_to_vector(totals["bernoulli_variance"], p * (1.0 - p))
    for game in range(game_count):
        for lane in range(lane_count):
            position, index = _get_indices(game, lane)
            ratings[slots_a[position], lane] += differences[index]
            ratings[slots_b[position], lane] -= differences[index]
        if len(round_log):
            position, index = _get_indices(game, 0)
            first_p = true_expected[index]
            first_score = compute_score(first_p, variates[game, 0], variates[game, -1])
            log_game(round_log, game, slots_a[position], slots_b[position], first_p, first_score)


@jit_without_allocation
def _get_indices(game: int, lane: int) -> tuple[np.uint64, np.uint64]:
    """Return the flat indices of a game's lane, in the buffers by position and by game."""
    return np.uint64(2 * game * LANE_COUNT + lane), np.uint64(game * LANE_COUNT + lane)


@jit_without_allocation
def _sort_lobby(
    ratings: FloatArray, lobby: UInt32Array, ranks: FloatArray, sorted_slots: UInt32Array
) -> None:
    """Write the lobby's slots in order of rating, in each lane, by a branchless rank sort.

    Of two equal ratings, the one that is later in the lobby ranks higher.
    """
    for i in range(len(lobby)):
        for lane in range(LANE_COUNT):
            ranks[i * LANE_COUNT + lane] = i
    for i in range(len(lobby)):
        rating, rank = load_vector(ratings[lobby[i]]), load_vector(ranks[i * LANE_COUNT :])
        for j in range(i + 1, len(lobby)):
            is_inverted = rating > load_vector(ratings[lobby[j]])
            rank += is_inverted
            add_to_vector(ranks[j * LANE_COUNT :], 0.0 - is_inverted)
        store_vector(ranks[i * LANE_COUNT :], rank)
    for i in range(len(lobby)):
        slot = lobby[i]
        for lane in range(LANE_COUNT):
            position = np.int32(ranks[i * LANE_COUNT + lane]) * LANE_COUNT + lane
            sorted_slots[np.uint64(position)] = slot
