"""The contract of every result's `plot` method."""

import io
from functools import cache

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import elogit
from elogit.errors import InvalidParameterError

WORLD = elogit.World(players=6, rounds=80)
CHARACTER_WITHOUT_FONT = "\U00030000"
INVALID_MATHTEXT = r"$\frac$"


def create_games(*pairs):
    """Return three games for each pair, of which the first player wins two."""
    rows = [(a, b, score) for a, b in pairs for score in (1, 0, 1)]
    return elogit.read_games(pd.DataFrame(rows, columns=["a", "b", "score"]))


@cache
def get_games():
    frame = elogit.simulate(WORLD).games.to_frame()
    return elogit.read_games(frame.replace(list(frame["a"].unique()[:2]), [INVALID_MATHTEXT, "$$"]))


RESULT_FACTORIES = {
    "Comparison": lambda: elogit.compare(get_games(), ["kalman"]),
    "Contest": lambda: elogit.contest(WORLD, ["kalman"], seeds=2, practice=2),
    "EloMixture": lambda: elogit.elo(get_games(), "auto"),
    "Fit": lambda: elogit.fit(get_games()),
    "Law": lambda: elogit.best_k(4, 200, 100),
    "Regression": lambda: elogit.dynamic_regression(get_games()),
    "Run": lambda: elogit.glicko(get_games()),
    "Season": lambda: elogit.simulate(WORLD),
    "Smoothed": lambda: elogit.whole_history(get_games()),
    "Standings": lambda: elogit.fit(get_games()).standings(),
    "TunedK": lambda: elogit.tune_k(get_games()),
    "Valley": lambda: elogit.valley(WORLD, seeds=2),
}


def test_every_class_with_a_plot_method_is_covered():
    plottable = {name for name in elogit.__all__ if hasattr(getattr(elogit, name), "plot")}
    assert plottable == RESULT_FACTORIES.keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", RESULT_FACTORIES)
def test_plot_uses_a_pyplot_figure_or_the_given_axes(name):
    result = RESULT_FACTORIES[name]()
    own_figure = result.plot()
    assert plt.gcf() is own_figure
    own_figure.canvas.draw()  # As plt.show() does, outside the library's style.

    figure, (other_ax, ax) = plt.subplots(1, 2)
    assert result.plot(ax=ax) is figure
    figure.canvas.draw()
    assert len(plt.get_fignums()) == 2
    assert not other_ax.has_data()
    assert ax.get_title().split() == own_figure.get_suptitle().split()
    assert [line.get_xydata().tolist() for line in ax.lines] == [
        line.get_xydata().tolist() for line in own_figure.axes[0].lines
    ]


def test_several_panels_divide_the_given_subplot():
    standings = elogit.fit(create_games(("A", "B"), ("C", "D"))).standings(min_games=0)
    figure, (other_ax, ax) = plt.subplots(1, 2)
    left_edge = ax.get_position().x0
    standings.plot(ax=ax)
    assert figure.axes[0] is other_ax
    assert [panel.get_position().x0 for panel in figure.axes[1:]] == pytest.approx([left_edge] * 2)
    with pytest.raises(InvalidParameterError, match="2 panels, so ax must be a subplot"):
        standings.plot(ax=figure.add_axes((0, 0, 1, 1)))


def test_array_of_axes_raises():
    _, axes = plt.subplots(1, 2)
    with pytest.raises(InvalidParameterError, match="ax must be one matplotlib Axes"):
        elogit.best_k(4).plot(ax=axes)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [elogit.fit, elogit.elo])
def test_notebook_display_falls_back_to_svg_for_missing_glyphs(rate):
    assert rate(create_games(("A", "$B$"))).plot()._repr_mimebundle_().keys() == {"image/png"}
    figure = rate(create_games(("A", CHARACTER_WITHOUT_FONT))).plot()
    assert CHARACTER_WITHOUT_FONT in figure._repr_mimebundle_()["image/svg+xml"]
    figure.savefig(io.BytesIO(), format="svg")


def test_run_plots_the_requested_players():
    run = elogit.elo(create_games(("A", "B"), ("_C", "A")))
    figure = run.plot("_C", "A")
    assert [text.get_text().strip() for text in figure.legends[0].texts] == ["_C", "A"]
    assert list(figure.axes[0].lines[0].get_ydata()) == run.careers("_C")["rating"].tolist()
