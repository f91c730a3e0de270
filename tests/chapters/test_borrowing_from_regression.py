"""The experiments of the chapter on borrowing from regression, and each branch of its rules."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from models.samples import build_games, simulate_league

from elogit import elo
from elogit.census.catalogue import load_catalogue
from elogit.chapters.borrowing_from_regression import conclusions, experiments
from elogit.chapters.borrowing_from_regression.experiments import (
    DESIGN_COMPETITIONS,
    ELO,
    FULL,
    RECIPE,
)
from elogit.chapters.borrowing_from_regression.recipe import forecast_with_recipe, get_recipe_source

GAMES = replace(simulate_league(300, advantage=80), weight=None, dated=True)
WITH_MARGINS = replace(GAMES, margin=6 * GAMES.score - 3)


def build_gains(*gains, step=FULL, half_width=0.005):
    offsets = {"": 0, "_low": -half_width, "_high": half_width}
    columns = {
        f"{c}{suffix}": np.add(gains, offset)
        for c in ("gain", "increment")
        for suffix, offset in offsets.items()
    }
    labels = {"part": "test", "step": step, "forecaster": "Bookmakers"}
    return pd.DataFrame({"title": list("ABCDEFGH"[: len(gains)]), **labels, **columns})


def build_coefficients(low, high):
    return pd.DataFrame([{"coefficient": (low + high) / 2, "low": low, "high": high, "fixed": 90}])


def test_design_set_is_half_of_the_census():
    assert set(DESIGN_COMPETITIONS) < set(load_catalogue())


@pytest.mark.slow
def test_recipe_without_extensions_equals_elo():
    unsided = replace(WITH_MARGINS, sided=False)
    assert forecast_with_recipe(unsided, 24, 0, 0, 0) == pytest.approx(elo(unsided, 24).predictions)


def test_printed_recipe_runs_standalone_and_matches_closed_form():
    namespace = {"np": np}
    exec(get_recipe_source(), namespace)
    games = build_games(
        ("A", "B", 1), ("A", "B", 0), time=[0, 365], margin=[3, -1], dated=True, named_sides=True
    )
    columns = games.a, games.b, np.ones(2), games.time, games.score, games.margin
    printed = namespace["better_elo"](*columns, 20, 2, 0.1, 3)
    difference = 2 * 20 * (1 + 3) * np.arcsinh(3 / 2) / 2 * np.exp(-0.1) + 0.5
    assert printed == pytest.approx([0.5, 1 / (1 + 10 ** (-difference / 400))])
    assert forecast_with_recipe(games, 20, 2, 0.1, 3) == pytest.approx(printed)


def test_back_to_back_indicator_needs_game_on_previous_day():
    rows = [("A", "B", 1), ("A", "C", 1), ("C", "A", 1), ("B", "C", 1), ("B", "C", 1)]
    games = build_games(*rows, time=[0.9, 1.1, 2, 3, 5], dated=True)
    assert experiments.compute_back_to_back_indicator(games).tolist() == [0, 1, 0, -1, 0]


@pytest.mark.slow
def test_increments_sum_to_total_gain_and_forecasters_share_games():
    published = elo(
        GAMES,
        **experiments.tune_on_first_half(experiments.REGRESSION_ABLATION[ELO], GAMES).settings,
    ).predictions
    nba = replace(WITH_MARGINS, columns={"forecast": pd.Series(published).mask(GAMES.a == 0)})
    tables = experiments.evaluate_competitions({"soccer-england": GAMES, "nba": nba})
    gains = tables["gains"].set_index(["part", "step"])
    for part in ("design", "test"):
        for steps in (conclusions.STEPS, conclusions.RECIPE_STEPS):
            rows = gains.loc[part].loc[steps]
            assert rows["increment"].cumsum().tolist() == pytest.approx(rows["gain"].tolist())
    assert gains.loc[("design", FULL), "increment"] == 0 != gains.loc[("test", FULL), "increment"]
    assert tables["published"].set_index("step").loc[ELO, "gain"] == 0


def test_sign_requires_significance_and_non_negligible_size():
    assert conclusions.compute_signs(build_gains(0.01, 0.004, -0.01)).tolist() == [1, 0, -1]
    assert conclusions.compute_signs(build_gains(1e-9, half_width=0)).tolist() == [0]


@pytest.mark.parametrize(
    ("gains", "expected_text"),
    [
        ((0.02, 0.03), "in 2 of 2 competitions, and significantly worse in none"),
        ((*[0.02] * 7, 0.001), "in 7 of 8"),
        ((0.02, -0.03), "does not show"),
    ],
)
def test_headline_reports_counts(gains, expected_text):
    assert (
        expected_text
        in conclusions.build_headline(conclusions.summarize_step(build_gains(*gains), FULL)).text
    )


def test_counts_text_names_losing_competitions():
    summary = conclusions.summarize_step(build_gains(0.02, -0.03, -0.02, 0), FULL)
    assert summary.counts_text == (
        "significantly better in 1 of the 4 competitions, and significantly worse in B and C"
    )


def test_best_step_has_largest_median():
    gains = pd.concat([build_gains(0, 0, 9), build_gains(1, 1, 1, step=RECIPE)])
    assert conclusions.find_best_step(gains, [FULL, RECIPE]) == "a larger K for new players"


def test_increment_table_is_in_percent():
    cells = conclusions.build_increment_table(
        pd.concat([build_gains(0, half_width=0), build_gains(-0.012, 0, step="x")]), ["x"]
    )
    assert cells["1"].tolist() == ["−1.20 ±0.50", "0.00 ±0.50"]


def test_published_comparison_covers_each_sign():
    assert conclusions.describe_published_comparison(
        build_gains(0.01, 0, -0.01, -0.02), "Bookmakers"
    ) == (
        "better than the bookmakers in A, not significantly different from the bookmakers in B "
        "and worse than the bookmakers in C and D"
    )
    text = conclusions.format_published_gains(build_gains(-0.01), "Bookmakers", FULL)
    assert text == "−1.00% (−1.50% to −0.50%) in A"


def test_coefficient_titles_follow_intervals():
    assert conclusions.build_advantage_title(
        build_coefficients(20, 60), build_coefficients(100, 120)
    )
    assert not conclusions.build_advantage_title(
        build_coefficients(20, 60), build_coefficients(80, 120)
    )
    assert (
        "about 40 rating points"
        in conclusions.build_back_to_back_title(build_coefficients(-60, -20)).text
    )
    assert (
        "no significant cost"
        in conclusions.build_back_to_back_title(build_coefficients(-60, 1)).text
    )


@pytest.mark.parametrize(
    ("recipe_gains", "expected_text"), [((0.01, 0.02), "by 1.5%"), ((-1, 1), "too small")]
)
def test_advice_requires_significant_gain(recipe_gains, expected_text):
    gains = pd.concat([build_gains(0.02, 0.03), build_gains(*recipe_gains, step=RECIPE)])
    assert expected_text in conclusions.build_advice(gains).text
