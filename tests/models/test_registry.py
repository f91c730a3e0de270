"""What every method in the registry promises."""

import inspect
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from models.samples import build_games, simulate_league

from elogit import ElogitError
from elogit.errors import InvalidParameterError
from elogit.models.registry import METHODS, find_method, get_method

parametrize_methods = pytest.mark.parametrize("method", METHODS.values(), ids=list(METHODS))
GAMES = simulate_league(200)


@parametrize_methods
@pytest.mark.parametrize("changed", [0, 77, 150])
def test_a_later_result_changes_no_earlier_prediction(method, changed):
    score = GAMES.score.copy()
    score[changed:] = np.where(score[changed:] == 1, 0, 1)
    before, after = (method.run(g).predictions for g in (GAMES, replace(GAMES, score=score)))
    assert np.array_equal(before[: changed + 1], after[: changed + 1])
    assert not np.allclose(before[changed + 1 :], after[changed + 1 :])


@parametrize_methods
def test_swapping_sides_mirrors_the_predictions(method):
    swapped = replace(GAMES, a=GAMES.b, b=GAMES.a, score=1 - GAMES.score)
    run, mirrored = method.run(GAMES, advantage=60), method.run(swapped, advantage=-60)
    # The batch methods forecast from partial refits, which take one player before the other.
    tolerance = 0.02 if method.name in ("decayed", "whole_history") else 1e-9
    assert mirrored.predictions == pytest.approx(1 - run.predictions, abs=tolerance)
    assert mirrored.ratings.to_numpy() == pytest.approx(run.ratings.to_numpy(), abs=1e-4)


@parametrize_methods
def test_the_advantage_counts_only_off_neutral_ground(method):
    def predict_first_game(neutral):
        return method.run(build_games(("A", "B", 1), neutral=[neutral]), advantage=100).predictions[
            0
        ]

    assert predict_first_game(True) == pytest.approx(0.5)
    assert 0.53 < predict_first_game(False) < 0.65


@pytest.mark.slow
@parametrize_methods
def test_a_heavier_game_moves_ratings_further(method):
    gains = [method.run(build_games(("A", "B", 1), weight=[w])).ratings["A"] for w in (0.5, 1, 3)]
    assert 1500 < gains[0] < gains[1] < gains[2]


@parametrize_methods
def test_the_history_ends_at_the_ratings_of_the_last_two_players(method):
    run = method.run(GAMES)
    assert len(run.history) == 2 * len(GAMES)
    last = run.history.tail(2)
    assert last["rating"].tolist() == pytest.approx(run.ratings[last["player"]].tolist(), abs=5)


@parametrize_methods
@pytest.mark.parametrize("end", ["low", "high"])
def test_predictions_are_finite_at_the_ends_of_the_tuning_ranges(method, end):
    predictions = method.run(GAMES, **{s.name: getattr(s, end) for s in method.tunable}).predictions
    assert ((predictions >= 0) & (predictions <= 1)).all()


@parametrize_methods
def test_bad_requests_name_their_cause(method):
    with pytest.raises(ElogitError, match="order of play"):
        method.run(replace(GAMES, unordered="These are counts."))
    with pytest.raises(ElogitError, match="who moved first"):
        method.run(replace(GAMES, sided=False), advantage=50)
    with pytest.raises(ElogitError, match="no setting 'kk'"):
        method.run(GAMES, kk=3)
    parameter = method.hyperparameters[0]
    for value in (parameter.low - 1, np.nan, "3"):
        with pytest.raises(ElogitError, match=parameter.name):
            method.run(GAMES, **{parameter.name: value})


def test_a_misspelt_method_gets_a_suggestion():
    with pytest.raises(ElogitError, match="Did you mean 'glicko2'"):
        get_method("Glicko-2")


@parametrize_methods
def test_the_signature_has_the_hyperparameters_and_defaults_of_the_spec(method):
    _, *parameters = inspect.signature(method.load()).parameters.values()
    expected = {parameter.name: parameter.default for parameter in method.hyperparameters}
    expected |= {"features": ()} if method.supports_features else {}
    assert {parameter.name: parameter.default for parameter in parameters} == expected
    assert find_method(method.load()) is method


@parametrize_methods
def test_every_hyperparameter_is_validated_against_its_range(method):
    for parameter in method.hyperparameters:
        with pytest.raises(InvalidParameterError, match=parameter.name):
            method.run(GAMES, **{parameter.name: parameter.low - 1})


@pytest.mark.slow
def test_the_registry_loads_no_numpy_and_the_batch_fit_no_numba(tmp_path):
    path = tmp_path / "games.csv"
    GAMES.to_frame().to_csv(path, index=False)
    script = """
import sys
import elogit.models.registry
assert "numpy" not in sys.modules
from elogit.cli.app import app
app(["rate", sys.argv[1]], standalone_mode=False)
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, path], check=True, capture_output=True)
