import html

import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from markdown_it import MarkdownIt

from elogit.games.csv_export import format_csv
from elogit.plotting.layout import build_figure, render_figure
from elogit.publish import page

NAMES = ["=1+1", "<b>x</b>", "$a_b$", "[red]", "*a*", "`a`", "[a](b)", "{ref}`a`", "&amp;", "1. a"]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text_in_prose_and_tables(name):
    escaped = html.escape(name, quote=False)
    separated = escaped.replace("$", "<span>$</span>")  # MathJax pairs no dollars across tags.
    assert MarkdownIt().render(page.text(name)) == f"<p>{separated}</p>\n"
    assert f">{escaped}</td>" in page.render_table(pd.DataFrame({"player": [name]}))


@pytest.mark.slow
def test_a_name_that_is_broken_mathtext_is_drawn_as_it_is():
    assert rb"<!-- $\frac$ -->" in render_figure(
        build_figure([lambda ax: ax.barh([r"$\frac$"], [1])], "A title")
    )


def test_a_formula_is_text_in_csv_and_a_negative_number_is_not():
    frame = pd.DataFrame({"=a": ["=1+1", "@b", "c"], "x": [-1.5, 0, None]})
    assert format_csv(frame) == "'=a,x\n'=1+1,-1.5\n'@b,0.0\nc,\n"


def test_a_table_shows_a_dash_for_a_missing_value():
    rendered = page.render_table(pd.DataFrame({"x": [-1.26, None]}), {"x": ".1f"})
    assert ">−1.3<" in rendered
    assert ">–<" in rendered


@pytest.fixture
def shell(tmp_path):
    yield InteractiveShell.instance(ipython_dir=str(tmp_path))
    InteractiveShell.clear_instance()


@pytest.mark.slow
@pytest.mark.usefixtures("shell")
def test_reading_results_shows_the_columns_and_dropped_rows_but_no_directory(tmp_path):
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    paths[0].write_text("winner,loser\nAnn,Bo\nBo,Cy\nCy,Ann\nAnn,Ann\n")
    paths[1].write_text("a,b,score\nAnn,Cy,1\n")
    with capture_output() as captured:
        page.read_results(list(map(str, paths)), {})
    markdown = html.unescape(captured.outputs[0].data["text/markdown"])
    assert "Read 4 games among 3 players." in markdown
    assert "first.csv: Columns used" in markdown
    assert "first.csv, row 5" in markdown
    assert tmp_path.name not in markdown


@pytest.mark.usefixtures("shell")
def test_a_progress_bar_advances_once_a_percent_and_then_disappears():
    with capture_output() as captured, page.show_progress("Fitting <b>") as progress:
        for completed in range(1, 1001):
            progress(completed, 1000)
    bars = [output.data.get("text/html") for output in captured.outputs]
    assert len(bars) == 103
    assert 'value="100"></progress> Fitting &lt;b&gt;' in bars[-2]
    assert bars[-1] is None


def test_an_error_in_ipython_shows_the_callers_line_and_the_message(shell, capsys):
    shell.run_cell("import elogit\nelogit.World(players=-1)")
    *frames, message = capsys.readouterr().out.strip().splitlines()
    assert frames == ["Line 2, in <module>: elogit.World(players=-1)"]
    assert message.startswith("InvalidParameterError: players must be")
