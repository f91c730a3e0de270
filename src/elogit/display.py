"""The text and HTML representations of results."""

import html
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from elogit.errors import MissingDependencyError

if TYPE_CHECKING:
    import pandas as pd

_MAX_DISPLAYED_ROWS = 30


class ResultSummary(NamedTuple):
    """The display of a result. All strings are plain text.

    Attributes:
        title: The first line.
        table: The result's table, rounded.
        notes: What the method estimated and assumed.
        reader_notes: `Games.notes`, which say which columns were used and which rows were dropped.
    """

    title: str
    table: "pd.DataFrame | None" = None
    notes: Sequence[str] = ()
    reader_notes: Sequence[str] = ()

    def render_text(self) -> str:
        """Return the summary as plain text."""
        rows = [] if self.table is None else [_format_head(self.table).to_string()]
        return "\n".join([self.title, *rows, *self._list_paragraphs()])

    def render_html(self) -> str:
        """Return the summary as HTML, with its text escaped."""
        heading = f"<p><strong>{html.escape(self.title)}</strong></p>"
        rows = "" if self.table is None else _format_head(self.table).to_html()
        paragraphs = "".join(f"<p>{html.escape(text)}</p>" for text in self._list_paragraphs())
        # JupyterLab looks for mathematics whatever the class, but not across elements.
        body = f"{heading}{rows}{paragraphs}".replace("$", "<span>$</span>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def _list_paragraphs(self) -> list[str]:
        paragraphs = [*self.notes, *self.reader_notes]
        if self.table is not None and len(self.table) > _MAX_DISPLAYED_ROWS:
            paragraphs.insert(0, f"The first {_MAX_DISPLAYED_ROWS} of {len(self.table):,} rows.")
        return paragraphs


class ReprMixin(ABC):
    """Implements both representations from `_build_summary`. A dataclass needs `repr=False`."""

    @abstractmethod
    def _build_summary(self) -> ResultSummary: ...

    def __repr__(self) -> str:
        return self._build_summary().render_text()

    def _repr_html_(self) -> str:
        return self._build_summary().render_html()


def _format_head(table: "pd.DataFrame") -> "pd.DataFrame":
    head = table.head(_MAX_DISPLAYED_ROWS)
    incomplete_columns = head.columns[head.isna().any()]
    return head.astype(dict.fromkeys(incomplete_columns, "str")).fillna("–")


def require_matplotlib() -> None:
    """Raise unless matplotlib is installed. Call it before importing `elogit.plotting`."""
    if not find_spec("matplotlib"):
        raise MissingDependencyError("A plot needs matplotlib: pip install matplotlib")
