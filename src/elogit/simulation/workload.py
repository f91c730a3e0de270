"""Validation of a simulation request, with limits on its size and estimated run time."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from elogit.arrays import FloatArray, make_readonly
from elogit.errors import InvalidParameterError, validate_integer, validate_number
from elogit.simulation.world import World

MAX_WORLDS = 100_000
_MAX_K_COUNT = 256
_MAX_SEASONS = 100_000
_MAX_RESULTS = 25_000_000
_MAX_HOURS, _MAX_CLUSTER_HOURS = 6, 1000


def estimate_season_seconds(world: World, k_count: int, split: bool) -> float:
    """Return the approximate CPU time of one season with `k_count` values of K, in seconds."""
    seconds_per_game = 2.5e-9 * (k_count + 16) * (3 if world.pairing == "matchmaking" else 1)
    return (2e-4 + seconds_per_game * world.rounds * (world.players / 2 + 4)) * (
        1.6 if split else 1
    )


def validate_request(
    worlds: Sequence[World],
    ks: Iterable[float],
    seeds: int,
    seed: int,
    split: bool,
    *,
    on_cluster: bool = False,
) -> FloatArray:
    """Validate the arguments of `valley` or `sweep`.

    Args:
        worlds: The worlds.
        ks: The values of K.
        seeds: The number of seasons in each world.
        seed: The random seed.
        split: Whether each season is simulated twice.
        on_cluster: Whether the higher limit on CPU time applies.

    Returns:
        The distinct values of K, in increasing order.

    Raises:
        InvalidParameterError: If an argument is invalid, or the request exceeds a limit.
    """
    validate_integer("seeds", seeds, 1, _MAX_SEASONS)
    validate_integer("seed", seed)
    if not 0 < len(worlds) <= MAX_WORLDS or not all(isinstance(world, World) for world in worlds):
        raise InvalidParameterError(f"Expected 1 to {MAX_WORLDS:,} worlds, each an elogit.World.")
    k_values = list(islice(ks, _MAX_K_COUNT + 1)) if isinstance(ks, Iterable) else []
    if not 0 < len(k_values) <= _MAX_K_COUNT:
        raise InvalidParameterError(f"ks must be a list of 1 to {_MAX_K_COUNT} values of K.")
    grid = np.unique([validate_number("each K", k, 0, 10_000) for k in k_values])

    if (result_count := len(worlds) * seeds * len(grid)) > _MAX_RESULTS:
        raise InvalidParameterError(
            f"Worlds times seeds times values of K is {result_count:,}, and the limit is "
            f"{_MAX_RESULTS:,}. Split the sweep into parts."
        )
    seconds = seeds * sum(estimate_season_seconds(world, len(grid), split) for world in worlds)
    max_hours = _MAX_CLUSTER_HOURS if on_cluster else _MAX_HOURS
    if (hours := seconds / 3600) > max_hours:
        alternative = "" if on_cluster else ", or a Dask cluster"
        raise InvalidParameterError(
            f"This would take one core about {hours:,.0f} hours, and the limit is {max_hours:,}. "
            f"Use fewer worlds, players, rounds or seeds{alternative}."
        )
    return make_readonly(grid)
