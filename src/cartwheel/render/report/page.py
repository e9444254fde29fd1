"""The one file: its parts, and how they are put together."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from jinja2.utils import htmlsafe_json_dumps

from cartwheel.errors import CartwheelError
from cartwheel.evaluation.node_errors import NodeLosses
from cartwheel.files.atomic import PathLike, write_text
from cartwheel.notes import Note
from cartwheel.render.report.tree_data import tree_data
from cartwheel.render.text.rules import rules
from cartwheel.render.view.tree import TreeView
from cartwheel.tree.model import TreeModel
from cartwheel.version import __version__

STATIC = Path(__file__).with_name("static")

_MODULES = ("dom", "layout", "cards", "camera", "tree", "details", "tables", "report")  # each after its imports
_STYLES = ("theme", "tree", "report")
_MOST_BYTES = 1_950_000
_NOTEBOOK_HEIGHT = 520
_DRAWN_DPI, _SHOWN_DPI = 160, 82


class Table(NamedTuple):
    title: str
    note: str
    head: list[str]
    rows: list[list[str]]
    word_columns: int = 1  # the first so many; the others hold figures
    stresses_first: bool = False


class Picture(NamedTuple):
    caption: str
    png: bytes
    is_wide: bool = False

    @property
    def width(self) -> int:
        """The width on the page. All pictures have one scale, so that their text has one size."""
        return round(int.from_bytes(self.png[16:20]) * _SHOWN_DPI / _DRAWN_DPI)

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


class EmbeddedTree(NamedTuple):
    json: str
    rules: str  # for readers whose scripts are off
    note: str


@dataclass(frozen=True)
class Report:
    kind: str
    title: str
    summary: list[str]
    headlines: dict[str, str]
    tables: list[Table]
    pictures: list[Picture]
    notes: Sequence[Note] = ()
    tree: EmbeddedTree | None = None

    def html(self) -> str:
        """The whole page. The last pictures are dropped until it fits the size limit."""
        page = _page(self.title, self, self.tree)
        if len(page.encode()) <= _MOST_BYTES or not self.pictures:
            return page
        note = Note(f"Left out to keep this page small: {self.pictures[-1].caption}")
        return replace(self, pictures=self.pictures[:-1], notes=[*self.notes, note]).html()

    def save(self, path: PathLike) -> None:
        write_text(path, self.html())


def picture(caption: str, plot: Callable[..., Any], *data: Any, is_wide: bool = False) -> Iterator[Picture]:
    """Yield the plot as a bitmap, from which no row can be read back, or nothing if it has nothing to show."""
    from cartwheel.render.plots import figure_bytes  # a notebook's view does without matplotlib

    with suppress(CartwheelError):
        yield Picture(caption, figure_bytes(plot(*data), "png", dpi=_DRAWN_DPI), is_wide)


def embedded_tree(
    view: TreeView, held_out: NodeLosses | None, most_leaves: int, most_bytes: int, origin: str = ""
) -> EmbeddedTree:
    """The whole tree or, past either limit, its strongest splits."""
    total = len(view.model.tree.leaves)
    count = min(total, most_leaves)
    while True:
        data = tree_data(view, view.top(count), held_out, origin=origin)
        text = htmlsafe_json_dumps(data, separators=(",", ":"), allow_nan=False)
        if len(text) <= most_bytes or count == 1:
            break
        count = max(1, int(0.95 * count * most_bytes / len(text)))
    note = f"Only the strongest {count - 1:,} of its {total - 1:,} splits are on this page." * (count < total)
    return EmbeddedTree(text, rules(view.model, max_leaves=8, max_levels=6), note)


def notebook_html(model: TreeModel) -> str:
    """The tree as an iframe, so that neither the notebook nor another view can disturb it.

    A notebook that is not trusted drops frames and styles, and so shows the rules.
    """
    view = TreeView(model)
    tree = embedded_tree(view, None, most_leaves=256, most_bytes=200_000)
    style = f"width: 100%; height: {_NOTEBOOK_HEIGHT}px; border: 0"
    attributes = f'title="{escape(view.title)}" sandbox="allow-scripts" style="{style}"'
    hiding = "<style>pre.cartwheel-rules { display: none !important }</style>"
    frame = f'<iframe {attributes} srcdoc="{escape(_page(view.title, None, tree))}"></iframe>'
    return f'{frame}{hiding}<pre class="cartwheel-rules">{escape(tree.rules)}</pre>'


def _page(title: str, report: Report | None, tree: EmbeddedTree | None) -> str:
    return _template().render(title=title, report=report, tree=tree)


@cache
def _template() -> jinja2.Template:
    # A page that is one file cannot import, so the modules become one.
    modules = "\n".join((STATIC / f"{name}.js").read_text("utf-8") for name in _MODULES)
    script = re.sub(r"(?m)^import .*\n", "", modules)
    shared = {
        "script": script,
        "script_hash": f"sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}",
        "style": "\n".join((STATIC / f"{name}.css").read_text("utf-8") for name in _STYLES),
        "version": __version__,
    }
    loader = jinja2.PackageLoader("cartwheel.render.report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.get_template("page.html", globals=shared)
