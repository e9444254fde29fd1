// The Clusters view.

import { Chart } from "./chart.js";
import { byId, echo, onEdit, setOptions, valueOf } from "./controls.js";
import { Panel } from "./panel.js";
import { Radar } from "./radar.js";
import { fill, grouped, html, swatch } from "./view/dom.js";

const CURVES = { elbow: "Elbow", silhouette: "Silhouette", gap: "Gap" };

export class ClusterPanel extends Panel {
  constructor(app) {
    super("clusters", app, ["kernel", "scale"]);
    this.curves = Object.entries(CURVES).map(([id, title]) => [id, new Chart(byId(id), title, { onPick: (k) => this.setK(k) })]);
    this.axes = ["Across", "Up"].map((name) => html("select", { "aria-label": name, oninput: () => this.turnAxes() }));
    this.scatter = new Chart(byId("scatter"), "Rows", { extras: this.axes, onDot: (index) => this.pick(this.result.scatter.dots.colours[index]) });
    onEdit(this.element.querySelector(".controls"), (control) => this.edit(control));
    this.centres = new Radar(byId("radar"), "Centres");
  }

  edit(control) {
    if (control.id === "k-slider") return this.setK(control.value);
    if (control.name === "k") return this.adjust({ k: valueOf(control) });
    if (control.name === "label") return this.refit({ label: control.value });
    const { k, across, up, label } = this.form?.table === this.app.table ? this.form : {};
    this.refit({ k, across, up, label });
  }

  setK(k) {
    this.controls.k.value = k;
    this.adjust({ k });
  }

  turnAxes() {
    const [across, up] = this.axes.map((select) => select.value);
    this.adjust({ across, up });
  }

  draw(result) {
    const { table, k, kMax, recommended, scatter } = result;
    setOptions(this.controls.label, table.names, table.target, "Nothing");
    if (!this.request) {
      Object.assign(byId("k-slider"), { max: Math.max(kMax, k), value: k });
      echo(this.controls.k, k);
    }
    const advice = `k = ${recommended}`;
    fill(byId("recommended"), "Recommended: ",
      k === recommended ? html("b", {}, advice) : html("button", { type: "button", class: "link", onclick: () => this.setK(recommended) }, advice),
      `. ${result.reason}`);
    fill(byId("cluster-notes"), result.notes.map((note) => html("li", {}, note)));
    for (const [id, chart] of this.curves) chart.show(result.curves[id]);
    const hasComponents = scatter.columns.length > 2 || !scatter.chosen.length;
    setOptions(this.axes[0], scatter.columns, scatter.chosen[0], hasComponents && "principal components");
    setOptions(this.axes[1], scatter.columns.filter((name) => name !== scatter.chosen[0]), scatter.chosen[1]);
    this.axes[1].hidden = scatter.chosen.length < 2;
    this.scatter.isLit = null;
    this.scatter.show(scatter);
    this.centres.show(result.centres);
    fill(byId("profiles"), html("h2", {}, result.title), result.profiles.map((profile, cluster) => this.card(profile, cluster)));
    fill(byId("cross"), result.crossTable && crossTable(result.crossTable)).hidden = !result.crossTable;
    this.pick(null);
  }

  card({ size, traits, rule, fit }, cluster) {
    return html("button", { type: "button", class: "card profile", onclick: () => this.pick(cluster === this.picked ? null : cluster) },
      html("span", { class: "name" }, html("b", {}, swatch(this.result.scatter.palette[cluster]), `Cluster ${cluster}`), html("small", {}, size)),
      traits.map((trait) => html("span", {}, trait)),
      rule && html("span", { class: "rule" }, html("span", {}, rule), html("small", {}, fit)));
  }

  pick(cluster) {
    this.picked = cluster;
    const cards = byId("profiles").querySelectorAll(".profile");
    cards.forEach((card, index) => (card.ariaPressed = index === cluster));
    cards[cluster]?.scrollIntoView({ block: "nearest" });
    this.scatter.stress((index) => cluster === null || this.result.scatter.dots.colours[index] === cluster);
    this.centres.stress((index) => cluster === null || index === cluster);
  }
}

function crossTable({ column, labels, counts, agreement }) {
  return [
    html("div", { class: "scroll" }, html("table", {},
      html("thead", {}, html("tr", {}, html("th", { class: "words" }, column), counts[0].map((_, cluster) => html("th", {}, cluster)))),
      html("tbody", {}, labels.map((label, line) =>
        html("tr", {}, html("th", { scope: "row" }, label), counts[line].map((count) => html("td", { class: !count && "none" }, grouped(count)))))))),
    html("p", { class: "note" }, agreement),
  ];
}
