"""`Standings`: a leaderboard with its notes."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from elogit.display import ReprMixin, ResultSummary, require_matplotlib
from elogit.errors import NotEstimableError, validate_integer
from elogit.games.time_axis import format_time_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

RATED = "rated"
"""The `status` of a player with a finite rating."""
INSEPARABLE = "inseparable"
"""The `status` of a player who never played apart from a teammate."""
POINT_COLUMNS = ("rating", "se", "low", "high", "gap_low")
"""The columns of the table that are in rating points."""

_MAX_PLOTTED_GROUPS = 4


@dataclass(frozen=True, eq=False, repr=False)
class Standings(ReprMixin):
    """Every player, best first. Those with no rank come after the rest.

    Attributes:
        table: By player: rank, rating, se, low, high, games, score, group, status, last_played
            and mark. `low` and `high` are a 95% confidence interval, or a one-sided bound for a
            player with no finite rating. `mark` is the reason for having no rank: "thin"
            (provisional) or "inactive". If a group won every game against another, `gap_low` is a
            lower bound on the difference of their means.
        notes: What was left out or assumed, and who has no rank.
        min_games: The minimum number of games for a rank.
    """

    table: pd.DataFrame
    notes: tuple[str, ...]
    min_games: int

    def plot(self, top: int = 30, *, ax: "Axes | None" = None) -> "Figure":
        """Plot the highest ratings with their intervals, in a panel for each of up to four groups.

        Args:
            top: The number of players from each group, up to 200.
            ax: The matplotlib axes to draw on. By default, a new pyplot figure.

        Returns:
            The matplotlib figure.

        Raises:
            NotEstimableError: If nobody has both a rating and a rank.
        """
        require_matplotlib()
        from elogit.plotting.leaderboard import plot_leaderboard, select_top_players
        from elogit.plotting.result_figure import plot_panels

        table, top = self.table, validate_integer("top", top, 1, 200)
        groups = table["group"][table["rank"].notna()].dropna().unique()
        if not len(groups):
            raise NotEstimableError(
                "There is nothing to plot: nobody has both a rating and a rank."
            )
        groups = groups[groups.isin(sorted(groups)[:_MAX_PLOTTED_GROUPS])]
        row_counts = [len(select_top_players(table, top, group)) for group in groups]
        title = f"Ratings of {sum(row_counts)} of the {len(table):,} players"
        if table["se"].notna().any():
            title += ", with 95% intervals"
        panels = [partial(plot_leaderboard, table=table, top=top, group=group) for group in groups]
        heights = [0.9 + 0.2 * row_count for row_count in row_counts]
        return plot_panels(*panels, title=title, heights=heights, ax=ax)

    def _build_summary(self) -> ResultSummary:
        return ResultSummary("Standings", format_standings(self.table), self.notes)


def format_standings(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table for display: rounded, and without empty or constant optional columns."""
    hidden = [name for name in table if name not in ("rank", "rating") and table[name].isna().all()]
    if table["status"].eq(RATED).all():
        hidden.append("status")
    if table["group"].nunique() == 1:
        hidden.append("group")
    decimals = dict.fromkeys(POINT_COLUMNS, 1) | {"score": 2}
    return format_time_columns(table).drop(columns=hidden).round(decimals)
