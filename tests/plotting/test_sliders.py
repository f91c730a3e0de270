import itertools

import pytest

from elogit import World
from elogit.chapters.k_valley.experiments import simulate_slider_positions
from elogit.plotting.sliders import SliderChart

PLAYER_COUNT = 10
READ_VIEWS_SCRIPT = """(root, positions) => positions.map((position) => {
    const selectAll = (selector) => [...root.shadowRoot.querySelectorAll(selector)];
    selectAll("input").forEach((input, index) => {
        input.value = position[index];
        input.dispatchEvent(new Event("input", { bubbles: true }));
    });
    return {
        values: selectAll("output").map((output) => Number(output.value)),
        dots: selectAll("circle").map((dot) => [dot.cx.baseVal.value, dot.cy.baseVal.value]),
        title: selectAll("svg")[1].querySelector("text").textContent,
        ticks: selectAll("text:not(:first-child)").map((text) => text.outerHTML).join(),
    };
})"""


@pytest.mark.browser
def test_each_slider_position_shows_its_data_within_fixed_axes(open_page, tmp_path):
    sliders = SliderChart(
        *simulate_slider_positions(
            World(players=PLAYER_COUNT, rounds=100), max_k=128, seeds=2, seed=1
        )
    )
    rmse = sliders.error_curves.set_index(["k", "drift"])["rmse"]
    (tmp_path / "chart.html").write_text(sliders.render_html(8, 4), "utf-8")
    chart = open_page(tmp_path / "chart.html").locator("elogit-sliders")
    assert chart.locator("output").all_inner_texts() == ["4", "8"]

    views = chart.evaluate(
        READ_VIEWS_SCRIPT, list(itertools.product(*map(range, rmse.index.levshape)))
    )
    assert {tuple(view["values"]) for view in views} == set(rmse.index)
    assert len({view["ticks"] for view in views}) == 1
    assert len({str(view["dots"][:-1]) for view in views}) == len(views)
    for view in views:
        assert len(view["dots"]) == PLAYER_COUNT + 1
        assert all(50 < x < 310 and 24 < y < 230 for x, y in view["dots"])
        displayed_rmse = int(view["title"].split()[-2])
        assert displayed_rmse == pytest.approx(rmse[tuple(view["values"])], abs=0.6)
