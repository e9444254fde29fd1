"""A tree's query: its prediction, and on request its probabilities and reasons."""

from functools import partial

from cartwheel.data.columns import level_name
from cartwheel.render.exports.dialects import total
from cartwheel.render.exports.sql_cases import Cases
from cartwheel.render.exports.sql_inputs import Inputs
from cartwheel.render.exports.sql_reasons import ReasonColumns
from cartwheel.tree.decisions import MOST_PROBABLE
from cartwheel.tree.model import TreeModel

Columns = dict[str, str]  # SQL, by the name of its column


def tree_query(model: TreeModel, inputs: Inputs, probabilities: bool, reasons: int | None) -> str:
    cases, stage = Cases(model, inputs), Columns()
    if model.leaf_model.link == "logit":
        stage, outputs = _logistic_columns(model, inputs, cases)
    else:
        outputs = _plain_outputs(model, inputs, cases, probabilities)
    outputs = outputs if probabilities else {"prediction": outputs["prediction"]}
    if reasons is None:
        return inputs.query([stage] if stage else [], outputs)
    # The later stages cannot see the table's columns, so all that needs those is worked out in the first.
    found = ReasonColumns(model, inputs, cases, reasons)
    if not stage:
        aliases = {name: inputs.alias(f"output {name}") for name in outputs}
        stage, outputs = {aliases[name]: sql for name, sql in outputs.items()}, aliases
    carried = {alias: alias for alias in stage}
    effects, ranks, ranked = found.stages(next(iter(stage)))
    return inputs.query([stage | found.contributions, carried | effects, carried | ranks], outputs | ranked)


def _plain_outputs(model: TreeModel, inputs: Inputs, cases: Cases, probabilities: bool) -> Columns:
    dialect, tree = inputs.dialect, model.tree

    def values_in(index: int) -> str:
        return dialect.result(cases.case(lambda leaf, _: dialect.number(tree.values.item(leaf, index))))

    if model.leaf_model.has_equations:
        value = dialect.result(cases.case(cases.equation))
        return {"prediction": f"exp({value})" if model.leaf_model.link == "log" else value}
    if not model.loss.predicts_classes:
        return {"prediction": values_in(0)}
    labels = _labels(model, inputs)
    prediction = cases.case(lambda leaf, _: labels[model.node_classes[leaf]])
    return _class_outputs(model, inputs, prediction, [values_in(code) for code in range(len(labels) * probabilities)])


def _logistic_columns(model: TreeModel, inputs: Inputs, cases: Cases) -> tuple[Columns, Columns]:
    """A stage with the odds, or with each class's score, and the outputs that follow from it."""
    dialect, labels = inputs.dialect, _labels(model, inputs)
    stage = {
        inputs.alias(f"score {index}"): f"exp({dialect.result(cases.case(partial(cases.equation, index=index)))})"
        for index in range(model.tree.equations.shape[1])
    }
    scores = [dialect.number(1)] * (len(stage) == 1) + list(stage)
    probabilities = [f"{score} / ({total(scores)})" for score in scores]
    positive, threshold = model.decision or MOST_PROBABLE
    whens = [] if threshold is None else [(f"{probabilities[positive]} >= {dialect.threshold(threshold)}", positive)]
    rivals = [code for code in range(len(labels)) if threshold is None or code != positive]
    for position, code in enumerate(rivals[:-1], 1):
        whens.append((" AND ".join(f"{scores[code]} >= {scores[later]}" for later in rivals[position:]), code))
    lines = "".join(f"\n    WHEN {test} THEN {labels[code]}" for test, code in whens)
    return stage, _class_outputs(model, inputs, f"CASE{lines}\n    ELSE {labels[rivals[-1]]}\n  END", probabilities)


def _labels(model: TreeModel, inputs: Inputs) -> list[str]:
    classes = model.classes.astype(str) if model.classes.dtype.kind == "M" else model.classes
    return list(map(inputs.dialect.label, classes.tolist()))


def _class_outputs(model: TreeModel, inputs: Inputs, prediction: str, probabilities: list[str]) -> Columns:
    outputs = {"prediction": inputs.dialect.result(prediction) if model.classes.dtype.kind == "f" else prediction}
    return outputs | {f"probability_{level_name(c)}": sql for c, sql in zip(model.classes, probabilities, strict=False)}
