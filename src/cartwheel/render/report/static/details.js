// All that is known of one node.

import { counted, grouped, html, swatch } from "./dom.js";
import { pathTo } from "./tree.js";

/** A node's condition already takes in those above it on the same column, so the last one a column stands. */
export const ruleOf = (node) => [...new Map(pathTo(node).slice(1).map((step) => [step.above.column, step.condition])).values()];

const fact = (name, value) => [html("dt", {}, name), html("dd", {}, value)];

function equationPart({ subject, intercept, terms, limits, fills }) {
  const small = (title, items) =>
    items.length > 0 && html("details", {}, html("summary", {}, title), html("ul", {}, items.map((item) => html("li", {}, item))));
  return [
    html("div", { class: "equation" },
      html("p", {}, `${subject} = `, html("b", {}, intercept)),
      terms.map(([factor, words]) => [html("b", {}, factor), html("span", {}, words)])),
    small("Clipped to", limits),
    small("If missing", fills),
  ];
}

/** `actions` go below the figures. */
export function nodeDetails(node, data, actions = null) {
  const isLeaf = node.leaves === 1;
  const { held } = node;
  const errors = (name, rows, error, below) => html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, grouped(rows)),
    !isLeaf && html("td", {}, below), html("td", {}, error));
  return [
    html("h3", {}, node.above ? `${isLeaf ? "Leaf" : "Branch"} ${node.id}` : "The whole tree",
      !isLeaf && html("small", {}, counted(node.leaves, "leaf", "leaves"))),
    html("ul", { class: "rule" }, (node.above ? ruleOf(node) : ["all rows"]).map((text) => html("li", {}, text))),
    html("dl", { class: "facts" }, node.shares
      ? node.shares.map(([index, share]) =>
        fact([swatch(data.classes[index].colour), data.classes[index].name], `${(100 * share).toFixed(1)}%`))
      : fact(`Mean ${data.target}`, node.outcome)),
    html("table", { class: "errors" },
      html("thead", {}, html("tr", {}, html("th", {}, !isLeaf && data.errorName), html("th", {}, "Rows"),
        !isLeaf && html("th", {}, "Split"), html("th", {}, isLeaf ? data.errorName : "As leaf"))),
      html("tbody", {}, errors("Training", node.rows, node.error, node.errorBelow),
        held && errors(data.heldName, held.rows, held.error, held.errorBelow))),
    actions,
    node.equations && [!isLeaf && html("h4", {}, "Its equation as a leaf"), node.equations.map(equationPart)],
  ];
}
