"""The fit against reference values from other implementations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sample_games import (
    expand_records,
)

from elogit import fit, read_games
from elogit.scale import LOGITS_PER_POINT

JOURNALS = expand_records(
    *[("Biometrika", "Comm", 730, 33), ("Biometrika", "JASA", 498, 320)],
    *[("Biometrika", "JRSS", 221, 284), ("Comm", "JASA", 68, 813)],
    *[("Comm", "JRSS", 17, 276), ("JASA", "JRSS", 142, 325)],
)
PUDDINGS = (
    "1 2 19 22 16; 1 3 16 19 12; 2 3 19 19 10; 1 4 18 23 13; 2 4 23 19 9; 3 4 19 20 15; "
    "1 5 13 19 18; 2 5 16 20 12; 3 5 16 15 17; 4 5 17 14 16; 1 6 18 21 12; 2 6 22 20 12; "
    "3 6 13 18 10; 4 6 14 19 18; 5 6 11 21 12"
)


def test_journal_citations_match_bradleyterry2():
    table = fit(JOURNALS, anchors={"Biometrika": 0}).table.loc[["Comm", "JASA", "JRSS"]]
    assert_allclose(LOGITS_PER_POINT * table["rating"], [-2.949072, -0.479570, 0.268954], atol=1e-6)
    assert_allclose(LOGITS_PER_POINT * table["se"], [0.102545, 0.060589, 0.070830], atol=1e-6)


def test_baseball_with_home_advantage_matches_bradleyterry2(real_files):
    games = read_games(real_files / "baseball_1987.csv")
    result = fit(games, advantage=True, anchors={"Baltimore": 0})
    expected = [0, 1.143803, 0.704694, 1.475357, 1.619555, 1.281340, 1.327110]
    assert_allclose(LOGITS_PER_POINT * result.ratings, expected, atol=1e-6)
    assert LOGITS_PER_POINT * result.advantage == pytest.approx(0.302261, abs=1e-6)
    assert LOGITS_PER_POINT * result.advantage_se == pytest.approx(0.13094, abs=1e-5)


def test_davidsons_puddings_match_plackettluce():
    rows = [[int(number) for number in row.split()] for row in PUDDINGS.split(";")]
    result = fit(expand_records(*rows), draws="davidson")
    worths = np.exp(LOGITS_PER_POINT * result.ratings)
    expected = [0.1388034, 0.1730015, 0.1617474, 0.1653730, 0.1586854, 0.2023893]
    assert_allclose(worths / worths.sum(), expected, atol=1e-7)
    assert result.nu == pytest.approx(0.7468230, abs=1e-7)


@pytest.mark.slow
def test_goldfish_matches_ordo_as_published_in_its_readme(real_files):
    games = read_games(real_files / "goldfish_matches.pgn", ignore="Date").take(slice(917))
    ratings = fit(games, advantage=True, anchors={"Goldfish v1.0": 0}).ratings
    ordo_ratings = 2000 + ratings[[f"Goldfish v1.{n}" for n in range(1, 6)]] * 403.514 / 400
    assert_allclose(ordo_ratings, [2055.3, 2097.7, 2131.2, 2147.1, 2154.2], atol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "expected_sizes", "expected_leaders"),
    [
        (
            "international_football.csv",
            (49520, 337, 316),
            {"Brazil": 2122.52, "Argentina": 2084.73},
        ),
        (
            "llmfao_votes.csv",
            (8931, 59, 59),
            {"GPT 4": 1672.13, "Platypus-2 Instruct (70B)": 1612.45},
        ),
        (
            "arena_hard_battles.jsonl",
            (2136, 5, 5),
            {"claude-3-5-sonnet-20240620": 1632.49, "gpt-4o": 1602.17},
        ),
        ("premier_league_2014.csv", (337, 20, 20), {"Chelsea": 1770.97, "Arsenal": 1665.15}),
        (
            "goldfish_matches.pgn",
            (2217, 9, 9),
            {"Goldfish v1.7.0": 1608.60, "Goldfish v1.6.0": 1580.70},
        ),
        (
            "world_rapid_tags_only.pgn",
            (605, 110, 107),
            {"Ju, Wenjun": 2026.86, "Lagno, Kateryna": 1986.30},
        ),
        ("twic_extract.pgn", (232, 178, 12), {"Nakamura,Hi": 1625.60, "Dubov,Daniil": 1577.77}),
    ],
)
def test_real_files_match_statsmodels_logit(real_files, file, expected_sizes, expected_leaders):
    games = read_games(real_files / file)
    result = fit(games, advantage="international" in file)
    assert (games.total, len(games.players), (result.groups == 1).sum()) == expected_sizes
    assert result.table["rating"].head(2).to_dict() == pytest.approx(expected_leaders, abs=0.005)
    assert result.advantage in (None, pytest.approx(99.28, abs=0.005))
