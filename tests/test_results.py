"""What every result promises."""

import inspect
import pickle
from functools import cache
from importlib import metadata

import pytest

import elogit
from elogit.display import ReprMixin

WORLD = elogit.World(players=6, rounds=80)
MARKUP = "<i>$x$"


@cache
def make_games():
    frame = elogit.simulate(WORLD).games.to_frame()
    return elogit.read_games(frame.replace(frame["a"][0], MARKUP))


FACTORIES = {
    "Comparison": lambda: elogit.compare(make_games(), ["kalman"]),
    "Contest": lambda: elogit.contest(WORLD, ["kalman"], seeds=2, practice=2),
    "DriftEstimate": lambda: elogit.estimate_drift(make_games()),
    "EloMixture": lambda: elogit.elo(make_games(), k="auto"),
    "Fit": lambda: elogit.fit(make_games(), cluster="time"),
    "RegressionData": lambda: elogit.build_design_matrix(make_games()),
    "FitSummary": lambda: elogit.fit(make_games(), advantage=True).summary(),
    "Forecasts": lambda: elogit.predict(
        make_games(), make_games().to_frame()[["a", "b"]][:2], method="elo"
    ),
    "Games": make_games,
    "Gap": lambda: elogit.fit(make_games()).difference(*make_games().players[:2]),
    "Interval": lambda: elogit.Interval(1, 0, 2),
    "Law": lambda: elogit.best_k(4, 200, 1000),
    "Regression": lambda: elogit.dynamic_regression(make_games()),
    "Run": lambda: elogit.glicko(make_games(), start={MARKUP: 1600}),
    "Season": lambda: elogit.simulate(WORLD),
    "Smoothed": lambda: elogit.whole_history(make_games()),
    "Standings": lambda: elogit.fit(make_games()).standings(min_games=0),
    "TunedK": lambda: elogit.tune_k(make_games()),
    "Valley": lambda: elogit.valley(WORLD, seeds=2),
}


def test_every_public_class_is_a_result_that_is_tested_here_or_an_input():
    classes = {name for name in elogit.__all__ if inspect.isclass(getattr(elogit, name))}
    inputs = {"Entrant", "Outcome", "Schema", "Setting", "World"}
    assert classes - {"ElogitError", *inputs} == FACTORIES.keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", FACTORIES)
def test_a_result_can_be_pickled_before_and_after_it_is_used(name):
    result = FACTORIES[name]()
    assert type(result) is getattr(elogit, name)
    before, expected, after = pickle.dumps(result), repr(result), pickle.dumps(result)
    assert repr(pickle.loads(before)) == repr(pickle.loads(after)) == expected


@pytest.mark.parametrize("name", ["Fit", "FitSummary", "Run", "Standings"])
def test_a_name_stays_text_in_a_notebook(name):
    result = FACTORIES[name]()
    assert isinstance(result, ReprMixin)
    assert "&lt;i&gt;<span>$</span>x<span>$</span>" in result._repr_html_()


def test_a_fit_forecasts_lists_as_it_does_names():
    result, names = elogit.fit(make_games(), advantage=30), make_games().players
    predicted = result.predict(names[:2], names[5], neutral=[False, True])
    differences = result.ratings[names[:2]] - result.ratings[names[5]] + [30, 0]
    assert predicted == pytest.approx(elogit.expected_score(differences.to_numpy()))
    assert predicted[0] == result.predict(names[0], names[5])


def test_the_version_is_at_the_top_level():
    assert elogit.__version__ == metadata.version("elogit")


@pytest.mark.parametrize(
    "name",
    ["Comparison", "DriftEstimate", "Fit", "FitSummary", "Forecasts", "Games", "Run", "TunedK"],
)
def test_a_display_names_the_columns_that_were_read(name):
    assert "Columns used: " in FACTORIES[name]()._repr_html_()


def test_a_display_distinguishes_assumptions_from_estimates():
    games = make_games()
    assert "advantage was fixed at 0." in repr(elogit.estimate_drift(games))
    assert "estimated advantage" in repr(elogit.estimate_drift(games, advantage=True))
    assert "prior shrinks K" in repr(elogit.tune_k(games))
    assert "prior" not in repr(elogit.tune_k(games, shrink=False))
