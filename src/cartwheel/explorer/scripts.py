"""Python that makes the model on screen again, with Cartwheel's public names alone."""

from dataclasses import asdict
from typing import Any

from cartwheel.cluster.settings import ClusterSettings
from cartwheel.explorer.data_panel import LoadedTable
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.tables import row_index
from cartwheel.workflows.pruning import Pruned

_ESTIMATORS = {"regression": "RegressionTree", "model": "ModelTree", "classification": "ClassificationTree"}


def tree_script(table: LoadedTable, parameters: dict[str, Any], pruned: Pruned, chosen_size: int) -> str:
    model, holds_out = pruned.result.model, pruned.held_out is not None
    lines = [*_reading(table), f"target = {model.target!r}"]
    if holds_out:
        by_class = ", by_class=True" * model.loss.predicts_classes
        lines.append(f"training, held_out = cw.hold_out(table, target{by_class})")
    elif table.reading.cells.table.height < table.row_count:  # polars would take a name like ^y$ for a pattern
        lines.append('training = table.filter(table[target].alias("").is_not_null())')
    else:
        lines.append("training = table")
    for fence in pruned.result.experiment.fences if pruned.size > chosen_size else ():
        if fence.wild_count:  # which an unpruned tree would take in
            distance = f'(training[target].alias("") - {fence.median!r}).abs()'
            lines.append(f"training = training.filter({distance} <= {fence.wild_beyond!r})")
    estimator = _call(
        f"cw.{_ESTIMATORS[model.settings.kind]}",
        **parameters | ({"pruning": None} if pruned.size > chosen_size else {}),
    )
    lines += ["", f"model = {estimator}.fit(training[columns], training[target])"]
    lines += [f"model = model.prune(n_leaves={pruned.size})"] * (pruned.size != chosen_size)
    lines += [f"model = model.prune(nodes={pruned.collapsed})"] * bool(pruned.collapsed)
    lines += [*_remembering(table), "print(model)"]
    if holds_out:
        measure = "accuracy" if model.loss.predicts_classes else "R2"
        lines.append(f"print('Held-out {measure}:', model.score(held_out[columns], held_out[target]))")
    return "\n".join([*lines, ""])


def cluster_script(table: LoadedTable, settings: ClusterSettings) -> str:
    kernel = {} if settings.kind == "kmeans" else {"kernel": settings.kernel}
    estimator = _call("cw.KernelKMeans" if kernel else "cw.KMeans", settings.n_clusters, **kernel, scale=settings.scale)
    fit = f"model = {estimator}.fit(table[columns])"
    return "\n".join([*_reading(table), "", fit, *_remembering(table), "print(model)", ""])


def _reading(table: LoadedTable) -> list[str]:
    choice, reading, defaults = table.choice, table.reading, asdict(ReadOptions())
    options = {name: value for name, value in asdict(choice.options).items() if value != defaults[name]}
    used = [*reading.features.columns, *([] if reading.target is None else [reading.target.name])]
    if faulty := [name for name in reading.cells.table.columns if name not in reading.columns]:
        options["drop"] = faulty
    if kept := [name for name in row_index(reading.cells, reading.columns) if name in used]:
        options["keep"] = kept
    names = [repr(name) for name in reading.features.columns]
    listed = ", ".join(names) if sum(map(len, names)) < 80 else "\n" + "".join(f"    {name},\n" for name in names)
    return [
        "# Run this in the folder that holds the table.",
        "import cartwheel as cw",
        "",
        f"table = {_call('cw.read_table', choice.path.name, **options)}",
        f"columns = [{listed}]",
    ]


def _remembering(table: LoadedTable) -> list[str]:
    notation = table.reading.notation
    written = {name: value for name in ("decimal", "dates") if (value := getattr(notation, name))}
    return [f"model = {_call('model.with_missing', list(notation.missing), **written)}"] * bool(notation.missing)


def _call(name: str, *values: Any, **named: Any) -> str:
    return f"{name}({', '.join([*map(repr, values), *(f'{key}={value!r}' for key, value in named.items())])})"
