// What a node looks like: an open split is the column that it asks about, and any other node is a card.

import { counted, html } from "./dom.js";

const WIDEST = 184;
const ruler = document.createElement("canvas").getContext("2d");
const widths = new Map();

function textWidth(text, size, weight = 400) {
  const key = `${weight} ${size} ${text}`;
  if (!widths.has(key)) {
    ruler.font = `${weight} ${size}px ${getComputedStyle(document.body).fontFamily}`;
    widths.set(key, Math.ceil(ruler.measureText(text).width));
  }
  return widths.get(key);
}

const briefOf = (equations) => (equations.length > 1 ? `${equations.length} equations` : (equations[0]?.brief ?? ""));

function linesOf(node, { classes }) {
  const rows = counted(node.rows, "row");
  return {
    outcome: node.shares ? classes[node.code].name : node.outcome,
    size: node.shares ? `${node.share} of ${node.rows.toLocaleString("en-US")}` : rows,
    more: node.leaves > 1 ? `+ ${counted(node.leaves, "leaf", "leaves")}` : briefOf(node.equations ?? []),
  };
}

/** With the label of its branch. The sizes of type are also in tree.css. */
export function nodeWidth(node, isOpen, data) {
  node.widths ??= [false, true].map((open) => {
    const { outcome, size, more } = linesOf(node, data);
    const own = open
      ? textWidth(node.column ?? "", 13, 600) + 36
      : Math.max(48, textWidth(outcome, 14, 600), textWidth(size, 12), textWidth(more, 12)) + 14;
    return Math.min(WIDEST, Math.max(own, textWidth(node.test ?? "", 12) + 6));
  });
  return node.widths[Number(isOpen)];
}

export function nodeParts(node, isOpen, data) {
  const label = node.above && html("span", { class: "test" }, node.test);
  if (isOpen) {
    return [label, html("div", { class: "face question" }, html("b", {}, node.column), html("i", { class: "fold", title: "Fold" }, "−"))];
  }
  const { outcome, size, more } = linesOf(node, data);
  const tone = node.shares ? data.classes[node.code].colour : data.tones[node.tone];
  const style = { "--tone": tone, "--strength": `${node.shares ? 4 + 20 * node.shares[0][1] : 100}%` };
  return [label, html("div", { class: "face answer", style },
    html("b", {}, outcome),
    html("small", {}, size),
    node.shares && html("span", { class: "shares" }, node.shares.map(([index, share]) =>
      html("i", { style: { width: `${100 * share}%`, background: data.classes[index].colour } }))),
    more && html("small", node.leaves > 1 ? { class: "fold", title: "Open" } : { class: "brief" }, more))];
}
