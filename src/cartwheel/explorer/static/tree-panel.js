// The Tree view.

import { Chart } from "./chart.js";
import { byId, echo, onEdit, setOptions, tabs, valueOf } from "./controls.js";
import { Panel } from "./panel.js";
import { RowEditor } from "./row.js";
import { nodeDetails, ruleOf } from "./view/details.js";
import { counted, fill, grouped, html } from "./view/dom.js";
import { pathTo, TreeView } from "./view/tree.js";

const button = (id, text, onclick, look = "button") => html("button", { type: "button", id, class: look, onclick }, text);
const cells = ([name, ...figures]) => [html("th", { scope: "row" }, name), figures.map((text) => html("td", {}, text))];

export class TreePanel extends Panel {
  constructor(app) {
    super("tree", app, ["kind", "tol_s", "tol_n", "depth", "classic", "all_rows"]);
    this.view = new TreeView(byId("tree-view"), {
      onSelect: (node) => this.inspect(node),
      onBeyond: (node) => this.adjust({ opened: [...(this.form.opened ?? []), node.key] }),
    });
    this.axes = ["Across", "Up"].map((name) => html("select", { "aria-label": name, oninput: () => this.turnAxes() }));
    this.fit = new Chart(byId("fit"), "Fit", { extras: this.axes, onDot: (index) => this.tryRow(this.result.fit.dots.rows[index]) });
    this.curve = new Chart(byId("curve"), "Error by size", { onPick: (leaves) => this.pruneTo(leaves) });
    this.row = new RowEditor((changes) => this.adjust(changes));
    this.turnTo = tabs(byId("inspect"), (id) => {
      this.inspected = id;
      if (id === "row") this.view.trace(this.result.row.key);
      else if (this.result) this.inspect(this.view.selected);
    });
    this.turnTo("node");
    byId("tree-view").addEventListener("click", ({ target }) => target.closest(".node") && this.turnTo("node"), true);
    onEdit(this.element.querySelector(".controls"), (control) => this.edit(control));
    addEventListener("keydown", (event) => {
      const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.target.matches("input:not([type=range])");
      if (!isUndo || this.element.hidden) return;
      event.preventDefault(); // or the browser would also undo the last typing in any field
      if (this.form?.collapsed?.length) this.undo();
    });
  }

  edit(control) {
    if (control.name === "target") return this.app.predict(control.value);
    if (control.id === "size") return this.pruneTo(this.sizes[control.value]);
    if (control.name === "leaves") return this.adjust({ leaves: valueOf(control) });
    if (control.name === "classic") this.controls.all_rows.checked = control.checked;
    // A new fit of the same table keeps the chart's columns and the row that is being tried.
    const { across, up, row, edits } = this.form?.table === this.app.table ? this.form : {};
    this.refit({ across, up, row, edits });
  }

  /** For another table or target, whose scale and kind the old settings do not suit. */
  forget() {
    for (const radio of this.controls.kind) radio.checked = false;
    for (const name of ["tol_s", "tol_n", "depth"]) this.controls[name].value = "";
  }

  pruneTo(leaves) {
    this.controls.leaves.value = leaves;
    this.adjust({ leaves });
  }

  collapse(key) {
    this.adjust({ collapsed: [...(this.form.collapsed ?? []), key] });
  }

  undo() {
    this.adjust({ collapsed: this.form.collapsed.slice(0, -1) });
  }

  turnAxes() {
    const [across, up] = this.axes.map((select) => select.value);
    this.adjust({ across, up });
  }

  tryRow(row) {
    this.turnTo("row");
    this.adjust({ row, edits: {} });
  }

  draw(result, isSameFit) {
    const focused = document.activeElement.id;
    this.drawControls(result, isSameFit);
    fill(byId("tree-title"), result.title);
    this.drawScores(result.scores);
    this.drawCost(result.cost);
    const { columns, chosen } = result.fit;
    const classifies = result.kind === "classification";
    setOptions(this.axes[0], columns, chosen[0], !classifies && "predicted against actual");
    setOptions(this.axes[1], columns.filter((name) => name !== chosen[0]), chosen[1], classifies ? "probability" : result.table.target);
    this.axes[1].hidden = !chosen.length || columns.length < 2;
    this.fit.isLit = null;
    this.fit.show(result.fit);
    this.curve.show(result.curve);
    this.view.show(result.tree, isSameFit);
    this.row.show(result.row, this.form.edits ?? {}, ruleOf(this.view.nodes.get(result.row.key)));
    if (this.inspected === "row") this.view.trace(result.row.key);
    // A button that has done its work is gone, and hands the keyboard to the one that takes it back.
    const next = { collapse: "undo", undo: "collapse", "to-best": "size" }[focused];
    if (next && document.activeElement === document.body) (byId(focused) ?? byId(next))?.focus();
  }

  drawControls({ table, kind, size, sizes, chosenSize, isValidated }, isSameFit) {
    const { controls, form } = this;
    if (!isSameFit) setOptions(controls.target, table.names, table.target);
    if (!isSameFit) controls.kind.value = kind;
    controls.tol_s.placeholder = form.classic ? 1 : 0;
    controls.tol_n.placeholder = form.classic ? 4 : "auto";
    fill(byId("grown"), `of ${grouped(sizes.at(-1))} grown`);
    fill(byId("tree-notes"), table.notes.map((note) => html("li", {}, note)));
    const best = counted(chosenSize, "leaf", "leaves");
    fill(byId("best"), isValidated && ["Cross-validation picks ",
      size === chosenSize ? best : button("to-best", best, () => this.pruneTo(chosenSize), "link"), "."]);
    if (this.request) return; // the slider has moved on since
    this.sizes = sizes;
    Object.assign(byId("size"), { max: sizes.length - 1, value: sizes.indexOf(size), ariaValueText: counted(size, "leaf", "leaves") });
    controls.leaves.max = sizes.at(-1);
    echo(controls.leaves, size);
  }

  drawScores({ measures, rows, note }) {
    fill(byId("scores"), html("table", {},
      html("thead", {},
        html("tr", {}, html("th", { class: "words" }, html("h2", {}, "Scores")), measures.map((name) => html("th", { colspan: 2, class: "measure" }, name))),
        html("tr", {}, html("th"), measures.map(() => [html("th", {}, "training"), html("th", {}, "held out")]))),
      html("tbody", {}, rows.map((row, index) => html("tr", { class: !index && "ours" }, cells(row))))),
      html("p", { class: "note" }, note));
  }

  drawCost(cost) {
    const count = this.form.collapsed?.length;
    byId("cost").hidden = !count;
    fill(byId("cost"), count > 0 && [
      html("header", {}, html("h2", {}, `${counted(cost?.branches ?? 0, "branch", "branches")} collapsed`), button("undo", "Undo", () => this.undo())),
      cost && html("table", {}, html("tbody", {}, cost.lines.map(([name, before, after, change]) =>
        html("tr", {}, cells([name, `${before} → ${after}`, change]))))),
    ]);
  }

  inspect(node) {
    const { tree, fit, row } = this.result;
    const collapse = node.leaves > 1 && button("collapse", "Collapse into one leaf", () => this.collapse(node.key));
    const hint = !node.above && html("p", { class: "note" }, "Click a node for its rule, or a dot of the chart to try its row.");
    fill(byId("node"), nodeDetails(node, tree, [collapse, hint]));
    const below = new Set(tree.nodes.filter((other) => pathTo(other).includes(node)).map((other) => other.key));
    if (this.inspected === "row") this.fit.stress(null, fit.dots.rows.indexOf(row.number));
    else this.fit.stress((index) => below.has(fit.dots.keys[index]));
  }
}
