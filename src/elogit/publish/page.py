"""The outputs that a notebook writes on its page.

Notebooks write no files. Each output displays in Jupyter, and carries under `RECORD_MIME_TYPE` what
the build needs to make the page, the figure files and `findings.json`.
"""

import base64
import html
import math
import re
import textwrap
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import publish_display_data

from elogit.chapters.claims import Outcome
from elogit.errors import InvalidParameterError, format_count
from elogit.games.csv_export import format_csv
from elogit.games.table import Games
from elogit.io.read import read_games
from elogit.io.urls import redact_url
from elogit.plotting.layout import Panel
from elogit.plotting.sliders import STATIC_IMAGE_PLACEHOLDER
from elogit.publish.constraints import Constraint
from elogit.publish.credentials import restore_urls
from elogit.publish.figures import CSV_DIGITS, render_cached_figure
from elogit.text import use_minus_signs

RECORD_MIME_TYPE = "application/vnd.elogit+json"
_ANSWER_DISPLAY_ID = {"display_id": "answer"}


def validate_parameters(
    namespace: dict[str, Any], **constraints: Constraint
) -> dict[str, Constraint]:
    """Validate the notebook's parameters in place, show them, and reserve the answer's position.

    Args:
        namespace: The notebook's globals.
        constraints: Each parameter's allowed values.

    Returns:
        `constraints`, which the build reads from the notebook's variable `limits`.

    Raises:
        InvalidParameterError: If a value is not allowed.
    """
    for name, constraint in constraints.items():
        namespace[name] = constraint.validate(name, namespace[name])
    if get_ipython() is not None:  # The build also runs this cell alone, to validate early.
        placeholder = {"text/markdown": "*The answer appears here at the end of the run.*"}
        publish_display_data(placeholder, transient=_ANSWER_DISPLAY_ID)
        rows = [
            {
                "name": name,
                "value": _format_parameter(namespace[name], constraint),
                "allowed": constraint.description,
            }
            for name, constraint in constraints.items()
        ]
        _publish_record({"text/html": render_table(pd.DataFrame(rows))}, "parameters", rows=rows)
    return constraints


def read_results(results: str | list[str] | None, reading: Mapping[str, Any]) -> Games | None:
    """Read a notebook's `results` with the options in `reading`, or return None if it is None.

    It displays the reader's notes: which columns were used, and which rows were dropped.
    """
    if results is None:
        if reading:
            raise InvalidParameterError(
                "reading gives options for a file, so results must name one."
            )
        return None
    games = read_games(restore_urls(results), **restore_urls(reading))
    notes = games.notes
    for source in results if isinstance(results, list) else [results]:
        notes = tuple(note.replace(str(source), _get_public_name(source)) for note in notes)
    counts = f"{format_count(games.total, 'game')} among {len(games.players):,} players"
    say("\n".join([f"Read {counts}.\n", *(f"- {text(note)}" for note in notes)]))
    return replace(games, notes=notes)


def say(markdown: str) -> None:
    """Display Markdown that contains computed values. Pass users' text through `text` first."""
    publish_display_data({"text/markdown": _dedent_markdown(markdown)})


def text(value: object) -> str:
    """Escape a user's text, such as a player's name, for use in Markdown."""
    collapsed = " ".join(str(value).split())
    escaped = re.sub(r"[^\w\s,]|_", lambda match: f"&#{ord(match[0])};", collapsed)
    # JupyterLab looks for maths after decoding, but not across tags.
    return re.sub(r"&#(36|92);", r"<span>\g<0></span>", escaped)


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Display a progress bar in Jupyter until the block exits. The built book omits it.

    Yields:
        A callback for the number of steps completed and the total. The bar is indeterminate until
        its first call.
    """
    transient = {"display_id": uuid.uuid4().hex}
    empty_bundle = {"text/plain": "", RECORD_MIME_TYPE: {"kind": "progress"}}
    displayed_percent = None

    def render_bar(attributes: str) -> dict[str, object]:
        bar = f"<label><progress{attributes}></progress> {html.escape(description)}</label>"
        return {**empty_bundle, "text/html": bar}

    def update_bar(completed: int, total: int) -> None:
        nonlocal displayed_percent
        percent = 100 * completed // max(total, 1)
        if percent != displayed_percent:  # Jupyter rate-limits messages.
            displayed_percent = percent
            bundle = render_bar(f' max="100" value="{percent}"')
            publish_display_data(bundle, transient=transient, update=True)

    publish_display_data(render_bar(""), transient=transient)
    try:
        yield update_bar
    finally:
        publish_display_data(empty_bundle, transient=transient, update=True)


class _ProgressIterable[Item]:
    """Items with a progress bar. `memoize` keys on `__wrapped__`, and so ignores the bar."""

    def __init__(self, items: Collection[Item], description: str) -> None:
        self.__wrapped__, self._description = list(items), description

    def __iter__(self) -> Iterator[Item]:
        with show_progress(self._description) as progress:
            for completed, item in enumerate(self.__wrapped__, 1):
                yield item
                progress(completed, len(self.__wrapped__))


def iterate_with_progress[Item](items: Collection[Item], description: str) -> Iterable[Item]:
    """Return `items` as an iterable that advances a progress bar in Jupyter after each."""
    return _ProgressIterable(items, description)


def show_answer(markdown: str, *, figure: str = "") -> None:
    """Display the chapter's answer at its top. The book's opening page repeats it.

    Args:
        markdown: The answer, which must be intelligible without the chapter.
        figure: The name of the figure that best shows it. Defaults to the chapter's first.
    """
    markdown = _dedent_markdown(markdown)
    bundle = {
        "text/markdown": f"**In short.** {markdown}",
        RECORD_MIME_TYPE: {"kind": "answer", "markdown": markdown, "figure": figure},
    }
    publish_display_data(bundle, transient=_ANSWER_DISPLAY_ID, update=True)


def show_verdict(
    claim: int,
    statement: str,
    outcome: Outcome,
    evidence: str,
    *,
    figure: str = "",
    real: bool = False,
) -> None:
    """Display a verdict on a common claim. The book's opening page gathers them in a table.

    Args:
        claim: The claim's number.
        statement: The claim, in a short sentence.
        outcome: The computed verdict.
        evidence: A sentence or two. After "holds only when", it continues that sentence.
        figure: The name of the figure that shows the evidence.
        real: Whether the evidence is from real games, and not from simulation.
    """
    period = "" if outcome == "holds only when" else "."
    markdown = f"**{outcome.capitalize()}{period}** {' '.join(evidence.split())}"
    _publish_record(
        {"text/markdown": f"> **Claim {claim}.** *{statement}*\n>\n> {markdown}"},
        "verdict",
        claim=claim,
        statement=statement,
        outcome=outcome,
        markdown=markdown,
        figure=figure,
        real=real,
    )


def record_findings(**values: float | bool | str | np.generic | None) -> None:
    """Record headline numbers and conclusions for `findings.json`, which CI checks."""
    scalars = {name: _to_json_scalar(value) for name, value in values.items()}
    _publish_record({"text/plain": ""}, "findings", values=scalars)


def show_table(frame: pd.DataFrame, formats: Mapping[str, str] | None = None) -> None:
    """Display `frame` without its index. `formats` maps columns to format specs such as ".1f"."""
    publish_display_data({"text/html": render_table(frame, formats)})


def show_calculator(calculator_html: str, fallback_html: str) -> None:
    """Give the book its calculator. Jupyter displays `fallback_html` instead."""
    _publish_record({"text/html": fallback_html}, "calculator", html=calculator_html)


def offer_download(name: str, frame: pd.DataFrame, label: str) -> None:
    """Offer `frame` as `figures/NAME.csv`, behind a link with the text `label`."""
    bundle = {"text/markdown": f"*{label}: a build writes it to `figures/{name}.csv`.*"}
    _publish_record(bundle, "download", name=name, label=label, csv=format_csv(frame, CSV_DIGITS))


def show_figure(
    name: str,
    *panels: Panel,
    title: str,
    caption: str,
    alt: str,
    height: float = 3.2,
    interactive: str | None = None,
) -> None:
    """Display a figure. Each panel is drawn twice: for a wide page, and stacked for a phone.

    Its data is extracted from what is drawn, so label every axis and series. A label that starts
    with an underscore names a series in the data, and is left out of the legend.

    Args:
        name: The stem of its files, unique in the book.
        panels: Functions that each draw on one Axes.
        title: Its finding, as plain text.
        caption: What the marks and bands are, as Markdown.
        alt: What it shows, for a reader who cannot see it.
        height: Inches for each row of panels.
        interactive: HTML that replaces it on screen, as from `SliderChart`.
    """
    rendered = render_cached_figure(panels, title, height)
    caption, alt = " ".join(caption.split()), " ".join(alt.split())
    record = {"kind": "figure", "name": name, "title": title, "caption": caption, "alt": alt}
    record |= {"wide": rendered.wide_svg, "narrow": rendered.narrow_svg, "csv": rendered.csv}
    # Jupyter shows no SVG in a notebook that it does not trust, such as papermill's output.
    png = base64.b64encode(rendered.png).decode()
    bundle: dict[str, object] = {"image/png": png, "text/plain": alt}
    if interactive is not None:
        record["interactive"] = interactive
        image = f'<img src="data:image/png;base64,{png}" alt="{html.escape(alt)}">'
        bundle["text/html"] = interactive.replace(STATIC_IMAGE_PLACEHOLDER, image)
    metadata = {"image/png": {"width": rendered.width}}
    publish_display_data(bundle | {RECORD_MIME_TYPE: record}, metadata)
    _publish_record({"text/markdown": f"*{caption}*"}, "caption")


def render_table(frame: pd.DataFrame, formats: Mapping[str, str] | None = None) -> str:
    """Return `frame` as HTML, with its text escaped and a dash for each missing value."""
    text_columns = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    # The names may follow a rank. On a phone, they stay in view while the table scrolls.
    name_columns = [name for name in frame.columns[:2] if name in text_columns][:1]

    def render_cell(tag: str, column: str, value: object) -> str:
        alignment = "left" if column in text_columns else "right"
        css_class = ' class="row-name"' if column in name_columns else ""
        content = html.escape(" ".join(str(value).split()))
        return f'<{tag}{css_class} style="text-align:{alignment}">{content}</{tag}>'

    def format_cell(column: str, value: Any) -> str:
        if pd.isna(value):
            return "–"
        if isinstance(value, str | bool):
            return str(value)
        default = ",.4g" if isinstance(value, float) else "," if isinstance(value, int) else ""
        return use_minus_signs(format(value, (formats or {}).get(column, default)))

    def render_row(row: Mapping[Any, Any]) -> str:
        cells = (render_cell("td", key, format_cell(key, value)) for key, value in row.items())
        return f"<tr>{''.join(cells)}</tr>"

    head = "".join(render_cell("th", column, column) for column in frame.columns)
    body = "".join(map(render_row, frame.to_dict("records")))
    return (
        '<div class="scrolls tex2jax_ignore mathjax_ignore"><table class="table">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _format_parameter(value: object, constraint: Constraint) -> str:
    items = value if isinstance(value, list) else [value]
    if constraint.is_file and value:
        items = [_get_public_name(item) for item in items]
    return ", ".join(map(str, items))


def _get_public_name(source: object) -> str:
    """Return a file's name without its directories or credentials, as a page may be published."""
    return Path(redact_url(str(source))).name


def _to_json_scalar(value: object) -> object:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _dedent_markdown(markdown: str) -> str:
    return textwrap.dedent(markdown).strip()


def _publish_record(bundle: Mapping[str, object], kind: str, **fields: object) -> None:
    publish_display_data({**bundle, RECORD_MIME_TYPE: {"kind": kind, **fields}})
