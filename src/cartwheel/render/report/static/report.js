// Brings a report, or a notebook's view, to life.

import { nodeDetails } from "./details.js";
import { fill, html } from "./dom.js";
import { leafTable, sortable } from "./tables.js";
import { TreeView } from "./tree.js";

document.querySelectorAll("table.sortable").forEach(sortable);

const source = document.getElementById("tree-data");
if (source) {
  const data = JSON.parse(source.textContent);
  const host = document.getElementById("tree");
  const onSelect = (node) => {
    const isCut = node.leaves > 1 && !node.children.length;
    const note = isCut && html("p", { class: "note" }, "This page leaves out the splits below here.");
    fill(document.getElementById("details"), nodeDetails(node, data, note));
  };
  const view = new TreeView(host, { onSelect });
  view.show(data);
  document.getElementById("leaves")?.append(leafTable(data, (node) => {
    view.select(node.key);
    host.scrollIntoView({ block: "center" });
  }));
}
