"""What the server remembers for one tab of the browser.

Every request says all that it depends on, so this is only a cache: losing it costs time, and changes no answer.
"""

from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from cartwheel.errors import CartwheelError
from cartwheel.explorer.cluster_panel import Clusterings, cluster_settings, holds_classes
from cartwheel.explorer.data_panel import LoadedTable, TableChoice, unread_description
from cartwheel.explorer.forms import Form, mistake
from cartwheel.explorer.sources import Sources
from cartwheel.explorer.tree_panel import GrownTree, TreeChoice, TreeRows
from cartwheel.workflows.reading import read_typed


class Tab:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._table = table = lru_cache(maxsize=2)(partial(LoadedTable, read=lru_cache(maxsize=1)(read_typed)))
        rows = lru_cache(maxsize=1)(lambda choice, *division: TreeRows(table(choice), *division))
        self._tree = lru_cache(maxsize=2)(lambda it: GrownTree(table(it.table), it, partial(rows, it.table)))
        self._clusters = lru_cache(maxsize=3)(lambda choice, settings: Clusterings(table(choice), settings))

    def answer(self, panel: str, form: Form) -> dict[str, Any]:
        """The JSON from which the page draws a panel."""
        return self._data(form) if panel == "data" else self._shown(panel, form).screen(form)

    def take_away(self, panel: str, form: Form) -> Path:
        from cartwheel.explorer.takeaway import take_away

        return take_away(self._shown(panel, form), form, self._sources.new_path)

    def _data(self, form: Form) -> dict[str, Any]:
        choice = TableChoice.of(form, self._sources)
        try:
            return {"table": self._table(choice).description}
        except CartwheelError as error:
            return {"table": unread_description(choice), "fault": mistake(error)}

    def _shown(self, panel: str, form: Form) -> GrownTree | Clusterings:
        choice = TableChoice.of(form, self._sources)
        return self._tree(TreeChoice.of(form, choice)) if panel == "tree" else self._clusterings(choice, form)

    def _clusterings(self, choice: TableChoice, form: Form) -> Clusterings:
        """The table's clusterings. Until the user picks a label, a target that holds classes is the label."""
        label = form.text("label")
        if "label" not in form:
            with suppress(CartwheelError):  # a table that is of no use for a tree may still have clusters
                target = self._table(choice).reading.target
                label = target.name if target is not None and holds_classes(target) else None
        return self._clusters(choice.aimed_at(label, supervised=False), cluster_settings(form))
