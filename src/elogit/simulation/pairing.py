"""Pairing systems. Each orders the slots that are present, and adjacent slots play each other."""

import numpy as np
from numpy.random import Generator

from elogit.arrays import BoolArray, FloatArray, IntArray, UInt32Array
from elogit.jit import jit, jit_without_allocation
from elogit.simulation.world import CATEGORICAL_LEVELS, World

ROUND_ROBIN, SWISS, MATCHMAKING, DIVISIONS = map(
    CATEGORICAL_LEVELS["pairing"].index, ("round_robin", "swiss", "matchmaking", "divisions")
)
LOBBY_SIZE = 8
"""The number of players that matchmaking sorts by rating at a time."""

SWISS_ROUND_COUNT = 9
CROSS_DIVISION_PERIOD = 25  # The divisions mix in one round out of this many.
CASUAL_ATTENDANCE = 0.1  # The probability that a player who is not a regular is present.
_REGULAR_FRACTION = 0.2


def count_regular_players(world: World) -> int:
    """Return the number of players who are present in every round."""
    if world.activity == "even":
        return world.players
    return max(2, round(_REGULAR_FRACTION * world.players))


def sample_attendance(world: World, rng: Generator) -> FloatArray:
    """Return each slot's probability of being present in a round."""
    if world.activity == "even":
        return np.ones(world.players)
    is_regular = rng.permutation(world.players) < count_regular_players(world)
    return np.where(is_regular, 1.0, CASUAL_ATTENDANCE)


def initialize_groups(world: World, strengths: FloatArray) -> IntArray:
    """Return each slot's initial group: its division, or its half points in a Swiss event."""
    if world.pairing == "divisions":
        return (strengths > np.median(strengths)).astype(np.int64)
    return np.zeros(world.players, np.int64)


@jit_without_allocation
def pair_players(
    pairing: int,
    round_index: int,
    shuffle_variates: FloatArray,
    is_present: BoolArray,
    groups: IntArray,
    slots: UInt32Array,
) -> int:
    """Pair the players of one round.

    Args:
        pairing: An index into `CATEGORICAL_LEVELS["pairing"]`.
        round_index: The round, from 0.
        shuffle_variates: A uniform variate for each slot.
        is_present: Whether each slot is available.
        groups: Each slot's group. It is reset at the start of a Swiss event.
        slots: The output, in which entries 2i and 2i + 1 play game i.

    Returns:
        The number of games.
    """
    if pairing == ROUND_ROBIN:
        _pair_round_robin(round_index, slots)
    else:
        _shuffle_slots(shuffle_variates, slots)
    present_count = 0
    for index in range(len(slots)):
        slots[np.uint32(present_count)] = slots[index]
        present_count += is_present[slots[index]]
    if pairing == SWISS and round_index % SWISS_ROUND_COUNT == 0:
        groups[:] = 0
    if pairing == SWISS or (pairing == DIVISIONS and (round_index + 1) % CROSS_DIVISION_PERIOD):
        present_count = _sort_by_group(slots[:present_count], groups, pairing == SWISS)
    return present_count // 2


@jit_without_allocation
def _shuffle_slots(variates: FloatArray, slots: UInt32Array) -> None:
    """Fill `slots` with a random permutation, by the inside-out Fisher–Yates shuffle."""
    for slot in range(len(slots)):
        index = np.uint32(np.int32(variates[slot] * (slot + 1)))
        slots[slot] = slots[index]
        slots[index] = slot


@jit_without_allocation
def _pair_round_robin(round_index: int, slots: UInt32Array) -> None:
    """Fill `slots` by the circle method. With an odd number of slots, one has a bye."""
    circle_size = len(slots) - 1 + len(slots) % 2
    for game in range(circle_size // 2):
        slots[2 * game] = (round_index + game + 1) % circle_size
        slots[2 * game + 1] = (round_index - game - 1) % circle_size
    slots[-1] = len(slots) - 1
    slots[circle_size - 1] = round_index % circle_size


@jit
def _sort_by_group(slots: UInt32Array, groups: IntArray, allow_cross_group: bool) -> int:
    """Sort `slots` by a stable counting sort, and return how many remain.

    Unless `allow_cross_group`, a group of odd size drops its last slot.
    """
    ends = np.zeros(2 * SWISS_ROUND_COUNT + 1, np.int64)
    for slot in slots:
        ends[groups[slot]] += 1
    cursors = np.empty_like(ends)
    total = 0
    for group in range(len(ends)):
        cursors[group] = total
        total += ends[group] if allow_cross_group else ends[group] // 2 * 2
        ends[group] = total
    for slot in slots.copy():
        group = groups[slot]
        if cursors[group] < ends[group]:
            slots[cursors[group]] = slot
            cursors[group] += 1
    return total
