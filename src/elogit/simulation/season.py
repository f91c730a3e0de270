"""One simulated season with its true strengths, against which any rating method can be scored."""

import itertools
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from elogit.arrays import BoolArray, FloatArray, IntArray, make_readonly
from elogit.display import ReprMixin, ResultSummary, require_matplotlib
from elogit.errors import InvalidParameterError, validate_integer, validate_number
from elogit.games.selection import get_player_indices
from elogit.games.table import Games
from elogit.models.results import Run
from elogit.scale import MEAN_RATING
from elogit.simulation.replication import Replications, generate_blocks
from elogit.simulation.state import GAME_RECORD
from elogit.simulation.strengths import Strengths, parse_strengths
from elogit.simulation.world import World

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DEFAULT_PLOTTED_PLAYERS = 5
_MAX_PLAYER_ROUNDS = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Season(ReprMixin):
    """Simulated games and the true strengths that generated them.

    A slot is a position in the player pool. A newcomer takes the slot of the player who retires.

    Attributes:
        world: The simulation parameters.
        games: The games, with the round, from 0, as their time.
        strengths: The true strength in points, by round and slot. Unless the caller supplied them,
            each round's mean is 1500.
        roster: The player in each slot in each round, as an index into `games.players`.
        start: Each player's initial rating: 1500, or the true strength after a warm start.
        chances: The first player's true expected score in each game.
    """

    world: World
    games: Games
    strengths: FloatArray
    roster: IntArray
    start: "pd.Series[float]"
    chances: FloatArray

    @property
    def final(self) -> "pd.Series[float]":
        """The true strength, by name, of each player in the last round."""
        return pd.Series(self.strengths[-1], self.games.players[self.roster[-1]], name="strength")

    @property
    def table(self) -> pd.DataFrame:
        """The players of the last round, strongest first, with their true `strength`."""
        return self.final.sort_values(ascending=False, kind="stable").to_frame()

    @property
    def scored(self) -> BoolArray:
        """Whether each game comes after the burn-in."""
        return self._round_indices >= self.world.first_scored

    def by_round(self, after: Run | FloatArray, start: float = MEAN_RATING) -> FloatArray:
        """Align a method's ratings with `strengths`, carrying each player's last rating forward.

        Args:
            after: A method's run on `games`, or both players' ratings after each game.
            start: The rating of a player who has not yet played.

        Returns:
            The rating after each round, by round and slot.

        Raises:
            InvalidParameterError: If `after` does not have two ratings for each game.
        """
        ratings = after.after() if isinstance(after, Run) else np.asarray(after)
        if ratings.shape != (len(self.games), 2):
            raise InvalidParameterError(
                f"after must have two ratings for each of the season's {len(self.games):,} games, "
                f"but its shape is {ratings.shape}."
            )
        player_slots = np.empty(len(self.games.players), np.int64)
        player_slots[self.roster] = np.arange(self.world.players)
        players = np.column_stack([self.games.a, self.games.b])
        # The flat index into `ratings` of each slot's latest game, or -1 before its first.
        latest = np.full(self.roster.shape, -1)
        flat_indices = np.arange(ratings.size).reshape(ratings.shape)
        latest[self._round_indices[:, None], player_slots[players]] = flat_indices
        latest = np.maximum.accumulate(latest)
        has_played = np.append(players, -1)[latest] == self.roster
        return np.where(has_played, np.append(ratings, start)[latest], start)

    def rmse(self, after: Run | FloatArray) -> float:
        """Score a method's ratings against the true strengths.

        Args:
            after: A method's run on `games`, or both players' ratings after each game.

        Returns:
            The root mean squared error after the burn-in, in points. Errors are centred within
            each round, because only differences of ratings are identifiable.

        Raises:
            InvalidParameterError: If `after` does not have two ratings for each game.
        """
        errors = (self.by_round(after) - self.strengths)[self.world.first_scored :]
        return float(np.sqrt(errors.var(axis=1).mean()))

    def plot(self, *players: str, ax: "Axes | None" = None) -> "Figure":
        """Plot true strengths against the round.

        Args:
            players: The players' names. By default, the five strongest in the last round.
            ax: The matplotlib axes to draw on. By default, a new pyplot figure.

        Returns:
            The matplotlib figure.

        Raises:
            ElogitError: If a name is unknown, or matplotlib is not installed.
        """
        require_matplotlib()
        from elogit.plotting.result_figure import plot_panels
        from elogit.plotting.trajectories import plot_rating_history

        names = players or self.table.index[:_DEFAULT_PLOTTED_PLAYERS]
        history = pd.concat(map(self._get_trajectory, get_player_indices(self.games, names)))
        panel = partial(plot_rating_history, history=history)
        return plot_panels(panel, title="True strengths, simulated", ax=ax)

    def _get_trajectory(self, player_index: int) -> pd.DataFrame:
        """Return one player's true strengths, in the columns of a rating history."""
        is_player = self.roster == player_index
        name, rounds = self.games.players[player_index], is_player.nonzero()[0]
        return pd.DataFrame({"player": name, "round": rounds, "rating": self.strengths[is_player]})

    @property
    def _round_indices(self) -> IntArray:
        return np.asarray(self.games.time, np.int64)

    def _build_summary(self) -> ResultSummary:
        title = f"Season of {len(self.games):,} simulated games in {self.world.rounds:,} rounds"
        return ResultSummary(title, self.table.round(1))


def simulate(
    world: World,
    seed: int = 1,
    *,
    season: int = 0,
    replay: int = 0,
    k: float = 20.0,
    strengths: "Strengths | None" = None,
) -> Season:
    """Simulate one season of a world.

    Args:
        world: The simulation parameters.
        seed: The random seed.
        season: The index of the season for this seed. `valley` simulates them in order, from 0.
        replay: The index of the replication. Each has independent outcomes, with the same
            strengths and schedule. Swiss pairing and matchmaking depend on the outcomes, so their
            pairs change too.
        k: The K of the Elo ratings that matchmaking pairs by. Other pairings ignore it.
        strengths: Your own true strengths, in points. One for each player gives the first round's,
            which then drift as `world` specifies. A row for each round gives them all. The keys of
            a dict or a Series, or a DataFrame's columns, name the players.

    Returns:
        The games and the true strengths.

    Raises:
        InvalidParameterError: If an argument is out of range, `strengths` does not match `world`,
            or players times rounds exceeds 20 million.

    Examples:
        >>> season = simulate(World(players=10, rounds=50))
        >>> len(season.games), season.strengths.shape
        (250, (50, 10))
    """
    seed, season = validate_integer("seed", seed), validate_integer("season", season)
    replay, ks = validate_integer("replay", replay), np.array([validate_number("k", k, 0, 10_000)])
    if world.players * world.rounds > _MAX_PLAYER_ROUNDS:
        raise InvalidParameterError(
            f"simulate stores every round, so players times rounds may be at most "
            f"{_MAX_PLAYER_ROUNDS:,}. valley and sweep have no such limit."
        )
    supplied_strengths, supplied_names = (
        (None, []) if strengths is None else parse_strengths(strengths, world)
    )
    blocks = list(generate_blocks(world, seed, season, supplied_strengths))
    replication = Replications(world, ks, blocks[0], seed, season, [replay])
    game_log = np.zeros((world.rounds, world.players // 2), GAME_RECORD)
    for block in blocks:
        replication.run_block(block, game_log=game_log[block.first_round :])
    is_played = game_log["is_played"]
    round_indices = is_played.nonzero()[0]

    roster = _build_roster(np.concatenate([block.is_newcomer for block in blocks]))
    player_count = int(roster.max()) + 1
    names = _generate_names(player_count, supplied_names)
    newcomer_ratings = np.full(player_count - world.players, MEAN_RATING)
    a, b = (
        roster[round_indices, game_log[field][is_played]].astype(np.int32)
        for field in ("slot_a", "slot_b")
    )
    scores = game_log["score"][is_played]
    return Season(
        world=world,
        games=Games(names, a, b, scores, time=round_indices.astype(np.float64)),
        strengths=make_readonly(np.concatenate([block.strengths for block in blocks])),
        roster=make_readonly(roster),
        start=pd.Series(
            np.append(replication.initial_ratings, newcomer_ratings), names, name="rating"
        ),
        chances=make_readonly(game_log["true_expected_score"][is_played]),
    )


def _generate_names(player_count: int, supplied_names: list[str]) -> "pd.Index[str]":
    """Return `supplied_names`, followed by unused names such as P007 for the other players."""
    digit_count, used_names = max(3, len(str(player_count))), set(supplied_names)
    candidates = (f"P{index:0{digit_count}}" for index in itertools.count(len(supplied_names) + 1))
    unused_names = (name for name in candidates if name not in used_names)
    generated = itertools.islice(unused_names, player_count - len(supplied_names))
    return pd.Index([*supplied_names, *generated], name="player")


def _build_roster(is_newcomer: BoolArray) -> IntArray:
    """Number the players in order of arrival, and return the player by round and slot."""
    slot_count = is_newcomer.shape[1]
    roster = np.zeros(is_newcomer.shape, np.int64)
    roster[0] = np.arange(slot_count)
    roster[is_newcomer] = slot_count + np.arange(np.count_nonzero(is_newcomer))
    return np.maximum.accumulate(roster)
