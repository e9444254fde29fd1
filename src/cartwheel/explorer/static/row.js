// A row to edit, and what each of its values adds to the prediction.

import { byId, echo, onEdit, valueOf } from "./controls.js";
import { fill, html } from "./view/dom.js";

export class RowEditor {
  constructor(adjust) {
    this.number = byId("row").querySelector("[name=row]");
    onEdit(byId("row"), (control) => {
      if (control === this.number) return adjust({ row: valueOf(control), edits: {} });
      const changed = this.inputs.filter((input) => input.value !== input.defaultValue);
      adjust({ edits: Object.fromEntries(changed.map((input) => [input.dataset.column, input.value])) });
    });
  }

  show({ number, fields, baseline, effects, prediction, actual, isOutside }, edits, rule) {
    echo(this.number, number);
    const bar = (share) => html("span", { class: "effect" },
      html("i", { class: share < 0 ? "down" : "up", style: { width: `${50 * Math.abs(share)}%` } }));
    fill(byId("verdict"),
      html("p", { class: "prediction" }, "Prediction", html("b", {}, prediction)),
      html("div", { class: "effects" },
        html("span", {}, "All rows"), html("span"), html("span", {}, baseline),
        effects.map(([name, amount, share]) => [html("span", { title: name }, name), bar(share), html("span", {}, amount)])),
      html("p", { class: "rule" }, rule.join(" and ") || "all rows"),
      isOutside && html("p", { class: "note warning" }, "A value lies outside what this leaf saw in training."),
      html("p", { class: "note" }, Object.keys(edits).length ? "Edited from a row of the table." : actual));

    const signature = JSON.stringify([number, fields]);
    if (signature === this.signature) return; // so that typing goes on undisturbed
    this.signature = signature;
    this.inputs = fields.map(({ name, value }, index) =>
      html("input", { name: `edits.${name}`, value, placeholder: "missing", list: `levels-${index}`, "data-column": name }));
    fill(byId("fields"), fields.map(({ name, levels }, index) => [
      html("label", {}, html("span", { title: name }, name), this.inputs[index]),
      levels.length > 0 && html("datalist", { id: `levels-${index}` }, levels.map((value) => html("option", { value }))),
    ]));
    for (const input of this.inputs) if (Object.hasOwn(edits, input.dataset.column)) input.value = edits[input.dataset.column];
  }
}
