// Tables that sort, and the table of a tree's leaves.

import { ruleOf } from "./details.js";
import { counted, fill, grouped, html, swatch } from "./dom.js";

const figureIn = (text) => Number(text.replace(/[,%]/g, "") || NaN);

/** Let each heading sort the rows: figures by size, words by the alphabet, and blanks last. */
export function sortable(table) {
  const headings = [...table.tHead.rows[0].cells];
  const [body] = table.tBodies;
  const words = new Intl.Collator("en", { numeric: true });
  headings.forEach((heading, index) => {
    const onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = other !== heading ? null : sign > 0 ? "ascending" : "descending";
      const rows = [...body.rows].map((row) => ({ row, text: row.cells[index].textContent }));
      rows.sort((a, b) => (a.text === "-") - (b.text === "-")
        || sign * (figureIn(a.text) - figureIn(b.text) || words.compare(a.text, b.text)));
      fill(body, rows.map(({ row }) => row));
    };
    fill(heading, html("button", { type: "button", onclick }, [...heading.childNodes]));
  });
  return table;
}

const unbroken = (text) => text.replace(" ", "\u00a0");
const formula = ({ subject, intercept, terms }) =>
  html("p", { class: "formula" },
    [`${subject} = ${intercept}`, ...terms.map(([factor, words]) => `${unbroken(factor)}\u00a0${unbroken(words)}`)].join(" "));

export function leafTable(data, onPick) {
  const [root] = data.nodes;
  const words = { class: "words" };
  const outcome = (node) => node.shares
    ? html("td", words, swatch(data.classes[node.code].colour), node.outcome)
    : html("td", {}, node.outcome);
  const row = (node) => html("tr", {},
    html("td", {}, html("button", { type: "button", class: "link", title: "Show in the tree", onclick: () => onPick(node) }, node.id)),
    html("td", { class: "words long" }, ruleOf(node).map((text) => html("span", { class: "chip" }, text)),
      node.leaves > 1 && html("em", {}, `a branch of ${counted(node.leaves, "leaf", "leaves")}`),
      node.leaves === 1 && node.equations?.map(formula)),
    outcome(node), html("td", {}, grouped(node.rows)), html("td", {}, node.errorBelow),
    node.held && [html("td", {}, grouped(node.held.rows)), html("td", {}, node.held.errorBelow)]);
  return sortable(html("table", {},
    html("thead", {}, html("tr", {}, html("th", {}, "Leaf"), html("th", words, root.equations ? "Rule and equation" : "Rule"),
      root.shares ? html("th", words, "Class") : html("th", {}, "Mean"),
      ["Rows", data.errorName, ...(root.held ? [`${data.heldName} rows`, `${data.heldName} ${root.shares && !root.equations ? "errors" : data.errorName.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase())}`] : [])].map((name) => html("th", {}, name)))),
    html("tbody", {}, data.nodes.filter((node) => !node.children.length).map(row))));
}
