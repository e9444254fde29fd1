// The clusters' centres on a spoke for each column. A reach runs from 0 at the hub to 1 at the rim.

import { Chart } from "./chart.js";
import { svg } from "./view/dom.js";

const LETTER = 6.3; // pixels across, about

/** With too few columns for a radar, the server sends an ordinary chart. */
export class Radar extends Chart {
  draw() {
    const area = this.canvas.parentNode;
    area.querySelector("svg")?.remove();
    this.canvas.hidden = Boolean(this.data?.spokes);
    if (this.canvas.hidden) area.append(radar(this.data, area.clientWidth, area.clientHeight, this.isLit ?? (() => true)));
    else super.draw();
  }
}

function radar({ spokes, rings, shapes, palette }, width, height, isLit) {
  const labelRoom = Math.min(0.22 * width, LETTER * Math.max(...spokes.map((name) => name.length)));
  const radius = Math.max(10, Math.min(width / 2 - labelRoom - 6, height / 2 - 24));
  const at = (spoke, reach) => {
    const angle = (2 * Math.PI * spoke) / spokes.length;
    return [width / 2 + radius * reach * Math.sin(angle), height / 2 - radius * reach * Math.cos(angle)];
  };
  const label = (name, spoke) => {
    const [x, y] = at(spoke, 1 + 8 / radius);
    const side = Math.sign(Math.round(x - width / 2));
    const maxLetters = Math.floor((side ? Math.min(x, width - x) : width) / LETTER);
    const lines = name.length <= maxLetters ? [name] : broken(name, maxLetters);
    const top = y + 4 - 6 * (lines.length - 1) + ((y - height / 2) / radius) * 5 * lines.length;
    return svg("text", { "text-anchor": ["end", "middle", "start"][side + 1] }, svg("title", {}, name),
      lines.map((line, index) => svg("tspan", { x, y: top + 12 * index }, line)));
  };
  return svg("svg", { class: shapes.length > 4 ? "radar crowded" : "radar", role: "img", "aria-label": "Radar chart of the centres" },
    rings.map(([reach, isMean]) => svg("circle", { cx: width / 2, cy: height / 2, r: radius * reach, class: isMean && "mean" })),
    spokes.map((name, spoke) => [svg("path", { d: `M${at(0, 0)}L${at(spoke, 1)}` }), label(name, spoke)]),
    shapes.map((reaches, cluster) => {
      const corners = reaches.map((reach, spoke) => at(spoke, reach));
      return svg("g", { class: isLit(cluster) ? "shape" : "shape faded", style: { color: palette[cluster] } },
        svg("polygon", { points: corners.join(" ") }), corners.map(([cx, cy]) => svg("circle", { cx, cy, r: 2.6 })));
    }));
}

/** Two lines, parted after a space or a sign where there is one. */
function broken(name, maxLetters) {
  const first = name.slice(0, maxLetters).match(/^.{2,}[\s_=.-]/)?.[0] ?? name.slice(0, maxLetters);
  const rest = name.slice(first.length);
  return [first, rest.length > maxLetters ? `${rest.slice(0, maxLetters - 1)}…` : rest];
}
