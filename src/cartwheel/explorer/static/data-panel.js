// The Data view: how the file was read, and the choices that correct it.

import { byId, onEdit, setOptions, setValue, valueOf } from "./controls.js";
import { complain } from "./notices.js";
import { Panel } from "./panel.js";
import { fill, grouped, html } from "./view/dom.js";

const toggled = (names = [], name, isIn) => [...names.filter((other) => other !== name), ...(isIn ? [name] : [])];

export class DataPanel extends Panel {
  constructor(app) {
    super("data", app, []);
    this.target = this.element.querySelector("[name=target]");
    this.target.addEventListener("input", () => app.predict(this.target.value));
    // Names of columns mean nothing once the file is cut into columns another way.
    const anew = (name) => (["separator", "header", "sheet", "skip_rows", "encoding"].includes(name) ? { target: null, drop: [], keep: [], text: [] } : {});
    onEdit(this.element.querySelector(".controls"), (control) => app.choose({ ...anew(control.name), [control.name]: valueOf(control) }), 400);
    byId("data-next").onclick = () => app.turnTo("tree");
  }

  setControls({ table }) {
    for (const control of this.controls) if (control !== document.activeElement) setValue(control, table[control.name]);
  }

  refit() {
    this.setControls(this.app);
    super.refit();
  }

  draw({ table, fault }) {
    const focused = document.activeElement.id;
    fill(byId("data-name"), table.name);
    fill(byId("data-notes"), table.notes.map((note) => html("li", {}, note)));
    setOptions(this.target, table.names, table.target, !table.target && "The last column");
    byId("data-next").disabled = Boolean(fault);
    const words = { class: "words" };
    const leftOut = table.names.length - table.columns.length;
    fill(byId("columns"), html("table", {},
      html("thead", {}, html("tr", {}, ["Use", "Column", "Read as"].map((name) => html("th", words, name)),
        html("th", {}, "Missing"), html("th", words, "Values"))),
      html("tbody", {}, table.columns.map((column, index) => this.columnRow(column, index, table)))),
      leftOut > 0 && html("p", { class: "note" }, `and ${grouped(leftOut)} more columns`));
    const side = (index) => ({ class: table.columns[index].kind === "number" ? null : "words" });
    fill(byId("preview"), html("table", {},
      html("thead", {}, html("tr", {}, table.preview.map((_, index) => html("th", side(index), table.names[index])))),
      html("tbody", {}, table.preview[0]?.map((_, row) =>
        html("tr", {}, table.preview.map((cells, index) => html("td", side(index), cells[row])))))));
    for (const id of ["columns", "preview-title", "preview"]) byId(id).hidden = !table.columns.length;
    if (focused) byId(focused)?.focus();
    if (!fault) return;
    const hasField = Boolean(this.controls[fault.field]);
    if (hasField) complain(fault, this.element);
    const message = hasField ? "This file cannot be read as it is. The marked field says why." : fault.message;
    byId("data-notes").append(html("li", { class: "mistake", role: !hasField && "alert" }, message));
  }

  columnRow({ name, kind, missing, values, isUsed }, index, table) {
    const { app } = this;
    const isTarget = name === table.target;
    const isText = table.text.includes(name);
    // The server has the exact names of those given on the command line.
    const now = (field) => (app.table === this.form.table ? table : app.table)[field];
    const use = ({ target }) => app.choose({
      drop: toggled(now("drop"), name, !target.checked),
      keep: toggled(now("keep"), name, target.checked),
    });
    const read = ({ target }) => app.choose({ text: toggled(now("text"), name, target.value === "text") });
    return html("tr", { class: !isUsed && !isTarget && "unused" },
      html("td", { class: "words" }, isTarget
        ? html("span", { class: "chip target" }, "target")
        : html("input", { type: "checkbox", id: `use-${index}`, checked: isUsed, "aria-label": `Use ${name}`, oninput: use })),
      html("th", { scope: "row" }, name),
      html("td", { class: "words" }, kind === "text" && !isText ? kind
        : html("select", { id: `read-${index}`, "aria-label": `Read ${name} as`, oninput: read },
          html("option", { value: "" }, isText ? "automatic" : (kind ?? "automatic")),
          html("option", { value: "text", selected: isText }, "text"))),
      html("td", {}, missing ? grouped(missing) : ""),
      html("td", { class: "words long note" }, values));
  }
}
