"""Elo with no K to choose: a mixture of Elo runs on a grid of K, weighted by their likelihood.

Each K is an expert. The weights take the Soft-Bayes update of Orseau, Lattimore and Legg (2019),
then the fixed share of Herbster and Warmuth (1998). The book's chapter on Elo without K proves the
regret bound.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, override

import numpy as np
import pandas as pd

from elogit import scale
from elogit.arrays import BoolArray, FloatArray, Int32Array, RecordArray, make_readonly
from elogit.games.lineups import Lineups
from elogit.games.prediction_request import PredictionRequest
from elogit.games.table import GamesLike
from elogit.games.time_axis import convert_to_dates, get_game_times
from elogit.jit import compute_expected_scores, jit_without_allocation
from elogit.models.filters.runner import MAX_STEP, FilterEstimator, FilterOutput
from elogit.models.filters.sides import get_member, get_side_size
from elogit.models.registry import ELO_AUTO
from elogit.models.results import Run
from elogit.models.validation import PerPlayer, validate_arguments
from elogit.simd import (
    Vector,
    create_aligned_array,
    define_vector_load,
    store_vector,
    sum_lanes,
)

_EXPERT_COUNT = 16  # One expert in each SIMD lane.
load_vector = define_vector_load(_EXPERT_COUNT)
K_GRID = make_readonly(2 * np.sqrt(2) ** np.arange(_EXPERT_COUNT))
"""The experts' values of K, from 2 to 362. A team game multiplies them by its mean side size."""

LEARNING_RATE = 0.5
"""The fraction of the way that the weights move towards their Bayesian posterior in each game."""

FIXED_SHARE = 3e-5
"""The fraction of the weight that is spread evenly after each game, so that K can change."""

# An advantage takes Newton steps with the information of a typical game, p(1 − p) = 0.2.
_NEWTON_STEP = 1 / (0.2 * scale.LOGITS_PER_POINT)
_MIN_ADVANTAGE_STEP = 1.0  # points. It lets an advantage drift.
_HOME_PRIOR_COUNT, _SIZE_PRIOR_COUNT = 15.0, 2.0  # Prior SDs of about 100 and 275 points.
_SUMS_DTYPE = np.dtype([("home", np.float64), ("size", np.float64)])


def elo_auto(
    games: GamesLike,
    *,
    start: PerPlayer = ELO_AUTO.defaults["start"],
    advantage: float | bool | None = None,
    size_advantage: float | None = None,
) -> "EloMixture":
    """Rate games by an online mixture of 16 Elo runs, as `elo(games, k="auto")` does.

    The forecast and the ratings are weighted means over K, so nothing is tuned. A rating can move
    while its player is idle, because the weights do.

    Args:
        games: The games, in the order of play.
        start: The initial rating in points, or initial ratings by name.
        advantage: Points added to the first player, off neutral ground. By default they are learned
            if the games name their sides. True learns them from the order of listing too.
        size_advantage: For sides of n and m players, the points added to the first per unit of
            ln(n / m). By default they are learned.

    Returns:
        The run, with the history of the favoured K.

    Raises:
        ElogitError: If the order of play is unknown, a setting is out of range, or the games cannot
            have an advantage.

    Examples:
        >>> import elogit
        >>> games = elogit.simulate(elogit.World(players=8, rounds=50), seed=1).games
        >>> elo_auto(games).k_history.columns.tolist()
        ['game', 'k', 'round']
    """
    games, settings = validate_arguments(
        ELO_AUTO, games, start=start, advantage=advantage, size_advantage=size_advantage
    )
    estimator = MixtureFilter(games, settings, input_games=games).with_games(games)
    estimator.get_predictions()  # Raises any error now, rather than on first use.
    return EloMixture(ELO_AUTO.name, estimator)


class MixtureState(NamedTuple):
    """The experts' states, with the experts along the last axis.

    Attributes:
        rating: Each player's rating under each expert.
        weight: The mixture weights, which sum to 1.
        advantage: Each expert's advantage for the first side, in points.
        size_advantage: Each expert's points per unit of the log ratio of the sides' sizes.
        sums_of_squares: The sums of squares of the two advantages' covariates, with the priors'
            counts. Infinity fixes an advantage.
    """

    rating: FloatArray
    weight: FloatArray
    advantage: FloatArray
    size_advantage: FloatArray
    sums_of_squares: RecordArray


class ExpertHistory(NamedTuple):
    """Each expert's prediction before each game and weight after it, shaped (games, experts)."""

    predictions: FloatArray
    weights: FloatArray


_NO_HISTORY = ExpertHistory(*np.empty((2, 0, _EXPERT_COUNT)))


class MixtureFilter(FilterEstimator[MixtureState]):
    """The estimator behind `elo(games, k="auto")`. It learns an advantage that is not a number."""

    spec = ELO_AUTO
    history_columns = ("rating",)
    shared_fields = ("weight", "advantage", "size_advantage", "sums_of_squares")

    @override
    def initialize_state(self) -> MixtureState:
        advantage = self.settings.get("advantage")
        home_count = math.inf if isinstance(advantage, float) else _HOME_PRIOR_COUNT
        size_count = math.inf if "size_advantage" in self.settings else _SIZE_PRIOR_COUNT
        return MixtureState(
            rating=create_aligned_array(
                (len(self.games.players), _EXPERT_COUNT), self.expand_setting("start")[:, None]
            ),
            weight=np.full(_EXPERT_COUNT, 1 / _EXPERT_COUNT),
            advantage=np.full(_EXPERT_COUNT, advantage if isinstance(advantage, float) else 0.0),
            size_advantage=np.full(_EXPERT_COUNT, self.size_advantage),
            sums_of_squares=np.array([(home_count, size_count)], _SUMS_DTYPE),
        )

    @override
    def advance(self, state: MixtureState, rows: slice, output: FilterOutput) -> None:
        self._advance_with_history(state, rows, output, _NO_HISTORY)

    @override
    def compute_estimates(self, state: MixtureState) -> dict[str, FloatArray]:
        return {"rating": state.rating @ state.weight}

    @override
    def predict_scores(self, state: MixtureState, request: PredictionRequest) -> FloatArray:
        lineups = request.lineups
        differences = lineups.to_design_matrix(len(state.rating)) @ state.rating
        differences += np.outer(request.home_indicator, state.advantage)
        differences += np.outer(lineups.log_size_ratios, state.size_advantage)
        scores: FloatArray = scale.expected_score(differences) @ state.weight
        return scores

    @override
    def get_constants(self) -> tuple[object, ...]:
        return (self.games.sided and self.games.named_sides,)

    @override
    def get_notes(self) -> list[str]:
        k = math.exp(self.final_state.weight @ np.log(K_GRID))
        per_member = "" if self.games.teams is None else " times the size of a side"
        notes = [f"Ratings are averaged over K, which is now near {k:.3g}{per_member}."]
        if self._uses_sides and not isinstance(self.settings.get("advantage"), float):
            notes.append(f"The advantage is now worth {self.get_advantage():.3g} points.")
        return notes

    def get_advantage(self) -> float:
        """Return the weighted mean of the experts' final advantages, in points."""
        return float(self.final_state.advantage @ self.final_state.weight)

    def compute_expert_history(self) -> ExpertHistory:
        """Repeat the pass, recording every expert in every game."""
        history = ExpertHistory(*np.empty((2, len(self.games), _EXPERT_COUNT)))
        output = FilterOutput(np.empty(len(self.games)))
        self._advance_with_history(self.initialize_state(), slice(None), output, history)
        return history

    @property
    def _uses_sides(self) -> bool:
        return self.games.has_sides or bool(self.settings.get("advantage"))

    def _advance_with_history(
        self, state: MixtureState, rows: slice, output: FilterOutput, history: ExpertHistory
    ) -> None:
        games, sides, uses_sides = self.games, self.games.side_table, self._uses_sides
        a, b, score = games.a[rows], games.b[rows], games.score[rows]
        neutral = None if games.neutral is None else games.neutral[rows]
        weight = None if games.weight is None else games.weight[rows]
        _filter_games(state, sides, a, b, score, neutral, weight, uses_sides, output, history)


@dataclass(frozen=True, eq=False, repr=False)
class EloMixture(Run):
    """The result of `elo(games, k="auto")`: a `Run` whose ratings are averaged over K."""

    _estimator: MixtureFilter

    @property
    def advantage(self) -> float:
        """The first player's advantage after the last game, in points."""
        return self._estimator.get_advantage()

    @property
    def k_weights(self) -> pd.DataFrame:
        """The weights after each game, with a row for each game and a column for each K."""
        return _tabulate_by_k(self._expert_history.weights)

    @property
    def k_predictions(self) -> pd.DataFrame:
        """The forecast that each K made before each game, in the layout of `k_weights`."""
        return _tabulate_by_k(self._expert_history.predictions)

    @property
    def k_history(self) -> pd.DataFrame:
        """The weighted geometric mean `k` after each `game`, with its `date` or `round`."""
        games = self.games
        k = np.exp(self._expert_history.weights @ np.log(K_GRID)) * games.lineups.game_sizes / 2
        times = convert_to_dates(games, get_game_times(games))
        time_column = "date" if games.dated else "round"
        return pd.DataFrame({"game": np.arange(len(games)), "k": k, time_column: times})

    @cached_property
    def _expert_history(self) -> ExpertHistory:
        estimator: MixtureFilter = self._full_estimator
        return estimator.compute_expert_history()


def _tabulate_by_k(values: FloatArray) -> pd.DataFrame:
    return pd.DataFrame(values, columns=pd.Index(K_GRID, name="k"), copy=True).rename_axis("game")


@jit_without_allocation
def _filter_games(
    state: MixtureState,
    sides: Lineups | None,
    a: Int32Array,
    b: Int32Array,
    scores: FloatArray,
    neutral: BoolArray | None,
    game_weights: FloatArray | None,
    uses_sides: bool,
    output: FilterOutput,
    history: ExpertHistory,
) -> None:
    """Run all experts at once. Each vector has a value for every expert."""
    weight, advantage = load_vector(state.weight), load_vector(state.advantage)
    sums, entry = state.sums_of_squares[0], 0
    for game in range(len(a)):
        i, j, score = a[game], b[game], scores[game]
        is_home = uses_sides and (neutral is None or not neutral[game])
        size_a, size_b = get_side_size(sides, i), get_side_size(sides, j)
        size_ratio = 0.0 if size_a == size_b else math.log(size_a / size_b)

        # Predict step: each expert's forecast, and their weighted mean.
        difference = _average_side(state, sides, i) - _average_side(state, sides, j)
        if size_ratio:
            difference += size_ratio * load_vector(state.size_advantage)
        if is_home:
            difference += advantage
        expected_a, expected_b = compute_expected_scores(difference)
        joint_a, joint_b = weight * expected_a, weight * expected_b
        total_a, total_b = sum_lanes(joint_a), sum_lanes(joint_b)
        normalizer = 1 / (total_a + total_b)
        output.predictions[game] = total_a * normalizer

        # Update step: each expert is Elo, with a K that grows with the sides' mean size.
        residual, k, evidence = score - expected_a, load_vector(K_GRID), 1.0
        k *= (size_a + size_b) / 2
        if game_weights is not None:
            k = min(k * game_weights[game], max(k, MAX_STEP))
            evidence = min(game_weights[game], 1.0)  # A forecast counts at most once.
        _update_side(state, sides, i, 1.0, k * residual)
        _update_side(state, sides, j, -1.0, k * residual)
        if is_home:
            advantage += _compute_advantage_step(evidence, sums["home"]) * residual
            sums["home"] += evidence
        if size_ratio:
            change = _compute_advantage_step(size_ratio * evidence, sums["size"]) * residual
            store_vector(state.size_advantage, load_vector(state.size_advantage) + change)
            sums["size"] += evidence * size_ratio**2

        # The weights move towards their posterior given a win, times `score`, and given a loss,
        # times the rest. Then the fixed share is spread evenly.
        rate, share = LEARNING_RATE * evidence, FIXED_SHARE * evidence
        prior = (1 - share) * (1 - rate) * normalizer * weight + share / _EXPERT_COUNT
        posterior_a = (1 - share) * rate * score / total_a * joint_a
        posterior_b = (1 - share) * rate * (1 - score) / total_b * joint_b
        weight = prior + (posterior_a + posterior_b)

        if len(history.weights):
            store_vector(history.predictions[game], expected_a)
            store_vector(history.weights[game], weight)
        if len(output.rating):
            for side in (i, j):
                for index in range(get_side_size(sides, side)):
                    ratings = load_vector(state.rating[get_member(sides, side, index)])
                    output.rating.flat[entry] = sum_lanes(weight * ratings)
                    entry += 1
    store_vector(state.weight, weight)
    store_vector(state.advantage, advantage)


@jit_without_allocation
def _average_side(state: MixtureState, sides: Lineups | None, side: int) -> Vector:
    """Return each expert's mean rating of the members of `side`."""
    size = get_side_size(sides, side)
    total = load_vector(state.rating[get_member(sides, side, 0)])
    for index in range(1, size):
        total += load_vector(state.rating[get_member(sides, side, index)])
    return total * (1 / size)


@jit_without_allocation
def _update_side(
    state: MixtureState, sides: Lineups | None, side: int, sign: float, change: Vector
) -> None:
    """Divide each expert's `sign` × `change` equally among the members of `side`."""
    size = get_side_size(sides, side)
    for index in range(size):
        ratings = state.rating[get_member(sides, side, index)]
        store_vector(ratings, load_vector(ratings) + sign / size * change)


@jit_without_allocation
def _compute_advantage_step(x: float, sum_of_squares: float) -> float:
    """Return the factor on the residual in a stochastic Newton step for the coefficient of `x`."""
    if sum_of_squares == math.inf:
        return 0.0
    return x * max(_NEWTON_STEP / sum_of_squares, _MIN_ADVANTAGE_STEP)
