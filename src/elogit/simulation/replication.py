"""A season's random inputs, generated in blocks of rounds, and replications of its outcomes.

Strengths, schedule, styles and outcomes have separate random streams, which depend on the seed and
the season but not on the world. Worlds therefore share common random numbers, which reduces the
variance of comparisons between them.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from elogit.arrays import FloatArray
from elogit.scale import MEAN_RATING
from elogit.simd import create_aligned_array
from elogit.simulation import engine
from elogit.simulation.matchmaking import create_matchmaking_buffers
from elogit.simulation.metrics import LANE_COUNT, create_totals
from elogit.simulation.outcomes import sample_outcome_variates, sample_styles
from elogit.simulation.pairing import initialize_groups, sample_attendance
from elogit.simulation.state import GAME_RECORD, GameLog, OutcomeModel, RoundBlock, SeasonState
from elogit.simulation.strengths import generate_strength_blocks
from elogit.simulation.world import CATEGORICAL_LEVELS, World

_STRENGTH_STREAM, _SCHEDULE_STREAM, _STYLE_STREAM, _FIRST_OUTCOME_STREAM = range(4)
_BLOCK_ELEMENT_COUNT = 2**15  # Slots times rounds. It bounds memory for any season length.
_NO_GAME_LOG = np.empty((_BLOCK_ELEMENT_COUNT, 0), GAME_RECORD)


def _create_rng(seed: int, season: int, stream: int) -> Generator:
    return Generator(np.random.SFC64(_derive_seed_sequence(seed, season, stream)))


@lru_cache(maxsize=1024)  # Every world of a sweep has the same ones.
def _derive_seed_sequence(seed: int, season: int, stream: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(season, stream))


def generate_blocks(
    world: World, seed: int, season: int, supplied_strengths: FloatArray | None = None
) -> Iterator[RoundBlock]:
    """Generate a season's strengths and schedule.

    Args:
        world: The simulation parameters.
        seed: The random seed.
        season: The season's index.
        supplied_strengths: The strengths of the first round, or of every round, in points.

    Yields:
        Consecutive blocks, which together have `world.rounds` rounds.
    """
    block_length = min(world.rounds, max(1, _BLOCK_ELEMENT_COUNT // world.players))
    strength_blocks = generate_strength_blocks(
        world, _create_rng(seed, season, _STRENGTH_STREAM), block_length, supplied_strengths
    )
    schedule_rng = _create_rng(seed, season, _SCHEDULE_STREAM)
    attendance = sample_attendance(world, schedule_rng)
    for first_round in range(0, world.rounds, block_length):
        strengths, is_newcomer = next(strength_blocks)
        remaining_rounds = world.rounds - first_round
        strengths, is_newcomer = strengths[:remaining_rounds], is_newcomer[:remaining_rounds]
        is_present = np.ones(strengths.shape, np.bool_)
        if world.activity != "even":
            np.less(schedule_rng.random(strengths.shape), attendance, out=is_present)
        shuffle_variates = schedule_rng.random(strengths.shape)
        yield RoundBlock(first_round, strengths, is_newcomer, is_present, shuffle_variates)


class Replications:
    """Elo's state through one season, for each of some independent samples of the outcomes.

    Args:
        world: The simulation parameters.
        ks: The values of K.
        first_block: The season's first block.
        seed: The random seed.
        season: The season's index.
        indices: The stream of outcome variates of each replication. The metrics describe the first
            replication, and a second one gives their variance term.
    """

    def __init__(
        self,
        world: World,
        ks: FloatArray,
        first_block: RoundBlock,
        seed: int,
        season: int,
        indices: Sequence[int],
    ) -> None:
        strengths, block_count = first_block.strengths[0], -(-len(ks) // LANE_COUNT)
        is_warm = world.start == "warm"
        self.initial_ratings = strengths if is_warm else np.full(world.players, MEAN_RATING)
        self.scored_game_count = 0
        styles = np.zeros((world.players, 2))
        if world.cycles:
            styles = sample_styles(world, _create_rng(seed, season, _STYLE_STREAM))
        padded_ks = np.zeros((block_count, LANE_COUNT))
        padded_ks.flat[: len(ks)] = ks
        shape = len(indices), block_count, world.players, LANE_COUNT
        link = CATEGORICAL_LEVELS["curve"].index(world.curve)
        self.state = SeasonState(
            ks=padded_ks,
            k_count=len(ks),
            pairing=CATEGORICAL_LEVELS["pairing"].index(world.pairing),
            first_scored=world.first_scored,
            has_turnover=world.turnover > 0,
            model=OutcomeModel(link, world.advantage, styles),
            groups=np.array([initialize_groups(world, strengths)] * len(indices)),
            ratings=create_aligned_array(shape, self.initial_ratings[:, None]),
            totals=create_totals(block_count),
            paired_slots=np.zeros(world.players, np.uint32),
            scores=np.empty(world.players // 2),
        )
        is_matchmaking = world.pairing == "matchmaking"
        self._matchmaking = create_matchmaking_buffers(world.players) if is_matchmaking else None
        self._world = world
        self._rngs = [_create_rng(seed, season, _FIRST_OUTCOME_STREAM + i) for i in indices]

    def run_block(self, block: RoundBlock, game_log: GameLog = _NO_GAME_LOG) -> None:
        """Simulate the next block, filling `game_log` as `engine.run_block` does."""
        shape = len(block.strengths), self._world.players // 2
        variates = [sample_outcome_variates(self._world.draws, rng, *shape) for rng in self._rngs]
        self.scored_game_count += engine.run_block(
            self.state, block, np.array(variates), game_log, self._matchmaking
        )
