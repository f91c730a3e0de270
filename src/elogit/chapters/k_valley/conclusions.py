"""The chapter's conclusions, selected by its results."""

import pandas as pd

from elogit.simulation.valley import Valley
from elogit.text import Conclusion, select_conclusion


def assess_shrinkage_and_noise(three_ks: pd.DataFrame) -> Conclusion:
    """Conclude whether the small K shrinks the ratings and the large K adds error."""
    is_shrunk = three_ks.slope["Small"] < min(three_ks.slope["Best"], 1)
    return select_conclusion(
        is_shrunk and three_ks.rmse["Large"] > three_ks.rmse["Best"],
        "A small K shrinks the ratings towards the mean, and a large K adds variance",
        "The same season, rated with three values of K",
    )


def assess_interior_optima(optima: pd.DataFrame) -> Conclusion:
    """Conclude whether every optimum is in the interior of the grid."""
    interior_count = optima.is_interior.sum()
    return select_conclusion(
        interior_count == len(optima),
        "At every drift, the RMSE has its minimum at an intermediate K",
        f"The RMSE has an interior minimum in K at {interior_count} of {len(optima)} drifts",
    )


def assess_drift_effect(optima: pd.DataFrame) -> Conclusion:
    """Conclude whether the optimal K is monotonic in drift, and rises significantly overall."""
    return select_conclusion(
        optima.k.is_monotonic_increasing and optima.low.iloc[-1] > optima.high.iloc[0],
        "The faster strengths drift, the larger the best K",
        "Over these drifts the best K does not increase monotonically and significantly",
    )


def format_best_k(result: Valley) -> str:
    """Return the optimal K as text, with "at least" if it is on the grid's upper boundary."""
    return f"{'at least ' if result.best.edge == 'high' else ''}{result.best_k:.0f}"
