import numpy as np
import pandas as pd
import pytest

import elogit
from elogit import ElogitError, Games
from elogit.games.names import factorize_names, normalize_name
from elogit.games.pairs import count_pairs

VALID_ARGUMENTS = {"players": ["A", "B"], "a": [0, 1], "b": [1, 0], "score": [0.7, 0.1]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"b": [1, 2]}, "b must be an index into players.*is 2 in row 1"),
        ({"a": [-1, 1]}, "is -1 in row 0"),
        ({"a": [2**32, 1]}, "integers"),
        ({"a": [0.5, 1]}, "integers"),
        ({"a": ["A", "B"]}, "must contain numbers"),
        ({"a": [0, 0]}, "meets themselves in row 1"),
        ({"score": [1]}, "one value for each"),
        ({"score": [1, 2]}, "from 0 to 1"),
        ({"score": [np.nan, 1]}, "is nan in row 0"),
        ({"weight": [1, -1]}, "at least 0"),
        ({"count": [1, 1.5]}, "integers"),
        ({"time": [2, 1]}, "never decrease"),
        ({"time": [1, np.inf]}, "finite"),
        ({"margin": [1, np.inf]}, "finite"),
        ({"dated": True}, "need a time"),
        ({"players": ["A", "A"]}, "'A' is in players twice"),
    ],
)
def test_the_constructor_validates_its_arguments(change, message):
    with pytest.raises(ElogitError, match=message):
        Games(**VALID_ARGUMENTS | change)


def test_scores_between_0_and_1_count_as_that_many_points():
    games = Games(**VALID_ARGUMENTS)
    assert np.ravel(count_pairs(games).compute_points()) == pytest.approx([1.6, 0.4])
    assert elogit.cross_table(games).loc["A", "B"] == pytest.approx(0.8)
    ratings = elogit.fit(games).ratings
    assert ratings["A"] - ratings["B"] == pytest.approx(400 * np.log10(4))
    venues = count_pairs(
        Games(**VALID_ARGUMENTS, neutral=[True, False], count=[10, 1]), by_venue=True
    )
    assert np.ravel(venues.compute_points()) == pytest.approx([7, 0.1, 3, 0.9])


def test_errors_in_python_suggest_keyword_arguments():
    with pytest.raises(ElogitError, match=r"players=\('p', 'q'\), result='z'"):
        elogit.read_games(pd.DataFrame({"p": ["A", "B"], "q": ["B", "A"], "z": [1, 0]}))


def test_the_fast_path_for_names_agrees_with_normalising_each_one():
    written = [f"a{chr(code)}b" for code in range(1, 0x2500)]
    (codes,), names = factorize_names(pd.Series(written))
    assert names[codes].tolist() == [normalize_name(name) for name in written]
