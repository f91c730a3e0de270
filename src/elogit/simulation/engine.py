"""The compiled kernel: Elo for a grid of K values in one pass over a block of rounds."""

from elogit.arrays import FloatArray, IntArray, UInt32Array
from elogit.jit import jit_without_allocation
from elogit.scale import MEAN_RATING
from elogit.simd import store_vector
from elogit.simulation.matchmaking import MatchmakingBuffers, run_matchmaking_round
from elogit.simulation.metrics import (
    LANE_COUNT,
    Totals,
    accumulate_likelihood,
    accumulate_rating_errors,
    accumulate_replicate_variance,
    add_to_vector,
    compute_update,
    load_vector,
)
from elogit.simulation.outcomes import apply_link, compute_score, compute_true_difference
from elogit.simulation.pairing import SWISS, pair_players
from elogit.simulation.state import GameLog, RoundBlock, SeasonState, log_game


@jit_without_allocation
def run_block(
    state: SeasonState,
    block: RoundBlock,
    outcome_variates: FloatArray,
    game_log: GameLog,
    matchmaking: MatchmakingBuffers | None,
) -> int:
    """Simulate a block of rounds, updating `state` in place.

    Args:
        state: The season so far.
        block: The block's strengths and schedule.
        outcome_variates: From `sample_outcome_variates`, by replication, round and game.
        game_log: Unless it has no columns, receives the games. It requires a single K.
        matchmaking: None for any other pairing. numba then omits matchmaking's code.

    Returns:
        The number of games after the burn-in, in the first replication.
    """
    scored_count = 0
    for row in range(len(block.strengths)):
        round_index, strengths = block.first_round + row, block.strengths[row]
        for slot in range(len(strengths) if state.has_turnover else 0):
            if block.is_newcomer[row, slot]:
                _reset_ratings(state, slot)
        for replication in range(len(state.ratings)):
            groups, variates = state.groups[replication], outcome_variates[replication, row]
            game_count = pair_players(
                state.pairing,
                round_index,
                block.shuffle_variates[row],
                block.is_present[row],
                groups,
                state.paired_slots,
            )
            slots, round_log = state.paired_slots[: 2 * game_count], game_log[row]
            is_scored = replication == 0 and round_index >= state.first_scored
            scored_count += is_scored * game_count
            parity, bernoulli_variance = round_index % 2, 0.0
            if matchmaking is None:
                bernoulli_variance = _sample_scores(
                    state, parity, slots, groups, strengths, variates, round_log
                )
            for k_block in range(len(state.ks)):
                ks, ratings = state.ks[k_block], state.ratings[replication, k_block]
                totals = state.totals[k_block]
                if matchmaking is None:
                    _rate_games(ks, ratings, slots, state.scores, totals, is_scored)
                else:
                    run_matchmaking_round(
                        matchmaking,
                        state.model,
                        ks[: min(LANE_COUNT, state.k_count - LANE_COUNT * k_block)],
                        ratings,
                        parity,
                        slots,
                        strengths,
                        variates,
                        round_log,
                        totals,
                        is_scored,
                    )
                if is_scored:
                    add_to_vector(totals["bernoulli_variance"], bernoulli_variance)
                    accumulate_rating_errors(totals, ratings, strengths, round_index)
                elif round_index >= state.first_scored:
                    accumulate_replicate_variance(totals, state.ratings[0, k_block], ratings)
    return scored_count


@jit_without_allocation
def _reset_ratings(state: SeasonState, slot: int) -> None:
    """Give the newcomer in `slot` the initial rating, at every K and in every replication."""
    for k_block in range(len(state.ks)):
        inflation = MEAN_RATING - load_vector(state.ratings[0, k_block, slot])
        add_to_vector(state.totals[k_block]["rating_inflation"], inflation)
        for replication in range(len(state.ratings)):
            for lane in range(LANE_COUNT):
                state.ratings[replication, k_block, slot, lane] = MEAN_RATING


@jit_without_allocation
def _sample_scores(
    state: SeasonState,
    parity: int,
    slots: UInt32Array,
    groups: IntArray,
    strengths: FloatArray,
    variates: FloatArray,
    round_log: GameLog,
) -> float:
    """Fill `state.scores` for a round that is the same at every K, and return Σ p(1 − p).

    If `parity` is 1, each pair in `slots` is first swapped, so that players alternate first moves.
    """
    scores, bernoulli_variance = state.scores[: len(slots) // 2], 0.0
    # The buffer holds differences in points, then expected scores, and finally scores.
    for game in range(len(scores)):
        a, b = slots[2 * game + parity], slots[2 * game + 1 - parity]
        slots[2 * game], slots[2 * game + 1] = a, b
        scores[game] = compute_true_difference(state.model, strengths, a, b)
    apply_link(state.model.link, scores)
    for game in range(len(scores)):
        a, b, p = slots[2 * game], slots[2 * game + 1], scores[game]
        scores[game] = score = compute_score(p, variates[game, 0], variates[game, -1])
        bernoulli_variance += p * (1 - p)
        if state.pairing == SWISS:
            groups[a] += int(2 * score)
            groups[b] += 2 - int(2 * score)
        if len(round_log):
            log_game(round_log, game, a, b, p, score)
    return bernoulli_variance


@jit_without_allocation
def _rate_games(
    k_values: FloatArray,
    ratings: FloatArray,
    slots: UInt32Array,
    scores: FloatArray,
    totals: Totals,
    is_scored: bool,
) -> None:
    """Apply Elo's zero-sum update to each pair in `slots`, at one block of K values."""
    ks = load_vector(k_values)
    for game in range(len(slots) // 2):
        row_a, row_b = ratings[slots[2 * game]], ratings[slots[2 * game + 1]]
        rating_a, rating_b = load_vector(row_a), load_vector(row_b)
        change, likelihood = compute_update(ks, rating_a - rating_b, scores[game])
        store_vector(row_a, rating_a + change)
        store_vector(row_b, rating_b - change)
        if is_scored:
            accumulate_likelihood(totals, game, likelihood)
