"""The chapter's conclusions, selected by its results."""

import pandas as pd

from elogit.chapters.claims import Verdict, format_insufficient_data, reaches_threshold
from elogit.chapters.k_from_results.experiments import (
    RANDOM_WALK,
    SEASON_LENGTHS,
    TARGET_EXCESS_RMSE,
)
from elogit.chapters.trials import DEFAULT_K
from elogit.intervals import Interval
from elogit.model_selection.k_tuning import TunedK
from elogit.text import Conclusion, round_significant, select_conclusion


def describe_k_separation(static: TunedK, drifting: TunedK) -> Conclusion:
    """State whether the drifting league's tuned K is over 1.5 times the static league's."""
    return select_conclusion(
        drifting.k > 1.5 * static.k,
        "The K with the lowest log loss, like the K with the lowest RMSE, increases with drift",
        "Log loss and RMSE against K, with and without drift",
    )


def describe_target_status(cost: Interval) -> str:
    """State whether the interval for a median excess RMSE meets the target."""
    return {True: "missed", False: "met", None: "too close to call"}[
        reaches_threshold(cost, TARGET_EXCESS_RMSE)
    ]


def describe_pooling(trials: pd.DataFrame) -> Conclusion:
    """State whether the pooled K has the lower error at over 80% of the season lengths."""
    medians = trials.groupby("rounds")[["tuned", "one_player"]].median()
    return select_conclusion(
        (medians.tuned < medians.one_player).mean() > 0.8,
        "Tuning K on all players' games gives a lower error than tuning on one player's",
        "The excess RMSE of a tuned K, for a pool and for one player",
    )


def format_rounds(rounds: float) -> str:
    """Format a season length to one significant digit, or as a bound outside the range tried."""
    if SEASON_LENGTHS[0] <= rounds <= SEASON_LENGTHS[-1]:
        return f"about {round_significant(rounds, 1):,.0f}"
    return (
        f"under {SEASON_LENGTHS[0]}"
        if rounds < SEASON_LENGTHS[0]
        else f"over {SEASON_LENGTHS[-1]:,}"
    )


def format_rounds_interval(rounds: Interval) -> str:
    """Format the limits of an interval for a season length, as `format_rounds` does."""
    limits = (format_rounds(limit).removeprefix("about ") for limit in (rounds.low, rounds.high))
    return " to ".join(dict.fromkeys(limits))


def judge_drift_detection_claim(drifting: Interval, static: Interval) -> Verdict:
    """Judge claim 5, from the power and the false positive rate of the test for drift."""
    evidence = f"""In simulated seasons of 4,000 games, a test detected a drift of
        {RANDOM_WALK.drift:g} points a game with a power of {drifting:.0%}. Its false positive rate
        was {static:.0%}. Brackets give 95% confidence intervals."""
    if drifting.low > static.high:
        return Verdict("fails", evidence)
    return Verdict("holds" if drifting.high < 0.2 else "cannot be told", evidence)


def build_advice(tuned: Interval, default: Interval, upper_decile: float) -> str:
    """Recommend tuning if its median excess RMSE is significantly below the default K's."""
    if tuned.high >= default.low:
        return format_insufficient_data(f"that a tuned K beats K = {DEFAULT_K:g}")
    return f"""Once you have results, tune K on them (`elogit.tune_k`). In simulation, the tuned K's
        excess RMSE has a median of {tuned.value:.1%} and a 90th percentile of
        {upper_decile:.0%}."""
