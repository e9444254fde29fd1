// Draws the charts that render/charts/ describes. Places run from 0 to SPAN on both axes.

import { fill, html, swatch } from "./view/dom.js";

const SPAN = 10_000;
const [INK, MUTED, GRID, CURSOR] = ["#1c2530", "#5d6875", "#eef1f4", "#d55e00"];

export class Chart {
  /** `onPick(stop)` gets the stop nearest to a click, or `onDot(index)` the index of the nearest dot. */
  constructor(host, title, { extras = null, onPick = null, onDot = null } = {}) {
    Object.assign(this, { onPick, onDot, isLit: null, ringed: -1 });
    this.canvas = html("canvas", { role: "img", "aria-label": title, class: (onPick || onDot) && "picks" });
    this.key = html("div", { class: "legend" });
    this.heading = html("h2", {}, title);
    const area = html("div", { class: "area" }, this.canvas);
    fill(host, html("header", {}, this.heading, extras), area, this.key);
    new ResizeObserver(() => this.draw()).observe(area);
    for (const name of ["pointerdown", "pointermove"]) this.canvas.addEventListener(name, (event) => this.point(event));
  }

  show(data) {
    this.data = data;
    fill(this.key, data.key?.map(([name, colour]) => html("span", {}, swatch(colour), name)),
      data.note && html("span", { class: "aside", title: data.note }, data.note));
    this.draw();
  }

  /** Fade the dots for whose index `isLit` fails, and ring one. */
  stress(isLit, ringed = -1) {
    Object.assign(this, { isLit, ringed });
    this.draw();
  }

  point({ type, buttons, offsetX, offsetY }) {
    if (buttons !== 1 || !this.x) return;
    const nearest = (distances) => distances.indexOf(Math.min(...distances));
    const { stops, dots } = this.data;
    if (this.onPick && stops) this.onPick(stops[nearest(stops.map(([x]) => Math.abs(this.x(x) - offsetX)))][1]);
    if (this.onDot && type === "pointerdown") {
      const distances = dots.x.map((x, index) =>
        x === null || dots.y[index] === null ? Infinity : Math.hypot(this.x(x) - offsetX, this.y(dots.y[index]) - offsetY));
      if (Math.min(...distances) < 12) this.onDot(nearest(distances));
    }
  }

  draw() {
    const { canvas, data } = this;
    const { clientWidth: width, clientHeight: height } = canvas.parentNode;
    if (!data || !width) return;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
    const labelsWidth = Math.max(0, ...data.up.ticks.map(([, text]) => pen.measureText(text).width));
    const box = { left: labelsWidth + (data.up.label ? 25 : 10), top: 6, right: width - 8, bottom: height - 34 };
    this.x = (position) => box.left + ((box.right - box.left) * position) / SPAN;
    this.y = (position) => box.bottom - ((box.bottom - box.top) * position) / SPAN;
    this.drawAxes(pen, box, width);
    pen.beginPath();
    pen.rect(box.left, box.top - 4, box.right - box.left, box.bottom - box.top + 4);
    pen.clip();
    if (data.regions) this.drawRegions(pen, data.regions);
    if (data.cursor !== undefined) this.stroke(pen, { x: [data.cursor, data.cursor], y: [0, SPAN], colour: CURSOR, width: 2 });
    if (data.dots) this.drawDots(pen, data.dots, data.palette);
    data.lines?.forEach((line) => this.stroke(pen, line));
    data.marks?.forEach((mark, index) => this.drawMark(pen, mark, box.top + 6 + 13 * index));
    if (data.centres) this.drawCentres(pen, data.centres);
    if (data.dots?.x[this.ringed] != null) this.disc(pen, data.dots.x[this.ringed], data.dots.y[this.ringed], 7, "#0000", INK, 2);
  }

  drawAxes(pen, { left, top, right, bottom }, width) {
    const { across, up } = this.data;
    Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
    let taken = Infinity;
    for (const [position, text] of up.ticks) {
      pen.fillStyle = GRID;
      pen.fillRect(left, Math.round(this.y(position)), right - left, 1);
      pen.fillStyle = MUTED;
      if (this.y(position) < taken - 12) pen.fillText(text, left - 6, (taken = this.y(position)));
    }
    pen.textAlign = "center";
    const needed = Math.max(0, ...across.ticks.map(([, text]) => pen.measureText(text).width)) + 6;
    const gaps = across.ticks.slice(1).map(([position], before) => this.x(position) - this.x(across.ticks[before][0]));
    const every = Math.max(1, Math.ceil(needed / Math.min(...gaps)));
    across.ticks.forEach(([position, text], count) => {
      pen.fillRect(Math.round(this.x(position)), bottom, 0.5, 4);
      if (count % every === 0) pen.fillText(text, Math.min(this.x(position), width - pen.measureText(text).width / 2), bottom + 12);
    });
    pen.fillRect(left, bottom, right - left, 0.5);
    pen.fillStyle = INK;
    pen.fillText(across.label, (left + right) / 2, bottom + 27, right - left);
    pen.save();
    pen.translate(7, (top + bottom) / 2);
    pen.rotate(-Math.PI / 2);
    pen.fillText(up.label, 0, 0, bottom - top);
    pen.restore();
  }

  drawRegions(pen, { x, y, runs, palette }) {
    runs.forEach(([line, start, colour], index) => {
      const stop = runs[index + 1]?.[0] === line ? runs[index + 1][1] : x.length - 1;
      const [left, right, top, bottom] = [this.x(x[start]), this.x(x[stop]), this.y(y[line + 1]), this.y(y[line])].map(Math.round);
      pen.fillStyle = palette[colour];
      pen.fillRect(left, top, right - left, bottom - top);
    });
  }

  drawDots(pen, { x, y, colours, rimmed }, palette) {
    const radius = x.length > 1200 ? 1.9 : x.length > 400 ? 2.3 : 2.8;
    for (const lit of [false, true]) {
      pen.globalAlpha = lit ? 0.85 : 0.14;
      x.forEach((across, index) => {
        if (across === null || y[index] === null || (this.isLit?.(index) ?? true) !== lit) return;
        this.disc(pen, across, y[index], radius, palette[colours[index]], rimmed && INK, 0.4);
      });
    }
    pen.globalAlpha = 1;
  }

  drawCentres(pen, { x, y, colours }) {
    Object.assign(pen, { textAlign: "center", font: `600 ${pen.font}` });
    x.forEach((across, index) => {
      if (across === null || y[index] === null) return;
      this.disc(pen, across, y[index], 9, "#fff", colours[index % colours.length], 2);
      pen.fillStyle = INK;
      pen.fillText(index % colours.length, this.x(across), this.y(y[index]) + 0.5);
    });
  }

  drawMark(pen, { x, label }, height) {
    pen.setLineDash([2, 3]);
    this.stroke(pen, { x: [x, x], y: [0, SPAN], colour: MUTED, width: 1 });
    pen.setLineDash([]);
    const side = x > 0.6 * SPAN ? -1 : 1;
    Object.assign(pen, { textAlign: side < 0 ? "right" : "left", fillStyle: MUTED, strokeStyle: "#fff", lineWidth: 4 });
    for (const write of ["strokeText", "fillText"]) pen[write](label, this.x(x) + 5 * side, height);
  }

  stroke(pen, { x, y, colour, width, dotted }) {
    const isThere = (index) => x[index] != null && y[index] != null;
    pen.beginPath();
    x.forEach((across, index) => isThere(index) && pen[isThere(index - 1) ? "lineTo" : "moveTo"](this.x(across), this.y(y[index])));
    Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" }).stroke();
    if (dotted) x.forEach((across, index) => isThere(index) && this.disc(pen, across, y[index], 2.4, colour));
  }

  disc(pen, x, y, radius, colour, rim = null, rimWidth = 1) {
    pen.beginPath();
    pen.arc(this.x(x), this.y(y), radius, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: colour }).fill();
    if (rim) Object.assign(pen, { strokeStyle: rim, lineWidth: rimWidth }).stroke();
  }
}
