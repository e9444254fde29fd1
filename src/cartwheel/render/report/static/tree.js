// The tree view of reports, notebooks and the explorer. tree_data.py makes what it shows.

import { Camera } from "./camera.js";
import { nodeParts, nodeWidth } from "./cards.js";
import { counted, fill, html, svg, swatch } from "./dom.js";
import { CARD_HEIGHT, layOut, LEVEL, QUESTION_HEIGHT } from "./layout.js";

const LEGIBLE = 0.8; // a large tree opens as far as it can at this zoom
const BARELY_LEGIBLE = 0.62; // a tree that fits whole at this zoom opens whole
const MOST_OPEN_AT_FIRST = 40;
const OTHERS = "other classes";

/** From the root to a node. */
export function pathTo(node) {
  const path = [];
  for (let step = node; step; step = step.above) path.push(step);
  return path.reverse();
}

const ramp = (colours) => html("i", { class: "ramp", style: { background: `linear-gradient(90deg, ${colours})` } });

export class TreeView {
  /** `onSelect(node)` follows the selection. `onBeyond(node)` is asked for branches that the data leaves out. */
  constructor(host, { onSelect = () => {}, onBeyond = null } = {}) {
    Object.assign(this, { onSelect, onBeyond, choices: new Map(), traced: new Set(), drawn: new Map(), nodes: new Map() });
    this.branches = svg("svg", { class: "branches", "aria-hidden": "true" });
    this.cards = html("div", { role: "tree", "aria-label": "Tree. Arrow keys move, and Enter folds or opens." });
    const sheet = html("div", { class: "sheet" }, this.branches, this.cards);
    const frame = html("div", { class: "frame", tabindex: "-1", onkeydown: (event) => this.press(event) }, sheet);
    this.camera = new Camera(frame, sheet);
    this.legend = html("div", { class: "legend" });
    const tool = (text, label, onclick) => html("button", { type: "button", title: label, "aria-label": label, onclick }, text);
    const tools = html("div", { class: "tools" },
      tool("−", "Zoom out", () => this.camera.zoomBy(1 / 1.3)),
      tool("+", "Zoom in", () => this.camera.zoomBy(1.3)),
      tool("Fit", "Fit to the frame", () => this.camera.fit(this.layout)),
      tool("Open all", "Open all branches", () => this.openAll()),
      tool("Reset", "Reset the view", () => this.reset()));
    host.classList.add("tree-view");
    fill(host, frame, html("div", { class: "tree-foot" }, this.legend, tools));
    new ResizeObserver(() => this.data && frame.clientWidth && this.refresh()).observe(frame);
  }

  /** With `isSame`, this is another pruning of the tree before, and what was folded or selected stays so. */
  show(data, isSame = false) {
    const before = isSame && this.selected ? pathTo(this.selected) : [];
    this.data = data;
    this.nodes = new Map(data.nodes.map((node) => [node.key, node]));
    for (const node of data.nodes) {
      node.children = [];
      node.above = this.nodes.get(node.parent);
      node.above?.children.push(node);
    }
    this.selected = this.nodes.get(before.findLast((node) => this.nodes.has(node.key))?.key) ?? data.nodes[0];
    if (!isSame) {
      this.choices.clear();
      this.traced.clear();
      this.camera.isMoved = false;
    }
    // Of very many classes, the smallest share a grey.
    const names = new Map();
    for (const { name, colour } of data.classes) names.set(colour, names.has(colour) ? OTHERS : name);
    const entries = [...names].sort(([, a], [, b]) => (a === OTHERS) - (b === OTHERS));
    fill(this.legend, data.classes.length
      ? entries.map(([colour, name]) => html("span", {}, swatch(colour), name))
      : html("span", {}, `Mean ${data.target}: ${data.range[0]}`, ramp(data.tones), data.range[1]));
    this.refresh();
    this.onSelect(this.selected);
  }

  reset() {
    this.traced.clear();
    this.choices.clear();
    this.camera.isMoved = false;
    this.refresh();
  }

  openAll() {
    for (const node of this.data.nodes) if (node.children.length) this.choices.set(node.key, true);
    this.camera.isMoved = false;
    this.draw();
  }

  /** Open the way to a node, and select it. */
  select(key) {
    this.selected = this.nodes.get(key);
    for (const step of pathTo(this.selected.above)) if (!this.isOpen(step)) this.choices.set(step.key, true);
    this.draw();
    const { x, y } = this.layout.positions.get(this.selected);
    this.camera.include(x - 60, y - 16, x + 60, y + CARD_HEIGHT);
    this.onSelect(this.selected);
  }

  /** Select a node, and keep the way to it open only until another is traced. */
  trace(key) {
    this.traced = new Set(pathTo(this.nodes.get(key).above).map((node) => node.key));
    this.select(key);
  }

  toggle(node) {
    if (node.leaves === 1) return;
    this.choices.set(node.key, !this.isOpen(node));
    const before = this.layout.positions.get(node);
    this.select(node.key);
    const { camera } = this;
    const after = this.layout.positions.get(node);
    if (!camera.isMoved && camera.zoom < BARELY_LEGIBLE) {
      camera.zoomBy(LEGIBLE / camera.zoom, camera.x + after.x * camera.zoom, camera.y + after.y * camera.zoom);
    } else if (camera.isMoved) camera.move(camera.x + (before.x - after.x) * camera.zoom, camera.y);
    if (this.isOpen(node)) camera.include(after.x - 120, after.y, after.x + 120, after.y + LEVEL + CARD_HEIGHT);
    if (!node.children.length) this.onBeyond?.(node);
  }

  isOpen(node) {
    return node.children.length > 0 && (this.choices.get(node.key) ?? (this.fitting.has(node) || this.traced.has(node.key)));
  }

  /** Open as many of the strongest splits as the frame has room for. */
  refresh() {
    const splits = this.data.nodes.filter((node) => node.children.length).sort((a, b) => a.rank - b.rank);
    const zoomWith = (open) => this.camera.zoomThatFits(this.laidOut((node) => open.has(node)));
    this.fitting = new Set(splits);
    if (splits.length > MOST_OPEN_AT_FIRST || zoomWith(this.fitting) < BARELY_LEGIBLE) {
      this.fitting = new Set(splits.slice(0, 2));
      for (const node of splits.slice(2, MOST_OPEN_AT_FIRST)) {
        if (this.fitting.has(node.above) && zoomWith(this.fitting.add(node)) < LEGIBLE) this.fitting.delete(node);
      }
    }
    this.draw();
  }

  laidOut(isOpen) {
    return layOut(this.data.nodes[0], isOpen, (node, open) => nodeWidth(node, open, this.data));
  }

  draw() {
    this.layout = this.laidOut((node) => this.isOpen(node));
    const path = new Set(pathTo(this.selected));
    const current = [...path].findLast((node) => this.layout.positions.has(node));
    const leftOver = this.drawn;
    this.drawn = new Map();
    for (const [node, position] of this.layout.positions) {
      const parts = leftOver.get(node.key) ?? this.newParts(node.key);
      leftOver.delete(node.key);
      this.drawn.set(node.key, parts);
      this.drawCard(parts, node, position, node === current);
      if (node.above) this.drawBranch(parts.branch, node, position);
      for (const part of [parts.card, parts.branch]) part.classList.toggle("on-path", path.has(node));
    }
    for (const { card, branch } of leftOver.values()) [card, branch].forEach((part) => part.remove());
    if (!this.camera.isMoved) this.camera.fit(this.layout);
  }

  newParts(key) {
    const onclick = (event) => {
      if (event.target.closest(".fold")) this.toggle(this.nodes.get(key));
      else this.select(key);
    };
    const card = this.cards.appendChild(html("div", { class: "node", role: "treeitem", "data-key": key, onclick }));
    return { card, branch: this.branches.appendChild(svg("path")) };
  }

  drawCard(parts, node, { x, y }, isCurrent) {
    const { card } = parts;
    const isOpen = this.isOpen(node);
    const width = nodeWidth(node, isOpen, this.data);
    Object.assign(card.style, { width: `${width}px`, transform: `translate(${x - width / 2}px, ${y}px)` });
    card.tabIndex = isCurrent ? 0 : -1;
    card.ariaSelected = isCurrent;
    if (parts.node === node && parts.isOpen === isOpen) return;
    Object.assign(parts, { node, isOpen });
    const rows = counted(node.rows, "row");
    card.ariaLevel = Math.round(y / LEVEL) + 1;
    card.ariaExpanded = node.leaves > 1 ? isOpen : null;
    card.ariaLabel = card.title = `${node.above ? `${node.condition}` : "All rows"}: ${node.outcome}, ${rows}`;
    card.classList.toggle("leaf", node.leaves === 1);
    fill(card, nodeParts(node, isOpen, this.data));
  }

  drawBranch(branch, node, to) {
    const from = this.layout.positions.get(node.above);
    const [top, bottom] = [from.y + QUESTION_HEIGHT - 2, to.y - 16];
    const middle = (top + bottom) / 2;
    branch.setAttribute("d", `M${from.x} ${top}C${from.x} ${middle + 3} ${to.x} ${middle - 5} ${to.x} ${bottom}`);
    branch.setAttribute("stroke-width", 1.2 + (9 * node.rows) / this.data.nodes[0].rows);
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const node = this.nodes.get(Number(event.target.dataset.key)) ?? this.selected;
    const beside = (step) => {
      const level = [...this.layout.positions].filter(([, position]) => position.y === this.layout.positions.get(node)?.y);
      return level[level.findIndex(([other]) => other === node) + step]?.[0];
    };
    const go = (next) => {
      if (!next) return;
      this.select(next.key);
      this.drawn.get(next.key).card.focus({ preventScroll: true });
    };
    const action = {
      ArrowUp: () => go(node.above),
      ArrowDown: () => go(node.children[0]),
      ArrowLeft: () => go(beside(-1)),
      ArrowRight: () => go(beside(1)),
      Home: () => go(this.data.nodes[0]),
      Enter: () => this.toggle(node),
      " ": () => this.toggle(node),
      "+": () => this.camera.zoomBy(1.3),
      "=": () => this.camera.zoomBy(1.3),
      "-": () => this.camera.zoomBy(1 / 1.3),
      0: () => this.camera.fit(this.layout),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
