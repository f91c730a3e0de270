"""The data that the simulation's kernels read and write.

A slot is a position in the player pool; a newcomer takes the slot of the player who retires. The
values of K are split into blocks, with one K in each lane of a SIMD vector.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from elogit.arrays import BoolArray, FloatArray, IntArray, RecordArray, UInt32Array
from elogit.jit import jit_without_allocation

GAME_RECORD = np.dtype(
    [
        ("slot_a", np.uint32),
        ("slot_b", np.uint32),
        ("true_expected_score", np.float64),
        ("score", np.float64),
        ("is_played", np.bool_),
    ],
    align=True,
)
"""One entry of a game log."""

type GameLog = NDArray[np.void]
"""An array of `GAME_RECORD`, by round and game index."""


class RoundBlock(NamedTuple):
    """The random inputs of consecutive rounds, other than outcomes. Arrays are (round, slot)."""

    first_round: int
    strengths: FloatArray
    is_newcomer: BoolArray
    is_present: BoolArray
    shuffle_variates: FloatArray


class OutcomeModel(NamedTuple):
    """What determines a game's true expected score, besides the strengths."""

    link: int
    advantage: float
    styles: FloatArray


class SeasonState(NamedTuple):
    """The parameters, mutable state and work buffers of one season's replications."""

    ks: FloatArray  # By block and lane. The last block is padded with zeros.
    k_count: int
    pairing: int
    first_scored: int
    has_turnover: bool
    model: OutcomeModel
    groups: IntArray  # By replication and slot.
    ratings: FloatArray  # By replication, block, slot and lane.
    totals: RecordArray  # By block, for the first replication.
    paired_slots: UInt32Array  # Work buffer: entries 2i and 2i + 1 play game i.
    scores: FloatArray  # Work buffer, by game.


@jit_without_allocation
def log_game(round_log: GameLog, game: int, a: int, b: int, p: float, score: float) -> None:
    """Record a game between slots `a` and `b`, whose true expected score was `p`."""
    record = round_log[game]
    record.slot_a, record.slot_b, record.is_played = a, b, True
    record.true_expected_score, record.score = p, score
